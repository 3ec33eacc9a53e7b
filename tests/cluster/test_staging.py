"""The test bed itself: a staged case is the cluster that snapshot_of describes, and nothing of it is left after."""

import subprocess
import sys
from pathlib import Path

from tests.support.objects import item, volume
from tests.support.snapshots import objects_of

KINDS = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Job", "DaemonSet", "Pod")
EVERY_KIND = {
    "nodes": {"a1": {"taints": ["retiring:PreferNoSchedule"]}, "b1": {}},
    "workloads": {kind.lower(): {"kind": kind, "at": ["a1", "b1"]} for kind in KINDS}
    | {
        "db": {"at": ["a1", "a1"], "volume": "zone", "namespace": "data", "budgets": [{"minAvailable": "50%"}]},
        "web": {"at": ["a1", "a1", "a1", "-"], "cpu": 3, "unready": [1], "budgets": [{"maxUnavailable": 3}]},
    },
}
EVERY_KIND["workloads"]["web"]["needs"] = {"zone": "a"}


def pods(objects):
    def facts(pod):
        owners = [(owner["kind"], owner["name"]) for owner in pod["metadata"].get("ownerReferences", [])]
        return pod["spec"].get("nodeName"), pod["status"]["phase"], owners

    return {pod["metadata"]["name"]: facts(pod) for pod in objects}


def budgets(objects):
    fields = ("expectedPods", "desiredHealthy", "currentHealthy", "disruptionsAllowed")
    return {budget["metadata"]["name"]: [budget["status"][name] for name in fields] for budget in objects}


def test_the_real_controllers_agree_with_the_objects_made_without_them(stage, plane):
    stage(EVERY_KIND).settle()
    expected = objects_of(EVERY_KIND)

    assert pods(plane.items("/api/v1/pods")) == pods(each for each in expected if each["kind"] == "Pod")
    assert budgets(plane.items("/apis/policy/v1/poddisruptionbudgets")) == budgets(
        each for each in expected if each["kind"] == "PodDisruptionBudget"
    )


def test_claims_among_the_objects_are_bound_unless_their_volume_is_missing(stage, plane):
    names = [f"data-{number}" for number in range(8)]
    objects = [each for name in names for each in volume(name, "default", "zone", "a1")]
    stage({"objects": objects[1:]})

    claims = plane.items("/api/v1/persistentvolumeclaims")
    assert [claim["metadata"]["name"] for claim in claims if claim["status"]["phase"] == "Bound"] == names[1:]


def test_a_reset_leaves_nothing_of_a_test(stage, plane):
    role = item("rbac.authorization.k8s.io/v1", "ClusterRole", "left-behind")
    labelled = item("v1", "Namespace", "default")
    labelled["metadata"]["labels"] = {"team": "a"}
    stage(EVERY_KIND | {"objects": [role, labelled]})

    assert stage({}).placement() == {}
    assert plane.items("/api/v1/nodes") == plane.items("/api/v1/persistentvolumes") == []
    assert plane.items("/apis/rbac.authorization.k8s.io/v1/clusterroles?fieldSelector=metadata.name=left-behind") == []
    assert "team" not in plane.call("GET", "/api/v1/namespaces/default")["metadata"]["labels"]


def test_children_end_when_the_test_process_is_killed():
    script = (
        "import os; from tests.support.processes import ProcessGroup\n"
        "group = ProcessGroup(); group.spawn(['sleep', '100']); print('started', flush=True); os.kill(os.getpid(), 9)"
    )
    root = Path(__file__).parents[2]
    # The child shares the output pipe, which therefore ends only when the child has.
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True, timeout=60)

    assert (done.returncode, done.stdout) == (-9, "started\n")
