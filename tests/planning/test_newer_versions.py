"""What 1.35 to 1.37 add. tests/agreement/test_feature_gates.py has the parts that a real 1.34 can confirm."""

import io
import json

import pytest

from resettle.files.dumps import read_dump
from resettle.files.snapshots import write_snapshot
from resettle.model.targets import Target
from resettle.report.build import plan_report, what_if_report
from resettle.report.explain import explain
from resettle.report.formats import render
from tests.support.objects import HOST, ZONE, item
from tests.support.offline_plans import PAIR, TAINTED, Planned, plan_of, planned, policy_of
from tests.support.snapshots import NOW, snapshot_of

STORAGE = "storage.k8s.io/v1"
RESTART_ALL = {"restartPolicy": "Never", "restartPolicyRules": [{"action": "RestartAllContainers"}]}
SIDECAR = {"name": "watcher", "image": "example.invalid/watcher:1"}
NEEDS_FEATURE = {
    "RestartAllContainersOnContainerExits": {"container": RESTART_ALL},
    "UserNamespacesHostNetworkSupport": {"spec": {"hostNetwork": True, "hostUsers": False}},
    "VolumeBindMountOptions": {"container": {"volumeMounts": [{"name": "config", "bindMountOptions": ["noexec"]}]}},
}


def declaring(*features):
    return {"node": {"status": {"declaredFeatures": list(features)}}}


@pytest.mark.parametrize("feature", NEEDS_FEATURE)
def test_a_pod_goes_only_to_a_node_that_declares_its_feature(feature):
    web = {"web": {"at": ["a1"]} | NEEDS_FEATURE[feature]}
    nodes = {"a1": TAINTED | declaring(feature), "a2": {"cpu": 16} | declaring("Other")}
    plan = planned(nodes, web, version=(1, 36))
    assert plan == {"web-0": "NoNodeFits"}
    assert f"a2: the kubelet lacks the feature {feature}" in plan.why["web-0"]
    assert planned(nodes | {"a3": declaring(feature)}, web, version=(1, 36)) == {"web-0": "a3"}


def test_a_rule_of_an_init_container_needs_the_feature_too_and_a_plain_restart_does_not():
    init = {"at": ["a1"], "spec": {"initContainers": [SIDECAR | RESTART_ALL]}}
    plain = {"at": ["a1"], "container": {"restartPolicyRules": [{"action": "Restart"}]}}
    assert planned(PAIR, {"init": init, "plain": plain}, version=(1, 36)) == {"init-0": "NoNodeFits", "plain-0": "a2"}


@pytest.mark.parametrize(("source", "fate"), [({}, "a2"), (declaring("Other"), "NoNodeFits")])
def test_on_1_35_features_count_only_if_some_node_shows_that_the_gate_is_on(source, fate):
    web = {"at": ["a1"], "container": RESTART_ALL}
    assert planned({"a1": TAINTED | source, "a2": {}}, {"web": web}, version=(1, 35)) == {"web-0": fate}


def test_a_feature_that_only_the_template_or_only_the_pod_needs():
    before = {"spec": {"containers": [{"name": "main", "image": "example.invalid/app:1"}]}}
    changed = {"at": ["a1"], "kind": "ReplicaSet", "container": RESTART_ALL, "pod": before}
    admitted = {"at": ["a1"], "pod": {"spec": {"hostNetwork": True, "hostUsers": False}}}
    plan = planned(PAIR, {"changed": changed, "admitted": admitted}, version=(1, 37))
    assert plan == {"changed-0": "NoNodeFits", "admitted-0": "NoNodeFits"}


def csi(required, **drivers_by_node):
    driver = item(STORAGE, "CSIDriver", "disk.example", spec={"preventPodSchedulingIfMissing": required})
    nodes = [
        item(STORAGE, "CSINode", node, spec={"drivers": [{"name": name}]}) for node, name in drivers_by_node.items()
    ]
    return [driver, *nodes]


@pytest.mark.parametrize(
    ("objects", "fate"),
    [
        (csi(True, a1="disk.example", a2="other.example"), "NoNodeFits"),
        (csi(True, a1="disk.example"), "NoNodeFits"),
        (csi(True, a2="disk.example"), "a2"),
        (csi(False, a2="other.example"), "a2"),
    ],
)
def test_a_driver_can_keep_its_pods_off_the_nodes_that_lack_it(objects, fate):
    workloads = {"db": {"at": ["a1"], "volume": "anywhere"}, "web": {"at": ["a1"]}}
    plan = planned(PAIR, workloads, objects=objects, version=(1, 37))
    assert plan == {"db-0": fate, "web-0": "a2"}
    assert ("a2: no CSINode lists the driver disk.example there" in plan.why.get("db-0", "")) == (fate != "a2")


