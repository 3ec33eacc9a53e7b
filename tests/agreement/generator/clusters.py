"""A random cluster: nodes, workloads with pods on them, and more pods that wait for the scheduler."""

from tests.agreement.generator import profiles
from tests.agreement.generator.capacity import capacity_objects
from tests.agreement.generator.containers import RUNTIME_CLASS, containers, resizing
from tests.agreement.generator.dice import Dice
from tests.agreement.generator.nodes import ZONES, node
from tests.agreement.generator.rules import APPS, NAMESPACES, TIERS, rules
from tests.agreement.generator.storage import Storage
from tests.support.objects import item, merged

# Nothing is preempted, so the cluster changes only by the placements.
_PRIORITIES = [
    item("scheduling.k8s.io/v1", "PriorityClass", name, value=value, preemptionPolicy="Never")
    for name, value in (("usual", 0), ("raised", 10), ("high", 20))
]
_RESIZES_FROM = (1, 33)  # An older kubelet writes no such status.
_REFUSED = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
_OWNERS = {"ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "ReplicationController": "v1"}


def random_cluster(seed, version, size=None, waiting=70, scores_capacity=False):
    """Its objects, in the form that `observe` takes, and the scheduler's configuration."""
    dice = Dice(seed)
    size = size or dice.randint(6, 24)
    shares = dice.pick((1, 1, 1), (1, 1, 1), (3, 2, 1))
    nodes = [node(dice, f"n{index:03}", dice.choices(ZONES, shares)[0]) for index in range(size)]
    names = [each["metadata"]["name"] for each in nodes]
    storage = Storage(dice, names)
    workloads = [_Workload(dice, index, names, storage) for index in range(22)]
    pods = [dice.choice(workloads).placed(resizes=version >= _RESIZES_FROM) for _ in range(2 * size)]
    pods += [dice.choice(workloads).nominated() for _ in range(dice.pick(0, 2, 4))]
    pods += [dice.choice(workloads).waiting() for _ in range(waiting)]
    namespaces = [
        merged(item("v1", "Namespace", name), {"metadata": {"labels": labels}}) for name, labels in NAMESPACES.items()
    ]
    owners = [each for workload in workloads for each in workload.objects]
    objects = [*namespaces, *_PRIORITIES, RUNTIME_CLASS, *nodes, *storage.objects, *owners, *pods]
    if scores_capacity:
        objects += capacity_objects(dice, names)
    return objects, profiles.configuration(dice, scores_capacity)


class _Workload:
    def __init__(self, dice, index, node_names, storage):
        self._dice = dice
        self._nodes = node_names
        self._storage = storage
        self._made = 0
        app = dice.choice(APPS)
        self._name = f"{app}{index}"
        self._namespace = dice.choices(list(NAMESPACES), (4, 1, 1))[0]
        self._labels = {"app": app, "set": self._name} | dice.fields(tier=(0.7, dice.choice(TIERS)))
        self._spec = containers(dice) | rules(dice, app, node_names)
        self._spec["schedulerName"] = dice.choices(profiles.NAMES, (3, 1, 1, 1))[0]
        self._spec["priorityClassName"] = dice.pick("usual", "usual", "usual", "raised")
        self._stateful = dice.chance(0.35)
        self._kind = dice.pick("ReplicaSet", *_OWNERS, None)
        self.objects = [self._owner()] if self._kind else []
        if dice.chance(0.3):
            selector = {key: self._labels[key] for key in dice.some(self._labels)}
            spec = {"clusterIP": "None", "selector": selector}
            self.objects.append(item("v1", "Service", self._name, self._namespace, spec=spec))

    def _owner(self):
        labels = {"set": self._name}
        main = {"name": "main", "image": "example.invalid/other:1"}
        spec = {
            "selector": labels if self._kind == "ReplicationController" else {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [main]}},
        }
        return item(_OWNERS[self._kind], self._kind, self._name, self._namespace, spec=spec)

    def _pod(self, may_wait, **spec):
        self._made += 1
        if self._stateful:
            spec["volumes"] = self._storage.volumes(self._namespace, may_wait)
        made = item("v1", "Pod", f"{self._name}-{self._made}", self._namespace, spec=self._spec | spec)
        made["metadata"]["labels"] = self._labels | {"revision": self._dice.pick("1", "2")}
        if self._kind:
            owner = {"apiVersion": _OWNERS[self._kind], "kind": self._kind, "name": self._name, "controller": True}
            made["metadata"]["ownerReferences"] = [owner]
        return made

    def waiting(self):
        # Each profile has its own record of the free volumes that it gave out, so two of them would race for one.
        return self._pod(may_wait=self._spec["schedulerName"] == profiles.NAMES[0])

    def placed(self, resizes):
        """On any node, whatever its rules say."""
        dice = self._dice
        pod = self._pod(may_wait=False, nodeName=dice.choice(self._nodes))
        roll = dice.random()
        if roll < 0.07:
            return pod | {"status": {"phase": dice.pick("Succeeded", "Failed")}}
        if roll < 0.25 and resizes:
            pod["status"] = {"phase": "Running"} | resizing(dice, self._spec)
        return pod | dice.fields(terminating=(0.15, True))

    def nominated(self):
        """It fits nowhere, so it keeps its claim to the node."""
        priority = self._dice.pick("usual", "raised", "high")
        pod = self._pod(may_wait=False, nodeSelector={"no": "node"}, priorityClassName=priority)
        return pod | {"status": {"nominatedNodeName": self._dice.choice(self._nodes), "conditions": [_REFUSED]}}
