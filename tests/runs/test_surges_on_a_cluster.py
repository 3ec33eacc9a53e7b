"""What ReplicaSets, Deployments, Services and the garbage collector really do about a detached pod."""

import json
from contextlib import closing

import pytest
from resettle.execution.clock import Clock
from resettle.execution.undo import undo
from resettle.model.leftovers import Leftovers

from resettle.cluster.changes import ClusterChanges
from resettle.cluster.client.api import Api
from resettle.model.detached import DETACHED_LABEL
from tests.runs.live_runs import SHORT_WAIT, Watcher, run, taint_case
from tests.runs.surge_stage import DEPLOYMENT, ON, Endpoints, pods_at_rest, solo_case
from tests.support import faults
from tests.support.objects import item, taint
from tests.support.processes import until
from tests.support.webhooks import denying, webhook
from tests.support.workloads import HASH

slow = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def more_controllers(control_plane):
    control_plane.reset()
    with control_plane.with_endpoints_and_garbage_collection():
        yield


class OnceSaid(Watcher):
    """Acts once, before the run goes on, when it says these words."""

    def __init__(self, words, action):
        super().__init__({words: action})

    def progress(self, message):
        super().progress(message)
        for words in [each for each in self.when if each in message]:
            self._act(words)


def test_a_service_never_loses_its_last_ready_endpoint_as_it_does_without_surge(stage):
    staged = stage(solo_case())
    with closing(Endpoints(staged.plane)) as endpoints:
        ran = run(staged)
        (replacement,) = pods_at_rest(staged, 1)
        until(lambda: endpoints.ready == [replacement], "the endpoints to follow")
        assert all(endpoints.history)
        assert ran.landed == {"solo-0": "a2"}
        assert staged.plane.call("GET", DEPLOYMENT)["metadata"]["generation"] == 1
        assert not [path for _, path in staged.writes() if "/apps/" in path]

        for node, taints in (("a1", None), ("a2", [taint("retiring:NoSchedule")])):
            staged.plane.call("PATCH", f"/api/v1/nodes/{node}", {"spec": {"taints": taints}})
        staged.plane.wait_for_scheduler()
        staged.kubelet.broken = {"solo"}
        staged.case["policy"] |= {"surge": {}, "protect": {"minPodAge": "0s"}}
        assert [move.downtime for move in run(staged, timeout=1).report.moves] == [True]
        until(lambda: [] in endpoints.history, "the Service to lose its endpoint")


def test_a_refused_eviction_removes_the_ready_replacement_and_no_older_pod(stage):
    """Left to itself, the ReplicaSet would remove one of the two pods that share a node."""
    staged = stage(taint_case({"web": {"at": ["a1", "a1"]}}, surge=ON))
    with webhook(staged.plane, denying({"code": 403, "message": "not today"})):
        ran = run(staged)
    staged.settle()
    assert ran.stays == {"web-0": "TakenBack", "web-1": "EvictionRefused"}
    assert sorted(pod["metadata"]["name"] for pod in staged.kubelet.live()) == ["web-0", "web-1"]
    assert (staged.leftovers(), staged.kubelet.fewest_ready) == ([], {"web": 2})


@slow
@pytest.mark.parametrize("cause", ["never Ready", "refused"])
def test_a_replacement_that_does_not_run_leaves_the_original_serving(stage, cause):
    staged = stage(solo_case({"broken": cause == "never Ready"}) | {"closed": ["default"] * (cause == "refused")})
    with closing(Endpoints(staged.plane)) as endpoints:
        ran = run(staged, timeout=SHORT_WAIT)
    assert (ran.result, ran.stays, ran.damage) == ("Completed", {"solo-0": "TakenBack"}, {})
    assert pods_at_rest(staged, 1) == {"solo-0": "a1"}
    assert all("solo-0" in ready for ready in endpoints.history)


MOMENTS = ["Moving default/solo-0", pytest.param("must stay so", marks=slow)]
ROLLOUT = {"template": {"metadata": {"annotations": {"release": "2"}}}}


@pytest.mark.parametrize("words", MOMENTS, ids=["detached", "settling"])
@pytest.mark.parametrize(
    ("change", "replicas", "why"),
    [({"replicas": 3}, 3, "scaled"), ({"replicas": 0}, 0, "scaled"), (ROLLOUT, 1, "changed")],
    ids=["scaled up", "scaled down", "rolled out"],
)
def test_a_deployment_that_changes_in_mid_move_gets_its_pod_back(stage, words, change, replicas, why):
    staged = stage(solo_case())
    watcher = OnceSaid(words, lambda: staged.plane.call("PATCH", DEPLOYMENT, {"spec": change}))
    with closing(Endpoints(staged.plane)) as endpoints:
        ran = run(staged, watcher=watcher, settle="1s")
        until(lambda: change is not ROLLOUT or "solo-0" not in endpoints.ready, "the rollout")
        pods = pods_at_rest(staged, replicas)
    assert ran.result == "Completed"
    assert ran.report.taken_back[0].message == f"Its Deployment was {why}."
    assert all(endpoints.history) or replicas == 0
    if change is ROLLOUT:
        assert [pod["metadata"]["annotations"].get("release") for pod in staged.kubelet.live()] == ["2"]
        assert (list(pods.values()), staged.evicted()) == (["a2"], [])


