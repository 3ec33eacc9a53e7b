"""A live run that makes room, by a fake clock. tests/cases/room.yaml has those on the real control plane."""

import json
from datetime import timedelta

import pytest

from tests.planning.test_room import BOTH, FIXED, GPU, PAIR, SCATTERED, gpus, scattered
from tests.runs.fake_cluster import FakeCluster
from tests.runs.live_runs import Watcher, plan, run
from tests.support.objects import item, timestamp
from tests.support.snapshots import NOW

ONLY_A1 = {"at": ["-"], "needs": {"host": "a1"}}
TWO_MOVES = {"first": {"at": ["a1"], "cpu": 1}, "second": {"at": ["a1"], "cpu": 1}, "large": ONLY_A1 | {"cpu": 4}}
PLAIN = {"surge": {"enabled": False}, "protect": {"onlyReplica": False}}


def case_of(workloads, nodes=PAIR, **policy):
    return {"nodes": nodes, "workloads": workloads, "policy": {"strategies": {"pendingPods": {}}} | BOTH | policy}


def cluster(workloads, nodes=PAIR, tries=("large-0",), policy=None, **delays):
    """The scheduler keeps trying the pods that it `tries`."""
    fake = FakeCluster(case_of(workloads, nodes, **policy or {}), **delays)
    for name in tries:
        fake.keep_trying(name)
    return fake


def node_of(fake, name):
    return fake.find("Pod", name)["spec"].get("nodeName")


@pytest.mark.parametrize("policy", [{}, PLAIN], ids=["surge", "eviction"])
def test_the_move_is_done_once_the_pod_is_bound_and_its_node_is_tainted_until_then(policy):
    fake = cluster(TWO_MOVES, policy=policy, stop_seconds=25)
    tainted_when_bound = []
    ran = fake.run({"is bound to a1": lambda: tainted_when_bound.extend(fake.taints)})
    assert (ran.outcomes, ran.stays, ran.result) == ({"first-0": "Ready", "second-0": "Ready"}, {}, "Completed")
    assert fake.moves["second-0"].status.message.endswith("The Pending pod large-0 is bound to a1.")
    assert (tainted_when_bound, fake.taints[-1], node_of(fake, "large-0")) == ([["a1"]], [], "a1")
    assert [(goal.code, goal.before, goal.after) for goal in ran.report.goals] == [("PendingPods", 1, 0)]


def test_a_pod_that_is_not_bound_is_backed_off_from_for_twice_as_long_each_time():
    workloads = {f"app{number}": {"at": ["a1"], "cpu": 1} for number in range(4)} | {"large": ONLY_A1 | {"cpu": 1}}
    fake = cluster(workloads, tries=(), policy={"backOff": {"initial": "10m"}})

    def take_the_room():
        thief = item("v1", "Pod", f"thief-{fake.runs}", "default", spec=fake.find("Pod", "app3-0")["spec"])
        fake.put(thief | {"status": {"phase": "Running"}})

    for minutes, moved in ((10, "app0-0"), (20, "app1-0")):
        ran = fake.run({"Waiting for the scheduler": take_the_room})
        assert (ran.outcomes, ran.stays, ran.damage) == ({moved: "NotBound"}, {"large-0": "BackingOff"}, {})
        status = fake.moves[moved].status
        assert (status.phase, ran.report.blocked[0].until) == (
            "Failed",
            status.finished_at + timedelta(minutes=minutes),
        )
        assert status.message.endswith("But the Pending pod large-0 was not bound to a1 within 30s.")
        assert [remedy.snippet for remedy in ran.report.remedies] == [
            f"resettle resume default/Deployment/{moved[:-2]}\n"
        ]
        assert not fake.run().moves
        fake.clock.sleep(60 * minutes)


def test_an_equal_pod_may_get_the_room_and_the_first_is_served_next():
    nodes = PAIR | {"a3": {"cpu": 2}, "a4": {"cpu": 2}}
    workloads = {"left": {"at": ["a1"], "cpu": 2}, "right": {"at": ["a2"], "cpu": 2}}
    workloads |= {"large": {"at": ["-"], "cpu": 3}, "later": {"at": ["-"], "cpu": 3, "age": 100}}
    fake = cluster(workloads, nodes, tries=("later-0", "large-0"))
    ran = fake.run()
    assert (ran.outcomes, ran.stays) == ({"left-0": "Ready", "right-0": "Ready"}, {})
    assert (node_of(fake, "later-0"), node_of(fake, "large-0")) == ("a1", "a2")


