"""Connects with a login's TLS settings and proxy, and sends HTTP requests with a deadline for the whole exchange.

Nothing here retries a request or follows a redirect.
"""

import os
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from io import BytesIO
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from kubernetes.utils.keepalive import tcp_keepalive_socket_options

from resettle.cluster.client.failures import NETWORK_ERRORS, Unreachable, unreachable
from resettle.cluster.client.threads import in_background
from resettle.errors import ClusterError

CONNECT_SECONDS = 10.0
MOST_BYTES = 1 << 30
HEAD_BYTES = 8192
_CONNECTIONS = 32  # A watch for each kind, and some to spare.


@dataclass(frozen=True)
class Login:
    """Holds a server's address, and one set of credentials for it."""

    configuration: Any = field(repr=False)  # A kubernetes.client.Configuration.
    source: str  # Where it came from, in words.
    context: str | None = None
    namespace: str | None = None
    proxy_url: str | None = field(default=None, repr=False)
    impersonation: tuple[tuple[str, str], ...] = ()
    expires: datetime | None = None
    runs_plugin: bool = False  # Loading it again may ask a person to log in.
    asks_provider: bool = False  # Loading it again may take a request to an OIDC provider.

    @property
    def headers(self) -> list[tuple[str, str]]:
        token = self.configuration.api_key.get("BearerToken", "").strip()
        return [*([("Authorization", token)] if token else []), *self.impersonation]


class Exchange:
    """A request that has been sent, and its answer up to the body. Raises Unreachable."""

    def __init__(
        self,
        pool: urllib3.PoolManager,
        server: str,
        method: str,
        url: str,
        headers: Iterable[tuple[str, str]],
        body: bytes | None,
        seconds: float,
    ) -> None:
        self._server = server
        self._seconds = seconds
        self._aborted = False
        deadline = time.monotonic() + seconds
        connect = min(seconds, CONNECT_SECONDS)
        try:
            self._response = pool.urlopen(
                method,
                url,
                body=body,
                headers=urllib3.HTTPHeaderDict(list(headers)),
                preload_content=False,
                retries=False,
                redirect=False,
                timeout=urllib3.Timeout(total=seconds, connect=connect),
            )
        except NETWORK_ERRORS as error:
            waited = seconds if time.monotonic() >= deadline else connect
            raise unreachable(server, error, waited) from None
        self.status = self._response.status
        self.headers = self._response.headers
        # urllib3's time-out starts anew with every byte, so alone it would let a slow body take for ever.
        self._is_over = threading.Event()
        in_background(lambda: self._abort_at(deadline))

    def _abort_at(self, deadline: float) -> None:
        if not self._is_over.wait(deadline - time.monotonic()):
            self.abort()

    def __enter__(self) -> "Exchange":
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._response.close()  # A connection whose body was read to the end is back in the pool by now.
        self._response.release_conn()

    def abort(self) -> None:
        """Wakes the reader, from any thread."""
        self._aborted = True
        with suppress(OSError, ValueError, RuntimeError):
            self._response.shutdown()

    def read(self, on_head: Callable[[bytes], None] | None = None) -> bytes:
        """`on_head` gets the body's first bytes as soon as they have come."""
        body = BytesIO()
        if on_head:
            body.write(self._part(HEAD_BYTES))
            on_head(body.getvalue())
        while part := self._part(1 << 20):
            body.write(part)
            if body.tell() > MOST_BYTES:
                raise Unreachable(f"An answer from {self._server} is over {MOST_BYTES >> 20} MiB.", lasting=True)
        return body.getvalue()

    def lines(self) -> Iterator[bytes]:
        """Yield each line as soon as it is whole."""
        rest = b""
        while part := self._part(None):
            *lines, rest = (rest + part).split(b"\n")
            yield from filter(None, lines)
        if rest.strip():
            raise unreachable(self._server, EOFError(), self._seconds)

    def _part(self, size: int | None) -> bytes:
        """Read this many bytes or, with None, those that have come."""
        try:
            part = self._response.read(size) if size else self._response.read1(1 << 20)
        except NETWORK_ERRORS as error:
            cause = TimeoutError() if self._aborted else error
            raise unreachable(self._server, cause, self._seconds) from None
        # To its reader, a socket that was shut down can look like the end of the body.
        if self._aborted:
            raise unreachable(self._server, TimeoutError(), self._seconds)
        return part


def pool_for(login: Login, ca_text: str | None = None) -> urllib3.PoolManager:
    """`ca_text` takes the place of the login's CAs."""
    # The kubernetes client's own pool takes no SSLContext, which older CAs need, and lets NO_PROXY override proxy-url.
    configuration = login.configuration
    try:
        # Load balancers drop idle connections without a word, and an eviction sent on one would have no known outcome.
        options: dict[str, Any] = {"maxsize": _CONNECTIONS, "socket_options": tcp_keepalive_socket_options()}
        if configuration.host.startswith("https:"):
            context = verifying_context(ca_text=ca_text) if ca_text else tls_context(configuration)
            options["ssl_context"] = context
            options["cert_reqs"] = context.verify_mode  # urllib3 overwrites the context's mode with this.
            options["server_hostname"] = configuration.tls_server_name
        if proxy := proxy_for(login):
            return _proxied(proxy, options)
        return urllib3.PoolManager(**options)
    except OSError as error:
        raise ClusterError(f"A certificate or key of the {login.source} cannot be read: {error}") from None
    except (ValueError, urllib3.exceptions.HTTPError):
        raise ClusterError(f"The server or proxy address of the {login.source} is not valid.") from None


def verifying_context(ca_file: str | None = None, ca_text: str | None = None) -> ssl.SSLContext:
    """Trusts the CAs that are given, or else the system's."""
    context = ssl.create_default_context(cafile=ca_file, cadata=ca_text)
    # Python 3.13 turns this on, and then refuses the CAs of older clusters, which kubectl accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    # As for kubectl, a trusted CA may be an intermediate one.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def tls_context(configuration: Any) -> ssl.SSLContext:
    context = verifying_context(configuration.ssl_ca_cert)
    if not configuration.verify_ssl:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    if configuration.cert_file:
        # With no password at all, OpenSSL would ask for one at the terminal if the key is encrypted.
        context.load_cert_chain(configuration.cert_file, configuration.key_file, password="")
    return context


def _proxied(proxy: str, options: dict[str, Any]) -> urllib3.PoolManager:
    if proxy.startswith("socks5"):
        from urllib3.contrib.socks import SOCKSProxyManager

        # kubectl lets the proxy resolve the server's name.
        return SOCKSProxyManager(proxy.replace("socks5:", "socks5h:", 1), **options)
    # urllib3 does not send the credentials in a proxy's address by itself.
    user = urllib3.util.parse_url(proxy).auth
    headers = urllib3.make_headers(proxy_basic_auth=unquote(user)) if user else None
    return urllib3.ProxyManager(proxy, proxy_headers=headers, **options)


def proxy_for(login: Login) -> str | None:
    """Return the URL of the proxy that kubectl would use, or None.

    The kubeconfig's proxy-url applies whatever the environment says. Python's own lookup does not serve, since it also
    reads ALL_PROXY and the system's settings.
    """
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
