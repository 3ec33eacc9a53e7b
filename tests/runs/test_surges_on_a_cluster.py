"""What ReplicaSets, Deployments, Services and the garbage collector really do about a detached pod."""

import json
from contextlib import closing

import pytest

from resettle.clock import Clock
from resettle.cluster.changes import ClusterChanges
from resettle.cluster.client.api import Api
from resettle.model.detached import DETACHED_LABEL, HASH_TAKEN_LABEL, Marks
from resettle.moves.put_back import put_back, undo
from tests.operator.harness import Installation
from tests.runs.live_runs import SHORT_WAIT, Watcher, run, taint_case
from tests.runs.surge_stage import DEPLOYMENT, ON, Endpoints, pods_at_rest, solo_case
from tests.support import faults
from tests.support.control_plane import Plane
from tests.support.objects import autoscaler, taint
from tests.support.processes import until
from tests.support.staged_case import StagedCase
from tests.support.webhooks import denying, webhook
from tests.support.workloads import HASH

slow = pytest.mark.slow
ORIGINAL = "/api/v1/namespaces/default/pods/solo-0"


@pytest.fixture(scope="module", autouse=True)
def more_controllers(control_plane):
    control_plane.reset()
    with control_plane.with_endpoints_and_garbage_collection():
        yield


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
        staged.case["policy"] |= {"surge": {"enabled": False}, "protect": {"minPodAge": "0s"}}
        assert [move.downtime for move in run(staged, timeout=1).report.moves] == [True]
        until(lambda: [] in endpoints.history, "the Service to lose its endpoint")


def test_a_refused_eviction_removes_the_ready_replacement_and_no_older_pod(stage):
    """Left to itself, the ReplicaSet would remove one of the two pods that share a node."""
    staged = stage(taint_case({"web": {"at": ["a1", "a1"]}}, surge=ON))
    with webhook(staged.plane, denying({"code": 403, "message": "not today"})):
        ran = run(staged)
    staged.settle()
    assert ran.stays == {"web-0": "TakenBack", "web-1": "TakenBack"}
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
    [({"replicas": 3}, 3, "scaled up"), ({"replicas": 0}, 0, "scaled down"), (ROLLOUT, 1, "changed")],
    ids=["scaled up", "scaled down", "rolled out"],
)
def test_a_deployment_that_changes_in_mid_move_gets_its_pod_back(stage, words, change, replicas, why):
    staged = stage(solo_case())
    watcher = Watcher({words: lambda: staged.plane.call("PATCH", DEPLOYMENT, {"spec": change})})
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
        plane.call("DELETE", DEPLOYMENT, {"propagationPolicy": propagation})
        until(lambda: not staged.kubelet.live(), "the garbage collector")

    ran = run(staged, watcher=Watcher({words: delete}), settle="5s")
    assert (ran.result, [entry.message for entry in ran.report.taken_back]) == (
        "Completed",
        ["Its Deployment was deleted."],
    )
    assert (pods_at_rest(staged, 0), staged.eviction_requests()) == ({}, [])


def test_the_only_ready_pod_stays_after_its_replica_set_is_deleted_until_another_is_ready(stage, site):
    """The staged ReplicaSet has a made-up hash, so the Deployment makes one of another name, which adopts nothing."""
    staged = stage(solo_case({"broken": True}))

    def orphan():
        site.kubectl("delete", "replicaset", f"solo-{HASH}", "--cascade=orphan")

    with closing(Endpoints(staged.plane)) as endpoints:
        ran = run(staged, {"Moving default/solo-0": orphan}, timeout=SHORT_WAIT)
        assert (ran.result, staged.eviction_requests()) == ("Halted", [])
        assert ran.message.startswith("default/solo-0 is not back with its ReplicaSet. Its ReplicaSet is gone.")
        cluster = ClusterChanges(Api.connect(staged.kubeconfig))
        [(pod, marks)] = Marks.among(cluster.list_pods("", DETACHED_LABEL), []).pods
        assert "too few Ready pods to do without it" in put_back(cluster, pod.key, pod.uid, marks, may_evict=True)
        staged.kubelet.mend()
        until(lambda: len(endpoints.ready) > 1, "another pod to serve")
        assert (staged.run("undo").returncode, staged.evicted()) == (0, ["default/solo-0"])
    assert all(endpoints.history)


def test_kubectl_drain_takes_a_detached_pod_with_no_force(stage, site):
    staged = stage(solo_case())
    said = []
    ran = run(staged, {"must stay so": lambda: said.append(site.kubectl("drain", "a1", "--timeout=60s"))}, settle="5s")
    assert "pod/solo-0 evicted" in said[0]
    assert ran.report.taken_back[0].message == "The original has gone by itself."
    assert (list(pods_at_rest(staged, 1).values()), staged.kubelet.fewest_ready) == (["a2"], {"solo": 1})


