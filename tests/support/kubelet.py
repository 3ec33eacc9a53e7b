"""One simulated kubelet for all nodes: it starts bound pods, ends deleted ones, and keeps count."""

import contextlib
import json
import threading
import time
from collections import Counter
from datetime import UTC, datetime

from tests.support.admin import FAILURES, ApiError
from tests.support.objects import WORKLOAD, timestamp
from tests.support.workloads import is_ready

__all__ = ["Kubelet", "is_ready", "is_unschedulable", "path", "workload"]


def workload(pod):
    return pod["metadata"].get("annotations", {}).get(WORKLOAD, "")


def path(pod):
    return "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])


def address_of(pod):
    """An endpoint needs one. Nothing is ever sent there."""
    return "10.{}.{}.{}".format(*bytes.fromhex(pod["metadata"]["uid"][:6]))


def is_unschedulable(pod):
    return any(condition.get("reason") == "Unschedulable" for condition in pod["status"].get("conditions", []))


class Kubelet:
    """Works from when it is made until it is closed. Pods that were bound before keep the status that they have.

    With `changes_only`, for a large cluster, it lists no pods and knows only those that change.
    """

    def __init__(self, plane, start_seconds=0.2, stop_seconds=0.1, changes_only=False):
        self.plane, self.start_seconds, self.stop_seconds = plane, start_seconds, stop_seconds
        self._list_path = "/api/v1/pods?fieldSelector=metadata.namespace=none" if changes_only else "/api/v1/pods"
        self.broken = set()  # Workloads whose new pods never become Ready.
        self.fails_after = {}  # For how many seconds the new pods of these workloads stay Ready.
        self.fewest_ready = {}  # The low point of each workload that is a key here.
        self.on_change = lambda: None
        self.pods = {}
        self.changed = time.monotonic()
        self._closed, self._response = threading.Event(), None
        self._handled = {
            ("_start", p["metadata"]["uid"]) for p in plane.items(self._list_path) if "nodeName" in p["spec"]
        }
        threading.Thread(target=self._follow, args=[self._list()], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._closed.set()
        with contextlib.suppress(*FAILURES, AttributeError, ValueError, RuntimeError):
            self._response.shutdown()

    def live(self):
        return [pod for pod in list(self.pods.values()) if "deletionTimestamp" not in pod["metadata"]]

    def ready(self):
        return Counter(workload(pod) for pod in self.live() if is_ready(pod))

    def _list(self):
        listed = self.plane.call("GET", self._list_path)
        self.pods = {pod["metadata"]["uid"]: pod for pod in listed["items"]}
        for pod in listed["items"]:
            self._observe("ADDED", pod)
        return listed["metadata"]["resourceVersion"]

    def _follow(self, version):
        while not self._closed.is_set():
            with contextlib.suppress(*FAILURES, ValueError):
                self._response = self.plane.watch("/api/v1/pods", version or self._list())
                with self._response:
                    for event in map(json.loads, self._response):
                        if self._closed.is_set() or event["type"] == "ERROR":
                            break
                        self._observe(event["type"], event["object"])
            version = None
            self._closed.wait(0.2)

    def _observe(self, change, pod):
        self.changed = time.monotonic()
        if change == "DELETED":
            self.pods.pop(pod["metadata"]["uid"], None)
        else:
            self.pods[pod["metadata"]["uid"]] = pod
            if "deletionTimestamp" in pod["metadata"]:
                self._once(self.stop_seconds, self._stop, pod)
            elif "nodeName" in pod["spec"]:
                self._once(self.start_seconds, self._start, pod)
        if (name := workload(pod)) in self.fewest_ready:
            self.fewest_ready[name] = min(self.fewest_ready[name], self.ready()[name])
        self.on_change()

    def _once(self, delay, action, pod):
        key = (action.__name__, pod["metadata"]["uid"])
        if key not in self._handled:
            self._handled.add(key)
            threading.Thread(target=self._persist, args=[delay, action, pod], daemon=True).start()

    def _persist(self, delay, action, pod):
        """Tries until the API server, which may be restarting, has given its answer."""
        while not self._closed.wait(delay):
            try:
                action(pod)
                return
            except FAILURES as error:
                if isinstance(error, ApiError) and error.status in (404, 409, 422):
                    return
            delay = 0.3

    def _start(self, pod):
        self.set_ready(pod, workload(pod) not in self.broken)
        if seconds := self.fails_after.get(workload(pod)):
            self._once(seconds, self._fail, pod)

    def _fail(self, pod):
        if workload(pod) in self.fails_after:
            self.set_ready(pod, False)

    def mend(self):
        """Every pod is Ready from now on."""
        self.broken, self.fails_after = set(), {}
        for pod in self.live():
            if "nodeName" in pod["spec"] and not is_ready(pod):
                self.set_ready(pod, True)

    def set_ready(self, pod, ready):
        now = timestamp(datetime.now(UTC))
        conditions = [
            {"type": "PodScheduled", "status": "True", "lastTransitionTime": now},
            {"type": "Ready", "status": str(ready), "lastTransitionTime": now},
        ]
        status = {"phase": "Running", "startTime": now, "conditions": conditions, "podIP": address_of(pod)}
        self.plane.call("PATCH", path(pod) + "/status", {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status})

    def _stop(self, pod):
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        self.plane.call("DELETE", path(pod), options)
