"""Strategies name violations and judge landings. None evicts, or knows of budgets, limits or volumes."""
