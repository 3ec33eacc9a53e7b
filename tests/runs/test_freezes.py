"""A pause, a freeze or the end of a window that comes in mid-run."""

import json
from datetime import timedelta

import pytest

from tests.operator.harness import retiring
from tests.runs.fake_cluster import FakeCluster
from tests.runs.live_runs import taint_case
from tests.support import faults
from tests.support.objects import timestamp
from tests.support.snapshots import NOW

THREE = {"web": {"at": ["a1", "a1", "a1", "a2"]}}
PAUSED = {"metadata": {"annotations": {"resettle.dev/pause": json.dumps({"until": "2999-01-01T00:00:00Z"})}}}


def freeze_from(seconds):
    return [{"from": timestamp(NOW + timedelta(seconds=seconds)), "until": timestamp(NOW + timedelta(hours=1))}]


def cluster(surge, **policy):
    return FakeCluster(taint_case(THREE, surge={"enabled": surge}, **policy))


@pytest.mark.parametrize("surge", [False, True])
@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        ({"freezes": freeze_from(5)}, "Frozen"),
        ({"windows": [{"schedule": "0 12 * * *", "duration": "5s"}]}, "OutsideWindow"),
    ],
)
def test_the_move_under_way_finishes_and_no_other_starts(surge, policy, reason):
    ran = cluster(surge, **policy).run()
    assert (ran.result, ran.outcomes) == ("Completed", {"web-0": "Ready"})
    assert ran.stays == {"web-1": reason, "web-2": reason}
    assert ran.report.freeze.reason == reason
    assert ran.message == ran.report.freeze.message


def test_a_pause_stops_the_run_and_follows_the_eviction_under_way():
    fake = cluster(False)
    fake.clock.after(5, lambda: fake.patch("Namespace", "kube-system", PAUSED))
    ran = fake.run()
    assert (ran.result, ran.message) == ("Stopped", "resettle is paused until 2999-01-01 00:00 UTC.")
    assert (ran.outcomes, ran.stays) == ({"web-0": "Ready"}, {"web-1": "Paused", "web-2": "Paused"})


@pytest.mark.parametrize("policy", [{}, {"freezes": freeze_from(2)}])
def test_a_pause_takes_a_surge_back_and_starts_no_back_off(policy):
    fake = cluster(True, **policy)
    fake.clock.after(5, lambda: fake.patch("Namespace", "kube-system", PAUSED))
    ran = fake.run()
    assert fake.asked == []
    assert [(each.pod, each.message) for each in ran.report.taken_back] == [("web-0", "resettle was paused.")]
    fake.patch("Namespace", "kube-system", {"metadata": {"annotations": {"resettle.dev/pause": None}}})
    fake.clock.sleep(3600)
    assert fake.run().outcomes == dict.fromkeys(["web-0", "web-1", "web-2"], "Ready")


@pytest.mark.parametrize("surge", [False, True])
def test_a_freeze_that_begins_while_the_record_is_stored_still_keeps_the_pod(surge):
    fake = cluster(surge, freezes=freeze_from(5))
    save, patched = fake.store.save, []
    fake.store.save = lambda moves: (fake.clock.sleep(6), save(moves))[1]
    fake.on_patch = patched.append
    ran = fake.run()
    assert (fake.asked, patched) == ([], [])
    assert ran.stays == dict.fromkeys(["web-0", "web-1", "web-2"], "Frozen")


def test_a_team_s_window_that_closes_keeps_only_its_own_pods():
    closing = {"metadata": {"annotations": {"resettle.dev/window": "0 12 * * * for 5s"}}}
    workloads = {"web": THREE["web"] | {"owner": closing}, "api": {"at": ["a1", "a1", "a2"]}}
    ran = FakeCluster(taint_case(workloads)).run()
    assert ran.outcomes == dict.fromkeys(["api-0", "api-1", "web-0"], "Ready")
    assert ran.stays == {"web-1": "TeamFreeze", "web-2": "TeamFreeze"}


def test_the_commands_with_nothing_installed_although_the_watch_misses_the_pause(stage, proxy):
    staged = stage(retiring(web=3) | {"policy": {"strategies": {"nodeTaints": {}}, "limits": {"maxInFlight": 1}}})
    run = ("run", "--policy", staged.policy, "--no-surge", "--settle-time=0s", "-o", "json")
    paused = []

    def silent(exchange):
        response = exchange.forward()
        exchange.begin(response.status, response.headers)
        response.read()
        exchange.write(b"")

    proxy.on("WATCH", "/namespaces$", silent, times=None)
    pause = ("pause", "--for", "1h", "--reason", "incident 7")
    proxy.on("POST", "/eviction$", faults.after(lambda _: paused.append(staged.run(*pause))))
    stopped = staged.run(*run, "--kubeconfig", proxy.kubeconfig)
    report = json.loads(stopped.stdout)
    assert (stopped.returncode, report["freeze"]["reason"], len(staged.evicted())) == (3, "Paused", 1)
    assert [pod["reason"] for pod in report["blocked"]] == ["Paused", "Paused"]
    assert paused[0].stdout.startswith(report["run"]["message"])
    assert report["run"]["message"].startswith("resettle is paused by resettle until 20")
    assert report["run"]["message"].endswith(" UTC (incident 7).")

    assert "lasts longer" in staged.run("pause", "--for", "1s").stdout
    refused = staged.run("drain", "a1", "--skip-blocked")
    assert refused.returncode == 3
    assert "Nothing was changed. To drain all the same, add --ignore-pause." in " ".join(refused.stdout.split())
    assert not staged.plane.call("GET", "/api/v1/nodes/a1")["spec"].get("unschedulable")
    assert staged.run("drain", "a1", "--ignore-pause", "--settle-time=0s").returncode == 0
    assert staged.placement() == {"web": ["b1"] * 4}
    assert staged.run("pause", "--end").stdout == "The pause has ended.\n"
    assert staged.run("pause").stdout.startswith("resettle is not paused.")
