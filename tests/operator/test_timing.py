"""runOnChange, a pause and a freeze, under the operator on the real control plane."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.operator.guarded import Guarded
from tests.operator.harness import RBAC, condition, retiring
from tests.planning.test_room import BOTH, scattered
from tests.support import faults
from tests.support.objects import item, node, taint, timestamp
from tests.support.processes import until

ON = {"runOnChange": {"enabled": True, "quietPeriod": "1s"}}
AT_REST = {"nodes": {"a1": {}, "b1": {}}, "workloads": {"web": {"at": ["a1", "a1", "a1", "b1"]}}}
ONCE = ["/api/v1/nodes", "/api/v1/pods", "/apis/apps/v1/replicasets"]
FOR_ADVICE = "/apis/metrics.k8s.io/v1beta1/pods"


def retire(plane):
    plane.call("PATCH", "/api/v1/nodes/a1", {"spec": {"taints": [taint("retiring:NoSchedule")]}})


def whole_lists(site):
    """The sweep's lists have a selector, and the proof of a confined right asks for five objects."""
    lists = (each for each in site.requests() if each["verb"] == "list" and each["requestURI"].endswith("?limit=500"))
    paths = (each["requestURI"].removesuffix("?limit=500") for each in lists)
    return sorted(path for path in paths if path.endswith(("/pods", "/nodes", "/replicasets")))


def test_a_taint_starts_a_run_which_a_pause_stops_and_its_end_goes_on_with(stage, site, proxy, plane):
    staged = stage(AT_REST)
    site.install().add_policy(limits={"maxInFlight": 1}, **ON)
    operator = site.start(via=proxy)
    operator.wait_said("Watching the cluster.")
    proxy.on("POST", "/eviction$", faults.after(lambda _: staged.run("pause", "--for=1h", "--reason=incident 7")))
    retire(plane)

    run = site.wait_for_run()
    assert (run["status"]["trigger"], run["status"]["result"]) == ("Change", "Stopped")
    assert run["report"]["notes"][0] == f"The run started because {run['status']['cause']}."
    assert len(staged.eviction_requests()) == 1
    assert whole_lists(site) == ONCE
    until(lambda: site.status()["state"] == "Paused", "the status to show the pause")
    assert condition(site.policy(), "MovesAllowed")["message"].endswith("(incident 7). What was held back runs then.")
    assert operator.metric("resettle_paused") == operator.metric("resettle_policy_frozen", reason="Paused") == 1
    assert operator.metric("resettle_goal_remaining", goal="NodesToEmpty") == 1

    assert staged.run("pause", "--end").returncode == 0
    site.wait_for_run(result="Completed")
    assert site.endings() == [("Change", "Stopped"), ("HeldBack", "Completed")]
    assert staged.placement() == {"web": ["b1"] * 4}
    until(lambda: operator.metric("resettle_goal_remaining") == 0, "the metrics to show the run")
    assert whole_lists(site) == [*ONCE, FOR_ADVICE]
    assert site.forbidden() == []


@pytest.mark.slow
def test_a_pause_outlasts_the_operator_and_ends_by_itself(stage, site):
    staged = stage(retiring(web=2))
    site.install()
    assert staged.run("pause", "--for=25s").returncode == 0
    site.add_policy(now=True)
    first = site.start(lease="3s")
    assert site.wait_for_run()["report"]["freeze"]["reason"] == "Paused"
    ends = datetime.fromisoformat(site.status()["freeze"]["until"])
    first.kill()
    site.start(lease="3s")
    site.wait_for_run(result="Completed")
    assert site.endings() == [("RunNow", "Stopped"), ("HeldBack", "Completed")]
    starts = [datetime.fromisoformat(move["spec"]["startedAt"]) for move in site.moves().values()]
    assert [start >= ends for start in starts] == [True, True]


@pytest.mark.slow
@pytest.mark.parametrize("who", ["operator", "command"])
def test_a_freeze_that_begins_in_mid_run_lets_the_surge_finish(stage, site, who):
    staged = stage(retiring(web=3))
    site.install(components=["surge"])
    if who == "operator":
        site.start().wait_leading()
    begins = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=10)
    ends = begins + timedelta(seconds=15)
    spec = {"settleTime": "10s", "freezes": [{"from": timestamp(begins), "until": timestamp(ends)}]}
    policy = site.add_policy(now=True, **spec)
    if who == "operator":
        report = site.wait_for_run()["report"]
    else:
        staged.policy.write_text(json.dumps(policy))
        report = json.loads(staged.run("run", "--policy", staged.policy, "-o", "json").stdout)
    assert [(move["surge"], move["outcome"]["result"]) for move in report["moves"]] == [(True, "Ready")]
    assert [pod["reason"] for pod in report["blocked"]] == ["Frozen", "Frozen"]
    if who == "operator":
        until(lambda: staged.placement() == {"web": ["b1"] * 4}, "what was held back to move", 90)
    starts = [datetime.fromisoformat(move["spec"]["startedAt"]) for move in site.moves().values()]
    assert not [start for start in starts if begins <= start < ends]


