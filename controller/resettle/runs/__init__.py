"""Carries a policy out: it plans, starts each planned move when that is safe, and plans again until none is left.

`policies` has the entry points. A live run takes the run Lease and opens a `Session`, which first finishes the moves
that others have left open. The loop in `run` then loads each plan into the `queue`. When a move's turn has come,
`admit` judges it again and paces it, and `record` makes its PodMove. From there on the move belongs to `moves`, and
the run knows of it only through that record.
"""
