"""The two requests to an OIDC provider: where its token endpoint is, and new tokens for a refresh token."""

import base64
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote_plus, urlencode, urljoin

import msgspec
import urllib3
from kubernetes.client import Configuration

from resettle.cluster.client.failures import Untrusted, one_line
from resettle.cluster.client.login import Login
from resettle.cluster.client.transport import Exchange, pool_for
from resettle.errors import ClusterError

TIMEOUT = 60.0  # Generous, since an answer that is not waited for takes the new refresh token with it.
_MOST_REDIRECTS = 5


class Refused(ClusterError):
    """The provider answered, and gave no tokens."""


class Tokens(msgspec.Struct):
    id_token: str | None = None
    refresh_token: str | None = None
    error: str | None = None
    error_description: str | None = None


class _Metadata(msgspec.Struct):
    token_endpoint: str


class Provider:
    """`config` is that of the kubeconfig's auth-provider."""

    def __init__(self, config: Mapping[str, str]) -> None:
        self._config = config
        self._issuer = config["idp-issuer-url"].rstrip("/")
        self.name = f"OIDC provider at {self._issuer}"

    def token_endpoint(self) -> str:
        url = f"{self._issuer}/.well-known/openid-configuration"
        for _ in range(_MOST_REDIRECTS):
            status, location, body = self._send("GET", url, {}, None)
            if not (300 <= status < 400 and location):
                break
            url = urljoin(url, location)
        try:
            return msgspec.json.decode(body, type=_Metadata).token_endpoint
        except (msgspec.DecodeError, ValueError):
            raise ClusterError(
                f"The {self.name} answered {status}, and named no token endpoint. Check idp-issuer-url."
            ) from None

    def refresh(self, endpoint: str) -> Tokens:
        """Spends the refresh token. Providers differ in where they want the client's name, so kubectl tries both."""
        client = self._config["client-id"]
        secret = self._config.get("client-secret", "")
        grant = {"grant_type": "refresh_token", "refresh_token": self._config["refresh-token"]}
        in_header = urllib3.make_headers(basic_auth=f"{quote_plus(client)}:{quote_plus(secret)}")
        in_form = {"client_id": client, "client_secret": secret} if secret else {"client_id": client}
        try:
            return self._post(endpoint, in_header, grant)
        except Refused as first:
            try:
                return self._post(endpoint, {}, grant | in_form)
            except Refused as second:
                # The way that the provider does not take only says that the client is unknown.
                raise (first if "invalid_grant" in str(first) else second) from None

    def _post(self, endpoint: str, headers: dict[str, str], form: dict[str, str]) -> Tokens:
        headers = headers | {"Content-Type": "application/x-www-form-urlencoded"}
        status, _, body = self._send("POST", endpoint, headers, urlencode(form).encode())
        try:
            tokens = msgspec.json.decode(body, type=Tokens)
        except (msgspec.DecodeError, ValueError):
            tokens = Tokens(error="its answer is not in OAuth's format")
        if 200 <= status < 300 and not tokens.error:
            return tokens
        reason = ": ".join(filter(None, [tokens.error, tokens.error_description])) or "no reason given"
        reason = self._without_secrets(reason).rstrip(".")
        if status == 429 or status >= 500:
            raise ClusterError(f"The {self.name} failed with {status} ({reason}). Try again later.")
        raise Refused(f"The {self.name} refused the refresh-token with {status} ({reason}). Log in again.")

    def _without_secrets(self, text: str) -> str:
        """Some providers quote the token that they refuse."""
        for name in ("refresh-token", "id-token", "client-secret"):
            secret = self._config.get(name)
            if secret:
                text = text.replace(secret, f"[{name}]").replace(quote_plus(secret), f"[{name}]")
        return one_line(text, 200)

    def _send(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None
    ) -> tuple[int, str | None, bytes]:
        """The answer's status, Location and body."""
        if self._issuer.startswith("https:") and not url.startswith("https:"):
            raise ClusterError(f"The {self.name} points to an address without https, which gets no token.")
        all_headers = (headers | {"Accept": "application/json", "User-Agent": "resettle"}).items()
        try:
            with (
                self._pool(url) as pool,
                Exchange(pool, f"the {self.name}", method, url, all_headers, body, TIMEOUT) as exchange,
            ):
                return exchange.status, exchange.headers.get("Location"), exchange.read()
        except Untrusted as error:
            remedy = " Name its CA in idp-certificate-authority." if error.lacks_ca else ""
            raise ClusterError(f"{error}{remedy}") from None

    def _pool(self, url: str) -> urllib3.PoolManager:
        configuration: Any = Configuration(host=url)
        configuration.ssl_ca_cert = self._config.get("idp-certificate-authority")
        encoded = self._config.get("idp-certificate-authority-data")
        if not encoded:
            return pool_for(Login(configuration, self.name))
        try:
            certificates = base64.b64decode(encoded).decode("ascii", errors="ignore")  # Only comments are not ASCII.
        except ValueError:
            raise ClusterError("Its idp-certificate-authority-data is not base64.") from None
        return pool_for(Login(configuration, self.name), certificates)
