"""Runs of `resettle run` take turns, and learn from each other."""

import json

import pytest

from tests.manifests.charts import CHART, helm
from tests.operator.harness import EVICTION, MOVES, retiring
from tests.runs.live_runs import SHORT_WAIT, taint_case
from tests.support import faults
from tests.support.objects import item
from tests.support.offline_plans import TAINTED
from tests.support.processes import until

LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/resettle-run"
PAIRED = {"at": ["a1", "a2"]}


def report_of(staged, command, *more, status=0):
    done = staged.run(command, "--policy", staged.policy, "-o", "json", *more)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def stays(report):
    return {entry["pod"]: entry["reason"] for entry in report["blocked"]}


def test_a_namespace_that_admits_no_pod_costs_one_and_not_an_only_replica_until_it_is_resumed(stage):
    shop = {"cart": {"at": ["a1"]}, "web": {"at": ["a1", "a2", "a2"]}, "search": PAIRED}
    workloads = {name: given | {"namespace": "shop"} for name, given in shop.items()}
    staged = stage(taint_case(workloads | {"other": PAIRED}, waitTimeout="1h") | {"closed": ["shop"]})
    held = {"cart-0": "NamespaceHeld", "search-0": "NamespaceHeld"}

    done = staged.run("run", "--policy", staged.policy)
    assert (done.returncode, staged.evicted()) == (3, ["shop/web-0", "default/other-0"])
    assert done.stdout.splitlines()[0].startswith("1 workload is damaged after a move: shop/Deployment/web.")
    for command in ("run", "plan"):
        report = report_of(staged, command, "--fail-on", "damage", status=4)
        assert (stays(report), [each["pod"] for each in report["damage"]]) == (held, ["web-0"])
        assert 'is forbidden: violates PodSecurity "restricted:latest"' in report["blocked"][0]["message"]
    explained = json.loads(staged.run("explain", "shop/web-1", "-o", "json").stdout)
    assert [each.rpartition(": ")[2] for each in explained["holds"]] == [
        "resettle resume shop",
        "resettle resume shop/Deployment/web",
    ]
    assert {path.partition("?")[0].rpartition("/")[2] for _, path in staged.writes()} == {
        "eviction",
        "leases",
        "resettle-run",
        "selfsubjectaccessreviews",
    }

    assert staged.run("resume", "shop/search").stdout.startswith("Nothing to end: ")
    assert staged.run("resume", "shopp").stderr == "Error: There is no namespace shopp.\n"
    ended = staged.run("resume", "shop").stdout.splitlines()
    assert [line.split()[2] for line in ended] == ["back-off", "moving", "hold"]
    report = report_of(staged, "plan")
    assert ([move["pod"] for move in report["moves"]], report["damage"]) == (["cart-0", "search-0"], [])


def test_where_no_new_pod_gets_ready_runs_with_no_operator_cost_two_pods_in_all(stage):
    staged = stage(taint_case(dict.fromkeys("abcd", PAIRED | {"broken": True}), waitTimeout=f"{SHORT_WAIT}s"))
    for status in (3, 0):  # Only the first run does any damage.
        assert stays(report_of(staged, "run", status=status)) == {"c-0": "NamespaceHeld", "d-0": "NamespaceHeld"}
    assert staged.evicted() == ["default/a-0", "default/b-0"]

    staged.kubelet.mend()
    report = report_of(staged, "run")
    assert ([move["pod"] for move in report["moves"]], report["damage"]) == (["c-0", "d-0"], [])


def test_two_runs_with_different_scopes_take_turns(stage, tmp_path):
    nodes = {"a1": TAINTED, "a2": TAINTED, "b1": {}}
    staged = stage(taint_case({"web": {"at": ["a1", "a2", "b1"]}}, nodes), start_seconds=600)
    policy = json.loads(staged.policy.read_text())

    def start(node):
        policy["spec"]["scope"] = {"nodes": {"matchLabels": {"kubernetes.io/hostname": node}}}
        (tmp_path / node).write_text(json.dumps(policy))
        return staged.start("run", "--policy", tmp_path / node)

    # Both start at once, so that neither finds the workload short already.
    runs = [start("a1"), start("a2")]
    first_lines = sorted(each.stderr.readline().split(maxsplit=1)[1] for each in runs)
    assert first_lines[0] == "Planned 1 move.\n"
    assert first_lines[1].startswith("Waiting for another live run to end: ")
    until(lambda: staged.placement()["web"].count("b1") == 2, "the first replacement")
    staged.kubelet.start_seconds = 0.2
    staged.kubelet.mend()
    errors = [each.communicate(timeout=120)[1] for each in runs]
    assert [each.returncode for each in runs] == [0, 0], errors
    assert (staged.placement(), staged.kubelet.fewest_ready) == ({"web": ["b1"] * 3}, {"web": 2})
    assert staged.plane.call("GET", LEASE)["spec"]["holderIdentity"] == ""


