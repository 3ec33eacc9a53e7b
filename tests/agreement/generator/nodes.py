"""Random nodes, and the rules by which pods choose among them."""

from tests.support.objects import HOST, ZONE, item, taint

REGION = "topology.kubernetes.io/region"
LEGACY_ZONE = "failure-domain.beta.kubernetes.io/zone"
GPU = "example.com/gpu"
HUGE_PAGES = "hugepages-2Mi"
EBS_ZONE = "topology.ebs.csi.aws.com/zone"
ZONES = ("a", "b", "c")
LABELS = {"disk": ("ssd", "hdd"), "rack": ("r1", "r2", "r3", "r4", "r5"), "generation": ("1", "2", "10", "new")}
HARD_TAINTS = ("team=red:NoSchedule", "team=blue:NoSchedule", "spot:NoExecute")
SOFT_TAINTS = ("team=red:PreferNoSchedule", "old:PreferNoSchedule", "noisy=yes:PreferNoSchedule")
# As a node lists each image, and its size in MiB.
IMAGES = {"example.invalid/big:1": 2600, "example.invalid:5000/mid:latest": 700, "example.invalid/small:1": 60}


def node(dice, name, zone):
    labels = {HOST: name} | {key: dice.choice(values) for key, values in LABELS.items() if dice.chance(0.88)}
    if dice.chance(0.92):
        labels |= {ZONE: zone, REGION: "north"} | dice.fields(**{LEGACY_ZONE: (0.3, zone), EBS_ZONE: (0.8, zone)})
    room = {
        "cpu": dice.pick("2", "3920m", "4", "8", "16"),
        "memory": dice.pick("4Gi", "7500Mi", "16G", "32Gi"),
        "pods": dice.pick("5", "110", "110", "110", "110"),
    }
    room |= dice.fields(**{"ephemeral-storage": (0.85, "20Gi"), GPU: (0.45, dice.pick("2", "8"))})
    room |= dice.fields(**{HUGE_PAGES: (0.5, "256Mi")})
    taints = [dice.choice(HARD_TAINTS)] if dice.chance(0.2) else []
    taints += dice.some(SOFT_TAINTS, 3) if dice.chance(0.25) else []
    images = [{"names": [image], "sizeBytes": size * 2**20} for image, size in IMAGES.items() if dice.chance(0.45)]
    made = item(
        "v1", "Node", name,
        spec={"taints": [taint(text) for text in taints], "unschedulable": dice.chance(0.08)},
        status={"capacity": room, "allocatable": room, "images": images},
    )  # fmt: skip
    made["status"]["conditions"] = [{"type": "Ready", "status": str(dice.chance(0.95))}]
    made["metadata"]["labels"] = labels
    return made


def toleration(dice):
    if dice.chance(0.08):
        return {"operator": "Exists"} | dice.fields(effect=(0.5, "NoSchedule"))
    given = taint(dice.pick(*HARD_TAINTS, *SOFT_TAINTS, "node.kubernetes.io/unschedulable:NoSchedule"))
    how = dice.pick({"operator": "Exists"}, {"operator": "Equal", "value": given["value"]}, {"value": given["value"]})
    return {"key": given["key"]} | how | dice.fields(effect=(0.6, given["effect"]))


def requirement(dice):
    if dice.chance(0.15):
        return {"key": "generation", "operator": dice.pick("Gt", "Lt"), "values": [dice.pick("1", "2", "5")]}
    key, values = dice.choice([*LABELS.items(), (ZONE, ZONES)])
    operator = dice.pick("In", "In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist")
    return {"key": key, "operator": operator} | ({"values": dice.some(values)} if operator.endswith("In") else {})


def selector_term(dice, names):
    if dice.chance(0.03):
        return {}
    by_name = {"key": "metadata.name", "operator": dice.pick("In", "NotIn"), "values": [dice.choice(names)]}
    term = dice.fields(matchFields=(0.15, [by_name]))
    return term if term and dice.chance(0.6) else term | {"matchExpressions": dice.several(lambda: requirement(dice))}
