import pytest

from tests.support.snapshots import snapshot_of


def asking(cpu, **more):
    return {"name": f"c{cpu}", "resources": {"requests": {"cpu": cpu}}, **more}


def pod_with(spec, status=None):
    case = {"workloads": {"web": {"at": ["a1"], "spec": spec, "pod": {"status": status or {}}}}}
    snapshot = snapshot_of(case)
    assert not snapshot.unreadable
    return snapshot.pods["default/web-0"]


SIDECAR = asking("2", restartPolicy="Always")


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        ({"containers": [asking("1"), asking("250m")]}, 1250),
        ({"containers": [asking("1")], "initContainers": [asking("3"), asking("2")]}, 3000),
        ({"containers": [asking("1")], "initContainers": [SIDECAR]}, 3000),
        ({"containers": [asking("1")], "initContainers": [SIDECAR, asking("4")]}, 6000),
        ({"containers": [asking("1")], "initContainers": [asking("4"), SIDECAR]}, 4000),
        ({"containers": [asking("1")], "overhead": {"cpu": "100m"}}, 1100),
        ({"containers": [asking("1")], "resources": {"requests": {"cpu": "5"}}, "overhead": {"cpu": "1"}}, 6000),
        ({"containers": [asking("400u"), asking("500u")]}, 1),
    ],
)
def test_what_a_pod_asks_of_a_node(spec, millicores):
    assert pod_with(spec).shape.requests == {"cpu": millicores}


def test_a_container_with_no_request_counts_for_scores_alone():
    shape = pod_with({"containers": [asking("1"), {"name": "bare"}]}).shape
    assert (shape.requests, shape.scoring_requests) == ({"cpu": 1000}, {"cpu": 1100, "memory": 400 * 2**20})


@pytest.mark.parametrize(
    ("granted", "reason", "held"), [("1", "Deferred", 2000), ("3", "", 3000), ("1", "Infeasible", 1000)]
)
def test_a_node_holds_the_larger_size_during_a_resize_that_can_happen(granted, reason, held):
    status = {
        "containerStatuses": [{"name": "c2", "resources": {"requests": {"cpu": granted}}}],
        "conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}],
    }
    pod = pod_with({"containers": [asking("2")]}, status)
    assert (pod.shape.requests["cpu"], pod.held.requests["cpu"]) == (2000, held)


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ({}, "BestEffort"),
        ({"requests": {"cpu": "1"}, "limits": {"cpu": "1"}}, "Burstable"),
        ({"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"cpu": "1000m", "memory": "1024Mi"}}, "Guaranteed"),
    ],
)
def test_quality_of_service(resources, expected):
    assert pod_with({"containers": [{"name": "main", "resources": resources}]}).shape.qos == expected
