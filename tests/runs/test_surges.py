"""A run's own logic for surges and steering, on a cluster and a clock that the test controls."""

from itertools import accumulate

import pytest

from resettle.cluster.client.failures import ApiError, Unreachable, refusal
from resettle.cluster.eviction import Answer
from resettle.model.detached import DETACHED_LABEL
from resettle.runs.steering import Steering
from tests.runs.fake_cluster import GRANTED, FakeCluster
from tests.runs.live_runs import Watcher, taint_case
from tests.support.objects import item, merged
from tests.support.offline_plans import TAINTED
from tests.support.snapshots import NOW
from tests.support.workloads import HASH

ON = {"enabled": True}
OFF = {"enabled": False}
SOLO = {"solo": {"at": ["a1"]}}
PACK = {"strategies": {"underusedNodes": {"low": {"cpu": 20}}}, "steer": ON}


def cluster(workloads=SOLO, nodes=None, surge=ON, closed=(), **policy):
    return FakeCluster(taint_case(workloads, nodes, surge=surge, settleTime="30s", **policy) | {"closed": closed})


def taken_back(ran):
    return [(entry.pod, entry.message) for entry in ran.report.taken_back]


def assert_cost_nothing(fake, ran, result="Completed"):
    assert (ran.result, ran.moves, ran.damage) == (result, {}, {})
    original = fake.pod("default/solo-0")
    assert original.ready and [(owner.kind, owner.controller) for owner in original.owners] == [("ReplicaSet", True)]
    assert original.labels.keys() == {"app", "pod-template-hash"}
    assert [pod.name for pod in fake.pods_of("default") if pod.active and pod.labels["app"] == "solo"] == ["solo-0"]


def test_the_original_leaves_once_the_first_replacement_has_settled_and_later_ones_are_ready():
    fake = cluster({"web": {"at": ["a1", "a1"]}})
    ran = fake.run()
    assert ran.outcomes == {"web-0": "Ready", "web-1": "Ready"}
    assert 40.5 <= fake.asked_at("web-0") < 43
    assert 10.5 <= fake.asked_at("web-1") - fake.asked_at("web-0") < 13


def test_only_replicas_surge_side_by_side():
    fake = cluster({f"solo{number}": {"at": ["a1"]} for number in range(6)})
    assert set(fake.run().outcomes.values()) == {"Ready"}
    assert len(fake.asked) == 6
    assert fake.clock.seconds < 65


@pytest.mark.parametrize(("in_flight", "at_once"), [(5, 10), (12, 12)])
def test_only_so_many_pods_are_detached_at_once(in_flight, at_once):
    fake = cluster({f"solo{number}": {"at": ["a1"]} for number in range(14)}, limits={"maxInFlight": in_flight})
    ran = fake.run()
    changes = [line.split()[0] for line in ran.watcher.lines if line.startswith(("Moving", "Evicted"))]
    assert max(accumulate(1 if change == "Moving" else -1 for change in changes)) == at_once
    assert ran.outcomes == {f"solo{number}-0": "Ready" for number in range(14)}


@pytest.mark.parametrize(
    ("given", "lands_on", "message"),
    [
        ({"broken": True}, "a2", "solo-0-new1 did not become Ready on a2 within 5m."),
        ({"failsAfter": 5}, "a2", "solo-0-new1 stopped being Ready on a2 after 5s."),
        ({}, None, "The scheduler has found no node for solo-0-new1."),
    ],
)
def test_a_replacement_that_does_not_run_is_taken_back(given, lands_on, message):
    fake = cluster({"solo": {"at": ["a1"], **given}})
    fake.lands_on = {"solo": lands_on}
    ran = fake.run()
    assert_cost_nothing(fake, ran)
    assert [text[:30] for _, text in taken_back(ran)] == [message[:30]]
    assert ran.stays == {"solo-0": "TakenBack"}
    assert fake.asked == []


