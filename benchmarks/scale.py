"""Times a dry run against a real API server that holds a large cluster, and `descheduler` too if it is on the PATH.

The floor is the time that the API server needs to send the list of pods as JSON.
"""

import argparse
import json
import shutil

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
    large_cluster.add_arguments(parser)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    data = large_cluster.etcd_folder(options)
    report = data.with_name("report.json")
    with Plane(data) as plane:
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
