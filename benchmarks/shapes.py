"""Times planning alone on clusters of awkward shapes, at one size and at ten times it.

Both the pods and the nodes grow, and each misplaced pod is held against every node, so time may grow by up to 100.
"""

import argparse
import gc
import time

from resettle.report.build import plan_report
from tests.support.offline_plans import hard_rules
from tests.support.snapshots import snapshot_of

RETIRING = {"taints": ["retiring:NoSchedule"]}


def nodes(zones, each, **given):
    return {f"{zone}{i}": {"cpu": 16, "memory": "64Gi", **given} for zone in zones for i in range(each)}


def zone_came_back(pods):
    """Every workload is spread over three zones, and has no pod in one of them."""
    each = pods // 30
    at = [f"{'ab'[i % 2]}{i // 2 % each}" for i in range(pods)]
    spread = [{"over": "zone"}]
    return nodes("abc", each), {f"app{i}": {"at": at[i : i + 12], "spread": spread} for i in range(0, pods, 12)}


def one_large_workload(pods):
    """Its replicas must each have a node, and sit in pairs."""
    return nodes("a", pods), {"web": {"at": [f"a{i // 2}" for i in range(pods)], "apart": "host"}}


def _half_retiring(pods, **given):
    each = pods // 20
    at = [f"a{i % each}" for i in range(pods)]
    kept = {f"a{each + i}": {"cpu": 16, "memory": "64Gi"} for i in range(each)}
    return nodes("a", each, **RETIRING) | kept, {f"app{i}": {"at": at[i : i + 2], **given} for i in range(0, pods, 2)}


def a_volume_for_every_pod(pods):
    """Half of the volumes can follow their pod within the zone, and half are on their node."""
    cluster, workloads = _half_retiring(pods)
    return cluster, {name: w | {"volume": ("zone", "node")[i % 2]} for i, (name, w) in enumerate(workloads.items())}


def budgets_in_one_namespace(pods):
    return _half_retiring(pods, budgets=[{"maxUnavailable": 1}])


def nothing_fits(pods):
    cluster, workloads = _half_retiring(pods)
    return cluster, workloads | {
        "filler": {"at": [name for name in cluster if "taints" not in cluster[name]], "cpu": 16}
    }


SHAPES = [zone_came_back, one_large_workload, a_volume_for_every_pod, budgets_in_one_namespace, nothing_fits]


def measure(shape, pods):
    cluster, workloads = shape(pods)
    snapshot = snapshot_of({"nodes": cluster, "workloads": workloads})
    gc.collect()
    gc.disable()  # As `resettle plan` does.
    started = time.process_time()
    summary = plan_report(snapshot, hard_rules()).summary
    took = time.process_time() - started
    gc.enable()
    return summary, took


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pods", type=int, default=500, help="the smaller size")
    parser.add_argument("-k", default="", help="only the shapes whose name holds this")
    options = parser.parse_args()
    for shape in (shape for shape in SHAPES if options.k in shape.__name__):
        measure(shape, 60)  # Fills the caches that are not the cluster's.
        (_, small), (summary, large) = measure(shape, options.pods), measure(shape, 10 * options.pods)
        size = f"{summary.nodes} nodes, {summary.pods} pods, {summary.moves} moves, {summary.blocked} stay"
        print(f"{shape.__name__:26} {small:6.2f} s, then {large:6.2f} s ({large / small:4.1f}x) for {size}", flush=True)


if __name__ == "__main__":
    main()
