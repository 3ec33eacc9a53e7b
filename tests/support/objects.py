"""Turns the shorthand of a case into Kubernetes objects.

    nodes:                      # A node's zone is the first letter of its name. It has 4 CPUs and 16Gi unless set.
      a1: {cpu: 2, memory: 8Gi, resources: {}, labels: {disk: ssd}, taints: ["key=value:NoSchedule"], cordoned: true}
      a2: {ready: false, images: {"app:1": 1000}, node: {}}     # `node` is merged into the object.
    workloads:
      web:
        at: [a1, a1, "-"]       # Where web-0, web-1 and web-2 are. "-" is a pod with no node.
        kind: Deployment        # Or StatefulSet, ReplicaSet, ReplicationController, Job, DaemonSet, Pod, or any other.
        cpu: 100m               # Likewise memory, namespace, labels and annotations.
        spread: [{over: zone}]  # zone, host or a label, plus any field of a spread constraint.
        apart: host             # Required anti-affinity to its own pods.
        needs: {disk: ssd}      # Required node affinity; `prefers` is the soft kind.
        volume: zone            # A disk per replica that reaches its node, zone, zone-label or anywhere.
        emptyDirs: {work: /tmp} # Names and mount paths.
        budgets: [{maxUnavailable: 1}]
        unready: [1]            # The ordinals of pods that run but are not Ready.
        age: 60                 # Of its pods, in seconds. A day unless set.
        broken: true            # New pods never become Ready.
        failsAfter: 6           # New pods stay Ready for only this many seconds.
        spec: {}                # More of the template's pod spec; likewise `container`.
        pod: {}                 # Merged into the pods, but not the template.
        pods: {0: {}}           # Merged into one pod.
        owner: {}               # Merged into the owners.
    objects: []                 # Any other Kubernetes objects.
    closed: [shop]              # Namespaces where Pod Security then refuses every new pod.
    scheduler: {}               # Fields of a KubeSchedulerConfiguration for the real scheduler.
    version: (1, 36)            # Of Kubernetes, where there is no control plane.
    defaults: true              # Without this, the policy has allowDowntime on, so that one pod makes a workload.
    policy: {}                  # The spec of a DeschedulerPolicy. Or, for a file in the upstream descheduler's format:
    plugins: {RemovePodsViolatingNodeTaints: {}}   # `evictor` and `limits` add to that file.

The cases in tests/cases also say what must come of them:

    expect:
      evictions: 2              # Granted; or [fewest, most].
      refused: 0                # At most.
      placed: {web: {a: 1, b1: 1}}     # Pods per zone or node at the end.
      untouched: [web]          # None of its pods is evicted.
      ready: {web: 1}           # Never fewer Ready.
      exits: [0, 3]             # The exit statuses allowed.
"""

from pathlib import Path

import yaml

ZONE = "topology.kubernetes.io/zone"
HOST = "kubernetes.io/hostname"
WORKLOAD = "test/workload"
KEYS = {"zone": ZONE, "host": HOST}
SYSTEM_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
BALANCE = {
    "RemoveDuplicates",
    "LowNodeUtilization",
    "HighNodeUtilization",
    "RemovePodsViolatingTopologySpreadConstraint",
}


def known_cases():
    """The cases in tests/cases, by name."""
    files = sorted((Path(__file__).parent.parent / "cases").glob("*.yaml"))
    return {name: case for file in files for name, case in yaml.safe_load(file.read_text()).items()}


