"""What policies come to when they are planned."""

import pytest

from resettle.cli.commands.policies import convert
from resettle.files.yaml_output import to_yaml
from resettle.report.build import plan_report
from tests.policy.texts import READY, load, upstream
from tests.support.objects import item, known_cases, policy
from tests.support.snapshots import snapshot_of

SPOT = {"karpenter.sh/capacity-type": "spot"}
SOFT = [{"over": "zone", "whenUnsatisfiable": "ScheduleAnyway"}]
TAINTED = {"a1": {"taints": ["retiring:NoSchedule"]}, "a2": {}}


def planned(text, nodes, workloads, objects=()):
    """Where each pod goes, or why it stays."""
    report = plan_report(snapshot_of({"nodes": nodes, "workloads": workloads, "objects": objects}), load(text))
    return {move.pod: move.to for move in report.moves} | {entry.pod: entry.reason for entry in report.blocked}


def ready(name):
    return (READY / f"{name}.yaml").read_text()


@pytest.mark.parametrize("path", sorted(READY.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_ready_policy_is_a_scheduled_dry_run_named_like_its_file(path):
    found = load(path.read_text())
    assert (found.name, found.spec.dry_run, bool(found.spec.schedule)) == (path.stem, True, True)


def test_the_first_report_finds_hard_rules_alone():
    nodes = TAINTED | {"a2": {"labels": SPOT}, "a3": {"cordoned": True}}
    workloads = {
        "web": {"at": ["a1", "a2"], "needs": SPOT},
        "db": {"at": ["a1"], "volume": "node"},
        "worker": {"at": ["a3", "a3"], "prefers": SPOT},
    }
    assert planned(ready("first-report"), nodes, workloads) == {"web-0": "a2", "db-0": "PinnedByVolume"}


def test_a_zone_that_came_back_gets_its_share_of_settled_pods():
    workloads = {
        "web": {"at": ["a1", "a1"], "spread": SOFT},
        "new": {"at": ["a1", "a1"], "spread": SOFT, "age": 600},
        "dns": {"at": ["a1", "a1"], "spread": SOFT, "namespace": "kube-system"},
    }
    found = planned(ready("zone-came-back"), {"a1": {}, "b1": {}}, workloads)
    assert found == {"web-0": "b1", "new-0": "Protected", "new-1": "Protected"}


def test_a_retiring_pool_is_emptied_of_what_can_leave():
    nodes = {"a1": {"taints": ["resettle.dev/retiring:NoSchedule"]}, "a2": {}, "a3": {"taints": ["gpu:NoSchedule"]}}
    workloads = {
        "web": {"at": ["a1", "a3"], "spec": {"volumes": [{"name": "tmp", "emptyDir": {}}]}},
        "queue": {"at": ["a1"], "spec": {"volumes": [{"name": "spool", "emptyDir": {}}]}},
    }
    assert planned(ready("retire-node-pool"), nodes, workloads) == {"web-0": "a2", "queue-0": "Protected"}


def test_pods_go_back_to_spot_unless_they_have_data():
    workloads = {
        "worker": {"at": ["a1", "a2"], "prefers": SPOT},
        "db": {"at": ["a1", "a2"], "prefers": SPOT, "volume": "anywhere"},
    }
    found = planned(ready("back-to-spot"), {"a1": {}, "a2": {"labels": SPOT}, "b1": {"labels": SPOT}}, workloads)
    assert found == {"worker-0": "b1", "db-0": "Protected"}


@pytest.mark.parametrize("name", ["volume-can-follow", "affinity-preferred-node-is-back", "affinity-apart-on-one-node"])
def test_a_converted_policy_plans_the_same_moves(name, tmp_path, capsys):
    case, path = known_cases()[name], tmp_path / "upstream.yaml"
    path.write_text(to_yaml([policy(case)]))
    convert(path)
    converted, original = (plan_report(snapshot_of(case), load(t)) for t in (capsys.readouterr().out, path.read_text()))
    assert original.moves
    assert (converted.moves, converted.blocked) == (original.moves, original.blocked)


def classes(*names):
    config = {"PodsWithPVC": {"protectedStorageClasses": [{"name": name} for name in names]}}
    return {"podProtections": {"extraEnabled": ["PodsWithPVC"], "config": config}}


@pytest.mark.parametrize(
    ("evictor", "workload"),
    [
        ({}, {"kind": "Pod"}),
        ({}, {"kind": "DaemonSet"}),
        ({}, {"spec": {"priorityClassName": "system-cluster-critical"}}),
        ({}, {"pod": {"spec": {"volumes": [{"name": "mesh", "emptyDir": {"medium": "Memory"}}]}}}),
        ({"ignorePvcPods": True}, {"volume": "anywhere"}),
        (classes("fast"), {"volume": "anywhere"}),  # Its claim has no class.
        ({"ignorePodsWithoutPDB": True}, {}),
        ({"minReplicas": 2}, {}),
        ({"minPodAge": "2h"}, {"age": 3600}),
        ({"minPodAge": "2h"}, {"pod": {"status": {"phase": "Pending", "startTime": None, "conditions": []}}}),
        ({"priorityThreshold": {"value": 0}}, {}),
        ({"priorityThreshold": {"name": "important"}}, {"spec": {"priorityClassName": "important"}}),
        ({"labelSelector": {"matchLabels": {"movable": "yes"}}}, {}),
        ({"namespaceLabelSelector": {"matchLabels": {"team": "shop"}}}, {}),
        ({"nodeSelector": "pool=new"}, {}),
    ],
)
def test_a_pod_that_upstream_protects_stays(evictor, workload):
    plugins = {"RemovePodsViolatingNodeTaints": {}}
    objects = [item("scheduling.k8s.io/v1", "PriorityClass", "important", value=9)]
    assert planned(upstream(plugins), TAINTED, {"web": {"at": ["a1"], "age": 1}}) == {"web-0": "a2"}
    found = planned(upstream(plugins, evictor), TAINTED, {"web": {"at": ["a1"]} | workload}, objects)
    assert found.get("web-0") in (None, "Protected", "NoNodeFits", "NoBetterNode", "WouldReturn")


def test_consolidate_moves_nothing_in_a_full_cluster_however_uneven():
    nodes = {"a1": {}, "a2": {}, "b1": {}}
    workloads = {"web": {"at": ["a1"] * 4, "cpu": "400m", "spread": SOFT}, "big": {"at": ["a2", "b1"], "cpu": 2}}
    assert planned(ready("consolidate"), nodes, workloads) == {}
    assert planned(ready("zone-came-back"), nodes, workloads)["web-0"] == "b1"
