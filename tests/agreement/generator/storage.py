"""Random storage: classes, drivers and their limits, volumes, claims and inline disks."""

from tests.agreement.generator.nodes import LEGACY_ZONE, REGION, ZONES, selector_term
from tests.support.objects import HOST, ZONE, item, match, merged

API = "storage.k8s.io/v1"
DISK = "disk.example"
POOL = "pool.example"
EBS = "ebs.csi.aws.com"
GCE = "pd.csi.storage.gke.io"
_MIGRATED = {EBS: "kubernetes.io/aws-ebs", GCE: "kubernetes.io/gce-pd"}
_WAITING_CLASSES = ("zonal", "pooled", "local", "local", "in-tree")


class Storage:
    """Collects in `objects` all that the volumes which it hands out need."""

    def __init__(self, dice, node_names):
        self._dice = dice
        self._nodes = node_names
        self._serial = 0
        self._shared = {}
        self.objects = [*self._classes(), *self._capacities(), *map(self._csi_node, node_names)]
        for _ in range(min(len(node_names), 14)):
            self._free_volume()
        for _ in range(min(len(node_names) // 2, 20)):
            self._attach(self._volume({"csi": self._csi()}), "Released")

    def _name(self, prefix):
        self._serial += 1
        return f"{prefix}-{self._serial}"

    def _classes(self):
        def storage_class(name, provisioner, mode="WaitForFirstConsumer", **more):
            return item(API, "StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, **more)

        allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": self._dice.some(ZONES)}]}]
        default = {"metadata": {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}}
        yield merged(storage_class("zonal", DISK, allowedTopologies=allowed), default)
        yield storage_class("pooled", POOL)
        yield storage_class("local", "kubernetes.io/no-provisioner")
        yield storage_class("in-tree", _MIGRATED[EBS])
        yield storage_class("immediate", DISK, "Immediate")
        yield item(API, "CSIDriver", POOL, spec={"storageCapacity": True})

    def _capacities(self):
        for zone in ZONES:
            sizes = {"capacity": self._dice.pick("3Gi", "100Gi")} | self._dice.fields(maximumVolumeSize=(0.5, "2Gi"))
            where = {"storageClassName": "pooled", "nodeTopology": {"matchLabels": {ZONE: zone}}}
            yield item(API, "CSIStorageCapacity", f"pool-{zone}", "default", **sizes, **where)

    def _csi_node(self, name):
        dice = self._dice
        drivers = [
            {"name": driver, "nodeID": name} | dice.fields(allocatable=(0.8, {"count": dice.pick(1, 1, 2, 3)}))
            for driver in (DISK, POOL, EBS, GCE)
            if dice.chance(0.9)
        ]
        made = item(API, "CSINode", name, spec={"drivers": drivers})
        # Every kubelet of a supported version writes this.
        made["metadata"]["annotations"] = {"storage.alpha.kubernetes.io/migrated-plugins": ",".join(_MIGRATED.values())}
        return made

    def _csi(self):
        return {"driver": self._dice.pick(DISK, DISK, EBS), "volumeHandle": self._name("handle")}

    def _volume(self, spec, labels=None):
        spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "5Gi"}} | spec
        made = item("v1", "PersistentVolume", self._name("volume"), spec=spec)
        made["metadata"]["labels"] = labels or {}
        self.objects.append(made)
        return made

    def _attach(self, volume, phase):
        volume["status"] = {"phase": phase}
        source = {"persistentVolumeName": volume["metadata"]["name"]}
        spec = {"attacher": volume["spec"]["csi"]["driver"], "nodeName": self._dice.choice(self._nodes)}
        self.objects.append(item(API, "VolumeAttachment", self._name("attachment"), spec=spec | {"source": source}))

    def _free_volume(self, **more):
        dice = self._dice
        where = dice.pick({HOST: dice.choice(self._nodes)}, {ZONE: dice.choice(ZONES)})
        spec = {
            "storageClassName": "local",
            # All differ, as the scheduler's choice between volumes of one size is arbitrary.
            "capacity": {"storage": f"{dice.pick(1024, 2048, 8192) + self._serial}Mi"},
            "local": {"path": "/data"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [match(where)]}},
        }
        spec |= dice.fields(volumeMode=(0.15, "Block"), accessModes=(0.4, ["ReadWriteOnce", "ReadWriteMany"]))
        volume = self._volume(spec | more, {"speed": dice.pick("fast", "slow")})
        volume["status"] = {"phase": "Available" if dice.chance(0.9) else "Released"}

    def _claim_spec(self):
        dice = self._dice
        spec = {
            "accessModes": [dice.pick("ReadWriteOnce", "ReadWriteOnce", "ReadWriteOnce", "ReadWriteMany")],
            "resources": {"requests": {"storage": dice.pick("1Gi", "2Gi", "4Gi")}},
        }
        name = dice.choice(_WAITING_CLASSES) if dice.chance(0.95) else "immediate"
        fast = {"matchLabels": {"speed": "fast"}}
        return spec | dice.fields(storageClassName=(0.85, name), selector=(0.25, fast), volumeMode=(0.1, "Block"))

    def _claim(self, namespace, spec, annotations):
        made = item("v1", "PersistentVolumeClaim", self._name("claim"), namespace, spec=spec)
        made["metadata"]["annotations"] = annotations
        self.objects.append(made)
        return made

    def _bound_claim(self, namespace, mode="ReadWriteOnce"):
        dice = self._dice
        labels = {}
        in_tree = {"awsElasticBlockStore": {"volumeID": self._name("vol")}}
        spec = {"accessModes": [mode]} | (in_tree if dice.chance(0.15) else {"csi": self._csi()})
        if dice.chance(0.4):
            terms = dice.several(lambda: selector_term(dice, self._nodes) or match({ZONE: "a"}))
            zonal = match({dice.pick(ZONE, LEGACY_ZONE): dice.choice(ZONES)})
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": dice.pick(terms, terms, [zonal])}}
        if dice.chance(0.35):
            labels = {dice.pick(ZONE, LEGACY_ZONE): "__".join(dice.some(ZONES))} | dice.fields(
                **{REGION: (0.3, "north")}
            )
        volume = self._volume(spec, labels)
        wanted = {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": ""}
        wanted["volumeName"] = volume["metadata"]["name"] if dice.chance(0.98) else "gone"
        claim = self._claim(namespace, wanted, {"pv.kubernetes.io/bind-completed": "yes"})
        volume["spec"]["claimRef"] = {"namespace": namespace, "name": claim["metadata"]["name"]}
        if "csi" in spec and dice.chance(0.3):
            self._attach(volume, "Bound")
        if dice.chance(0.02):
            claim |= dice.pick({"status": {"phase": "Lost"}}, {"terminating": True})
        return claim["metadata"]["name"]

    def _waiting_claim(self, namespace):
        dice = self._dice
        spec = self._claim_spec()
        chosen = dice.fields(**{"volume.kubernetes.io/selected-node": (0.15, dice.choice(self._nodes))})
        name = self._claim(namespace, spec, chosen)["metadata"]["name"]
        if spec.get("storageClassName") == "local" and dice.chance(0.25):
            self._free_volume(claimRef={"namespace": namespace, "name": name})
        return name

    def _shared_claim(self, namespace):
        key = (namespace, self._dice.pick("ReadWriteMany", "ReadWriteOncePod"), self._dice.randrange(2))
        if key not in self._shared:
            self._shared[key] = self._bound_claim(*key[:2])
        return self._shared[key]

    def _inline_disk(self):
        dice = self._dice
        read_only = dice.chance(0.6)
        number = dice.pick(1, 1, 2)
        monitors = dice.some(["one.invalid", "two.invalid"])
        iscsi = {"targetPortal": "portal.invalid", "iqn": f"iqn.2020-01.invalid.example:{number}", "lun": 0}
        return dice.pick(
            {"awsElasticBlockStore": {"volumeID": f"vol-shared{number}", "readOnly": read_only}},
            {"gcePersistentDisk": {"pdName": f"disk-{number}", "readOnly": read_only}},
            {"iscsi": iscsi | {"readOnly": read_only}},
            {"rbd": {"monitors": monitors, "image": f"image-{number}", "readOnly": read_only}},
        )

    def volumes(self, namespace, may_wait):
        """The volumes of one pod. `may_wait` allows claims that are not bound yet."""
        makers = [self._bound_claim] * 4 + [self._shared_claim] * 2 + ([self._waiting_claim] * 4 if may_wait else [])

        def source():
            roll = self._dice.random()
            if roll < 0.25:
                return self._inline_disk()
            if roll < 0.4 and may_wait:
                return {"ephemeral": {"volumeClaimTemplate": {"spec": self._claim_spec()}}}
            name = "missing" if may_wait and roll > 0.99 else self._dice.choice(makers)(namespace)
            return {"persistentVolumeClaim": {"claimName": name}}

        return [{"name": f"data-{index}"} | each for index, each in enumerate(self._dice.several(source, 3))]
