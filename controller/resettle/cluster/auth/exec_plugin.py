"""Runs a kubeconfig's credential plugin as kubectl does, if the credentialPluginPolicy in kubectl's kuberc allows it.

The library's runner hides the plugin's prompts unless standard output is a terminal, and only logs a failure.
"""

import base64
import os
import shutil
import subprocess
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import yaml

from resettle.cluster.client.failures import one_line
from resettle.errors import ClusterError

_EXTENSION = "client.authentication.k8s.io/exec"
_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")

_WITH_POLICY = "kubectl.config.k8s.io/v1beta1"
_WITHOUT_POLICY = "kubectl.config.k8s.io/v1alpha1"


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
    _check_allowed(command, source)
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


class _Entry(msgspec.Struct):
    command: str | None = None
    name: str | None = None  # Before kubectl 1.36, `command` had this name.

    def __post_init__(self) -> None:
        if self.command and self.name and self.command != self.name:
            raise ValueError("name and command differ")
        if not self.program:
            raise ValueError("the entry has no command")
        if self.program != os.path.normpath(self.program):
            raise ValueError(f"the command must be written as {os.path.normpath(self.program)}")

    @property
    def program(self) -> str:
        return self.command or self.name or ""


class _Preference(msgspec.Struct):
    policy: Literal["AllowAll", "DenyAll", "Allowlist", ""] | None = msgspec.field(
        default=None, name="credentialPluginPolicy"
    )
    allowlist: list[_Entry] | None = msgspec.field(default=None, name="credentialPluginAllowlist")

    def __post_init__(self) -> None:
        if self.policy == "Allowlist" and not self.allowlist:
            raise ValueError("credentialPluginPolicy is Allowlist, but credentialPluginAllowlist is missing or empty")
        if self.policy != "Allowlist" and self.allowlist is not None:
            raise ValueError("credentialPluginAllowlist is set, but credentialPluginPolicy is not Allowlist")


def _check_allowed(command: str, source: str) -> None:
    """Raise ClusterError unless kuberc lets this command run. It is a path, or a name to look up in PATH."""
    named = os.environ.get("KUBERC", "")
    if named == "off" or os.environ.get("KUBECTL_KUBERC", "").lower() == "false":
        return
    path = named or os.path.expanduser("~/.kube/kuberc")  # noqa: PTH111 (Path.expanduser raises with no home)
    refusal = f"The credential plugin of the {source}, {one_line(command)}, was not run:"
    try:
        preference = _read_kuberc(path)
    except OSError as error:
        if not named and isinstance(error, FileNotFoundError | NotADirectoryError):
            return
        raise ClusterError(f"{refusal} the kuberc {path} cannot be read: {error.strerror}.") from None
    except (yaml.YAMLError, ValueError) as error:
        # kubectl only warns of a default file that it cannot parse. But that file may forbid this plugin.
        raise ClusterError(f"{refusal} the kuberc {path} is not valid: {_why_invalid(error)}.") from None
    if preference.policy == "DenyAll":
        raise ClusterError(f"{refusal} the kuberc {path} has credentialPluginPolicy: DenyAll.")
    if preference.allowlist and _resolved(command) not in {_resolved(each.program) for each in preference.allowlist}:
        raise ClusterError(f"{refusal} it is not in the credentialPluginAllowlist of the kuberc {path}.")


@cache
def _read_kuberc(path: str) -> _Preference:
    """The first Preference in the file counts. The file is read once, because a pipe would be empty the next time."""
    has_content = False
    for document in yaml.safe_load_all(Path(path).read_bytes()):
        has_content |= document is not None
        if not isinstance(document, dict) or document.get("kind") != "Preference":
            continue
        if document.get("apiVersion") == _WITH_POLICY:
            return msgspec.convert(document, _Preference)
        if document.get("apiVersion") == _WITHOUT_POLICY:
            return _Preference()
    if has_content:
        raise ValueError(f"it has no Preference of {_WITH_POLICY}")
    return _Preference()


def _why_invalid(error: Exception) -> str:
    """The YAML library quotes the line, and an alias on it may hold a token."""
    if not isinstance(error, yaml.YAMLError):
        return one_line(str(error))
    mark = getattr(error, "problem_mark", None)
    return f"its YAML is broken at line {mark.line + 1}" if mark else "its YAML is broken"


def _resolved(command: str) -> str:
    """Like kubectl, this follows no symbolic link and expands no wildcard."""
    return shutil.which(command) or command
