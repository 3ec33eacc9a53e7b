"""Chooses the proxy for a server as kubectl does. Python's lookup also reads ALL_PROXY and system settings."""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from resettle.cluster.client.login import Login
from resettle.errors import ClusterError


def proxy_for(login: Login) -> str | None:
    """Return the proxy's URL, or None. The kubeconfig's proxy-url applies whatever the environment says."""
    try:
        proxy = login.proxy_url or _from_environment(login.configuration.host)
    except ValueError:
        raise ClusterError(f"The server address of the {login.source} is not valid.") from None
    if not proxy:
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _from_environment(server: str) -> str | None:
    url = urlsplit(server)
    host = url.hostname or ""
    port = url.port or (443 if url.scheme == "https" else 80)
    entries = [entry.strip() for entry in _variable("NO_PROXY").lower().split(",")]
    if _is_loopback(host) or any(_matches(entry, host, port) for entry in entries if entry):
        return None
    return _variable("HTTPS_PROXY" if url.scheme == "https" else "HTTP_PROXY")


def _variable(name: str) -> str:
    """Go prefers the name in upper case, where Python prefers the one in lower case."""
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _matches(entry: str, host: str, port: int) -> bool:
    """Follow Go's rules for an entry of NO_PROXY. The library's differ for `*.domain`, `.domain` and default ports."""
    if entry == "*":
        return True
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    name = entry.removesuffix(f":{port}").strip("[]")
    if name.startswith((".", "*.")):
        return host.endswith(name.removeprefix("*"))
    return host == name or host.endswith(f".{name}")
