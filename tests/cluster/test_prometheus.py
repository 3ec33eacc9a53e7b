"""Loads from a real Prometheus, and where its token may go."""

import base64
import json
import logging
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import urllib3

from resettle.cluster import prometheus
from resettle.cluster.client.api import Api
from resettle.cluster.prometheus import query_all, query_loads, token_for
from resettle.errors import ClusterError, InputError
from resettle.model.usage import QueryResult
from resettle.policy.schema import Prometheus, SecretReference
from tests.policy.texts import HEADER, load
from tests.support import binaries
from tests.support.certificates import Authority
from tests.support.objects import item
from tests.support.processes import ProcessGroup, free_port, until

TOKEN = "s3cret-t0ken"
SECRET = {"namespace": "default", "name": "prometheus"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its address. It holds a current sample of node_load for two nodes, and one of old_load from an hour ago."""
    folder, now, port = tmp_path_factory.mktemp("prometheus"), int(time.time()), free_port()
    samples = [
        f'node_load{{instance="a1",job="nodes"}} 0.9 {now}',
        f'node_load{{instance="b1",job="nodes"}} 0.25 {now}',
        f'old_load{{instance="a1"}} 0.5 {now - 3600}',
    ]
    (folder / "samples").write_text("\n".join([*samples, "# EOF\n"]))
    (folder / "config").write_text("{}")
    backfill = [binaries.tool("promtool"), "tsdb", "create-blocks-from", "openmetrics", "samples", "data"]
    subprocess.run(backfill, cwd=folder, check=True, capture_output=True)
    flags = ["--config.file=config", "--storage.tsdb.path=data", f"--web.listen-address=127.0.0.1:{port}"]

    def ready():
        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"http://127.0.0.1:{port}/-/ready", retries=False).status == 200

    with ProcessGroup() as group:
        group.spawn([binaries.tool("prometheus"), *flags], cwd=folder, stderr=subprocess.DEVNULL)
        until(ready, "Prometheus")
        yield f"http://127.0.0.1:{port}"


@contextmanager
def front(answer, authority=None):
    """A server like those that stand before Prometheus. `answer` gives (status, body, headers) for a path."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def handle(self):
            with suppress(OSError):  # The client may have given up.
                super().handle()

        def do_GET(self):
            heard.append(self.headers.get("Authorization"))
            status, body, headers = answer(self.path)
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        if authority:
            listening.socket = authority.context.wrap_socket(listening.socket, server_side=True)
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        yield f"{'https' if authority else 'http'}://127.0.0.1:{listening.server_port}", heard
        listening.shutdown()


def settings(url, secret=None, certificates=None):
    return Prometheus.model_validate({"url": url, "tokenSecret": secret, "caCertificates": certificates})


def store(plane, url, token=TOKEN):
    data = {"prometheusAuthToken": base64.b64encode(f"{token}\n".encode()).decode()}
    secret = item("v1", "Secret", "prometheus", "default", data=data)
    secret["metadata"]["annotations"] = {"resettle.dev/prometheus-url": url} if url else {}
    plane.apply(secret)


def test_loads_by_node(server):
    assert query_loads(None, settings(f"{server}/"), "node_load") == QueryResult({"a1": 0.9, "b1": 0.25})
    assert query_loads(None, settings(server), 'node_load{instance=~"a.+|&=#é"} + 0') == QueryResult({"a1": 0.9})


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("no_such_metric", "gives no data: its series are missing, or are stale"),
        ("old_load", "gives no data: its series are missing, or are stale"),
        ("node_load * 100", "gives 90 for a1, but a load must be from 0 to 1"),
        ("node_load * 0 / 0", "gives nan for a1"),
        ("avg(node_load)", "without the label instance"),
        ('node_load or label_replace(node_load, "job", "twice", "", "")', "several series for a1"),
        ("node_load[5m]", "gives a matrix, not one value for each node"),
        ("0.5", "gives a scalar"),
        ("node_load{", "could not run the query (400): invalid parameter"),
    ],
)
def test_a_result_that_cannot_be_used_gives_the_cause_and_no_loads(server, query, cause):
    result = query_loads(None, settings(server), query)

    assert cause in result.problem
    assert result.loads == {}


