"""Requests to the API server."""

import threading
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import msgspec
import urllib3

from resettle.cluster.auth.credentials import Credentials
from resettle.cluster.client.failures import ApiError, Unreachable, refusal
from resettle.cluster.client.transport import Exchange, Login, pool_for, proxy_for
from resettle.errors import ClusterError

__all__ = ["Api", "ApiError", "Unreachable"]

TIMEOUT = 30.0


class Api:
    """For any number of threads. A request is sent once; only after a 401 is it sent again, with new credentials.

    Every method raises ApiError for a refusal, and Unreachable if no whole answer came within `timeout` seconds.
    """

    def __init__(self, credentials: Credentials) -> None:
        login = credentials.current()
        self.url: str = login.configuration.host
        self.namespace = login.namespace  # The context's, or the pod's own.
        self._credentials = credentials
        self._lock = threading.Lock()
        self._pool = pool_for(login)
        self._identity = _identity(login)
        self._login = login
        self._headers = [("Accept", "application/json"), ("User-Agent", f"resettle/{version('resettle')}")]
        self._server = f"the API server at {self.url}" + (" through its proxy" if proxy_for(login) else "")

    @classmethod
    def connect(cls, kubeconfig: str | Path | None = None, context: str | None = None) -> "Api":
        """Finds the credentials. The server is not asked anything yet."""
        return cls(Credentials(str(kubeconfig) if kubeconfig else None, context))

    def login(self) -> Login:
        """The current credentials, for another client to share."""
        return self._credentials.current()

    def close(self) -> None:
        self._pool.clear()

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: Any = None,
        content_type: str = "application/json",
        timeout: float = TIMEOUT,
        resend: bool = True,
        on_head: Callable[[bytes], None] | None = None,
    ) -> bytes:
        """The answer's body. Without `resend`, it is sent now or never: after no login, and not again after a 401."""
        target = f"{path}?{urlencode(query)}" if query else path
        headers = [("Accept-Encoding", "gzip")]  # Even on loopback it costs no time, and it saves us CPU.
        data = None
        if body is not None:
            headers.append(("Content-Type", content_type))
            data = msgspec.json.encode(body)
        with self._open(method, target, headers, data, timeout, resend) as exchange:
            return exchange.read(on_head)

    def json(self, method: str, path: str, **options: Any) -> Any:
        """Like `request`, with the answer decoded."""
        data = self.request(method, path, **options)
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, ValueError):
            raise self.garbled(path) from None

    def stream(self, path: str, query: Mapping[str, str], timeout: float) -> Exchange:
        """An open GET, to be used in a `with`."""
        return self._open("GET", f"{path}?{urlencode(query)}", [], None, timeout, resend=True)

    def garbled(self, path: str) -> Unreachable:
        return Unreachable(f"The answer from {self.url} for {path} was cut short, or is not the API server's.")

    def _open(
        self, method: str, target: str, headers: list[tuple[str, str]], body: bytes | None, seconds: float, resend: bool
    ) -> Exchange:
        # A login can take minutes, after which the checks before an eviction would be out of date.
        if resend:
            self._credentials.current()
        login, pool, identity = self._latest()
        all_headers = [*self._headers, *login.headers, *headers]
        exchange = Exchange(pool, self._server, method, self.url + target, all_headers, body, seconds)
        if 200 <= exchange.status < 300:
            self._credentials.accepted(login)
            return exchange
        with exchange:
            request = f"{method} {target.partition('?')[0]}"
            error = refusal(request, exchange.status, exchange.read(), exchange.headers.get("Retry-After"))
        # A webhook chooses its own status code, so its 401 says nothing about our credentials.
        if error.status == 401 and not error.message.startswith("admission webhook"):
            error = self._unauthorized(login, identity)
            if error.renewed and resend:
                return self._open(method, target, headers, body, seconds, resend=False)
        raise error

    def _unauthorized(self, login: Login, identity: object) -> ApiError:
        text = f"The API server at {self.url} does not accept the credentials of the {login.source} (401)."
        try:
            self._credentials.renew(login)
            now, _, new_identity = self._latest()
        except ClusterError as error:
            return ApiError(f"{text} {error}", 401, "Unauthorized")
        refused = ApiError(f"{text} They may have expired.", 401, "Unauthorized")
        refused.renewed = (now.headers, new_identity) != (login.headers, identity)
        return refused

    def _latest(self) -> tuple[Login, urllib3.PoolManager, object]:
        with self._lock:
            login = self._credentials.latest
            if login is not self._login:
                identity = _identity(login)
                # An open connection keeps the client certificate that it was made with.
                if identity != self._identity:
                    self._pool = pool_for(login)
                    self._identity = identity
                self._login = login
            return login, self._pool, self._identity


def _identity(login: Login) -> object:
    """Differs once a certificate has been replaced."""
    names = (login.configuration.ssl_ca_cert, login.configuration.cert_file, login.configuration.key_file)
    return [(name, Path(name).stat().st_mtime_ns) for name in names if name and Path(name).exists()]
