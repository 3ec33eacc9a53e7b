"""`report`: finds the stored report that a user asks for by the name of a policy or a run, or says why it cannot."""

import re
from typing import Any

import msgspec
from msgspec.structs import replace

from resettle.cli.sources import Source, namespace_names
from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.resources.policies import RUN_NOW, PolicyObject, get_policy, list_policies
from resettle.cluster.resources.runs import get_run, runs_newest_first
from resettle.errors import ClusterError
from resettle.policy.fields import OBJECT_NAME
from resettle.report.narrowing import narrowed
from resettle.report.value import REPORT_VERSION, Report
from resettle.wording import suggestion


def report(source: Source, name: str, namespaces: list[str]) -> Report:
    names = namespace_names(namespaces)
    stored = stored_report(source.api, name)
    return narrowed(stored, names) if names else stored


def stored_report(api: Api, name: str) -> Report:
    """The name may have its kind before it, as `kubectl get -o name` prints it. Without one, a policy comes first."""
    kind, _, name = name.rpartition("/")
    kind = kind.removesuffix(".resettle.dev").lower()
    is_name = re.fullmatch(OBJECT_NAME, name)
    if is_name and kind in ("", "deschedulerpolicy"):
        policy = get_policy(api, name)
        if policy:
            return _latest_report(api, policy)
    if is_name and kind in ("", "deschedulerrun"):
        run = get_run(api, name)
        if run:
            return _report_of(name, run)
    raise ClusterError(_why_not_found(api, f"{kind}/{name}" if kind else name))


def _latest_report(api: Api, policy: PolicyObject) -> Report:
    """Of its latest run that left one."""
    runs = runs_newest_first(api, policy)
    if not runs:
        raise ClusterError(f"The policy {policy.name} has no report yet. {_why_none(policy)}")
    newest = f"The latest run, {runs[0].name}, left no report ({runs[0].result}): {runs[0].message}"
    for run in runs:
        body = get_run(api, run.name)
        if body and "report" in body:
            report = _report_of(run.name, body)
            notes = [] if run is runs[0] else [newest]
            if policy.status.active_run:
                notes.append(f"This is the report of {run.name}. {_under_way(policy)}")
            return replace(report, notes=[*notes, *report.notes])
    raise ClusterError(newest)


def _report_of(name: str, run: dict[str, Any]) -> Report:
    if "report" not in run:
        status = run.get("status", {})
        raise ClusterError(f"The run {name} left no report ({status.get('result')}): {status.get('message', '')}")
    body = run["report"]
    try:
        if body.get("version", REPORT_VERSION) != REPORT_VERSION:
            raise ValueError(f"it has version {body['version']}")
        return msgspec.convert(body, Report)
    except ValueError as error:
        raise ClusterError(f"This resettle cannot read the report of {name}: {error}. Is the operator newer?") from None


def _why_not_found(api: Api, name: str) -> str:
    try:
        policies = list_policies(api)  # Says so if the CRD is missing.
    except ApiError:
        policies = []
    for policy in policies:
        if policy.status.active_run and policy.status.active_run.name == name.rpartition("/")[2]:
            return f"There is no report until the run ends. {_under_way(policy)}"
    near = suggestion(name, (policy.name for policy in policies))
    return f"The cluster has no DeschedulerPolicy named {name}, and no DeschedulerRun of that name.{near}"


def _why_none(policy: PolicyObject) -> str:
    ready = next((each for each in policy.status.conditions if each.type == "Ready"), None)
    if ready is None:
        return "No operator has read it. Is one running?"
    if policy.status.active_run:
        return _under_way(policy)
    if ready.status != "True" or ready.reason == "Suspended":
        return ready.message
    return f'To run it now: kubectl annotate deschedulerpolicy {policy.name} --overwrite {RUN_NOW}="$(date +%s)"'


def _under_way(policy: PolicyObject) -> str:
    assert policy.status.active_run
    sentence = f"The run {policy.status.active_run.name} is under way"
    progress = policy.status.progress
    if progress is None:
        return f"{sentence}."
    return f"{sentence}. Moves: {progress.done:,} done, {progress.under_way:,} under way, {progress.planned:,} planned."
