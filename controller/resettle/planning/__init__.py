"""Decides which misplaced pods move, and why each of the others stays. It reads no clock and sends no request.

To follow one pod: `search` finds it, `judge` puts it through the table in `checks`, and `simulation` applies the
move, so that the next pod is judged on the cluster as it would then be. `planner` makes a Plan of the result.
"""
