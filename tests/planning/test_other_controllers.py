"""Clusters where clouds, autoscalers and operators have left their taints, labels and annotations."""

import re
from pathlib import Path

import msgspec
import pytest

import resettle
from resettle.model import known_keys
from resettle.model.known_keys import Meaning, On
from resettle.model.meta import Annotations
from resettle.report.build import what_if_report
from tests.support.objects import item, merged, template
from tests.support.offline_plans import ONLY_REPLICAS_MOVE, PAIR, TAINTED, Planned, containers, planned, policy_of
from tests.support.snapshots import snapshot_of
from tests.support.workloads import HASH

SOLO = {"solo": {"at": ["a1"]}}
HEALTH = "readiness.k8s.io/network-ready"


def tainted(*taints):
    return {"taints": list(taints)}


def annotated(**annotations):
    return {"node": {"metadata": {"annotations": annotations}}}


@pytest.mark.parametrize(
    "key",
    [
        HEALTH,
        "NodeWithImpairedVolumes",
        "cni.istio.io/not-ready",
        "node.gke.io/balloon-pod-resize",
        "autoscaling.gke.io/defrag-candidate",
        "remediator.kubernetes.azure.com/unschedulable",
        "medik8s.io/drain",
    ],
)
def test_a_passing_taint_moves_pods_only_for_a_policy_that_asks(key):
    nodes = {"a1": tainted(f"{key}=now:NoSchedule"), "a2": {}}
    plan = planned(nodes, SOLO)
    assert plan == {}
    assert plan.report.notes[0].startswith(f"nodeTaints moves no pod for {key}: ")
    for settings in ({"include": [key]}, {"include": [f"{key}=now"]}, {"systemTaints": True}):
        assert planned(nodes, SOLO, {"nodeTaints": settings}) == {"solo-0": "a2"}


def test_no_note_is_given_for_a_passing_taint_that_no_pod_minds():
    plan = planned({"a1": {}, "a2": tainted(f"{HEALTH}:NoSchedule")}, SOLO)
    assert not [note for note in plan.report.notes if "nodeTaints" in note]


@pytest.mark.parametrize("key", ["node.kubernetes.io/disk-pressure", "ebs.csi.aws.com/agent-not-ready"])
def test_naming_a_system_taint_is_still_not_enough(key):
    nodes = {"a1": tainted(f"{key}:NoSchedule"), "a2": {}}
    assert planned(nodes, SOLO, {"nodeTaints": {"include": [key]}}) == {}


@pytest.mark.parametrize("key", ["CriticalAddonsOnly", "kubernetes.azure.com/scalesetpriority", "nvidia.com/gpu"])
def test_a_clouds_lasting_taints_are_enforced(key):
    assert planned({"a1": tainted(f"{key}=true:NoSchedule"), "a2": {}}, SOLO) == {"solo-0": "a2"}


def test_health_taints_count_toward_max_unready_nodes():
    unhealthy = tainted(f"{HEALTH}:NoSchedule")
    assert planned(PAIR | {"a3": unhealthy}, SOLO) == {"solo-0": "a2"}

    nodes = PAIR | {"a3": unhealthy, "a4": {"ready": False}}
    plan = planned(nodes, SOLO)
    assert plan == {"solo-0": "LimitReached"}
    assert f"2 of 4 nodes are not Ready or have the taint {HEALTH}, more than" in plan.why["solo-0"]


def test_a_health_taint_on_many_nodes_moves_pods_only_if_it_is_named():
    nodes = {name: tainted(f"{HEALTH}:NoSchedule") for name in ("a1", "a2")} | {"a3": {}}
    assert planned(nodes, SOLO, {"nodeTaints": {"systemTaints": True}}) == {"solo-0": "LimitReached"}
    assert planned(nodes, SOLO, {"nodeTaints": {"include": [HEALTH]}}) == {"solo-0": "a3"}


