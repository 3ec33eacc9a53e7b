"""The detached pods and the steering taints in a cluster, each with the time by which it must be undone."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from resettle.model.detached import Detachment
from resettle.model.nodes import Node
from resettle.model.pods import Pod
from resettle.model.taints import steering_deadline


@dataclass(frozen=True)
class Leftovers:
    pods: list[tuple[Pod, Detachment]]
    nodes: dict[str, datetime]  # By when each taint must be gone.

    @classmethod
    def among(cls, pods: Iterable[Pod], nodes: Iterable[Node]) -> "Leftovers":
        marked = [(pod, marks) for pod in pods if not pod.terminating and (marks := Detachment.of(pod))]
        tainted = {node.name: steering_deadline(taint.value) for node in nodes if (taint := node.steering_taint)}
        return cls(marked, tainted)

    @property
    def deadlines(self) -> list[datetime]:
        return [*(marks.until for _, marks in self.pods), *self.nodes.values()]

    def due_by(self, moment: datetime) -> "Leftovers":
        """The others may belong to a run that is still at work."""
        pods = [(pod, marks) for pod, marks in self.pods if marks.until <= moment]
        return Leftovers(pods, {name: until for name, until in self.nodes.items() if until <= moment})
