"""What the soak does to the cluster and to the operators, at random."""

import contextlib
import signal
import threading
from functools import partial
from types import SimpleNamespace

from tests.operator.harness import EVICTION
from tests.support import faults
from tests.support.admin import ApiError
from tests.support.objects import taint
from tests.support.processes import until

NODES = ["a1", "a2", "b1", "b2", "c1", "c2"]
CASE = {
    # The large node outscores the others, so that some moves need steering.
    "nodes": {name: {} for name in NODES} | {"a2": {"cpu": 64, "memory": "256Gi"}},
    "workloads": {
        "web": {"at": NODES, "spread": [{"over": "zone"}]},
        "api": {"at": NODES[:4], "budgets": [{"maxUnavailable": 1}]},
        "cache": {"at": NODES[::2], "apart": "host"},
        "queue": {"at": NODES[::2], "volume": "zone"},
        "pinned": {"at": NODES[1::2], "volume": "node"},
        "protected": {"at": NODES[:3], "annotations": {"resettle.dev/evict": "false"}},
        "search": {"at": NODES, "namespace": "shop"},
        "orders": {"at": NODES, "namespace": "shop", "kind": "StatefulSet"},
        "mail": {"at": NODES[:2], "namespace": "shop"},
        "batch": {"at": NODES[:4], "cpu": 1, "memory": "4Gi", "namespace": "shop"},
        "cart": {"at": NODES[:1], "namespace": "shop"},
    },
}
LEASE_SECONDS = 6
KINDS = {"network": 24, "eviction": 6, "watch": 3, "change": 3, "freeze": 1, "restart": 2, "none": 4}
# These keep new pods from running, and last for several runs.
CAUSES = {"admission refuses": 3, "never Ready": 1, "fails late": 3}
NAMESPACES = ["default", "shop"]
REQUESTS = [
    ("GET", "/(pods|nodes|replicasets|poddisruptionbudgets|persistentvolumes)$"),
    ("GET", "/namespaces/default/"),
    ("WATCH", ""),
    ("*", "/deschedulerpolicies"),
    ("PUT", "/status$"),
    ("*", "/podmoves"),
    ("*", "/podmoves"),
    ("*", "/leases"),
    ("PATCH", "/pods/"),
    ("PATCH", "/pods/"),
    ("PATCH", "/nodes/"),
    ("*", "/events"),
    ("*", "/deschedulerruns"),
]
# At which the leader is killed or frozen, or a server restarts.
MOMENTS = [
    EVICTION,
    EVICTION,
    ("PATCH", "/pods/"),
    ("PATCH", "/pods/"),
    ("PATCH", "/nodes/"),
    ("PUT", "/status$"),
    ("PATCH", "/podmoves/"),
    ("GET", "/nodes$"),
]
# The leader is killed once just after it has stored each of these.
PHASES = [
    *(("Evict", phase) for phase in ("Evicting", "Scheduling", "Starting", "Settling", "Done")),
    *(("Surge", phase) for phase in ("Detached", "Scheduling", "Starting", "Settling", "Settled", "Evicting", "Done")),
    ("Surge", "TakingBack"),
    ("", "Pending"),  # Only a steered move is stored in this phase.
]
NETWORK = {
    "reset": faults.reset(),
    "stall": faults.stall(1),
    "lost answer": faults.drop_answer(),
    "cut body": faults.cut_body(),
    "500": faults.respond(500),
    "503": faults.respond(503, "upstream connect error"),
    "429": faults.respond(429, headers={"Retry-After": "1"}),
}
EVICTIONS = {
    "lost answer": faults.drop_answer(),
    "504 after it went through": faults.replace_answer(504),
    "budget": faults.respond(429, faults.status_object(429, "TooManyRequests", "no", ["DisruptionBudget"])),
    "overload": faults.respond(429, "Too many requests", {"Retry-After": "1"}),
    "webhook": faults.respond(403, faults.status_object(403, "Forbidden", 'admission webhook "w" denied the request')),
    "reset": faults.reset(),
}


