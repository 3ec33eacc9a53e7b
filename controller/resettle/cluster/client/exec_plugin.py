"""Runs a kubeconfig's credential plugin as kubectl does.

The library's runner hides the plugin's prompts unless standard output is a terminal, and only logs a failure.
"""

import base64
import os
import shutil
import subprocess
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from resettle.cluster.client.failures import one_line
from resettle.cluster.client.kuberc import check_allowed
from resettle.errors import ClusterError

_EXTENSION = "client.authentication.k8s.io/exec"
_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")


class _Variable(msgspec.Struct):
    name: str
    value: str | None = None


class _Settings(msgspec.Struct, rename="camel"):
    command: Annotated[str, msgspec.Meta(min_length=1)]
    api_version: str
    args: list[str] | None = None
    env: list[_Variable] | None = None
    install_hint: str | None = None
    provide_cluster_info: bool | None = None
    interactive_mode: Literal["Never", "IfAvailable", "Always", ""] | None = None


class Credential(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


class _Output(msgspec.Struct, rename="camel"):
    api_version: str
    status: Credential


def run_plugin(section: Any, folder: Path, cluster: dict[str, Any], ca_file: str | None, source: str) -> Credential:
    """`section` is the user's `exec`, and `folder` holds its kubeconfig. Waits for as long as the plugin takes."""
    plugin = f"The credential plugin of the {source}"
    try:
        settings = msgspec.convert(section, _Settings)
    except msgspec.ValidationError as error:
        raise ClusterError(f"{plugin} is not set up properly: {error}.") from None
    command = os.path.normpath(folder / settings.command) if os.sep in settings.command else settings.command
    check_allowed(command, source)
    interactive = _is_interactive(settings, plugin)
    spec: dict[str, Any] = {"interactive": interactive}
    if settings.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster, ca_file)
    request = {"apiVersion": settings.api_version, "kind": "ExecCredential", "spec": spec}
    environment = os.environ | {variable.name: variable.value or "" for variable in settings.env or ()}
    environment["KUBERNETES_EXEC_INFO"] = msgspec.json.encode(request).decode()
    try:
        # Its standard error is ours, so that a prompt shows while it waits.
        done = subprocess.run(
            [_program(command), *(settings.args or ())],
            env=environment,
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
    except FileNotFoundError:
        hint = one_line(settings.install_hint or "Install it, or correct the command.", 1000)
        raise ClusterError(f"{plugin}, {settings.command}, was not found. {hint}") from None
    except OSError as error:
        raise ClusterError(f"{plugin}, {settings.command}, cannot be run: {error.strerror}.") from None
    if done.returncode < 0:
        raise ClusterError(f"{plugin}, {settings.command}, was ended by signal {-done.returncode}.")
    if done.returncode:
        raise ClusterError(f"{plugin}, {settings.command}, failed with exit status {done.returncode}.")
    return _credential(done.stdout, settings.api_version, plugin)


def _is_interactive(settings: _Settings, plugin: str) -> bool:
    """A pipe is never handed over: it may hold a policy. One typed at a terminal has been read to its end by now."""
    at_terminal = os.isatty(0)
    if settings.interactive_mode == "Always" and not at_terminal:
        raise ClusterError(
            f"{plugin} has interactiveMode: Always, but standard input is not a terminal. "
            "Run resettle at a terminal, and pipe nothing into it."
        )
    return at_terminal and settings.interactive_mode != "Never"


def _program(command: str) -> str:
    """Only our own PATH counts. With the one that `env` sets, any program could take an allowed name."""
    program = command if os.sep in command else shutil.which(command)
    if not program:
        raise FileNotFoundError(command)
    return program


def _cluster_info(cluster: dict[str, Any], ca_file: str | None) -> dict[str, Any]:
    info = {name: cluster[name] for name in _CLUSTER_FIELDS if cluster.get(name)}
    if ca_file:
        info["certificate-authority-data"] = base64.b64encode(Path(ca_file).read_bytes()).decode()
    extensions = {entry["name"]: entry.get("extension") for entry in cluster.get("extensions") or ()}
    info["config"] = extensions.get(_EXTENSION)
    return info


def _credential(printed: bytes, api_version: str, plugin: str) -> Credential:
    """What it printed is never quoted, as it may hold a token."""
    try:
        output = msgspec.json.decode(printed, type=_Output)
    except (msgspec.DecodeError, ValueError) as error:
        raise ClusterError(f"{plugin} printed no ExecCredential: {error}.") from None
    if output.api_version != api_version:
        raise ClusterError(f"{plugin} answered in {one_line(output.api_version)}, but is set up for {api_version}.")
    credential = output.status
    if bool(credential.client_certificate_data) != bool(credential.client_key_data):
        raise ClusterError(f"{plugin} gave a certificate without its key, or a key without its certificate.")
    if not (credential.token or credential.client_certificate_data):
        raise ClusterError(f"{plugin} gave neither a token nor a certificate.")
    return credential
