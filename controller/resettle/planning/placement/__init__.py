"""Facts about a replacement: what it is like, which nodes would be better, and where the scheduler would put it."""