def test_failed_surges_use_up_neither_max_failures_nor_the_limits():
    workloads = {name: {"at": ["a1", "a2", "a2"], "broken": True} for name in ("bad1", "bad2", "bad3", "bad4")}
    ran = cluster(workloads | SOLO, limits={"perRun": 1, "maxFailures": 1}).run()
    assert ran.result == "Completed"
    assert [pod for pod, _ in taken_back(ran)] == ["bad1-0", "bad2-0", "bad3-0", "bad4-0"]
    assert ran.outcomes == {"solo-0": "Ready"}


def test_a_failed_surge_starts_a_back_off_and_rules_a_plain_eviction_out_until_the_template_changes():
    fake = cluster({"solo": {"at": ["a1"], "broken": True}})
    fake.run()
    for surge in (ON, OFF):
        fake.case["policy"]["surge"] = surge
        ran = fake.run()
        assert (ran.stays, ran.report.taken_back) == ({"solo-0": "BackingOff"}, [])
    assert "The surge of solo-0 was taken back. solo-0-new1 did not become Ready" in ran.why["solo-0"]

    fake.clock.sleep(3600)
    assert "so it moves only by surge until its template changes." in fake.run().why["solo-0"]
    fake.patch("Deployment", "solo", {"metadata": {"annotations": {"deployment.kubernetes.io/revision": "2"}}})
    assert fake.asked == []
    assert fake.run().outcomes == {"solo-0": "NotReady"}


def test_broken_workloads_starve_no_healthy_one():
    broken = {f"bad{number:02}": {"at": ["a1", "a2", "a2"], "broken": True, "cpu": "10m"} for number in range(13)}
    fake = cluster(broken | SOLO, waitTimeout="1m")
    ran = fake.run()
    assert (len(ran.report.taken_back), fake.asked) == (13, ["solo-0"])
    assert fake.asked_at("solo-0") < 3 * 62
    assert fake.run().report.taken_back == []


def test_a_surge_is_not_tried_again_after_a_scale_up():
    fake = cluster()

    def scale_up():
        for kind, name in (("Deployment", "solo"), ("ReplicaSet", f"solo-{HASH}")):
            fake.patch(kind, name, {"spec": {"replicas": 2}})

    fake.clock.after(20, scale_up)
    assert taken_back(fake.run()) == [("solo-0", "Its Deployment was scaled up.")]
    assert (fake.run().stays, fake.asked) == ({"solo-0": "BackingOff"}, [])


def test_surges_under_way_count_against_the_limits():
    fake = cluster({f"solo{number}": {"at": ["a1"]} for number in range(4)}, limits={"perRun": 2})
    ran = fake.run()
    assert (fake.asked, ran.report.taken_back) == (["solo0-0", "solo1-0"], [])


def test_a_refused_replacement_spares_the_namespace_its_plain_evictions():
    fake = cluster(SOLO | {"db": {"at": ["a1", "a2", "a2"], "kind": "StatefulSet"}}, closed=["default"])
    ran = fake.run()
    assert_cost_nothing(fake, ran)
    assert ran.stays == {"solo-0": "TakenBack", "db-0": "NamespaceHeld"}
    assert "violates PodSecurity" in ran.why["db-0"]


@pytest.mark.parametrize(("landings", "moved"), [(["a1", "a1", "a2"], {"solo-0": "a2"}), (["a1"] * 3, {})])
def test_a_miss_is_tried_again_three_times_in_all(landings, moved):
    fake = cluster()
    fake.lands_on = {"solo": list(landings)}
    ran = fake.run()
    assert ran.landed == moved
    assert [entry.landed for entry in ran.report.taken_back] == ["a1"] * landings.count("a1")
    if not moved:
        assert_cost_nothing(fake, ran)
        assert "its move was taken back 3 times. solo-0-new3 landed on a1" in ran.why["solo-0"]


