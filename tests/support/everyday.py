"""Seeded clusters of ordinary workloads, one kind for each ready policy's job."""

import random
from collections import Counter

from tests.support.offline_plans import affinity, term

NODE_CPU = 4000
SPOT = {"karpenter.sh/capacity-type": "spot"}
# Each row: how many workloads, the range of their replicas, and their shape. Those that hold data must stay.
MIX = [
    (7, (1, 1), {}),
    (4, (1, 1), {"emptyDirs": {"work": "/tmp"}}),
    (1, (1, 1), {"emptyDirs": {"data": "/data"}, "holdsData": True}),
    (5, (2, 6), {}),
    (3, (2, 6), {"emptyDirs": {"data": "/data"}}),
    (3, (2, 4), {"emptyDirs": {"plugins": "/home/app/plugins", "socket": "/run/app"}, "shy": True}),
    (2, (3, 6), {"shy": True}),
    (2, (2, 3), {"apart": "host"}),
    (1, (3, 6), {"spread": [{"over": "zone", "whenUnsatisfiable": "ScheduleAnyway"}]}),
    (2, (3, 3), {"volume": "zone", "emptyDirs": {"conf": "/opt/app/conf"}, "shy": True}),
    (1, (3, 3), {"kind": "StatefulSet", "emptyDirs": {"data": "/data"}, "holdsData": True}),
]


def nodes_in(zones, first, last):
    return [f"{zone}{number}" for zone in zones for number in range(first, last + 1)]


def cluster(dice, old, new, load):
    """Workloads that fill `load` of the old nodes, placed as the scheduler would before the new nodes came."""
    shapes = [(replicas, shape) for count, replicas, shape in MIX for _ in range(count)]
    drawn = [(dice.randint(*replicas), dice.choice([1, 2, 2, 4]), shape) for replicas, shape in shapes]
    dice.shuffle(drawn)
    unit = load * NODE_CPU * len(old) / sum(replicas * size for replicas, size, _ in drawn)
    nodes = {name: {"images": {}} for name in old + new}
    used = dict.fromkeys(old, 0)
    workloads = {}
    for index, (replicas, size, shape) in enumerate(drawn):
        name = f"app{index}"
        cpu = int(unit * size)
        image = f"example.invalid/{name}:1"
        image_size = dice.choice([30, 80, 200, 500]) << 20
        at = []
        for _ in range(replicas):
            zones = Counter(node[0] for node in at)
            scores = {node: (at.count(node), zones[node[0]], used[node] + dice.random() * unit) for node in old}
            at.append(min(old, key=scores.get))
            used[at[-1]] += cpu
            nodes[at[-1]]["images"][image] = image_size
        given = shape | {"at": at, "cpu": f"{cpu}m", "memory": f"{cpu * 3}Mi", "container": {"image": image}}
        if shape.get("shy"):
            given["spec"] = affinity("podAntiAffinity", term(name), weight=100)
        if replicas > 1 and dice.random() < 0.4:
            given["budgets"] = [{"maxUnavailable": 1}]
        workloads[name] = given
    return {"nodes": nodes, "workloads": workloads}


def _movable(case):
    return [given for given in case["workloads"].values() if not given.get("holdsData")]


def zone_came_back(dice):
    return cluster(dice, nodes_in("ab", 1, 5), nodes_in("c", 1, 5), 0.6)


def uneven_pods(case):
    """The moves that would bring every workload without a disk within one pod from zone to zone."""
    moves = 0
    for given in _movable(case):
        counts = sorted(sum(node[0] == zone for node in given["at"]) for zone in "abc")
        while "volume" not in given and counts[-1] - counts[0] > 1:
            counts = sorted([counts[0] + 1, counts[1], counts[2] - 1])
            moves += 1
    return moves


def nodes_added(dice):
    return cluster(dice, nodes_in("abc", 1, 2), nodes_in("abc", 3, 3), 0.75)


def load_gap(case):
    """Points of cpu between the fullest node and the emptiest, beyond 25."""
    used = dict.fromkeys(case["nodes"], 0)
    for given in case["workloads"].values():
        for node in given["at"]:
            used[node] += int(given["cpu"][:-1])
    return max(0, round((max(used.values()) - min(used.values())) * 100 / NODE_CPU) - 25)


def retire_node_pool(dice):
    case = cluster(dice, nodes_in("abc", 1, 3), nodes_in("abc", 4, 5), 0.55)
    for name in ("a1", "b1", "c1", "a2"):
        case["nodes"][name]["taints"] = ["resettle.dev/retiring:NoSchedule"]
    return case


def pods_on_retiring(case):
    return sum("taints" in case["nodes"][node] for given in _movable(case) for node in given["at"])


def back_to_spot(dice):
    """Large enough that the scheduler scores only a sample."""
    spot = nodes_in("abc", 41, 50)
    case = cluster(dice, nodes_in("abc", 1, 40), spot, 0.08)
    for name in spot:
        case["nodes"][name]["labels"] = SPOT
    for given in case["workloads"].values():
        if not given.keys() & {"spec", "volume", "holdsData"} and dice.random() < 0.5:
            given["prefers"] = SPOT
    return case


def pods_off_spot(case):
    wanting = (given for given in case["workloads"].values() if "prefers" in given)
    return sum("labels" not in case["nodes"][node] for given in wanting for node in given["at"])


def consolidate(dice):
    return cluster(dice, nodes_in("abc", 1, 5), [], 0.2)


def spare_nodes(case):
    """Nodes in use beyond nine: the largest workload has six replicas, and up to four nodes hold data."""
    return max(0, len({node for given in case["workloads"].values() for node in given["at"]}) - 9)


def make_room(dice):
    """The cluster has room for three large pods, but no node has."""
    case = cluster(dice, nodes_in("abc", 1, 3), [], 0.68)
    case["workloads"] |= {f"large{number}": {"at": ["-"], "cpu": "2200m"} for number in range(3)}
    return case


# For each job: what makes its cluster, and what measures the work that is left.
JOBS = {
    "zone-came-back": (zone_came_back, uneven_pods),
    "nodes-added": (nodes_added, load_gap),
    "retire-node-pool": (retire_node_pool, pods_on_retiring),
    "back-to-spot": (back_to_spot, pods_off_spot),
    "consolidate": (consolidate, spare_nodes),
}


def case_of(job, seed):
    return JOBS[job][0](random.Random(f"{job}/{seed}"))


def work_left(job, case):
    return JOBS[job][1](case)
