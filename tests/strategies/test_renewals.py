import pytest

from tests.support.offline_plans import planned

ONE = {"a1": {}}


def status(phase="Running", restarts=0, init=False, **state):
    container = {"name": "main", "restartCount": restarts, "state": state}
    return {"status": {"phase": phase, "initContainerStatuses" if init else "containerStatuses": [container]}}


CRASHING = status(restarts=9, waiting={"reason": "CrashLoopBackOff"})
FAILED = status("Failed", terminated={"reason": "OOMKilled", "exitCode": 137})


def test_old_pods_are_replaced_oldest_first_even_on_the_same_node():
    workloads = {
        name: {"at": ["a1", "a1"], "age": age} for name, age in [("new", 3600), ("old", 7201), ("older", 9000)]
    }
    plan = planned(ONE, workloads, {"podLifetime": {"maxAge": "2h"}})
    assert list(plan.moves.items()) == [(pod, "a1") for pod in ("older-0", "older-1", "old-0", "old-1")]


def test_a_running_pods_replacement_must_fit_somewhere():
    web = {"web": {"at": ["a1", "a1"], "cpu": 2}}
    old = {"podLifetime": {"maxAge": "1h"}}
    assert planned(ONE, web, old) == {"web-0": "a1", "web-1": "a1"}
    assert planned({"a1": {"cordoned": True}}, web, old) == {"web-0": "NoNodeFits", "web-1": "NoNodeFits"}


@pytest.mark.parametrize(
    ("settings", "chosen"),
    [
        ({"states": ["CrashLoopBackOff"]}, True),
        ({"states": ["Pending"]}, False),
        ({"states": ["CrashLoopBackOff"], "maxAge": "2d"}, False),
        ({"states": ["CrashLoopBackOff"], "ownerKinds": ["StatefulSet"]}, False),
        ({"states": ["CrashLoopBackOff"], "excludeOwnerKinds": ["ReplicaSet"]}, False),
        ({"conditions": [{"type": "Ready", "status": "False", "minAge": "1h"}]}, True),
        ({"conditions": [{"type": "Ready", "status": "False", "minAge": "2d"}]}, False),
        ({"exitCodes": [1]}, False),
    ],
)
def test_all_the_filters_of_pod_lifetime_must_pass(settings, chosen):
    web = {"at": ["a1", "a1"], "unready": [1], "pods": {1: CRASHING}}
    assert planned(ONE, {"web": web}, {"podLifetime": settings}) == ({"web-1": "a1"} if chosen else {})


def test_age_alone_removes_no_finished_pod():
    job = {"job": {"at": ["a1"], "kind": "Job", "pod": status("Succeeded")}}
    assert planned(ONE, job, {"podLifetime": {"maxAge": "1h"}}) == {}
    assert planned(ONE, job, {"podLifetime": {"maxAge": "1h", "states": ["Succeeded"]}}) == {"job-0": None}


@pytest.mark.parametrize(
    ("pod", "settings", "chosen"),
    [
        (CRASHING, {"threshold": 9}, True),
        (CRASHING, {"threshold": 10}, False),
        (CRASHING, {"threshold": 9, "states": ["ImagePullBackOff"]}, False),
        (status(restarts=9, init=True), {"threshold": 9}, False),
        (status(restarts=9, init=True), {"threshold": 9, "initContainers": True}, True),
    ],
)
def test_restarts(pod, settings, chosen):
    web = {"at": ["a1", "a1"], "pods": {1: pod}}
    assert planned(ONE, {"web": web}, {"restarts": settings}) == ({"web-1": "a1"} if chosen else {})


def test_broken_pods_go_although_they_unsettle_their_workload():
    web = {"at": ["a1", "a1", "a1"], "unready": [0, 1, 2], "pod": CRASHING}
    solo = {"at": ["a1"], "unready": [0], "pod": CRASHING}
    plan = planned(ONE, {"web": web, "solo": solo}, {"restarts": {"threshold": 5}})
    assert plan == dict.fromkeys(["solo-0", "web-0", "web-1", "web-2"], "a1")


def test_a_pod_that_serves_does_not():
    web = {"at": ["a1", "a1"], "unready": [1], "pods": {0: status(restarts=9)}}
    assert planned(ONE, {"web": web}, {"restarts": {"threshold": 5}}) == {"web-0": "WorkloadUnsettled"}


@pytest.mark.parametrize(
    ("job", "settings", "fates"),
    [
        ({}, {}, {"job-0": None}),
        ({"budgets": [{"maxUnavailable": 0}]}, {"reasons": ["OOMKilled"], "exitCodes": [137]}, {"job-0": None}),
        ({"age": 3000}, {}, {}),
        ({}, {"reasons": ["Evicted"]}, {}),
        ({}, {"exitCodes": [1]}, {}),
        ({}, {"excludeOwnerKinds": ["Job"]}, {}),
        ({"kind": "Pod"}, {}, {"job-0": "Protected"}),
    ],
)
def test_failed_pods_need_no_replacement(job, settings, fates):
    given = {"at": ["a1"], "kind": "Job", "pod": FAILED, **job}
    assert planned({"a1": {"cordoned": True}}, {"job": given}, {"failedPods": settings}) == fates