def test_a_health_taint_that_the_policy_excludes_brakes_nothing():
    nodes = PAIR | {name: tainted(f"{HEALTH}:NoSchedule") for name in ("a3", "a4")}
    assert planned(nodes, SOLO, {"nodeTaints": {"exclude": [HEALTH]}}) == {"solo-0": "a2"}


def test_a_passing_taint_is_no_reason_to_move_data():
    db = {"db": {"at": ["a1"], "volume": "node"}}
    for key, advised in ((HEALTH, False), ("retiring", True)):
        report = planned({"a1": tainted(f"{key}:NoSchedule"), "a2": {}}, db).report
        assert ("NodeHeldByVolume" in [each.code for each in report.advice]) == advised


def test_nodes_that_are_starting_brake_nothing():
    starting = tainted("ebs.csi.aws.com/agent-not-ready:NoExecute")
    assert planned(PAIR | {"a3": starting, "a4": starting}, SOLO) == {"solo-0": "a2"}


@pytest.mark.parametrize("key", ["ToBeDeletedByClusterAutoscaler", HEALTH])
def test_a_node_that_is_leaving_or_unhealthy_is_no_better_for_a_pod_that_tolerates_it(key):
    web = {"at": ["a1"], "spec": {"tolerations": [{"key": key, "operator": "Exists"}]}}
    plan = planned({"a1": TAINTED, "a2": tainted(f"{key}=1767225600:NoSchedule")}, {"web": web})
    assert plan == {"web-0": "NoBetterNode"}
    assert f"a2: has the taint {key}" in plan.why["web-0"]


@pytest.mark.parametrize(
    ("node", "why"),
    [
        ({"cordoned": True}, "cordoned"),
        (tainted("eks.amazonaws.com/compute-type=fargate:NoSchedule"), "made for another"),
    ],
)
def test_to_tolerate_every_taint_opens_no_cordoned_or_fargate_node(node, why):
    web = {"at": ["a1"], "needs": {"host": "a2"}, "spec": {"tolerations": [{"operator": "Exists"}]}}
    plan = planned({"a1": {}, "a2": node}, {"web": web}, {"nodeAffinity": {}})
    assert plan == {"web-0": "NoBetterNode"}
    assert f"a2: {why}" in plan.why["web-0"]


def test_a_node_that_is_due_for_an_upgrade_will_do_for_a_hard_rule_alone():
    due = tainted("UpdateInProgress:PreferNoSchedule")
    assert planned({"a1": TAINTED, "a2": due}, SOLO) == {"solo-0": "a2"}
    plan = planned({"a1": due, "a2": due}, {"web": {"at": ["a1", "a1"]}}, {"duplicates": {}})
    assert plan == {"web-0": "NoBetterNode", "web-1": "NoBetterNode"}


FARGATE = {"cpu": "250m"} | tainted("eks.amazonaws.com/compute-type=fargate:NoSchedule")
ON_FARGATE = {"at": ["a1"], "pod": {"spec": {"schedulerName": "fargate-scheduler"}}}


@pytest.mark.parametrize("settings", [{}, {"systemTaints": True}, {"include": ["eks.amazonaws.com/compute-type"]}])
def test_a_pod_on_fargate_breaks_no_taint_rule(settings):
    assert planned({"a1": FARGATE, "a2": {}}, {"web": ON_FARGATE}, {"nodeTaints": settings}) == {}


def test_including_fargates_taint_gets_a_note():
    plan = planned(
        {"a1": FARGATE}, {"web": ON_FARGATE}, {"nodeTaints": {"include": ["eks.amazonaws.com/compute-type"]}}
    )
    assert plan.report.notes[0].startswith("nodeTaints includes eks.amazonaws.com/compute-type, which never counts")


def test_a_pod_on_fargate_is_never_predicted_onto_another_node():
    nodes = {"a1": FARGATE, "a2": {}}
    plan = planned(
        nodes, {"web": ON_FARGATE | {"needs": {"host": "a2"}}}, {"nodeAffinity": {}}, allowUnpredictable=True
    )
    assert plan == {"web-0": "Unpredictable"}
    assert plan.why["web-0"].endswith("Fargate would make a new node for its replacement.")


