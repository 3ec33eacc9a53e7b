"""The cluster as a plan has left it so far: the scheduler's model with the pods on it, and what moves have changed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.planning.at_rest import at_rest
from resettle.planning.budget_health import BudgetHealth
from resettle.planning.damage import damage_among
from resettle.planning.history import RunHistory
from resettle.planning.rules import Rules, policy_rules
from resettle.planning.verdicts import PlannedMove
from resettle.planning.workload_pods import Workloads
from resettle.policy.schema import PolicySpec
from resettle.scheduler.parts import HasParts
from resettle.scheduler.scheduler import Scheduler


class Simulation(HasParts):
    """It applies moves and rolls them back, and decides nothing. The snapshot itself never changes."""

    def __init__(
        self,
        snapshot: Snapshot,
        spec: PolicySpec,
        history: RunHistory | None = None,
        make_rules: Callable[[Scheduler, PolicySpec, RunHistory], Rules] = policy_rules,
    ) -> None:
        super().__init__()
        self.history = history or RunHistory()
        snapshot = at_rest(snapshot, self.history.left_detached)
        self.snapshot = snapshot
        self.spec = spec
        self.damage = damage_among(self.history.remembered.past_moves, snapshot)
        # These follow every move.
        self.scheduler = Scheduler(snapshot, spec.scheduler)
        self.rules = make_rules(self.scheduler, spec, self.history)
        self.workloads = Workloads(snapshot)
        self.budgets = BudgetHealth(self.scheduler.state)
        self.evictions = self.history.requests.copy()
        self._applied: list[PlannedMove] = []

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
        self.spec = spec.turning_on(surge=True, steer=True)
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
        if move.to:
            self.scheduler.state.remove(move.replacement)
        self.scheduler.state.add(move.pod)
        self.workloads.of(move.pod).restore(move.pod)
        self.budgets.restore(move.pod)
