"""Pacing, time-outs and halting, by a fake clock and with no control plane. A replacement takes 10.5 s to be Ready."""

import pytest

from resettle.cluster.client.failures import ApiError
from resettle.cluster.eviction import Answer
from resettle.moves.stores import MoveStore
from tests.runs import fake_cluster
from tests.runs.fake_cluster import GRACE_SECONDS, GRANTED, FakeCluster
from tests.runs.live_runs import Watcher, taint_case
from tests.support.objects import item, node
from tests.support.offline_plans import TAINTED

PAIRED = {"at": ["a1", "a2"]}
STATEFUL = PAIRED | {"kind": "StatefulSet"}
NOT_READY = {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}


def about(seconds):
    """A run looks every 0.3 s, and a time-out starts and ends at a look."""
    return pytest.approx(seconds + 0.5, abs=0.7)


def cluster_of(workloads, nodes=None, delays=None, **policy):
    return FakeCluster(taint_case(workloads, nodes, **{"waitTimeout": "60s"} | policy), **delays or {})


# Pacing.


def test_the_first_move_goes_alone_and_then_up_to_max_in_flight():
    cluster = cluster_of(dict.fromkeys("abcde", PAIRED), limits={"maxInFlight": 3})
    ran = cluster.run()
    assert ran.outcomes == {f"{name}-0": "Ready" for name in "abcde"}
    assert ran.watcher.most_in_flight == 3
    assert cluster.asked_at("b-0") == about(10.5)
    assert cluster.asked_at("e-0") - cluster.asked_at("b-0") == about(10.5)


@pytest.mark.parametrize(("nodes", "seconds_apart"), [(2, 1), (100, 0)])
def test_a_landing_is_awaited_unless_many_nodes_are_better_and_no_other_fits(nodes, seconds_apart):
    cluster = cluster_of(
        {name: {"at": ["a1", "c1"]} for name in "abcd"},
        {"a1": TAINTED, "c1": {}} | {f"b{number}": {} for number in range(nodes)},
        delays={"schedule_seconds": 1},
    )
    ran = cluster.run()
    assert ran.outcomes == {f"{name}-0": "Ready" for name in "abcd"}
    assert cluster.asked_at("d-0") - cluster.asked_at("c-0") == pytest.approx(seconds_apart, abs=0.3)


@pytest.mark.parametrize(("surges", "seconds_apart"), [(True, 1), (False, 0)])
def test_under_a_quota_a_move_that_needs_more_of_it_awaits_the_last_landing(surges, seconds_apart):
    nodes = {"a1": TAINTED, "c1": {}} | {f"b{number}": {} for number in range(100)}
    workloads = {name: {"at": ["a1", "c1"]} for name in "abcd"}
    cluster = cluster_of(workloads, nodes, delays={"schedule_seconds": 1}, surge={"enabled": surges})
    cluster.put(item("v1", "ResourceQuota", "team", "default", status={"hard": {"pods": "20"}, "used": {"pods": "8"}}))
    assert cluster.run().outcomes == {f"{name}-0": "Ready" for name in "abcd"}
    apart = cluster.moves["d-0"].spec.started_at - cluster.moves["c-0"].spec.started_at
    assert apart.total_seconds() == pytest.approx(seconds_apart, abs=0.4)


class WithRoomForTwo(MoveStore):
    @property
    def has_room(self):
        return len(self.load_open()) < 2


def test_no_move_starts_while_the_store_is_full_of_those_that_settle():
    cluster = cluster_of(dict.fromkeys("abc", PAIRED), settleTime="30s")
    cluster.store = WithRoomForTwo()
    ran = cluster.run()
    assert ran.outcomes == {"a-0": "Ready", "b-0": "Ready", "c-0": "Ready"}
    assert cluster.asked_at("b-0") == about(10.5)
    assert cluster.asked_at("c-0") == about(40.5)


def test_moves_stay_alone_until_one_has_gone_well():
    ran = cluster_of({"a": PAIRED | {"broken": True}} | dict.fromkeys("bcd", PAIRED)).run()
    first_five = [f"{kind} {pod}" for kind, pod in ran.watcher.events[:5]]
    assert first_five == ["evicted a-0", "finished a-0", "evicted b-0", "finished b-0", "evicted c-0"]
    assert ran.watcher.most_in_flight == 2


@pytest.mark.parametrize(("scheduling", "gap"), [(1, 1), (8, 2)])
def test_the_next_move_waits_two_seconds_at_most_for_the_last_replacement_s_node(scheduling, gap):
    cluster = cluster_of(dict.fromkeys("abc", PAIRED), delays={"schedule_seconds": scheduling})
    cluster.run()
    assert cluster.asked_at("c-0") - cluster.asked_at("b-0") == about(gap)


