"""The two requests to an OIDC provider: where its token endpoint is, and new tokens for a refresh token."""

import base64
import logging
from collections.abc import Mapping
from io import BytesIO
from typing import Any
from urllib.parse import quote_plus

import msgspec
import urllib3
from kubernetes.client import Configuration
from requests import PreparedRequest, RequestException, Response
from requests.adapters import BaseAdapter
from requests_oauthlib import OAuth2Session

from resettle.cluster.client.failures import Untrusted, one_line
from resettle.cluster.client.login import Login
from resettle.cluster.client.transport import Exchange, pool_for
from resettle.errors import ClusterError

TIMEOUT = 60.0  # Generous, since an answer that is not waited for takes the new refresh token with it.
_MOST_REDIRECTS = 5

# At the level DEBUG, this logger prints the tokens and the client's secret.
logging.getLogger("requests_oauthlib.oauth2_session").disabled = True


class Refused(ClusterError):
    """The provider answered, and gave no tokens."""


class _Answer(msgspec.Struct, omit_defaults=True):
    id_token: str | None = None
    refresh_token: str | None = None
    error: str | None = None
    error_description: str | None = None


class _Metadata(msgspec.Struct):
    token_endpoint: str


class Provider:
    """Makes the two requests to an OIDC provider. `config` is that of the kubeconfig's auth-provider."""

    def __init__(self, config: Mapping[str, str]) -> None:
        self._config = config
        self._issuer = config["idp-issuer-url"].rstrip("/")
        self.name = f"OIDC provider at {self._issuer}"
        self._session = OAuth2Session()
        self._session.trust_env = False  # Otherwise requests would read ~/.netrc.
        self._session.max_redirects = _MOST_REDIRECTS
        self._session.headers = {"Accept": "application/json", "User-Agent": "resettle"}
        self._session.adapters = {"": _Transport(config, self.name)}
        self._session.register_compliance_hook("refresh_token_response", self._checked)

    def token_endpoint(self) -> str:
        _check_https(self._issuer, self.name)
        try:
            response = self._session.get(f"{self._issuer}/.well-known/openid-configuration")
        except (RequestException, ValueError):
            cause = "has an address that is not valid, or redirects too often"
            raise ClusterError(f"The {self.name} {cause}. Check idp-issuer-url.") from None
        try:
            return msgspec.json.decode(response.content, type=_Metadata).token_endpoint
        except (msgspec.DecodeError, ValueError):
            cause = f"answered {response.status_code}, and named no token endpoint"
            raise ClusterError(f"The {self.name} {cause}. Check idp-issuer-url.") from None

    def refresh(self, endpoint: str) -> dict[str, str]:
        """Spend the refresh token. Providers differ in where they want the client's name, so kubectl tries both."""
        _check_https(endpoint, self.name)
        client = self._config["client-id"]
        secret = self._config.get("client-secret")
        try:
            return self._post(endpoint, auth=(quote_plus(client), quote_plus(secret or "")))
        except Refused as first:
            try:
                return self._post(endpoint, client_id=client, client_secret=secret)
            except Refused as second:
                # The way that the provider does not take only says that the client is unknown.
                raise (first if "invalid_grant" in str(first) else second) from None

    def _post(self, endpoint: str, **client: Any) -> dict[str, str]:
        try:
            return dict(self._session.refresh_token(endpoint, self._config["refresh-token"], **client))
        except RequestException:
            raise ClusterError(f"The {self.name} names a token endpoint that is not a valid address.") from None

    def _checked(self, response: Response) -> Response:
        """Raise ClusterError unless the provider gave tokens. oauthlib ignores the status, and quotes secrets."""
        status = response.status_code
        try:
            answer = msgspec.json.decode(response.content, type=_Answer)
        except (msgspec.DecodeError, ValueError):
            answer = _Answer(error="its answer is not in OAuth's format")
        if 200 <= status < 300 and not answer.error:
            # oauthlib would drop the new refresh token over a missing access_token or an odd expires_in.
            response._content = msgspec.json.encode({"access_token": "unused"} | msgspec.to_builtins(answer))
            return response
        reason = ": ".join(filter(None, [answer.error, answer.error_description])) or "no reason given"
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


class _Transport(BaseAdapter):
    """Sends a session's requests with kubectl's rules for proxies and CAs, and with a deadline for the whole answer."""

    def __init__(self, config: Mapping[str, str], name: str) -> None:
        self._config = config
        self._name = name

    def send(self, request: PreparedRequest, *_: Any, **__: Any) -> Response:
        url = str(request.url)
        _check_https(url, self._name)
        body = request.body.encode() if isinstance(request.body, str) else None
        headers = [(name, str(value)) for name, value in request.headers.items()]
        response = Response()
        response.url = url
        response.request = request
        try:
            with (
                self._pool(url) as pool,
                Exchange(pool, f"the {self._name}", str(request.method), url, headers, body, TIMEOUT) as exchange,
            ):
                response.status_code = exchange.status
                response.raw = BytesIO(exchange.read())
        except Untrusted as error:
            remedy = " Name its CA in idp-certificate-authority." if error.lacks_ca else ""
            raise ClusterError(f"{error}{remedy}") from None
        # Only discovery follows a redirect. The refresh token goes to the endpoint that it names, and no further.
        if request.method == "GET" and "Location" in exchange.headers:
            response.headers["Location"] = exchange.headers["Location"]
        return response

    def _pool(self, url: str) -> urllib3.PoolManager:
        configuration: Any = Configuration(host=url)
        configuration.ssl_ca_cert = self._config.get("idp-certificate-authority")
        try:
            data = base64.b64decode(self._config.get("idp-certificate-authority-data", ""))
        except ValueError:
            raise ClusterError("Its idp-certificate-authority-data is not base64.") from None
        # Only the comments between certificates are not ASCII.
        return pool_for(Login(configuration, self._name), data.decode("ascii", errors="ignore"))


def _check_https(url: str, provider: str) -> None:
    if not url.startswith("https://"):
        raise ClusterError(f"The {provider} points to an address without https, which gets no token.")
