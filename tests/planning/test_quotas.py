"""Whether a ResourceQuota and the rest of admission would take a replacement, as the real API server answers."""

import pytest

from tests.support.admin import ApiError, path_of
from tests.support.objects import item, template
from tests.support.offline_plans import PAIR, containers, planned
from tests.support.processes import until

HARD = {"limits.cpu": "2", "requests.memory": "1Gi"}
STATUS = {"hard": HARD, "used": {"limits.cpu": "0", "requests.memory": "0"}}


def container(name, cpu=None, memory="64Mi", **more):
    resources = {"requests": {"cpu": "10m"} | ({"memory": memory} if memory else {})}
    resources |= {"limits": {"cpu": cpu}} if cpu else {}
    return {"name": name, "image": "example.invalid/app:1", "resources": resources, **more}


SPECS = {
    "limited": {"containers": [container("main", "2")]},
    "too-large": {"containers": [container("main", "1"), container("other", "1500m")]},
    "unlimited": {"containers": [container("main")]},
    "half-limited": {"containers": [container("main", "1"), container("other")]},
    "no-memory": {"containers": [container("main", "1"), container("other", "1", memory=None)]},
    "zero-memory": {"containers": [container("main", "1", memory="0")]},
    "unlimited-init": {"containers": [container("main", "1")], "initContainers": [container("init")]},
    "init": {"containers": [container("main", "1")], "initContainers": [container("init", "2")]},
    "large-init": {"containers": [container("main", "1")], "initContainers": [container("init", "3")]},
    "large-sidecar": {
        "containers": [container("main", "1")],
        "initContainers": [container("proxy", "2", restartPolicy="Always")],
    },
    "pod-level": {"containers": [container("main")], "resources": {"limits": {"cpu": "2"}}},
    "large-pod-level": {"containers": [container("main", "1")], "resources": {"limits": {"cpu": "3"}}},
    "pod-level-memory": {"containers": [container("main")], "resources": {"requests": {"memory": "128Mi"}}},
}
ADMITTED = ["limited", "zero-memory", "init", "pod-level", "pod-level-memory"]


def refusal(plane, spec):
    pod = item("v1", "Pod", "web", "default", spec=template("web", {"spec": spec})["spec"])
    try:
        plane.call("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod)
    except ApiError as error:
        return str(error)
    return ""


@pytest.fixture
def quota(plane):
    quota = item("v1", "ResourceQuota", "team", "default", spec={"hard": HARD})
    plane.create(quota)
    plane.call("PATCH", f"{path_of(quota)}/status", {"status": STATUS})
    until(lambda: "exceeded quota" in refusal(plane, SPECS["too-large"]), "admission to see the quota")
    return quota | {"status": STATUS}


def test_a_pod_moves_just_if_the_server_would_admit_its_replacement(plane, quota):
    def fate(name):
        plan = planned(PAIR, {name: {"at": ["a1"], "spec": SPECS[name]}}, objects=[quota])
        return (plan.moves | plan.stays)[f"{name}-0"]

    assert [name for name in SPECS if "quota" not in refusal(plane, SPECS[name])] == ADMITTED
    assert {name: fate(name) for name in SPECS} == {name: "a2" if name in ADMITTED else "Protected" for name in SPECS}


RUNNING = {"containers": [container("main", "1")]}
# None of these changes what the scheduler sees.
TEMPLATE_CHANGES = {
    "limit-within-quota": ({"containers": [container("main", "2")]}, None),
    "limit-over-quota": ({"containers": [container("main", "3")]}, "has no room for its limits.cpu"),
    "pod-limit-over-quota": ({"resources": {"limits": {"cpu": "3"}}}, "has no room for its limits.cpu"),
    "priority-class": ({"priorityClassName": "usual"}, None),
    "missing-priority-class": ({"priorityClassName": "gone"}, "its PriorityClass gone is gone"),
    "runtime-class": ({"runtimeClassName": "runc"}, None),
    "missing-runtime-class": ({"runtimeClassName": "gone"}, "its RuntimeClass gone is gone"),
}
CLASSES = [
    item("scheduling.k8s.io/v1", "PriorityClass", "usual", value=0),
    item("node.k8s.io/v1", "RuntimeClass", "runc", handler="runc"),
]


def test_a_changed_template_is_admitted_by_its_own_spec_and_not_by_the_running_pod(plane, quota):
    for each in CLASSES:
        plane.create(each)
    both_classes = RUNNING | {"priorityClassName": "usual", "runtimeClassName": "runc"}
    until(lambda: not refusal(plane, both_classes), "admission to see the classes")

    for name, (change, why) in TEMPLATE_CHANGES.items():
        owner = {"spec": {"template": {"spec": change}}}
        web = {"at": ["a1"], "kind": "ReplicaSet", "spec": RUNNING, "owner": owner}
        plan = planned(PAIR, {"web": web}, objects=[quota, *CLASSES])
        assert bool(refusal(plane, RUNNING | change)) == bool(why), name
        assert plan == {"web-0": "Protected" if why else "a2"}, name
        assert not why or why in plan.why["web-0"], name


@pytest.mark.parametrize("field", ["priorityClassName", "runtimeClassName"])
@pytest.mark.parametrize("cpu", ["100m", "200m"])
def test_a_class_that_a_webhook_set_must_still_exist(field, cpu):
    pod = containers(main="100m")
    pod["spec"][field] = "gone"
    plan = planned(PAIR, {"web": {"at": ["a1"], "cpu": cpu, "pod": pod}}, objects=CLASSES)
    assert plan == {"web-0": "Protected"}
    assert "Class gone is gone" in plan.why["web-0"]
