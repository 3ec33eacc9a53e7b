"""Limits on input, well above real use. docs/reference/inputs.md lists them."""

MIB = 1024 * 1024

POLICY_BYTES = 4 * MIB
DUMP_BYTES = 4096 * MIB
DEPTH = 100
TOO_DEEP = f"is nested deeper than the limit of {DEPTH} levels."
# Values in one YAML document, or in one item of a List. etcd stores no object over 1.5 MiB.
VALUES = 500_000
# Values that aliases may add to a file. Each is checked again wherever it is used.
ALIASED_VALUES = 200_000
# Text that is read out of a file's strings, such as a ConfigMap's. It counts each time that it is used.
EMBEDDED_BYTES = 8 * MIB
# Releases of upstream's chart in a file. Each is compared with the file's other objects.
RELEASES = 100
