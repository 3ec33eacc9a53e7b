"""A real etcd, kube-apiserver, kube-controller-manager and kube-scheduler on loopback, with no containers."""

import json
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support import binaries
from tests.support.admin import FAILURES, Admin, ApiError, path_of
from tests.support.etcd import Etcd
from tests.support.objects import item
from tests.support.processes import ProcessGroup, free_port, until

__all__ = ["ApiError", "Plane", "free_port", "until"]

CONTROLLERS = (
    "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,disruption,namespace,"
    "persistentvolume-binder,ephemeral-volume,clusterrole-aggregation"
)
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "Request", "users": ["resettle"]},
        {"level": "Request", "userGroups": ["system:serviceaccounts"]},
        {"level": "None"},
    ],
}
# What the API server makes for itself, at a time of its own choosing.
SERVERS_OWN = (
    "/registry/leases/kube-system/apiserver-",
    "/registry/configmaps/kube-system/extension-apiserver-authentication",
    "/registry/configmaps/kube-system/kube-apiserver-legacy",
    "/registry/masterleases/",
    "/registry/peerserverleases/",
    "/registry/ranges/",
)


class Plane(Admin):
    """Starts etcd and the API server on entry, and stops all that it started on exit.

    `data` is an etcd folder that is kept. The users are `admin`, for the tests and the control plane,
    and `resettle`, who may do as much but whose requests are audited.
    """

    def __init__(self, data=None, api_flags=()):
        self._api_flags = api_flags
        self.bin = binaries.control_plane()
        self.dir = Path(tempfile.mkdtemp(prefix="resettle-plane-"))
        self.data, self._kept = data or self.dir / "etcd", data is not None
        self.port, self._peer = free_port(), f"http://127.0.0.1:{free_port()}"
        self.etcd = Etcd(f"http://127.0.0.1:{free_port()}")
        self.tokens = {user: secrets.token_hex(16) for user in ("admin", "resettle")}
        self.client_authority = self.dir / "clients.crt"  # Its key is accounts.key.
        self.processes = {}
        self._scheduler_config, self._audited, self._baseline = None, 0, {}
        super().__init__(f"https://127.0.0.1:{self.port}", self.dir / "apiserver.crt", self.tokens["admin"])

    def __enter__(self):
        self._group = ProcessGroup()
        try:
            openssl, key = binaries.find("openssl"), self.dir / "accounts.key"
            authority = ["req", "-x509", "-key", key, "-subj", "/CN=clients", "-out", self.client_authority]
            for arguments in (["genrsa", "-out", key, "2048"], authority):
                subprocess.run([openssl, *arguments], check=True, capture_output=True)
            rows = (f"{token},{user},{user},system:masters\n" for user, token in self.tokens.items())
            (self.dir / "tokens.csv").write_text("".join(rows))
            (self.dir / "audit.json").write_text(json.dumps(AUDIT_POLICY))
            self.start_api()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._group.close()
        shutil.rmtree(self.dir, ignore_errors=True)

    def _start(self, program, *flags, name=None):
        """Does nothing if the program runs under that name."""
        name = name or program
        if name not in self.processes:
            with (self.dir / f"{name}.log").open("ab") as log:
                self.processes[name] = self._group.spawn([self.bin / program, *flags], stdout=log, stderr=log)

    def stop(self, program):
        """Kills etcd, kube-apiserver, kube-controller-manager or kube-scheduler."""
        if process := self.processes.pop(program, None):
            process.kill()
            process.wait()

    def restart(self, program):
        """Kills etcd or kube-apiserver, and returns when the API is served again."""
        self.stop(program)
        self.start_api()

    def start_api(self):
        """Starts whichever of etcd and the API server does not run."""
        self._start(
            "etcd", f"--data-dir={self.data}", "--quota-backend-bytes=8000000000",
            f"--listen-client-urls={self.etcd.url}", f"--advertise-client-urls={self.etcd.url}",
            f"--listen-peer-urls={self._peer}", f"--initial-advertise-peer-urls={self._peer}",
            f"--initial-cluster=default={self._peer}", "--unsafe-no-fsync",
            "--heartbeat-interval=20", "--election-timeout=100",
        )  # fmt: skip
        key = self.dir / "accounts.key"
        self._start(
            "kube-apiserver", f"--etcd-servers={self.etcd.url}", f"--cert-dir={self.dir}",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}", "--endpoint-reconciler-type=none",
            f"--token-auth-file={self.dir}/tokens.csv", "--authorization-mode=RBAC",
            f"--client-ca-file={self.client_authority}",
            f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}",
            "--service-account-issuer=test", "--service-cluster-ip-range=10.96.0.0/16",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            f"--audit-policy-file={self.dir}/audit.json", f"--audit-log-path={self.dir}/audit.log",
            "--audit-log-maxsize=100000", *self._api_flags,
            # Stored as JSON, a pod can be given an age. A kept folder is for measuring, so it has the usual format.
            *([] if self._kept else ["--storage-media-type=application/json"]),
        )  # fmt: skip
        until(self.ready, "the API server", 600)

    def ready(self):
        for program, process in self.processes.items():
            if process.poll() is not None:
                raise RuntimeError(f"{program} ended:\n{(self.dir / f'{program}.log').read_text()[-2000:]}")
        try:
            return bool(self.call("GET", "/readyz") and self.call("GET", "/api/v1/namespaces/default"))
        except FAILURES:
            return False

    def start_controllers(self):
        self._start(
            "kube-controller-manager", f"--kubeconfig={self.kubeconfig('admin')}", "--leader-elect=false",
            "--secure-port=0", f"--controllers={CONTROLLERS}", "--kube-api-qps=500", "--kube-api-burst=500",
            "--pvclaimbinder-sync-period=1s",
        )  # fmt: skip

    @contextmanager
    def with_endpoints_and_garbage_collection(self):
        """These controllers run only where a test needs them, since other tests have pods whose owner is gone."""
        self._start(
            "kube-controller-manager", f"--kubeconfig={self.kubeconfig('admin')}", "--leader-elect=false",
            "--secure-port=0", "--controllers=endpointslice,garbagecollector", name="more-controllers",
        )  # fmt: skip
        try:
            yield
        finally:
            self.stop("more-controllers")

    def start_scheduler(self, config=None):
        """Runs the scheduler with these fields of a KubeSchedulerConfiguration, and returns once it schedules."""
        if "kube-scheduler" in self.processes and config == self._scheduler_config:
            return
        self.stop("kube-scheduler")
        self._scheduler_config = config
        whole = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"} | (config or {})
        whole["clientConnection"] = {"kubeconfig": str(self.kubeconfig("admin")), "qps": 500, "burst": 500}
        whole["leaderElection"] = {"leaderElect": False}
        (self.dir / "scheduler.json").write_text(json.dumps(whole))
        self._start("kube-scheduler", f"--config={self.dir}/scheduler.json", "--secure-port=0")
        self.wait_for_scheduler()

    def wait_for_scheduler(self):
        """Returns once the scheduler has caught up, which its count of nodes in a refusal shows."""
        nodes = len(self.etcd.read("/registry/minions/", keys_only=True))
        expected = f"0/{nodes} nodes" if nodes else "no nodes"
        until(lambda: self._refusal().startswith(expected), "the scheduler to see the nodes")

    def _refusal(self):
        profile = (self._scheduler_config or {}).get("profiles", [{}])[0]
        probe = path_of(self._probe(profile.get("schedulerName", "default-scheduler")))
        found = until(lambda: self.ready() and self.call("GET", probe)["status"].get("conditions"), "the scheduler")
        self.call("DELETE", probe)
        return found[0]["message"]

    def _probe(self, scheduler):
        """A pod that fits no node."""
        name = f"probe-{secrets.token_hex(4)}"
        containers = [{"name": "main", "image": "example.invalid/probe"}]
        spec = {"containers": containers, "schedulerName": scheduler, "nodeSelector": {"probe": name}}
        pod = item("v1", "Pod", name, "kube-public", spec=spec)
        pod["metadata"]["labels"] = {"probe": name}
        return self.create(pod)

    def wait_for_controllers(self):
        """Returns once the controllers have seen every pod made so far, which a budget's count of a last pod proves."""
        pod = self._probe("nobody")
        spec = {"minAvailable": 1, "selector": {"matchLabels": pod["metadata"]["labels"]}}
        budget = self.create(
            item("policy/v1", "PodDisruptionBudget", pod["metadata"]["name"], "kube-public", spec=spec)
        )
        until(lambda: self.call("GET", path_of(budget))["status"]["expectedPods"], "the controllers")
        self.call("DELETE", path_of(budget))
        self.call("DELETE", path_of(pod))

    def kubeconfig(self, user="resettle", *, token=None, server=None):
        """A kubeconfig for one of the users, or for the holder of a token."""
        cluster = {"server": server or self.url, "certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token or self.tokens[user]}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
        }
        path = self.dir / f"{user}-{secrets.token_hex(4)}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def audit(self):
        """Every finished request of the user `resettle` or of a ServiceAccount since the last reset, oldest first."""
        with (self.dir / "audit.log").open("rb") as log:
            log.seek(self._audited)
            entries = [json.loads(line) for line in log if line.endswith(b"\n")]
        return [entry for entry in entries if entry["stage"] == "ResponseComplete"]

    def reset(self):
        """Brings back the empty cluster of the first call, with all four programs running."""
        self.start_api()
        self.start_controllers()
        if self._baseline:
            self._wipe()
        self.start_scheduler()
        self.wait_for_scheduler()  # One that lags would place the next pods on the nodes that were wiped.
        if not self._baseline:
            self.wait_for_controllers()
            self._baseline = self.etcd.read("/registry/")
        self._audited = (self.dir / "audit.log").stat().st_size

    def _wipe(self):
        """Deletes straight from etcd, which no finalizer or webhook can hold up. Watchers see ordinary deletions."""
        for key, value in self.etcd.read("/registry/namespaces/").items():
            if self._baseline.get(key, value) != value:
                self.etcd.put(key, self._baseline[key])
        custom = [each["spec"] for each in self.items("/apis/apiextensions.k8s.io/v1/customresourcedefinitions")]
        paths = [f"/apis/{spec['group']}/{spec['versions'][0]['name']}/{spec['names']['plural']}" for spec in custom]
        while added := self._added():
            # Owners go before their pods, and custom objects before their definitions.
            self.etcd.delete(sorted(added, key=lambda key: ("/pods/" in key, "/apiextensions." in key)))
            if any(key.startswith("/registry/pods/") for key in added):
                until(self._admits_pods, "the test's webhooks and quotas to be forgotten")
                self.wait_for_controllers()  # One that lags may make more pods.
        until(lambda: not any(map(self.find, paths)), "the test's CRDs to be forgotten")

    def _added(self):
        keys = self.etcd.read("/registry/", keys_only=True)
        return [key for key in keys if key not in self._baseline and not key.startswith(SERVERS_OWN)]

    def _admits_pods(self):
        try:
            return self.call("DELETE", path_of(self._probe("nobody")))
        except ApiError:
            return False


@contextmanager
def started_or_left_out(plane_type):
    """For a fixture. Without the programs, its tests are left out, or fail in CI."""
    with ExitStack() as stack:
        try:
            started = stack.enter_context(plane_type())
        except binaries.Missing as missing:
            binaries.leave_out(missing)
        yield started
