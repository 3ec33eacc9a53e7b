"""Strategies name what is wrong with a pod's place, and say which nodes would be better or worse.

Each has one module, and a row in `table.py`; `base.py` is the interface. A strategy only reads the scheduler model. It
knows no budget, limit or volume: whether a move is safe is for `planning`.
"""
