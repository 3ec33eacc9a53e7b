"""The cluster changes between the plan and the eviction, or during a move."""

import pytest

from tests.runs.live_runs import SHORT_WAIT, Watcher, run, taint_case
from tests.support.objects import item
from tests.support.offline_plans import containers
from tests.support.processes import until

CASE = taint_case({"web": {"at": ["a1", "a2"], "cpu": 1}})
DEPLOYMENT = "/apis/apps/v1/namespaces/default/deployments/web"
NOT_READY = {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}


def fill(plane, cpu="2500m"):
    plane.create(item("v1", "Pod", "hog", "default", spec=containers(main=cpu)["spec"] | {"nodeName": "a2"}))


def roll_out(plane):
    # Its new pod fits nowhere, so the rollout lasts.
    plane.call("PATCH", DEPLOYMENT, {"spec": {"template": {"spec": {"nodeSelector": {"next": "generation"}}}}})


def add_budget(plane):
    plane.create(item("policy/v1", "PodDisruptionBudget", "new", "default", spec={"selector": {}, "maxUnavailable": 0}))


def patching(path, patch):
    return lambda plane: plane.call("PATCH", path, patch)


OPT_OUT = {"metadata": {"annotations": {"resettle.dev/evict": "false"}}}
CHANGES = {
    "the destination fills": (fill, "NoNodeFits"),
    "the destination is cordoned": (patching("/api/v1/nodes/a2", {"spec": {"unschedulable": True}}), "NoNodeFits"),
    "the destination is lost": (patching("/api/v1/nodes/a2/status", NOT_READY), "WorkloadUnsettled"),
    "the source is lost": (patching("/api/v1/nodes/a1/status", NOT_READY), "Protected"),
    "a rollout starts": (roll_out, "WorkloadUnsettled"),
    "a budget appears": (add_budget, "DisruptionBudget"),
    "the pod opts out": (patching("/api/v1/namespaces/default/pods/web-0", OPT_OUT), "Protected"),
    "the taint is removed": (patching("/api/v1/nodes/a1", {"spec": {"taints": None}}), None),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_planned_move_is_checked_again(stage, name):
    staged, (change, reason) = stage(CASE), CHANGES[name]

    def act():
        change(staged.plane)
        staged.plane.wait_for_controllers()

    ran = run(staged, {"Planned": act})
    assert (ran.result, staged.eviction_requests()) == ("Completed", [])
    assert ran.stays == ({"web-0": reason} if reason else {})


def test_a_change_that_the_watch_has_not_shown_is_found_by_the_last_look(stage, proxy):
    staged = stage(CASE)

    def cordon_unseen():
        proxy.silence_watches("/nodes")
        staged.plane.call("PATCH", "/api/v1/nodes/a2", {"spec": {"unschedulable": True}})

    ran = run(staged, {"Planned": cordon_unseen}, kubeconfig=proxy.kubeconfig)
    assert (ran.stays, staged.eviction_requests()) == ({"web-0": "NoNodeFits"}, [])


def test_a_scale_down_that_is_still_unheeded_holds_the_move(stage):
    staged = stage(CASE)

    def scale_down():
        staged.plane.stop("kube-controller-manager")
        staged.plane.call("PATCH", DEPLOYMENT, {"spec": {"replicas": 1}})

    ran = run(staged, {"Planned": scale_down}, timeout=1)
    staged.plane.start_controllers()
    assert (ran.result, staged.eviction_requests()) == ("Completed", [])
    assert ran.stays == {"web-0": "WorkloadUnsettled"}


def test_a_scale_down_during_the_move_is_no_failure(stage):
    staged = stage(taint_case({"db": {"at": ["a2", "a1"], "kind": "StatefulSet"}}), stop_seconds=1)
    path = "/apis/apps/v1/namespaces/default/statefulsets/db"
    ran = run(staged, {"evicted": lambda: staged.plane.call("PATCH", path, {"spec": {"replicas": 1}})})
    assert (ran.result, ran.outcomes) == ("Completed", {"db-1": "Removed"})


class AtTheLastMoment(Watcher):
    """Acts when all checks are done and only the request is left."""

    def __init__(self, act):
        super().__init__()
        self.act = act

    def stop(self, *, ask_server=False):
        if ask_server:
            act, self.act = self.act, lambda: None
            act()


def test_a_namesake_is_never_evicted_in_its_predecessors_place(stage):
    staged = stage(taint_case({"db": {"at": ["a1", "a2"], "kind": "StatefulSet"}}))

    def recreate():
        staged.plane.call("DELETE", "/api/v1/namespaces/default/pods/db-0")
        until(lambda: staged.placement()["db"] == ["a2", "a2"], "the new db-0")

    ran = run(staged, watcher=AtTheLastMoment(recreate))
    assert staged.eviction_requests() == [("default/db-0", 409)]
    assert (ran.result, ran.moves, ran.report.run.evictions) == ("Completed", {}, {"gone": 1})


def test_a_replacement_that_the_scheduler_cannot_place_halts_the_run(stage):
    staged = stage(taint_case({"big": {"at": ["a1"], "cpu": 2}, "web": {"at": ["a1"]}}))

    def fill_and_tell():
        fill(staged.plane, "3")
        staged.plane.wait_for_controllers()

    ran = run(staged, watcher=AtTheLastMoment(fill_and_tell), timeout=SHORT_WAIT)
    assert (ran.result, ran.outcomes, ran.stays) == ("Halted", {"big-0": "Unschedulable"}, {"web-0": "LimitReached"})


def test_a_landing_that_mends_nothing_is_recorded_and_stops_its_workload(stage):
    nodes = {"a1": {}, "a2": {"labels": {"spot": "y"}}}
    web = {"at": ["a1", "a1"], "cpu": 1, "prefers": {"spot": "y"}}
    staged = stage(taint_case({"web": web}, nodes, strategies={"nodeAffinity": {"preferred": True}}))

    def fill_and_tell():
        fill(staged.plane, "4")
        staged.plane.wait_for_controllers()

    ran = run(staged, watcher=AtTheLastMoment(fill_and_tell))
    (move,) = ran.report.moves
    assert (move.to, move.outcome.landed, move.outcome.as_predicted, move.outcome.helped) == ("a2", "a1", False, False)
    assert ran.stays["web-1"] == "WouldReturn"