VIRTUAL = {"cpu": 10000, "memory": "4Ti", "labels": {"type": "virtual-kubelet"}}
BALANCE = {
    "duplicates": {"duplicates": {}},
    "replicaSpread": {"replicaSpread": {}},
    "overloadedNodes": {"overloadedNodes": {"low": {"cpu": 20}, "high": {"cpu": 50}}},
    "underusedNodes": {"underusedNodes": {"low": {"cpu": 20}}},
}


@pytest.mark.parametrize("strategy", BALANCE)
@pytest.mark.parametrize("crowded", ["a1", "a2"])
def test_a_virtual_node_takes_no_part_in_balancing(strategy, crowded):
    workloads = {"web": {"at": [crowded] * 4, "cpu": "600m"}, "other": {"at": ["a1"], "cpu": 1}}
    assert planned({"a1": {}, "a2": VIRTUAL}, workloads, BALANCE[strategy], steer={"enabled": True}) == {}


def test_a_virtual_node_that_would_win_is_no_better_but_will_do_for_a_hard_rule():
    nodes = {"a1": {}, "a2": {}, "a3": VIRTUAL}
    plan = planned(nodes, {"web": {"at": ["a1", "a1"], "cpu": 1}}, BALANCE["duplicates"])
    assert plan == {"web-0": "WouldReturn", "web-1": "WouldReturn"}
    assert "on a3 (a virtual node)" in plan.why["web-0"]
    assert planned({"a1": TAINTED, "a3": VIRTUAL}, SOLO) == {"solo-0": "a3"}


def test_a_second_rule_that_a_virtual_node_does_not_mend_makes_it_no_better():
    nodes = {"a1": {}, "a2": VIRTUAL, "a3": {"labels": {"disk": "ssd"}}, "a4": {"cpu": 0}}
    workloads = {"web": {"at": ["a1", "a1"], "prefers": {"disk": "ssd"}}, "filler": {"at": ["a3"], "cpu": 4}}
    assert planned(nodes, workloads, {"duplicates": {}, "nodeAffinity": {"preferred": True}}).moves == {}


def test_the_pods_on_a_virtual_node_do_not_raise_the_other_nodes_share():
    nodes = {"a1": {}, "a2": {}, "a3": VIRTUAL}
    web = {"web": {"at": ["a1"] * 3 + ["a3"] * 3}}
    assert planned(nodes, web, BALANCE["duplicates"], steer={"enabled": True}) == {"web-0": "a2"}


def balloon(cpu):
    marks = {"labels": {"component": "gke-system-balloon-pod"}, "annotations": {known_keys.DAEMON_SET_POD: "true"}}
    return {"balloon": {"at": ["a1"], "kind": "Pod", "cpu": cpu} | marks}


@pytest.mark.parametrize("strategy", ["overloadedNodes", "underusedNodes"])
def test_a_node_with_a_balloon_is_neither_overloaded_nor_emptied(strategy):
    workloads = {"web": {"at": ["a1", "a1"], "cpu": "300m"}, "filler": {"at": ["a3"], "cpu": 1}} | balloon(3)
    assert planned({"a1": {}, "a2": {}, "a3": {}}, workloads, BALANCE[strategy], steer={"enabled": True}) == {}


def test_a_new_node_has_no_balloon_in_the_way():
    workloads = {"web": {"at": ["a2", "a3"], "cpu": 2}} | balloon(3)
    nodes = {"a1": {}, "a2": TAINTED, "a3": {"cpu": 2}}
    assert planned(nodes, workloads, autoscaler={"enabled": True}) == {"web-0": None}


AGENT = {"agent": {"at": ["a1"], "annotations": {known_keys.DAEMON_SET_POD: "true"}, "budgets": [{"minAvailable": 1}]}}