def test_a_move_that_went_well_is_saved_although_no_eviction_follows(stage):
    staged = stage(taint_case({"a": PAIRED, "b": PAIRED | {"broken": True}, "c": PAIRED}, waitTimeout="1h"))
    process = staged.start("run", "--policy", staged.policy)
    until(lambda: len(staged.evicted()) == 3, "every eviction")

    def saved():
        moves = json.loads(staged.run("history", "default", "-o", "json").stdout)["moves"]
        return {move["spec"]["pod"]: move["status"]["phase"] for move in moves}

    until(lambda: saved() == {"a-0": "Done", "b-0": "Starting", "c-0": "Done"}, "the outcomes")
    assert process.poll() is None


def test_a_refusal_by_a_server_that_starts_does_not_let_a_waiting_run_go_on(stage, proxy, plane):
    staged = stage(retiring(web=1))
    held = {"holderIdentity": "another", "leaseDurationSeconds": 3600}
    plane.create(item("coordination.k8s.io/v1", "Lease", "resettle-run", "kube-system", spec=held))
    refused = proxy.on("GET", "/resettle-run$", faults.respond(403, faults.status_object(403, "Forbidden")), skip=1)
    process = staged.start("run", "--policy", staged.policy, "--kubeconfig", proxy.kubeconfig)
    until(lambda: len(proxy.seen("GET", "/resettle-run$")) > 3, "the run to ask again")
    assert (refused.fired, staged.evicted()) == (1, [])
    plane.call("PATCH", LEASE, {"spec": {"holderIdentity": ""}})
    assert "has no Lease" not in process.communicate(timeout=120)[1]
    assert staged.evicted() == ["default/web-0"]


def test_a_run_whose_lease_another_has_taken_evicts_no_more(stage):
    staged = stage(taint_case({"web": {"at": ["a1", "a1"]}}), start_seconds=600)
    process = staged.start("run", "--policy", staged.policy, "-o", "json")
    until(staged.evicted, "the first eviction")
    staged.plane.call("PATCH", LEASE, {"spec": {"holderIdentity": "another"}})
    run = json.loads(process.communicate(timeout=120)[0])["run"]
    assert (process.returncode, run["result"], run["message"]) == (3, "Stopped", "Another run has taken the Lease.")
    assert staged.evicted() == ["default/web-0"]
    assert staged.plane.call("GET", LEASE)["spec"]["holderIdentity"] == "another"


def test_a_run_with_only_the_right_to_read_and_to_evict_works_and_says_what_it_lacks(stage, site, plane):
    staged = stage(retiring(web=2))
    site.install(crds=False).revoke("leases")
    plane.call("DELETE", "/apis/rbac.authorization.k8s.io/v1/namespaces/resettle/rolebindings/resettle")
    account = ["--kubeconfig", plane.kubeconfig(token=plane.token("resettle", "resettle"))]
    until(lambda: "right to get the Lease" in staged.run("history", *account).stderr, "the rights to go")
    report = report_of(staged, "run", *account)
    assert [move["outcome"]["result"] for move in report["moves"]] == ["Ready", "Ready"]
    [note] = (note for note in report["notes"] if "forbidden" in note)
    assert note.startswith("This run has no Lease, so another could overlap with it. It knows of no earlier run,")


def test_a_run_shares_the_lease_of_an_operator_in_any_namespace_or_asks_for_that(stage, site, plane):
    staged = stage(retiring(web=1) | {"objects": [item("v1", "Namespace", "ops")]})
    assert helm("install", "resettle", CHART, f"--kubeconfig={plane.kubeconfig()}", "--namespace=ops").returncode == 0
    site.wait_served(MOVES)
    account = ["--kubeconfig", plane.kubeconfig(token=plane.token("ops", "resettle"))]
    until(lambda: staged.run("plan", *account).returncode == 0, "the role to be in force")
    unsure = staged.run("run", "--policy", staged.policy, *account)
    assert (unsure.returncode, staged.evicted()) == (1, [])
    assert unsure.stderr.endswith("name its namespace with --operator-namespace.\n")

    report_of(staged, "run")
    assert site.moves()["web-0"]["status"]["holder"].startswith("ops/")
    assert (plane.find(LEASE), bool(plane.find(LEASE.replace("kube-system", "ops")))) == (None, True)

    done = staged.run("run", "--policy", staged.policy, "--operator-namespace", "opps")
    assert (done.returncode, done.stderr) == (2, "Error: --operator-namespace: there is no namespace opps.\n")


@pytest.mark.slow
def test_an_outage_that_outlasts_the_lease_only_delays_a_run(stage, proxy):
    staged = stage(taint_case({"web": {"at": ["a1", "a1"]}}, settleTime="15s"))
    proxy.on(*EVICTION, faults.after(lambda _: proxy.on("GET", "/leases/", faults.reset(), times=None)))
    process = staged.start("run", "--policy", staged.policy, "--kubeconfig", proxy.kubeconfig)
    assert any("Holding off: The Lease kube-system/resettle-run has not been" in line for line in process.stderr)
    proxy.rules.clear()
    assert (process.wait(120), staged.evicted()) == (0, ["default/web-0", "default/web-1"])
