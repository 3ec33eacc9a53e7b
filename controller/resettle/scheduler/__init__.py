"""A model of kube-scheduler: its view of the cluster, its filters and its scores.

Code belongs here if it answers "where could this pod go?" as kube-scheduler would. Whether a pod should move is for
`strategies` and `planning`. Start with `scheduler.py`, which runs the `plugins` over the `state`.

A node is known by its position in `Nodes`, so that a plugin can judge all nodes in one array operation.
"""
