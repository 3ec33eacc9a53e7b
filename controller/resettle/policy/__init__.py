"""Defines the DeschedulerPolicy, and reads the formats that become one.

`schema.py` holds the pydantic models, with their sections in `strategies.py`, `scope.py`, `safety.py` and
`scheduler.py`. The CRD and the reference page are generated from them. `loading.py` reads the policies in a file, and
hands those of the upstream descheduler to `upstream`. `scheduler_config.py` reads a KubeSchedulerConfiguration.
Every reader checks its input through `validation.py`, which reports each mistake with its file, line and field.
"""
