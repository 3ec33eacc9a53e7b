"""The soak: two operators run a live policy again and again, with workloads changing and faults injected at random.

    make soak ARGS="--runs 300 --seed 2"

It stops at the first broken rule, and keeps the operators' logs. Linux only.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from tests.operator.harness import EVICTION, Installation
from tests.operator.soak_faults import CASE, CAUSES, LEASE_SECONDS, NODES, SoakFaults, namespace_of
from tests.support.admin import FAILURES
from tests.support.control_plane import Plane
from tests.support.kubelet import is_unschedulable, workload
from tests.support.processes import until
from tests.support.proxy import Proxy
from tests.support.staged_case import StagedCase

PER_RUN = 5
IN_FLIGHT = 2
MOST_FAILURES = 3
RUNS_UNDER_A_CAUSE = 3
MOST_GROWTH_MIB = 8
POLICY = {
    "strategies": {"topologySpread": {}, "podAntiAffinity": {}, "replicaSpread": {}},
    "surge": {"enabled": True},
    "steer": {"enabled": True},
    "limits": {"perRun": PER_RUN, "maxInFlight": IN_FLIGHT, "maxFailures": MOST_FAILURES},
    "settleTime": "3s",
    "backOff": {"initial": "1s", "max": "2s"},
    "waitTimeout": "2m",
    "historyLimit": 10,
    "moveRetention": "2m",  # A history that still grows toward its limit would look like a leak.
}


class Soak:
    def __init__(self, plane, proxy, staged, site, seed):
        self.plane, self.proxy, self.staged, self.site = plane, proxy, staged, site
        self.dice = random.Random(seed)
        site.install(components=["surge", "steer"]).add_policy(**POLICY)
        self.operators = [self._start(), self._start()]
        self.troubles = SoakFaults(self.dice, staged, proxy, self.operators)
        self.runs, self.struck, self.usage = {}, Counter(), defaultdict(list)
        self._in_doubt = {}  # By the pod's UID, since when.
        self._most_short, self.worst = 0, Counter()  # Workloads that were short at once: in this round, and by cause.
        staged.kubelet.on_change = self._count_short

    def _start(self):
        return self.site.start(via=self.proxy, lease=f"{LEASE_SECONDS}s").wait_ready()

    def round(self, may_kill):
        self.troubles.taint(None)
        self.troubles.change_workloads()
        self._settle()
        self.troubles.taint(self.dice.choice(NODES))
        self.staged.kubelet.fewest_ready = dict(self.staged.replicas)
        self._most_short = 0
        kind, rule = self.troubles.arm(may_kill)
        began = time.monotonic()
        if kind in CAUSES:
            self._round_under(kind, began)
            return
        self._run()
        self.troubles.disarm()
        self.struck[kind if rule and rule.fired else "none"] += 1
        self._settle()
        sent = self._check_evictions(kind if rule and rule.fired else "", began)
        self._check_workloads("other", IN_FLIGHT)
        for index, operator in enumerate(self.operators):
            if operator.process.poll() == -9:
                self.operators[index] = self._start()
            elif operator.metric("resettle_leader"):
                self.usage[operator].append(_usage(operator.process.pid))
        print(
            f"{len(self.runs):4} runs  {time.monotonic() - began:5.1f}s  {sent} requests to evict  {kind}", flush=True
        )

    def _round_under(self, kind, began):
        """Several runs cost no more than docs/guarantees.md says, and the last one says what they have cost."""
        self.site.edit(waitTimeout="10s" if kind == "never Ready" else POLICY["waitTimeout"])
        sent = 0
        with self.troubles.cause(kind) as hit:
            for _ in range(RUNS_UNDER_A_CAUSE):
                self._run()
                sent += self._check_evictions("", began)
            short = self._short()
            reported = self.site.wait_for_run()["report"]["damage"]
            assert sorted(each["workload"].partition("/")[2] for each in reported) == sorted(short), (reported, short)
            assert set(map(namespace_of, short)) <= set(hit), f"{short} are short, and only {hit} were hit."
            # Until the first has failed, nothing tells a replacement that will from one that will not.
            most = {"admission refuses": 1, "never Ready": 2, "fails late": PER_RUN}[kind]
            assert max(Counter(map(namespace_of, short)).values(), default=0) <= most, f"{kind} cost {short}."
        self.site.edit(waitTimeout=POLICY["waitTimeout"])
        self._settle()
        # A workload whose new pod has failed would stay until its template changes.
        for namespace in hit:
            assert self.staged.run("resume", namespace).returncode == 0
        self._check_workloads(kind, PER_RUN if kind == "fails late" else MOST_FAILURES - 1 + IN_FLIGHT)
        self.struck[kind] += 1
        print(f"{len(self.runs):4} runs  {time.monotonic() - began:5.1f}s  {sent} requests to evict  {kind}: {short}")

    def _short(self):
        ready = self.staged.kubelet.ready()
        return [name for name, replicas in list(self.staged.replicas.items()) if ready[name] < replicas]

    def _count_short(self):
        self._most_short = max(self._most_short, len(self._short()))

    def _run(self):
        """Waits for the run and for those that resume it."""
        value = self.site.request_run()

        def over():
            try:
                status = self.site.status()
            except FAILURES:
                return False
            return (
                status.get("lastRunNow") == value and "activeRun" not in status and "resumeAt" not in status["lastRun"]
            )

        until(over, "the run to end", 600)
        self.runs |= {run["name"]: run for run in self.site.runs()}

    def _settle(self):
        kubelet = self.staged.kubelet

        def settled():
            stranded = [workload(pod) for pod in kubelet.live() if is_unschedulable(pod)]
            assert not stranded or time.monotonic() - kubelet.changed < 30, f"A pod of {stranded} is stranded."
            whole = kubelet.ready() == self.staged.replicas and len(kubelet.pods) == sum(self.staged.replicas.values())
            return whole and time.monotonic() - kubelet.changed > 0.3

        self.plane.wait_for_controllers()
        until(settled, "every workload to be whole", 300)
        until(lambda: not self.staged.leftovers(), "every pod and node to be put back", 300)

    def _check_evictions(self, fault, began):
        sent = [json.loads(each.body) for each in self.proxy.seen(*EVICTION)]
        self.proxy.requests.clear()
        assert len(sent) <= PER_RUN, f"{len(sent)} requests passed the limit."
        for index, body in enumerate(sent):
            name, uid = body["metadata"]["name"], body["deleteOptions"]["preconditions"]["uid"]
            assert not name.startswith(("pinned", "protected")), f"{name} was asked to leave."
            assert time.monotonic() > self._in_doubt.get(uid, 0), f"{name} was asked again while its fate was unknown."
            if index == 0 and fault in ("eviction: reset", "eviction: lost answer"):
                self._in_doubt[uid] = began + 60
        return len(sent)

    def _check_workloads(self, kind, most_short):
        assert self._most_short <= most_short, f"{self._most_short} workloads were short at once."
        self.worst[kind] = max(self.worst[kind], self._most_short)
        for name, fewest in self.staged.kubelet.fewest_ready.items():
            assert fewest >= self.staged.replicas[name] - 1, f"{name} had only {fewest} Ready pods."

    def finish(self):
        """With the faults over, the operators get the work done. Returns the figures."""
        self.troubles.taint(NODES[0])
        for _ in range(8):
            time.sleep(2)  # Outlasts any back-off.
            self._run()
        placement = self.staged.placement()
        assert {name for name, nodes in placement.items() if NODES[0] in nodes} == {"protected"}, placement
        assert self.staged.deletions() == 0
        runs = sorted(self.runs.values(), key=lambda run: run["startedAt"])
        assert all(one["finishedAt"] <= other["startedAt"] for one, other in pairwise(runs)), "Two runs overlapped."
        errors = [line for operator in self.site.operators for line in operator.lines() if line["level"] == "error"]
        assert not errors, errors[0]
        return {
            "runs": dict(Counter(run["result"] for run in runs), all=len(runs)),
            "evicted": len(self.staged.evicted()),
            "patched": dict(Counter(path.split("/")[-2] for verb, path in self._patches())),
            "faults": dict(sorted(self.struck.items())),
            "most workloads short at once": dict(self.worst),
            "leaders": [self._growth(samples) for samples in self.usage.values() if len(samples) >= 20],
        }

    def _patches(self):
        patches = [(verb, path) for verb, path in self.staged.writes() if verb == "patch"]
        return [(verb, path) for verb, path in patches if "/events/" not in path and "dryRun=All" not in path]

    @staticmethod
    def _growth(samples):
        """The second quarter of a process's runs against the last. The first is for warming up."""
        quarter = len(samples) // 4
        early, late = samples[quarter : 2 * quarter], samples[-quarter:]
        figures = {key: [statistics.median(each[key] for each in part) for part in (early, late)] for key in samples[0]}
        for key, most in {"MiB": MOST_GROWTH_MIB, "threads": 4, "files": 16}.items():
            assert figures[key][1] - figures[key][0] <= most, f"The operator grows: {figures}"
        return {"rounds": len(samples)} | figures


def _usage(pid):
    process = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    mebibytes = round(int(status["VmRSS"].split()[0]) / 1024, 1)
    return {"MiB": mebibytes, "threads": int(status["Threads"]), "files": len(list((process / "fd").iterdir()))}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=250)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    folder, began = Path(tempfile.mkdtemp(prefix="resettle-soak-")), time.monotonic()
    print(f"The operators' logs are in {folder}.")
    with Plane() as plane:
        plane.reset()
        with (
            Proxy(plane) as proxy,
            closing(StagedCase(CASE, plane, folder)) as staged,
            closing(Installation(plane, folder)) as site,
        ):
            soak = Soak(plane, proxy, staged, site, options.seed)
            while len(soak.runs) < options.runs:
                # Kills come first, so that the memory of long-lived processes can be measured after them.
                soak.round(may_kill=len(soak.runs) < options.runs / 3)
            assert not soak.troubles.phases_left, f"No kill has struck in {soak.troubles.phases_left}."
            figures = soak.finish()
    print(json.dumps(figures | {"minutes": round((time.monotonic() - began) / 60, 1)}, indent=2))
    assert figures["leaders"], "No process led for long enough to tell whether its memory is flat."
    print("No rule was broken.")


if __name__ == "__main__":
    main()
