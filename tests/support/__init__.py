"""What tests share: a shorthand for clusters (objects.py), a real control plane, and a proxy that injects faults."""
