"""Models kube-scheduler, and answers "where could this pod go?" as it would.

`State` holds the pods on each node, and a plan changes it move by move. `Scheduler` runs the filter `plugins` over it
to find the feasible nodes, and the score plugins to rank them. In a large cluster kube-scheduler scores only a sample
of those nodes: `sampling.py` says what is known of that sample, and `ranking.py` which nodes could win in it. Whether a
pod should move is for `strategies` and `planning`.

A node is known by its position in `Nodes`, so that a plugin can judge all nodes in one array operation. Indexes over
the state are `parts`, which are made on first use.
"""
