"""Pods whose claims are yet to get a volume, on nodes that differ in how much storage they have left."""

from tests.support.objects import HOST, item, match

_API = "storage.k8s.io/v1"
_DRIVER = "thin.example"
_CLASSES = ("thin-fast", "thin-slow")


def capacity_objects(dice, node_names):
    yield item(_API, "CSIDriver", _DRIVER, spec={"storageCapacity": True})
    for name in _CLASSES:
        yield item(_API, "StorageClass", name, provisioner=_DRIVER, volumeBindingMode="WaitForFirstConsumer")
        for index, node in enumerate(node_names):
            where = {"storageClassName": name, "nodeTopology": {"matchLabels": {HOST: node}}}
            sizes = {"capacity": f"{dice.randint(3, 40)}Gi"} | dice.fields(maximumVolumeSize=(0.3, "5Gi"))
            yield item(_API, "CSIStorageCapacity", f"{name}-{node}", "default", **sizes, **where)
            if dice.chance(0.3):
                yield _free_volume(name, node, f"{dice.pick(3000, 7000, 20000) + index}Mi")
    for index in range(12):
        yield _pod(dice, f"thin-{index}")


def _free_volume(storage_class, node, size):
    spec = {
        "storageClassName": storage_class,
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": size},
        "local": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [match({HOST: node})]}},
    }
    return item("v1", "PersistentVolume", f"{storage_class}-{node}", spec=spec, status={"phase": "Available"})


def _pod(dice, name):
    volumes = []
    # All differ, as the scheduler's order among claims of one size is arbitrary.
    for size in dice.sample(range(1, 7), dice.randint(1, 3)):
        spec = {
            "storageClassName": dice.choice(_CLASSES),
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": f"{size}Gi"}},
        }
        volumes.append({"name": f"data-{size}", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}})
    containers = [{"name": "main", "image": "example.invalid/other:1"}]
    spec = {"containers": containers, "volumes": volumes, "priorityClassName": "usual"}
    return item("v1", "Pod", name, "default", spec=spec)
