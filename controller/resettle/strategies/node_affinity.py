"""nodeAffinity: pods on a node that their nodeSelector or node affinity would no longer choose."""

from collections.abc import Iterator

from resettle.model.pods import Pod
from resettle.model.selectors import NodeSelector
from resettle.policy.strategies import Affinity
from resettle.scheduler.arrays import Mask
from resettle.scheduler.plugins.node_affinity import preferred, required
from resettle.strategies.base import Effect, Strategy, Tier, Violation, by_cost


class NodeAffinityStrategy(Strategy[Affinity]):
    def _below_the_best(self, pod: Pod) -> Mask:
        weights = preferred(self.nodes, pod.shape.preferred_nodes)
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
            if source_matches:
                yield Effect(Tier.HARD, better=self.nodes.none, worse=~matching)
            else:
                yield Effect(Tier.HARD, better=matching, worse=self.nodes.none)
        if self.settings.preferred and replacement.shape.preferred_nodes:
            weights = preferred(self.nodes, replacement.shape.preferred_nodes)
            yield by_cost(Tier.SOFT, -int(weights[source]), -weights)
