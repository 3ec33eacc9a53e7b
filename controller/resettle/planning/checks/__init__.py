"""The conditions for a move, one function each. `table` lists them in order, as docs/planning.md does."""