@slow
def test_a_surge_outlasts_the_time_for_which_a_failed_eviction_uses_its_budget_up(stage, proxy):
    """The API server takes the pod off the budget before it looks at the eviction's precondition."""
    staged = stage(solo_case({"budgets": [{"maxUnavailable": 1}]}))
    touch = {"metadata": {"annotations": {"seen": "1"}}}
    proxy.on("POST", "/eviction$", faults.before(lambda _: staged.plane.call("PATCH", ORIGINAL, touch)))
    ran = run(staged, kubeconfig=proxy.kubeconfig)
    assert [code for _, code in staged.eviction_requests()] == [409, 201]
    assert (ran.landed, ran.report.taken_back) == ({"solo-0": "a2"}, [])


def test_an_eviction_that_lands_after_the_pod_was_put_back_is_refused(stage, proxy):
    staged = stage(solo_case())
    cluster = ClusterChanges(Api.connect(staged.kubeconfig))

    def give_back(_):
        assert undo(cluster, Clock(), Marks.among(cluster.list_pods("", DETACHED_LABEL), []), print) == []

    proxy.on("POST", "/eviction$", faults.before(give_back))
    ran = run(staged, kubeconfig=proxy.kubeconfig)
    assert staged.eviction_requests()[0] == ("default/solo-0", 409)
    assert ran.report.taken_back[0].message == "Someone else has put the original back."
    assert staged.kubelet.fewest_ready == {"solo": 1}


def test_marks_that_someone_has_spoilt_or_copied_cost_no_pod(stage):
    staged = stage(taint_case({"solo": {"at": ["a2"], "broken": True}, "db": {"at": ["a2"], "kind": "StatefulSet"}}))
    for name, labels in (
        ("solo-0", {"pod-template-hash": None, HASH_TAKEN_LABEL: HASH}),
        ("db-0", {DETACHED_LABEL: "x"}),
    ):
        staged.plane.call("PATCH", f"/api/v1/namespaces/default/pods/{name}", {"metadata": {"labels": labels}})
    assert run(staged).watcher.lines[0] == "default/solo-0 is no longer detached."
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
        "Error: surge.enabled needs the permission to patch pods, list horizontalpodautoscalers.autoscaling, "
        "watch horizontalpodautoscalers.autoscaling. For the operator, set the chart's surge.enabled. "
        "steer.enabled needs the permission to patch nodes. For the operator, set the chart's steer.enabled. "
        "Nothing was changed.\n"
    )
    assert not [path for _, path in staged.writes() if "/pods" in path or "/nodes" in path]


def surges_and_notes(staged, command, *more):
    done = staged.run(command, "--policy", staged.policy, "-o", "json", *more)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    return [move["surge"] for move in report["moves"]], [note for note in report["notes"] if "surge" in note]


def test_surge_is_the_default_for_whoever_has_the_right_and_a_dry_run_plans_the_same(stage, site):
    workloads = {"web": {"at": ["a1", "a2"]}, "scaled": {"at": ["a1", "a2"]}}
    staged = stage(taint_case(workloads, settleTime="0s") | {"defaults": True})
    staged.plane.create(autoscaler("scaled", 64))
    scaling = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/scaled/status"
    staged.plane.call("PATCH", scaling, {"status": autoscaler("scaled", 64)["status"] | {"desiredReplicas": 2}})
    site.install(crds=False)
    account = ["--kubeconfig", staged.plane.kubeconfig(token=staged.plane.token("resettle", "resettle"))]
    until(lambda: staged.run("plan", *account).returncode == 0, "the role to be in force")

    surges, [note] = surges_and_notes(staged, "plan", *account)
    assert surges == [False, False]
    assert note.startswith("No pod surges. surge.enabled needs the permission to patch pods")
    assert surges_and_notes(staged, "plan", "--no-surge") == ([False, False], [])
    for command in ("plan", "run"):
        surges, notes = surges_and_notes(staged, command)
        assert (sorted(surges), notes) == ([False, True], [])
    assert staged.kubelet.fewest_ready == {"web": 2, "scaled": 1}


@slow
def test_where_a_change_of_owner_needs_the_right_to_delete_the_operator_does_not_surge_and_says_why(tmp_path):
    with Plane(api_flags=["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"]) as plane:
        plane.start_controllers()
        plane.start_scheduler()
        case = taint_case({"web": {"at": ["a1", "a2"]}})
        with closing(StagedCase(case, plane, tmp_path)), closing(Installation(plane, tmp_path)) as site:
            site.install(components=["surge"]).start()
            site.add_policy()
            report = site.run()["report"]
    assert [(move["surge"], move["outcome"]["result"]) for move in report["moves"]] == [(False, "Ready")]
    assert [note for note in report["notes"] if "OwnerReferencesPermissionEnforcement" in note]
