"""The real manifests on the real control plane, and the operator as a process with its ServiceAccount's token."""

import functools
import json
import os
import secrets
import signal
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import urllib3
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support import binaries
from tests.support.admin import path_of
from tests.support.objects import item, merged, timestamp
from tests.support.processes import ProcessGroup, free_port, until
from tests.support.staged_case import RESETTLE

MANIFESTS = Path(__file__).parents[2] / "manifests"
GROUP = "/apis/resettle.dev/v1alpha1"
POLICIES = f"{GROUP}/deschedulerpolicies"
RUNS = f"{GROUP}/deschedulerruns"
MOVES = f"{GROUP}/podmoves"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/resettle/leases/resettle"
MEMORY = "/api/v1/namespaces/resettle/configmaps/resettle-memory"
ACCOUNT = "system:serviceaccount:resettle:resettle"
RBAC = "rbac.authorization.k8s.io"
RUN_NOW = "resettle.dev/run-now"
EVICTION = ("POST", "/eviction$")
LIVE = {"dryRun": False, "settleTime": "0s", "strategies": {"nodeTaints": {}}, "protect": {"minPodAge": "0s"}}
UNSCHEDULED = {"schedulerName": "nobody", "containers": [{"name": "main", "image": "example.invalid/app:1"}]}
# For each component: where to find an object to try its policy on, and one to make if there is none.
PROBES = {
    "surge": ("/api/v1/namespaces/kube-public/pods", item("v1", "Pod", "probe", "kube-public", spec=UNSCHEDULED)),
    "steer": ("/api/v1/nodes", item("v1", "Node", "probe", spec={"unschedulable": True})),
}


def retiring(**workloads):
    """A case in which the node a1 is tainted. Each workload is given as its number of pods there; one more is on b1."""
    nodes = {"a1": {"taints": ["retiring:NoSchedule"]}, "b1": {}}
    return {"nodes": nodes, "workloads": {name: {"at": ["a1"] * count + ["b1"]} for name, count in workloads.items()}}


def assert_finished_safely(staged, workloads):
    """Each pod on a1 was asked for once, and no workload ever lacked more than one pod."""
    expected = sorted(f"default/{name}-{ordinal}" for name, count in workloads.items() for ordinal in range(count))
    assert sorted(staged.evicted()) == expected
    assert staged.placement() == {name: ["b1"] * (count + 1) for name, count in workloads.items()}
    assert staged.kubelet.fewest_ready == workloads


@functools.cache
def shipped(component=None):
    """The objects that `kubectl apply -k manifests` makes, or those that a component adds."""
    folder = MANIFESTS / "components" / component if component else MANIFESTS
    files = yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    return [each for name in files for each in yaml.load_all((folder / name).read_text(), yaml.CSafeLoader) if each]


def wait_confined(plane, component, account=ACCOUNT):
    """Returns once the account has the component's right and its policy is in force, as a refusal by the policy shows.

    The admin asks in the account's name, so that the account's own requests and refusals in the audit log stay as
    they were.
    """
    collection, probe = PROBES[component]
    headers = {
        "Authorization": f"Bearer {plane.tokens['admin']}",
        "Impersonate-User": account,
        "Content-Type": "application/merge-patch+json",
    }
    patch = json.dumps({"metadata": {"labels": {"probe": "refused"}}})
    # One more node would change the order in which the scheduler searches the nodes of a staged case.
    present = plane.items(f"{collection}?limit=1")
    url = f"{plane.url}{collection}/{(present[0] if present else plane.create(probe))['metadata']['name']}?dryRun=All"
    with urllib3.PoolManager(ca_certs=str(plane.certificate)) as pool:
        until(
            lambda: (
                f"Policy 'resettle-{component}'" in pool.request("PATCH", url, patch, headers=headers).data.decode()
            ),
            f"the policy resettle-{component} to be in force",
        )
    if not present:
        plane.call("DELETE", path_of(probe))


def is_proof(request):
    message = request["responseStatus"].get("message", "")
    return "dryRun=All" in request["requestURI"] and "ValidatingAdmissionPolicy 'resettle-" in message


def condition(policy, kind):
    return next((each for each in policy.get("status", {}).get("conditions", []) if each["type"] == kind), {})


