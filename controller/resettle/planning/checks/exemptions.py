"""The cases in which some checks do not apply. The table says which."""

from enum import Enum


class Exemption(Enum):
    """Each value is how docs/planning.md names the case."""

    # A drain heeds budgets and opt-outs, and none of a policy's own cautions.
    DRAIN = "a drain"
    # A fresh pod is the goal, and its own node will do.
    RENEWAL = "a renewal"
    # The renewal of a pod that is not Ready. It serves no one, and is often the very cause of its workload's trouble.
    BROKEN_POD = "a broken pod"
    # The replacement is to wait for an autoscaler, so there is no node to judge yet.
    NEW_NODE = "a new node"
