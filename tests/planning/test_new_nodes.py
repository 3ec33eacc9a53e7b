import pytest

from tests.support.objects import HOST
from tests.support.offline_plans import PAIR, TAINTED, planned

WEB = {"at": ["a1", "a1"], "cpu": 1}
FULL = {"filler": {"at": ["a2"], "cpu": 4}}
ON = {"enabled": True}


def test_one_pod_of_a_workload_goes_to_wait_for_a_node_if_the_policy_asks():
    assert planned(PAIR, {"web": WEB} | FULL) == {"web-0": "NoNodeFits", "web-1": "NoNodeFits"}
    plan = planned(PAIR, {"web": WEB} | FULL, autoscaler=ON)
    assert plan == {"web-0": None, "web-1": "NoNodeFits"}
    assert plan.report.moves[0].message.endswith("its replacement waits for a new node")


@pytest.mark.parametrize(
    "web",
    [
        {"at": ["a1"]},
        {"unready": [1], "pods": {1: {"spec": {"nodeName": "a2"}}}, "budgets": [{"maxUnavailable": 2}]},
        {"volume": "node"},
        {"cpu": 5},
        {"needs": {"gpu": "y"}},
        {"spec": {"nodeSelector": {HOST: "a2"}}},
    ],
)
def test_never_the_last_ready_pod_nor_one_that_no_new_node_would_help(web):
    plan = planned(PAIR, {"web": WEB | web} | FULL, autoscaler=ON)
    assert not plan.moves
    assert "web-0" in plan.stays


def test_no_second_pod_goes_while_one_waits_for_a_node():
    workloads = {"web": WEB} | FULL
    plan = planned(PAIR, workloads | {"waiter": {"at": ["-"], "cpu": 1}}, autoscaler=ON)
    assert plan == {"web-0": "NoNodeFits", "web-1": "NoNodeFits"}
    assert plan.why["web-0"].endswith("default/waiter-0 already waits for a new node.")
    assert planned(PAIR, workloads | {"hopeless": {"at": ["-"], "cpu": 99}}, autoscaler=ON).moves == {"web-0": None}


OLD_POOL = {name: TAINTED | {"labels": {"pool": "old", "kubernetes.io/os": "linux"}} for name in ("a1", "b1")}
IN_OLD_POOL = {"at": ["a1", "b1"], "cpu": 1}


@pytest.mark.parametrize(
    ("web", "policy"),
    [
        ({}, {}),
        ({"needs": {"kubernetes.io/os": "linux"}}, {}),
        ({"volume": "zone", "spread": [{"over": "zone"}]}, {"autoscaler": ON | {"everyZone": True}}),
        ({"needs": {"pool": "old"}}, {"autoscaler": ON | {"nodeLabels": {"pool": "old"}}}),
        ({}, {"scope": {"destinations": {"matchLabels": {"pool": "new"}}}}),
    ],
)
def test_a_pool_that_has_no_node_yet_is_taken_to_be_like_the_one_that_retires(web, policy):
    plan = planned(OLD_POOL, {"web": IN_OLD_POOL | web}, **{"autoscaler": ON} | policy)
    assert plan == {"web-0": None, "web-1": "NoNodeFits"}


@pytest.mark.parametrize("web", [{"cpu": 5}, {"volume": "node"}, {"volume": "zone-label"}, {"needs": {"zone": "c"}}])
def test_but_not_for_a_pod_that_such_a_node_would_not_help(web):
    assert not planned(OLD_POOL, {"web": IN_OLD_POOL | web}, autoscaler=ON).moves


def test_a_pod_that_selects_the_old_pool_stays_and_is_told_what_would_free_it():
    plan = planned(OLD_POOL, {"web": IN_OLD_POOL | {"needs": {"pool": "old"}}}, autoscaler=ON)
    assert plan == {"web-0": "NoNodeFits", "web-1": "NoNodeFits"}
    assert [remedy.setting for remedy in plan.report.remedies] == ["autoscaler.nodeLabels"]


def test_no_second_pod_goes_while_one_waits_for_the_new_pool():
    plan = planned(OLD_POOL, {"web": IN_OLD_POOL, "waiter": {"at": ["-"], "namespace": "other"}}, autoscaler=ON)
    assert plan == {"web-0": "NoNodeFits", "web-1": "NoNodeFits"}


RETIRE = {"nodeTaints": {"include": ["retiring"]}}


def test_a_disk_waits_for_a_node_in_its_zone_only_if_the_policy_expects_one():
    nodes = OLD_POOL | {"c1": {}}
    db = {"db": IN_OLD_POOL | {"volume": "zone"}}
    plan = planned(nodes, db, RETIRE, autoscaler=ON)
    assert plan == {"db-0": "PinnedByVolume", "db-1": "PinnedByVolume"}
    assert [remedy.setting for remedy in plan.report.remedies] == ["autoscaler.everyZone"]
    assert planned(nodes, db, RETIRE, autoscaler=ON | {"everyZone": True}) == {"db-0": None, "db-1": "NoNodeFits"}


def test_beside_other_nodes_a_new_pool_is_expected_only_for_a_taint_that_the_policy_names():
    nodes = OLD_POOL | {"c1": {"cpu": "500m"}}
    assert planned(nodes, {"web": IN_OLD_POOL}, autoscaler=ON) == {"web-0": "NoNodeFits", "web-1": "NoNodeFits"}
    assert planned(nodes, {"web": IN_OLD_POOL}, RETIRE, autoscaler=ON) == {"web-0": None, "web-1": "NoNodeFits"}


def test_an_only_replica_is_told_why_it_does_not_wait():
    plan = planned(OLD_POOL, {"web": {"at": ["a1"]}}, autoscaler=ON)
    assert plan == {"web-0": "NoNodeFits"}
    assert plan.why["web-0"].endswith("Its workload's last available pod never waits for a new node.")
