"""One module for each of kube-scheduler's plugins.

`filter` and `score` are kube-scheduler's Filter and Score, for many nodes at once. `filter` yields a result for each
rule that applies to the pod. `score` gives 0 to 100 for the nodes at the given positions, or None where the plugin
would score them all alike. A plugin that normalizes its scores gives a `RelativeScore` in their place, since its
points depend on which nodes are scored together.
"""
