"""Carries a plan out: evicts, waits for each replacement, and halts when that goes wrong.

To follow one move: `executor` puts it in the `move_queue`, which starts it when `sturdiest_first` gives it its turn,
`pacing` allows and its checks still pass. `move` is its state machine, and `run_state` draws the consequences.
"""
