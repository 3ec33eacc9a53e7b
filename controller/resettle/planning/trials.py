"""Plans again under changed settings, so that a report can say what a remedy would really free."""

from functools import cached_property

from resettle.errors import InputError
from resettle.planning.plan import Plan
from resettle.planning.planner import make_plan
from resettle.planning.simulation import Simulation
from resettle.policy.overrides import with_overrides

# Each trial costs as much as the plan did. All of them together may judge about this many pods.
_MOST_WORK = 1000
# To look for misplaced pods among this many costs about as much as to judge one.
_PODS_SEARCHED_FOR_ONE = 20


class Trials:
    """Each trial starts from the simulation as it is, as a new run would, and leaves it as it was."""

    def __init__(self, simulation: Simulation, plan: Plan) -> None:
        self._simulation = simulation
        self._plan = plan
        work = len(plan.moves) + len(plan.blocked) + len(simulation.snapshot.pods) // _PODS_SEARCHED_FOR_ONE
        # A pod that got only a first look has saved work that a trial might have to do.
        self._left = 0 if any(each.refusal.is_first_look for each in plan.blocked) else _MOST_WORK // max(1, work)

    def pods_freed(self, overrides: list[str]) -> int | None:
        """Return how many blocked pods would move with these values for --set, or None if that was not tried."""
        # A new run has new limits, whatever their values.
        is_for_next_run = self._simulation.history.run is not None and overrides[0].startswith("limits.")
        if not self._left or is_for_next_run:
            return None
        self._left -= 1
        try:
            spec = with_overrides(self._simulation.spec, overrides)
        except InputError:
            return None  # A name from the cluster may be no valid entry of a policy.
        before = self._plan_as_it_is
        after = make_plan(self._simulation.under(spec))
        # A pod that only takes another's place, as under a limit, is no gain.
        return max(0, len(_blocked(before) & _served(after)) - len(_served(before) & _blocked(after)))

    @cached_property
    def _plan_as_it_is(self) -> Plan:
        is_dry_run = self._simulation.history.run is None
        return self._plan if is_dry_run else make_plan(self._simulation.under(self._simulation.spec))


def _blocked(plan: Plan) -> set[str]:
    return {each.pod.uid for each in plan.blocked}


def _served(plan: Plan) -> set[str]:
    """Return the UIDs of the pods that move, and of the Pending pods that get room."""
    return {pod.uid for move in plan.moves for pod in (move.pod, *move.lets_in)}
