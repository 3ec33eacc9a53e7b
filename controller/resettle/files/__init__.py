"""Reads YAML and JSON as people really save them, and reads and writes clusters as files.

Every file goes through `text.py`, which turns its bytes into UTF-8, and then through `yaml_values.py` or
`json_values.py`, within the `limits`. A small file, such as a policy, becomes `Document`s, which know the line of each
value. A cluster is read by `dumps.py`: it walks the given files and folders, `objects.py` adds their objects to a
Snapshot one by one, and `gaps.py` then says what the dump lacks. `bundles.py` knows the layouts of support bundles
and of kubectl cluster-info dump. `snapshots.py` defines resettle's own format.
"""
