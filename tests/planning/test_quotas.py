"""Whether a ResourceQuota would admit a replacement, as the real API server answers."""

from tests.support.admin import ApiError, path_of
from tests.support.objects import item, template
from tests.support.offline_plans import PAIR, planned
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


def test_a_pod_moves_just_if_the_server_would_admit_its_replacement(plane):
    quota = item("v1", "ResourceQuota", "team", "default", spec={"hard": HARD})
    plane.create(quota)
    plane.call("PATCH", f"{path_of(quota)}/status", {"status": STATUS})

    def refusal(name):
        pod = item("v1", "Pod", name, "default", spec=template(name, {"spec": SPECS[name]})["spec"])
        try:
            plane.call("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod)
        except ApiError as error:
            return str(error)
        return ""

    def fate(name):
        plan = planned(PAIR, {name: {"at": ["a1"], "spec": SPECS[name]}}, objects=[quota | {"status": STATUS}])
        return (plan.moves | plan.stays)[f"{name}-0"]

    until(lambda: "exceeded quota" in refusal("too-large"), "admission to see the quota")
    assert [name for name in SPECS if "quota" not in refusal(name)] == ADMITTED
    assert {name: fate(name) for name in SPECS} == {name: "a2" if name in ADMITTED else "Protected" for name in SPECS}
