"""Carries single moves out. A move is one stored PodMove, and needs no run.

`reconcile` is the whole state machine, for an eviction, a surge and a move that another process has left. It is pure:
it takes a PodMove and a `View` of its objects, and gives the next status and at most one action. The `Reconciler`
builds the view, stores the status in one of the `stores`, and then acts. Events and progress lines follow from the
change of status, in `telling`. `put_back` undoes a surge from the marks on its pod, so that also works with no record.
"""