def test_a_pod_that_comes_with_its_node_stays_and_does_not_keep_it_in_use():
    workloads = {"web": {"at": ["a1"]}, "filler": {"at": ["a2"], "cpu": 2}} | AGENT
    plan = planned(
        {"a1": {}, "a2": {}}, workloads, BALANCE["underusedNodes"], steer={"enabled": True}, protect=ONLY_REPLICAS_MOVE
    )
    assert plan == {"web-0": "a2"}
    assert "it comes and goes with its node" in planned(PAIR, AGENT).why["agent-0"]


def test_a_drain_does_not_know_that_annotation():
    case = {"nodes": {"a1": {}, "a2": {}}, "workloads": AGENT}
    assert Planned(what_if_report(snapshot_of(case), policy_of(case), ["a1"])) == {"agent-0": "DisruptionBudget"}


@pytest.mark.parametrize(
    "key",
    [
        "karpenter.sh/do-not-disrupt",
        "karpenter.sh/do-not-consolidate",
        "cluster-autoscaler.kubernetes.io/scale-down-disabled",
    ],
)
def test_a_node_that_no_autoscaler_would_remove_is_not_emptied(key):
    def plan_with(value, **first):
        nodes = {"a1": annotated(**{key: value}) | first, "a2": {}}
        workloads = {"web": {"at": ["a1"]}, "filler": {"at": ["a2"], "cpu": 2}}
        strategies = BALANCE["underusedNodes"] | {"nodeTaints": {}}
        return planned(nodes, workloads, strategies, steer={"enabled": True}, protect=ONLY_REPLICAS_MOVE)

    assert plan_with("false") == {"web-0": "a2"}
    assert plan_with("true") == {}
    note = f"underusedNodes does not empty a1: with {key}=true, no autoscaler would remove the node."
    assert note in plan_with("true").report.notes
    assert plan_with("true", **TAINTED) == {"web-0": "a2"}


@pytest.mark.parametrize(
    ("value", "age", "why"),
    [
        ("30m", 600, "it opts out with karpenter.sh/do-not-disrupt for another 20m."),
        ("30m", 1800, None),
        ("1h30m", 5000, "for another 6m40s."),
        *(
            (value, 86400, "it opts out with karpenter.sh/do-not-disrupt.")
            for value in ("true", "0s", "-5m", "30", "1d", "")
        ),
    ],
)
def test_do_not_disrupt_with_a_duration_expires(value, age, why):
    plan = planned(PAIR, {"web": {"at": ["a1"], "age": age, "annotations": {"karpenter.sh/do-not-disrupt": value}}})
    assert plan == {"web-0": "Protected" if why else "a2"}
    assert plan.why.get("web-0", "").endswith(why or "")


@pytest.mark.parametrize("started", ["2026-03-02T11:50:00Z", None])
def test_the_duration_counts_from_the_pods_start(started):
    web = {
        "at": ["a1"],
        "annotations": {"karpenter.sh/do-not-disrupt": "30m"},
        "pod": {"status": {"startTime": started}},
    }
    assert planned(PAIR, {"web": web}) == {"web-0": "Protected"}


def test_karpenters_older_opt_out():
    web = {"at": ["a1"], "annotations": {"karpenter.sh/do-not-evict": "true"}}
    assert planned(PAIR, {"web": web}).why["web-0"].endswith("it opts out with karpenter.sh/do-not-evict.")


@pytest.mark.parametrize(
    "marks",
    [
        {"labels": {"kueue.x-k8s.io/queue-name": "team"}},
        {"pod": {"metadata": {"labels": {"kueue.x-k8s.io/managed": "true"}}}},
    ],
)
def test_a_replacement_would_wait_in_kueues_queue(marks):
    web = {"web": {"at": ["a1"]} | marks}
    plan = planned(PAIR, web, surge={"enabled": True})
    assert plan == {"web-0": "Unpredictable"}
    assert "Kueue would hold its replacement back until its queue has quota" in plan.why["web-0"]
    assert planned(PAIR, web, allowUnpredictable=True) == {"web-0": "a2"}


