"""`explain`: why a pod, or each pod of a workload, would move or stay."""

from resettle.cli import results
from resettle.cli.options import DetailsFormat
from resettle.cli.sources import Source
from resettle.errors import ClusterError, InputError
from resettle.model.snapshot import Snapshot
from resettle.model.targets import Target
from resettle.policy.schema import Policy
from resettle.report import explanation_text
from resettle.report.explain import explain as explain_target
from resettle.wording import printable


def explain(source: Source, policy: Policy, text: str, namespace: str | None, output: DetailsFormat) -> None:
    target = Target.parse(text, namespace or None)
    if not target.name:
        raise InputError(f"Name a pod or a workload as NAMESPACE/NAME, not as {printable(text)!r}.")
    policy, snapshot = _read(source, policy, target)
    explanation = explain_target(snapshot, policy, target, source.history(snapshot))
    results.show_details(explanation, output, explanation_text.write)


def _read(source: Source, policy: Policy, target: Target) -> tuple[Policy, Snapshot]:
    try:
        return source.to_plan_on(policy, advice=False)
    except ClusterError as error:
        from resettle.cluster.client.retries import has_status

        if not has_status(error, 403):
            raise
        hint = (
            f"explain reads the whole cluster. The role view in one namespace is enough for: resettle history {target}"
        )
        raise ClusterError(f"{error}\n{hint}") from None
