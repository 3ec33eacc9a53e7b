"""The report value and its renderers."""
