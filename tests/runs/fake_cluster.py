"""A cluster and a clock that a test controls, for a run's own logic: pacing, time-outs, halting and crashes.

It acts out only what every controller does after an eviction, and when a pod leaves its ReplicaSet or comes back.
How Kubernetes really behaves is tested on the real one.
"""

import heapq
from collections import Counter
from datetime import timedelta
from itertools import count
from types import SimpleNamespace

import msgspec

from resettle.clock import Clock
from resettle.cluster.eviction import Answer
from resettle.model.builder import SnapshotBuilder
from resettle.model.delta import Delta
from resettle.model.kinds import KINDS
from resettle.model.meta import DELETION_COST
from resettle.model.selectors import parse_selector
from resettle.model.taints import STEERING_KEY, steering_taint_until
from resettle.moves.stores import MoveStore
from resettle.runs.events import RunEvents
from resettle.runs.results import carry_out
from resettle.runs.run import LiveRun
from resettle.runs.session import Session, leaving_in_order
from resettle.scheduler.scheduler import Scheduler
from tests.runs.live_runs import Ran, Watcher
from tests.support.objects import WORKLOAD, merged, taint, timestamp
from tests.support.offline_plans import policy_of
from tests.support.snapshots import NOW, DisruptionController, objects_of, snapshot_of
from tests.support.workloads import is_ready

GRANTED = Answer("evicted")
GRACE_SECONDS = 30
POD_SECURITY = 'pods "a-x" is forbidden: violates PodSecurity "restricted:latest"'
_UNSCHEDULABLE = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}


class FakeClock(Clock):
    """Time passes only in `sleep`, which does whatever falls due."""

    def __init__(self):
        self.seconds = 0.0
        self._due = []
        self._order = count()

    def monotonic(self):
        return self.seconds

    def now(self):
        return NOW + timedelta(seconds=self.seconds)

    def sleep(self, seconds):
        end = self.seconds + seconds
        assert end < 7200, "The run does not end."
        while self._due and self._due[0][0] <= end:
            self.seconds, _, action = heapq.heappop(self._due)
            action()
        self.seconds = end

    def wait_for(self, future, seconds):
        future.exception()
        return True

    def after(self, seconds, action):
        heapq.heappush(self._due, (self.seconds + seconds, next(self._order), action))