def test_stateful_sets_do_not_wait_for_each_other_to_terminate():
    cluster = cluster_of(dict.fromkeys("abc", STATEFUL), delays={"stop_seconds": 20})
    assert cluster.run().landed == {"a-0": "a2", "b-0": "a2", "c-0": "a2"}
    assert cluster.asked_at("c-0") == cluster.asked_at("b-0")


def test_moves_that_compete_for_room_wait_for_each_other_s_node():
    nodes = {"a1": TAINTED | {"cpu": 8}, "a2": {"cpu": 2}, "a3": {"cpu": 2}, "a4": {"cpu": 2}}
    workloads = {name: {"at": ["a1"], "cpu": "1500m", "kind": "StatefulSet"} for name in "abc"}
    cluster = cluster_of(workloads, nodes, delays={"stop_seconds": 20})
    assert cluster.run().landed == {"a-0": "a2", "b-0": "a3", "c-0": "a4"}
    assert cluster.asked_at("c-0") - cluster.asked_at("b-0") == about(20.5)


def test_without_a_budget_a_workload_loses_one_pod_at_a_time():
    ran = cluster_of({"web": {"at": ["a1"] * 3}}).run()
    assert (list(ran.outcomes), ran.watcher.most_in_flight) == (["web-0", "web-1", "web-2"], 1)


def test_with_a_budget_a_workload_loses_as_many_as_that_allows():
    ran = cluster_of({"web": {"at": ["a1"] * 5, "budgets": [{"maxUnavailable": 2}]}}).run()
    assert (len(ran.outcomes), ran.watcher.most_in_flight) == (5, 2)


def test_one_budget_paces_all_the_workloads_that_it_covers():
    shared = item("policy/v1", "PodDisruptionBudget", "all", "default", spec={"selector": {}, "maxUnavailable": 1})
    ran = FakeCluster(taint_case(dict.fromkeys("abc", PAIRED)) | {"objects": [shared]}).run()
    assert (list(ran.outcomes), ran.watcher.most_in_flight) == (["a-0", "b-0", "c-0"], 1)


def test_a_workload_waits_for_min_ready_seconds_although_its_budget_would_not():
    web = {"at": ["a1"] * 3, "owner": {"spec": {"minReadySeconds": 20}}, "budgets": [{"maxUnavailable": 1}]}
    cluster = cluster_of({"web": web})
    cluster.run()
    assert cluster.asked_at("web-2") - cluster.asked_at("web-1") == about(30.5)


def test_a_move_for_a_new_node_goes_alone_and_may_be_pending_until_the_autoscaler_s_time_out():
    workloads = {"web": {"at": ["a1", "a1"], "cpu": 1}, "filler": {"at": ["a2"], "cpu": 4}}
    cluster = cluster_of(workloads, autoscaler={"enabled": True, "waitTimeout": "10m"})
    cluster.clock.after(400, lambda: cluster.put(node("a3", {})))
    ran = cluster.run()
    assert (ran.result, ran.landed) == ("Completed", {"web-0": "a3", "web-1": "a3"})
    assert cluster.asked_at("web-1") > 410


def test_a_move_waits_for_the_room_that_an_evicted_pod_holds_through_its_grace_period():
    nodes = {"a1": TAINTED, "a2": {"labels": {"disk": "hdd"}}, "a3": {"labels": {"disk": "ssd"}}}
    workloads = {
        "big": {"at": ["a1"], "cpu": 3, "spec": {"nodeSelector": {"disk": "hdd"}}},
        "fast": {"at": ["a2"], "cpu": 2, "needs": {"disk": "ssd"}},
    }
    strategies = {"nodeTaints": {}, "nodeAffinity": {}}
    delays = {"stop_seconds": 29, "start_seconds": 1}
    cluster = cluster_of(workloads, nodes, delays, strategies=strategies, waitTimeout="5s")
    assert cluster.run().landed == {"fast-0": "a3", "big-0": "a2"}
    assert cluster.asked_at("big-0") == about(29)


@pytest.mark.parametrize(
    ("answer", "seconds", "reason"),
    [
        (Answer("budget", "No."), [0, 2, 4], "DisruptionBudget"),
        (Answer("throttled", "No.", retry_after=7), [0, 7, 14, 21, 28], "EvictionRefused"),
        (Answer("throttled", "No.", retry_after=3600), [0, 32, 64, 96, 128], "EvictionRefused"),
        (Answer("refused", "No."), [0], "EvictionRefused"),
    ],
)
def test_a_refused_eviction_is_asked_for_again_only_as_its_answer_allows(answer, seconds, reason):
    cluster = cluster_of({"web": {"at": ["a1", "a1"]}})
    cluster.answer = lambda name: answer
    assert cluster.run().stays == {"web-0": reason, "web-1": reason}
    assert cluster.requests == [("web-0", about(second)) for second in seconds]


