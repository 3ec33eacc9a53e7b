"""nodeTaints: pods on a node with a taint that they do not tolerate."""

import shlex
from collections.abc import Iterator

import numpy as np

from resettle.model.known_keys import Meaning
from resettle.model.pods import Pod
from resettle.model.taints import CORDON, Taint
from resettle.policy.strategies import NodeTaints
from resettle.scheduler.arrays import Mask
from resettle.scheduler.plugins.taint_toleration import untolerated
from resettle.strategies.base import Context, Effect, Note, Strategy, Tier, Violation, by_cost
from resettle.strategies.changes import ClusterChange
from resettle.wording import listed

_TIERS = {"NoSchedule": Tier.HARD, "PreferNoSchedule": Tier.SOFT}
# These go away again, or whoever set them drains the node.
_TEMPORARY = (Meaning.UNHEALTHY, Meaning.STARTING, Meaning.LEAVING, Meaning.PASSING)


class NodeTaintsStrategy(Strategy[NodeTaints]):
    def __init__(self, context: Context, settings: NodeTaints) -> None:
        super().__init__(context, settings)
        # A cordon counts as its taint, which the node controller adds only a moment later.
        tainted = self.nodes.tainted | {CORDON: np.flatnonzero(self.nodes.cordoned)}
        self._tainted = {
            taint: nodes for taint, nodes in tainted.items() if len(nodes) and _is_enforced(settings, taint)
        }
        self._on_node: dict[int, list[Taint]] = {}
        for taint in sorted(self._tainted, key=str):
            for node in self._tainted[taint].tolist():
                self._on_node.setdefault(node, []).append(taint)

    @classmethod
    def is_concerned(cls, settings: NodeTaints, change: ClusterChange) -> bool:
        return change.taint is not None and _is_enforced(settings, change.taint)

    def _untolerated(self, pod: Pod, tier: Tier) -> list[Taint]:
        taints = self._on_node.get(self.state.position(pod), ())
        return [taint for taint in taints if _TIERS[taint.effect] == tier and untolerated(taint, pod.shape.tolerations)]

    def suspects(self) -> Iterator[Pod]:
        for node in self._on_node:
            yield from self.state.on_node[node].values()

    def violation(self, pod: Pod) -> Violation | None:
        for tier in _TIERS.values():
            if taints := self._untolerated(pod, tier):
                return Violation(tier, f"does not tolerate {listed(map(str, taints))} on {pod.node}")
        return None

    @property
    def taints(self) -> list[Taint]:
        """Those that it takes pods away from."""
        return list(self._tainted)

    def nodes_at_fault(self) -> Mask:
        """A taint that the policy names marks a node to empty. Any other may be meant for the pods that tolerate it."""
        if self.settings.include:
            return self.nodes.only(self._on_node)
        return self.nodes.only(node for node in self._on_node if self._must_all_leave(node))

    def _movable_on(self, node: int) -> list[Pod]:
        return [pod for pod in self.state.on_node[node].values() if not pod.terminating and not pod.belongs_to_node]

    def _must_all_leave(self, node: int) -> bool:
        pods = self._movable_on(node)
        return bool(pods) and all(self.violation(pod) for pod in pods)

    def notes(self) -> list[Note]:
        included = self.settings.include
        if not included:
            return self._about_temporary_taints()
        ignored = [name for name in included if Taint(name, "NoSchedule").means(Meaning.SYSTEM)]
        if ignored and not self.settings.system_taints:
            finding = f"nodeTaints includes {listed(ignored)}, which counts only with systemTaints: true."
            return [Note(finding, "Set that, or use resettle drain.")]
        for taint in self.nodes.tainted:
            if taint.means(Meaning.MADE_FOR_ONE_POD) and (taint.key in included or taint.pair in included):
                return [Note(f"nodeTaints includes {taint.key}, which never counts: its node was made for its pod.")]
        if not self._tainted:
            effects = "NoSchedule or PreferNoSchedule" if self.settings.prefer_no_schedule else "NoSchedule"
            finding = f"No node has the {effects} taint {' or '.join(included)}."
            command = shlex.join(["kubectl", "taint", "nodes", "NODE", f"{included[0]}:NoSchedule"])
            return [Note(finding, "Taint the nodes that are to be emptied.", command)]
        tolerating = [pod.key for node in self._on_node for pod in self._movable_on(node) if not self.violation(pod)]
        if tolerating:
            finding = f"These pods tolerate the taint, so nodeTaints leaves them: {listed(sorted(tolerating))}."
            return [Note(finding, "resettle drain moves such pods too.")]
        return []

    def _about_temporary_taints(self) -> list[Note]:
        keys = set()
        for taint, nodes in self.nodes.tainted.items():
            if _is_selected(self.settings, taint) and _waits_to_be_named(self.settings, taint):
                pods = (pod for node in nodes.tolist() for pod in self._movable_on(node))
                if any(untolerated(taint, pod.shape.tolerations) for pod in pods):
                    keys.add(taint.key)
        if not keys:
            return []
        finding = (
            f"nodeTaints moves no pod for {listed(sorted(keys))}: such a taint goes away again, or whoever set it "
            "drains the node. To move them all the same, name it in nodeTaints.include, "
            "with every other taint that should count."
        )
        return [Note(finding)]

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        for effect, tier in _TIERS.items():
            taints = [taint for taint in self._tainted if taint.effect == effect]
            if taints:
                after = self.nodes.zeros()
                for taint in taints:
                    if untolerated(taint, replacement.shape.tolerations):
                        after[self._tainted[taint]] += 1
                yield by_cost(tier, len(self._untolerated(original, tier)), after)


def _is_enforced(settings: NodeTaints, taint: Taint) -> bool:
    return _is_selected(settings, taint) and not _waits_to_be_named(settings, taint)


def _is_selected(settings: NodeTaints, taint: Taint) -> bool:
    # Kubernetes itself removes the pods that do not tolerate NoExecute.
    if taint.effect == "NoExecute":
        return False
    if taint.effect == "PreferNoSchedule" and not settings.prefer_no_schedule:
        return False
    # It keeps other pods off a node that was made for the one that is there.
    if taint.means(Meaning.MADE_FOR_ONE_POD):
        return False
    if taint.means(Meaning.SYSTEM) and not settings.system_taints:
        return False
    names = {taint.key, taint.pair}
    if names.intersection(settings.exclude):
        return False
    return settings.include is None or bool(names.intersection(settings.include))


def _waits_to_be_named(settings: NodeTaints, taint: Taint) -> bool:
    return taint.means(*_TEMPORARY) and not settings.include and not settings.system_taints