def test_a_pod_waits_for_the_room_of_its_last_replacement_and_is_not_evicted_first():
    fake = cluster({"solo": {"at": ["a1"], "cpu": 1}})
    fake.stop_seconds = 20
    quota = item("v1", "ResourceQuota", "cap", "default", status={"hard": {"pods": "2"}, "used": {"pods": "1"}})
    fake.put(quota)
    fake.clock.after(0.2, lambda: fake.patch("ResourceQuota", "cap", {"status": {"used": {"pods": "2"}}}))
    fake.clock.after(21, lambda: fake.put(quota))
    fake.lands_on = {"solo": ["a1", "a2"]}
    (move,) = fake.run().report.moves
    assert (move.surge, move.outcome.replacement) == (True, "solo-0-new2")


@pytest.mark.parametrize(
    ("answer", "requests"), [(Answer("refused", "no"), 1), (Answer("budget", "no"), 3), (Answer("unknown", "?"), 1)]
)
def test_an_eviction_that_is_not_granted_takes_the_move_back(answer, requests):
    fake = cluster()
    fake.answer = lambda name: answer
    ran = fake.run()
    assert_cost_nothing(fake, ran)
    assert (len(fake.asked), ran.stays) == (requests, {"solo-0": "TakenBack"})


def test_an_eviction_that_went_through_unanswered_finishes_the_move():
    fake = cluster()
    fake.answer = lambda name: fake.clock.after(3, lambda: fake.terminate(name)) or Answer("unknown", "?")
    ran = fake.run()
    assert (ran.outcomes, ran.report.taken_back) == ({"solo-0": "Ready"}, [])


def test_a_refused_eviction_is_asked_for_again_only_within_the_limits():
    fake = cluster(limits={"perRun": 2})
    fake.answer = lambda name: Answer("throttled", "busy")
    assert_cost_nothing(fake, fake.run())
    assert len(fake.asked) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"spec": {"unschedulable": True}},
        {"spec": {"taints": [{"key": "spot-notice", "effect": "NoSchedule"}]}},
        {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}},
    ],
)
def test_the_original_stays_if_its_replacement_s_node_goes_bad(change):
    fake = cluster()
    fake.clock.after(20, lambda: fake.patch("Node", "a2", change))
    ran = fake.run()
    assert_cost_nothing(fake, ran)
    assert taken_back(ran) == [("solo-0", "a2, the node of solo-0-new1, is now cordoned, tainted or not Ready.")]


def test_a_request_to_detach_that_lands_late_is_followed():
    fake = cluster()
    patch_pod = fake.patch_pod

    def late(pod, metadata):
        fake.patch_pod = patch_pod
        fake.clock.after(20, lambda: patch_pod(pod, metadata))
        raise Unreachable("No answer.")

    fake.patch_pod = late
    ran = fake.run()
    assert (ran.report.taken_back, [move.outcome.replacement for move in ran.report.moves]) == ([], ["solo-0-new1"])


def test_a_deletion_cost_that_is_refused_does_not_keep_the_original_detached():
    fake = cluster({"solo": {"at": ["a1"], "broken": True}})
    fake.on_patch = lambda name: name != "solo-0" and raising(ApiError("No.", 403))(name)
    assert_cost_nothing(fake, fake.run())


def test_a_budget_that_lags_is_asked_again():
    fake = cluster()
    answers = [Answer("budget", "no"), GRANTED]
    fake.answer = lambda name: answers.pop(0)
    assert fake.run().outcomes == {"solo-0": "Ready"}


def add_zero_budget(fake):
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "solo"}}}
    budget = item("policy/v1", "PodDisruptionBudget", "late", "default", spec=spec)
    fake.put(merged(budget, {"metadata": {"uid": "late", "generation": 1}}))


@pytest.mark.parametrize(
    "change",
    [
        lambda fake: fake.patch("Pod", "solo-0", {"metadata": {"annotations": {"resettle.dev/evict": "false"}}}),
        add_zero_budget,
    ],
    ids=["opt-out", "budget"],
)
def test_what_protects_the_pod_in_mid_move_is_obeyed(change):
    fake = cluster()
    fake.clock.after(5, lambda: change(fake))
    ran = fake.run()
    assert_cost_nothing(fake, ran)
    assert fake.asked == []
    assert taken_back(ran)[0][1].startswith("The original may not leave after all: ")