def test_limits_count_refused_requests():
    cluster = cluster_of(dict.fromkeys("ab", PAIRED), limits={"perRun": 1})
    cluster.answer = lambda name: Answer("refused", "No.")
    assert (cluster.run().stays, cluster.asked) == ({"a-0": "EvictionRefused", "b-0": "LimitReached"}, ["a-0"])


def test_a_refusal_that_passes_leaves_one_record_with_both_answers():
    cluster = cluster_of({"web": PAIRED})
    answers = [Answer("budget", "No."), GRANTED]
    cluster.answer = lambda name: answers.pop(0)
    assert cluster.run().report.run.evictions == {"refused": 1, "evicted": 1}
    assert [move.status.answers for move in cluster.store.load()] == [("refused", "evicted")]


# Time-outs.


def test_a_replacement_has_the_wait_timeout_from_when_the_original_is_gone():
    cluster = cluster_of({"web": PAIRED | {"broken": True}}, delays={"stop_seconds": 25})
    [move] = cluster.run().report.moves
    assert move.outcome.message == "web-0-new did not become Ready on a2 within 1m."
    assert cluster.clock.seconds == about(25 + 60)


def test_an_original_that_never_goes_is_waited_for_until_its_grace_period_and_the_time_out_are_over():
    cluster = cluster_of({"db": STATEFUL}, delays={"stop_seconds": 9999})
    [move] = cluster.run().report.moves
    assert move.outcome.message == "No replacement was made within 1m. The original is still terminating."
    assert cluster.clock.seconds == about(GRACE_SECONDS + 60)


def test_min_ready_seconds_come_on_top_of_the_wait_timeout():
    cluster = cluster_of({"web": PAIRED | {"owner": {"spec": {"minReadySeconds": 40}}}}, delays={"start_seconds": 55})
    assert cluster.run().outcomes == {"web-0": "Ready"}
    assert cluster.clock.seconds == about(95.5)


def test_an_unanswered_request_holds_up_the_run_until_the_pod_is_seen_to_leave():
    cluster = cluster_of(dict.fromkeys("abc", PAIRED))
    cluster.answer = lambda name: Answer("unknown", "Reset.") if name == "b-0" else GRANTED
    cluster.clock.after(50, lambda: cluster.terminate("b-0"))
    ran = cluster.run()
    assert (ran.result, cluster.asked) == ("Completed", ["a-0", "b-0", "c-0"])
    assert ran.watcher.events.count(("evicted", "b-0")) == 1
    assert cluster.asked_at("c-0") == about(50)


def test_a_stale_budget_is_waited_for_thirty_seconds_at_most():
    cluster = cluster_of({"web": PAIRED | {"budgets": [{"maxUnavailable": 1}]}})
    cluster.patch("PodDisruptionBudget", "web-0", {"metadata": {"generation": 2}})
    ran = cluster.run()
    assert (ran.result, ran.stays, cluster.asked) == ("Completed", {"web-0": "DisruptionBudget"}, [])
    assert cluster.clock.seconds == about(30)


def test_a_pod_that_keeps_changing_under_the_last_look_is_given_up():
    cluster = cluster_of({"web": PAIRED})
    cluster.on_confirm = lambda kind, key: cluster.patch(
        "Pod", "web-0", {"metadata": {"labels": {"beat": str(cluster.clock.seconds)}}}
    )
    ran = cluster.run()
    assert (ran.why, cluster.asked) == ({"web-0": "default/web-0 stays on a1: Pod default/web-0 keeps changing."}, [])
    assert cluster.clock.seconds == about(30.5)


def test_nothing_is_evicted_while_the_view_may_be_behind():
    cluster = cluster_of(dict.fromkeys("ab", PAIRED))
    cluster.clock.after(5, lambda: setattr(cluster, "problem", "A watch broke."))
    cluster.clock.after(55, lambda: setattr(cluster, "problem", None))
    assert cluster.run().outcomes == {"a-0": "Ready", "b-0": "Ready"}
    assert cluster.asked_at("b-0") == about(55)


# Halting.


