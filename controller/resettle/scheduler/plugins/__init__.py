"""One module for each of kube-scheduler's plugins.

`check` yields a filter's verdicts on all nodes. `score` gives 0 to 100 for the nodes at the given positions, or None
where the plugin would score them all alike.
"""
