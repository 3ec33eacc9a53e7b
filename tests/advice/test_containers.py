from datetime import timedelta

import pytest

from tests.advice.advice_for import found, one
from tests.support.objects import item, timestamp
from tests.support.snapshots import NOW

AT = ["a1", "b1"]
BOTH = {"cpu": "1", "memory": "1Gi"}
PROBE = {"readinessProbe": {"tcpSocket": {"port": 80}}}


@pytest.mark.parametrize(
    ("web", "words"),
    [
        ({"container": {"resources": {}}}, "container main requests no cpu or memory"),
        ({"container": {"resources": {"requests": {"cpu": "1"}}}}, "container main requests no memory"),
        ({"cpu": 0}, "container main requests no cpu"),
        ({"spec": {"initContainers": [{"name": "mesh", "restartPolicy": "Always"}]}}, "container mesh requests no cpu"),
    ],
)
def test_missing_requests(web, words):
    finding = one("MissingRequests", {"web": {"at": AT} | web})
    assert finding.object == "default/Deployment/web"
    assert finding.message.startswith(f"In 2 pods, {words}")


@pytest.mark.parametrize(
    "web",
    [
        {"container": {"resources": {"limits": BOTH}}},
        {"container": {"resources": {}}, "spec": {"resources": {"requests": BOTH}}},
        {"spec": {"initContainers": [{"name": "migrate"}]}},
        {"container": {"resources": {}}, "kind": "DaemonSet"},
        {"container": {"resources": {}}, "pod": {"status": {"phase": "Succeeded"}}},
    ],
    ids=["limits", "pod-level requests", "an init container", "a DaemonSet", "finished"],
)
def test_requests_are_not_missing(web):
    assert found("MissingRequests", {"web": {"at": AT} | web}) == []


def metrics(*usages):
    return [
        item("metrics.k8s.io/v1beta1", "PodMetrics", f"web-{n}", "default", containers=[{"usage": BOTH | usage}])
        for n, usage in enumerate(usages)
    ]


@pytest.mark.parametrize(
    ("usages", "words"),
    [
        ([{"cpu": "20000000n"}, {"cpu": "50m"}], "requests 1 cpu and the busiest uses 50m"),
        ([{"memory": "3145728Ki"}, {"memory": "2Gi"}], "requests 1Gi memory and uses 2.5Gi on average"),
    ],
)
def test_requests_far_from_usage(usages, words):
    finding = one("RequestsFarFromUsage", {"web": {"at": AT} | BOTH}, objects=metrics(*usages))
    assert finding.object == "default/Deployment/web"
    assert words in finding.message
    assert "one sample of 2 pods" in finding.message


@pytest.mark.parametrize(
    ("web", "usages"),
    [
        ({}, [{"cpu": "300m"}, {"cpu": "300m"}]),
        ({}, [{"cpu": "1m"}, {"cpu": "900000000n"}]),
        ({"cpu": "100m"}, [{"cpu": "1m"}, {"cpu": "1m"}]),
        ({"cpu": "10m"}, [{"cpu": "50m"}, {"cpu": "50m"}]),
        ({"age": 60}, [{"cpu": "3"}, {"cpu": "3"}]),
    ],
    ids=["near enough", "a busy leader", "little to spare", "little short", "warming up"],
)
def test_requests_near_usage(web, usages):
    assert found("RequestsFarFromUsage", {"web": {"at": AT} | BOTH | web}, objects=metrics(*usages)) == []


def test_only_a_moved_workload_is_asked_for_a_probe():
    workloads = {"web": {"at": AT}, "unmoved": {"at": AT}, "probed": {"at": AT, "container": PROBE}}
    finding = one("NoReadinessProbe", workloads, moved=["web-0", "web-1", "probed-0"])
    assert finding.object == "default/Deployment/web"
    assert finding.message.startswith("The plan moves 2 pods")


def test_the_probe_of_an_injected_sidecar_does_not_count():
    web = {"at": AT, "pod": {"spec": {"containers": [{"name": "main"}, {"name": "mesh"} | PROBE]}}}
    assert one("NoReadinessProbe", {"web": web}, moved=["web-0"]).pods == 1


def restarted(times, minutes_ago=5, reason="Error", waiting=None):
    end = {"reason": reason, "exitCode": 2, "finishedAt": timestamp(NOW - timedelta(minutes=minutes_ago))}
    status = {"name": "main", "restartCount": times, "lastState": {"terminated": end}}
    return {"status": {"containerStatuses": [status | {"state": {"waiting": waiting and {"reason": waiting}}}]}}


@pytest.mark.parametrize(
    ("web", "words"),
    [
        ({"pod": restarted(2, waiting="CrashLoopBackOff")}, "2 times, and last ended with exit code 2"),
        ({"pod": restarted(9)}, "web-1 restarts too"),
        ({"pods": {1: restarted(9)}, "volume": "zone"}, "web-1 has restarted 9 times"),
        (
            {"pods": {1: restarted(1, reason="OOMKilled")}, "container": {"resources": {"limits": BOTH}}},
            "killed at its memory limit of 1Gi",
        ),
    ],
)  # fmt: skip
def test_crash_looping(web, words):
    assert words in one("CrashLooping", {"web": {"at": AT} | web}).message


@pytest.mark.parametrize(
    "web",
    [
        {"pod": restarted(2)},
        {"pod": restarted(90, minutes_ago=600, reason="OOMKilled")},
        {"pods": {1: restarted(9, waiting="CrashLoopBackOff")}},
    ],
    ids=["a few restarts", "long ago", "on one node only, where a move may help"],
)
def test_not_crash_looping(web):
    assert found("CrashLooping", {"web": {"at": AT} | web}) == []