@pytest.mark.parametrize(("annotations", "fate"), [({}, "a2"), ({"vpaObservedContainers": "main"}, "NoNodeFits")])
def test_under_a_vertical_pod_autoscaler_the_replacement_may_be_as_large_as_any_replica(annotations, fate):
    nodes = {"a1": TAINTED, "a2": {"cpu": 1}, "a3": {"cpu": 2}}
    web = {"at": ["a1", "a3"], "pods": {1: containers(main="2")}, "pod": {"metadata": {"annotations": annotations}}}
    assert planned(nodes, {"web": web}) == {"web-0": fate}


def test_an_older_replica_does_not_tell_the_recommendation():
    nodes = {"a1": TAINTED, "a2": {"cpu": 1}, "a3": {"cpu": 2}}

    def plan_with(made):
        sibling = containers(main="2") | {"metadata": {"creationTimestamp": made}}
        web = {"at": ["a1", "a3"], "pods": {1: sibling}, "annotations": {"vpaUpdates": "updated"}}
        return planned(nodes, {"web": web})

    assert plan_with("2025-01-01T00:00:00Z") == {"web-0": "a2"}
    assert "Under its VerticalPodAutoscaler" in plan_with("2026-03-02T10:00:00Z").why["web-0"]


@pytest.mark.parametrize(("wanted", "fate"), [(0, "a2"), (1, "WorkloadUnsettled")])
def test_an_argo_rollout_whose_new_replica_set_has_no_pod_yet(wanted, fate):
    rollout = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "web", "uid": "r", "controller": True}
    owned = {"metadata": {"ownerReferences": [rollout]}}
    spec = {"replicas": wanted, "selector": {"matchLabels": {"revision": "2"}}, "template": template("web", {})}
    canary = merged(item("apps/v1", "ReplicaSet", "web-canary", spec=spec), owned)
    stable = {"at": ["a1"], "kind": "ReplicaSet", "owner": owned, "labels": {"rollouts-pod-template-hash": HASH}}
    assert planned(PAIR, {"web": stable}, objects=[canary]) == {"web-0": fate}


def test_a_meshs_volumes_in_the_template_hold_no_data():
    mounts = {"istio-data": "/var/lib/istio/data", "workload-certs": "/var/run/secrets/workload-spiffe-credentials"}
    mounts["linkerd-proxy-init-xtables-lock"] = "/run"
    web = {"web": {"at": ["a1"], "emptyDirs": mounts}}
    assert planned(PAIR, web, protect={"localStorage": "Data"}) == {"web-0": "a2"}
    assert planned(PAIR, web) == {"web-0": "Protected"}
    namesake = {"web": {"at": ["a1"], "emptyDirs": {"istio-data": "/var/lib/db"}}}
    assert planned(PAIR, namesake, protect={"localStorage": "Data"}) == {"web-0": "Protected"}


def test_every_annotation_of_the_table_is_decoded():
    declared = {field.encode_name for field in msgspec.structs.fields(Annotations)}
    assert {row.pattern.partition("=")[0] for row in known_keys.TABLE if row.on is On.ANNOTATION} <= declared


def test_every_row_has_a_source_and_only_taints_and_groups_have_wildcards():
    assert [row for row in known_keys.TABLE if not re.search(r": \S|^https://", row.source)] == []
    assert {row.on for row in known_keys.TABLE if "*" in row.pattern} == {On.TAINT, On.OWNER}
    assert {row.meaning for row in known_keys.TABLE} == set(Meaning)


def test_other_projects_keys_are_in_no_other_module():
    projects = "karpenter|cluster-autoscaler|descheduler.alpha|kueue|amazonaws|google|azure|istio|linkerd|argoproj"
    key = re.compile(rf"\"[a-z0-9.-]*({projects})[a-z0-9.-]*\.(io|sh|com)/[\w.-]+\"")
    package = Path(resettle.__file__).parent
    found = [path.name for path in package.rglob("*.py") if key.search(path.read_text())]
    assert found == ["known_keys.py"]
