"""NodeHeldByVolume: nodes that should go, and cannot."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from resettle.advice.finding import Finding
from resettle.advice.places import Disk
from resettle.advice.survey import Survey
from resettle.model.pods import Pod
from resettle.scheduler.arrays import Floats, Mask
from resettle.scheduler.plugins.taint_toleration import untolerated
from resettle.wording import listed

# The share of a node's cpu and memory below which it is nearly empty.
_NEARLY_EMPTY = 0.15


def node_held_by_volume(survey: Survey) -> Iterator[Finding]:
    if not survey.with_claims:
        return
    nodes, load = survey.nodes, _load(survey)
    idle = _nearly_empty(load, nodes.ready)
    held: dict[str, list[tuple[str, str, Disk]]] = defaultdict(list)
    for pod in (pod for pods in survey.with_claims.values() for pod in pods):
        at = nodes.index.get(pod.node)
        if at is None or not nodes.ready[at]:
            continue
        state = _unwelcome(survey, pod, at)
        if (state or idle[at]) and survey.in_scope(pod) and (disk := _holding(survey, pod, at)):
            if not state and not disk.place.host and survey.asks_for_spread(pod):
                continue  # It is meant to keep a node in this zone.
            held[pod.node].append((pod.key, state or f"is nearly empty ({load[at]:.0%} requested)", disk))
    for name, pods in held.items():
        (key, state, disk), *others = sorted(pods, key=lambda entry: entry[0])
        likewise = f" Likewise {listed(entry[0] for entry in others)}." if others else ""
        move = "Move the data to a volume that other nodes reach, or rebuild the replica elsewhere from its peers"
        yield Finding(
            "NodeHeldByVolume",
            f"Node/{name}",
            f"It {state}, but no other node can take {key}: its {survey.places.describe(disk)}.{likewise}",
            f"{move}." if disk.place.host else f"Add a node that the volume reaches. Or {move[0].lower()}{move[1:]}.",
            len(pods),
        )


def _load(survey: Survey) -> Floats:
    requested = survey.scheduler.state.requested
    shares = [requested[name] / np.maximum(survey.nodes.allocatable(name), 1) for name in ("cpu", "memory")]
    load: Floats = np.maximum(*shares)
    return load


def _nearly_empty(load: Floats, ready: Mask) -> Mask:
    """In an idle cluster no node stands out, so a node must also have under half of the others' load."""
    others: Floats = (load[ready].sum() - load) / max(1, int(ready.sum()) - 1)
    return (load < _NEARLY_EMPTY) & (others >= _NEARLY_EMPTY) & (load < others / 2)


def _unwelcome(survey: Survey, pod: Pod, at: int) -> str:
    spec = survey.nodes.objects[at].spec
    if spec.unschedulable:
        return "is cordoned"
    # A taint that the pod tolerates marks a dedicated node, not one on its way out.
    return next((f"has the taint {taint}" for taint in spec.taints if untolerated(taint, pod.shape.tolerations)), "")


def _holding(survey: Survey, pod: Pod, at: int) -> Disk | None:
    disks = survey.places.disks(pod)
    if local := next((disk for disk in disks if disk.place.host), None):
        return local
    others = survey.eligible(pod).copy()
    others[at] = False
    if not disks or not others.any() or (others & survey.places.reach(pod)).any():
        return None
    return min(disks, key=lambda disk: np.count_nonzero(disk.place.nodes))
