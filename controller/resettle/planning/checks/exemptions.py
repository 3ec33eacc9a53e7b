"""The cases in which some checks do not apply. The table says which."""

from enum import StrEnum


class Exemption(StrEnum):
    """Each value is how docs/reference/planning.md names the case."""

    # Another tool's drain heeds budgets and opt-outs, and none of a policy's own cautions.
    WHAT_IF = "a what-if"
    # A fresh pod is the goal, and its own node will do.
    RENEWAL = "a renewal"
    # A pod that is not Ready serves no one, so its workload loses nothing by the move.
    BROKEN_POD = "a broken pod"
    # Such a pod is often the very cause of its workload's trouble, such as a rollout that does not end.
    BROKEN_RENEWAL = "a broken pod's renewal"
    # The replacement is to wait for an autoscaler, so there is no node to judge yet.
    NEW_NODE = "a new node"
    # The original runs on until its replacement is Ready.
    SURGE = "a surge"
    # The question is whether a node could be emptied at all, however many runs that takes.
    SEVERAL_RUNS = "several runs"
    # Many pods could land well and are held back all the same, so this one is first asked whether it would be too.
    NO_LANDING = "a first look"
