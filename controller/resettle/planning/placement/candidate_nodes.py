"""Which nodes would be an improvement for a pod. Where the scheduler would put it is another question."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from resettle.model.known_keys import Meaning
from resettle.model.pods import Pod
from resettle.model.taints import Taint
from resettle.planning.placement.forecast import Handover
from resettle.planning.placement.unsafe_nodes import gathering, unable_to_start
from resettle.planning.refusal import RejectedNodes, Remedy
from resettle.planning.rules import Rule, RuleViolation
from resettle.planning.simulation import Simulation
from resettle.scheduler.arrays import Mask, has_any
from resettle.scheduler.filter_result import FilterResult, by_first_filter
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.parts import kept
from resettle.strategies.base import Tier

MOST_NAMES = 3
_MOST_COMPARED = 20


class Mending(NamedTuple):
    violation: RuleViolation
    nodes: Mask  # Where a replacement would reduce it.


class Harm(NamedTuple):
    why: str
    nodes: Mask
    # Whether a move that is made on a chance may end there. It may if only a soft rule is against it.
    is_bearable: bool = False
    remedy: Remedy = Remedy.ADD_USABLE_NODE


class Dependents(NamedTuple):
    pods: tuple[Pod, ...]
    too_far: Mask  # If the replacement lands on one of these nodes, the pods lose the last one that they need nearby.


@dataclass
class CandidateNodes:
    """A node is better if it mends a violation, and does no harm."""

    tier: Tier
    mendings: list[Mending]
    harms: list[Harm]
    dependents: list[Dependents]
    outside_destinations: Mask
    being_emptied: Mask
    mending_most: Mask

    def __post_init__(self) -> None:
        # These nodes would reduce any of the violations, whatever else they would do.
        self.mending = self.mendings[0].nodes
        for each in self.mendings[1:]:
            self.mending = self.mending | each.nodes
        self.better = self.mending
        for harm in self.harms:
            self.better = self.better & ~harm.nodes

    @cached_property
    def unbearable(self) -> Mask:
        nodes = self.outside_destinations
        for harm in self.harms:
            if not harm.is_bearable:
                nodes = nodes | harm.nodes
        return nodes

    def only_the_best(self) -> "CandidateNodes":
        """A node that mends only a part of what others would mend may take a second move."""
        return self.with_harm(Harm("fixes less", ~self.mending_most, is_bearable=True))

    def with_harm(self, harm: Harm) -> "CandidateNodes":
        return replace(self, harms=[*self.harms, harm])

    def mended_at(self, node: int) -> RuleViolation:
        return next(mending.violation for mending in self.mendings if mending.nodes[node])

    def harm_at(self, node: int) -> str:
        """Why a node is not better."""
        return next((harm.why for harm in self.harms if harm.nodes[node]), "no better")

    def left_behind_from(self, nodes: Mask) -> list[Pod]:
        """The pods whose affinity would break if the replacement landed on some of these nodes."""
        pods = {pod.key: pod for group in self.dependents if has_any(nodes & group.too_far) for pod in group.pods}
        return [pods[key] for key in sorted(pods)]


def find_candidate_nodes(simulation: Simulation, handover: Handover, violations: list[RuleViolation]) -> CandidateNodes:
    """Call it with the original off its node. The violations are all of one tier."""
    nodes = simulation.scheduler.nodes
    original = handover.original
    replacement = handover.forms[0]
    tier = violations[0].violation.tier
    # A move for a soft rule may harm no rule. Any other may harm soft ones.
    least_protected = Tier.SOFT if tier == Tier.SOFT else Tier.HARD
    by_rule = {each.rule: nodes.all if tier == Tier.RENEWAL else nodes.none for each in violations}
    by_rule |= {each.rule: each.wanted for each in violations if each.wanted is not None}
    harms = list(simulation.part(unusable_nodes))
    harms += (Harm(*each) for each in unable_to_start(simulation, original, replacement, handover.surges))
    if tier == Tier.SOFT:
        harms += simulation.part(_discouraged_nodes)
        if (gathered := gathering(simulation, original, replacement)) is not None:
            # A surge that lands there is taken back.
            harms.append(Harm("would have all of its replicas", gathered, handover.surges, Remedy.ADD_SECOND_NODE))
    dependents = []
    mending_most = nodes.all
    undone: list[tuple[Harm, Callable[[], Mask]]] = []
    # Every strategy judges the move, not only those that ask for it, so that none undoes another's work.
    for rule in (*simulation.rules, *simulation.rules.restraints):
        for effect in rule.strategy.effects(original, replacement):
            if effect.tier == tier and rule in by_rule:
                by_rule[rule] = by_rule[rule] | effect.better
                if simulation.steers and has_any(effect.better):
                    mending_most = mending_most & (effect.better if effect.best is None else effect.best)
            if effect.tier > least_protected:
                continue
            is_bearable = effect.tier == Tier.SOFT
            harm = Harm(f"would go against {rule.name}", effect.worse, is_bearable, Remedy.RECONCILE_STRATEGIES)
            if effect.unless_followed_by:
                dependents.append(Dependents(effect.unless_followed_by, effect.worse))
            elif effect.moved_on_to is None:
                harms.append(harm)
            else:
                undone.append((harm, effect.moved_on_to))

    if has_any(nodes.virtual):
        harms.insert(0, Harm("a virtual node", _virtual_and_unwanted(nodes, by_rule)))

    outside = nodes.none
    for rule in by_rule:
        outside = outside | ~rule.destinations
    if has_any(outside):
        only_outside = _mending_only_outside(nodes, by_rule)
        harms.append(Harm("outside scope.destinations", only_outside, remedy=Remedy.WIDEN_DESTINATIONS))

    being_emptied = nodes.only(nodes.index[name] for name in violations[0].emptied_with if name in nodes.index)
    if violations[0].wanted is not None:
        harms.append(Harm("its room is needed", ~violations[0].wanted))
    elif has_any(being_emptied):
        harms.append(Harm("being emptied too", being_emptied))
    for taint in simulation.part(_no_execute_taints):
        # The pod would be scheduled there, and be evicted again when its time is up.
        if _tolerates_for_a_time(replacement, taint):
            harms.append(Harm(f"tolerates {taint} only for a time", nodes.only(nodes.tainted[taint])))
    mendings = [Mending(each, by_rule[each.rule]) for each in violations]
    found = CandidateNodes(tier, mendings, harms, dependents, outside, being_emptied, mending_most)
    # The replacement could be moved on only to a node that serves this move's rule too, or to the one that it empties.
    empties_node = violations[0].rule.strategy.empties_nodes
    better = found.better
    for harm, onward in undone:
        if empties_node or (has_any(better) and has_any(onward() & better)):
            found = found.with_harm(harm)
    return found


def _mending_only_outside(nodes: Nodes, by_rule: dict[Rule, Mask]) -> Mask:
    wanted = nodes.none
    allowed = nodes.none
    for rule, mending in by_rule.items():
        wanted = wanted | mending
        allowed = allowed | (mending & rule.destinations)
    return wanted & ~allowed


def _virtual_and_unwanted(nodes: Nodes, by_rule: dict[Rule, Mask]) -> Mask:
    """A virtual node is better only for a rule that does not compare nodes by their load or their pods."""
    unwanted = nodes.virtual
    for rule, mending in by_rule.items():
        if not rule.strategy.balances_nodes:
            unwanted = unwanted & ~mending
    return unwanted


@kept  # A change to an unreadable object makes a new simulation.
def unusable_nodes(simulation: Simulation) -> list[Harm]:
    """Those that are never an improvement, although the scheduler might still choose them."""
    snapshot = simulation.snapshot
    nodes = simulation.scheduler.nodes
    unreadable = set()
    for kind, key in snapshot.unreadable:
        if kind in ("Node", "CSINode"):
            unreadable.add(key)
        elif kind == "Pod" and key in snapshot.pods:
            unreadable.add(snapshot.pods[key].node)  # The room on its node is not known.
    harms = [
        Harm("not Ready", ~nodes.ready),
        Harm("being deleted", nodes.mask(node.metadata.deletion_timestamp is not None for node in nodes.objects)),
        Harm("could not be understood in full", nodes.mask(name in unreadable for name in nodes.names)),
        Harm("cordoned", nodes.cordoned),
        Harm("made for another pod", nodes.mask(node.made_for_one_pod for node in nodes.objects)),
        *_by_temporary_taints(nodes, ("NoSchedule", "NoExecute")),
    ]
    return [harm for harm in harms if has_any(harm.nodes)]


@kept
def _discouraged_nodes(simulation: Simulation) -> list[Harm]:
    """A whole pool may have such a taint during an upgrade, so these nodes will still do for a hard rule."""
    return _by_temporary_taints(simulation.scheduler.nodes, ("PreferNoSchedule",))


def _by_temporary_taints(nodes: Nodes, effects: tuple[str, ...]) -> list[Harm]:
    """To tolerate one makes the node no healthier, and does not keep it from being drained."""
    taints = (taint for taint in nodes.tainted if taint.effect in effects)
    unfit = (taint for taint in taints if taint.means(Meaning.UNHEALTHY, Meaning.STARTING, Meaning.LEAVING))
    by_key: dict[str, Mask] = defaultdict(nodes.none.copy)
    # Some have the time as their value, so each node has a taint of its own.
    for taint in unfit:
        by_key[taint.key][nodes.tainted[taint]] = True
    return [Harm(f"has the taint {key}", tainted) for key, tainted in by_key.items()]


@kept
def _no_execute_taints(simulation: Simulation) -> list[Taint]:
    return [taint for taint in simulation.scheduler.nodes.tainted if taint.effect == "NoExecute"]


def _tolerates_for_a_time(pod: Pod, taint: Taint) -> bool:
    tolerations = (each for group in pod.shape.tolerations for each in group)
    return any(each.toleration_seconds is not None and each.tolerates(taint) for each in tolerations)


def rejected_nodes(nodes: Nodes, candidates: CandidateNodes, filters: list[FilterResult]) -> list[RejectedNodes]:
    """Why each node that would mend the violation will not do, the largest group first."""
    return rejections(nodes, candidates.mending, filters, candidates.harms)


def rejections(nodes: Nodes, among: Mask, filters: list[FilterResult], harms: list[Harm]) -> list[RejectedNodes]:
    own = [FilterResult("resettle", ~harm.nodes, harm.why) for harm in harms]
    groups = []
    for result, rejected in by_first_filter(among, [*filters, *own]):
        count = int(rejected.sum())
        why = _shared_detail(result, rejected) if count <= _MOST_COMPARED else result.why
        groups.append(RejectedNodes(count, nodes.named(rejected, MOST_NAMES), why))
    return sorted(groups, key=lambda group: -group.count)


def _shared_detail(result: FilterResult, rejected: Mask) -> str:
    """Return the detail, such as a taint's name, if it is the same for all of these nodes."""
    details = map(result.why_at, rejected.nonzero()[0].tolist())
    first = next(details)
    return first if all(detail == first for detail in details) else result.why
