import pytest

from resettle.report.build import plan_report
from tests.advice.advice_for import THREE_ZONES, bound, found, mounts, one
from tests.support.offline_plans import hard_rules
from tests.support.snapshots import snapshot_of

WAITING = {"app": {"at": ["-"], "cpu": 2, "spec": mounts("data")}}
FULL = {"filler": {"at": ["b1"], "cpu": 3}}


@pytest.mark.parametrize("reach", ["zone", "zone-label"])
def test_the_zone_of_the_volume_is_full(reach):
    finding = one("VolumeConflict", WAITING | FULL, objects=bound("data", reach, "b1"))
    assert finding.object == "default/Deployment/app"
    assert finding.message == (
        "app-0 is Pending: its claim data is bound to default-data, which exists only in zone b. There, 1 node "
        "refuses it (1 cpu free, of 2 needed). It would otherwise fit on nodes a1, a2 and c1."
    )


def test_the_node_of_the_volume_is_gone():
    finding = one("VolumeConflict", WAITING, objects=bound("data", "node", "d1"))
    assert "which no present node can reach" in finding.message
    assert finding.fix.startswith("Bring a node back")


def test_two_volumes_in_two_zones():
    app = {"at": ["-"], "spec": mounts("data", "logs")}
    finding = one("VolumeConflict", {"app": app}, objects=bound("data", "zone", "a1") + bound("logs", "zone", "b1"))
    assert all(words in finding.message for words in ("only in zone a", "only in zone b", "No node reaches all"))


@pytest.mark.parametrize(
    "workloads",
    [
        WAITING,
        {"app": WAITING["app"] | {"cpu": 9}},
        FULL | {"app": WAITING["app"] | {"pod": {"spec": {"schedulingGates": [{"name": "later"}]}}}},
        FULL | {"app": WAITING["app"] | {"pod": {"status": {"nominatedNodeName": "b1"}}}},
    ],
    ids=["it fits", "too large for any node", "gated", "preempting"],
)
def test_not_a_volume_conflict(workloads):
    assert found("VolumeConflict", workloads, objects=bound("data", "zone", "b1")) == []


def web(cpu="1500m", **rule):
    return {"web": {"at": ["a1", "c1", "-", "-"], "cpu": cpu, "spread": [{"over": "zone"} | rule]}}


def test_the_zone_that_spread_asks_for_is_full():
    finding = one("SpreadLeavesPending", web() | FULL)
    assert finding.message == (
        "web-2 is Pending, although there is room on nodes a1, a2 and c1. A DoNotSchedule constraint forbids it: the "
        "skew over topology.kubernetes.io/zone would pass 1. It allows only zone b, where 1 node refuses it (1 cpu "
        "free, of 1500m needed). Likewise web-3."
    )
    assert finding.fix == "Make room in zone b, or change whenUnsatisfiable to ScheduleAnyway."


def test_the_fix_for_a_tainted_zone_works():
    nodes = THREE_ZONES | {"b1": {"taints": ["gpu:NoSchedule"]}}
    assert "nodeTaintsPolicy: Honor" in one("SpreadLeavesPending", web(), nodes).fix
    assert found("SpreadLeavesPending", web(nodeTaintsPolicy="Honor"), nodes) == []


def test_too_few_domains():
    finding = one("SpreadLeavesPending", web(minDomains=3), {"a1": {}, "c1": {}})
    assert "minDomains is 3, and there are 2" in finding.message


@pytest.mark.parametrize(
    "workloads",
    [web(), web(whenUnsatisfiable="ScheduleAnyway") | FULL, web(cpu=3) | {"filler": {"at": ["a2", "b1"], "cpu": 3}}],
    ids=["it fits", "a soft constraint", "no room anywhere"],
)
def test_spread_is_not_the_cause(workloads):
    assert found("SpreadLeavesPending", workloads) == []


def test_a_pending_pod_is_in_a_policys_scope_although_it_has_no_node():
    snapshot = snapshot_of({"nodes": THREE_ZONES, "workloads": web() | FULL})
    assert [entry.code for entry in plan_report(snapshot, hard_rules()).advice] == ["SpreadLeavesPending"]
