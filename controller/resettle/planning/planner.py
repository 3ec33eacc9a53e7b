"""Makes a plan: goes over the misplaced pods again and again, until no further one can move."""

import heapq
from dataclasses import replace

from msgspec.structs import replace as with_values

from resettle.model.pods import Pod
from resettle.planning.decider import Decider
from resettle.planning.emptying import empty_node, in_the_way_of_emptying
from resettle.planning.notes import notes
from resettle.planning.order import Key, Order
from resettle.planning.plan import Finding, Plan, Refusal, Stay, Step, single
from resettle.strategies.base import Tier

# How often to start over. Each time costs as much as the first.
_MOST_RETRIES = 5
_RESTLESS = Refusal("WouldReturn", "another strategy would move its replacement again.")


def make_plan(decider: Decider) -> Plan:
    """Leaves the decider's model as it would be after the moves."""
    held_back: list[set[str]] = []
    barred: set[str] = set()
    limited = False
    for retries_left in range(_MOST_RETRIES, -1, -1):
        search = _Search(decider, Order(decider.scheduler, cheapest_first=limited), barred)
        for turn in range(len(held_back) + 1):
            search.exhaust(skipping=set().union(*held_back[turn:]))
        if not retries_left:
            break
        if search.met_a_limit and search.steps and not limited:
            limited = True
        else:
            # A pod may only have moved too early. If going last does not help, only a hard rule is worth two moves.
            restless = search.restless()
            early = (restless.keys() | search.holding_others()).difference(*held_back)
            soft = {key for key in restless.keys() - early if restless[key] != Tier.HARD}
            if not early and not soft:
                break
            barred |= soft
            held_back.append(early)
        for step in reversed(search.steps):
            decider.undo(step)
    search.call_for_nodes()
    stays = sorted(search.stays.values(), key=lambda stay: stay.pod.key)
    return Plan(search.steps, stays, notes(decider))


class _Search:
    def __init__(self, decider: Decider, order: Order, barred: set[str]) -> None:
        self._decider, self._order, self._barred = decider, order, barred
        self.steps: list[Step] = []
        self.stays: dict[str, Stay] = {}
        self._moved: set[str] = set()  # The UIDs of the originals and of their replacements.

    @property
    def met_a_limit(self) -> bool:
        return any(stay.refusal.reason == "LimitReached" for stay in self.stays.values())

    def exhaust(self, skipping: set[str]) -> None:
        """The last pass moves nothing, so its reasons hold for the cluster as the plan leaves it."""
        while self._one_pass(skipping):
            pass

    def _queue(self, skipping: set[str]) -> list[tuple[Key, str, Pod]]:
        suspects = {pod.key: pod for rule in self._decider.rules for pod in rule.strategy.suspects()}
        # Order judges all replicas by the first that it sees, which must not depend on the order of the input.
        in_turn = (suspects[key] for key in sorted(suspects))
        fresh = (pod for pod in in_turn if pod.uid not in self._moved and pod.key not in skipping)
        found = ((pod, self._decider.findings(pod)) for pod in fresh)
        return sorted((self._order.key(pod, findings), pod.key, pod) for pod, findings in found if findings)

    def _one_pass(self, skipping: set[str]) -> bool:
        decider, queue, before = self._decider, self._queue(skipping), len(self.steps)
        self.stays, tried_to_empty = {}, set()
        while queue:
            key, _, pod = heapq.heappop(queue)
            if pod.uid in self._moved or not (findings := decider.findings(pod)):
                continue
            if len(self.steps) > before and (now := self._order.key(pod, findings)) > key:
                heapq.heappush(queue, (now, pod.key, pod))
                continue
            if own := single(findings):
                self._take(decider.decide(pod, own))
            for rule in (finding.rule for finding in findings if finding.violation.whole_node):
                if pod.uid not in self._moved and (rule, pod.node) not in tried_to_empty:
                    tried_to_empty.add((rule, pod.node))
                    steps, stays = empty_node(decider, rule, pod.node, self._moved)
                    for step in steps:
                        self._keep(step)
                    for stay in stays:
                        self.stays.setdefault(stay.pod.key, stay)
        return len(self.steps) > before

    def _take(self, result: Step | Stay) -> None:
        if isinstance(result, Step) and result.pod.key in self._barred:
            result = Stay(result.pod, result.workload, result.cause, _RESTLESS)
        if isinstance(result, Step):
            self._decider.apply(result)
            self._keep(result)
        else:
            self.stays[result.pod.key] = result

    def _keep(self, step: Step) -> None:
        self.steps.append(replace(step, landing=None))
        self.stays.pop(step.pod.key, None)
        self._moved.update(pod.uid for pod in (step.pod, step.replacement) if pod)

    def restless(self) -> dict[str, Tier]:
        """The moved pods whose replacements the next run would move again, each with the tier of its first move."""
        decider, found = self._decider, {}
        for step in self.steps:
            if (
                (pod := step.replacement)
                and not step.cause.violation.whole_node
                and (findings := decider.findings(pod))
            ):
                # By then it is old enough.
                aged = with_values(pod, created=step.pod.created, packed_status=step.pod.packed_status)
                with decider.state.supposing(added=[aged], removed=[pod]):
                    if self._would_move(aged, findings):
                        found[pod.key] = step.cause.violation.tier
        return found

    def holding_others(self) -> set[str]:
        """The moved pods that joined a misplaced pod, and now keep it from moving."""
        moved = {step.pod.key for step in self.steps}
        return {key for stay in self.stays.values() for key in stay.refusal.needed_by if key in moved}

    def _would_move(self, pod: Pod, findings: list[Finding]) -> bool:
        decider = self._decider
        if (own := single(findings)) and isinstance(decider.decide(pod, own), Step):
            return True
        rules = (finding.rule for finding in findings if finding.violation.whole_node)
        return any(not in_the_way_of_emptying(decider, rule, pod.node) for rule in rules)

    def call_for_nodes(self) -> None:
        """Last of all, one pod of a workload that fits nowhere may go to wait for an autoscaler."""
        decider, served = self._decider, set()
        for stay in sorted(self.stays.values(), key=lambda stay: stay.pod.key):
            if stay.refusal.wants_a_node and stay.workload not in served:
                served.add(stay.workload)
                if own := single(decider.findings(stay.pod)):
                    self._take(decider.decide(stay.pod, own, new_node=True))
