"""Reads the cluster's objects: once for a dry run, and then by watching them for a live one.

`listing` reads one kind in pages, and `reading` makes a Snapshot of all kinds. `LiveCluster` starts from the same
lists, and a thread of `watching` for each kind applies changes to its `objects`. It says when a watch may be behind,
and can confirm any object with the API server, as a run does before it touches a pod.
"""
