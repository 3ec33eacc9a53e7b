"""Releases of upstream's chart, in the objects and files where GitOps tools keep its values."""
