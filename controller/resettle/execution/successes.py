"""What a run's moves have shown so far about whether new pods run: anywhere, in a namespace, and in a workload."""

from collections import defaultdict
from dataclasses import dataclass

from resettle.execution.started_move import StartedMove
from resettle.model.workloads import Workload
from resettle.planning.verdicts import PlannedMove


@dataclass
class SuccessRecord:
    """A failure wipes it, and only moves that start afterwards count."""

    has_been_ready: bool = False
    has_settled: bool = False
    has_failed: bool = False
    first_move: int = 0  # The number of the first that counts.

    @property
    def is_proven(self) -> bool:
        return self.has_settled if self.has_failed else self.has_been_ready


class Successes:
    def __init__(self) -> None:
        self.of_run = SuccessRecord()
        self.settled_workloads: set[Workload] = set()
        self._of_namespaces: defaultdict[str, SuccessRecord] = defaultdict(SuccessRecord)

    def of_namespace(self, namespace: str) -> SuccessRecord:
        return self._of_namespaces[namespace]

    def must_settle(self, move: PlannedMove) -> bool:
        """A workload's first replacement must, and so must the first after a failure."""
        records = (self.of_run, self.of_namespace(move.pod.namespace))
        return move.workload not in self.settled_workloads or not all(each.is_proven for each in records)

    def note_ready(self, move: StartedMove) -> None:
        for record in self._records_for(move):
            record.has_been_ready = True

    def note_settled(self, move: StartedMove) -> None:
        self.settled_workloads.add(move.planned.workload)
        for record in self._records_for(move):
            record.has_been_ready = True
            # A Job's pod is not made to settle, so it shows nothing of how long new pods last.
            record.has_settled |= move.planned.pod.owner_kind != "Job"

    def note_failure(self, namespace: str, next_move: int) -> None:
        self.of_run = SuccessRecord(has_failed=True, first_move=next_move)
        self._of_namespaces[namespace] = SuccessRecord(has_failed=True, first_move=next_move)

    def _records_for(self, move: StartedMove) -> list[SuccessRecord]:
        records = (self.of_run, self.of_namespace(move.planned.pod.namespace))
        return [record for record in records if move.number >= record.first_move]
