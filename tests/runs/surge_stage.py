"""A surge on the real control plane, with the endpoint-slice controller and the garbage collector at work."""

import contextlib
import json
import threading

from tests.runs.live_runs import taint_case
from tests.support.admin import FAILURES
from tests.support.kubelet import workload
from tests.support.objects import item
from tests.support.processes import until

SLICES = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"
DEPLOYMENT = "/apis/apps/v1/namespaces/default/deployments/solo"
SERVICE = item("v1", "Service", "solo", "default", spec={"selector": {"app": "solo"}, "ports": [{"port": 80}]})
ON = {"enabled": True}


def solo_case(given=None, **policy):
    """An only replica on a tainted node, behind a Service."""
    solo = {"at": ["a1"], "pod": {"status": {"podIP": "10.0.0.1"}}, **(given or {})}
    return taint_case({"solo": solo}, **{"surge": ON, **policy}) | {"objects": [SERVICE]}


class Endpoints:
    """Follows the ready endpoints of the Service, from when it has one."""

    def __init__(self, plane):
        def with_ready_endpoint():
            listed = plane.call("GET", f"{SLICES}?labelSelector=kubernetes.io/service-name=solo")
            return any(map(_ready_pods, listed["items"])) and listed

        listed = until(with_ready_endpoint, "the Service to have an endpoint")
        self._slices = {each["metadata"]["name"]: _ready_pods(each) for each in listed["items"]}
        self.history = [self.ready]
        self._response = plane.watch(SLICES, listed["metadata"]["resourceVersion"])
        threading.Thread(target=self._follow, daemon=True).start()

    @property
    def ready(self):
        return sorted(name for names in list(self._slices.values()) for name in names)

    def close(self):
        with contextlib.suppress(*FAILURES, ValueError, RuntimeError):
            self._response.shutdown()

    def _follow(self):
        with contextlib.suppress(*FAILURES, ValueError):
            for event in map(json.loads, self._response):
                gone = event["type"] == "DELETED"
                self._slices[event["object"]["metadata"]["name"]] = [] if gone else _ready_pods(event["object"])
                self.history.append(self.ready)


def _ready_pods(endpoint_slice):
    endpoints = endpoint_slice.get("endpoints") or []
    return [each["targetRef"]["name"] for each in endpoints if each["conditions"].get("ready")]


def pods_at_rest(staged, count):
    """The pods of solo by name, once there are just that many, all Ready. None may have a mark or lack an owner."""

    def all_ready():
        pods = [pod for pod in list(staged.kubelet.pods.values()) if workload(pod) == "solo"]
        return len(pods) == staged.kubelet.ready()["solo"] == count

    staged.plane.wait_for_controllers()
    until(all_ready, f"solo to have {count} pods")
    assert staged.leftovers() == []
    assert staged.deletions() == 0
    return {
        pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in staged.kubelet.live() if workload(pod) == "solo"
    }
