"""PodMoves from their start to their deletion, with the real API server."""

import json
from datetime import UTC, datetime

import pytest

from resettle.cluster.client.api import Api
from resettle.moves.retention import MOST_IN_NAMESPACE
from resettle.moves.stores import LeaseStore, ObjectStore
from tests.operator.harness import EVICTION, MOVES, assert_finished_safely, retiring
from tests.report.samples import pod_move
from tests.runs.live_runs import SHORT_WAIT, taint_case
from tests.runs.surge_stage import solo_case
from tests.support import faults
from tests.support.processes import until

LEASE = "/apis/coordination.k8s.io/v1/namespaces/{}/leases/resettle-run"


def ends(site):
    return {pod: (move["status"]["phase"], move["status"].get("outcome")) for pod, move in site.moves().items()}


def notes(report):
    return [note for note in report["notes"] if "no pod metrics" not in note and "No pod surges." not in note]


def run_by_hand(staged, *more, status=0):
    done = staged.run("run", "--policy", staged.policy, "-o", "json", *more)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def test_a_live_run_can_be_watched(stage, site):
    staged = stage(retiring(web=3), start_seconds=600)
    site.install().start()
    site.add_policy("resting", suspend=True)
    site.add_policy(now=True, limits={"maxInFlight": 1})

    for done in range(3):
        expected = {"done": done, "underWay": 1, "planned": 2 - done}
        until(lambda expected=expected: site.status().get("progress") == expected, f"the progress {expected}")
        phases = ["Done"] * done + ["Starting"]
        until(lambda phases=phases: sorted(each for each, _ in ends(site).values()) == phases, f"the phases {phases}")
        _, running, resting = (row.split() for row in site.kubectl("get", "deschedulerpolicies").splitlines())
        assert running[:7] == ["case", "false", "True", "Running", str(done), "1", str(2 - done)]
        assert resting[3] == "Suspended"
        [starting] = site.plane.items(f"{MOVES}?labelSelector=resettle.dev/under-way")
        assert starting["status"]["node"] == "b1"
        [pod] = (pod for pod in staged.kubelet.live() if pod["metadata"]["name"] == starting["status"]["replacement"])
        staged.kubelet.set_ready(pod, True)

    site.wait_for_run(result="Completed")
    assert (site.status()["state"], "progress" in site.status()) == ("Idle", False)
    assert set(ends(site).values()) == {("Done", "Ready")}
    assert site.forbidden() == []


def test_resettle_run_records_a_surge_one_that_is_taken_back_and_a_failure(stage, site):
    case = solo_case(waitTimeout=f"{SHORT_WAIT}s")
    case["workloads"]["stuck"] = {"at": ["a1"], "broken": True, "namespace": "shop"}
    case["workloads"]["db"] = {"at": ["a1", "a2"], "broken": True, "kind": "StatefulSet", "namespace": "data"}
    staged = stage(case)
    site.install()
    run_by_hand(staged, status=3)
    assert ends(site) == {
        "solo-0": ("Done", "Ready"),
        "stuck-0": ("TakenBack", "TakenBack"),
        "db-0": ("Failed", "NotReady"),
    }
    methods = {pod: move["spec"]["method"] for pod, move in site.moves().items()}
    assert methods == {"solo-0": "Surge", "stuck-0": "Surge", "db-0": "Evict"}
    assert [each["involvedObject"]["name"] for each in site.events("Deployment", "MoveTakenBack")] == ["stuck"]
    assert [each["type"] for each in site.events("StatefulSet", "MoveFailed")] == ["Warning"]
    assert [each["involvedObject"]["name"] for each in site.events("Deployment", "BackingOff")] == ["stuck"]
    [paused] = site.events("StatefulSet", "BackingOff")
    assert paused["message"].endswith("resettle resume data/StatefulSet/db")


@pytest.mark.parametrize("is_installed", [True, False], ids=["PodMoves", "Lease"])
def test_a_pod_whose_record_cannot_be_stored_stays_and_the_report_says_why(stage, site, proxy, is_installed):
    staged = stage(taint_case(retiring(web=2)["workloads"], retiring()["nodes"]))
    if is_installed:
        site.install()
    refuse = faults.respond(403, faults.status_object(403, "Forbidden", "exceeded quota: objects"))

    def refuse_records(exchange):
        has_record = any(
            word in exchange.asked.body for word in (b"resettle.dev/moves", b"moves.resettle.dev/", b"PodMove")
        )
        return refuse(exchange) if has_record else exchange.pass_on()

    proxy.on("*", "/(podmoves|leases)", refuse_records, times=None)
    report = run_by_hand(staged, "--kubeconfig", proxy.kubeconfig, status=3)
    assert (staged.eviction_requests(), report["run"]["result"]) == ([], "Halted")
    assert report["blocked"][0]["reason"] == "NotRecorded"
    assert "exceeded quota: objects" in report["blocked"][0]["message"]


