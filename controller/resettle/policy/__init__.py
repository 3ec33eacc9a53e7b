"""Defines the DeschedulerPolicy, and reads the formats that become one.

`schema.py` holds the pydantic models, with their sections in `strategies.py`, `scope.py`, `safety.py` and
`scheduler.py`. The CRD and the reference page are generated from them. `loading.py` finds the policies in a file, and
hands each to `native.py` or, if it is the upstream descheduler's, to `upstream`. `scheduler_config.py` reads a
KubeSchedulerConfiguration. Every reader checks its input through `validation.py`, which reports each mistake with its
file, line and field.
"""
