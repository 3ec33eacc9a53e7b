"""Reads the cluster's objects: once for a dry run, and then by watching them for a live one."""
