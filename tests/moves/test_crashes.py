"""A process that dies after any write changes no verdict, and no eviction is sent twice. By a fake clock."""

import random
from collections import Counter
from datetime import timedelta

import pytest

from resettle.cluster.client.failures import refusal
from resettle.cluster.eviction import Answer
from resettle.moves.reconciler import as_of
from resettle.planning.history import History
from resettle.report.build import plan_report
from tests.runs.fake_cluster import FakeCluster
from tests.runs.live_runs import Watcher, taint_case
from tests.support.offline_plans import TAINTED, policy_of

WRITES = ("evict", "patch_pod", "taint", "untaint")
KINDS = [{}, {}, {"kind": "StatefulSet"}, {"owner": {"spec": {"strategy": {"type": "Recreate"}}}}]
FAULTS = [{}, {}, {"broken": True}, {"failsAfter": 12}]


class Killed(BaseException):
    pass


def random_cluster(seed):
    """Each workload has a namespace of its own, so that its verdict does not depend on the order of the moves."""
    dice = random.Random(seed)
    workloads = {}
    for name in "abc":
        given = {"at": ["a1"] * dice.randint(1, 2) + ["b1"] * dice.randint(0, 2), "namespace": name}
        workloads[name] = given | dice.choice(KINDS) | dice.choice(FAULTS)
    policy = {
        "surge": {"enabled": seed % 3 > 0},
        "settleTime": "30s",
        "waitTimeout": "60s",
        "limits": {"maxFailures": 9},
    }
    return FakeCluster(taint_case(workloads, {"a1": TAINTED, "b1": {}}, **policy))


def steered_cluster():
    workloads = {"one": {"at": ["a1"]}, "large": {"at": ["a3"], "cpu": 2}}
    policy = {"strategies": {"underusedNodes": {"low": {"cpu": 20}}}, "surge": {}, "steer": {"enabled": True}}
    return FakeCluster({"nodes": {"a1": {}, "a2": {}, "a3": {}}, "workloads": workloads, "policy": policy})


def run_killed_after(cluster, writes):
    """The process does nothing more once it has made that many writes. Returns whether it came to that."""
    made = 0

    def dying(write):
        def wrapped(*arguments, **options):
            nonlocal made
            if made >= writes:
                raise Killed
            result = write(*arguments, **options)
            made += 1
            if made == writes:
                raise Killed
            return result

        return wrapped

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster.store, "save", dying(cluster.store.save))
        for name in WRITES:
            patch.setattr(cluster, name, dying(getattr(cluster, name)))
        try:
            cluster.run()
        except Killed:
            return True
    return False


def verdicts(cluster):
    """What has become of each pod, which workloads back off, and what the cluster looks like."""
    moves = cluster.store.load()
    snapshot = cluster.snapshot()
    pods = [pod for pod in snapshot.pods.values() if pod.active]
    return {
        "evicted": sorted(cluster.asked),
        "outcomes": {move.spec.pod: (move.status.outcome, move.status.node) for move in moves if move.status.evicted},
        "open": [move.name for move in moves if move.is_open],
        "damage": sorted(move.spec.pod for move in moves if move.is_damage),
        "backing off": sorted(move.workload for move in moves if move.status.back_off),
        "pods": Counter((pod.labels["app"], pod.node, pod.ready, len(pod.labels), len(pod.owners)) for pod in pods),
        "tainted": [name for name, node in snapshot.nodes.items() if node.steering_taint],
    }


@pytest.mark.parametrize("seed", [*range(6), "steered"])
def test_a_crash_after_any_write_changes_no_verdict_and_repeats_no_eviction(seed):
    def new_cluster():
        return steered_cluster() if seed == "steered" else random_cluster(seed)

    undisturbed = new_cluster()
    undisturbed.run()
    expected = verdicts(undisturbed)
    assert expected["evicted"] or expected["backing off"]
    dice = random.Random(seed)
    writes = 1
    while run_killed_after(cluster := new_cluster(), writes):
        # After ten minutes, the time of every surge has run out.
        cluster.clock.sleep(dice.choice([1, 15, 600]))
        cluster.run()
        assert verdicts(cluster) == expected, f"killed after write {writes}"
        writes += 1
    assert writes > 5


