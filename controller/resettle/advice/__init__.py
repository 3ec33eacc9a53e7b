"""Finds the causes of imbalance and fragility that eviction cannot mend.

A check belongs here if its fix is for a person to make, such as changing a budget or a StorageClass. Each is a function
from an `AdviceContext` to `Finding`s, and has a row in `table.py`. `advise` runs the checks that the policy leaves on,
drops the findings that a user has silenced, and ranks the rest. Advice never changes a plan.
"""
