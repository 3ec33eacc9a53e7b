import pytest

from tests.support.objects import item
from tests.support.offline_plans import ONLY_REPLICAS_MOVE, PAIR, TAINTED, affinity, containers, planned, term

TOLERATES = {"tolerations": [{"key": "retiring", "operator": "Exists"}]}
ONE_CPU_FREE = {"filler": {"at": ["a2"], "cpu": 3}}
HIGH = item("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000)


@pytest.mark.parametrize(
    ("web", "fate"),
    [
        ({"cpu": 1}, "a2"),
        ({"cpu": 2, "pod": containers(main="100m")}, "NoNodeFits"),
        ({"cpu": "100m", "pod": containers(main=2)}, "NoNodeFits"),
        # The template's container has grown, and the mesh will add its own again.
        ({"cpu": "700m", "pod": containers(main="100m", mesh="400m")}, "NoNodeFits"),
        ({"cpu": "600m", "pod": containers(main="100m", mesh="400m")}, "a2"),
        ({"container": {"resources": {"limits": {"cpu": 2}}}, "pod": containers(main="100m")}, "NoNodeFits"),
    ],
)
def test_the_larger_requests_of_pod_and_template_must_fit(web, fate):
    assert planned(PAIR, {"web": {"at": ["a1"], "kind": "ReplicaSet", **web}} | ONE_CPU_FREE) == {"web-0": fate}


@pytest.mark.parametrize(
    "web",
    [
        {"spec": {"nodeSelector": {"disk": "ssd"}}, "pod": {"spec": {"nodeSelector": None}}},
        {"pod": {"spec": {"nodeSelector": {"disk": "ssd"}}}},
        {"spec": affinity("podAntiAffinity", term("filler")), "pod": {"spec": {"affinity": None}}},
        {"pod": {"spec": affinity("podAntiAffinity", term("filler"))}},
    ],
)
def test_the_constraints_of_both_must_hold(web):
    assert planned(PAIR, {"web": {"at": ["a1"], "kind": "ReplicaSet", **web}} | ONE_CPU_FREE) == {"web-0": "NoNodeFits"}


def test_a_toleration_that_only_the_pod_has_opens_no_node():
    nodes = {"a1": TAINTED, "a2": {"taints": ["gpu:NoSchedule"]}}
    patched = {"spec": {"tolerations": [{"key": "gpu", "operator": "Exists"}]}}
    assert planned(nodes, {"web": {"at": ["a1"], **patched}}) == {"web-0": "a2"}
    assert planned(nodes, {"web": {"at": ["a1"], "pod": patched}}) == {"web-0": "NoNodeFits"}


def test_a_template_that_now_tolerates_the_taint_would_send_it_back():
    web = {"at": ["a1"], "kind": "ReplicaSet", "spec": TOLERATES, "pod": {"spec": {"tolerations": None}}}
    assert planned(PAIR, {"web": web} | ONE_CPU_FREE) == {"web-0": "WouldReturn"}


def test_a_selector_that_admission_added_will_be_added_again():
    nodes = {"a1": {}, "a2": {"labels": {"pool": "x"}}, "a3": {}}
    web = {"at": ["a1"], "pod": {"spec": {"nodeSelector": {"pool": "x"}}}}
    assert planned(nodes, {"web": web}, {"nodeAffinity": {}}) == {"web-0": "a2"}


@pytest.mark.parametrize(
    ("spec", "fate"),
    [
        ({"nodeName": "a1"}, "WouldReturn"),
        ({"schedulingGates": [{"name": "quota"}]}, "Unpredictable"),
        ({"resourceClaims": [{"name": "gpu"}]}, "Unpredictable"),
    ],
)
def test_what_the_scheduler_does_not_decide_alone(spec, fate):
    assert planned(PAIR, {"web": {"at": ["a1"], "spec": spec}}) == {"web-0": fate}


def test_a_gate_is_seen_in_the_template_although_the_running_pod_has_lost_it():
    web = {"at": ["a1"], "spec": {"schedulingGates": [{"name": "quota"}]}, "pod": {"spec": {"schedulingGates": None}}}
    assert planned(PAIR, {"web": web}) == {"web-0": "Unpredictable"}


def test_a_policy_can_accept_device_claims():
    web = {"at": ["a1"], "spec": {"resourceClaims": [{"name": "gpu"}]}}
    assert planned(PAIR, {"web": web}, allowUnpredictable=True) == {"web-0": "a2"}


def test_under_an_unknown_scheduler_every_node_that_fits_must_be_better():
    other = {"schedulerName": "gke.io/optimize-utilization-scheduler"}
    assert planned(PAIR, {"web": {"at": ["a1"], "spec": other}}) == {"web-0": "a2"}

    nodes, soft = {"a1": {}, "a2": {"labels": {"spot": "y"}}}, {"nodeAffinity": {"preferred": True}}
    web = {"web": {"at": ["a1"], "prefers": {"spot": "y"}, "spec": other}}
    assert planned(nodes, web, soft, protect=ONLY_REPLICAS_MOVE) == {"web-0": "Unpredictable"}
    assert planned(nodes, web, soft, protect=ONLY_REPLICAS_MOVE, allowUnpredictable=True) == {"web-0": "a2"}
    assert planned(nodes, web, soft, protect=ONLY_REPLICAS_MOVE, scheduler={"profiles": [other]}) == {"web-0": "a2"}


def test_no_move_counts_on_preempting():
    web = {"at": ["a1"], "cpu": 2, "spec": {"priorityClassName": "high"}}
    assert planned(PAIR, {"web": web} | ONE_CPU_FREE, objects=[HIGH]) == {"web-0": "NoNodeFits"}


def test_a_replacement_that_waits_for_the_original_must_not_preempt_meanwhile():
    # Until the original is gone it bars zone a, and b1 is full of pods with a lower priority.
    web = {"at": ["a1"], "cpu": 1, "apart": "zone", "spec": {"priorityClassName": "high"}}
    workloads, nodes = {"web": web, "filler": {"at": ["b1"], "cpu": 4}}, PAIR | {"b1": {}}
    plan = planned(nodes, workloads, objects=[HIGH])
    assert plan == {"web-0": "NoNodeFits"}
    assert "might preempt default/filler-0" in plan.why["web-0"]
    assert planned(nodes, workloads | {"web": web | {"kind": "StatefulSet"}}, objects=[HIGH]) == {"web-0": "a2"}
    assert planned(nodes, workloads | {"web": web | {"spec": {}}}) == {"web-0": "a2"}


def test_where_it_lands_beside_the_terminating_original_counts_too():
    # Alone, it would choose its preferred a2. The original bars zone a, so it would go to b1, which is no better.
    nodes = {"a1": {}, "a2": {"labels": {"spot": "y"}}, "b1": {}, "c1": {}}
    web, soft = {"at": ["a1", "c1"], "apart": "zone", "prefers": {"spot": "y"}}, {"nodeAffinity": {"preferred": True}}
    assert planned(nodes, {"web": web}, soft).stays["web-0"] == "WouldReturn"
    assert planned(nodes, {"web": web | {"kind": "StatefulSet"}}, soft).moves == {"web-0": "a2"}


@pytest.mark.parametrize(
    ("node", "spec"),
    [
        ({"node": {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}}, {}),
        ({"node": {"metadata": {"deletionTimestamp": "2026-03-02T11:00:00Z"}}}, {}),
        ({"taints": ["spot:NoExecute"]}, {"tolerations": [{"key": "spot", "tolerationSeconds": 60}]}),
        ({"taints": ["new:Someday"]}, {}),
    ],
)
def test_a_node_that_would_not_keep_the_pod_is_never_better(node, spec):
    assert planned({"a1": TAINTED, "a2": node}, {"web": {"at": ["a1"], "spec": spec}}) == {"web-0": "NoBetterNode"}


def test_a_pending_pod_would_take_the_room_that_the_original_frees():
    workloads = {"web": {"at": ["a1", "a1"], "cpu": 1}, "waiter": {"at": ["-"], "cpu": 1}}
    old = {"podLifetime": {"maxAge": "1h"}}
    plan = planned({"a1": {"cpu": 2}}, workloads, old)
    assert plan == {"web-0": "NoNodeFits", "web-1": "NoNodeFits"}
    assert "default/waiter-0 is Pending, and could take its replacement's place" in plan.why["web-0"]
    too_large = workloads | {"waiter": {"at": ["-"], "cpu": 2}}
    assert planned({"a1": {"cpu": 2}}, too_large, old) == {"web-0": "a1", "web-1": "a1"}


def test_a_pending_pod_that_only_the_original_keeps_out_would_go_first():
    waiter = {"at": ["-"], "spec": affinity("podAntiAffinity", term("db", "zone"))}
    assert planned(PAIR, {"db": {"at": ["a1"], "kind": "StatefulSet"}, "waiter": waiter}) == {"db-0": "NoNodeFits"}


def test_room_that_a_move_frees_is_not_promised_past_a_pending_pod():
    nodes = {"a1": TAINTED, "a2": {"labels": {"disk": "hdd"}}, "a3": {"labels": {"disk": "ssd"}}}
    on_hdd = {"cpu": 3, "spec": {"nodeSelector": {"disk": "hdd"}}}
    workloads = {
        "big": {"at": ["a1"], **on_hdd},
        "fast": {"at": ["a2"], "cpu": 2, "needs": {"disk": "ssd"}},
        "waiter": {"at": ["-"], **on_hdd},
    }
    assert planned(nodes, workloads, {"nodeTaints": {}, "nodeAffinity": {}}) == {"fast-0": "a3", "big-0": "NoNodeFits"}