class Operator:
    def __init__(self, group, kubeconfig, log, lease, more=()):
        self.url, self._log = f"http://127.0.0.1:{free_port()}", log
        flags = {
            "kubeconfig": kubeconfig,
            "namespace": "resettle",
            "listen": self.url.removeprefix("http://"),
            "log-format": "json",
            "lease-duration": lease,
        }
        with log.open("wb") as output:
            command = [RESETTLE, "operator", *(f"--{name}={value}" for name, value in flags.items()), *more]
            # A process that is killed leaves its temporary files.
            environment = os.environ | {"TMPDIR": str(log.parent)}
            self.process = group.spawn(command, stdout=output, stderr=output, env=environment)

    def get(self, path, timeout=30):
        """The status and the text, or (None, "") while nothing listens."""
        assert self.process.poll() is None, f"The operator has ended:\n{self._log.read_text()}"
        try:
            response = urllib3.request("GET", self.url + path, retries=False, timeout=timeout)
        except urllib3.exceptions.NewConnectionError:
            return None, ""
        return response.status, response.data.decode()

    def samples(self):
        return [each for family in text_string_to_metric_families(self.get("/metrics")[1]) for each in family.samples]

    def metric(self, name, **labels):
        """The sum of the matching series, or None if there is none."""
        values = [each.value for each in self.samples() if each.name == name and labels.items() <= each.labels.items()]
        return sum(values) if values else None

    def wait_ready(self):
        until(lambda: self.get("/readyz")[0] == 200, "the operator to be ready")
        return self

    def wait_leading(self):
        until(lambda: self.metric("resettle_leader"), "the operator to lead")
        return self

    def lines(self):
        return [json.loads(line) for line in self._log.read_text().splitlines(keepends=True) if line.endswith("\n")]

    def said(self, text):
        return [line for line in self.lines() if text in line["message"]]

    def wait_said(self, text):
        return until(lambda: self.said(text), f"the operator to say {text!r}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)


class Installation:
    def __init__(self, plane, folder):
        self.plane, self.folder, self.operators = plane, folder, []
        self._group = ProcessGroup()

    def close(self):
        self._group.close()

    def logs(self):
        return "\n".join(f"{path.name}:\n{path.read_text()}" for path in sorted(self.folder.glob("operator-*.log")))

    def install(self, crds=True, components=()):
        """All but the Deployment, for which `start` stands. `components` may name surge and steer."""
        for each in shipped():
            if each["kind"] not in ("Deployment", "Service", "CustomResourceDefinition"):
                self.plane.create(each)
        if crds:
            self.install_crds()
        self.install_components(components)
        return self

    def install_components(self, names):
        """Returns once their rights are granted and their policies are in force."""
        for name in names:
            for each in shipped(name):
                self.plane.create(each)
        for name in names:
            wait_confined(self.plane, name)

    def install_crds(self):
        for each in shipped():
            if each["kind"] == "CustomResourceDefinition":
                self.plane.create(each)
        self.wait_served(POLICIES, RUNS, MOVES)

    def wait_served(self, *paths):
        def discovered():
            resources = (self.plane.find(GROUP) or {}).get("resources", [])
            return {f"{GROUP}/{each['name']}" for each in resources}

        until(lambda: discovered() >= set(paths) and all(map(self.plane.find, paths)), "the CRDs to be served")

    def start(self, *more, via=None, kubeconfig=None, lease="15s"):
        """`more` are options, and `via` is a Proxy."""
        token = self.plane.token("resettle", "resettle", 86400)
        kubeconfig = kubeconfig or self.plane.kubeconfig(token=token, server=via and via.url)
        log = self.folder / f"operator-{len(self.operators):03}.log"
        self.operators.append(Operator(self._group, kubeconfig, log, lease, more))
        return self.operators[-1]

    def add_policy(self, name="case", *, now=False, **spec):
        """A live nodeTaints policy, with `spec` merged into it."""
        policy = item("resettle.dev/v1alpha1", "DeschedulerPolicy", name, spec=merged(LIVE, spec))
        policy["metadata"]["annotations"] = {RUN_NOW: "first"} if now else {}
        return self.plane.create(policy)

    def edit(self, name="case", **spec):
        return self.plane.call("PATCH", f"{POLICIES}/{name}", {"spec": spec})

    def policy(self, name="case"):
        return self.plane.call("GET", f"{POLICIES}/{name}")

    def status(self, name="case"):
        return self.policy(name).get("status", {})

    def request_run(self, name="case"):
        value = secrets.token_hex(4)
        self.plane.call("PATCH", f"{POLICIES}/{name}", {"metadata": {"annotations": {RUN_NOW: value}}})
        return value

    def run(self, name="case"):
        """Requests a run, and returns its DeschedulerRun."""
        value = self.request_run(name)
        until(lambda: self.status(name).get("lastRunNow") == value, "the run to start")
        return self.wait_for_run(name)

    def wait_for_run(self, name="case", result=None, seconds=90):
        """The DeschedulerRun of the last run, once none is under way and it has this result."""

        def last():
            status = self.status(name)
            run = "activeRun" not in status and status.get("lastRun")
            return run and result in (None, run["result"]) and run

        return self.plane.call("GET", f"{RUNS}/{until(last, f'a run of {name} to end', seconds)['name']}")

    def runs(self, name="case"):
        """The records of the policy's DeschedulerRuns, oldest first."""
        found = (each["status"] for each in self.plane.items(RUNS) if each["spec"]["policy"] == name)
        return sorted(found, key=lambda run: datetime.fromisoformat(run["startedAt"]))

    def endings(self, name="case"):
        return [(run["trigger"], run["result"]) for run in self.runs(name)]

    def backdate(self, name="case", minutes=1):
        """Has the policy look as if it had been made that long ago, and no operator had read it since."""
        created = timestamp(datetime.now(UTC) - timedelta(minutes=minutes))
        patch = {"metadata": {"creationTimestamp": created}, "status": None}
        self.plane.etcd.edit(f"/registry/resettle.dev/deschedulerpolicies/{name}", lambda old: merged(old, patch))

    def open_moves(self):
        """The pods whose PodMoves have no outcome yet."""
        return sorted(each["spec"]["pod"] for each in self.plane.items(MOVES) if "outcome" not in each["status"])

    def rewrite_moves(self, patch, only=lambda move: True):
        for each in filter(only, self.plane.items(MOVES)):
            self.plane.call(
                "PATCH", "{}/namespaces/{namespace}/podmoves/{name}".format(GROUP, **each["metadata"]), patch
            )

    def events(self, kind, reason=None):
        return [
            each
            for each in self.plane.items("/api/v1/events?fieldSelector=source=resettle")
            if each["involvedObject"]["kind"] == kind and reason in (None, each["reason"])
        ]

    def moves(self):
        """The latest PodMove of each pod, by the pod's name."""
        found = sorted(self.plane.items(MOVES), key=lambda each: datetime.fromisoformat(each["spec"]["startedAt"]))
        return {each["spec"]["pod"]: each for each in found}

    def tenant(self, namespace, role):
        """The kubeconfig of an account that has one of the built-in roles in that namespace, and nothing else."""
        self.plane.create(item("v1", "ServiceAccount", role, namespace))
        reference = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
        subject = {"kind": "ServiceAccount", "name": role, "namespace": namespace}
        self.plane.create(item(f"{RBAC}/v1", "RoleBinding", role, namespace, roleRef=reference, subjects=[subject]))
        account = f"system:serviceaccount:{namespace}:{role}"
        until(lambda: self.may(account, "list", "podmoves", namespace), "the role to take in PodMoves")
        return self.plane.kubeconfig(token=self.plane.token(namespace, role))

    def may(self, account, verb, resource, namespace=""):
        """For resettle's own resources."""
        asked = {"group": "resettle.dev", "resource": resource, "verb": verb, "namespace": namespace}
        review = {"spec": {"user": account, "resourceAttributes": asked}}
        return self.plane.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
            "allowed"
        ]

    def kubectl(self, *arguments, kubeconfig=None):
        """What it prints. It runs as the admin, unless it gets another kubeconfig."""
        options = [f"--kubeconfig={kubeconfig or self.plane.kubeconfig('admin')}", f"--cache-dir={self.folder}"]
        command = [binaries.tool("kubectl"), *options, *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def requests(self):
        return [entry for entry in self.plane.audit() if entry["user"].get("username") == ACCOUNT]

    def forbidden(self):
        """Leaves out the dry runs that an admission policy refused, which prove that a right is confined."""
        refused = (each for each in self.requests() if each["responseStatus"]["code"] == 403)
        return [(each["verb"], each["requestURI"]) for each in refused if not is_proof(each)]

    def revoke(self, resource):
        """Takes a resource out of the ClusterRole."""
        [role] = (each for each in shipped() if (each["kind"], each["metadata"]["name"]) == ("ClusterRole", "resettle"))
        rules = [
            rule | {"resources": [each for each in rule["resources"] if each != resource]} for rule in role["rules"]
        ]
        self.plane.call("PATCH", path_of(role), {"rules": [rule for rule in rules if rule["resources"]]})