@pytest.mark.slow
def test_the_guard_guards_in_a_pause_and_shares_its_cache_with_the_runs(stage, site, plane):
    staged = stage({"nodes": {"a1": {}, "b1": {}}, "workloads": {"solo": {"at": ["a1"]}}})
    guarded = Guarded(site)
    guarded.start().wait_ready().wait_leading()
    site.add_policy(**ON)
    assert staged.run("pause", "--for=1h").returncode == 0
    assert site.run()["status"]["result"] == "Stopped"
    guarded.cordon()
    until(lambda: guarded.evict("solo-0", query="?dryRun=All") == 201, "the webhook to answer")
    site.kubectl("drain", "a1", "--timeout=60s")
    assert (staged.placement(), staged.kubelet.fewest_ready) == ({"solo": ["b1"]}, {"solo": 1})
    assert whole_lists(site) == [*ONCE, FOR_ADVICE]


@pytest.mark.slow
def test_a_job_that_is_stuck_shows_until_a_node_joins_and_a_young_pod_gets_its_run(stage, site, plane):
    staged = stage(
        {"nodes": {"a1": {"taints": ["retiring:NoSchedule"]}}, "workloads": {"solo": {"at": ["a1"], "age": 0}}}
    )
    site.install().add_policy(allowDowntime=True, protect={"minPodAge": "25s"}, **ON)
    operator = site.start()
    assert site.wait_for_run()["status"]["message"].startswith("1 node ")
    assert condition(site.policy(), "Progressing")["reason"] == "NoProgress"
    until(lambda: operator.metric("resettle_no_progress") == 1, "the metric")
    plane.create(node("b1", {}))
    until(lambda: site.status().get("pendingRun", {}).get("trigger") == "Retry", "a run for the young pod")
    assert operator.metric("resettle_no_progress") == 0
    until(lambda: len(site.runs()) == 3, "that run")
    assert site.endings() == [("Change", "Completed"), ("Change", "Completed"), ("Retry", "Completed")]
    assert staged.placement() == {"solo": ["b1"]}
    until(lambda: operator.metric("resettle_planned_downtime_moves") == 1, "the metric")
    assert operator.metric("resettle_planned_downtime_seconds_total") > 0


@pytest.mark.slow
def test_a_pause_reaches_the_operator_from_a_wrong_home_and_from_an_account_that_may_patch_only_its_namespace(
    stage, site, plane
):
    staged = stage(retiring(web=1))
    site.install().add_policy()
    site.start().wait_leading()
    assert staged.run("pause", "--for=1h", "--operator-namespace=default").returncode == 0
    assert site.run()["status"]["result"] == "Stopped"
    site.edit(suspend=True)
    assert staged.run("pause", "--end").returncode == 0

    rules = [
        {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["patch"], "resourceNames": ["resettle"]},
    ]
    plane.create(item(f"{RBAC}/v1", "ClusterRole", "on-call", rules=rules))
    site.kubectl("create", "serviceaccount", "on-call")
    site.kubectl("create", "clusterrolebinding", "on-call", "--clusterrole=on-call", "--serviceaccount=default:on-call")
    on_call = plane.kubeconfig(token=plane.token("default", "on-call"))
    paused = staged.run("pause", "--for=1h", "--kubeconfig", on_call)
    assert paused.stdout.startswith("resettle is paused by system:serviceaccount:default:on-call until"), paused.stderr
    assert paused.stdout.endswith("this holds for the runs whose Lease is in resettle.\n")
    site.edit(suspend=False)
    assert site.run()["status"]["result"] == "Stopped"
    assert staged.eviction_requests() == []

    site.kubectl("annotate", "namespace", "kube-system", "resettle.dev/pause=yes")
    assert "lasts longer" in staged.run("pause", "--for=2h").stdout


@pytest.mark.slow
def test_the_guard_is_not_ready_until_it_watches_the_autoscalers(stage, site, proxy):
    stage(AT_REST)
    guarded = Guarded(site)
    proxy.on("GET", "/horizontalpodautoscalers$", faults.respond(403))
    operator = guarded.start(via=proxy).wait_ready()
    said = [
        line["message"]
        for line in operator.lines()
        if "Watching the" in line["message"] or "guard is ready" in line["message"]
    ]
    assert said == ["Watching the cluster.", "Watching the cluster.", "The drain guard is ready."]


@pytest.mark.slow
def test_a_pod_that_fits_nowhere_starts_a_run_that_makes_room_under_the_confined_rights(stage, site, plane):
    staged = stage({"nodes": {"a1": {}, "a2": {}}, "workloads": scattered(large={"at": []})})
    strategies = {"nodeTaints": None, "pendingPods": {"minWait": "3s"}}
    site.install(components=["surge", "steer"]).add_policy(strategies=strategies, settleTime="0s", **BOTH, **ON)
    operator = site.start()
    operator.wait_said("Watching the cluster.")
    plane.call("PATCH", "/apis/apps/v1/namespaces/default/deployments/large", {"spec": {"replicas": 1}})
    run = site.wait_for_run()
    assert (run["status"]["trigger"], run["status"]["result"]) == ("Change", "Completed")
    assert run["status"]["message"].startswith("1 pod was Pending. Moving ")
    assert (staged.placement()["large"], staged.evicted(), staged.leftovers()) == (["a1"], ["default/left-0"], [])
    (move,) = plane.call("GET", "/apis/resettle.dev/v1alpha1/podmoves")["items"]
    assert (move["spec"]["roomFor"]["node"], move["status"]["phase"]) == ("a1", "Done")
