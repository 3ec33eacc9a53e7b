"""How a run's moves on a chance have landed."""

from collections import Counter

from resettle.model.workloads import Workload

# In a row: for one workload, and for a whole run.
MOST_MISSES = 3
MOST_MISSES_OF_RUN = 6


class Misses:
    def __init__(self) -> None:
        self.allow_more_chances = True
        self._of_run = 0
        self._of_workloads: Counter[Workload] = Counter()

    def count(self, workload: Workload, has_missed: bool) -> None:
        if has_missed:
            self._of_run += 1
            self._of_workloads[workload] += 1
        else:
            self._of_run = 0
            self._of_workloads[workload] = 0
        if self._of_run >= MOST_MISSES_OF_RUN:
            self.allow_more_chances = False

    def are_steady(self, workload: Workload) -> bool:
        return self._of_workloads[workload] >= MOST_MISSES
