"""What planning has worked out, it does not work out again. These count calls, so the machine's speed plays no part."""

from collections import Counter

import pytest

from resettle.planning import search
from resettle.scheduler.scheduler import Scheduler
from tests.support.offline_plans import TAINTED, affinity, planned, term


def queued(count, **given):
    """Pending pods that differ only in their labels."""
    return {f"job{number}": {"at": ["-"], "kind": "Pod", **given} for number in range(count)}


@pytest.fixture
def filtered(monkeypatch):
    """The names of the pods that go through the scheduler's filters."""
    names = []
    real = Scheduler.filter

    def recording(scheduler, pod):
        names.append(pod.name)
        return real(scheduler, pod)

    monkeypatch.setattr(Scheduler, "filter", recording)
    return names


@pytest.mark.parametrize("job", [{"cpu": 64}, {"needs": {"gpu": "any"}}])
def test_queued_pods_that_fit_nowhere_are_tried_at_most_once_in_all(filtered, job):
    workloads = {f"web{number}": {"at": ["a1", "a2"]} for number in range(5)} | queued(40, **job)
    plan = planned({"a1": TAINTED, "a2": {}}, workloads, advice={"disabled": ["RoomCanBeMade", "NoRoom"]})
    assert plan == {f"web{number}-0": "a2" for number in range(5)}
    assert sum(name.startswith("job") for name in filtered) <= 1


def test_room_is_looked_for_once_for_pending_pods_that_are_alike(filtered):
    plan = planned({"a1": {}}, queued(40, cpu=64), {"pendingPods": {}})
    assert (set(plan.stays.values()), len(plan.stays), filtered) == ({"NoNodeFits"}, 40, ["job0-0"])


def test_a_queued_pod_that_differs_in_a_label_which_matters_is_tried_by_itself():
    nodes = {"a1": TAINTED, "a2": {"cpu": 2}}
    guard = {"at": ["a2"], "cpu": 0, "spec": affinity("podAntiAffinity", term("job0"))}
    workloads = {"web": {"at": ["a1"], "cpu": 2}, "guard": guard}
    assert planned(nodes, workloads | queued(1, cpu=1)) == {"web-0": "a2"}

    plan = planned(nodes, workloads | queued(2, cpu=1))
    assert plan == {"web-0": "NoNodeFits"}
    assert "default/job1-0 is Pending" in plan.why["web-0"]


def test_a_queued_pod_that_once_lost_its_room_to_another_is_tried_again():
    nodes = {"a1": TAINTED, "b1": {"cpu": 1}, "b2": {"cpu": 1, "labels": {"disk": "ssd"}}}
    workloads = {
        "first": {"at": ["a1"], "cpu": "50m", "needs": {"disk": "ssd"}},
        "second": {"at": ["a1"], "cpu": "500m"},
        "anywhere": {"at": ["-"], "cpu": "900m", "kind": "Job"},
        "choosy": {"at": ["-"], "cpu": "900m", "kind": "Job", "needs": {"disk": "ssd"}},
    }
    assert planned(nodes, workloads) == {"first-0": "b2", "second-0": "NoNodeFits"}


def test_queued_pods_that_are_alike_do_not_overtake_the_others():
    jobs = queued(3, cpu="300m") | {"job1": {"at": ["-"], "kind": "Pod", "cpu": "600m"}}
    workloads = {"web": {"at": ["a1"], "cpu": "300m"}} | jobs
    assert planned({"a1": TAINTED, "b1": {"cpu": 1}}, workloads) == {"web-0": "NoNodeFits"}


def test_a_queued_pod_waits_for_a_new_node_although_one_like_it_could_preempt():
    workloads = {
        "web": {"at": ["a1", "a1"], "cpu": "500m"},
        "filler": {"at": ["b1"], "cpu": "800m", "spec": {"priority": 5}},
        "guard": {"at": ["b1"], "spec": {"priority": 100} | affinity("podAntiAffinity", term("job1"))},
    }
    jobs = queued(2, cpu="500m", spec={"priority": 10})
    plan = planned({"a1": TAINTED, "b1": {"cpu": 1}}, workloads | jobs, autoscaler={"enabled": True})
    assert plan == {"web-0": "NoNodeFits", "web-1": "NoNodeFits"}
    assert "default/job1-0 already waits for a new node" in plan.why["web-0"]


def test_a_pod_is_judged_again_only_after_another_has_moved(monkeypatch):
    judged = Counter()
    real = search.judge

    def counting(simulation, pod, violations):
        judged[pod.name] += 1
        return real(simulation, pod, violations)

    monkeypatch.setattr(search, "judge", counting)
    workloads = {
        "huge": {"at": ["a1"], "cpu": 8},
        "moves": {"at": ["a1"], "cpu": 3},
        "too-late": {"at": ["a1"], "cpu": 2},
    }
    plan = planned({"a1": TAINTED | {"cpu": 16}, "a2": {}}, workloads)
    assert plan == {"huge-0": "NoNodeFits", "moves-0": "a2", "too-late-0": "NoNodeFits"}
    assert judged == {"huge-0": 2, "moves-0": 1, "too-late-0": 1}
