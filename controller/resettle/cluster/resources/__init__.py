"""The objects that the operator reads and writes for itself: policies, runs, its Lease, its memory and events."""