@pytest.mark.parametrize(("wait", "seconds"), [("5s", 30), ("90s", 90), ("1h", 120)])
def test_a_view_that_stays_behind_fails_the_run(wait, seconds):
    cluster = cluster_of(dict.fromkeys("ab", PAIRED), waitTimeout=wait)
    ran = cluster.run({"evicted": lambda: setattr(cluster, "problem", "A watch broke.")})
    assert (ran.result, ran.message, ran.outcomes) == ("Failed", "A watch broke.", {"a-0": "Unknown"})
    assert cluster.clock.seconds == about(seconds)


@pytest.mark.parametrize(("status", "seconds"), [(403, 5), (503, 60)])
def test_a_refused_read_fails_the_run_sooner_than_an_outage(status, seconds):
    def refuse(kind, key):
        raise ApiError("No.", status)

    cluster = cluster_of({"web": PAIRED})
    cluster.on_confirm = refuse
    assert (cluster.run().result, cluster.asked) == ("Failed", [])
    assert cluster.clock.seconds == about(seconds)


@pytest.mark.parametrize(("wait", "seconds"), [("60s", 15), ("5s", 5)])
def test_an_unschedulable_replacement_halts_the_run(wait, seconds):
    cluster = cluster_of(dict.fromkeys("ab", PAIRED), waitTimeout=wait)
    cluster.lands_on["a"] = None
    ran = cluster.run()
    assert (ran.result, ran.outcomes, ran.stays) == ("Halted", {"a-0": "Unschedulable"}, {"b-0": "LimitReached"})
    assert cluster.clock.seconds == about(1 + seconds)


def test_a_halted_run_still_sees_its_other_moves_to_their_end():
    cluster = cluster_of(dict.fromkeys("abcd", PAIRED), delays={"start_seconds": 40})
    cluster.lands_on["c"] = None
    ran = cluster.run()
    assert (ran.result, ran.outcomes) == ("Halted", {"a-0": "Ready", "b-0": "Ready", "c-0": "Unschedulable"})
    assert ran.stays == {"d-0": "LimitReached"}


@pytest.mark.parametrize(("wait", "seconds"), [("5m", 60), ("20s", 20)])
def test_a_request_whose_fate_stays_unknown_halts_the_run_and_is_not_sent_again(wait, seconds):
    cluster = cluster_of(dict.fromkeys("ab", PAIRED), waitTimeout=wait)
    cluster.answer = lambda name: Answer("unknown", "Reset.")
    ran = cluster.run()
    assert (ran.result, ran.outcomes, cluster.asked) == ("Halted", {"a-0": "Unknown"}, ["a-0"])
    assert cluster.clock.seconds == about(seconds)


def test_a_failure_stops_its_workload_and_max_failures_halt_the_run():
    broken = {"at": ["a1", "a1"], "broken": True}
    ran = cluster_of({"a": broken, "b": broken, "c": PAIRED}, limits={"maxFailures": 2}).run()
    assert (ran.result, ran.outcomes) == ("Halted", {"a-0": "NotReady", "b-0": "NotReady"})
    assert ran.stays == {"a-1": "WorkloadUnsettled", "b-1": "WorkloadUnsettled", "c-0": "LimitReached"}
    assert ran.message.startswith("2 moves went wrong (limits.maxFailures). The last: b-0-new did not become Ready")


def test_a_landing_that_is_no_better_counts_as_a_failure():
    cluster = cluster_of({"a": {"at": ["a1", "a1"]}, "b": PAIRED}, limits={"maxFailures": 1})
    cluster.lands_on["a"] = "a1"
    ran = cluster.run()
    assert (ran.result, ran.landed) == ("Halted", {"a-0": "a1"})
    assert ran.stays == {"a-1": "WouldReturn", "b-0": "LimitReached"}


def test_errors_of_the_eviction_api_count_as_failures():
    cluster = cluster_of(dict.fromkeys("abcd", PAIRED))
    cluster.answer = lambda name: Answer("error", "A webhook is down.")
    assert (cluster.run().result, cluster.asked) == ("Halted", ["a-0", "b-0", "c-0"])


def test_a_missing_permission_fails_the_run_at_once():
    cluster = cluster_of(dict.fromkeys("ab", PAIRED))
    cluster.answer = lambda name: Answer("forbidden", "No permission.")
    ran = cluster.run()
    assert (ran.result, ran.message, cluster.asked) == ("Failed", "No permission.", ["a-0"])


def test_nodes_that_fail_in_mid_run_halt_it():
    cluster = cluster_of(dict.fromkeys("ab", PAIRED), {"a1": TAINTED, "a2": {}, "b1": TAINTED, "b2": TAINTED})

    def lose_a_zone():
        for name in ("b1", "b2"):
            cluster.patch("Node", name, NOT_READY)

    ran = cluster.run({"evicted": lose_a_zone})
    assert (ran.result, ran.outcomes, ran.stays) == ("Halted", {"a-0": "Ready"}, {"b-0": "LimitReached"})
    assert ran.message.startswith("2 of 4 nodes are not Ready")


