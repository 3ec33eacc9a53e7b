"""`plan` and `explain`, which only look."""

import gc
import sys
from importlib import import_module

from resettle.cli.options import ExplainFormat
from resettle.cli.sources import Source, warn_of_missing_namespaces
from resettle.errors import InputError
from resettle.policy.needs import kinds_needed
from resettle.policy.schema import Policy
from resettle.report.value import Report
from resettle.wording import printable


def plan(source: Source, policy: Policy, drain: list[str], narrowed: bool) -> Report:
    if drain and narrowed:
        raise InputError("--drain concerns the pods of every namespace, so it does not go with --namespace.")
    # Nearly all that is made lives until the process ends, so collecting would only take time.
    gc.disable()
    kinds = kinds_needed(policy.spec, advice=not drain)
    # The planner takes a while to import, which is best done while waiting for the lists.
    snapshot = source.snapshot(policy.spec, kinds, lambda: import_module("resettle.report.build"))
    from resettle.report.build import drain_report, plan_report

    warn_of_missing_namespaces(snapshot, policy.spec)
    return drain_report(snapshot, policy, drain) if drain else plan_report(snapshot, policy)


def explain(source: Source, policy: Policy, pod: str, namespace: str | None, output: ExplainFormat) -> None:
    from resettle.report import explain, explanation_text
    from resettle.report.formats import json, yaml

    key = f"{namespace}/{pod.removeprefix('pod/').removeprefix(f'{namespace}/')}" if namespace else pod
    if key.count("/") != 1 or not all(key.split("/")):
        raise InputError(f"Name the pod as NAMESPACE/POD, not as {printable(key)!r}.")
    explanation = explain.explain(source.snapshot(policy.spec, kinds_needed(policy.spec, advice=False)), policy, key)
    if output == ExplainFormat.terminal:
        explanation_text.write(explanation, sys.stdout)
    else:
        (json if output == ExplainFormat.json else yaml).write(explanation, sys.stdout)
