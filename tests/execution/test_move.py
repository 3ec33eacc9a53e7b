"""The phases of one move, as a live run and as the recovery drive it. By a fake clock, with no control plane."""

from dataclasses import replace
from datetime import timedelta

import pytest

from resettle.cluster.eviction import Answer
from resettle.errors import ClusterError
from resettle.execution.recovery import Recovery, RecoveryResult, UnfinishedMove
from resettle.execution.started_move import state_machine_for
from resettle.execution.timeouts import Timeouts
from resettle.model.workloads import workload_of
from resettle.planning.planner import make_plan
from tests.execution.fake_cluster import GRACE_SECONDS, FakeCluster
from tests.execution.live_runs import taint_case
from tests.support.objects import merged, timestamp
from tests.support.offline_plans import simulation_of
from tests.support.snapshots import NOW, objects_of

TIMEOUTS = Timeouts(ready=300, new_node=900, settle=0)
WEB = {"at": ["a1", "a2"], "owner": {"spec": {"minReadySeconds": 20}}}


def cluster_of(web=WEB, **delays):
    return FakeCluster(taint_case({"web": web}), **delays)


def phases(cluster):
    """Makes the plan's one move, and gives each phase with the second at which it began."""
    simulation = simulation_of(cluster.case)
    [planned] = make_plan(simulation).moves
    move = state_machine_for(planned, simulation, cluster, cluster.clock, TIMEOUTS.for_move(planned, True))
    move.evict(planned.pod, None)
    seen = [(move.phase.name, 0)]
    while not move.is_over and move.phase.name != "PLANNED":
        cluster.clock.sleep(1)
        while move.advance():
            seen.append((move.phase.name, cluster.clock.seconds))
    return seen


def test_a_move_that_goes_well():
    assert phases(cluster_of(schedule_seconds=2)) == [
        ("SCHEDULING", 0),
        ("STARTING", 2),
        ("SETTLING", 12),
        ("DONE", 32),
    ]


def test_an_unanswered_request_stays_in_evicting_until_the_pod_leaves():
    cluster = cluster_of()
    cluster.answer = lambda name: Answer("unknown")
    cluster.clock.after(7, lambda: cluster.terminate("web-0"))
    assert phases(cluster)[:3] == [("EVICTING", 0), ("SCHEDULING", 7), ("STARTING", 8)]


def test_a_refused_request_goes_back_to_planned():
    cluster = cluster_of()
    cluster.answer = lambda name: Answer("budget")
    assert phases(cluster) == [("PLANNED", 0)]


def test_a_replacement_that_stops_being_ready_settles_from_the_start():
    cluster = cluster_of()
    cluster.clock.after(25, lambda: cluster.set_ready("web-0-new", False))
    cluster.clock.after(27, lambda: cluster.set_ready("web-0-new", True))
    assert phases(cluster)[2:] == [("SETTLING", 11), ("STARTING", 25), ("SETTLING", 27), ("DONE", 47)]


def test_a_replacement_that_is_deleted_and_not_made_again_fails_the_move():
    cluster = cluster_of()
    cluster.clock.after(5, lambda: cluster.delete("Pod", "web-0-new"))
    assert phases(cluster)[1:] == [("STARTING", 1), ("SCHEDULING", 5), ("FAILED", 301)]


def test_a_move_does_not_fail_on_a_view_that_is_behind():
    cluster = cluster_of({"at": ["a1", "a2"]}, start_seconds=9999)
    cluster.on_confirm = lambda kind, key: cluster.set_ready("web-0-new", True) if kind == "Pod" else None
    assert [phase for phase, _ in phases(cluster)] == ["SCHEDULING", "STARTING", "SETTLING", "DONE"]


def recovered(cluster, *, evicted=True, down_for=2, timeouts=TIMEOUTS, **written):
    """The operator writes web-0 down and dies. Gives the result, and the second at which its successor knows it."""
    pod = cluster.snapshot().pods["default/web-0"]
    record = UnfinishedMove(workload_of(cluster.snapshot(), pod), pod.name, pod.uid, cluster.clock.now())
    record = replace(record, **written)
    if evicted:
        cluster.terminate("web-0")
    cluster.clock.sleep(down_for)
    recovery = Recovery(cluster, cluster.clock, timeouts)
    while not (results := recovery.poll([record])):
        cluster.clock.sleep(1)
    assert cluster.asked == []
    return results[record], cluster.clock.seconds


