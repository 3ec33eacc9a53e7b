"""Advice that a user has silenced for one object, in the policy or by an annotation."""

from collections import defaultdict
from collections.abc import Iterator
from typing import get_args

from resettle.advice.context import AdviceContext
from resettle.advice.finding import Finding
from resettle.model.codes import AdviceCode
from resettle.model.kinds import KINDS
from resettle.model.meta import Annotations, Object
from resettle.model.workloads import Workload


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
        """The object's own and, for a workload, those of a pod: its owner may be of a kind that is not read."""
        parts = name.split("/", 2)
        namespace, kind, own_name = parts if len(parts) == 3 else ("", *parts)
        if kind in KINDS:
            found = self._context.snapshot.table(kind).get(f"{namespace}/{own_name}".lstrip("/"))
            if isinstance(found, Object):
                yield found.metadata.annotations
        for pod in self._context.all_pods.get(Workload(namespace, kind, own_name), ()):
            if pod.annotations.silence_advice:
                yield pod.annotations
