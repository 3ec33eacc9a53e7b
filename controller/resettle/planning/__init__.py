"""The one place that decides which pods move and why the others stay."""