@pytest.mark.parametrize("must_leave", [False, True])
@pytest.mark.parametrize("second", [0.2, 5, 20], ids=["scheduling", "starting", "settling"])
def test_a_run_that_is_stopped_takes_its_surges_back_at_once(second, must_leave):
    fake = cluster()
    watcher = Watcher()
    watcher.leaves = must_leave
    fake.clock.after(second, lambda: setattr(watcher, "reason_to_stop", "Enough."))
    ran = fake.run(watcher=watcher)
    assert_cost_nothing(fake, ran, "Stopped")
    assert (taken_back(ran), ran.stays) == ([("solo-0", "Enough.")], {"solo-0": "TakenBack"})
    assert fake.clock.seconds < second + 2


def raising(error):
    def fail(name):
        raise error

    return fail


def test_a_patch_that_is_refused_never_turns_into_a_plain_eviction():
    fake = cluster()
    fake.on_patch = raising(ApiError("A webhook says no.", 403))
    ran = fake.run()
    assert_cost_nothing(fake, ran)
    assert ran.why["solo-0"].endswith("a change that its move needs was refused. A webhook says no.")


def test_what_cannot_be_put_back_is_named_with_the_command_for_it():
    fake = cluster({"solo": {"at": ["a1"], "failsAfter": 5}})
    fake.clock.after(1, lambda: setattr(fake, "on_patch", raising(Unreachable("No answer."))))
    ran = fake.run()
    assert ran.result == "Halted"
    assert "default/solo-0 is not back with its ReplicaSet. No answer." in ran.message
    assert [(goal.before, goal.after) for goal in ran.report.goals] == [(1, 1)]
    assert ran.message.endswith("resettle undo")