def thin_storage(**capacity_by_node):
    yield item(STORAGE, "CSIDriver", "thin.example", spec={"storageCapacity": True})
    yield item(STORAGE, "StorageClass", "thin", provisioner="thin.example", volumeBindingMode="WaitForFirstConsumer")
    for node, capacity in capacity_by_node.items():
        where = {"storageClassName": "thin", "nodeTopology": {"matchLabels": {HOST: node}}}
        yield item(STORAGE, "CSIStorageCapacity", node, "default", capacity=capacity, **where)


CLAIM = {"storageClassName": "thin", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}}
WITH_SCRATCH = {"volumes": [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM}}}]}
EMPTIEST_FIRST = [{"utilization": 0, "score": 10}, {"utilization": 100, "score": 0}]


@pytest.mark.parametrize(
    ("version", "profile", "node"),
    [
        ((1, 36), {}, "a2"),
        ((1, 37), {}, "a3"),
        ((1, 34), {"storageCapacityShape": EMPTIEST_FIRST}, "a3"),
        ((1, 37), {"weights": {"volumeBinding": 0}}, "a2"),
    ],
)
def test_storage_capacity_is_scored_from_1_37(version, profile, node):
    nodes = {"a1": TAINTED, "a2": {"cpu": 16}, "a3": {}}
    objects = thin_storage(a2="11Gi", a3="1Ti")
    web = {"web": {"at": ["a1"], "spec": WITH_SCRATCH}}
    spec = {"scheduler": {"profiles": [profile]}, "protect": {"localStorage": "None"}}
    assert planned(nodes, web, objects=objects, version=version, **spec) == {"web-0": node}


