"""DeschedulerRun objects: each holds the record and the report of one run."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.resources.common import LABELS, get_or_none
from resettle.cluster.resources.policies import RUN_NOW, PolicyObject, get_policy, list_policies
from resettle.cluster.resources.records import RunRecord
from resettle.errors import ClusterError
from resettle.policy.schema import API_VERSION
from resettle.report.value import REPORT_VERSION, Report

KIND = "DeschedulerRun"
PLURAL = "deschedulerruns"
POLICY_LABEL = "resettle.dev/policy"
# A policy's name can be too long for a label, and can be used again after a deletion.
UID_LABEL = "resettle.dev/policy-uid"
# Half of what etcd takes by default.
MOST_BYTES = 750_000
_LONGEST_LABEL_VALUE = 63
_PATH = f"/apis/{API_VERSION}/{PLURAL}"
_LISTS = ("moves", "blocked", "advice", "nodes", "skew", "notes", "damage", "remedies", "taken_back")


class _RunStatus(msgspec.Struct, rename="camel"):
    name: str
    started_at: datetime
    result: str = ""
    message: str = ""


class _Listed(msgspec.Struct):
    status: _RunStatus


class _Page(msgspec.Struct):
    metadata: dict[str, Any]
    items: list[_Listed]


def _stored_size(value: object) -> int:
    """The API server's encoder spells three characters with six bytes each."""
    data = msgspec.json.encode(value)
    return len(data) + 5 * sum(map(data.count, b"<>&"))


def cut_to_fit(report: Report, most_bytes: int = MOST_BYTES) -> Report:
    """The report with its lists cut at the end. Each list gets an equal share, and passes on what it does not use."""
    if _stored_size(report) <= most_bytes:
        return report
    sizes = {name: [_stored_size(item) + 1 for item in getattr(report, name)] for name in _LISTS}
    kept: dict[str, list[Any]] = {name: [] for name in _LISTS}
    room = most_bytes - _stored_size(replace(report, **kept))
    for served, name in enumerate(sorted(_LISTS, key=lambda name: sum(sizes[name]))):
        share = room // (len(_LISTS) - served)
        for item, size in zip(getattr(report, name), sizes[name], strict=True):
            if size > share:
                break
            kept[name].append(item)
            share -= size
            room -= size
    return replace(report, truncated=True, **kept)


def create_run(api: Api, policy: PolicyObject, record: RunRecord, report: Report | None) -> None:
    """Does nothing if the run has its object already."""
    labels = LABELS | {UID_LABEL: policy.uid}
    if len(policy.name) <= _LONGEST_LABEL_VALUE:
        labels[POLICY_LABEL] = policy.name
    run: dict[str, Any] = {
        "apiVersion": API_VERSION,
        "kind": KIND,
        "metadata": {
            "name": record.name,
            "labels": labels,
            "ownerReferences": [policy.reference | {"controller": True}],
        },
        "spec": {"policy": policy.name},
        "status": record,
    }
    if report:
        run["report"] = cut_to_fit(report)
    try:
        api.request("POST", _PATH, body=msgspec.json.decode(msgspec.json.encode(run)), timeout=15)
    except ApiError as error:
        if error.status != 409:
            raise


def find_record(api: Api, name: str) -> RunRecord | None:
    body = get_or_none(api, f"{_PATH}/{name}")
    return msgspec.convert(body["status"], RunRecord) if body else None


def prune_runs(api: Api, policy: PolicyObject, keep: int) -> None:
    for run in _newest_first(api, policy)[keep:]:
        try:
            api.request("DELETE", f"{_PATH}/{run.name}")
        except ApiError as error:
            if error.status != 404:
                raise


def latest_report(api: Api, policy_name: str) -> Report:
    """The report of the policy's latest run that left one."""
    policy = get_policy(api, policy_name)
    if policy is None:
        with suppress(ApiError):
            list_policies(api)  # Says so if the CRD is missing.
        raise ClusterError(f"The cluster has no DeschedulerPolicy named {policy_name}.")
    runs = _newest_first(api, policy)
    if not runs:
        raise ClusterError(f"The policy {policy_name} has no report yet. {_why_none(policy)}")
    newest = f"The latest run, {runs[0].name}, left no report ({runs[0].result}): {runs[0].message}"
    for run in runs:
        body = get_or_none(api, f"{_PATH}/{run.name}", timeout=30)
        if body and "report" in body:
            report = _read_report(run.name, body["report"])
            return report if run is runs[0] else replace(report, notes=[newest, *report.notes])
    raise ClusterError(newest)


def _why_none(policy: PolicyObject) -> str:
    ready = next((each for each in policy.status.conditions if each.type == "Ready"), None)
    if ready is None:
        return "No operator has read it. Is one running?"
    if policy.status.active_run:
        return "Its first run is under way."
    if ready.status != "True" or ready.reason == "Suspended":
        return ready.message
    return f'To run it now: kubectl annotate deschedulerpolicy {policy.name} --overwrite {RUN_NOW}="$(date +%s)"'


def _read_report(run: str, body: dict[str, Any]) -> Report:
    try:
        if body.get("version", REPORT_VERSION) != REPORT_VERSION:
            raise ValueError(f"it has version {body['version']}")
        return msgspec.convert(body, Report)
    except ValueError as error:
        raise ClusterError(f"This resettle cannot read the report of {run}: {error}. Is the operator newer?") from None


def _newest_first(api: Api, policy: PolicyObject) -> list[_RunStatus]:
    query = {"labelSelector": f"{UID_LABEL}={policy.uid}", "limit": "10"}
    runs: list[_RunStatus] = []
    while True:
        try:
            page = msgspec.json.decode(api.request("GET", _PATH, query=query), type=_Page)
        except msgspec.DecodeError as error:
            raise ClusterError(f"The runs of the policy {policy.name} cannot be read: {error}") from None
        runs += (item.status for item in page.items)
        if not page.metadata.get("continue"):
            return sorted(runs, key=lambda run: (run.started_at, run.name), reverse=True)
        query["continue"] = page.metadata["continue"]
