"""Times a live run on a copy of the large cluster, with 25 moves in flight.

The floor is a loop that checks nothing: it evicts a pod and waits until the replacement is Ready, 25 at once.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks import large_cluster
from tests.support import objects
from tests.support.admin import path_of
from tests.support.kubelet import is_ready
from tests.support.processes import until
from tests.support.staged_case import RESETTLE

IN_FLIGHT = 25
FLOOR_MOVES = 100
FLOOR_ROUNDS = 3
# After their start, the controllers look at every workload once.
SECONDS_UNTIL_IDLE = 45


class Figures(NamedTuple):
    floor_moves_a_minute: float
    moves_a_minute: float
    best_half_minute: float  # As moves a minute. A run starts slowly, and this is its pace after that.
    share_of_floor: float
    moves: float
    first_eviction_s: float
    cpu_ms_a_move: float  # From the first eviction to the last.
    cpu_ms_a_move_with_start: float
    peak_mib: float


class Sample(NamedTuple):
    at: float
    cpu_s: float


def floor(plane, kubelet):
    def move(number):
        index = number * len(large_cluster.RULES)  # These have no rules.
        name = f"app{index}"
        pod = objects.item("v1", "Pod", f"{name}-0", f"team{index % large_cluster.NAMESPACES}")
        plane.call("POST", f"{path_of(pod)}/eviction", pod | {"apiVersion": "policy/v1", "kind": "Eviction"})

        def is_replacement(new):
            return new["metadata"].get("generateName") == f"{name}-" and is_ready(new)

        until(lambda: any(map(is_replacement, kubelet.live())), "a replacement")

    def moves_a_minute(first):
        started = time.monotonic()
        with ThreadPoolExecutor(IN_FLIGHT) as pool:
            list(pool.map(move, range(first, first + FLOOR_MOVES)))
        return FLOOR_MOVES * 60 / (time.monotonic() - started)

    move(FLOOR_ROUNDS * FLOOR_MOVES)  # Warms the control plane up.
    time.sleep(SECONDS_UNTIL_IDLE)
    return max(moves_a_minute(each * FLOOR_MOVES) for each in range(FLOOR_ROUNDS))


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def follow(process, evictions):
    for line in process.stderr:
        if "Evicted " in line:
            evictions.append(Sample(time.monotonic(), cpu_seconds(process.pid)))


def measure(plane, kubelet, seconds, settle_seconds):
    floor_rate = floor(plane, kubelet)
    policy = plane.dir / "policy.yaml"
    spec = {
        "strategies": large_cluster.STRATEGIES,
        "limits": {"maxInFlight": IN_FLIGHT},
        "protect": {"minPodAge": "0s"},  # The cluster may have been loaded just now.
        "settleTime": f"{settle_seconds}s",
    }
    policy.write_text(json.dumps(objects.policy({"policy": spec})))
    command = [RESETTLE, "run", "--kubeconfig", plane.kubeconfig("admin"), "--policy", policy]

    evictions = []
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    threading.Thread(target=follow, args=[process, evictions], daemon=True).start()
    try:
        first = until(lambda: evictions, "the first eviction", 600)[0]
        # A run with work left pauses for no longer than its pods take to settle.
        while time.monotonic() < min(first.at + seconds, evictions[-1].at + settle_seconds + 5):
            time.sleep(0.2)
    finally:
        os.kill(process.pid, signal.SIGTERM)
        _, process.returncode, usage = os.wait4(process.pid, 0)

    moves = len(evictions)
    last = evictions[-1]
    rate = moves * 60 / (last.at - first.at)
    return Figures(
        floor_moves_a_minute=floor_rate,
        moves_a_minute=rate,
        best_half_minute=2 * max(sum(0 <= b.at - a.at < 30 for b in evictions) for a in evictions),
        share_of_floor=rate / floor_rate,
        moves=moves,
        first_eviction_s=first.at - started,
        cpu_ms_a_move=(last.cpu_s - first.cpu_s) * 1000 / moves,
        cpu_ms_a_move_with_start=(usage.ru_utime + usage.ru_stime) * 1000 / moves,
        peak_mib=usage.ru_maxrss / 1024,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    large_cluster.add_arguments(parser)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=180, help="how long it may evict")
    parser.add_argument("--settle-seconds", type=int, default=30, help="the policy's settleTime")
    options = parser.parse_args()
    runs = []
    for _ in range(options.runs):
        with large_cluster.running_copy(options) as (plane, kubelet):
            runs.append(measure(plane, kubelet, options.seconds, options.settle_seconds))
    for name, values in zip(Figures._fields, zip(*runs, strict=True), strict=True):
        print(f"{name:26} {statistics.median(values):8.2f}   from {min(values):.2f} to {max(values):.2f}")


if __name__ == "__main__":
    main()