def holding(actuated, allocated, reason=None):
    conditions = {"conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}]} if reason else {}
    status = {"resources": {"requests": {"cpu": actuated}}, "allocatedResources": {"cpu": allocated}}
    return {"pod": {"status": status | conditions}}


def pod_level(cpu):
    return {"spec": {"resources": {"requests": {"cpu": cpu}}}}


@pytest.mark.parametrize(
    ("neighbour", "fate"),
    [
        (pod_level("1") | holding("1", "1"), "a2"),
        (pod_level("1") | holding("3500m", "1"), "NoNodeFits"),
        (pod_level("1") | holding("1", "3500m"), "NoNodeFits"),
        (pod_level("3500m") | holding("1", "1", "Deferred"), "NoNodeFits"),
        (pod_level("3500m") | holding("1", "1", "Infeasible"), "a2"),
        (holding("3500m", "100m"), "NoNodeFits"),
        ({"cpu": "3500m"} | holding("1", "1"), "NoNodeFits"),
    ],
)
def test_a_node_holds_the_room_of_a_pod_that_is_being_resized(neighbour, fate):
    workloads = {"web": {"at": ["a1"], "cpu": 1}, "resized": {"at": ["a2"]} | neighbour}
    assert planned(PAIR, workloads, version=(1, 37)) == {"web-0": fate}


GPU = "example.com/gpu"
WANTS_GPU = {"container": {"resources": {"limits": {GPU: "1"}, "requests": {GPU: "1"}}}}
BY_DRA = {"pod": {"status": {"extendedResourceClaimStatus": {"resourceClaimName": "made-by-the-scheduler"}}}}


@pytest.mark.parametrize("allowed", [False, True])
def test_an_extended_resource_that_only_dra_serves(allowed):
    plan = planned(PAIR, {"llm": {"at": ["a1"]} | WANTS_GPU | BY_DRA}, version=(1, 36), allowUnpredictable=allowed)
    assert plan == {"llm-0": "Unpredictable"}
    assert "DRA serves its example.com/gpu, and resettle cannot tell where a device is free." in plan.why["llm-0"]


def test_an_extended_resource_that_dra_serves_beside_a_device_plugin():
    with_plugin = {"resources": {GPU: "1"}}
    nodes = {"a1": TAINTED | with_plugin, "a2": with_plugin, "a3": {}}
    llm = {"llm": {"at": ["a1"]} | WANTS_GPU}
    other = {"other": {"at": ["a3"]} | WANTS_GPU | BY_DRA}
    assert planned(nodes, llm) == {"llm-0": "a2"}
    assert planned(nodes, llm | other) == {"llm-0": "Unpredictable"}
    assert planned(nodes, llm | other, allowUnpredictable=True) == {"llm-0": "a2"}


def test_protect_resource_claims_covers_a_claim_that_the_scheduler_has_made():
    llm = {"llm": {"at": ["a1"]} | WANTS_GPU | BY_DRA}
    assert planned(PAIR, llm, protect={"resourceClaims": True}) == {"llm-0": "Protected"}


@pytest.mark.parametrize("on", ["spec", "pod"])
@pytest.mark.parametrize(
    ("field", "why", "if_allowed"),
    [
        ({"schedulingGroup": {"podGroupName": "train"}}, "places it with its pod group", "a2"),
        ({"workloadRef": {"name": "train", "podGroup": "all"}}, "places it with its pod group", "a2"),
        ({"evictionResponders": [{"name": "example.com/mover"}]}, "An EvictionRequest would ask", "Unpredictable"),
    ],
)
def test_pods_in_a_group_or_with_responders_stay(on, field, why, if_allowed):
    web = {"web": {"at": ["a1"], on: field if on == "spec" else {"spec": field}}}
    plan = planned(PAIR, web, version=(1, 37))
    assert plan == {"web-0": "Unpredictable"}
    assert why in plan.why["web-0"]
    assert planned(PAIR, web, version=(1, 37), allowUnpredictable=True) == {"web-0": if_allowed}


@pytest.mark.parametrize(("version", "zone"), [((1, 34), "a"), ((1, 35), "b")])
def test_a_replacement_inherits_the_zone_of_its_own_node(version, zone):
    web = {"at": ["a1"], "pod": {"metadata": {"labels": {ZONE: "a"}}}}
    (move,) = plan_of({"nodes": {"a1": TAINTED, "b1": {}}, "workloads": {"web": web}, "version": version}).moves
    assert move.replacement.labels[ZONE] == zone


@pytest.mark.parametrize(
    ("version", "nominated", "priority", "fate"),
    [
        ((1, 34), "a2", "system-node-critical", "a2"),
        ((1, 35), "a2", "system-node-critical", "NoNodeFits"),
        ((1, 35), "a2", "", "NoNodeFits"),
        ((1, 35), "a3", "system-node-critical", "a2"),
    ],
)
def test_a_nominated_pod_may_hold_its_room_against_any_priority(version, nominated, priority, fate):
    nodes = PAIR | {"a3": {"labels": {"pool": "other"}}}
    urgent = {"at": ["a1"], "cpu": 2, "needs": {"host": "a2"}, "spec": {"priorityClassName": priority}}
    waiting = {"at": ["-"], "cpu": 3, "pod": {"status": {"nominatedNodeName": nominated}}}
    plan = planned(nodes, {"urgent": urgent, "waiting": waiting}, version=version, protect={"systemCritical": False})
    assert plan == {"urgent-0": fate}


def test_a_snapshot_keeps_the_new_fields(tmp_path):
    workloads = {
        "restarts": {"at": ["a1"], "container": RESTART_ALL},
        "mounts": {"at": ["a1"]} | NEEDS_FEATURE["VolumeBindMountOptions"],
        "db": {"at": ["a1"], "volume": "anywhere"},
        "large": {"at": ["a1"], "cpu": 1},
        "llm": {"at": ["a1"]} | WANTS_GPU | BY_DRA,
        "grouped": {"at": ["a1"], "spec": {"schedulingGroup": {"podGroupName": "train"}}},
        "resized": {"at": ["a2"]} | pod_level("1") | holding("3500m", "1"),
    }
    nodes = {"a1": TAINTED, "a2": declaring("RestartAllContainersOnContainerExits")}
    case = {"nodes": nodes, "workloads": workloads, "objects": csi(True), "version": (1, 37)}
    written = io.BytesIO()
    write_snapshot(snapshot_of(case), written)
    (tmp_path / "cluster.json").write_bytes(written.getvalue())

    assert Planned(plan_report(read_dump([tmp_path / "cluster.json"], NOW), policy_of(case))) == {
        "restarts-0": "a2",
        "mounts-0": "NoNodeFits",
        "db-0": "NoNodeFits",
        "large-0": "NoNodeFits",
        "llm-0": "Unpredictable",
        "grouped-0": "Unpredictable",
    }


NEWER = "The cluster runs Kubernetes 1.40, and this resettle knows the scheduler only up to 1.37."


@pytest.mark.parametrize("nodes", [PAIR, {"a1": {}}], ids=["with a move", "with nothing to do"])
def test_every_report_says_that_a_version_is_newer_than_the_model(nodes):
    case = {"nodes": nodes, "workloads": {"web": {"at": ["a1"]}}, "version": (1, 40)}
    snapshot = snapshot_of(case)
    policy = policy_of(case)
    report = plan_report(snapshot, policy)
    for each in (
        report,
        what_if_report(snapshot, policy, ["a1"]),
        explain(snapshot, policy, Target.parse("default/web-0")),
    ):
        assert each.notes[0].startswith(NEWER)
    for output in ("terminal", "markdown", "html", "json", "yaml"):
        stream = io.StringIO()
        render(report, output, stream)
        assert "Kubernetes 1.40" in " ".join(stream.getvalue().replace("\\", "").split())


def test_the_newest_known_version_gets_no_note():
    assert "Kubernetes" not in json.dumps(planned(PAIR, {"web": {"at": ["a1"]}}, version=(1, 37)).report.notes)
