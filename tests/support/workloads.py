"""One workload of a case as its owners, pods, volumes and budgets. objects.py describes the shorthand."""

from datetime import timedelta

from tests.support.objects import HOST, item, merged, template, timestamp, volume

DAY = 86400
HASH = "5f6d7c8b9"
API_VERSIONS = {
    "Deployment": "apps/v1",
    "ReplicaSet": "apps/v1",
    "StatefulSet": "apps/v1",
    "DaemonSet": "apps/v1",
    "ReplicationController": "v1",
    "Job": "batch/v1",
}


def required_nodes(term):
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"spec": {"affinity": {"nodeAffinity": required}}}


class Workload:
    def __init__(self, name, given):
        self.name, self.given, self.at = name, given, given["at"]
        self.namespace = given.get("namespace", "default")
        self.kind = given.get("kind", "StatefulSet" if "volume" in given else "Deployment")
        self.selector = {"matchLabels": {"app": name}}
        self.template = template(name, given)
        self.revision = f"{name}-{HASH}"

    @property
    def custom(self):
        """Whether its pods belong to an operator's own kind, of which there is no object."""
        return self.kind != "Pod" and self.kind not in API_VERSIONS

    def owners(self):
        """From the top down: the last one controls the pods."""
        if self.kind not in API_VERSIONS:
            return []
        spec = {"replicas": len(self.at), "selector": self.selector, "template": self.template}
        owners = [item(API_VERSIONS[self.kind], self.kind, self.name, self.namespace, spec=merged(spec, self._spec()))]
        if self.kind == "Deployment":
            labels = {"pod-template-hash": HASH}
            spec = merged(spec, {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}})
            owners.append(item("apps/v1", "ReplicaSet", self.revision, self.namespace, spec=spec))
            owners[1]["metadata"]["labels"] = spec["template"]["metadata"]["labels"]
        return [merged(owner, self.given.get("owner", {})) for owner in owners]

    def _spec(self):
        """How this kind's spec differs from a Deployment's."""
        if self.kind == "StatefulSet":
            request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
            claims = [{"metadata": {"name": "data"}, "spec": request}] if "volume" in self.given else None
            return {"serviceName": self.name, "podManagementPolicy": "Parallel", "volumeClaimTemplates": claims}
        if self.kind == "Job":
            return {"replicas": None, "parallelism": len(self.at), "manualSelector": True}
        if self.kind == "DaemonSet":
            only_at = required_nodes({"matchExpressions": [{"key": HOST, "operator": "In", "values": self.at}]})
            return {"replicas": None, "updateStrategy": {"type": "OnDelete"}, "template": only_at}
        if self.kind == "ReplicationController":
            return {"selector": {"matchLabels": None, "app": self.name}}
        return {}

    def pods(self, now, owner=None):
        """Its pods, controlled by the `owner` reference if there is one."""
        born = timestamp(now - timedelta(seconds=self.given.get("age", DAY)))
        if self.custom:
            custom = item("example.com/v1", self.kind, self.name)
            owner = reference(merged(custom, {"metadata": {"uid": f"uid-{self.kind}-{self.name}"}}))
        for ordinal, at in enumerate(self.at):
            pod = item("v1", "Pod", f"{self.name}-{ordinal}", self.namespace, spec=self.template["spec"])
            pod["metadata"] |= self.template["metadata"] | {"creationTimestamp": born}
            pod["metadata"] |= {"ownerReferences": [owner]} if owner else {}
            pod["status"] = self._status(ordinal, born)
            placed = {} if at == "-" else {"spec": {"nodeName": at}}
            own = self.given.get("pods", {}).get(ordinal, {})
            for patch in (placed, self._identity(ordinal), self.given.get("pod", {}), own):
                pod = merged(pod, patch)
            yield pod

    def _identity(self, ordinal):
        """What the controller adds to the template."""
        if self.kind == "Deployment":
            return {"metadata": {"labels": {"pod-template-hash": HASH}}}
        if self.kind == "DaemonSet":
            here = {"key": "metadata.name", "operator": "In", "values": [self.at[ordinal]]}
            return required_nodes({"matchFields": [here]})
        spec, name = {}, f"{self.name}-{ordinal}"
        if "volume" in self.given:
            claim = {"name": "data", "persistentVolumeClaim": {"claimName": f"data-{name}"}}
            spec["volumes"] = [claim, *self.template["spec"].get("volumes", [])]
        if self.kind != "StatefulSet":
            return {"spec": spec}
        labels = {
            "controller-revision-hash": self.revision,
            "statefulset.kubernetes.io/pod-name": name,
            "apps.kubernetes.io/pod-index": str(ordinal),
        }
        return {"metadata": {"labels": labels}, "spec": spec | {"hostname": name, "subdomain": self.name}}

    def _status(self, ordinal, since):
        scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": since}
        if self.at[ordinal] == "-":
            return {"phase": "Pending", "conditions": [scheduled | {"status": "False", "reason": "Unschedulable"}]}
        ready = scheduled | {"type": "Ready", "status": str(ordinal not in self.given.get("unready", ()))}
        return {"phase": "Running", "startTime": since, "conditions": [scheduled, ready]}

    def storage(self):
        """Each replica's volume and claim."""
        if reach := self.given.get("volume"):
            for ordinal, at in enumerate(self.at):
                yield from volume(f"data-{self.name}-{ordinal}", self.namespace, reach, at)

    def budgets(self):
        for index, budget in enumerate(self.given.get("budgets", [])):
            spec = {"selector": self.selector} | budget
            yield item("policy/v1", "PodDisruptionBudget", f"{self.name}-{index}", self.namespace, spec=spec)


def workloads_of(case):
    return [Workload(name, given) for name, given in case.get("workloads", {}).items()]


def reference(owner):
    identity = {"name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity, "controller": True}


def is_ready(pod):
    conditions = pod["status"].get("conditions", [])
    ready = any(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)
    return ready and "deletionTimestamp" not in pod["metadata"]
