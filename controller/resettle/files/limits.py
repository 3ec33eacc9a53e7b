"""Limits on input, well above real use. docs/inputs.md lists them."""

MIB = 1024 * 1024

POLICY_BYTES = 4 * MIB
DUMP_BYTES = 4096 * MIB
DEPTH = 100
# Values in one YAML document, or in one item of a List. etcd stores no object over 1.5 MiB.
VALUES = 500_000
# Values that aliases may add to a file. Each is checked again wherever it is used.
ALIASED_VALUES = 200_000
