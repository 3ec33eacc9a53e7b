"""Measures runOnChange: how soon a taint leads to a move, and how many runs unrelated churn and joining nodes cause.

With --nodes 0 it uses a cluster of three nodes in place of the large one.
"""

import argparse
import itertools
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from benchmarks import large_cluster
from tests.operator.harness import POLICIES, Installation
from tests.operator.load import STRATEGIES, mebibytes
from tests.support.admin import path_of
from tests.support.control_plane import Plane
from tests.support.objects import item, node, taint, template
from tests.support.processes import until
from tests.support.staged_case import StagedCase

RUN_ON_CHANGE = {"enabled": True, "quietPeriod": "2s"}
TAINT = "benchmark"
JOINING = 100
# The operator lets two runs follow each other at once, and makes the third wait for this long.
LONG_GAP = 90


@contextmanager
def small_cluster(folder):
    workloads = {f"app{number}": {"at": ["a0", "b1", "c2"]} for number in range(6)}
    with Plane() as plane:
        plane.reset()
        case = {"nodes": {"a0": {}, "b1": {}, "c2": {}}, "workloads": workloads, "policy": {}}
        with closing(StagedCase(case, plane, folder)):
            yield plane, None


def wait_idle(site, name):
    """Return the number of runs, once none is under way or to come."""
    time.sleep(10)
    until(lambda: not {"activeRun", "pendingRun"} & site.status(name).keys(), "the policy to be idle", 600)
    return len(site.runs(name))


def seconds_to_first_move(site, name):
    """It goes by the API server's audit log, so a move starts when its eviction is received."""
    earlier = len(site.requests())
    tainted_at = datetime.now(UTC)
    site.plane.call("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": [taint(f"{TAINT}:NoSchedule")]}})
    time.sleep(15)  # Asking meanwhile would take the operator's processor.
    wait_idle(site, "taints")
    requests = site.requests()[earlier:]
    first = next(each for each in requests if each.get("objectRef", {}).get("subresource") == "eviction")
    lists = {each["objectRef"]["resource"] for each in requests if each["requestURI"].endswith("?limit=500")}
    site.plane.call("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": None}})
    return (datetime.fromisoformat(first["requestReceivedTimestamp"]) - tainted_at).total_seconds(), sorted(lists)


def churn(plane, number):
    """One round of what goes on in any cluster. Each pod has a spec and labels of its own."""
    name = f"churn{number}"
    made = template(name, {"cpu": "1m", "container": {"image": f"example.invalid/{name}"}})
    pod = item("v1", "Pod", name, "default", spec=made["spec"])
    pod["metadata"]["labels"] = {"job": name}
    plane.create(pod)
    if number >= 20:
        plane.call("DELETE", path_of(item("v1", "Pod", f"churn{number - 20}", "default")))
    if number % 10 == 0:
        marks = {"example.com/last-seen": str(number)}
        soft = [taint(f"DeletionCandidateOfClusterAutoscaler={number}:PreferNoSchedule")] * (number % 20 == 0)
        patch = {"metadata": {"labels": marks, "annotations": marks}, "spec": {"taints": soft}}
        plane.call("PATCH", "/api/v1/nodes/a0", patch)
        images = [{"names": [f"example.invalid/{name}"], "sizeBytes": number + 1}]
        plane.call("PATCH", "/api/v1/nodes/a0/status", {"status": {"images": images}})


def measure_churn(site, operator, minutes):
    before = wait_idle(site, "all")
    numbers, memory = itertools.count(), []
    for _ in range(minutes):
        end = time.monotonic() + 60
        while time.monotonic() < end:
            churn(site.plane, next(numbers))
            time.sleep(0.05)
        memory.append(mebibytes(operator.process.pid, "VmRSS"))
    print(f"{next(numbers)} pods in {minutes} minutes: {wait_idle(site, 'all') - before} runs; MiB by minute: {memory}")


def measure_joining(site, batches):
    time.sleep(LONG_GAP)
    before = wait_idle(site, "all")
    began = time.monotonic()
    for number in range(JOINING):
        time.sleep(max(0, began + 60 * (number * batches // JOINING) / batches - time.monotonic()))
        site.plane.create(node(f"{'abc'[number % 3]}-{batches}-{number}", {}))
    print(f"{JOINING} nodes in {batches} batches over a minute: {wait_idle(site, 'all') - before} runs", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    large_cluster.add_arguments(parser)
    parser.add_argument("--taints", type=int, default=3, help="how many nodes to taint, one after another; up to 3")
    parser.add_argument("--churn", type=int, default=10, help="in minutes")
    parser.add_argument("--batches", type=int, nargs="*", default=[100, 10], help="in how many the nodes join")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="resettle-triggers-") as folder,
        large_cluster.running_copy(options) if options.nodes else small_cluster(Path(folder)) as (plane, _),
        closing(Installation(plane, Path(folder))) as site,
    ):
        site.install()
        operator = site.start().wait_leading()
        # The large cluster has hundreds of other misplaced pods. The limit keeps them there for each plan to meet.
        site.add_policy("taints", strategies=STRATEGIES, limits={"perRun": 10}, runOnChange=RUN_ON_CHANGE)
        until(lambda: operator.said("Watching the cluster."), "the operator's cache", 600)
        for name in ["c2", "b1", "a0"][: options.taints]:
            wait_idle(site, "taints")
            time.sleep(LONG_GAP)
            seconds, lists = seconds_to_first_move(site, name)
            print(f"The first move started {seconds:.1f} s after the taint. Lists: {lists}", flush=True)
        plane.call("DELETE", f"{POLICIES}/taints")
        strategies = STRATEGIES | {"replicaSpread": {}}
        site.add_policy("all", dryRun=True, strategies=strategies, historyLimit=100, runOnChange=RUN_ON_CHANGE)
        if options.churn:
            measure_churn(site, operator, options.churn)
        for batches in options.batches:
            measure_joining(site, batches)
        print(f"{mebibytes(operator.process.pid, 'VmHWM')} MiB at the peak")


if __name__ == "__main__":
    main()
