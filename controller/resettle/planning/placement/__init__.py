"""Facts about a replacement. The checks judge them.

`replacement` says what the new pod is like, and `candidate_nodes` which nodes would be better for it. `forecast` asks
the scheduler model where it would go. The `placer` joins the two into a `Prediction`, with the pods that are Pending or
leaving, and with the nodes to taint where steering is on.
"""