def test_a_fault_in_resettle_itself_still_takes_the_surge_back():
    fake = cluster()
    fake.clock.after(5, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        fake.run()
    assert fake.pod("default/solo-0").labels.keys() == {"app", "pod-template-hash"}


def test_a_taint_lasts_until_the_replacement_is_bound_and_is_renewed_meanwhile():
    nodes = {"a1": {"cpu": 32, "memory": "128Gi"}, "a2": {"cpu": 32, "memory": "128Gi"}, "b1": {}}
    workloads = {
        "db": {"at": ["a1", "a1"], "kind": "StatefulSet"},
        "fill": {"at": ["b1"], "cpu": 3.5, "memory": "14Gi"},
    }
    policy = {"strategies": {"replicaSpread": {}}, "steer": ON}
    fake = FakeCluster({"nodes": nodes, "workloads": workloads, "policy": policy}, stop_seconds=100)
    seen = {}
    for second in (99, 103):
        fake.clock.after(second, lambda second=second: seen.update({second: fake.watched("Node", "a2").steering_taint}))
    assert fake.run().landed == {"db-0": "b1"}
    assert 99 < int(seen[99].value) - NOW.timestamp() <= 99 + 45
    assert seen[103] is None


def test_nodes_that_are_emptied_stay_tainted_together_until_their_last_pod_has_a_node():
    nodes = {name: {} for name in ("a1", "a2", "a3")}
    workloads = {"one": {"at": ["a1"]}, "two": {"at": ["a2"]}, "large": {"at": ["a3"], "cpu": 2}}
    fake = FakeCluster({"nodes": nodes, "workloads": workloads, "policy": PACK | {"surge": ON}})
    assert fake.run().landed == {"one-0": "a3", "two-0": "a3"}
    assert fake.taints == [["a1"], ["a1", "a2"], ["a2"], []]


def test_a_taint_that_is_refused_keeps_the_pod_and_takes_the_others_off():
    nodes = {name: {} for name in ("a1", "a2", "a3")} | {"a4": TAINTED}
    workloads = {"one": {"at": ["a1"]}, "large": {"at": ["a3"], "cpu": 2}}
    fake = FakeCluster({"nodes": nodes, "workloads": workloads, "policy": PACK | {"surge": ON}})
    fake.on_patch = lambda name: name == "a2" and raising(ApiError("No.", 403))(name)
    ran = fake.run()
    assert (ran.result, ran.stays, fake.taints) == ("Completed", {"one-0": "WouldReturn"}, [["a1"], []])
    assert "No pod is steered for now. The cluster has refused the steering taint. No." in ran.report.notes


def test_after_a_refused_taint_the_run_goes_on_unsteered_and_says_so_once():
    workloads = {"one": {"at": ["a1"]}, "two": {"at": ["a2"]}, "large": {"at": ["a3"], "cpu": 2}, "old": {"at": ["a4"]}}
    nodes = {"a1": {}, "a2": {}, "a3": {}, "a4": TAINTED}
    policy = PACK | {"strategies": PACK["strategies"] | {"nodeTaints": {}}, "surge": ON}
    fake = FakeCluster({"nodes": nodes, "workloads": workloads, "policy": policy})
    refused = []
    fake.on_patch = lambda name: name in nodes and (refused.append(name), raising(ApiError("No.", 403))(name))
    ran = fake.run()
    assert (ran.result, ran.outcomes, len(refused)) == ("Completed", {"old-0": "Ready", "two-0": "Ready"}, 1)
    assert sum("refused the steering taint" in note for note in ran.report.notes) == 1


def test_one_node_that_keeps_its_taint_does_not_keep_the_others_tainted():
    fake = cluster(nodes={"a1": {}, "a2": {}, "a3": {}})
    steering = Steering(fake, fake.clock)
    steering.keep_only(frozenset(["a1", "a2", "a3"]))

    def refuse_a1(name):
        if name == "a1":
            raise refusal("PATCH nodes", 403, b"no")

    fake.on_patch = refuse_a1
    steering.remove_all()
    assert steering.tainted == {"a1"}


def test_a_sure_surge_that_misses_three_times_starts_a_back_off():
    fake = cluster({"web": {"at": ["a1", "a1"]}})
    fake.lands_on = {"web": "a1"}
    assert fake.run().stays == {"web-0": "TakenBack", "web-1": "BackingOff"}
    again = fake.run()
    assert (again.stays, again.report.taken_back) == ({"web-0": "BackingOff", "web-1": "BackingOff"}, [])


def test_the_original_stays_if_its_replacement_would_be_the_only_ready_pod_of_several():
    fake = cluster({"web": {"at": ["a1", "a2"]}}, protect={"minPodAge": "5m"})
    fake.clock.after(15, lambda: fake.set_ready("web-1", False))
    assert taken_back(fake.run())[0] == (
        "web-0",
        "Its other pods are no longer Ready, and only a new one would be left.",
    )
    assert fake.asked == []


def test_a_detached_pod_that_has_lost_its_label_is_still_given_back():
    fake = cluster()
    fake.clock.after(15, lambda: fake.patch("Pod", "solo-0", {"metadata": {"labels": {DETACHED_LABEL: None}}}))
    owners = []
    fake.run({"Took the move": lambda: owners.append(fake.pod("default/solo-0").owner_kind)})
    assert owners == ["ReplicaSet"]


@pytest.mark.parametrize(
    ("said", "result"), [(b"Too many requests", "Completed"), (b'admission webhook "w"', "Halted")]
)
def test_a_record_is_tried_again_after_overload_and_not_after_a_webhook_s_refusal(monkeypatch, said, result):
    fake = cluster({"my-webhook": {"at": ["a1"]}})

    def fail_once(moves):
        monkeypatch.undo()
        raise refusal(f"POST podmoves/{moves[0].name}", 429, said)

    monkeypatch.setattr(fake.store, "save", fail_once)
    assert fake.run().result == result
