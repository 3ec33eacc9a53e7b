"""Seeded random clusters whose pods break all sorts of rules."""

import random

from tests.support.offline_plans import affinity, term

HARD = {name: {} for name in ("topologySpread", "nodeAffinity", "podAffinity", "podAntiAffinity", "nodeTaints")}
SOFT = {
    "topologySpread": {"soft": True},
    "nodeAffinity": {"preferred": True},
    "podAffinity": {"preferred": True},
    "podAntiAffinity": {"preferred": True},
    "nodeTaints": {"preferNoSchedule": True},
}
EVERY = SOFT | {
    "replicaSpread": {"excludeOwnerKinds": ["StatefulSet"]},  # Those are left for duplicates.
    "duplicates": {},
    "overloadedNodes": {"low": {"cpu": 25}, "high": {"cpu": 60}},
    "underusedNodes": {"low": {"cpu": 20}},
    "podLifetime": {"maxAge": "7d"},
    "restarts": {"threshold": 5},
    "failedPods": {},
}
PACKING = {"profiles": [{"scoringStrategy": {"type": "MostAllocated"}}]}
PROTECTED = [
    {"kind": "Pod"},
    {"kind": "Job"},
    {"age": 10},
    {"annotations": {"resettle.dev/evict": "false"}},
    {"spec": {"volumes": [{"name": "work", "emptyDir": {}}]}},
    {"volume": "node"},
    {"budgets": [{"maxUnavailable": 0}]},
    {"budgets": [{"maxUnavailable": 1}, {"maxUnavailable": 2}]},
]


def _rules(dice, earlier):
    other = dice.choice(earlier or ["nothing"])
    return dice.choice(
        [
            {},
            {"spread": [{"over": "zone", "maxSkew": dice.choice([1, 1, 2])}]},
            {"spread": [{"over": "zone", "nodeTaintsPolicy": "Honor"}, {"over": "host"}]},
            {"spread": [{"over": dice.choice(["zone", "host"]), "whenUnsatisfiable": "ScheduleAnyway"}]},
            {"apart": dice.choice(["host", "host", "zone"])},
            {"needs": {"disk": "ssd"}},
            {"prefers": {"disk": "ssd"}},
            {"volume": "zone"},
            {"volume": "zone", "spread": [{"over": "zone"}]},
            {"container": {"ports": [{"containerPort": 80, "hostPort": 8000 + len(earlier)}]}},
            {
                "spec": affinity(
                    "podAffinity", term(other, dice.choice(["host", "zone"])), weight=dice.choice([None, 50])
                )
            },
            {"spec": affinity("podAntiAffinity", term(other), weight=dice.choice([None, 50]))},
            {"age": 30 * 86400},
            {"pods": {0: {"status": {"containerStatuses": [{"name": "main", "restartCount": 7}]}}}},
        ]
    )


def random_case(seed, strategies=None, workloads=14):
    """The workloads whose name starts with "fixed" must never move."""
    dice = random.Random(seed)
    names = [f"{zone}{i}" for zone in "abc" for i in range(1, dice.randint(2, 4))]
    nodes = {name: {"cpu": dice.choice([2, 4]), "labels": {"disk": dice.choice(["ssd", "hdd"])}} for name in names}
    for name, effect in zip(dice.sample(names, 2), ["NoSchedule", "PreferNoSchedule"], strict=True):
        nodes[name]["taints"] = [f"retiring:{effect}"]
    free = {name: nodes[name]["cpu"] * 1000 for name in dice.sample(names, len(names) - dice.randint(0, 2))}
    made = {}
    for index in range(workloads):
        fixed = dice.random() < 0.2
        given, cpu, at = _rules(dice, list(made)), dice.choice([100, 100, 250, 500]), []
        if fixed:
            given = {key: given[key] for key in given.keys() & {"spread", "needs", "apart"}} | dice.choice(PROTECTED)
        for _ in range(dice.randint(1, 5)):
            if fits := [name for name in free if free[name] >= cpu and not ("container" in given and name in at)]:
                at.append(dice.choice(fits))
                free[at[-1]] -= cpu
        budgets = {"budgets": [{"maxUnavailable": 1}]} if dice.random() < 0.3 else {}
        if at:
            size = {"at": at, "cpu": f"{cpu}m", "memory": f"{dice.choice([1, 4]) * cpu}Mi"}
            made[f"{'fixed' if fixed else 'app'}{index}"] = budgets | given | size
    policy = {"strategies": strategies or HARD} | ({"scheduler": PACKING} if dice.random() < 0.3 else {})
    return {"nodes": nodes, "workloads": made, "policy": policy | {"protect": {"minPodAge": "5m"}}}
