"""The one place that decides: which misplaced pods move, and why each of the others stays."""
