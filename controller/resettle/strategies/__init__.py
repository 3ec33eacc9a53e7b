"""Finds what is wrong with a pod's place, and says which nodes would be better or worse.

`base.py` defines a `Strategy`, and `table.py` lists them under their names in a policy. The planner asks each strategy
for its `suspects`, and for the `violation` of each. For every move, whichever strategy wants it, the planner also asks
all of them for its `effects`, so that no move undoes another strategy's work. A strategy only reads the scheduler
model. It knows no budget or limit: whether a move is safe is for `planning`.
"""
