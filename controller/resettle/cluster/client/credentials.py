"""Finds the API server and the credentials for it as kubectl does, and keeps them current."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml
from kubernetes.client import Configuration
from kubernetes.config import ConfigException, load_incluster_config
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

from resettle.cluster.client.threads import in_background
from resettle.errors import ClusterError

RELOAD_SECONDS = 60.0
LOGIN_SECONDS = 300.0  # A credential plugin may wait for a person at a browser.
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


@dataclass(frozen=True)
class Login:
    configuration: Any = field(repr=False)  # A kubernetes.client.Configuration.
    source: str  # Where it came from, in words.
    context: str | None = None
    namespace: str | None = None
    proxy_url: str | None = field(default=None, repr=False)
    impersonation: tuple[tuple[str, str], ...] = ()
    lasts: float | None = None  # Seconds until it is to be loaded again; None for as long as it is accepted.

    @property
    def headers(self) -> list[tuple[str, str]]:
        token = self.configuration.api_key.get("BearerToken", "").strip()
        return [*([("Authorization", token)] if token else []), *self.impersonation]


class Credentials:
    """For any number of threads."""

    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        self._paths = _kubeconfig_paths(kubeconfig, context)
        self._lock = threading.Lock()
        self._login = self._load(context)
        self._loaded = time.monotonic()

    def current(self) -> Login:
        login = self._login
        if login.lasts is not None and time.monotonic() - self._loaded > login.lasts:
            with suppress(ClusterError):  # The old ones may still be good. If not, a 401 brings the cause out.
                self.renew(login, wait=False)
        return self._login

    def renew(self, old: Login, wait: bool = True) -> None:
        """Loads them again, unless another thread has done so since it got `old`."""
        if not self._lock.acquire(blocking=wait):
            return
        try:
            if self._login is old:
                self._loaded = time.monotonic()
                # The context is pinned: `kubectl config use-context` must not turn a run on another cluster.
                new = self._load(old.context)
                if new.configuration.host != old.configuration.host:
                    raise ClusterError(f"The {old.source} now names another server, {new.configuration.host}.")
                self._login = new
        finally:
            self._lock.release()

    def _load(self, context: str | None) -> Login:
        if not self._paths:
            return _from_service_account()
        try:
            return in_background(lambda: _from_kubeconfig(self._paths, context)).result(LOGIN_SECONDS)
        except TimeoutError:
            raise ClusterError(f"The kubeconfig's credential plugin gave no answer in {LOGIN_SECONDS:g} s.") from None


def _kubeconfig_paths(kubeconfig: str | None, context: str | None) -> list[str]:
    """The files to merge. None stands for the pod's own ServiceAccount."""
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
    return Login(configuration, "pod's ServiceAccount", namespace=namespace, lasts=RELOAD_SECONDS)


def _from_kubeconfig(paths: list[str], context: str | None) -> Login:
    where = f"kubeconfig {os.pathsep.join(paths)}"
    try:
        merger = KubeConfigMerger("")
        for path in paths:
            if Path(path).stat().st_size:
                merger.load_config(path)
        return _login(merger, _choose_context(merger, context, where), where)
    except ClusterError:
        raise
    except yaml.YAMLError as error:  # Its own text quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        at_line = f", at line {mark.line + 1}" if mark else ""
        raise ClusterError(f"The {where} is not valid YAML{at_line}.") from None
    except (ConfigException, OSError) as error:
        # The library names a place in the file by printing all that is there, keys included.
        cause = str(error).removeprefix("Invalid kube-config file. ").partition("/{")[0]
        raise ClusterError(f"The {where} cannot be used: {cause}") from None
    except Exception as error:  # The library checks no types, and passes on whatever an OIDC refresh raises.
        raise ClusterError(f"The {where} cannot be used: loading it failed with {type(error).__name__}.") from None


def _choose_context(merger: Any, context: str | None, where: str) -> str:
    names = [str(entry["name"]) for entry in merger.config.value["contexts"]] if merger.config else []
    # For kubectl the first file that sets it wins, and for the library the last.
    current = (file.get("current-context") for file in merger.config_files.values())
    chosen = context or next(filter(None, current), "")
    if chosen not in names:
        problem = f"has no context named {chosen}" if chosen else "sets no current-context"
        choice = f"Pass --context with one of: {', '.join(sorted(names))}." if names else "It has no contexts at all."
        raise ClusterError(f"The {where} {problem}. {choice}")
    return str(chosen)


def _login(merger: Any, context: str, where: str) -> Login:
    loader = KubeConfigLoader(merger.config, context, config_base_path=None)  # With no persister it writes nothing.
    chosen = loader.current_context["context"]
    cluster = _entry(merger, "cluster", chosen)
    user = _entry(merger, "user", chosen)
    source = f"context {context} of the {where}"
    if not str(cluster.get("server")).startswith(("https://", "http://")):
        raise ClusterError(f"The {source} names no server that starts with https:// or http://.")
    configuration = Configuration()
    with _logged_errors() as errors:
        loader.load_and_set(configuration)
    if errors:
        raise ClusterError(f"The credential plugin of the {source} failed: {' '.join(errors[0].split())[:500]}")
    token = configuration.api_key.get("BearerToken", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise ClusterError(f"The token of the {source} holds a line break, or another character that no token has.")
    configuration.refresh_api_key_hook = None  # It would run a plugin for every request in a token's last 5 minutes.
    return Login(
        configuration,
        source,
        context=context,
        namespace=chosen.get("namespace"),
        proxy_url=cluster.get("proxy-url"),
        impersonation=_impersonation(user),
        lasts=_lifetime(loader, user),
    )


def _lifetime(loader: Any, user: dict[str, Any]) -> float | None:
    """Files are cheap to read again. A plugin may ask a person to log in, so it runs only when it has to."""
    if "exec" not in user:
        return RELOAD_SECONDS
    if expiry := getattr(loader, "expiry", None):
        left: float = (expiry - datetime.now(UTC)).total_seconds()
        return max(left - 30, 10.0)
    return None


def _entry(merger: Any, section: str, context: dict[str, Any]) -> dict[str, Any]:
    entries = (entry.value for entry in merger.config.value[f"{section}s"])
    return next((entry.get(section) or {} for entry in entries if entry["name"] == context.get(section)), {})


def _impersonation(user: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    """The library ignores these, and would act with the rights of the real user."""
    pairs = [("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    pairs += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for key, values in (user.get("as-user-extra") or {}).items():
        pairs += [(f"Impersonate-Extra-{key.replace('/', '%2F')}", value) for value in values]
    return tuple((name, str(value)) for name, value in pairs if value)


@contextmanager
def _logged_errors() -> Iterator[list[str]]:
    """The library only logs a plugin's failure, to the root logger, and goes on with no credentials."""
    errors: list[str] = []
    root = logging.getLogger()
    thread = threading.get_ident()

    def divert(record: logging.LogRecord) -> bool:
        if record.thread != thread or record.levelno < logging.ERROR:
            return True
        errors.append(record.getMessage())
        return False

    placeholder = logging.NullHandler()  # Without any handler, logging.error installs one for good.
    root.addHandler(placeholder)
    root.addFilter(divert)
    try:
        yield errors
    finally:
        root.removeFilter(divert)
        root.removeHandler(placeholder)
