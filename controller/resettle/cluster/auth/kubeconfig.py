"""Reads and merges kubeconfig files as kubectl does, and logs in as a context's user."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml
from kubernetes.client import Configuration
from kubernetes.config import ConfigException
from kubernetes.config.kube_config import ConfigNode, FileOrData, KubeConfigLoader

from resettle.cluster.auth import oidc
from resettle.cluster.auth.exec_plugin import run_plugin
from resettle.cluster.client.failures import one_line
from resettle.cluster.client.transport import Login
from resettle.errors import ClusterError

_SECTIONS = ("clusters", "contexts", "users")
_USER_FILES = ("client-certificate", "client-key", "tokenFile")
# The sections, each with its entries by name. An entry is the library's ConfigNode, which knows its file.
_Merged = dict[str, dict[str, Any]]


class Kubeconfig:
    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self._where = f"kubeconfig {os.pathsep.join(paths)}"
        self._piped: dict[str, bytes] = {}

    def log_in(self, context: str | None) -> Login:
        """Reads the files anew. It may run a plugin, or ask an OIDC provider."""
        where = self._where
        try:
            files = {path: yaml.safe_load(self._read(path)) or {} for path in self._paths}
            merged = _merge(files)
            current = next(filter(None, (file.get("current-context") for file in files.values())), "")
            return _login(merged, _known_context(merged, context or current, where), where)
        except ClusterError:
            raise
        except yaml.reader.ReaderError:
            raise ClusterError(f"The {where} has a character that YAML does not allow. Save it as UTF-8.") from None
        except yaml.YAMLError as error:  # Its own text quotes the line, which may hold a token.
            mark = getattr(error, "problem_mark", None)
            at_line = f", at line {mark.line + 1}" if mark else ""
            raise ClusterError(f"The {where} is not valid YAML{at_line}.") from None
        except (ConfigException, OSError) as error:
            cause = one_line(str(error).removeprefix("Invalid kube-config file. "))
            raise ClusterError(f"The {where} cannot be used: {cause}") from None
        except Exception as error:  # The library checks no types.
            raise ClusterError(f"The {where} cannot be used: loading it failed with {type(error).__name__}.") from None

    def _read(self, path: str) -> bytes:
        if path in self._piped:
            return self._piped[path]
        data = Path(path).read_bytes()
        if not Path(path).is_file():  # A pipe can be read only once.
            self._piped[path] = data
        return data


def _merge(files: dict[str, Any]) -> _Merged:
    """The first file that has a name wins. The library's merger cannot read a pipe twice."""
    merged: _Merged = {section: {} for section in _SECTIONS}
    for path, file in files.items():
        for section in _SECTIONS:
            for entry in file.get(section) or ():
                name = entry["name"]
                if section == "users":
                    _resolve_paths(entry, Path(path).absolute().parent)
                merged[section].setdefault(name, ConfigNode(f"{path}, {section}[name={name}]", entry, path))
    return merged


def _resolve_paths(entry: dict[str, Any], folder: Path) -> None:
    """A user's paths start at the user's file. The library would look for a certificate beside the cluster's."""
    user = dict(entry.get("user") or {})
    for key in _USER_FILES:
        if user.get(key):
            user[key] = str(folder / user[key])
    if user:
        # The library takes an empty text as a value, and kubectl does not.
        entry["user"] = {key: value for key, value in user.items() if value or key == "password"}


def _known_context(merged: _Merged, chosen: str, where: str) -> str:
    names = [str(name) for name in merged["contexts"]]
    if chosen not in names:
        problem = f"has no context named {chosen}" if chosen else "sets no current-context"
        choice = f"Pass --context with one of: {', '.join(sorted(names))}." if names else "It has no contexts at all."
        raise ClusterError(f"The {where} {problem}. {choice}")
    return chosen


class _Loader(KubeConfigLoader):  # type: ignore[misc]
    """Skips exec and auth-provider. The library would spend a refresh token, and lose or unsafely save the next."""

    def _load_user_token(self) -> Any:
        """As for kubectl, tokenFile comes before token, because only the file is rotated."""
        user = self._user.value
        with suppress(KeyError, OSError):
            if token := Path(user["tokenFile"]).read_text().strip():
                self.token = f"Bearer {token}"
                return True
        return super()._load_user_token()

    def _load_from_exec_plugin(self) -> None:
        return None

    def _load_auth_provider_token(self) -> None:
        return None


def _login(merged: _Merged, context: str, where: str) -> Login:
    sections = {section: list(entries.values()) for section, entries in merged.items()}
    loader = _Loader(ConfigNode("the kubeconfig", sections), context, config_base_path=None)
    chosen = loader.current_context["context"]
    cluster = merged["clusters"][chosen["cluster"]].value["cluster"]
    entry = merged["users"].get(chosen.get("user"))
    user = entry.value["user"] if entry else {}
    source = f"context {context} of the {where}"
    if not str(cluster.get("server")).startswith(("https://", "http://")):
        raise ClusterError(f"The {source} names no server that starts with https:// or http://.")
    configuration = Configuration()
    loader.load_and_set(configuration)
    configuration.refresh_api_key_hook = None  # It would log in for every request in a token's last 5 minutes.
    login = Login(
        configuration,
        source,
        context=context,
        namespace=chosen.get("namespace"),
        proxy_url=cluster.get("proxy-url"),
        impersonation=_impersonation(user),
    )
    # As for kubectl, a token or a password in the file comes first.
    if entry and not configuration.api_key:
        login = _with_credentials(login, entry, cluster)
    token = configuration.api_key.get("BearerToken", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise ClusterError(f"The token of the {source} holds a line break, or another character that no token has.")
    return login


def _with_credentials(login: Login, entry: Any, cluster: dict[str, Any]) -> Login:
    """Return the login with the credentials that the user's auth-provider or plugin gives, if it has one."""
    configuration = login.configuration
    user = entry.value["user"]
    path = Path(entry.path).absolute()
    provider = (user.get("auth-provider") or {}).get("name")
    if provider == "oidc":
        token = oidc.id_token(user, entry.value["name"], path, login.source)
        configuration.api_key["BearerToken"] = f"Bearer {token}"
        return replace(login, expires=oidc.good_until(token), asks_provider=True)
    if configuration.cert_file:
        return login
    if user.get("exec"):
        credential = run_plugin(user["exec"], path.parent, cluster, configuration.ssl_ca_cert, login.source)
        if credential.token:
            configuration.api_key["BearerToken"] = f"Bearer {credential.token}"
        configuration.cert_file = _as_file(credential.client_certificate_data)
        configuration.key_file = _as_file(credential.client_key_data)
        return replace(login, expires=credential.expiration_timestamp, runs_plugin=True)
    if provider:
        raise ClusterError(
            f"The {login.source} has the auth-provider {provider}, which kubectl does not support either. "
            "Use a credential plugin instead. For gcp, install gke-gcloud-auth-plugin and run "
            "gcloud container clusters get-credentials. For azure, run kubelogin convert-kubeconfig."
        )
    return login


def _as_file(text: str | None) -> Any:
    """Python's TLS reads a certificate only from a file. The library removes this one at exit."""
    return FileOrData({"pem-data": text}, "pem", base64_file_content=False).as_file()


def _impersonation(user: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    """Return the impersonation headers. The library ignores these fields, and would act as the real user."""
    pairs = [("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    pairs += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    for key, values in (user.get("as-user-extra") or {}).items():
        pairs += [(f"Impersonate-Extra-{key.replace('/', '%2F')}", value) for value in values]
    return tuple((name, str(value)) for name, value in pairs if value)
