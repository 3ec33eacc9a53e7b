"""The cluster as a plan has left it so far: the scheduler's model with the pods on it, and what moves have changed."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from datetime import datetime

from resettle.model.delta import ChangesByKind, Delta
from resettle.model.known_keys import Meaning
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.planning.at_rest import AtRest
from resettle.planning.budget_health import BudgetHealth
from resettle.planning.damage import reviewed
from resettle.planning.freezes import team_freeze_of
from resettle.planning.history import EvictionCounts, History
from resettle.planning.refusal import Refusal
from resettle.planning.restrictions import CLUSTER, Blocks, Restriction, restrictions
from resettle.planning.rules import MakeRules, policy_rules
from resettle.planning.verdicts import PlannedMove
from resettle.planning.workload_pods import Workloads
from resettle.policy.schema import PolicySpec
from resettle.scheduler.parts import HasParts, kept
from resettle.scheduler.scheduler import Scheduler

_FEW_PODS = 1000


class Simulation(HasParts):
    """It applies moves and rolls them back, and decides nothing. Only `update` changes the snapshot."""

    def __init__(
        self,
        snapshot: Snapshot,
        spec: PolicySpec,
        history: History | None = None,
        make_rules: MakeRules = policy_rules,
    ) -> None:
        super().__init__()
        history = history or History()
        self._at_rest = AtRest(snapshot)
        self._make_rules = make_rules
        self.snapshot = self._at_rest.first_snapshot(_staying(history))
        self.spec = spec
        self._calendar = spec.calendar
        self.scheduler = Scheduler(self.snapshot, spec.scheduler)
        self._applied: list[PlannedMove] = []
        self._start_from(history)

    def _start_from(self, history: History) -> None:
        """Nothing here passes over all pods, since a live run comes here for every look."""
        self.history = history
        snapshot = self.snapshot
        self.moves = reviewed(history.moves, snapshot)
        self.damage = [move for move in self.moves if move.is_damage]
        self.unsettled = {move.status.replacement_uid for move in self.moves if move.is_open}
        self.surged = {move.spec.pod_uid for move in history.limited if move.surges}
        self.restrictions: dict[str, list[Restriction]] = {}
        for each in restrictions(
            self.moves,
            snapshot,
            snapshot.taken_at,
            max_failures=self.spec.limits.max_failures,
            run=history.run,
            calendar=self._calendar,
            home=history.home,
        ):
            self.restrictions.setdefault(each.scope, []).append(each)
        # These follow every move, as the scheduler does.
        self.rules = self._make_rules(self.scheduler, self.spec, history)
        self.workloads = Workloads(self.scheduler.state)
        self.budgets = BudgetHealth(self.scheduler.state)
        self.evictions = EvictionCounts.of(history.limited)
        refused = self.restriction(CLUSTER, Blocks.STEERING)
        self.why_no_steering = str(refused.facts["said"]) if refused else self.part(_karpenter_at_work)

    def under(self, spec: PolicySpec) -> "Simulation":
        """Return the same cluster as a new run of another policy would find it.

        The two share the scheduler's model, so use one at a time.
        """
        other = copy(self)
        HasParts.__init__(other)
        other.spec = spec
        other._calendar = spec.calendar
        other._make_rules = policy_rules
        other._applied = []
        other._start_from(History(self.moves, self.history.ignored_owners, self.history.home))
        return other

    def restriction(self, scope: str, *any_of: Blocks) -> Refusal | None:
        return next((each.refusal for each in self.restrictions.get(scope, ()) if each.blocks in any_of), None)

    @property
    def freeze(self) -> Refusal | None:
        """Return the pause, the freeze or the closed window that keeps every move from starting."""
        return self._unless_lifted(self.restriction(CLUSTER, Blocks.STARTS))

    def team_freeze(self, pod: Pod, now: datetime) -> Refusal | None:
        return self._unless_lifted(team_freeze_of(self.snapshot, pod, self._calendar, now))

    def _unless_lifted(self, refusal: Refusal | None) -> Refusal | None:
        drain = self.rules.drain
        return None if refusal and drain and refusal.flag in drain.flags else refusal

    @property
    def steers(self) -> bool:
        return self.spec.steer.enabled and not self.why_no_steering

    def update(self, delta: Delta, history: History) -> bool:
        """Makes it equal a new simulation of the changed cluster. False if it cannot: it is then of no more use."""
        assert not self._applied
        delta = self._at_rest.delta(delta, _staying(history))
        changes = delta.changes_to(self.snapshot)
        if not self._can_follow(delta, changes):
            return False
        delta.apply(self.snapshot, changes)
        self.snapshot.notes = self._at_rest.notes(delta.taken_at)
        self.scheduler.update(changes)
        self._update_parts(changes)
        self._start_from(history)
        return True

    def _can_follow(self, delta: Delta, changes: ChangesByKind) -> bool:
        """An object that cannot be read is rare, and bears on much."""
        # A new list makes every pod another, and it is quicker to start over than to swap them one by one.
        if len(changes.get("Pod", ())) > max(_FEW_PODS, len(self.snapshot.pods) // 2):
            return False
        if delta.unreadable != self.snapshot.unreadable:
            return False
        return not any((kind, change.key) in delta.unreadable for kind in changes for change in changes[kind])

    def apply(self, move: PlannedMove) -> None:
        """Takes the pod off its node, and puts a healthy replacement on the expected one."""
        self._applied.append(move.without_landing())
        self.evictions.add(move)
        if move.replacement is None:
            return  # A finished pod takes no room, and counts for no workload or budget.
        self.budgets.replace(move.pod)
        self.workloads.of(move.pod).replace(move.pod)
        self.scheduler.state.remove(move.pod)
        if move.to:
            self.scheduler.state.add(move.replacement)
        for pod in move.lets_in:
            self.scheduler.state.add(pod)

    @contextmanager
    def trial(self, moves: Iterable[PlannedMove] = ()) -> Iterator[None]:
        """Applies the moves. At the end it rolls them back, with all that were applied meanwhile."""
        start = len(self._applied)
        try:
            for move in moves:
                self.apply(move)
            yield
        finally:
            while len(self._applied) > start:
                self._undo(self._applied.pop())

    @contextmanager
    def with_surge_and_steer(self) -> Iterator[None]:
        """Both are on meanwhile. Nothing that the simulation keeps depends on them."""
        spec = self.spec
        self.spec = spec.switching(surge=True, steer=True)
        try:
            yield
        finally:
            self.spec = spec

    def without(self, pod: Pod) -> AbstractContextManager[None]:
        """The pod is off its node meanwhile, as when its replacement is scheduled. This can be nested."""
        state = self.scheduler.state
        return state.supposing(removed=[pod]) if pod.key in state.pods else nullcontext()

    def _undo(self, move: PlannedMove) -> None:
        self.evictions.add(move, -1)
        if move.replacement is None:
            return
        for pod in move.lets_in:
            self.scheduler.state.remove(pod)
        if move.to:
            self.scheduler.state.remove(move.replacement)
        self.scheduler.state.add(move.pod)
        self.workloads.of(move.pod).restore(move.pod)
        self.budgets.restore(move.pod)


def _staying(history: History) -> set[str]:
    """Return the UIDs of the pods whose surges are being taken back, or have been."""
    surges = [move for move in history.moves if move.surges]
    going_on = {move.spec.pod_uid for move in surges if move.is_open and move.status.phase != "TakingBack"}
    # The watch may still show a pod that has just been evicted.
    evicted = {move.spec.pod_uid for move in surges if move.status.evicted}
    return {move.spec.pod_uid for move in surges} - going_on - evicted


@kept
def _karpenter_at_work(simulation: Simulation) -> str:
    """Karpenter takes a PreferNoSchedule taint for a hard one, and would add nodes for the pods that it drains."""
    nodes = simulation.scheduler.nodes
    for taint, positions in nodes.tainted.items():
        if taint.means(Meaning.REPLACED_BY_KARPENTER):
            return f"Karpenter is draining {nodes.names[positions[0]]}, and would take a tainted node for unusable."
    return ""
