"""Reads the policies of kubernetes-sigs/descheduler into our own schema. docs/upstream.md lists the differences."""
