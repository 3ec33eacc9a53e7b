"""`explain`: why one pod would move or stay."""

import sys

from resettle.cli.options import ExplainFormat
from resettle.cli.sources import Source
from resettle.errors import InputError
from resettle.policy.required_kinds import kinds_needed
from resettle.policy.schema import Policy
from resettle.report import explanation_text
from resettle.report.explain import explain as explain_pod
from resettle.report.formats import json, yaml
from resettle.wording import printable


def explain(source: Source, policy: Policy, pod: str, namespace: str | None, output: ExplainFormat) -> None:
    key = _pod_key(pod, namespace)
    snapshot = source.snapshot(policy.spec, kinds_needed(policy.spec, advice=False))
    explanation = explain_pod(snapshot, policy, key, source.remembered(snapshot))
    match output:
        case ExplainFormat.terminal:
            explanation_text.write(explanation, sys.stdout)
        case ExplainFormat.json:
            json.write(explanation, sys.stdout)
        case ExplainFormat.yaml:
            yaml.write(explanation, sys.stdout)


def _pod_key(pod: str, namespace: str | None) -> str:
    key = pod
    if namespace:
        # kubectl get -o name prints pod/NAME, and a report prints NAMESPACE/NAME.
        name = pod.removeprefix("pod/").removeprefix(f"{namespace}/")
        key = f"{namespace}/{name}"
    if key.count("/") != 1 or not all(key.split("/")):
        raise InputError(f"Name the pod as NAMESPACE/POD, not as {printable(key)!r}.")
    return key