def item(version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def merged(base, patch):
    """A JSON merge patch: maps are merged, None removes, and anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    result = dict(base) if isinstance(base, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


def timestamp(moment):
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def taint(text):
    pair, effect = text.split(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}


def node(name, given):
    room = {"cpu": str(given.get("cpu", 4)), "memory": given.get("memory", "16Gi"), "pods": "110"}
    room |= given.get("resources", {})
    cordoned, ready = given.get("cordoned", False), given.get("ready", True)
    taints = list(given.get("taints", []))
    taints += ["node.kubernetes.io/unschedulable:NoSchedule"] if cordoned else []
    taints += [] if ready else ["node.kubernetes.io/not-ready:NoSchedule"]
    result = item(
        "v1", "Node", name,
        spec={"taints": [taint(text) for text in taints], "unschedulable": cordoned},
        status={"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": str(ready)}]},
    )  # fmt: skip
    result["metadata"]["labels"] = merged({HOST: name, ZONE: name[0]}, given.get("labels", {}))
    if images := given.get("images"):
        result["status"]["images"] = [{"names": [image], "sizeBytes": size} for image, size in images.items()]
    return merged(result, given.get("node", {}))


def namespaces(case, always=()):
    """The namespaces that the case uses but does not give as objects."""
    extra = case.get("objects", [])
    used = {given.get("namespace", "default") for given in case.get("workloads", {}).values()}
    used |= {each["metadata"].get("namespace", "default") for each in extra} | set(always)
    given = {each["metadata"]["name"] for each in extra if each["kind"] == "Namespace"}
    return [item("v1", "Namespace", name) for name in sorted(used - given)]


def match(wanted):
    return {"matchExpressions": [{"key": KEYS.get(k, k), "operator": "In", "values": [v]} for k, v in wanted.items()]}


def template(name, given):
    own = {"labelSelector": {"matchLabels": {"app": name}}}
    requests = {"cpu": str(given.get("cpu", "100m")), "memory": given.get("memory", "64Mi")}
    container = {"name": "main", "image": "example.invalid/app:1", "resources": {"requests": requests}}
    spec = {"containers": [container | given.get("container", {})]}
    if mounts := given.get("emptyDirs"):
        spec["volumes"] = [{"name": name, "emptyDir": {}} for name in mounts]
        spec["containers"][0]["volumeMounts"] = [{"name": name, "mountPath": path} for name, path in mounts.items()]
    for rule in given.get("spread", []):
        rule = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"} | own | rule
        over = rule.pop("over")
        spec.setdefault("topologySpreadConstraints", []).append(rule | {"topologyKey": KEYS.get(over, over)})
    affinity = {}
    if over := given.get("apart"):
        term = own | {"topologyKey": KEYS.get(over, over)}
        affinity["podAntiAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    if needs := given.get("needs"):
        required = {"nodeSelectorTerms": [match(needs)]}
        affinity["nodeAffinity"] = {"requiredDuringSchedulingIgnoredDuringExecution": required}
    if prefers := given.get("prefers"):
        preferred = [{"weight": 100, "preference": match(prefers)}]
        affinity.setdefault("nodeAffinity", {})["preferredDuringSchedulingIgnoredDuringExecution"] = preferred
    if affinity:
        spec["affinity"] = affinity
    if given.get("kind") == "Job":
        spec["restartPolicy"] = "Never"
    metadata = {
        "labels": {"app": name} | given.get("labels", {}),
        "annotations": {WORKLOAD: name} | given.get("annotations", {}),
    }
    return {"metadata": metadata, "spec": merged(spec, given.get("spec", {}))}


def volume(claim, namespace, reach, at):
    """A volume, which `reach` ties to the node or zone of `at` or to nothing, and the claim that names it."""
    name = f"{namespace}-{claim}"
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    spec = common | {"capacity": {"storage": "1Gi"}, "claimRef": {"namespace": namespace, "name": claim}}
    if reach == "node":
        spec["local"] = {"path": "/data"}
    else:
        spec["csi"] = {"driver": "disk.example", "volumeHandle": name}
    if wanted := {"node": {"host": at}, "zone": {"zone": at[0]}}.get(reach):
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [match(wanted)]}}
    persistent = item("v1", "PersistentVolume", name, spec=spec)
    if reach == "zone-label":
        persistent["metadata"]["labels"] = {ZONE: at[0]}
    request = common | {"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}}
    return [persistent, item("v1", "PersistentVolumeClaim", claim, namespace, spec=request)]


def autoscaler(deployment, percent, resource="memory", **spec):
    """A HorizontalPodAutoscaler with a target of 80%, whose metric is at that many percent."""
    target = {"name": resource, "target": {"type": "Utilization", "averageUtilization": 80}}
    current = {"name": resource, "current": {"averageUtilization": percent}}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": deployment},
        "maxReplicas": 10,
        "metrics": [{"type": "Resource", "resource": target}],
    } | spec
    status = {"desiredReplicas": 1, "currentMetrics": [{"type": "Resource", "resource": current}]}
    return item("autoscaling/v2", "HorizontalPodAutoscaler", deployment, "default", spec=spec, status=status)


def policy(case):
    """The case's `policy` as a live DeschedulerPolicy, or its `plugins` in the upstream descheduler's format."""
    if "plugins" not in case:
        # Tests of the settle time ask for one. The others would only take longer.
        plain = {} if case.get("defaults") else {"allowDowntime": True, "surge": {"enabled": False}}
        spec = {"dryRun": False, "settleTime": "0s"} | plain
        spec |= case.get("policy", {"strategies": {"nodeTaints": {}}})
        if not case.get("defaults"):
            # Otherwise each workload would keep its last pod for another run.
            spec["protect"] = {"minPodAge": "0s"} | spec.get("protect", {})
        return item("resettle.dev/v1alpha1", "DeschedulerPolicy", "case", spec=spec)
    plugins = case["plugins"]
    config = {"DefaultEvictor": {"nodeFit": True} | case.get("evictor", {})} | plugins
    profile = {
        "name": "case",
        "pluginConfig": [{"name": name, "args": args} for name, args in config.items()],
        "plugins": {
            "deschedule": {"enabled": [name for name in plugins if name not in BALANCE]},
            "balance": {"enabled": [name for name in plugins if name in BALANCE]},
        },
    }
    header = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy"}
    return header | {"profiles": [profile]} | case.get("limits", {})
