"""Seeded changes of every kind that a watch can bring, made to a FakeCluster."""

import random
from datetime import timedelta

from resettle.model.detached import DETACHED_LABEL, Detachment
from resettle.model.meta import OwnerReference
from resettle.model.taints import STEERING_KEY
from tests.support.objects import autoscaler, item, merged, node, taint, timestamp
from tests.support.offline_plans import affinity, term
from tests.support.random_cases import EVERY, HARD, random_case
from tests.support.snapshots import objects_of

STORAGE = "storage.k8s.io/v1"
IMAGES = ["example.invalid/app:1", "example.invalid/other:1"]
BY_DEFAULT = {"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}


def varied_case(seed):
    """A random cluster, with what `random_case` lacks for every cache to be used."""
    dice = random.Random(seed)
    case = random_case(seed, HARD if seed % 4 == 0 else EVERY, workloads=10)
    names = list(case["nodes"])
    shy = affinity("podAntiAffinity", term("guest", namespaceSelector={"matchLabels": {"team": "a"}}))
    case["workloads"] |= {
        "shy": {"at": dice.sample(names, 3), "spec": shy},
        "guest": {"at": dice.sample(names, 3), "namespace": "guests"},
        "db": {"at": dice.choices(names, k=4), "volume": "anywhere"},
    }
    case["policy"] |= {"surge": {"enabled": seed % 2 == 1}, "steer": {"enabled": seed % 3 == 1}}
    if seed % 5 == 2:
        case["policy"]["scheduler"] = {"profiles": [{"defaultConstraints": [BY_DEFAULT]}]}
    return case


class RandomChanges:
    def __init__(self, cluster, seed):
        self.cluster = cluster
        self.dice = random.Random(seed)
        self.made = 0

    def make_one(self):
        """Returns its name."""
        names = [name for name in dir(self) if name.startswith(("pod_", "node_", "other_"))]
        # Those that take a new simulation are rare, so that one lives through many changes.
        weights = [0.1 if name.endswith("_rarely") else 1 for name in names]
        (name,) = self.dice.choices(names, weights)
        self.made += 1
        getattr(self, name)()
        return name

    def _any(self, kind):
        return self.dice.choice(self.cluster.all_of(kind) or [None])

    def _name(self, kind):
        found = self._any(kind)
        return found["metadata"]["name"] if found else "none"

    def _patch(self, kind, *patches):
        self.cluster.patch(kind, self._name(kind), self.dice.choice(patches))

    def _selector(self):
        labels = self._any("Pod")["metadata"]["labels"]
        return self.dice.choice([{"app": labels["app"]}, {"pod-template-hash": "5f6d7c8b9"}])

    def _put_or_delete(self, body):
        if self.dice.random() < 0.25 and (found := self._any(body["kind"])):
            self.cluster.delete(body["kind"], found["metadata"]["name"])
        else:
            self.cluster.put(body)

    def pod_is_replaced(self):
        old = self._any("Pod")
        self.cluster.delete("Pod", old["metadata"]["name"])
        name = self.dice.choice([old["metadata"]["name"], f"new-{self.made}"])
        metadata = {"name": name, "uid": f"uid-{self.made}", "deletionTimestamp": None}
        self.cluster.put(merged(old, {"metadata": metadata, "spec": {"nodeName": self._name("Node")}}))

    def pod_waits(self):
        status = {
            "phase": "Pending",
            "conditions": [],
            "nominatedNodeName": self.dice.choice([None, self._name("Node")]),
        }
        self._patch("Pod", {"spec": {"nodeName": None}, "status": status})

    def pod_is_bound(self):
        for pod in self.cluster.all_of("Pod"):
            if "nodeName" not in pod["spec"]:
                self.cluster.patch("Pod", pod["metadata"]["name"], {"spec": {"nodeName": self._name("Node")}})
                self.cluster.set_ready(pod["metadata"]["name"], True)

    def pod_changes(self):
        self._patch(
            "Pod",
            {"metadata": {"deletionTimestamp": timestamp(self.cluster.clock.now())}},
            {"metadata": {"labels": {"app": self._any("Pod")["metadata"]["labels"]["app"]}}},
            {"status": {"phase": "Failed"}},
            {"status": {"conditions": []}},
        )

    def pod_is_deleted(self):
        self.cluster.delete("Pod", self._name("Pod"))

    def pod_is_detached_or_put_back(self):
        marks = Detachment("5f6d7c8b9", "app0-5f6d7c8b9", "uid", self.cluster.clock.now() + timedelta(seconds=90))
        name = self._name("Pod")
        for pod in self.cluster.all_of("Pod"):
            if DETACHED_LABEL in pod["metadata"]["labels"] and self.dice.random() < 0.5:
                self.cluster.patch("Pod", pod["metadata"]["name"], {"metadata": marks.to_clear_marks()})
        deployment = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "app0", "controller": True}
        detached = marks.to_detach(OwnerReference("Deployment", "app0")) | {"ownerReferences": [deployment]}
        self.cluster.patch("Pod", name, {"metadata": detached})

    def pod_is_unreadable_rarely(self):
        self._patch("Pod", {"spec": {"priority": "high"}})

    def other_workload_appears(self):
        case = random_case(self.dice.random(), workloads=3)
        name = f"late{self.made}"
        given = self.dice.choice(list(case["workloads"].values()))
        at = [self._name("Node") for _ in given["at"]]
        for each in objects_of({"workloads": {name: given | {"at": at}}}):
            if each["kind"] not in ("Namespace", "PriorityClass"):
                self.cluster.put(each)

    def other_owner_changes(self):
        failure = {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "is forbidden"}
        self._patch(
            "ReplicaSet",
            {"status": {"replicas": 0, "conditions": [failure]}},
            {"metadata": {"ownerReferences": self._any("ReplicaSet")["metadata"].get("ownerReferences")}},
            {"spec": {"selector": {"matchLabels": {"pod-template-hash": None}}}},
            {"spec": {"template": {"spec": {"nodeSelector": {"disk": "ssd"}}}}},
        )

    def other_owners_recover(self):
        for owner in self.cluster.all_of("ReplicaSet"):
            self.cluster.refuse_pods(owner["metadata"]["name"], None)

    def other_budget_changes(self):
        spec = {"selector": {"matchLabels": self._selector()}, "maxUnavailable": self.dice.randint(0, 1)}
        budget = item("policy/v1", "PodDisruptionBudget", "extra", "default", spec=spec)
        self._put_or_delete(merged(budget, {"metadata": {"uid": "uid-extra"}}))

    def other_service_changes(self):
        self._put_or_delete(item("v1", "Service", "front", "default", spec={"selector": self._selector()}))

    def other_autoscaler_changes(self):
        self._put_or_delete(autoscaler("app0", self.dice.choice([10, 79])))

    def other_quota_changes(self):
        status = {"hard": {"pods": "10"}, "used": {"pods": self.dice.choice(["5", "10", "20"])}}
        self._put_or_delete(item("v1", "ResourceQuota", "quota", "guests", status=status))

    def other_namespace_changes(self):
        self.cluster.patch("Namespace", "guests", {"metadata": {"labels": {"team": self.dice.choice("ab")}}})

    def other_driver_changes(self):
        spec = {"preventPodSchedulingIfMissing": self.dice.random() < 0.5}
        self._put_or_delete(item(STORAGE, "CSIDriver", "disk.example", spec=spec))

    def other_volume_limits_change(self):
        for each in self.cluster.all_of("Node"):
            drivers = [{"name": "disk.example", "allocatable": {"count": self.dice.randint(1, 2)}}]
            self._put_or_delete(item(STORAGE, "CSINode", each["metadata"]["name"], spec={"drivers": drivers}))

    def other_attachment_changes(self):
        source = {"persistentVolumeName": self._name("PersistentVolume")}
        spec = {"attacher": "disk.example", "nodeName": self._name("Node"), "source": source}
        self._put_or_delete(item(STORAGE, "VolumeAttachment", f"attached-{self.made}", spec=spec))

    def other_volume_changes(self):
        self._patch("PersistentVolume", {"spec": {"csi": {"driver": "other.example"}}})

    def other_claim_changes(self):
        self._patch("PersistentVolumeClaim", {"spec": {"volumeName": self._name("PersistentVolume")}})

    def other_time_passes(self):
        self.cluster.clock.sleep(60)

    def node_pulls_images(self):
        names = self.dice.sample(IMAGES, self.dice.randint(0, 2))
        images = [{"names": [name], "sizeBytes": self.dice.randint(1, 3) * 2**30} for name in names]
        self._patch("Node", {"status": {"images": images}})

    def node_is_steered_or_not(self):
        name = self._name("Node")
        if any(each["key"] == STEERING_KEY for each in self.cluster.find("Node", name)["spec"]["taints"]):
            self.cluster.untaint(name, None)
        else:
            self.cluster.taint(name, self.cluster.clock.now() + timedelta(seconds=90))

    def node_changes(self):
        self._patch(
            "Node",
            {"spec": {"taints": [taint("retiring:NoSchedule")]}},
            {"metadata": {"labels": {"disk": "ssd"}}},
            {"status": {"allocatable": {"cpu": "8"}}},
            {"status": {"conditions": []}},
        )

    def node_comes_or_goes(self):
        self._put_or_delete(merged(node(f"c{self.made + 10}", {}), {"metadata": {"uid": f"uid-{self.made}"}}))