def interrupted(web):
    cluster = FakeCluster(taint_case({"web": web}, waitTimeout="60s"))
    watcher = Watcher({"evicted": lambda: setattr(watcher, "reason_to_stop", "Ctrl-C.")})
    watcher.leaves = True
    assert cluster.run(watcher=watcher).outcomes == {"web-0": "Unknown"}
    return cluster


def test_a_dry_run_tells_the_damage_of_an_interrupted_move():
    cluster = interrupted({"at": ["a1", "a2"], "broken": True})

    def damage():
        snapshot = cluster.snapshot()
        report = plan_report(snapshot, policy_of(cluster.case), History(as_of(cluster.store.load(), snapshot)))
        return [each.message for each in report.damage]

    cluster.clock.sleep(30)
    assert damage() == []
    cluster.clock.sleep(31)
    assert damage() == ["web-0-new did not become Ready on a2 within 1m."]
    assert cluster.moves["web-0"].is_open


def test_a_sibling_that_was_down_before_is_not_blamed_on_an_adopted_move():
    web = {"at": ["a1", "a2", "a2", "a2"], "unready": [1], "budgets": [{"maxUnavailable": 2}]}
    cluster = interrupted(web)
    assert (cluster.run().damage, cluster.moves["web-0"].status.outcome) == ({}, "Ready")
    assert not cluster.moves["web-0"].status.back_off


def test_an_adopted_move_is_not_judged_by_the_next_policy_s_time_out():
    cluster = FakeCluster(taint_case({"web": {"at": ["a1", "a2"]}}, waitTimeout="15m"), start_seconds=200)
    assert run_killed_after(cluster, 2)
    cluster.case["policy"]["waitTimeout"] = "60s"
    assert (cluster.run().damage, cluster.moves["web-0"].status.outcome) == ({}, "Ready")


def test_the_moves_of_a_holder_with_another_lease_are_its_own_until_they_are_overdue():
    cluster = FakeCluster(taint_case({"web": {"at": ["a1"]}}, surge={}, settleTime="30s"))
    assert run_killed_after(cluster, 2)
    cluster.shares_lease = False
    deadline = cluster.moves["web-0"].deadline
    patched = []
    cluster.on_patch = lambda name: patched.append(cluster.clock.now())
    ran = cluster.run()
    assert ran.watcher.lines[0] == "Waiting for the moves of run-1, which does not share this run's Lease."
    assert patched[0] > deadline + timedelta(minutes=1)
    assert ran.outcomes == {"web-0": "Ready"}


def test_a_namespace_that_refuses_its_records_keeps_no_pod_detached_after_a_crash(monkeypatch):
    workloads = {name: {"at": ["a1"], "namespace": name} for name in "ab"}
    cluster = FakeCluster(taint_case(workloads, surge={"enabled": True}, settleTime="30s"))
    assert run_killed_after(cluster, 8)
    assert [move.status.detached for move in cluster.store.load_open()] == [True, True]
    save = cluster.store.save

    def refuse_a(moves):
        if moves[0].namespace == "a":
            raise refusal("PATCH podmoves", 403, b'admission webhook "w" denied the request')
        return save(moves)

    monkeypatch.setattr(cluster.store, "save", refuse_a)
    assert (cluster.run().stays, cluster.asked) == ({"a-0": "NotRecorded"}, ["b-0"])
    assert cluster.pod("a/a-0").owner_kind == "ReplicaSet"


def test_a_surge_that_is_taken_over_is_not_asked_for_again_beyond_its_run_s_limits():
    cluster = FakeCluster(taint_case({"web": {"at": ["a1"]}}, surge={"enabled": True}, limits={"perRun": 1}))
    assert run_killed_after(cluster, 2)
    cluster.answer = lambda name: Answer("budget", "Not now.")
    cluster.case["policy"]["limits"] = {"perRun": 0}
    cluster.run()
    assert (cluster.asked, cluster.moves["web-0"].status.cause) == (["web-0"], "Cancelled")


def test_a_refusal_is_stored_before_its_pod_is_put_back():
    cluster = FakeCluster(taint_case({"web": {"at": ["a1"]}}, surge={"enabled": True}))
    cluster.answer = lambda name: Answer("refused", "Not this one.")
    stored = []
    cluster.on_patch = lambda name: stored.append(cluster.moves["web-0"].status.phase)
    cluster.run()
    assert (stored[0], set(stored[1:])) == ("Detached", {"TakingBack"})
