"""Advice that a user has silenced for one object, in the policy or by an annotation."""

from collections import defaultdict
from collections.abc import Iterator
from typing import get_args

from resettle.advice.context import AdviceContext
from resettle.advice.finding import Finding
from resettle.model.codes import AdviceCode
from resettle.model.kinds import KINDS
from resettle.model.meta import Annotations, Object
from resettle.model.workloads import Workload, owners_of


class Silence:
    def __init__(self, context: AdviceContext) -> None:
        self._context = context
        self._by_policy: dict[str, set[str]] = defaultdict(set)
        for entry in context.spec.advice.silenced:
            self._by_policy[entry.object].update(entry.codes or get_args(AdviceCode))

    def covers(self, finding: Finding) -> bool:
        if finding.code in self._by_policy.get(finding.object, ()):
            return True
        named = (code.strip() for each in self._annotations(finding.object) for code in each.silence_advice.split(","))
        return not {finding.code, "*"}.isdisjoint(named)

    def _annotations(self, name: str) -> Iterator[Annotations]:
        """Yield those of the object and its namespace and, for a workload, those of its pods and their owners."""
        snapshot = self._context.snapshot
        parts = name.split("/", 2)
        namespace, kind, own_name = parts if len(parts) == 3 else ("", *parts)
        if namespace in snapshot.namespaces:
            yield snapshot.namespaces[namespace].metadata.annotations
        if kind in KINDS:
            found = snapshot.table(kind).get(f"{namespace}/{own_name}".lstrip("/"))
            if isinstance(found, Object):
                yield found.metadata.annotations
        pods = self._context.all_pods.get(Workload(namespace, kind, own_name), ())
        yield from (pod.annotations for pod in pods if pod.annotations.silence_advice)
        for pod in {pod.owner: pod for pod in pods}.values():
            yield from (owner.annotations for _, owner in owners_of(snapshot, pod))