@pytest.mark.parametrize("words", MOMENTS, ids=["detached", "settling"])
@pytest.mark.parametrize(
    ("propagation", "budgets"),
    [("Background", []), ("Background", [{"maxUnavailable": 1}]), pytest.param("Foreground", [], marks=slow)],
    ids=["alone", "its budget stays", "foreground"],
)
def test_a_detached_pod_does_not_outlive_its_deployment(stage, words, propagation, budgets):
    staged = stage(solo_case({"budgets": budgets}))
    plane = staged.plane

    def delete():
        until(
            lambda: "ownerReferences" not in plane.call("GET", "/api/v1/namespaces/default/pods/solo-0")["metadata"],
            "the release",
        )
        plane.call("DELETE", DEPLOYMENT, {"propagationPolicy": propagation})
        until(
            lambda: not any("ownerReferences" in pod["metadata"] for pod in staged.kubelet.live()),
            "the garbage collector",
        )
        plane.wait_for_controllers()

    ran = run(staged, watcher=Watcher({words: delete}), settle="5s")
    assert ran.result == "Completed"
    assert [entry.message for entry in ran.report.taken_back] == [
        "Its Deployment was deleted. Nothing could adopt the original, so it was removed."
    ]
    assert pods_at_rest(staged, 0) == {}
    assert staged.evictions() == ((0, 1) if budgets else (1, 0))


def test_an_eviction_that_lands_after_the_pod_was_put_back_is_refused(stage, proxy):
    staged = stage(solo_case())
    cluster = ClusterChanges(Api.connect(staged.kubeconfig))

    def put_back(_):
        assert undo(cluster, Clock(), Leftovers.among(cluster.list_pods("", DETACHED_LABEL), []), print) == []

    proxy.on("POST", "/eviction$", faults.before(put_back))
    ran = run(staged, kubeconfig=proxy.kubeconfig)
    assert staged.eviction_requests()[0] == ("default/solo-0", 409)
    assert ran.report.taken_back[0].message == "Someone else has put the original back."
    assert staged.kubelet.fewest_ready == {"solo": 1}


def test_marks_that_someone_has_spoilt_or_copied_cost_no_pod(stage):
    staged = stage(taint_case({"solo": {"at": ["a2"], "broken": True}, "db": {"at": ["a2"], "kind": "StatefulSet"}}))
    for name, labels in (
        ("solo-0", {"pod-template-hash": None, DETACHED_LABEL: HASH}),
        ("db-0", {DETACHED_LABEL: "x"}),
    ):
        staged.plane.call("PATCH", f"/api/v1/namespaces/default/pods/{name}", {"metadata": {"labels": labels}})
    assert run(staged).watcher.lines[0] == "Gave default/solo-0 back to its ReplicaSet."
    staged.settle()
    assert sorted(pod["metadata"]["name"] for pod in staged.kubelet.live()) == ["db-0", "solo-0"]
    assert (staged.leftovers(), staged.evicted()) == (["db-0"], [])


def test_a_taint_that_another_controller_adds_meanwhile_is_kept(stage, proxy):
    workloads = {"small": {"at": ["a1"]}, "large": {"at": ["a2"], "cpu": 2}}
    policy = {"strategies": {"underusedNodes": {"low": {"cpu": 20}}}, "surge": ON, "steer": ON}
    staged = stage({"nodes": {"a1": {}, "a2": {}}, "workloads": workloads, "policy": policy})
    theirs = []

    def add_taint(_):
        theirs.append({"key": f"theirs{len(theirs)}", "effect": "NoSchedule" if theirs else "PreferNoSchedule"})
        present = staged.plane.call("GET", "/api/v1/nodes/a1")["spec"].get("taints", [])
        staged.plane.call("PATCH", "/api/v1/nodes/a1", {"spec": {"taints": [*present, theirs[-1]]}})

    def add_taint_before_removal(request):
        if len(theirs) == 1 and "steering" not in request.body.decode():
            add_taint(request)

    proxy.on("PATCH", "/nodes/a1$", faults.before(add_taint))
    proxy.on("PATCH", "/nodes/a1$", faults.before(add_taint_before_removal), times=None)
    assert run(staged, kubeconfig=proxy.kubeconfig).landed == {"small-0": "a2"}
    assert len(theirs) == 2
    assert staged.plane.call("GET", "/api/v1/nodes/a1")["spec"]["taints"] == theirs


def test_a_live_run_names_the_rights_that_it_lacks_before_it_changes_anything(stage, site):
    staged = stage(solo_case(steer=ON))
    site.install(crds=False)
    account = ["--kubeconfig", staged.plane.kubeconfig(token=staged.plane.token("resettle", "resettle"))]
    until(lambda: staged.run("plan", "--policy", staged.policy, *account).returncode == 0, "the role to be in force")
    refused = staged.run("run", "--policy", staged.policy, *account)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr == (
        "Error: surge.enabled needs the permission to patch pods, list daemonsets.apps, watch daemonsets.apps, "
        "list networkpolicies.networking.k8s.io, watch networkpolicies.networking.k8s.io. "
        "steer.enabled needs the permission to patch nodes. "
        "Nothing was changed. For the operator, set the chart's surge.enabled and steer.enabled.\n"
    )
    assert {path.rpartition("/")[2] for _, path in staged.writes()} == {"selfsubjectaccessreviews"}

    site.install_components(["surge", "steer"])
    spec = {"podSelector": {"matchExpressions": [{"key": "pod-template-hash", "operator": "Exists"}]}}
    staged.plane.create(item("networking.k8s.io/v1", "NetworkPolicy", "by-hash", "default", spec=spec))
    (move,) = json.loads(staged.run("run", "--policy", staged.policy, "-o", "json", *account).stdout)["moves"]
    assert move["whyNoSurge"] == "NetworkPolicy by-hash selects by pod-template-hash."