def test_an_old_answer_from_a_cache_is_stale(server):
    def an_hour_ago(path):
        return 200, urllib3.request("GET", f"{server}{path}&time={time.time() - 3570}").data, {}

    with front(an_hour_ago) as (url, _):
        assert "for a1 is stale: it is 59 minutes old" in query_loads(None, settings(url), "old_load").problem


def test_a_server_that_is_down_or_silent(monkeypatch):
    url = f"http://127.0.0.1:{free_port()}"
    assert (
        query_loads(None, settings(url), "up").problem == f"Cannot connect to Prometheus at {url}: connection refused."
    )

    monkeypatch.setattr(prometheus, "TIMEOUT", 0.1)
    release = threading.Event()
    with front(lambda _: release.wait(30) and (200, b"", {})) as (url, _):
        assert query_loads(None, settings(url), "up").problem.endswith("timed out after 0.1 s.")
        release.set()


def test_only_the_named_token_is_sent_and_through_no_proxy(server, api, proxy, plane, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")

    with front(lambda path: (200, urllib3.request("GET", server + path).data, {})) as (url, heard):
        store(plane, url)
        results = [query_loads(api, settings(url, secret), "node_load").loads for secret in (SECRET, None)]

    assert results == [{"a1": 0.9, "b1": 0.25}] * 2
    assert heard == [f"Bearer {TOKEN}", None]
    assert [each.path for each in proxy.requests] == ["/api/v1/namespaces/default/secrets/prometheus"]


def test_a_redirect_is_not_followed(api, plane):
    with (
        front(lambda _: (200, b"", {})) as (other, leaked),
        front(lambda _: (302, b"", {"Location": other})) as (url, _),
    ):
        store(plane, url)
        result = query_loads(api, settings(url, SECRET), "up")

    assert (leaked, "redirects (302), which is not followed" in result.problem) == ([], True)


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (401, TOKEN.encode(), "refuses the token (401)"),
        (502, TOKEN.encode(), "answered 502, with something that is not a query's result"),
        (400, {"status": "error", "error": f"bad header {TOKEN}"}, "bad header [token]"),
        (200, {"status": "success", "data": {"resultType": "vector", "result": []}, "warnings": [TOKEN]}, "warns"),
    ],
)
def test_a_token_that_is_echoed_reaches_no_message_or_log(api, plane, caplog, status, body, cause):
    caplog.set_level(logging.DEBUG)
    with front(lambda _: (status, body, {})) as (url, _):
        store(plane, url)
        problem = query_loads(api, settings(url, SECRET), "up").problem

    assert cause in problem
    assert TOKEN not in problem + caplog.text


def test_without_its_token_prometheus_is_not_asked(api, plane, account):
    with front(lambda _: (200, b"", {})) as (url, heard):

        def problem(client=api, **secret):
            return query_loads(client, settings(url, SECRET | secret), "up").problem

        assert problem().endswith("the Secret default/prometheus does not exist.")
        store(plane, url, "two\nlines")
        assert problem().endswith("holds characters that no bearer token has.")
        assert problem(key="other").endswith("has no key other.")
        unprivileged = Api.connect(plane.kubeconfig(token=account("reader")))
        assert problem(unprivileged).startswith("resettle needs a Role that lets it get the Secret default/prometheus")

    assert heard == []


NOT_ITS_ADDRESS = (
    "Prometheus was not asked: the annotation resettle.dev/prometheus-url of the token's Secret is missing, or differs "
    "from prometheus.url. Get the address from whoever issued the token, not from the policy, and run: "
    "kubectl -n default annotate --overwrite secret prometheus resettle.dev/prometheus-url=ADDRESS"
)


def test_a_secret_for_another_address_or_none_causes_no_request_and_tells_nothing(api, plane):
    with front(answer_with()) as (url, heard):
        for annotation in (None, f"{url}/other"):
            store(plane, annotation)
            for key in ("prometheusAuthToken", "absent"):
                result = query_loads(api, settings(url, SECRET | {"key": key}), "up")
                assert result == QueryResult(problem=NOT_ITS_ADDRESS)

    assert heard == []


