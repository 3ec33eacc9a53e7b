"""Asks Prometheus for the nodes' loads.

The token comes from the Secret that the policy names and goes to the address that it names: through no proxy,
after no redirect, and into no message.
"""

import base64
import re
import threading
import time
from typing import Any
from urllib.parse import quote, urlencode

import msgspec
import urllib3

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.client.failures import one_line
from resettle.cluster.client.retries import retry_read
from resettle.cluster.client.transport import Exchange
from resettle.errors import ClusterError
from resettle.model.usage import QueryResult
from resettle.policy.schema import PolicySpec, Prometheus, SecretReference

TIMEOUT = 30.0
# Prometheus itself leaves out a series with no sample in the last five minutes. A cache in front of it may not.
OLDEST_SECONDS = 300.0
_SECRET_PATIENCE = 5.0


class _Sample(msgspec.Struct):
    metric: dict[str, str]
    value: tuple[float, str]


class _Data(msgspec.Struct, rename="camel"):
    result_type: str
    result: Any


class _Answer(msgspec.Struct):
    status: str
    data: _Data | None = None
    error: str = ""
    warnings: list[str] | None = None


def query_all(api: Api, spec: PolicySpec) -> dict[str, QueryResult]:
    return {query: query_loads(api, spec.prometheus, query) for query in spec.queries} if spec.prometheus else {}


def query_loads(api: Api, prometheus: Prometheus, query: str) -> QueryResult:
    """Each node's load by the label `instance`, or else why there is none. A failure is never raised."""
    token = ""
    try:
        token = _token(api, prometheus.token_secret) if prometheus.token_secret else ""
        return QueryResult(_loads(_ask(prometheus.url, token, query)))
    except ClusterError as error:
        # A server may quote the request. The text is cut only afterwards, so that no part of the token is left.
        problem = str(error).replace(token, "[token]") if token else str(error)
        return QueryResult(problem=one_line(problem))


def _token(api: Api, secret: SecretReference) -> str:
    name = f"the Secret {secret.namespace}/{secret.name}"
    path = f"/api/v1/namespaces/{quote(secret.namespace, safe='')}/secrets/{quote(secret.name, safe='')}"
    try:
        body = retry_read(lambda: api.json("GET", path, timeout=10), threading.Event(), _SECRET_PATIENCE)
    except ApiError as error:
        if error.status == 403:
            raise ClusterError(f"resettle needs a Role that lets it get {name}, for the Prometheus token.") from None
        if error.status == 404:
            raise ClusterError(f"The Prometheus token cannot be read: {name} does not exist.") from None
        raise
    try:
        token = base64.b64decode(body["data"][secret.key]).strip()
    except (KeyError, TypeError, ValueError):
        raise ClusterError(f"The Prometheus token cannot be read: {name} has no key {secret.key}.") from None
    if not re.fullmatch(rb"[!-~]+", token):
        raise ClusterError(f"The key {secret.key} of {name} is empty, or holds characters that no bearer token has.")
    return token.decode()


def _ask(url: str, token: str, query: str) -> _Data:
    server = f"Prometheus at {url}"
    parameters = urlencode({"query": query, "timeout": f"{TIMEOUT:g}"})
    address = f"{url.rstrip('/')}/api/v1/query?{parameters}"
    headers = [("Accept", "application/json")]
    if token:
        headers.append(("Authorization", f"Bearer {token}"))
    with urllib3.PoolManager() as pool, Exchange(pool, server, "GET", address, headers, None, TIMEOUT) as exchange:
        status = exchange.status
        body = exchange.read()
    if 300 <= status < 400:
        raise ClusterError(f"{server} redirects ({status}), which is not followed. Give the final address.")
    if status in (401, 403):
        refused = "refuses the token" if token else "wants credentials, but prometheus.tokenSecret is not set"
        raise ClusterError(f"{server} {refused} ({status}).")
    try:
        answer = msgspec.json.decode(body, type=_Answer)
    except (msgspec.DecodeError, ValueError):
        raise ClusterError(f"{server} answered {status}, with something that is not a query's result.") from None
    if status != 200 or answer.status != "success" or answer.data is None:
        raise ClusterError(f"{server} could not run the query ({status}): {answer.error}")
    if answer.warnings:  # This is how a federating server says that a part of the data is missing.
        raise ClusterError(f"{server} warns that its result may be wrong: {answer.warnings[0]}")
    return answer.data


def _loads(data: _Data) -> dict[str, float]:
    if data.result_type != "vector":
        raise ClusterError(f"The Prometheus query gives a {data.result_type}, not one value for each node.")
    try:
        samples = [(each.metric, each.value[0], float(each.value[1])) for each in _samples(data)]
    except (msgspec.ValidationError, ValueError):
        raise ClusterError("The Prometheus query gives values that are not plain numbers.") from None
    if not samples:
        raise ClusterError("The Prometheus query gives no data: its series are missing, or are stale.")
    loads: dict[str, float] = {}
    for labels, at, load in samples:
        node = labels.get("instance")
        if not node:
            raise ClusterError("The Prometheus query gives a series without the label instance, which names the node.")
        if node in loads:
            raise ClusterError(f"The Prometheus query gives several series for {node}. Aggregate them by instance.")
        if not 0 <= load <= 1:
            raise ClusterError(f"The Prometheus query gives {load:g} for {node}, but a load must be from 0 to 1.")
        age = time.time() - at
        if age > OLDEST_SECONDS:
            raise ClusterError(f"The Prometheus query's result for {node} is stale: it is {age // 60:.0f} minutes old.")
        loads[node] = load
    return loads


def _samples(data: _Data) -> list[_Sample]:
    return msgspec.convert(data.result, list[_Sample])
