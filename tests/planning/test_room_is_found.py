"""Holds pendingPods against an exhaustive search on small, full clusters. The search shares no code with resettle."""

import os
import random
from collections import Counter
from typing import NamedTuple

from tests.support.offline_plans import affinity, planned, term

CLUSTERS = 40 * int(os.environ.get("RESETTLE_TEST_SEEDS", 8))
MOST_MOVES = 3
GPU = "gpu.example/v1"


class Pod(NamedTuple):
    name: str
    app: str
    size: tuple  # It has cpu, memory, GPUs and one pod slot.
    port: bool = False
    avoids: str = ""  # It shares no node with a pod of this app.
    needs_ssd: bool = False
    is_fixed: bool = False


class Node(NamedTuple):
    size: tuple
    has_ssd: bool


def fits(pod, node, others):
    used = [sum(amounts) for amounts in zip(pod.size, *(other.size for other in others), strict=True)]
    conflicts = ((pod.port and each.port) or pod.avoids == each.app or each.avoids == pod.app for each in others)
    has_room = all(amount <= size for amount, size in zip(used, node.size, strict=True))
    return has_room and not any(conflicts) and (node.has_ssd or not pod.needs_ssd)


def nodes_for(pod, nodes, at):
    return [name for name, node in nodes.items() if fits(pod, node, [each for each in at if at[each] == name])]


def fewest_moves(nodes, start, waiting):
    """Try every order of every move, each pod at most once. Return None if MOST_MOVES would not do."""
    level = [start]
    seen = set()
    for moves in range(1, MOST_MOVES + 1):
        further = []
        for at in level:
            for pod in (each for each in at if not each.is_fixed and at[each] == start[each]):
                for name in set(nodes_for(pod, nodes, at)) - {at[pod]}:
                    after = at | {pod: name}
                    if (key := tuple(after.values())) not in seen:
                        seen.add(key)
                        further.append(after)
                        if nodes_for(waiting, nodes, after):
                            return moves
        level = further
    return None


def random_pod(dice, name, app, cpu, has_gpus, **more):
    gpus = dice.choice([0, 1, 1, 2]) * has_gpus
    size = (cpu, dice.choice([1, 1, 2, 3]) * cpu, gpus, 1)
    return Pod(name, app, size, port=dice.random() < 0.12, needs_ssd=dice.random() < 0.15, **more)


def random_cluster(dice):
    """Return nodes that are 70 to 90% full, where each pod is, and a pod that fits none of them."""
    has_gpus = dice.random() < 0.3
    size = (4000, 8000, 4 * has_gpus, dice.choice([5, 6, 110, 110]))
    nodes = {f"a{number}": Node(size, dice.random() < 0.6) for number in range(dice.randint(3, 5))}
    at = {}
    wanted = dice.uniform(0.7, 0.9) * 4000 * len(nodes)
    for number in range(40):
        app = f"app{number}"
        replicas = dice.choice([1, 1, 1, 1, 2])
        more = {"avoids": app * (replicas > 1), "is_fixed": dice.random() < 0.15}
        first = random_pod(dice, "", app, dice.randrange(200, 1900, 100), has_gpus, **more)
        for ordinal in range(replicas):
            pod = first._replace(name=f"{app}-{ordinal}")
            names = nodes_for(pod, nodes, at)
            if not names or sum(each.size[0] for each in at) > wanted:
                break
            at[pod] = dice.choice(names)
    for _ in range(20):
        avoids = dice.choice(list(at)).app * (dice.random() < 0.25)
        waiting = random_pod(dice, "waiting-0", "waiting", dice.randrange(500, 2700, 100), has_gpus, avoids=avoids)
        if not nodes_for(waiting, nodes, at):
            return nodes, at, waiting
    return random_cluster(dice)


def as_workload(pod, at):
    cpu, memory, gpus, _ = pod.size
    resources = {"requests": {"cpu": f"{cpu}m", "memory": f"{memory}Mi", GPU: str(gpus)}}
    ports = [{"containerPort": 80, "hostPort": 80}] * pod.port
    given = {"at": at, "container": {"resources": resources, "ports": ports}}
    given |= {"spec": affinity("podAntiAffinity", term(pod.avoids))} if pod.avoids else {}
    given |= {"needs": {"disk": "ssd"}} if pod.needs_ssd else {}
    return given | ({"annotations": {"resettle.dev/evict": "false"}} if pod.is_fixed else {})


def moves_planned(nodes, at, waiting):
    cluster = {}
    for name, ((cpu, memory, gpus, slots), has_ssd) in nodes.items():
        resources = {"cpu": f"{cpu}m", "memory": f"{memory}Mi", GPU: str(gpus), "pods": str(slots)}
        cluster[name] = {"resources": resources, "labels": {"disk": "ssd" if has_ssd else "hdd"}}
    workloads = {pod.app: as_workload(pod, [at[each] for each in at if each.app == pod.app]) for pod in at}
    workloads["waiting"] = as_workload(waiting, ["-"])
    return planned(cluster, workloads, {"pendingPods": {}}, surge={"enabled": True}, steer={"enabled": True}).moves


def test_room_is_found_where_three_moves_would_do_and_with_hardly_more_than_the_fewest():
    possible = Counter()
    ratios = []
    for seed in range(CLUSTERS):
        nodes, at, waiting = random_cluster(random.Random(seed))
        fewest = fewest_moves(nodes, at, waiting)
        moves = moves_planned(nodes, at, waiting)

        for name, node in moves.items():
            pod = next(each for each in at if each.name == name)
            assert not pod.is_fixed and node in set(nodes_for(pod, nodes, at)) - {at[pod]}, seed
            at[pod] = node
        assert bool(nodes_for(waiting, nodes, at)) == bool(moves), seed
        if fewest:
            possible[fewest] += 1
            ratios += [len(moves) / fewest] if moves else []

    found = len(ratios) / possible.total()
    mean = sum(ratios) / len(ratios)
    print(f"{possible.total()} of {CLUSTERS} can be helped, by moves {dict(possible)}: {found:.1%}, {mean:.3f} times")
    assert min(possible[moves] for moves in (1, 2, 3)) >= CLUSTERS // 25
    assert found >= 0.95
    assert mean <= 1.1
