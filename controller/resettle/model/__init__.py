"""Plain values that hold the parts of a cluster that planning reads. Nothing here does I/O."""
