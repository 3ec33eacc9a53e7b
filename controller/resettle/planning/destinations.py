"""Which nodes would be an improvement for a pod."""

from dataclasses import dataclass, field
from functools import cached_property

from resettle.model.pods import Pod
from resettle.planning.plan import Finding
from resettle.planning.rules import Rule
from resettle.scheduler.arrays import Mask
from resettle.scheduler.state import State
from resettle.strategies.base import Tier


@dataclass
class Prospects:
    mending: list[tuple[Finding, Mask]]
    # Why else a node would not do, with the nodes concerned.
    harms: list[tuple[str, Mask]] = field(default_factory=list)
    # Pods that would lose their last partner if it landed on one of these nodes.
    dependants: list[tuple[Mask, tuple[Pod, ...]]] = field(default_factory=list)

    @property
    def first(self) -> Finding:
        return self.mending[0][0]

    @cached_property
    def better(self) -> Mask:
        better = self.mending[0][1]
        for _, nodes in self.mending[1:]:
            better = better | nodes
        return better

    @cached_property
    def good(self) -> Mask:
        good = self.better
        for _, nodes in self.harms:
            good = good & ~nodes
        return good


class Destinations:
    def __init__(self, state: State, rules: list[Rule]) -> None:
        self._state, self._rules, nodes = state, rules, state.nodes
        unreadable = {
            state.snapshot.pods[key].node if kind == "Pod" and key in state.snapshot.pods else key
            for kind, key in state.snapshot.unreadable
            if kind in ("Pod", "Node", "CSINode")
        }
        leaving = nodes.mask(node.metadata.deletion_timestamp is not None for node in nodes.objects)
        unfit = [
            ("not Ready", ~nodes.ready),
            ("being deleted", leaving),
            ("could not be understood in full", nodes.mask(name in unreadable for name in nodes.names)),
        ]
        self._unfit = [(why, mask) for why, mask in unfit if mask.any()]
        self._expelling = [taint for taint in nodes.tainted if taint.effect == "NoExecute"]

    def prospects(self, original: Pod, replacement: Pod, findings: list[Finding]) -> Prospects:
        """`original` is out of the state, and the findings are all of one tier."""
        nodes, tier = self._state.nodes, findings[0].violation.tier
        harmful = Tier.SOFT if tier == Tier.SOFT else Tier.HARD
        better = {finding.rule: nodes.all if tier == Tier.RENEWAL else nodes.none for finding in findings}
        harms, dependants = list(self._unfit), []
        for rule in self._rules:
            for effect in rule.strategy.effects(original, replacement):
                if effect.tier == tier and rule in better:
                    better[rule] = better[rule] | effect.better
                if effect.tier <= harmful and effect.unless_followed_by:
                    dependants.append((effect.worse, effect.unless_followed_by))
                elif effect.tier <= harmful:
                    harms.append((f"would go against {rule.name}", effect.worse))
        allowed = nodes.none
        for rule, mending in better.items():
            allowed = allowed | (mending & rule.destinations)
        prospects = Prospects([(finding, better[finding.rule]) for finding in findings], harms, dependants)
        harms.append(("outside scope.destinations", prospects.better & ~allowed))
        for taint in self._expelling:
            given = (each for tolerations in replacement.shape.tolerations for each in tolerations)
            if any(each.toleration_seconds is not None and each.tolerates(taint) for each in given):
                harms.append((f"tolerates {taint} only for a time", nodes.only(nodes.tainted[taint])))
        return prospects