def test_the_run_plans_again_when_an_equal_pod_has_taken_the_room_and_so_needs_no_more_moves():
    nodes = {f"a{number}": {"resources": {GPU: "4"}} for number in range(1, 7)}
    workloads = {"serve": {"at": sorted([*nodes] * 2), **gpus(1)}, "train": {"at": ["-"] * 3, **gpus(4)}}
    fake = cluster(workloads, nodes, tries=("train-1", "train-0", "train-2"))
    ran = fake.run()
    assert (list(ran.outcomes), ran.stays) == ([f"serve-{number}" for number in range(6)], {})
    assert [node_of(fake, f"train-{number}") for number in range(3)] == ["a2", "a1", "a3"]


def test_the_second_move_of_a_chain_waits_until_the_first_pod_is_gone():
    nodes = {"a1": {}, "a2": {"cpu": 3}, "a3": {"cpu": 1}}
    workloads = {"middle": {"at": ["a1"], "cpu": "2500m"}, "small": {"at": ["a2"], "cpu": 1}}
    fake = cluster(workloads | {"large": ONLY_A1 | {"cpu": 4}}, nodes, policy={"waitTimeout": "15s"}, stop_seconds=28)
    ran = fake.run()
    assert (ran.landed, ran.stays, node_of(fake, "large-0")) == ({"small-0": "a3", "middle-0": "a2"}, {}, "a1")
    assert fake.asked_at("middle-0") > fake.asked_at("small-0") + 28


def test_no_pod_moves_once_a_later_one_cannot():
    fake = cluster(TWO_MOVES)
    ran = fake.run({"Planned 2 moves": lambda: fake.patch("Pod", "second-0", {"metadata": FIXED})})
    assert (ran, fake.asked, fake.taints) == ({"large-0": "Protected"}, [], [])


@pytest.mark.parametrize("broken", ["first", "second"])
def test_if_one_surge_fails_the_others_are_taken_back_too(broken):
    fake = cluster(TWO_MOVES | {broken: TWO_MOVES[broken] | {"broken": True}})
    ran = fake.run()
    assert (fake.asked, sorted(each.pod for each in ran.report.taken_back)) == ([], ["first-0", "second-0"])
    assert (ran.stays["large-0"], ran.result, fake.taints[-1]) == ("TakenBack", "Completed", [])


def test_a_plain_eviction_waits_until_the_moves_before_it_are_over():
    workloads = TWO_MOVES | {name: TWO_MOVES[name] | {"at": ["a1", "a3"]} for name in ("first", "second")}
    fake = cluster(workloads, PAIR | {"a3": {"cpu": 2}}, policy=PLAIN | {"settleTime": "30s"})
    assert fake.run().outcomes == {"first-0": "Ready", "second-0": "Ready"}
    assert fake.moves["second-0"].spec.started_at >= fake.moves["first-0"].status.finished_at


@pytest.mark.parametrize("patch", [{"spec": {"nodeName": "a2"}}, {"metadata": {"deletionTimestamp": timestamp(NOW)}}])
def test_a_surge_is_taken_back_once_the_pod_no_longer_waits(patch):
    fake = cluster(SCATTERED, tries=())
    fake.clock.after(5, lambda: fake.patch("Pod", "large-0", patch))
    (entry,) = fake.run().report.taken_back
    assert (entry.pod, fake.asked, "has found a node, or is gone" in entry.message) == ("left-0", [], True)


def test_neither_a_small_pod_that_is_bound_nor_one_that_terminates_hides_that_the_pod_was_not():
    slow = {"at": ["a1"], "cpu": "10m", "pod": {"metadata": {"deletionTimestamp": timestamp(NOW + timedelta(hours=1))}}}
    fake = cluster(scattered(slow=slow, tiny={"at": ["-"], "needs": {"host": "a1"}}), tries=())
    ran = fake.run({"Waiting for the scheduler": lambda: fake.keep_trying("tiny-0")})
    assert (ran.outcomes, node_of(fake, "tiny-0"), fake.clock.seconds < 120) == ({"left-0": "NotBound"}, "a1", True)


