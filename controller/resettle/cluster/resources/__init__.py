"""The objects that resettle reads and writes for itself: policies, runs, Leases and events.

Each module has one kind's requests, and `records` has the types of a policy's status and of a run. PodMoves have their
own stores, in `moves`.
"""
