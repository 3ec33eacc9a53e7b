"""What follows from which moves, as a table. No cluster is needed."""

from datetime import timedelta

import pytest

from resettle.model.pod_moves import Counters
from resettle.model.snapshot import Snapshot
from resettle.model.workloads import Workload
from resettle.planning.restrictions import restrictions
from tests.support.pod_moves import backing_off, record
from tests.support.snapshots import NOW, snapshot_of

WEB = "default/Deployment/web"
POD = "uid-web-old"
ASKED = (POD, "EVERYTHING", "LimitReached")
DAMAGED = (WEB, "READY_PODS", "WorkloadUnsettled")
HALT = ("", "EVERYTHING", "LimitReached")
NOT_READY = {"phase": "Failed", "outcome": "NotReady"}


def own(status, **spec):
    return record(status=status, **{"run": "this"} | spec)


def refused(cause):
    return own({"phase": "Failed", "outcome": "NotEvicted", "evicted": False, "cause": cause})


def taken_back(cause, **spec):
    return own({"phase": "TakenBack", "outcome": "TakenBack", "evicted": False, "cause": cause}, method="Surge", **spec)


def missed(workload):
    return own({"helped": False, "as_predicted": True}, workload=Workload("default", "Deployment", workload), chance=75)


def both(reason):
    return {(POD, "EVERYTHING", reason), (WEB, "EVERYTHING", reason)}


TABLE = {
    "an earlier run's good move": ([record()], set()),
    "a move that is only Pending": ([own({"phase": "Pending", "outcome": None})], set()),
    "a good move": ([own({"replacement_uid": "new"})], {ASKED, ("new", "EVERYTHING", "LimitReached")}),
    "a failure": ([own(NOT_READY)], {ASKED, (WEB, "EVERYTHING", "WorkloadUnsettled"), DAMAGED}),
    "a pod that was broken": ([own(NOT_READY, ready_before=0)], {ASKED, (WEB, "EVERYTHING", "WorkloadUnsettled")}),
    "a lost node": ([own(NOT_READY | {"cause": "NodeLost"})], {ASKED, (WEB, "EVERYTHING", "WorkloadUnsettled")}),
    "no node": (
        [own(NOT_READY | {"outcome": "Unschedulable"})],
        {ASKED, (WEB, "EVERYTHING", "WorkloadUnsettled"), DAMAGED, HALT},
    ),
    "an unforeseen landing": ([own({"helped": False})], {ASKED, (WEB, "EVERYTHING", "WouldReturn")}),
    "a budget's refusal": ([refused("Budget")], both("DisruptionBudget")),
    "a webhook's refusal": ([refused("Refused")], both("EvictionRefused")),
    "three errors": ([refused("Error")] * 3, both("EvictionRefused") | {HALT}),
    "a pod that had gone": ([refused("Gone")], {ASKED}),
    "a cancelled move": ([refused("Cancelled")], set()),
    "a refused patch": ([refused("PatchRefused")], {(WEB, "EVERYTHING", "EvictionRefused")}),
    "a refused taint": ([refused("TaintRefused")], {("", "STEERING", "WouldReturn")}),
    "a refused record": ([refused("NotRecorded")], {("default", "EVERYTHING", "NotRecorded")}),
    "a surge that missed": ([taken_back("Missed", attempt=2)], set()),
    "a surge's last miss": ([taken_back("Missed", attempt=3)], {(POD, "EVERYTHING", "TakenBack")}),
    "a surge that was overtaken": ([taken_back("Overtaken")], set()),
    "a scale-up": ([taken_back("ScaledUp")], both("TakenBack")),
    "a surge that failed": ([taken_back("NotRunning")], both("TakenBack")),
    "two surges that failed": (
        [taken_back("NotRunning")] * 2,
        both("TakenBack") | {("default", "PLAIN_EVICTIONS", "NamespaceHeld")},
    ),
    "a surge with no new pod": (
        [taken_back("NotCreated")],
        both("TakenBack") | {("default", "PLAIN_EVICTIONS", "NamespaceHeld")},
    ),
    "two misses": ([missed("web")] * 2, {ASKED}),
    "three misses": ([missed("web")] * 3, {ASKED, (WEB, "EVERYTHING", "WouldReturn")}),
    "six misses of a run": (
        [missed(name) for name in "abcdef"],
        {(f"uid-{name}-old", "EVERYTHING", "LimitReached") for name in "abcdef"} | {("", "CHANCES", "WouldReturn")},
    ),
    "earlier damage": ([record(status=NOT_READY)], {DAMAGED}),
    "damage that is forgiven": ([record(status=NOT_READY | {"forgiven": True})], set()),
    "damage that is over": ([record(status=NOT_READY | {"recovered_at": NOW})], set()),
    "an only replica's damage": (
        [record(status=NOT_READY, services=("site",))],
        {DAMAGED, ("default/Service/site", "DOWNTIME", "WorkloadUnsettled")},
    ),
    "damage twice in a namespace": (
        [record(status=NOT_READY)] * 2,
        {DAMAGED, ("default", "REPLACEMENTS", "NamespaceHeld")},
    ),
    "damage three times": (
        [record(status=NOT_READY)] * 3,
        {DAMAGED, ("default", "REPLACEMENTS", "NamespaceHeld"), HALT},
    ),
    "a back-off": (backing_off().moves, {(WEB, "POLICIES", "BackingOff")}),
    "a back-off for soft rules": (backing_off(soft_only=True).moves, {(WEB, "SOFT_RULES", "BackingOff")}),
    "a back-off that was ended": (
        [*backing_off().moves, record(pod="later", status={"counters": Counters(updated=NOW + timedelta(seconds=1))})],
        set(),
    ),
}


def found(moves, now=NOW, snapshot=None):
    result = restrictions(moves, snapshot or Snapshot(now), now, max_failures=3, run="this")
    return {(each.scope, each.blocks.name, each.refusal.reason) for each in result}


@pytest.mark.parametrize("name", TABLE)
def test_what_is_restricted_after(name):
    moves, expected = TABLE[name]
    assert found(moves) == expected


def test_a_back_off_says_when_it_ends():
    [restriction] = restrictions(backing_off().moves, Snapshot(NOW), NOW, max_failures=3)
    assert restriction.refusal.until == NOW + timedelta(hours=1)
    assert found(backing_off().moves, restriction.refusal.until) == set()


def test_a_failed_surge_rules_plain_evictions_out_for_that_revision():
    snapshot = snapshot_of({"nodes": {"a1": {}}, "workloads": {"web": {"at": ["a1"]}}})
    uid = snapshot.deployments["default/web"].metadata.uid
    later = NOW + timedelta(days=1)
    assert found(backing_off(failed_revision=f"{uid}/1").moves, later, snapshot) == {
        (WEB, "PLAIN_EVICTIONS", "BackingOff")
    }
    assert found(backing_off(failed_revision=f"{uid}/0").moves, later, snapshot) == set()