def test_three_plans_in_a_row_that_lead_to_no_request_halt_the_run():
    cluster = cluster_of({"web": PAIRED})

    class Flapping(Watcher):
        def say(self, message, level=None):
            super().say(message)
            if message.startswith("Planned"):
                cluster.patch("Node", "a2", {"spec": {"unschedulable": True}})
                cluster.clock.after(0.1, lambda: cluster.patch("Node", "a2", {"spec": {"unschedulable": False}}))

    ran = cluster.run(watcher=Flapping())
    assert (ran.result, ran.message) == ("Halted", "The cluster changes faster than moves can be checked.")
    assert (ran.watcher.lines.count("Planned 1 move."), cluster.asked) == (3, [])


@pytest.mark.parametrize(("leaves", "outcome"), [(False, "Ready"), (True, "Unknown")])
def test_a_stop_starts_no_other_move_and_waits_for_this_one_unless_it_must_leave(leaves, outcome):
    watcher = Watcher({"evicted": lambda: setattr(watcher, "reason_to_stop", "It is morning.")})
    watcher.leaves = leaves
    ran = cluster_of(dict.fromkeys("ab", PAIRED)).run(watcher=watcher)
    assert (ran.result, ran.outcomes, ran.stays) == ("Stopped", {"a-0": outcome}, {"b-0": "LimitReached"})


def test_the_caller_has_the_last_word_after_the_record_is_stored():
    cluster = cluster_of({"web": PAIRED})
    stored = []

    class AtTheLastMoment(Watcher):
        def stop(self, *, ask_server=False):
            if ask_server:
                stored.append(cluster.moves["web-0"].status.phase)
                self.reason_to_stop = "The Lease is lost."
            return super().stop()

    ran = cluster.run(watcher=AtTheLastMoment())
    assert (ran.result, ran.message, cluster.asked, stored) == ("Stopped", "The Lease is lost.", [], ["Evicting"])
    assert (cluster.moves["web-0"].status.outcome, cluster.moves["web-0"].requests) == ("NotEvicted", 0)


@pytest.mark.parametrize("surge", [False, True])
def test_a_pod_whose_record_cannot_be_stored_stays_and_other_namespaces_go_on(surge):
    class Refusing(MoveStore):
        def save(self, moves):
            if moves[0].namespace == "shop":
                raise ApiError("A quota says no.", 403)
            return super().save(moves)

    shop = PAIRED | {"namespace": "shop"}
    cluster = cluster_of({"a": shop, "b": shop, "c": PAIRED}, surge={"enabled": surge})
    cluster.store = Refusing()
    patched = []
    cluster.on_patch = patched.append
    ran = cluster.run()
    assert (ran.result, cluster.asked, patched) == ("Halted", ["c-0"], ["c-0"] * surge)
    assert ran.stays == {"a-0": "NotRecorded", "b-0": "NotRecorded"}
    assert ran.why["a-0"].endswith("a move starts only once its PodMove is stored, and that failed. A quota says no.")


def test_moves_are_reconciled_while_a_plan_is_being_made():
    cluster = cluster_of({"web": {"at": ["a1"]}}, surge={"enabled": True}, settleTime="30s")
    plans = []

    def slowly(future, seconds):
        """The second plan lasts until the original has been evicted."""
        future.exception()
        plans.extend({future} - set(plans))
        cluster.clock.sleep(seconds)
        return len(plans) != 2 or bool(cluster.asked)

    cluster.clock.wait_for = slowly
    assert cluster.run().outcomes == {"web-0": "Ready"}
    assert cluster.asked_at("web-0") == about(40.5)


def test_a_pod_that_takes_a_day_to_stop_holds_no_run_up_for_longer_than_its_bound(monkeypatch):
    monkeypatch.setattr(fake_cluster, "GRACE_SECONDS", 86400)
    workloads = {"db": {"at": ["a1", "a1", "a2"], "kind": "StatefulSet"}}
    cluster = FakeCluster(taint_case(workloads, waitTimeout="60s"), stop_seconds=86400)
    ran = cluster.run()
    assert (ran.result, ran.outcomes, ran.stays) == ("Completed", {"db-0": "Unknown"}, {"db-1": "WorkloadUnsettled"})
    assert (cluster.clock.seconds < 2 * 60 + 15 * 60 + 60, cluster.store.load_open()) == (True, [])
