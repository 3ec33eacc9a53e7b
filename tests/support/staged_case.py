"""A case on the real control plane: runs resettle on it, and reads what happened."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from tests.support import objects
from tests.support.admin import ApiError
from tests.support.case_setup import set_up
from tests.support.kubelet import Kubelet, is_unschedulable, workload
from tests.support.processes import ProcessGroup, until

RESETTLE = Path(sys.executable).with_name("resettle")


class StagedCase:
    """`delays` are the Kubelet's start_seconds and stop_seconds."""

    def __init__(self, case, plane, folder, **delays):
        self.case, self.plane = case, plane
        self.kubeconfig = plane.kubeconfig()
        self.policy = folder / "policy.yaml"
        self.policy.write_text(json.dumps(objects.policy(case)))
        set_up(plane, case)
        workloads = case.get("workloads", {})
        self.replicas = {name: len(given["at"]) for name, given in workloads.items()}
        self.kubelet = Kubelet(plane, **delays)
        self.kubelet.broken = {name for name, given in workloads.items() if given.get("broken")}
        self.kubelet.fails_after = {
            name: each["failsAfter"] for name, each in workloads.items() if "failsAfter" in each
        }
        for namespace in case.get("closed", []):
            self.enforce(namespace, "restricted")
        self.kubelet.fewest_ready = dict.fromkeys(workloads, 0) | self.kubelet.ready()
        self._group = ProcessGroup()

    def close(self):
        self._group.close()
        self.kubelet.close()

    def enforce(self, namespace, level):
        """Sets the Pod Security level, and waits until it is in force. "restricted" refuses every pod of a case."""
        labels = {"pod-security.kubernetes.io/enforce": level}
        self.plane.call("PATCH", f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": labels}})
        trial = objects.item("v1", "Pod", "trial", namespace, spec=objects.template("trial", {})["spec"])

        def is_refused():
            try:
                self.plane.call("POST", f"/api/v1/namespaces/{namespace}/pods?dryRun=All", trial)
            except ApiError as error:
                return "PodSecurity" in str(error)
            return False

        until(lambda: is_refused() == (level == "restricted"), "Pod Security to follow the label")

    def start(self, *arguments, **options):
        """Starts `resettle ARGUMENTS` on this cluster, or on the one that `--kubeconfig` names. Returns the Popen."""
        cluster = [] if "--kubeconfig" in arguments else ["--kubeconfig", self.kubeconfig]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        return self._group.spawn([RESETTLE, *arguments, *cluster], **options)

    def run(self, *arguments, timeout=180, **options):
        """Like start, but waits for the end: stage.run("run", "--policy", stage.policy, "-o", "json")."""
        process = self.start(*arguments, **options)
        output, errors = process.communicate(timeout=timeout)
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def settle(self, quiet_seconds=0.5):
        """Waits until every pod runs or is known to fit nowhere, and no pod has changed for a while."""

        def settled():
            pods = self.kubelet.live()
            placed = all(pod["status"]["phase"] != "Pending" or is_unschedulable(pod) for pod in pods)
            quiet = time.monotonic() - self.kubelet.changed > quiet_seconds
            return placed and quiet and len(pods) == len(self.kubelet.pods)

        self.plane.wait_for_controllers()
        until(settled, "the cluster to settle")

    def eviction_requests(self):
        """Each eviction that reached the API server, as ("namespace/name", status code). Dry runs do not count."""
        return [
            ("{namespace}/{name}".format(**entry["objectRef"]), entry["responseStatus"]["code"])
            for entry in self.plane.audit()
            if entry.get("objectRef", {}).get("subresource") == "eviction"
            and "dryRun" not in entry["requestURI"]
            and not entry.get("requestObject", {}).get("deleteOptions", {}).get("dryRun")
        ]

    def evicted(self):
        """The pods whose eviction was granted, in order."""
        return [key for key, code in self.eviction_requests() if code < 300]

    def evictions(self):
        """How many evictions the API server granted, and how many it refused."""
        granted = [code < 300 for _, code in self.eviction_requests()]
        return granted.count(True), granted.count(False)

    def writes(self):
        """Every audited request that is not a read, as (verb, path)."""
        entries = self.plane.audit()
        return [(each["verb"], each["requestURI"]) for each in entries if each["verb"] not in ("get", "list", "watch")]

    def deletions(self):
        """How many requests deleted pods directly, which goes around their budgets."""
        entries = self.plane.audit()
        return sum(each["verb"].startswith("delete") and each["objectRef"]["resource"] == "pods" for each in entries)

    def placement(self):
        """The nodes of each workload's pods; "-" stands for a pod that has none."""
        result = defaultdict(list)
        for pod in self.plane.items("/api/v1/pods"):
            if "deletionTimestamp" not in pod["metadata"]:
                result[workload(pod)].append(pod["spec"].get("nodeName", "-"))
        return {name: sorted(nodes) for name, nodes in result.items()}

    def leftovers(self):
        """The pods that have no owner or one of a surge's marks, and the nodes that have the steering taint."""
        found = []
        for pod in self.plane.items("/api/v1/pods"):
            metadata = pod["metadata"]
            keys = [*metadata.get("labels", {}), *metadata.get("annotations", {})]
            is_marked = any("resettle.dev/detached" in key or key.endswith("deletion-cost") for key in keys)
            is_bare = self.case["workloads"].get(workload(pod), {}).get("kind", "" if workload(pod) else "Pod") == "Pod"
            if "deletionTimestamp" not in metadata and (is_marked or not (is_bare or "ownerReferences" in metadata)):
                found.append(metadata["name"])
        for node in self.plane.items("/api/v1/nodes"):
            if any(taint["key"] == "resettle.dev/steering" for taint in node["spec"].get("taints", [])):
                found.append(node["metadata"]["name"])
        return found

    def stranded(self):
        return sum(nodes.count("-") for nodes in self.placement().values())
