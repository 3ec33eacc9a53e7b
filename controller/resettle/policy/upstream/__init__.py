"""Converts the policies of kubernetes-sigs/descheduler into resettle's schema.

`reading.py` converts one policy, with `profiles.py` and `plugins.py` for its parts. Upstream keeps its dry run,
suspension and schedule outside the policy: in a CronJob or Deployment (`workloads.py`), or in its chart's values
(`helm.py`, `releases`). Each of those yields a `Running`, and `installations.py` joins all that concern one policy.
Wherever the file leaves it in doubt whether upstream evicts, the result is a dry run with a warning that says why.
docs/reference/upstream.md lists the differences in behaviour.
"""
