"""Applies the credentialPluginPolicy of kubectl's preferences file, kuberc."""

import os
import shutil
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
import yaml

from resettle.cluster.client.failures import one_line
from resettle.errors import ClusterError

_WITH_POLICY = "kubectl.config.k8s.io/v1beta1"
_WITHOUT_POLICY = "kubectl.config.k8s.io/v1alpha1"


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


def check_allowed(command: str, source: str) -> None:
    """Raise ClusterError unless kuberc lets this command run. It is a path, or a name to look up in PATH."""
    named = os.environ.get("KUBERC", "")
    if named == "off" or os.environ.get("KUBECTL_KUBERC", "").lower() == "false":
        return
    path = named or os.path.expanduser("~/.kube/kuberc")  # noqa: PTH111 (Path.expanduser raises with no home)
    refusal = f"The credential plugin of the {source}, {one_line(command)}, was not run:"
    try:
        preference = _read(path)
    except OSError as error:
        if not named and isinstance(error, FileNotFoundError | NotADirectoryError):
            return
        raise ClusterError(f"{refusal} the kuberc {path} cannot be read: {error.strerror}.") from None
    except (yaml.YAMLError, ValueError) as error:
        # kubectl only warns of a default file that it cannot parse. But that file may forbid this plugin.
        raise ClusterError(f"{refusal} the kuberc {path} is not valid: {_cause(error)}.") from None
    if preference.policy == "DenyAll":
        raise ClusterError(f"{refusal} the kuberc {path} has credentialPluginPolicy: DenyAll.")
    if preference.allowlist and _resolved(command) not in {_resolved(each.program) for each in preference.allowlist}:
        raise ClusterError(f"{refusal} it is not in the credentialPluginAllowlist of the kuberc {path}.")


@cache
def _read(path: str) -> _Preference:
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


def _cause(error: Exception) -> str:
    """The YAML library quotes the line, and an alias on it may hold a token."""
    if not isinstance(error, yaml.YAMLError):
        return one_line(str(error))
    mark = getattr(error, "problem_mark", None)
    return f"its YAML is broken at line {mark.line + 1}" if mark else "its YAML is broken"


def _resolved(command: str) -> str:
    """Like kubectl, this follows no symbolic link and expands no wildcard."""
    return shutil.which(command) or command
