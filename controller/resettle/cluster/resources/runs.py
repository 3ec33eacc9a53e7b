"""DeschedulerRun objects: each holds the record and the report of one run."""

from datetime import datetime
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.resources.common import LABELS, get_or_none, list_items
from resettle.cluster.resources.policies import PolicyObject
from resettle.cluster.resources.records import Attempts, RunRecord
from resettle.errors import ClusterError
from resettle.policy.schema import API_VERSION
from resettle.report.value import Report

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


class _Totals(msgspec.Struct):
    moves: int = 0


class RunStatus(msgspec.Struct, rename="camel"):
    """No more than it takes to list runs, so that one written by a later release can be listed too."""

    name: str
    started_at: datetime
    result: str = ""
    message: str = ""
    dry_run: bool = False
    attempts: Attempts = Attempts()
    summary: _Totals | None = None

    @property
    def has_evicted(self) -> bool:
        """A run that died left no totals, and only the count of the evictions that it may have sent."""
        return not self.dry_run and (self.summary.moves if self.summary else self.attempts.per_run) > 0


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


def get_run(api: Api, name: str) -> dict[str, Any] | None:
    body: dict[str, Any] | None = get_or_none(api, f"{_PATH}/{quote(name, safe='')}", timeout=30)
    return body


def prune_runs(api: Api, policy: PolicyObject, keep: int) -> None:
    """Keeps that many runs that evicted and that many others, so that idle runs never push out one that evicted."""
    runs = runs_newest_first(api, policy)
    evicting = [run for run in runs if run.has_evicted]
    idle = [run for run in runs if not run.has_evicted]
    for run in (*evicting[keep:], *idle[keep:]):
        try:
            api.request("DELETE", f"{_PATH}/{run.name}")
        except ApiError as error:
            if error.status != 404:
                raise


def runs_newest_first(api: Api, policy: PolicyObject) -> list[RunStatus]:
    # A run with its report can be large, so the pages are small.
    found = list_items(api, _PATH, {"labelSelector": f"{UID_LABEL}={policy.uid}"}, page_size=10)
    try:
        runs = [msgspec.convert(body.get("status"), RunStatus) for body in found]
    except msgspec.ValidationError as error:
        raise ClusterError(f"The runs of the policy {policy.name} cannot be read: {error}") from None
    return sorted(runs, key=lambda run: (run.started_at, run.name), reverse=True)
