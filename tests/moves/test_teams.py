"""What a team can learn with the built-in roles, on the real control plane."""

import json

from tests.operator.harness import POLICIES, RUNS, retiring
from tests.support.objects import merged
from tests.support.processes import until

SECRET = "payroll"
PINNED = {"at": ["a1", "b1"], "volume": "node", "kind": "StatefulSet"}


def test_with_only_view_a_team_learns_its_own_story_after_the_policy_and_its_runs_are_gone(stage, site, plane):
    workloads = {"web": {"at": ["a1", "b1"]}, "db": PINNED}
    others = {f"{SECRET}-db": PINNED, f"{SECRET}-web": {"at": ["a1", "b1"]}}
    others[f"{SECRET}-broken"] = {"at": ["a1", "b1"], "broken": True}
    others = {name: given | {"namespace": SECRET} for name, given in others.items()}
    staged = stage(merged(retiring(), {"workloads": workloads | others}))
    operator = site.install().start()
    site.add_policy(now=True, waitTimeout="6s")
    run = site.wait_for_run()["metadata"]["name"]
    until(lambda: site.events("DeschedulerPolicy", "RunHalted"), "the run's event")
    operator.kill()
    plane.call("DELETE", f"{POLICIES}/case")
    plane.call("DELETE", RUNS)
    assert len(staged.evicted()) == 3

    # The namespace default is the hard case: the events of policies lie there too.
    viewer = site.tenant("default", "view")

    def history(*arguments):
        done = staged.run("history", *arguments, "--kubeconfig", viewer)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    whole = json.loads(history("default", "-o", "json"))
    [move], [stay] = whole["moves"], whole["stays"]
    [replacement] = (pod for pod in staged.kubelet.live() if pod["metadata"]["name"] == move["status"]["replacement"])
    name = replacement["metadata"]["name"]
    told = {key: move["spec"][key] for key in ("pod", "workload", "policy", "run", "strategy", "method", "from")}
    assert list(told.values()) == ["web-0", "Deployment/web", "case", run, "nodeTaints", "Evict", "a1"]
    assert "retiring" in move["spec"]["violation"]
    assert [move["status"][key] for key in ("phase", "outcome", "helped")] == ["Done", "Ready", True]
    assert move["status"]["node"] == replacement["spec"]["nodeName"] == "b1"
    assert (stay["workload"], stay["reason"]) == ("StatefulSet/db", "PinnedByVolume")
    assert stay["message"].startswith("db-0 stays on a1 (PinnedByVolume): ")

    for asked in (["default/web-0"], [f"default/{name}"], ["-n", "default", "deploy/web"], []):
        assert f"web-0 on a1 → {name} on b1" in history(*asked)
    assert "db-0 stays on a1 (PinnedByVolume)" in history("default/db-0")

    header, row = site.kubectl("get", "podmoves", kubeconfig=viewer).splitlines()
    assert header.split() == ["NAME", "WORKLOAD", "STRATEGY", "METHOD", "FROM", "TO", "PHASE", "REPLACEMENT", "AGE"]
    assert row.split()[1:-1] == ["Deployment/web", "nodeTaints", "Evict", "a1", "b1", "Done", name]
    last_events = [each["message"] for each in site.events("Deployment", "MoveCompleted") if SECRET not in str(each)]
    assert last_events == [f"The policy case moved web-0 from a1 to b1, as {name}. {move['status']['message']}"]

    assert SECRET not in site.kubectl("get", "events,podmoves", "-o", "json", kubeconfig=viewer) + history()
    refused = staged.run("history", SECRET, "--kubeconfig", viewer)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.startswith(f"Error: This needs the role view in the namespace {SECRET}.")
    assert "resettle history default/web" in staged.run("explain", "default/web", "--kubeconfig", viewer).stderr

    explained = json.loads(staged.run("explain", f"default/{name}", "-o", "json").stdout)
    assert explained["recentMoves"] == [move]
    assert "moved web-0 from a1 to b1" in staged.run("explain", "default/web-0").stderr


def test_every_tenant_role_reads_moves_in_its_namespace_and_none_writes_them(site):
    site.install()
    verbs = ("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection")
    for role in ("view", "edit", "admin"):
        site.tenant("default", role)
        account = f"system:serviceaccount:default:{role}"
        assert [verb for verb in verbs if site.may(account, verb, "podmoves", "default")] == ["get", "list", "watch"]
        assert not site.may(account, "list", "podmoves")
        assert not site.may(account, "list", "deschedulerruns")


def test_history_names_a_missing_namespace(stage, site):
    staged = stage(retiring())
    assert staged.run("history", "default").stdout.startswith("default: no move on record.")
    site.install()
    assert staged.run("history", "default").stdout.startswith("default: no move on record.\n\nNote: No event says")
    for name in ("default/.", "default/\udcff"):
        odd = staged.run("history", name)
        assert (odd.returncode, "is not an object's name" in odd.stderr) == (2, True)
    missing = staged.run("history", "shopp")
    assert (missing.returncode, missing.stderr) == (2, "Error: There is no namespace shopp.\n")
