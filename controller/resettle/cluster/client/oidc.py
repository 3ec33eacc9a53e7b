"""The ID token of `auth-provider: oidc`, refreshed when it has expired.

Many providers take a refresh token only once. So it is spent only when the next one can be saved where kubectl looks.
"""

import base64
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from resettle.cluster.client.oidc_provider import Provider, Refused
from resettle.cluster.client.token_store import TokenStore, provider_config
from resettle.errors import ClusterError

RACE_SECONDS = 1.0  # For kubectl to save the tokens that it got just before we asked.
_POLL_SECONDS = 0.05
_MARGIN = timedelta(seconds=10)  # The same as kubectl's.
_NEVER_VALID = datetime.fromtimestamp(0, UTC)


class _Claims(msgspec.Struct):
    exp: float


def id_token(user: dict[str, object], name: str, path: Path, source: str) -> str:
    """For the user of that name, who is in the kubeconfig at `path`."""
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
    """The signature is for the API server to check."""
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
    provider = Provider(config)
    endpoint = provider.token_endpoint()
    if store.read() != config:  # Some providers end the whole login when they see a spent token again.
        return _refresh(store)
    try:
        # Python waits for this thread before it exits, so that Ctrl-C does not lose the new tokens.
        with ThreadPoolExecutor(1) as executor:
            return executor.submit(_spend, config["refresh-token"], provider, endpoint, store).result()
    except Refused:
        token = _saved_by_another(store)
        if not token:
            raise
        return token


def _spend(refresh_token: str, provider: Provider, endpoint: str, store: TokenStore) -> str:
    tokens = provider.refresh(endpoint)
    given = {"id-token": tokens.get("id_token"), "refresh-token": tokens["refresh_token"]}
    store.save({key: value for key, value in given.items() if value and value != refresh_token}, spent=refresh_token)
    if not tokens.get("id_token"):
        raise ClusterError(f"The {provider.name} gave no id_token. Log in again, with the scope openid.")
    return tokens["id_token"]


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