def test_a_policy_in_upstreams_format_needs_the_annotation_too(api, plane):
    with front(answer_with()) as (url, heard):
        provider = {"source": "Prometheus", "prometheus": {"url": url, "authToken": {"secretReference": SECRET}}}
        arguments = {
            "thresholds": {"MetricResource": 30},
            "targetThresholds": {"MetricResource": 70},
            "metricsUtilization": {"source": "Prometheus", "prometheus": {"query": "up"}},
        }
        profile = {
            "name": "load",
            "pluginConfig": [{"name": "LowNodeUtilization", "args": arguments}],
            "plugins": {"balance": {"enabled": ["LowNodeUtilization"]}},
        }
        head = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy"}
        spec = load(json.dumps(head | {"metricsProviders": [provider], "profiles": [profile]})).spec

        store(plane, None)
        assert query_all(api, spec) == {"up": QueryResult(problem=NOT_ITS_ADDRESS)}
        store(plane, url)
        assert query_all(api, spec) == {"up": QueryResult({"a1": 0.9})}

    assert heard == [f"Bearer {TOKEN}"]


def token_with(annotation, url):
    """Only the addresses are compared, and no request is made."""
    secret = {
        "metadata": {"annotations": {"resettle.dev/prometheus-url": annotation}},
        "data": {"prometheusAuthToken": base64.b64encode(TOKEN.encode()).decode()},
    }
    return token_for(SimpleNamespace(json=lambda *_, **__: secret), SecretReference(**SECRET), url)


@pytest.mark.parametrize(
    ("annotation", "url"),
    [
        ("https://prom.test/a/", "https://PROM.test:443/a"),
        ("HTTP://prom.test:80\n", "http://prom.test/"),
        ("http://[2001:DB8::1]:9090", "http://[2001:db8::1]:9090"),
    ],
)
def test_another_spelling_of_the_address_gets_the_token(annotation, url):
    assert token_with(annotation, url) == TOKEN


@pytest.mark.parametrize(
    "url",
    [
        "http://prom.test/a",
        "http://prom.test:443/a",
        "https://prom.test:8443/a",
        "https://prom.test:port/a",
        "https://prom.test.other.test/a",
        "https://prom.test@other.test/a",
        "https://other.test\\@prom.test/a",
        "https://user@prom.test/a",
        "https://prom.test",
        "https://prom.test/A",
        "https://prom.test/ab",
        "https://prom.test/a/b",
        "https://prom.test/a/../b",
        "https://prom.test/b/%2e%2e/a",
        "https://prom.test/a?b",
    ],
)
def test_an_address_that_only_looks_alike_gets_no_token(url):
    with pytest.raises(ClusterError, match=r"differs from prometheus\.url"):
        token_with("https://prom.test/a", url)


def answer_with(**more):
    result = [{"metric": {"instance": "a1"}, "value": [time.time(), "0.9"]}]
    return lambda _: (200, {"status": "success", "data": {"resultType": "vector", "result": result}} | more, {})


@pytest.fixture(scope="module")
def authorities(tmp_path_factory):
    folder = tmp_path_factory.mktemp("authorities")
    return Authority(folder, "ours"), Authority(folder, "other")


@pytest.fixture
def service_account(tmp_path, monkeypatch):
    """The folder that a pod has mounted."""
    monkeypatch.setattr(prometheus, "_SERVICE_ACCOUNT", tmp_path)
    return tmp_path


@pytest.mark.parametrize("place", ["ca.crt", "service-ca.crt", "system", "policy"])
def test_each_source_of_cas_is_trusted_beside_the_others(authorities, service_account, monkeypatch, place):
    ours, other = authorities
    texts = dict.fromkeys(["ca.crt", "service-ca.crt", "system", "policy"], other.certificate.read_text())
    texts[place] += ours.certificate.read_text()
    for name, text in texts.items():
        (service_account / name).write_text(text)
    monkeypatch.setenv("SSL_CERT_FILE", str(service_account / "system"))

    with front(answer_with(), ours) as (url, _):
        assert query_loads(None, settings(url, certificates=texts["policy"]), "up") == QueryResult({"a1": 0.9})


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " "),
        lambda text: f"\ufeff# Főtanúsítvány\nsubject=CN = root-ca\n{text}\n\n",
    ],
    ids=["CRLF", "folded by YAML", "with comments"],
)
def test_a_ca_as_people_paste_it(authorities, saved):
    ours, _ = authorities
    with front(answer_with(), ours) as (url, _):
        result = query_loads(None, settings(url, certificates=saved(ours.certificate.read_text())), "up")

    assert result == QueryResult({"a1": 0.9})


