"""Gives the ID token of `auth-provider: oidc`, and refreshes it when it has expired.

Many providers take a refresh token only once. So it is spent only when the next one can be saved where kubectl looks.
"""

import base64
import logging
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

import msgspec
import urllib3
from kubernetes.client import Configuration
from requests import PreparedRequest, RequestException, Response
from requests.adapters import BaseAdapter
from requests_oauthlib import OAuth2Session

from resettle.cluster.auth.token_store import TokenStore, provider_config
from resettle.cluster.client.failures import Untrusted, one_line
from resettle.cluster.client.transport import Exchange, Login, pool_for
from resettle.errors import ClusterError

RACE_SECONDS = 1.0  # For kubectl to save the tokens that it got just before we asked.
_POLL_SECONDS = 0.05
_MARGIN = timedelta(seconds=10)  # The same as kubectl's.
_NEVER_VALID = datetime.fromtimestamp(0, UTC)

TIMEOUT = 60.0  # Generous, since an answer that is not waited for takes the new refresh token with it.
_MOST_REDIRECTS = 5

# At the level DEBUG, this logger prints the tokens and the client's secret.
logging.getLogger("requests_oauthlib.oauth2_session").disabled = True


class _Claims(msgspec.Struct):
    exp: float


def id_token(user: dict[str, object], name: str, path: Path, source: str) -> str:
    """Return a valid ID token for the user of this name in the kubeconfig at `path`."""
    config = provider_config(user)
    if _is_valid(config):
        return config["id-token"]
    try:
        _check(config)
        with TokenStore(path, name) as store:
            return _refresh(store)
    except ClusterError as error:
        raise ClusterError(f"The OIDC login of the {source} has expired, and cannot be refreshed. {error}") from None


def good_until(token: str) -> datetime:
    """Return when to refresh an ID token. Its signature is for the API server to check."""
    try:
        _, payload, _ = token.split(".")
        claims = msgspec.json.decode(base64.urlsafe_b64decode(payload + "=="), type=_Claims)
        return datetime.fromtimestamp(claims.exp, UTC) - _MARGIN
    except (msgspec.DecodeError, ValueError, OverflowError, OSError):
        return _NEVER_VALID


def _is_valid(config: Mapping[str, str]) -> bool:
    return datetime.now(UTC) < good_until(config.get("id-token", ""))


def _check(config: Mapping[str, str]) -> None:
    for name in ("refresh-token", "idp-issuer-url", "client-id"):
        if name not in config:
            raise ClusterError(f"It has no {name}. Log in again.")


def _refresh(store: TokenStore) -> str:
    config = store.read()
    if _is_valid(config):  # Another process was first.
        return config["id-token"]
    _check(config)
    provider = _Provider(config)
    endpoint = provider.token_endpoint()
    if store.read() != config:  # Some providers end the whole login when they see a spent token again.
        return _refresh(store)
    try:
        # Python waits for this thread before it exits, so that Ctrl-C does not lose the new tokens.
        with ThreadPoolExecutor(1) as executor:
            return executor.submit(_spend, config["refresh-token"], provider, endpoint, store).result()
    except _Refused:
        token = _saved_by_another(store)
        if not token:
            raise
        return token


def _spend(refresh_token: str, provider: "_Provider", endpoint: str, store: TokenStore) -> str:
    answer = provider.refresh(endpoint)
    token = answer.get("id_token")
    given = {"id-token": token, "refresh-token": answer["refresh_token"]}
    store.save({key: value for key, value in given.items() if value and value != refresh_token}, spent=refresh_token)
    if not token:
        raise ClusterError(f"The {provider.name} gave no id_token. Log in again, with the scope openid.")
    return token


def _saved_by_another(store: TokenStore) -> str | None:
    """kubectl takes no lock before it spends the token, so it may have done so at the same moment."""
    deadline = time.monotonic() + RACE_SECONDS
    while True:
        config = store.read()
        if _is_valid(config):
            return config["id-token"]
        if time.monotonic() >= deadline:
            return None
        time.sleep(_POLL_SECONDS)


class _Refused(ClusterError):
    """The provider answered, and gave no tokens."""


class _Answer(msgspec.Struct, omit_defaults=True):
    id_token: str | None = None
    refresh_token: str | None = None
    error: str | None = None
    error_description: str | None = None


class _Metadata(msgspec.Struct):
    token_endpoint: str


class _Provider:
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
        except _Refused as first:
            try:
                return self._post(endpoint, client_id=client, client_secret=secret)
            except _Refused as second:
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
        raise _Refused(f"The {self.name} refused the refresh-token with {status} ({reason}). Log in again.")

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
