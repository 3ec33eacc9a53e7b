"""Causes of imbalance and fragility that eviction cannot mend.

A check belongs here if its fix is for a person to make, such as changing a budget or a StorageClass. Each is a function
from an `AdviceContext` to findings, with a row in `table.py`. Advice never changes a plan.
"""
