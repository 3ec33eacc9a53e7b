"""PodMoves from their start to their deletion, with the real API server."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from resettle.execution.hooks import Eviction
from resettle.operator.record_upkeep import RecordUpkeep
from resettle.recording.retention import MOST_IN_NAMESPACE
from resettle.recording.run_records import RunRecords

from resettle.cluster.client.api import Api
from resettle.cluster.resources import pod_moves
from resettle.cluster.resources.lease import RUN_LEASE, Leases
from resettle.model.pod_moves import PodMoveStatus
from resettle.planning.planner import make_plan
from resettle.planning.simulation import Simulation
from tests.operator.harness import ACCOUNT, EVICTION, MOVES, assert_finished_safely, retiring
from tests.report.samples import pod_move
from tests.runs.live_runs import SHORT_WAIT, taint_case
from tests.runs.surge_stage import solo_case
from tests.support import faults
from tests.support.offline_plans import policy_of
from tests.support.processes import until
from tests.support.snapshots import snapshot_of

RECORDS = "/(podmoves|events)"


def ends(site):
    return {pod: (move["status"]["phase"], move["status"].get("outcome")) for pod, move in site.moves().items()}


def notes(report):
    return [note for note in report["notes"] if "no pod metrics" not in note]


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
    [paused] = site.events("StatefulSet", "BackingOff")
    assert paused["message"].endswith("resettle resume data/StatefulSet/db")


def test_a_policy_that_keeps_no_moves_and_a_dry_run_make_none(stage, site):
    staged = stage(taint_case({"web": {"at": ["a1", "a2"]}}, moveRetention="0s"))
    site.install()
    assert staged.run("run", "--preset", "first-report").returncode == 0
    assert staged.writes() == []
    assert [move["pod"] for move in run_by_hand(staged)["moves"]] == ["web-0"]
    assert site.moves() == {}


@pytest.mark.parametrize(
    "fault", [faults.respond(403), faults.respond(503), faults.stall()], ids=["403", "503", "stall"]
)
def test_a_run_whose_records_cannot_be_written_moves_and_follows_its_pods_and_says_so(stage, site, proxy, fault):
    staged = stage(taint_case(retiring(web=2)["workloads"], retiring()["nodes"]))
    site.install()
    proxy.on("POST", RECORDS, fault, times=None)
    report = run_by_hand(staged, "--kubeconfig", site.plane.kubeconfig(server=proxy.url))
    assert [move["outcome"]["result"] for move in report["moves"]] == ["Ready", "Ready"]
    assert_finished_safely(staged, {"web": 2})
    assert sorted(note.partition(".")[0] for note in notes(report)) == [
        "Not every PodMove could be written or deleted",
        "Not every event could be posted",
    ]
    assert (site.moves(), site.remembered("moves")) == ({}, [])


@pytest.mark.parametrize("is_broken", [False, True])
def test_an_eviction_whose_record_failed_is_followed_up_and_recorded_after_a_crash(stage, site, proxy, is_broken):
    staged = stage(retiring(web=1))
    staged.kubelet.broken = {"web"} if is_broken else set()
    first = site.install().start(via=proxy, lease="3s")
    proxy.on("POST", RECORDS, faults.respond(503), times=None)
    proxy.on(*EVICTION, faults.after(lambda _: first.kill()))
    site.add_policy(now=True, waitTimeout=f"{SHORT_WAIT}s")
    until(lambda: first.process.poll() is not None, "the crash")
    assert ([each["pod"] for each in site.remembered("moves")], site.moves()) == (["web-0"], {})

    site.start(lease="3s")
    site.wait_for_run(result="Completed")
    assert ends(site) == {"web-0": ("Failed", "NotReady") if is_broken else ("Done", "Ready")}
    move = site.moves()["web-0"]
    assert (move["spec"]["run"], move["status"]["node"]) == (site.runs()[0]["name"], "b1")
    assert "retiring" in move["spec"]["violation"]
    assert len(site.events("Deployment", "MoveFailed" if is_broken else "MoveCompleted")) == 1
    assert len(site.events("Deployment", "BackingOff")) == is_broken
    assert (staged.evicted(), site.remembered("moves")) == (["default/web-0"], [])


def left_open(plane, pod):
    later = datetime(2999, 1, 1, tzinfo=UTC)
    move = pod_move(pod, namespace="default", keep_until=later, status={"phase": "Starting"})
    pod_moves.create_move(Api.connect(plane.kubeconfig()), move)


def test_with_no_policy_the_operator_deletes_what_has_expired_and_ends_what_a_killed_run_left(site, plane):
    site.install()
    pod_moves.create_move(Api.connect(plane.kubeconfig()), pod_move("old", namespace="default"))
    left_open(plane, "open")
    Leases(Api.connect(plane.kubeconfig()), "resettle", 5, RUN_LEASE).hold(None, "killed", 1)
    site.start()
    until(lambda: ends(site) == {"open": ("Unknown", "Unknown")}, "one move to go, and the other to end")
    assert site.forbidden() == []


def test_the_operator_leaves_the_moves_of_a_run_that_renews_its_lease(site, plane):
    site.install()
    left_open(plane, "open")
    api = Api.connect(plane.kubeconfig())
    leases = Leases(api, "resettle", 5, RUN_LEASE)
    lease = leases.hold(None, "alive", 15)
    waits = []

    def renew(seconds):
        waits.append(seconds)
        leases.hold(lease, "alive", 15)

    RecordUpkeep(api, leases, None, SimpleNamespace(wait=renew))._close_abandoned_moves()
    assert (waits, ends(site)) == ([15], {"open": ("Starting", None)})


def test_a_run_ends_what_an_earlier_one_left_open(stage, site, plane):
    staged = stage(taint_case({}))
    site.install()
    left_open(plane, "open")
    run_by_hand(staged)
    assert ends(site) == {"open": ("Unknown", "Unknown")}


def test_an_operator_that_lacks_the_crd_moves_pods_and_says_what_is_missing(stage, site, plane):
    staged = stage(retiring(web=1))
    site.install()
    site.kubectl("delete", "crd", "podmoves.resettle.dev")
    site.start()
    site.add_policy(now=True)
    assert notes(site.wait_for_run()["report"]) == [
        "No PodMoves were made, because the CRD podmoves.resettle.dev is not installed."
    ]
    assert_finished_safely(staged, {"web": 1})


def thousand_moves():
    roomy = {"cpu": 400, "memory": "1000Gi", "resources": {"pods": "2000"}}
    nodes = {"a1": roomy | {"taints": ["retiring:NoSchedule"]}, "b1": roomy}
    workloads = {f"web{number}": {"at": ["a1"] * 20 + ["b1"]} for number in range(50)}
    return taint_case(workloads, nodes, limits={"perRun": 1000, "maxInFlight": 25})


def test_the_records_of_a_thousand_moves_are_bounded(site, plane):
    """The moves are planned and recorded. The slow test below also makes them."""
    site.install()
    until(lambda: site.may(ACCOUNT, "create", "podmoves", "default"), "the operator's rights")
    case = thousand_moves()
    policy = policy_of(case)
    api = Api.connect(plane.kubeconfig(token=plane.token("resettle", "resettle")))
    records = RunRecords(api, policy, "run", "test", is_operator=True)
    records.open()
    for move in make_plan(Simulation(snapshot_of(case), policy.spec)).moves:
        records.advanced(Eviction(move, None, ""), PodMoveStatus(phase="Done", outcome="Ready"), None)
    assert records.close(lambda: False) == []
    assert len(site.moves()) == MOST_IN_NAMESPACE


@pytest.mark.slow
def test_a_thousand_live_moves_leave_a_bounded_number_of_objects(stage, site):
    staged = stage(thousand_moves())
    site.install().start()
    site.add_policy(now=True, limits=thousand_moves()["policy"]["limits"])
    site.wait_for_run(result="Completed", seconds=1500)
    assert len(staged.evicted()) == 1000
    assert list(ends(site).values()) == [("Done", "Ready")] * MOST_IN_NAMESPACE
    assert (site.remembered("moves"), len(site.runs())) == ([], 1)
