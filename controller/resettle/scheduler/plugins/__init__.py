"""Models kube-scheduler's filter and score plugins. Small related ones share a module.

A filter and a score are kube-scheduler's Filter and Score, for many nodes at once. A filter yields a result for each
rule that applies to the pod. A score gives 0 to 100 for the nodes at the given positions, or None where the plugin
would score them all alike. A plugin that normalizes its scores gives a `RelativeScore` in their place, since its
points depend on which nodes are scored together. The tables in `scheduler.py` list them all.
"""
