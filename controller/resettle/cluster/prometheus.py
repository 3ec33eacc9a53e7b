"""Asks Prometheus for the nodes' loads.

A policy names both the token's Secret and the address, so its author could have any token sent anywhere. The Secret
must therefore name the address too, and the token goes only there: through no proxy, after no redirect, and into no
message.
"""

import base64
import logging
import re
import ssl
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import msgspec
import urllib3
from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from resettle.cluster.client.api import Api, ApiError
from resettle.cluster.client.failures import Untrusted, one_line
from resettle.cluster.client.retries import retry_read
from resettle.cluster.client.transport import Exchange, verifying_context
from resettle.errors import ClusterError
from resettle.model.usage import QueryResult
from resettle.policy.fields import CERTIFICATE
from resettle.policy.schema import PolicySpec, Prometheus, SecretReference

TIMEOUT = 30.0
# Prometheus itself leaves out a series with no sample in the last five minutes. A cache in front of it may not.
OLDEST_SECONDS = 300.0
_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_POD_CAS = ("ca.crt", "service-ca.crt")  # OpenShift adds the second, which signs its Services' certificates.

_LEVEL = re.compile(r"^PromQL (info|warning): ")
# These remarks, from Prometheus's util/annotations, mean that every sample went into the result.
_HARMLESS = (
    "metric might not be a counter",
    "input to histogram_quantile needed to be fixed for monotonicity",
    "mismatched custom buckets were reconciled",
    "ratio value should be between -1 and 1",
    "sort is ineffective for range queries",
)
_SAMPLES_DROPPED = (
    "ignored histogram",
    "incompatible sample types encountered",
    "input to histogram_quantile has NaN observations",
    "input to histogram_fraction has NaN observations",
)

URL_ANNOTATION = "resettle.dev/prometheus-url"
_SECRET_PATIENCE = 5.0

log = logging.getLogger(__name__)


class _Sample(msgspec.Struct):
    metric: dict[str, str]
    value: tuple[float, str]


class _Data(msgspec.Struct, rename="camel"):
    result_type: str
    result: Any


class _Answer(msgspec.Struct, rename="camel"):
    status: str
    data: _Data | None = None
    error: str = ""
    warnings: list[str] | None = None
    infos: list[str] | None = None
    is_partial: bool = False  # VictoriaMetrics sets this, and gives no warning.


def query_all(api: Api, spec: PolicySpec) -> dict[str, QueryResult]:
    return {query: query_loads(api, spec.prometheus, query) for query in spec.queries} if spec.prometheus else {}


def query_loads(api: Api, prometheus: Prometheus, query: str) -> QueryResult:
    """Return each node's load by the label `instance`, or else why there is none. A failure is never raised."""
    token = ""
    try:
        token = token_for(api, prometheus.token_secret, prometheus.url) if prometheus.token_secret else ""
        return QueryResult(_loads(_ask(prometheus, token, query)))
    except ClusterError as error:
        return QueryResult(problem=_without(token, str(error)))


def _without(token: str, text: str) -> str:
    """A server may quote the request. The text is cut only afterwards, so that no part of the token is left."""
    return one_line(text.replace(token, "[token]") if token else text)


def _tls_context(prometheus: Prometheus) -> ssl.SSLContext:
    context = verifying_context()
    for name in _POD_CAS:
        with suppress(OSError):  # Outside a pod there is none.
            context.load_verify_locations(_SERVICE_ACCOUNT / name)
    for number, certificate in enumerate(re.findall(CERTIFICATE, prometheus.ca_certificates or ""), 1):
        try:
            context.load_verify_locations(cadata=ssl.PEM_cert_to_DER_cert(certificate))
        except (ssl.SSLError, ValueError):
            raise ClusterError(f"Certificate {number} of prometheus.caCertificates is damaged.") from None
    return context


def _get(prometheus: Prometheus, server: str, address: str, headers: list[tuple[str, str]]) -> tuple[int, bytes]:
    context = _tls_context(prometheus) if address.startswith("https:") else None
    try:
        with (
            urllib3.PoolManager(ssl_context=context) as pool,
            Exchange(pool, server, "GET", address, headers, None, TIMEOUT) as exchange,
        ):
            return exchange.status, exchange.read()
    except Untrusted as error:
        if error.lacks_ca:
            raise ClusterError(f"{error} Put the certificate of its CA in prometheus.caCertificates.") from None
        raise ClusterError(f"{error} prometheus.url must have a name for which it is valid today.") from None


def _ask(prometheus: Prometheus, token: str, query: str) -> _Data:
    url = prometheus.url
    server = f"Prometheus at {url}"
    parameters = urlencode({"query": query, "timeout": f"{TIMEOUT:g}"})
    address = f"{url.rstrip('/')}/api/v1/query?{parameters}"
    headers = [("Accept", "application/json")]
    if token:
        headers.append(("Authorization", f"Bearer {token}"))
    status, body = _get(prometheus, server, address, headers)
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
    _check_remarks(answer, server, token)
    return answer.data


def _check_remarks(answer: _Answer, server: str, token: str) -> None:
    if answer.is_partial:
        raise ClusterError(f"{server} warns that its result is partial: some of its storage did not answer.")
    warnings = answer.warnings or []
    infos = answer.infos or []
    serious = _doubts(warnings, infos)
    if serious:
        raise ClusterError(f"{server} warns that its result may be wrong: {serious[0]}")
    for remark in warnings + infos:
        log.info("%s remarks: %s", server, _without(token, remark))


def _loads(data: _Data) -> dict[str, float]:
    if data.result_type != "vector":
        raise ClusterError(f"The Prometheus query gives a {data.result_type}, not one value for each node.")
    try:
        series = msgspec.convert(data.result, list[_Sample])
        samples = [(each.metric, each.value[0], float(each.value[1])) for each in series]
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


def _doubts(warnings: list[str], infos: list[str]) -> list[str]:
    """Return the remarks that put a result in doubt: any warning not known to be harmless, and any harmful info.

    Their level does not tell. Some of the level "PromQL info" report dropped samples, and Thanos and Prometheus 2 list
    every level under `warnings`, beside the stores that did not answer.
    """
    serious_warnings = [text for text in warnings if not _says(text, _HARMLESS)]
    serious_infos = [text for text in infos if _says(text, _SAMPLES_DROPPED)]
    return serious_warnings + serious_infos


def _says(text: str, beginnings: tuple[str, ...]) -> bool:
    return _LEVEL.sub("", text).startswith(beginnings)


def token_for(api: Api, secret: SecretReference, url: str) -> str:
    """Return the token, if the Secret says that it is for this address."""
    name = f"the Secret {secret.namespace}/{secret.name}"
    body = _read_secret(api, secret, name)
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


def _read_secret(api: Api, secret: SecretReference, name: str) -> Any:
    path = f"/api/v1/namespaces/{quote(secret.namespace, safe='')}/secrets/{quote(secret.name, safe='')}"
    try:
        return retry_read(lambda: api.json("GET", path, timeout=10), threading.Event(), _SECRET_PATIENCE)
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