def test_a_certificate_that_fails_says_what_to_set_and_gets_no_request(authorities, service_account):
    ours, other = authorities
    trusted = ours.certificate.read_text()
    lines = trusted.splitlines(keepends=True)
    with front(answer_with(), ours) as (url, heard):

        def problem(address, certificates):
            return query_loads(None, settings(address, certificates=certificates), "up").problem

        for certificates in (None, other.certificate.read_text()):
            assert problem(url, certificates) == (
                f"The certificate of Prometheus at {url} cannot be trusted: unable to get local issuer certificate. "
                "Put the certificate of its CA in prometheus.caCertificates."
            )
        assert problem(url.replace("127.0.0.1", "localhost"), trusted).endswith(
            "not valid for 'localhost'. prometheus.url must have a name for which it is valid today."
        )
        line_lost = "".join(lines[:2] + lines[3:])
        assert problem(url, trusted + line_lost) == "Certificate 2 of prometheus.caCertificates is damaged."

    assert heard == []


def test_a_policy_takes_only_certificates(authorities):
    ours, _ = authorities
    certificate = ours.certificate.read_text()
    key = ours.key.read_text()

    def refusal(text):
        section = {"url": "https://prometheus", "caCertificates": text}
        with pytest.raises(InputError) as raised:
            load(f"{HEADER}  prometheus: {json.dumps(section)}\n")
        return str(raised.value)

    for text in ("", "/etc/ca.crt", base64.b64encode(certificate.encode()).decode(), certificate[:-20]):
        assert "it must be PEM text" in refusal(text)
    assert "it holds a private key" in refusal(key + certificate)
    assert key.splitlines()[1][:20] not in refusal(key + certificate)


NOT_A_COUNTER = 'PromQL info: metric might not be a counter, name does not end in _total/_sum/_count/_bucket: "a" (1:6)'
DROPPED = "PromQL info: ignored histogram in sum aggregation (1:5)"


@pytest.mark.parametrize(
    ("field", "remark"),
    [
        ("warnings", NOT_A_COUNTER),
        ("warnings", "PromQL info: input to histogram_quantile needed to be fixed for monotonicity (1:25)"),
        ("warnings", "PromQL warning: ratio value should be between -1 and 1, got 2, capping to 1 (1:13)"),
        ("infos", NOT_A_COUNTER),
        ("infos", "PromQL info: a hint of a later version"),
    ],
)
def test_a_harmless_remark_is_only_logged(caplog, field, remark):
    caplog.set_level(logging.INFO, "resettle")
    with front(answer_with(**{field: [remark]}, isPartial=False)) as (url, _):
        assert query_loads(None, settings(url), "up") == QueryResult({"a1": 0.9})

    assert caplog.messages == [f"Prometheus at {url} remarks: {remark}"]


@pytest.mark.parametrize(
    ("field", "remark"),
    [
        ("warnings", "receive series from Addr: 10.0.0.7:10901: rpc error: code = Unavailable"),
        ("warnings", "Query result may contain partial data"),
        ("warnings", 'PromQL warning: encountered a mix of histograms and floats for metric name "a"'),
        ("warnings", "PromQL info: a hint of a later version"),
        ("warnings", "3 more warning annotations omitted"),
        ("warnings", f"a store failed after {NOT_A_COUNTER}"),
        ("warnings", DROPPED),
        ("infos", DROPPED),
    ],
)
def test_missing_data_or_an_unknown_warning_gives_no_loads(field, remark):
    with front(answer_with(**{field: [NOT_A_COUNTER, remark]})) as (url, _):
        result = query_loads(None, settings(url), "up")

    assert result == QueryResult(problem=f"Prometheus at {url} warns that its result may be wrong: {remark}")


def test_a_partial_result_with_no_warning_gives_no_loads():
    with front(answer_with(isPartial=True)) as (url, _):
        result = query_loads(None, settings(url), "up")

    problem = f"Prometheus at {url} warns that its result is partial: some of its storage did not answer."
    assert result == QueryResult(problem=problem)
