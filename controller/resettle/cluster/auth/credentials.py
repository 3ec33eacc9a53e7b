"""Finds the API server and the credentials for it as kubectl does, and keeps them current."""

import math
import os
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from kubernetes.client import Configuration
from kubernetes.config import ConfigException, load_incluster_config

from resettle.cluster.auth.kubeconfig import Kubeconfig
from resettle.cluster.client.transport import Login
from resettle.errors import ClusterError

RELOAD_SECONDS = 60.0
# Between tries of a plugin or an OIDC provider that fails, or whose credentials are refused.
FIRST_PAUSE = 5.0
LONGEST_PAUSE = 60.0
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Credentials:
    """Serves any number of threads. One of them logs in, for as long as that takes, and the others wait for it."""

    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        paths = _kubeconfig_paths(kubeconfig, context)
        self._kubeconfig = Kubeconfig(paths) if paths else None
        self._lock = threading.Lock()
        self.latest = self._load(context)  # It may have expired.
        self._due = _when_due(self.latest)
        self._failure: str | None = None  # Of the last load.
        self._pause = 0.0
        self._paused_until = -math.inf

    def current(self) -> Login:
        if time.monotonic() >= self._due:
            # The old ones may still be good. If not, a 401 brings the cause out.
            with self._lock, suppress(ClusterError):
                if time.monotonic() >= max(self._due, self._paused_until):
                    self._reload()
        return self.latest

    def renew(self, refused: Login) -> None:
        """Log in again after a 401, unless another thread has done so since the caller got `refused`."""
        with self._lock:
            if self.latest is not refused:
                return
            if time.monotonic() >= self._paused_until:
                self._reload()
                self._lengthen_pause()
            elif self._failure:
                raise ClusterError(self._failure)

    def accepted(self, login: Login) -> None:
        """The server has taken them, so the next 401 is worth a new login at once."""
        if login is self.latest and not self._failure:
            self._pause = 0.0
            self._paused_until = -math.inf

    def _reload(self) -> None:
        old = self.latest
        try:
            # The context is pinned: `kubectl config use-context` must not turn a run on another cluster.
            new = self._load(old.context)
            if new.configuration.host != old.configuration.host:
                raise ClusterError(f"The {old.source} now names another server, {new.configuration.host}.")
        except ClusterError as error:
            self._failure = str(error)
            self._lengthen_pause()
            if not self._pause:
                self._due = _when_due(old)
            raise
        self._failure = None
        self.latest = new
        self._due = _when_due(new)

    def _lengthen_pause(self) -> None:
        """Files alone are cheap to read again."""
        if self.latest.runs_plugin or self.latest.asks_provider:
            self._pause = min(max(2 * self._pause, FIRST_PAUSE), LONGEST_PAUSE)
            self._paused_until = time.monotonic() + self._pause

    def _load(self, context: str | None) -> Login:
        return self._kubeconfig.log_in(context) if self._kubeconfig else _from_service_account()


def _when_due(login: Login) -> float:
    """A plugin may ask a person to log in, so it runs only when it has to."""
    seconds = math.inf if login.runs_plugin else RELOAD_SECONDS
    if login.expires:
        left = (login.expires - datetime.now(UTC)).total_seconds()
        # If they come expired, a clock is wrong, and new ones would be no better. The server decides.
        if left > 0:
            seconds = min(seconds, left)
    return time.monotonic() + seconds


def _kubeconfig_paths(kubeconfig: str | None, context: str | None) -> list[str]:
    """Return the files to merge. An empty list stands for the pod's own ServiceAccount."""
    listed = [path for path in os.environ.get("KUBECONFIG", "").split(os.pathsep) if path]
    named = [kubeconfig] if kubeconfig else listed
    paths = [Path(path).expanduser() for path in named or ["~/.kube/config"]]
    if found := [str(path) for path in paths if os.access(path, os.F_OK)]:
        return found
    # Whoever names a kubeconfig or a context may mean another cluster than the one that this pod runs in.
    if not (named or context) and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return []
    raise ClusterError(
        f"There is no kubeconfig at {' or '.join(map(str, paths))}. Name one with --kubeconfig or KUBECONFIG."
    )


def _from_service_account() -> Login:
    configuration = Configuration()
    try:
        load_incluster_config(configuration, try_refresh_token=False)
    except (ConfigException, OSError) as error:
        raise ClusterError(f"There is no kubeconfig, and the pod's ServiceAccount cannot be used: {error}") from None
    namespace = _POD_NAMESPACE.read_text().strip() if _POD_NAMESPACE.exists() else None
    return Login(configuration, "pod's ServiceAccount", namespace=namespace)
