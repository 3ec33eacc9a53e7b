"""What the live runs of all policies share through the cluster, whether the operator or the command line starts them.

One Lease lets them take turns. The memory has the moves under way, the damage, and the workloads that back off.
Start at `shared_run`, which ties both to a run.
"""