@pytest.mark.parametrize(("kind", "second"), [("Deployment", 30), ("StatefulSet", 31), ("ReplicaSet", 30)])
def test_the_recovery_waits_until_the_replacement_is_available(kind, second):
    assert recovered(cluster_of(WEB | {"kind": kind})) == (RecoveryResult.EVICTED, second)


def test_the_recovery_does_not_wait_for_a_move_that_ended_long_ago():
    assert recovered(cluster_of(), down_for=1000) == (RecoveryResult.EVICTED, 1000)


def test_the_recovery_waits_a_minute_for_a_request_that_may_have_been_sent():
    assert recovered(cluster_of(), evicted=False) == (RecoveryResult.NOT_EVICTED, 60)


@pytest.mark.parametrize(("down_for", "second"), [(2, 300), (1000, 1030)])
def test_a_replacement_has_its_time_out_and_at_least_thirty_seconds(down_for, second):
    assert recovered(cluster_of(WEB | {"broken": True}), down_for=down_for) == (RecoveryResult.NEVER_READY, second)


def test_the_recovery_lets_the_replacement_settle():
    settling = replace(TIMEOUTS, settle=30)
    assert recovered(cluster_of({"at": ["a1", "a2"]}), timeouts=settling) == (RecoveryResult.EVICTED, 40)
    failing = cluster_of({"at": ["a1", "a2"], "failsAfter": 10})
    assert recovered(failing, timeouts=settling) == (RecoveryResult.NEVER_READY, 300)


@pytest.mark.parametrize(
    "written", [{"was_healthy": False}, {"revision": "an older one"}, {"requested_at": NOW - timedelta(days=20)}]
)
def test_the_recovery_blames_no_move_of_a_broken_pod_an_older_revision_or_long_ago(written):
    assert recovered(cluster_of(WEB | {"broken": True}), **written) == (RecoveryResult.EVICTED, 2)


def test_a_sibling_that_recovers_does_not_pass_for_a_broken_replacement():
    cluster = cluster_of({"at": ["a1", "a2"], "broken": True, "unready": [1]})
    cluster.clock.after(5, lambda: cluster.set_ready("web-1", True))
    assert recovered(cluster) == (RecoveryResult.NEVER_READY, 300)


def test_a_stateful_set_is_waited_for_while_any_of_its_pods_is_down():
    cluster = cluster_of({"at": ["a1", "a2"], "kind": "StatefulSet", "unready": [1]})
    assert recovered(cluster) == (RecoveryResult.NEVER_READY, 300)


@pytest.mark.parametrize(
    ("broken", "expected"), [(True, (RecoveryResult.NEVER_READY, 300)), (False, (RecoveryResult.EVICTED, 11))]
)
def test_a_stalled_rollout_neither_hides_a_broken_replacement_nor_passes_for_one(broken, expected):
    cluster = cluster_of({"at": ["a1", "a2"], "broken": broken})
    [old] = (each for each in objects_of(cluster.case) if each["kind"] == "ReplicaSet")
    newer = {"name": "web-next", "uid": "uid-next", "creationTimestamp": timestamp(cluster.clock.now())}
    cluster.put(merged(old, {"metadata": newer, "spec": {"replicas": 1}}))
    assert recovered(cluster) == expected


def test_the_recovery_gives_a_pending_replacement_its_whole_time_out():
    cluster = cluster_of()
    cluster.lands_on["web"] = None
    assert recovered(cluster) == (RecoveryResult.NEVER_READY, 300)


@pytest.mark.parametrize(("stop_seconds", "second"), [(100, 100), (9999, GRACE_SECONDS + 301)])
def test_the_recovery_waits_for_the_original_to_free_its_room_but_not_for_ever(stop_seconds, second):
    assert recovered(cluster_of(stop_seconds=stop_seconds)) == (RecoveryResult.EVICTED, second)


def test_the_recovery_does_not_wait_for_a_workload_that_is_gone():
    cluster = cluster_of(WEB | {"kind": "StatefulSet", "broken": True})
    cluster.clock.after(1.5, lambda: cluster.delete("StatefulSet", "web"))
    assert recovered(cluster) == (RecoveryResult.EVICTED, 2)


def test_the_recovery_concludes_nothing_from_a_view_that_may_be_behind():
    cluster = cluster_of()
    cluster.problem = "A watch broke."
    with pytest.raises(ClusterError, match="A watch broke"):
        recovered(cluster, evicted=False)
    assert cluster.clock.seconds == 2 + 120