class SoakFaults:
    def __init__(self, dice, staged, proxy, operators):
        self.dice, self.staged, self.plane, self.proxy, self.operators = dice, staged, staged.plane, proxy, operators
        self._pending, self._deck = [], []
        self.phases_left = list(PHASES)
        self._start_seconds = staged.kubelet.start_seconds

    def taint(self, node):
        """No more than one node at a time, so that every replacement has a place."""
        for name in NODES:
            until(partial(self._set_taint, name, name == node), "the taint to be written")

    def _set_taint(self, node, is_retiring):
        """It leaves the steering taint as it is, which would otherwise be cleaned up for resettle."""
        path = f"/api/v1/nodes/{node}"
        found = self.plane.call("GET", path)
        taints = [each for each in found["spec"].get("taints", []) if each["key"] != "retiring"]
        taints += [taint("retiring:NoSchedule")] if is_retiring else []
        version = {"resourceVersion": found["metadata"]["resourceVersion"]}
        with contextlib.suppress(ApiError):
            return self.plane.call("PATCH", path, {"metadata": version, "spec": {"taints": taints}})

    def change_workloads(self):
        name = self.dice.choice(["web", "api"])
        path = f"/apis/apps/v1/namespaces/default/deployments/{name}"
        if (roll := self.dice.random()) < 0.4:
            self.staged.replicas[name] = self.dice.randint(3, 9)
            self.plane.call("PATCH", path, {"spec": {"replicas": self.staged.replicas[name]}})
        elif roll < 0.5:
            template = {"metadata": {"annotations": {"release": str(self.dice.random())}}}
            self.plane.call("PATCH", path, {"spec": {"template": template}})

    def arm(self, may_kill):
        """Sets a fault up for the next run. Returns its kind, and the proxy's Rule that says whether it struck."""
        dice, on = self.dice, self.proxy.on
        if self.phases_left:
            return self._kill_in_next_phase()
        # Dealt from a deck, so that no seed leaves a kind out.
        cards = KINDS | CAUSES
        self._deck = self._deck or dice.sample(list(cards), counts=cards.values(), k=sum(cards.values()))
        kind = "kill" if may_kill and dice.random() < 0.25 else self._deck.pop()
        moment = dice.choice(MOMENTS)
        # A run's first patch of a pod, and of a node, is the dry run that proves the right to be confined.
        skip = 1 if moment[0] == "PATCH" else 0
        if kind == "none" or kind in CAUSES:
            return kind, None
        if kind == "network":
            method, path = dice.choice(REQUESTS)
            # These two would wait for the end of a watch.
            names = [name for name in NETWORK if name not in ("lost answer", "cut body") or not _watches(method, path)]
            name = dice.choice(names)
            return f"network: {name}", on(
                method, path, NETWORK[name], skip=dice.randint(0, 2), times=dice.randint(1, 3)
            )
        if kind == "eviction":
            name = dice.choice(list(EVICTIONS))
            return f"eviction: {name}", on(*EVICTION, EVICTIONS[name])
        if kind == "watch":
            return "watch: expired", on("WATCH", "/(pods|nodes)$", faults.expire(), times=2)
        if kind == "change":
            return "taint removed in mid-run", on(*EVICTION, faults.after(lambda _: self.taint(None)))
        if kind == "restart":
            program = dice.choice(["etcd", "kube-apiserver"])
            return f"restart: {program}", on(*moment, faults.after(lambda _: self._restart(program)), skip=skip)
        leader = self._leader()
        strike = leader.kill if kind == "kill" else lambda: self._freeze(leader.process, LEASE_SECONDS * 1.5)
        return f"{kind} the leader", on(*moment, faults.after(lambda _: strike()), skip=skip)

    def _leader(self):
        return max(self.operators, key=lambda operator: operator.metric("resettle_leader") or 0)

    def _kill_in_next_phase(self):
        """A phase that the run does not come to has its turn again later."""
        method, phase = wanted = self.phases_left.pop(0)
        self.phases_left.append(wanted)
        leader = self._leader()
        outcome = SimpleNamespace(fired=0)

        def kill(asked):
            is_wanted = f'"method":"{method}'.encode() in asked.body and f'"phase":"{phase}"'.encode() in asked.body
            if is_wanted and "dryRun" not in asked.query and not outcome.fired:
                leader.kill()
                outcome.fired = 1
                self.phases_left.remove(wanted)

        self.proxy.on("*", "/podmoves", faults.after(kill), times=None)
        # These phases would be over before they are stored, or would not come up.
        if phase == "Scheduling":
            scheduler = self.plane.processes["kube-scheduler"]
            for request in (EVICTION, ("PATCH", "/pods/")):
                self.proxy.on(*request, faults.before(lambda _: self._freeze(scheduler, 2)), times=None)
        elif phase == "Starting":
            self.staged.kubelet.start_seconds = 2
        elif phase in ("Settled", "TakingBack"):
            self.proxy.on(*EVICTION, EVICTIONS["budget" if phase == "Settled" else "webhook"])
        return f"kill in {method} {phase}".replace("  ", " "), outcome

    @contextlib.contextmanager
    def cause(self, kind):
        """For one namespace or both. Gives those that it hits."""
        namespaces = self.dice.sample(NAMESPACES, self.dice.randint(1, 2))
        names = [name for name in CASE["workloads"] if namespace_of(name) in namespaces]
        closed = namespaces if kind == "admission refuses" else []
        kubelet = self.staged.kubelet
        for namespace in closed:
            self.staged.enforce(namespace, "restricted")
        kubelet.broken = set(names if kind == "never Ready" else [])
        kubelet.fails_after = dict.fromkeys(names if kind == "fails late" else [], 1)
        yield namespaces
        for namespace in closed:
            self.staged.enforce(namespace, "privileged")
        kubelet.mend()

    def disarm(self):
        self.proxy.rules.clear()
        self.staged.kubelet.start_seconds = self._start_seconds
        while self._pending:
            self._pending.pop().join()

    def _later(self, seconds, action):
        timer = threading.Timer(seconds, action)
        timer.start()
        self._pending.append(timer)

    def _restart(self, program):
        self._later(1, self.plane.start_api)
        self.plane.stop(program)

    def _freeze(self, process, seconds):
        with contextlib.suppress(ProcessLookupError):
            process.send_signal(signal.SIGSTOP)
            self._later(seconds, lambda: process.send_signal(signal.SIGCONT))


def namespace_of(name):
    return CASE["workloads"][name].get("namespace", "default")


def _watches(method, path):
    return method == "WATCH" or path == "/deschedulerpolicies"
