"""Plain values that hold the parts of a cluster that planning reads.

Kubernetes' objects belong here, with what follows from an object alone, such as a pod's requests or what a selector
matches. `snapshot.py` holds them all, and `kinds.py` lists them. Nothing here does I/O or knows a policy.
"""
