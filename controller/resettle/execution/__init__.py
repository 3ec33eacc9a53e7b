"""Carries a plan out: evicts in waves, waits for replacements, and halts."""
