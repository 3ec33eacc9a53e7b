"""Reads the Prometheus token from its Secret.

A policy names both the Secret and the address, so its author could have any token sent anywhere. The Secret must
therefore name the address too.
"""

import base64
import re
import threading
from typing import Any
from urllib.parse import quote

from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.client.retries import retry_read
from resettle.errors import ClusterError
from resettle.policy.schema import SecretReference

URL_ANNOTATION = "resettle.dev/prometheus-url"
_PATIENCE = 5.0


def token_for(api: Api, secret: SecretReference, url: str) -> str:
    """Return the token, if the Secret says that it is for this address."""
    name = f"the Secret {secret.namespace}/{secret.name}"
    body = _read(api, secret, name)
    annotations = body.get("metadata", {}).get("annotations") or {}
    # This check comes first, so that a policy's author learns nothing about the keys of another Secret.
    if not _is_same_address(annotations.get(URL_ANNOTATION, "").strip(), url):
        raise ClusterError(
            f"Prometheus was not asked: the annotation {URL_ANNOTATION} of the token's Secret is missing, or differs "
            "from prometheus.url. Get the address from whoever issued the token, not from the policy, and run: "
            f"kubectl -n {secret.namespace} annotate --overwrite secret {secret.name} {URL_ANNOTATION}=ADDRESS"
        )
    try:
        token = base64.b64decode(body["data"][secret.key]).strip()
    except (KeyError, TypeError, ValueError):
        raise ClusterError(f"The Prometheus token cannot be read: {name} has no key {secret.key}.") from None
    if not re.fullmatch(rb"[!-~]+", token):
        raise ClusterError(f"The key {secret.key} of {name} is empty, or holds characters that no bearer token has.")
    return token.decode()


def _read(api: Api, secret: SecretReference, name: str) -> Any:
    path = f"/api/v1/namespaces/{quote(secret.namespace, safe='')}/secrets/{quote(secret.name, safe='')}"
    try:
        return retry_read(lambda: api.json("GET", path, timeout=10), threading.Event(), _PATIENCE)
    except ApiError as error:
        if error.status == 403:
            raise ClusterError(f"resettle needs a Role that lets it get {name}, for the Prometheus token.") from None
        if error.status == 404:
            raise ClusterError(f"The Prometheus token cannot be read: {name} does not exist.") from None
        raise


def _is_same_address(first: str, second: str) -> bool:
    try:
        return _normalised(first) == _normalised(second)
    except LocationParseError:
        return False


def _normalised(address: str) -> Url:
    """urllib3 sends the request, so its parser decides where an address leads."""
    url = parse_url(f"{address.rstrip('/')}/")
    return url._replace(port=url.port or (443 if url.scheme == "https" else 80))