@pytest.mark.parametrize("change", ["deleted", "announced"])
def test_no_pod_moves_once_the_room_is_not_needed(change):
    fake = cluster(scattered(large={"age": 10}), tries=())
    uid = fake.pod("default/large-0").uid
    act = {"deleted": lambda: fake.delete("Pod", "large-0"), "announced": lambda: fake.scale_ups.update({uid: NOW})}
    ran = fake.run({"Waiting 20s for default/large-0": act[change]})
    assert (ran, fake.asked) == ({"large-0": "Waiting"} if change == "announced" else {}, [])


def test_a_run_waits_out_a_short_min_wait_but_not_a_long_one():
    fake = cluster(scattered(large={"age": 5}), policy={"strategies": {"pendingPods": {"minWait": "5m"}}})
    assert (fake.run(), fake.clock.seconds < 5) == ({"large-0": "Waiting"}, True)
    fake = cluster(scattered(large={"age": 5}))
    assert fake.run().outcomes == {"left-0": "Ready"}
    assert fake.moves["left-0"].spec.started_at >= NOW + timedelta(seconds=25)


def test_no_other_move_starts_until_the_pod_is_bound():
    nodes = PAIR | {"b1": {"taints": ["retiring:NoSchedule"]}}
    policy = {"strategies": {"pendingPods": {}, "nodeTaints": {}}}
    fake = cluster(scattered(other={"at": ["b1"]}), nodes, policy=policy, stop_seconds=20)
    assert fake.run().outcomes == {"left-0": "Ready", "other-0": "Ready"}
    assert fake.moves["other-0"].spec.started_at >= fake.moves["left-0"].status.finished_at


def test_a_run_that_is_stopped_while_it_waits_leaves_nothing_behind_and_the_next_ends_the_move():
    fake = cluster(SCATTERED, stop_seconds=20)
    watcher = Watcher()

    def stop():
        watcher.reason_to_stop = "Enough."
        watcher.leaves = True

    watcher.when = {"Waiting for the scheduler": stop}
    ran = fake.run(watcher=watcher)
    assert (ran.result, ran.message, ran.stays) == ("Stopped", "Enough.", {"large-0": "LimitReached"})
    assert (fake.moves["left-0"].status.phase, fake.taints[-1]) == ("Binding", [])
    assert (fake.run(), fake.moves["left-0"].status.outcome) == ({}, "Ready")


def test_the_record_does_not_name_another_team_s_pod():
    fake = cluster(scattered(large={"namespace": "lab"}))
    fake.run()
    move = fake.moves["left-0"]
    assert "large-0" not in repr((move.status, move.spec.violation))
    assert move.status.message.endswith("A Pending pod of another namespace is bound to a1.")


def test_on_a_cluster_an_autoscaler_s_event_is_read_and_a_pod_that_is_not_bound_is_backed_off_from(stage, tmp_path):
    staged = stage(case_of(SCATTERED, strategies={"pendingPods": {"minWait": "0s"}}))
    plane = staged.plane
    staged.settle()
    pod = plane.call("GET", "/api/v1/namespaces/default/pods/large-0")["metadata"]
    about = {"kind": "Pod", "namespace": "default", "name": "large-0", "uid": pod["uid"]}
    now = timestamp(plan(staged).report.taken_at)
    plane.create(
        item("v1", "Event", "up", "default", involvedObject=about, reason="TriggeredScaleUp", lastTimestamp=now)
    )
    assert plan(staged).why == {"large-0": "default/large-0 stays Pending: an autoscaler is adding a node for it."}
    staged.run("snapshot", tmp_path / "saved.json")
    assert list(json.loads((tmp_path / "saved.json").read_text())["scaleUps"]) == [pod["uid"]]
    plane.call("DELETE", "/api/v1/namespaces/default/events/up")

    def take_the_room():
        container = {"name": "main", "image": "example.invalid/app:1", "resources": {"requests": {"cpu": "500m"}}}
        plane.create(item("v1", "Pod", "thief", "default", spec={"nodeName": "a1", "containers": [container]}))

    ran = run(staged, {"Moving default/left-0": take_the_room})
    assert (ran.outcomes, ran.stays) == ({"left-0": "NotBound"}, {"large-0": "BackingOff"})
    assert "made room in vain" in staged.run("resume", "default/Deployment/left").stdout
    assert "BackingOff" not in plan(staged).stays.values()
