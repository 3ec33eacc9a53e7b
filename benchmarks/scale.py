"""Times a dry run against a real API server that holds a large cluster, and `descheduler` too if it is on the PATH.

The floor is the time that the API server needs to send the list of pods as JSON.
"""

import argparse
import json
import shutil
import time
from pathlib import Path

from benchmarks import large_cluster
from benchmarks.timing import cost_of, median
from tests.support import objects
from tests.support.control_plane import Plane
from tests.support.staged_case import RESETTLE


def commands(plane):
    kubeconfig, policy = plane.kubeconfig("admin"), plane.dir / "policy.yaml"
    policy.write_text(json.dumps(objects.policy({"plugins": large_cluster.PLUGINS})))
    found = {
        "floor": [plane.bin / "kubectl", "--kubeconfig", kubeconfig, "get", "--raw", "/api/v1/pods"],
        "resettle": [RESETTLE, "plan", "--kubeconfig", kubeconfig, "--policy", policy, "-o", "json"],
    }
    if upstream := shutil.which("descheduler"):
        flags = ["--dry-run", "--disable-metrics", "--bind-address=127.0.0.1", "--policy-config-file", policy]
        found["descheduler"] = [upstream, "--kubeconfig", kubeconfig, *flags]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=1000, help="with 30 pods each; at least 30")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "resettle", help="keeps the cluster")
    options = parser.parse_args()
    folder = options.cache / f"scale-{options.nodes}"
    loaded, report = folder / "loaded", folder / "report.json"
    if not loaded.exists():
        shutil.rmtree(folder / "etcd", ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
    with Plane(folder / "etcd") as plane:
        if not loaded.exists():
            print(f"Loading the cluster into {folder}, which takes minutes for each 1,000 nodes.", flush=True)
            large_cluster.load(plane, options.nodes)
            time.sleep(2)  # Lets etcd write its last batch.
            loaded.touch()
        given = commands(plane)
        costs = {name: [] for name in given}
        for _ in range(options.runs):
            for name, command in given.items():
                costs[name].append(cost_of(command, *([report] if name == "resettle" else [])))
    floor = median(costs["floor"]).wall_s
    for name, (wall, cpu, peak) in zip(costs, map(median, costs.values()), strict=True):
        print(
            f"{name:12} wall {wall:6.1f} s ({wall / floor:.2f}x)  cpu {cpu:6.1f} s ({cpu / floor:.2f}x)  {peak:.0f} MiB"
        )
    print("resettle planned:", json.loads(report.read_text())["summary"])


if __name__ == "__main__":
    main()
