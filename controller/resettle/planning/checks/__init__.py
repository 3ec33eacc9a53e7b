"""The conditions for a move.

Each check is a function from a `Candidate` and the Simulation to a Refusal, or to None. `table` lists them in order, as
docs/reference/planning.md does, with the cases that each is not for. The first that refuses gives the pod's reason.
"""
