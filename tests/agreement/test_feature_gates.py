"""What later releases turn on by default, on a real control plane that has the gates on."""

from contextlib import closing

import pytest

from resettle.cluster.cache.reading import read_snapshot
from resettle.cluster.client.api import Api
from resettle.model.kinds import KINDS
from resettle.planning.planner import make_plan
from resettle.planning.simulation import Simulation
from resettle.report.build import plan_report
from tests.planning.test_newer_versions import GPU, WANTS_GPU, WITH_SCRATCH, thin_storage
from tests.support.admin import path_of
from tests.support.control_plane import Plane, started_or_left_out
from tests.support.kubelet import is_unschedulable, workload
from tests.support.objects import ZONE, item, taint, template
from tests.support.offline_plans import PAIR, Planned, policy_of
from tests.support.processes import until

GATES = ("DRAExtendedResource", "NominatedNodeNameForExpectation", "PodTopologyLabelsAdmission")
AT_ANY_AGE = {"strategies": {"nodeTaints": {}}, "protect": {"minPodAge": "0s"}}
POD = "/api/v1/namespaces/default/pods/{}"


class GatedPlane(Plane):
    def _start(self, program, *flags, name=None):
        gates = [] if program == "etcd" else ["--feature-gates=" + ",".join(f"{gate}=true" for gate in GATES)]
        super()._start(program, *flags, *gates, name=name)


@pytest.fixture(scope="module")
def control_plane():
    with started_or_left_out(GatedPlane) as started:
        yield started


def snapshot_as(plane, version):
    with closing(Api.connect(plane.kubeconfig("admin"))) as api:
        snapshot = read_snapshot(api, [kind.name for kind in KINDS.values() if not kind.optional])
    snapshot.version = version
    return snapshot


def placed_by_the_scheduler(staged, name):
    """Makes the pod Ready once it has a node, and returns it."""
    until(lambda: "nodeName" in staged.plane.call("GET", POD.format(name))["spec"], "the pod to get a node")
    pod = staged.plane.call("GET", POD.format(name))
    staged.kubelet.set_ready(pod, True)
    return pod


def replace_by_the_scheduler(staged, name):
    """Evicts the workload's one pod, and returns the next once the scheduler has answered for it."""
    eviction = item("policy/v1", "Eviction", f"{name}-0", "default")
    staged.plane.call("POST", POD.format(f"{name}-0") + "/eviction", eviction)

    def answered():
        pods = [pod for pod in staged.kubelet.live() if workload(pod) == name and "generateName" in pod["metadata"]]
        return [pod for pod in pods if "nodeName" in pod["spec"] or is_unschedulable(pod)]

    return until(answered, "the scheduler to answer")[0]


def retire(plane, node):
    plane.call("PATCH", f"/api/v1/nodes/{node}", {"spec": {"taints": [taint("retiring:NoSchedule")]}})


def devices_on(node):
    spec = {"driver": "gpu.example", "nodeName": node, "devices": [{"name": "gpu-0"}, {"name": "gpu-1"}]}
    spec["pool"] = {"name": node, "generation": 1, "resourceSliceCount": 1}
    return item("resource.k8s.io/v1", "ResourceSlice", node, spec=spec)


def test_a_pod_whose_extended_resource_comes_from_dra_is_unpredictable(stage):
    device_class = item("resource.k8s.io/v1", "DeviceClass", "gpu.example", spec={"extendedResourceName": GPU})
    objects = [device_class, devices_on("a2")]
    case = {"nodes": {"a1": {}, "a2": {}}, "workloads": {"llm": {"at": ["-"]} | WANTS_GPU}, "objects": objects}
    case["policy"] = AT_ANY_AGE
    staged = stage(case)
    assert placed_by_the_scheduler(staged, "llm-0")["spec"]["nodeName"] == "a2"
    retire(staged.plane, "a2")

    plan = Planned(plan_report(snapshot_as(staged.plane, (1, 36)), policy_of(case)))
    assert plan == {"llm-0": "Unpredictable"}
    assert f"DRA serves its {GPU}" in plan.why["llm-0"]


def test_a_replacement_gets_the_labels_that_the_plan_gives_it(stage):
    case = {"nodes": {"a1": {}, "b1": {}}, "workloads": {"web": {"at": ["-"]}}, "policy": AT_ANY_AGE}
    staged = stage(case)
    original = placed_by_the_scheduler(staged, "web-0")
    retire(staged.plane, original["spec"]["nodeName"])
    staged.plane.wait_for_scheduler()

    (move,) = make_plan(Simulation(snapshot_as(staged.plane, (1, 35)), policy_of(case).spec)).moves
    replacement = replace_by_the_scheduler(staged, "web")
    assert replacement["metadata"]["labels"] == move.replacement.labels
    assert replacement["metadata"]["labels"][ZONE] != original["metadata"]["labels"][ZONE]


def test_a_pod_that_waits_for_its_volume_keeps_its_room_from_a_higher_priority(stage):
    polite = item("scheduling.k8s.io/v1", "PriorityClass", "polite", value=10, preemptionPolicy="Never")
    urgent = {"at": ["a1"], "cpu": 2, "spec": {"priorityClassName": "polite"}}
    case = {"nodes": PAIR, "workloads": {"urgent": urgent}, "objects": [polite, *thin_storage(a2="1Ti")]}
    staged = stage(case)
    plane = staged.plane
    # Nothing provisions its volume, so it is never bound.
    spec = template("waiting", {"cpu": 3, "spec": WITH_SCRATCH})["spec"]
    waiting = plane.create(item("v1", "Pod", "waiting", "default", spec=spec))
    until(lambda: plane.call("GET", path_of(waiting))["status"].get("nominatedNodeName"), "the pod to be nominated")

    assert Planned(plan_report(snapshot_as(plane, (1, 35)), policy_of(case))) == {"urgent-0": "NoNodeFits"}
    assert is_unschedulable(replace_by_the_scheduler(staged, "urgent"))
