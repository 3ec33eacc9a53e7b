"""Times the drain guard's answers while its operator plans a large cluster again and again.

It asks the webhook as the API server does, over one open connection, but no pod is evicted. Each hold is a real surge.
"""

import argparse
import base64
import http.client
import json
import random
import ssl
import statistics
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from benchmarks import large_cluster
from tests.operator.guarded import WEBHOOK, Guarded
from tests.operator.harness import Installation
from tests.operator.load import STRATEGIES, mebibytes
from tests.support.objects import item, template
from tests.support.processes import until
from tests.support.workloads import is_ready

ONLY_REPLICAS = 100
PAUSE_SECONDS = 0.02


def only_replicas(plane):
    """Makes them, cordons their nodes, and returns their names."""
    for index in range(ONLY_REPLICAS):
        name = f"solo{index}"
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template(name, {})}
        plane.create(item("apps/v1", "Deployment", name, "default", spec=spec))

    def all_ready():
        pods = list(filter(is_ready, plane.items("/api/v1/namespaces/default/pods")))
        return len(pods) == ONLY_REPLICAS and pods

    pods = until(all_ready, "the only replicas", 600)
    for node in {pod["spec"]["nodeName"] for pod in pods}:
        plane.call("PATCH", f"/api/v1/nodes/{node}", {"spec": {"unschedulable": True}})
    return [pod["metadata"]["name"] for pod in pods]


def ask(connection, namespace, pod):
    """Whether the eviction is allowed, and the milliseconds that the answer took."""
    request = {
        "uid": "benchmark",
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "subResource": "eviction",
        "operation": "CREATE",
        "userInfo": {},
        "object": item("policy/v1", "Eviction", pod, namespace),
    }
    started = time.perf_counter()
    connection.request("POST", "/", json.dumps({"request": request}).encode())
    answer = json.load(connection.getresponse())
    return answer["response"]["allowed"], 1000 * (time.perf_counter() - started)


def measure(guarded, waiting):
    """One request in 30 begins a hold. The others are repeats, and pods that have other replicas."""
    bundle = guarded.plane.call("GET", WEBHOOK)["webhooks"][0]["clientConfig"]["caBundle"]
    trust = ssl.create_default_context(cadata=base64.b64decode(bundle).decode())
    dice, held, times = random.Random(1), [], defaultdict(list)
    with closing(http.client.HTTPSConnection("127.0.0.1", guarded.port, context=trust)) as connection:
        connection.connect()
        for number in range(30 * len(waiting)):
            if number % 30 == 0:
                held.append(waiting.pop())
                kind, namespace, pod = "a new hold", "default", held[-1]
            elif number % 2:
                kind, namespace, pod = "a repeat", "default", dice.choice(held)
            else:
                index = dice.randrange(large_cluster.NAMESPACES)
                kind, namespace, pod = "let through", f"team{index}", f"app{index}-0"
            is_allowed, took = ask(connection, namespace, pod)
            assert is_allowed == (kind == "let through"), pod
            times[kind].append(took)
            times["all"].append(took)
            time.sleep(PAUSE_SECONDS)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    large_cluster.add_arguments(parser)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="resettle-guard-") as folder,
        large_cluster.running_copy(options) as (plane, _),
        closing(Installation(plane, Path(folder))) as site,
    ):
        guarded = Guarded(site)
        pods = only_replicas(plane)
        site.add_policy(strategies=STRATEGIES, dryRun=True)
        operator = guarded.start("--drain-settle-time=1h", "--drain-timeout=1h", lease="15s").wait_ready()
        idle = mebibytes(operator.process.pid, "VmRSS")
        is_over = threading.Event()

        def keep_planning():
            while not is_over.wait(0.5):
                site.request_run()

        threading.Thread(target=keep_planning, daemon=True).start()
        operator.wait_said("Starting a dry run")
        times = measure(guarded, pods)
        is_over.set()
        for kind, each in sorted(times.items()):
            cuts = statistics.quantiles(each, n=100, method="inclusive")
            print(
                f"{kind:12} {len(each):5} answers: p50 {cuts[49]:.1f} ms, p99 {cuts[98]:.1f}, slowest {max(each):.0f}"
            )
        plans = len(operator.said("Starting a dry run"))
        print(f"{plans} plans; {idle} MiB before them, and {mebibytes(operator.process.pid, 'VmHWM')} at the peak")


if __name__ == "__main__":
    main()
