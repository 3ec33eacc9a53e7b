"""nodeAffinity: pods on a node that their nodeSelector or node affinity would no longer choose."""

from collections import Counter
from collections.abc import Iterator

from resettle.model.pods import Pod
from resettle.model.selectors import NodeSelector
from resettle.scheduler.arrays import Mask
from resettle.scheduler.plugins.node_affinity import required
from resettle.strategies.base import (
    AffinityStrategy,
    Effect,
    Note,
    Tier,
    Violation,
    by_cost,
    by_requirement,
    why_unusable,
)
from resettle.wording import counted

_MOST_NOTES = 3


class NodeAffinityStrategy(AffinityStrategy):
    def _below_the_best(self, pod: Pod) -> Mask:
        weights = self.nodes.preferred(pod.shape.preferred_nodes)
        best = weights.max(where=self.context.eligible(pod), initial=0)
        below: Mask = weights < best
        return below

    def suspects(self) -> Iterator[Pod]:
        for shape, pods in self.state.by_shape.items():
            if not pods:
                continue
            wrong = None
            if self.settings.required and shape.required_nodes:
                wrong = ~required(self.nodes, shape.required_nodes)
            if self.settings.preferred and shape.preferred_nodes:
                below = self._below_the_best(next(iter(pods.values())))
                wrong = below if wrong is None else wrong | below
            if wrong is not None:
                yield from (pod for pod in pods.values() if wrong[self.state.position(pod)])

    def violation(self, pod: Pod) -> Violation | None:
        node = self.state.position(pod)
        if self.settings.required:
            for selector in pod.shape.required_nodes:
                if not self.nodes.selected(selector)[node]:
                    return Violation(Tier.HARD, f"requires {selector}, which {pod.node} does not match")
        if self.settings.preferred and pod.shape.preferred_nodes and self._below_the_best(pod)[node]:
            terms = sorted(pod.shape.preferred_nodes, key=lambda term: -term.weight)
            missed = next(t for t in terms if not self.nodes.selected(NodeSelector((t.preference,)))[node])
            return Violation(Tier.SOFT, f"prefers {missed.preference}, which {pod.node} does not match")
        return None

    def effects(self, original: Pod, replacement: Pod) -> Iterator[Effect]:
        source = self.state.position(original)
        if self.settings.required and replacement.shape.required_nodes:
            matching = required(self.nodes, replacement.shape.required_nodes)
            source_matches = required(self.nodes, original.shape.required_nodes)[source]
            yield by_requirement(bool(source_matches), matching)
        if self.settings.preferred and replacement.shape.preferred_nodes:
            weights = self.nodes.preferred(replacement.shape.preferred_nodes)
            yield by_cost(Tier.SOFT, -int(weights[source]), -weights)

    def notes(self) -> list[Note]:
        if not self.settings.preferred:
            return []
        preferring = [(shape, pods) for shape, pods in self.state.by_shape.items() if pods and shape.preferred_nodes]
        if not preferring and not self.settings.required:
            return [
                Note(
                    "No pod has a preferred node affinity.",
                    "Give your workloads one for the nodes that they should return to.",
                )
            ]
        out_of_reach: Counter[NodeSelector] = Counter()
        for shape, pods in preferring:
            example = next(iter(pods.values()))
            wanted = NodeSelector((max(shape.preferred_nodes, key=lambda term: term.weight).preference,))
            matching = self.nodes.selected(wanted)
            if not example.belongs_to_node and not (matching & self.context.eligible(example)).any():
                out_of_reach[wanted] += sum(not matching[self.state.position(pod)] for pod in pods.values())
        ranked = sorted((+out_of_reach).items(), key=lambda entry: (-entry[1], str(entry[0])))
        return [self._why_out_of_reach(wanted, pods) for wanted, pods in ranked[:_MOST_NOTES]]

    def _why_out_of_reach(self, wanted: NodeSelector, pods: int) -> Note:
        matching = self.nodes.selected(wanted)
        why = why_unusable(self.nodes, matching) if matching.any() else "no such node exists"
        finding = f"nodeAffinity cannot take {counted(pods, 'pod')} to a preferred node with {wanted}: {why}."
        return Note(finding, "Run again once such a node takes pods.")
