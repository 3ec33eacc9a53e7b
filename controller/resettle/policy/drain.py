"""What a user asks of `resettle drain`, and the policy that it runs under."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, get_args

from resettle.model.codes import AdviceCode
from resettle.model.pod_moves import DRAIN
from resettle.model.pods import Pod
from resettle.model.selectors import EVERYTHING, Selector
from resettle.policy.schema import Policy, PolicySpec


class Flag(StrEnum):
    """Each of these options lifts the refusals that name it."""

    ALLOW_DOWNTIME = "--allow-downtime"
    ALLOW_UNPREDICTABLE = "--allow-unpredictable"
    DELETE_EMPTYDIR_DATA = "--delete-emptydir-data"
    FORCE = "--force"
    IGNORE_OPT_OUTS = "--ignore-opt-outs"
    IGNORE_PAUSE = "--ignore-pause"
    LEAVE_HOSTPATH_DATA = "--leave-hostpath-data"
    WAIT_FOR_AUTOSCALER = "--wait-for-autoscaler"


@dataclass(frozen=True)
class Drain:
    nodes: tuple[str, ...]  # They are emptied in this order.
    flags: frozenset[Flag] = frozenset()
    pods: Selector = EVERYTHING
    skips_blocked: bool = False
    timeout: float | None = None
    # The drain no longer waits for a pod whose grace period has been over for this many seconds.
    skip_wait_after: float | None = None

    def takes(self, pod: Pod) -> bool:
        """Return whether the pod must be gone before its node counts as empty."""
        return pod.node in self.nodes and not pod.left_by_drain and self.pods.matches(pod.labels)


def drain_policy(flags: frozenset[Flag], surge: bool | None = None, grace_period_seconds: int | None = None) -> Policy:
    """The user has asked for empty nodes, so a pod's age and priority protect it no longer."""
    spec: dict[str, Any] = {
        "dryRun": False,
        # A policy needs a strategy. The drain's own rule takes its place.
        "strategies": {"nodeTaints": {}},
        "protect": {
            "minPodAge": "0s",
            "systemCritical": False,
            "localStorage": "Data",
        },
        "limits": {"maxUnreadyNodes": "100%"},
        "surge": {"enabled": surge, "allowZeroBudgets": True},
        "allowUnpredictable": Flag.ALLOW_UNPREDICTABLE in flags,
        "autoscaler": {"enabled": Flag.WAIT_FOR_AUTOSCALER in flags},
        "gracePeriodSeconds": grace_period_seconds,
        "events": {"whyPodsStay": False},
        "advice": {"disabled": list(get_args(AdviceCode))},
    }
    return Policy(DRAIN, PolicySpec.model_validate(spec))
