"""Causes of imbalance and fragility that eviction cannot mend."""
