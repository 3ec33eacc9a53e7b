"""The drain guard on the real control plane. Its webhook is registered by a url on loopback."""

import subprocess
import threading
from functools import cache

from tests.manifests.charts import rendered
from tests.operator.harness import shipped, wait_confined
from tests.support import binaries
from tests.support.admin import ApiError
from tests.support.objects import item, merged
from tests.support.processes import free_port, until

WEBHOOK = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/resettle-drain-guard"


@cache
def _added_by_the_chart():
    values = "crds.install=false,drainGuard.enabled=true,drainGuard.url=https://127.0.0.1:1"
    selector = r"drainGuard.namespaceSelector.matchExpressions[0]"
    values += f",{selector}.key=unguarded,{selector}.operator=DoesNotExist"
    return [each for each in rendered(f"--set={values}") if each not in shipped() and each["kind"] != "Deployment"]


class Guarded:
    """Replicas listen on one port, and the kernel shares the connections out as a Service would."""

    def __init__(self, site):
        self.site, self.plane, self.port = site.install(), site.plane, free_port()
        for each in _added_by_the_chart():
            if each["kind"] == "ValidatingWebhookConfiguration":
                url = {"clientConfig": {"url": f"https://127.0.0.1:{self.port}"}}
                each = each | {"webhooks": [merged(each["webhooks"][0], url)]}
            self.plane.create(each)
        wait_confined(self.plane, "surge")

    def start(self, *options, port=None, **more):
        usual = [f"--drain-guard=127.0.0.1:{port or self.port}", "--drain-settle-time=0s"]
        return self.site.start(*usual, *options, **{"lease": "3s"} | more)

    def cordon(self, node="a1", is_cordoned=True):
        self.plane.call("PATCH", f"/api/v1/nodes/{node}", {"spec": {"unschedulable": is_cordoned}})

    def evict(self, pod, namespace="default", query="", **fields):
        """The status of the answer."""
        path = f"/api/v1/namespaces/{namespace}/pods/{pod}/eviction{query}"
        try:
            self.plane.call("POST", path, item("policy/v1", "Eviction", pod, namespace, **fields))
        except ApiError as error:
            return error.status
        return 201

    def drain(self, *pods, pause=0.0):
        """Asks for each pod until it has gone. Returns a function that waits for that, and gives every status."""
        statuses = []
        given_up = threading.Event()

        def ask(pod):
            while not given_up.wait(pause):
                statuses.append(status := self.evict(pod))
                if status != 429:
                    return

        threads = [threading.Thread(target=ask, args=[pod], daemon=True) for pod in pods]
        for thread in threads:
            thread.start()

        def wait(seconds=90):
            try:
                until(lambda: not any(thread.is_alive() for thread in threads), "the drain to end", seconds)
            finally:
                given_up.set()
            return set(statuses)

        return wait

    def kubectl_drain(self, *arguments):
        options = [f"--kubeconfig={self.plane.kubeconfig('admin')}", f"--cache-dir={self.site.folder}"]
        command = [binaries.tool("kubectl"), *options, "drain", "--timeout=90s", "--ignore-daemonsets", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    def phase(self, pod):
        return self.site.moves().get(pod, {}).get("status", {}).get("phase")

    def assert_nothing_left(self, staged, placement):
        until(lambda: not self.site.open_moves(), "the moves to end")
        staged.settle()
        assert (staged.placement(), staged.leftovers(), staged.deletions()) == (placement, [], 0)