class FakeCluster:
    """The replacement of web-0 is web-0-new, or web-0 again in a StatefulSet. Surges make web-0-new1, and so on."""

    def __init__(self, case, stop_seconds=1, schedule_seconds=0.5, start_seconds=10):
        self.case = case
        self.clock = FakeClock()
        self.stop_seconds = stop_seconds
        self.schedule_seconds = schedule_seconds
        self.start_seconds = start_seconds
        self.problem = None
        self.answer = lambda name: GRANTED  # A pod that is not granted stays, unless the test calls `terminate`.
        self.lands_on = {}  # By workload, in place of the best node. None is no node; a list is used in turn.
        self.never_replaced = set()
        self.scale_ups = {}  # What the autoscalers' events would tell.
        self.on_confirm = lambda kind, key: None
        self.on_patch = lambda name: None  # It may raise.
        self.taints = []  # The nodes with our taint, after each change.
        self.requests = []  # For each eviction: the pod's name, and the second.
        self._broken = {name for name, given in case["workloads"].items() if given.get("broken")}
        self.store = MoveStore()
        self.runs = 0
        self.shares_lease = True  # Whether earlier runs had the same Lease.
        self._surges = Counter()
        self._objects = {(each["kind"], each["metadata"]["name"]): each for each in objects_of(case)}
        self._builder = SnapshotBuilder(snapshot_of(case))
        self._written = {}

    # What a run calls.

    def snapshot(self):
        copy = self._builder.snapshot.copy()
        copy.taken_at = self.clock.now()
        return copy

    def delta(self):
        written = self._written
        self._written = {}
        return Delta.of(self._builder.snapshot, written, self.clock.now())

    def pods_of(self, namespace):
        return [pod for pod in self._builder.snapshot.pods.values() if pod.namespace == namespace]

    def pods_owned_by(self, namespace, owner):
        pods = self.pods_of(namespace)
        return [pod for pod in pods if pod.owner and (pod.owner.uid, pod.owner.name) == (owner.uid, owner.name)]

    def pods_on(self, node):
        return [pod for pod in self._builder.snapshot.pods.values() if pod.node == node]

    def pod(self, key):
        return self._builder.snapshot.pods.get(key)

    def failed_creates(self, namespace, since):
        return {}

    def read_scale_ups(self):
        self._builder.snapshot.scale_ups |= self.scale_ups

    def wait(self, timeout):
        self.clock.sleep(timeout)
        return True

    def confirm(self, kind, key):
        self.on_confirm(kind, key)
        return self._builder.snapshot.table(kind).get(key)

    def confirm_all(self, objects):
        return [self.confirm(kind, key) for kind, key in objects]

    def evict(self, pod, grace):
        self.requests.append((pod.name, self.clock.seconds))
        answer = self.answer(pod.name)
        if answer is GRANTED:
            self.terminate(pod.name)
        return answer

    def watched(self, kind, key):
        return self._builder.snapshot.table(kind).get(key)

    def list_pods(self, namespace, selector):
        return [pod for pod in self.pods_of(namespace) if parse_selector(selector).matches(pod.labels)]

    def patch_pod(self, pod, metadata):
        self.on_patch(pod.name)
        before = self.find("Pod", pod.name)
        metadata = msgspec.to_builtins(metadata)
        owners = {each["uid"]: each for each in before["metadata"]["ownerReferences"]}
        for change in metadata.get("ownerReferences", []):
            owners[change["uid"]] = owners.get(change["uid"], {}) | change
        kept = [each for each in owners.values() if "$patch" not in each]
        self.patch("Pod", pod.name, {"metadata": metadata | {"ownerReferences": kept}})
        if len(kept) > len(before["metadata"]["ownerReferences"]):
            self.clock.after(0, lambda: self._release(before))
        elif "ownerReferences" in metadata:
            self.clock.after(0, lambda: self._adopt(pod.name))

    def taint(self, node, until):
        self._set_our_taint(node, [taint(str(steering_taint_until(until)))])

    def untaint(self, node, due_by):
        self._set_our_taint(node, [])

    def _set_our_taint(self, node, ours):
        self.on_patch(node)
        others = [each for each in self.find("Node", node)["spec"]["taints"] if each["key"] != STEERING_KEY]
        self.patch("Node", node, {"spec": {"taints": others + ours}})
        tainted = sorted(name for name, each in self._builder.snapshot.nodes.items() if each.steering_taint)
        if self.taints[-1:] != [tainted]:
            self.taints.append(tainted)

    def _release(self, original):
        name = original["metadata"]["name"]
        if original["metadata"]["namespace"] in self.case.get("closed", []):
            self.refuse_pods(_controller(original)["name"], POD_SECURITY)
        else:
            self._surges[name] += 1
            self.create_like(original, f"{name}-new{self._surges[name]}")

    def _adopt(self, name):
        """A ReplicaSet removes a pod that is not Ready first, then the cheapest, and then the original."""
        owner = _controller(self.find("Pod", name))
        self.refuse_pods(owner["name"], None)
        pods = [each for each in self.all_of("Pod") if _controller(each) == owner]
        pods = [each for each in pods if "deletionTimestamp" not in each["metadata"]]

        def rank(pod):
            metadata = pod["metadata"]
            return is_ready(pod), int(metadata["annotations"].get(DELETION_COST, 0)), metadata["name"] != name

        if len(pods) > self.find("ReplicaSet", owner["name"])["spec"]["replicas"]:
            self.terminate(min(pods, key=rank)["metadata"]["name"], is_replaced=False)

    # What a test calls.

    def run(self, when=None, watcher=None):
        watcher = watcher or Watcher(when)
        policy = policy_of(self.case)
        self.runs += 1
        name = f"run-{self.runs}"
        lease = SimpleNamespace(
            holder=name, is_taken=True, is_lost=False, problem=None, excludes=lambda holder: self.shares_lease
        )
        session = Session(self, self.clock, self.store, lease, watcher, RunEvents(None))
        with leaving_in_order(session):
            assert session.recover(lambda: None) == []
        report, _ = carry_out(session, LiveRun(session, policy, name, self.snapshot()), policy, name, self.clock.now())
        assert not watcher.when, f"The run never came to {list(watcher.when)}: {watcher.lines}"
        return Ran(report, watcher)

    @property
    def moves(self):
        """The stored PodMoves, by their pod's name. Of several for one pod, it is the last."""
        return {move.spec.pod: move for move in self.store.load()}

    @property
    def asked(self):
        return [name for name, _ in self.requests]

    def asked_at(self, name):
        return next(second for pod, second in self.requests if pod == name)

    def find(self, kind, name):
        return self._objects[kind, name]

    def all_of(self, kind):
        return [each for each in self._objects.values() if each["kind"] == kind]

    def patch(self, kind, name, patch):
        if (kind, name) in self._objects:
            self.put(merged(self._objects[kind, name], patch))

    def put(self, body):
        self._objects[body["kind"], body["metadata"]["name"]] = body
        key = self._builder.add_plain(KINDS[body["kind"]], body)
        self._written[body["kind"], key] = None
        if body["kind"] == "Pod":
            self._update_budgets()

    def delete(self, kind, name):
        namespace = self._objects.pop((kind, name))["metadata"].get("namespace", "default")
        key = f"{namespace}/{name}" if KINDS[kind].namespaced else name
        self._builder.remove(KINDS[kind], key)
        self._written[kind, key] = None

    def set_ready(self, name, ready):
        since = timestamp(self.clock.now())
        conditions = [{"type": "Ready", "status": str(ready), "lastTransitionTime": since}]
        self.patch("Pod", name, {"status": {"phase": "Running", "startTime": since, "conditions": conditions}})

    def terminate(self, name, is_replaced=True):
        original = self._objects["Pod", name]
        ends = self.clock.now() + timedelta(seconds=GRACE_SECONDS)
        self.patch("Pod", name, {"metadata": {"deletionTimestamp": timestamp(ends)}})
        self.clock.after(self.stop_seconds, lambda: self.delete("Pod", name))
        owners = original["metadata"].get("ownerReferences")
        is_detached = owners and _controller(original)["kind"] == "Deployment"
        if not owners or is_detached or not is_replaced or _workload(original) in self.never_replaced:
            return
        if original["metadata"]["namespace"] in self.case.get("closed", []):
            self.refuse_pods(owners[0]["name"], POD_SECURITY)
        elif owners[0]["kind"] == "StatefulSet":
            self.clock.after(self.stop_seconds, lambda: self.create_like(original, name))
        else:
            self.clock.after(0, lambda: self.create_like(original, f"{name}-new"))

    def refuse_pods(self, replica_set, message):
        """None ends it."""
        failure = {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": message}
        wanted = self._objects["ReplicaSet", replica_set]["spec"]["replicas"]
        status = (
            {"replicas": wanted - 1, "conditions": [failure]} if message else {"replicas": wanted, "conditions": []}
        )
        self.patch("ReplicaSet", replica_set, {"status": status})

    def create_like(self, original, name):
        created = timestamp(self.clock.now())
        metadata = {"name": name, "uid": f"uid-{name}-{self.clock.seconds}", "creationTimestamp": created}
        pod = merged(original, {"metadata": metadata, "spec": {"nodeName": None}, "status": None})
        self.put(pod | {"status": {"phase": "Pending"}})
        self.clock.after(self.schedule_seconds, lambda: self._schedule(name))

    def keep_trying(self, name):
        """Have the scheduler try a pod that is Pending from the start."""
        self.clock.after(0, lambda: self._schedule(name))

    def _schedule(self, name):
        if ("Pod", name) not in self._objects:
            return
        workload = _workload(self._objects["Pod", name])
        key = f"{self._objects['Pod', name]['metadata']['namespace']}/{name}"
        scheduler = Scheduler(self.snapshot())
        best = scheduler.nodes.named(scheduler.place(scheduler.state.snapshot.pods[key]).best)
        node = self.lands_on.get(workload, best[0] if best else None)
        if isinstance(node, list):
            node = node.pop(0)
        if node is None:
            if not self.pod(key).is_unschedulable:
                self.patch("Pod", name, {"status": _UNSCHEDULABLE})
            self.clock.after(5, lambda: self._schedule(name))
            return
        bound = {"type": "PodScheduled", "status": "True", "lastTransitionTime": timestamp(self.clock.now())}
        self.patch("Pod", name, {"spec": {"nodeName": node}, "status": {"conditions": [bound]}})
        self.clock.after(self.start_seconds, lambda: self.set_ready(name, workload not in self._broken))
        if seconds := self.case["workloads"][workload].get("failsAfter"):
            self.clock.after(self.start_seconds + seconds, lambda: self.set_ready(name, False))

    def _update_budgets(self):
        objects = [each for each in self._objects.values() if "uid" in each["metadata"]]
        for budget in (each for each in objects if each["kind"] == "PodDisruptionBudget"):
            self.put(budget | {"status": DisruptionController(objects).status(budget)})


def _workload(pod):
    return pod["metadata"]["annotations"][WORKLOAD]


def _controller(pod):
    return next((each for each in pod["metadata"].get("ownerReferences", []) if each.get("controller")), None)
