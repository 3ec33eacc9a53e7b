"""Reads YAML and JSON as people really save them, and reads and writes clusters as files."""
