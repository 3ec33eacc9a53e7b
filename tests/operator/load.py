"""Measures the operator while it runs on a large cluster again and again: probes, the Lease and memory.

    python -m tests.operator.load [--nodes 1000] [--runs 30]

Every third run is live, and makes 50 moves. It works on a copy of the benchmarks' cluster.
"""

import argparse
import json
import tempfile
import time
from contextlib import closing
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from benchmarks import large_cluster
from tests.operator.harness import LEASE, Installation

LIVE_EVERY = 3
LIVE_LIMITS = {"perRun": 50, "maxInFlight": 25}
STRATEGIES = {name: {} for name in ("topologySpread", "nodeAffinity", "podAffinity", "podAntiAffinity", "nodeTaints")}


def mebibytes(pid, field):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return round(int(status[field].split()[0]) / 1024)


def measure(site, operator):
    value, slowest, renewals = site.request_run(), 0.0, set()
    while (status := site.status()).get("lastRunNow") != value or "activeRun" in status:
        for path in ("/healthz", "/readyz", "/metrics"):
            asked = time.monotonic()
            assert operator.get(path)[0] == 200, path
            slowest = max(slowest, time.monotonic() - asked)
        renewals.add(datetime.fromisoformat(site.plane.call("GET", LEASE)["spec"]["renewTime"]))
        time.sleep(0.2)
    run = status["lastRun"]
    assert run["result"] == "Completed", run["message"]
    time.sleep(2)  # It gives its memory back once the run is recorded.
    took = datetime.fromisoformat(run["finishedAt"]) - datetime.fromisoformat(run["startedAt"])
    gaps = [(later - earlier).total_seconds() for earlier, later in pairwise(sorted(renewals))]
    return {key: run["summary"][key] for key in ("nodes", "pods", "moves")} | {
        "dry_run": run.get("dryRun", False),
        "seconds": round(took.total_seconds(), 1),
        "slowest_probe_s": round(slowest, 2),
        "longest_lease_gap_s": round(max(gaps), 1) if gaps else None,
        "idle_mib": mebibytes(operator.process.pid, "VmRSS"),
        "peak_mib": mebibytes(operator.process.pid, "VmHWM"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    large_cluster.add_arguments(parser)
    parser.add_argument("--runs", type=int, default=30)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="resettle-load-") as folder,
        large_cluster.running_copy(options) as (plane, _),
        closing(Installation(plane, Path(folder))) as site,
    ):
        site.install().add_policy(strategies=STRATEGIES, protect={"minPodAge": "0s"}, settleTime="2s")
        operator = site.start().wait_ready().wait_leading()
        for number in range(1, options.runs + 1):
            is_live = number % LIVE_EVERY == 0
            site.edit(dryRun=not is_live, limits=LIVE_LIMITS if is_live else None)
            print(json.dumps(measure(site, operator)), flush=True)
        assert len(operator.said("Leading")) == 1, "The operator lost its Lease."


if __name__ == "__main__":
    main()
