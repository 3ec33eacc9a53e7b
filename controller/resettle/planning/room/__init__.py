"""Finds the moves that let a Pending pod run, for the strategy pendingPods.

`waiting` says which pods are served, and `queue` takes them in turn. `shortage` says what keeps one off each node, and
`movable` which pods could give way. `search` tries sets of them, the fewest first: `packing` asks whether they would
all fit elsewhere, and only then does `commands.make_room` put each move through the checks. If no set will do,
`reasons` says what is lacking.
"""
