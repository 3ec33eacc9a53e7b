"""Compares the chances that moves are given with how they land on the real scheduler, in live runs."""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from tests.support.control_plane import Plane
from tests.support.objects import node
from tests.support.staged_case import StagedCase

SPOT = {"capacity": "spot"}
JOBS = {
    "spot": {"nodeAffinity": {"preferred": True}},
    "load": {"overloadedNodes": {"low": {"cpu": 20}, "high": {"cpu": 60}}},
}


def _case(size, joined, job, moves, seed):
    """The cluster, and the nodes that are yet to join it. Names are random, as a cloud gives them."""
    dice = random.Random(f"{size}/{joined}/{job}/{seed}")
    names = [f"{'abc'[index % 3]}{number}" for index, number in enumerate(dice.sample(range(10**5, 10**6), size))]
    # More than a few scattered nodes are in every sample, and leave nothing to measure.
    count = size // 4 if joined == "batch" else max(3, size // 200)
    new = {name: {"labels": SPOT, "cpu": 4 if joined == "batch" else 400} for name in names[:count]}
    dedicated = names[count : count + size // 20]
    old = names[count + len(dedicated) :]
    nodes = {name: {} for name in old} | {name: {"taints": ["dedicated:NoSchedule"]} for name in dedicated}
    if job == "spot":
        workloads = {f"app{n}": {"at": dice.sample(old, 2), "prefers": SPOT} for n in range(moves // 2)}
    else:
        # Every old node is at 70%. A pod of 15% relieves it, and would overload any other.
        pairs = zip(old[::2], old[1::2], strict=False)
        workloads = {
            f"app{n}": {"at": list(pair), "cpu": "600m"} for n, pair in zip(range(moves // 2), pairs, strict=False)
        }
        workloads["fill"] = {"at": old, "kind": "Pod", "cpu": "2200m"}
    if joined == "scattered":
        nodes = dict(dice.sample([*nodes.items(), *new.items()], size))
        new = {}
    policy = {"strategies": JOBS[job], "confidence": 60}
    return {"nodes": nodes, "workloads": workloads, "policy": policy}, new


def measure(plane, folder, size, joined, job, moves, seed):
    """Each move that was made on a chance: that chance, and whether it landed on a better node."""
    case, new = _case(size, joined, job, moves, seed)
    staged = StagedCase(case, plane, folder)
    try:
        plane.stop("kube-scheduler")
        plane.start_scheduler()
        time.sleep(1)  # Creation times are in whole seconds.
        for name, given in new.items():
            plane.create(node(name, given))
        plane.wait_for_scheduler()
        done = staged.run("run", "--policy", staged.policy, "-o", "json", timeout=3600)
        assert done.returncode == 0, done.stderr
        assert not staged.stranded()
    finally:
        staged.close()
    made = json.loads(done.stdout)["moves"]
    assert all(move["outcome"]["asPredicted"] for move in made)
    return [(move["chance"], move["outcome"]["helped"]) for move in made if move["chance"] < 100]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.agreement.chances", description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[150, 300, 1000])
    parser.add_argument("--joined", nargs="+", choices=["batch", "scattered"], default=["batch", "scattered"])
    parser.add_argument("--jobs", nargs="+", choices=list(JOBS), default=list(JOBS))
    parser.add_argument("--moves", type=int, default=100, help="the most in each run")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for trial in [(size, joined, job) for size in given.nodes for joined in given.joined for job in given.jobs]:
        with Plane() as plane, tempfile.TemporaryDirectory() as folder:
            plane.reset()
            found = measure(plane, Path(folder), *trial, given.moves, given.seed)
        figures = dict(zip(("nodes", "joined", "job"), trial, strict=True)) | {"moves": len(found)}
        if found:
            chances = [chance for chance, _ in found]
            figures["chance"] = {"least": min(chances), "mean": round(sum(chances) / len(found)), "most": max(chances)}
            figures["landed_well"] = round(100 * sum(helped for _, helped in found) / len(found))
        print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