def test_a_run_whose_events_cannot_be_posted_moves_its_pods_and_says_so(stage, site, proxy):
    staged = stage(taint_case(retiring(web=2)["workloads"], retiring()["nodes"]))
    site.install()
    proxy.on("POST", "/events", faults.respond(503), times=None)
    report = run_by_hand(staged, "--kubeconfig", proxy.kubeconfig)
    assert_finished_safely(staged, {"web": 2})
    assert [note.partition(".")[0] for note in notes(report)] == ["Not every event could be posted"]


@pytest.mark.parametrize("is_broken", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_with_no_policy_the_operator_finishes_the_move_of_a_command_that_was_killed(stage, site, proxy, is_broken):
    staged = stage(taint_case(retiring(web=1)["workloads"], retiring()["nodes"], waitTimeout=f"{SHORT_WAIT}s"))
    staged.kubelet.broken = {"web"} if is_broken else set()
    site.install()
    proxy.on(*EVICTION, faults.after(lambda _: process.kill()))
    process = staged.start("run", "--policy", staged.policy, "--kubeconfig", proxy.kubeconfig)
    assert (process.wait(60), ends(site)) == (-9, {"web-0": ("Evicting", None)})
    site.plane.call("PATCH", LEASE.format("resettle"), {"spec": {"leaseDurationSeconds": 1}})

    site.start()
    ending = {"web-0": ("Failed", "NotReady") if is_broken else ("Done", "Ready")}
    until(lambda: ends(site) == ending, "the move to end")
    assert site.moves()["web-0"]["status"]["node"] == "b1"
    until(lambda: len(site.events("Deployment", "MoveFailed" if is_broken else "MoveCompleted")) == 1, "its event")
    until(lambda: len(site.events("Deployment", "BackingOff")) == is_broken, "the event of its back-off")
    assert (staged.evicted(), site.forbidden()) == (["default/web-0"], [])


def test_with_no_policy_the_operator_deletes_what_has_expired(site, plane):
    site.install()
    kept = pod_move("kept", namespace="default", keep_until=datetime(2999, 1, 1, tzinfo=UTC))
    ObjectStore(Api.connect(plane.kubeconfig())).save([pod_move("old", namespace="default"), kept])
    site.start()
    until(lambda: list(site.moves()) == ["kept"], "the old move to go")
    assert site.forbidden() == []


@pytest.mark.parametrize("is_installed", [True, False], ids=["PodMoves", "Lease"])
def test_a_holder_cannot_write_a_move_that_another_has_adopted(site, plane, is_installed):
    if is_installed:
        site.install()
    api = Api.connect(plane.kubeconfig())
    first, second = (ObjectStore(api, name) if is_installed else LeaseStore(api, "default", name) for name in "ab")
    move = pod_move("web-0", namespace="default").with_status(phase="Starting", outcome=None, holder="a")
    assert first.save([move]) == second.load() == [move]
    taken = move.with_status(holder="b")
    assert second.save([taken]) == first.save([move.with_status(phase="Settling")]) == first.load() == [taken]


def test_what_runs_have_kept_on_the_lease_becomes_pod_moves_once_resettle_is_installed(stage, site, plane):
    staged = stage(taint_case({"web": {"at": ["a1", "a1"], "broken": True}}, waitTimeout="1s"))
    run_by_hand(staged, status=3)
    [on_lease] = json.loads(staged.run("history", "default", "-o", "json").stdout)["moves"]
    assert (on_lease["spec"]["pod"], on_lease["status"]["outcome"]) == ("web-0", "NotReady")

    site.install().start()
    until(lambda: "annotations" not in plane.find(LEASE.format("kube-system"))["metadata"], "the Lease to be emptied")
    assert json.loads(staged.run("history", "default", "-o", "json").stdout)["moves"] == [on_lease]
    site.add_policy()
    assert [(each["pod"], each["reason"]) for each in site.run()["report"]["blocked"]] == [("web-1", "BackingOff")]
    assert (staged.evicted(), site.forbidden()) == (["default/web-0"], [])


def thousand_moves():
    roomy = {"cpu": 400, "memory": "1000Gi", "resources": {"pods": "2000"}}
    nodes = {"a1": roomy | {"taints": ["retiring:NoSchedule"]}, "b1": roomy}
    workloads = {f"web{number}": {"at": ["a1"] * 20 + ["b1"]} for number in range(50)}
    return taint_case(workloads, nodes, limits={"perRun": 1000, "maxInFlight": 25})


@pytest.mark.slow
def test_a_thousand_live_moves_leave_a_bounded_number_of_objects(stage, site):
    staged = stage(thousand_moves())
    site.install().start()
    site.add_policy(now=True, limits=thousand_moves()["policy"]["limits"])
    site.wait_for_run(result="Completed", seconds=1500)
    # It would still count these pods on b1 during the next test. The plane starts it again.
    site.plane.stop("kube-scheduler")
    assert len(staged.evicted()) == 1000
    # Each of the 50 workloads keeps its last move, also beyond the limit.
    assert MOST_IN_NAMESPACE <= len(ends(site)) <= MOST_IN_NAMESPACE + 50
    assert set(ends(site).values()) == {("Done", "Ready")}
    assert len(site.runs()) == 1
