"""Strategies name what is wrong and say which landings would mend it. They know no budget, limit or volume."""
