import pytest

from tests.support.objects import HOST
from tests.support.offline_plans import PAIR, planned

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
