"""Times `resettle plan` on dumps of large clusters, each with a policy that has much to do there.

The yardstick is the CPU time of the same command with a policy that finds nothing, which is start-up and reading.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from benchmarks.timing import cost_of, median
from tests.support import objects
from tests.support.offline_plans import affinity, term
from tests.support.snapshots import objects_of
from tests.support.staged_case import RESETTLE

CONFIDENCE = 60
GPU = "gpu.example/v1"
NOTHING = {"failedPods": {}}
TAINTS = {"nodeTaints": {}}
LOAD = {"overloadedNodes": {"low": {"cpu": 20}, "high": {"cpu": 60}}}
SOFT = {
    "topologySpread": {"soft": True},
    "nodeAffinity": {"preferred": True},
    "podAffinity": {"preferred": True},
    "podAntiAffinity": {"preferred": True},
    "duplicates": {},
}


def nodes(names, retiring):
    return {
        name: {
            "cpu": 16,
            "memory": "64Gi",
            "labels": {"pool": "spot" if index % 2 else "steady"},
            "taints": ["retiring:NoSchedule"] * (index < retiring),
        }
        for index, name in enumerate(names)
    }


def queued_jobs(names, dice):
    """One node in ten is tainted. Twice as many Jobs as nodes are Pending, for a GPU that no node has."""
    workloads = {}
    for index in range(2 * len(names)):
        workloads[f"app{index}"] = {"at": dice.choices(names, k=5)}
        workloads[f"job{index}"] = {"at": ["-"], "kind": "Pod", "cpu": "500m", "needs": {"gpu": "any"}}
    return nodes(names, len(names) // 10), workloads, TAINTS


def grown(names, dice):
    """The cluster has grown by a quarter. The new nodes are empty, and the old ones have 75% of their CPU requested."""
    at = [name for index, name in enumerate(names) if index % 5 for _ in range(6)]
    dice.shuffle(at)
    workloads = {f"app{index}": {"at": at[index : index + 4], "cpu": "2"} for index in range(0, len(at), 4)}
    return nodes(names, 0), workloads, LOAD


def every_rule(names, dice):
    """Three in four workloads have a soft rule, and none was placed by it. A fifth of the nodes are empty."""
    workloads = {}
    for index in range(3 * len(names)):
        name = f"app{index}"
        at = dice.choices(names[: len(names) * 4 // 5], k=dice.randint(2, 8))
        workloads[name] = _soft_rules(name)[index % 4] | {"at": at, "cpu": dice.choice(["100m", "250m", "500m", "1"])}
    return nodes(names, len(names) // 10), workloads, TAINTS | SOFT | LOAD


def full(names, dice):
    """The nodes have 88% of their CPU requested, by workloads of 1 to 200 replicas that were placed at random."""
    free = dict.fromkeys(names, 14_080)
    workloads = {}
    while len(free) > len(names) // 20:
        millicores = dice.choice([100, 250, 500, 750])
        at = []
        for _ in range(min(200, int(dice.paretovariate(0.8)))):
            node = dice.choice(list(free))
            at.append(node)
            free[node] -= millicores
            if free[node] < 375:
                del free[node]
            if not free:
                break
        workloads[f"app{len(workloads)}"] = {"at": at, **_asking(millicores)}
    return nodes(names, 0), workloads, {"replicaSpread": {}}


def pending_pods(names, dice):
    """The nodes have 90% of their CPU requested. Twice as many pods are Pending, and the last in line can be helped.

    The others need a label or a size that no node has, GPUs that Jobs hold, or more room than their pool's pods can
    free, since most of those are too large to go elsewhere.
    """
    cluster = nodes(names, 0)
    workloads = {}
    at = {size: [] for size in (500, 1000, 1500, 2000, 3000)}
    for index, name in enumerate(names):
        pool = ("gpu", "large", "large", "large")[index % 10] if index % 10 < 4 else "general"
        cluster[name]["labels"] = {"pool": pool}
        if pool == "gpu":
            cluster[name]["resources"] = {GPU: "8"}
            workloads[f"train{index}"] = {"at": [name] * 6, "kind": "Job", **_asking(2400, gpus=1)}
            continue
        sizes = [3000] * 4 + [2000, 500] if pool == "large" else [2000, 2000, 1500, 1500, 1500, *[1000] * 4, 500, 500]
        for size in sizes + [500] * dice.randint(0, 2 * (pool == "general")):
            at[size].append(name)
    for size, places in at.items():
        dice.shuffle(places)
        for index in range(0, len(places), 4):
            workloads[f"app{size}x{index}"] = {"at": places[index : index + 4], **_asking(size)}

    hopeless = [
        lambda: _asking(dice.randrange(100, 4000, 10)) | {"needs": {"pool": "none"}},
        lambda: _asking(dice.randrange(16010, 32000, 10)),
        lambda: _asking(dice.randrange(100, 1500, 10), gpus=dice.randint(3, 8)),
        lambda: _asking(dice.randrange(11000, 16000, 10)) | {"needs": {"pool": "large"}},
    ]
    for index in range(2 * len(names) - len(names) // 10):
        workloads[f"hopeless{index}"] = {"at": ["-"], "age": 7200, **hopeless[index % 4]()}
    for index in range(len(names) // 10):
        workloads[f"helped{index}"] = {"at": ["-"], "age": 3600, **_asking(dice.randrange(3000, 5000, 10))}
    return cluster, workloads, {"pendingPods": {}}


def _asking(millicores, gpus=0):
    requests = {"cpu": f"{millicores}m", "memory": f"{3 * millicores}Mi"} | ({GPU: str(gpus)} if gpus else {})
    return {"container": {"resources": {"requests": requests}}}


def _soft_rules(name):
    return [
        {"spread": [{"over": "zone", "whenUnsatisfiable": "ScheduleAnyway"}]},
        {"spec": affinity("podAntiAffinity", term(name), weight=100)},
        {"prefers": {"pool": "spot"}},
        {},
    ]


def plan(folder, strategies, per_run=None):
    spec = {"strategies": strategies, "confidence": CONFIDENCE}
    if per_run:
        spec["limits"] = {"perRun": per_run}
    if strategies is NOTHING:
        spec["advice"] = {"disabled": ["RoomCanBeMade", "NoRoom"]}  # These would search for room.
    if "pendingPods" in strategies:
        spec |= {"surge": {"enabled": True}, "steer": {"enabled": True}}
    policy = folder / "policy.json"
    policy.write_text(json.dumps(objects.policy({"policy": spec})))
    command = [RESETTLE, "plan", "--from", folder / "dump.json", "--policy", policy, "-o", "json"]
    return cost_of(command, folder / "report.json")


def measure(shape, size, options, folder):
    names = [f"{'abc'[index % 3]}{index}" for index in range(size)]
    cluster, workloads, strategies = shape(names, random.Random(1))
    items = objects_of({"nodes": cluster, "workloads": workloads})
    (folder / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    pairs = [(plan(folder, NOTHING), plan(folder, strategies, options.per_run)) for _ in range(options.runs)]
    idle, busy = (median(costs).cpu_s for costs in zip(*pairs, strict=True))
    report = json.loads((folder / "report.json").read_text())
    summary = report["summary"]
    work = f"{summary['nodes']} nodes, {summary['pods']} pods, {summary['moves']} moves, {summary['blocked']} stay"
    for goal in (goal for goal in report["goals"] if goal["code"] == "PendingPods"):
        work += f", {goal['before'] - goal['after']} of {goal['before']} Pending pods run: {summary['byReason']}"
    print(f"{shape.__name__:12} {busy:6.1f} s, {busy / idle:4.1f} times {idle:.1f} s, for {work}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, nargs="+", default=[1000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--per-run", type=int, help="set limits.perRun")
    parser.add_argument("-k", default="", help="only the shapes whose name holds this")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for shape in (queued_jobs, grown, every_rule, full, pending_pods):
            if options.k in shape.__name__:
                for size in options.nodes:
                    measure(shape, size, options, Path(folder))


if __name__ == "__main__":
    main()
