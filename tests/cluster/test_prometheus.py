"""Loads from a real Prometheus, and where its token may go."""

import base64
import json
import logging
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3

from resettle.cluster import prometheus
from resettle.cluster.client.api import Api
from resettle.cluster.prometheus import query_loads
from resettle.model.usage import QueryResult
from resettle.policy.schema import Prometheus
from tests.support import binaries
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
def front(answer):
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
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}", heard
        listening.shutdown()


def settings(url, secret=None):
    return Prometheus.model_validate({"url": url, "tokenSecret": secret})


def store(plane, token=TOKEN):
    data = {"prometheusAuthToken": base64.b64encode(f"{token}\n".encode()).decode()}
    plane.apply(item("v1", "Secret", "prometheus", "default", data=data))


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
    store(plane)
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")

    with front(lambda path: (200, urllib3.request("GET", server + path).data, {})) as (url, heard):
        results = [query_loads(api, settings(url, secret), "node_load").loads for secret in (SECRET, None)]

    assert results == [{"a1": 0.9, "b1": 0.25}] * 2
    assert heard == [f"Bearer {TOKEN}", None]
    assert [each.path for each in proxy.requests] == ["/api/v1/namespaces/default/secrets/prometheus"]


def test_a_redirect_is_not_followed(api, plane):
    store(plane)
    with (
        front(lambda _: (200, b"", {})) as (other, leaked),
        front(lambda _: (302, b"", {"Location": other})) as (url, _),
    ):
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
    store(plane)
    caplog.set_level(logging.DEBUG)
    with front(lambda _: (status, body, {})) as (url, _):
        problem = query_loads(api, settings(url, SECRET), "up").problem

    assert cause in problem
    assert TOKEN not in problem + caplog.text


def test_without_its_token_prometheus_is_not_asked(api, plane, account):
    with front(lambda _: (200, b"", {})) as (url, heard):

        def problem(client=api, **secret):
            return query_loads(client, settings(url, SECRET | secret), "up").problem

        assert problem().endswith("the Secret default/prometheus does not exist.")
        store(plane, "two\nlines")
        assert problem().endswith("holds characters that no bearer token has.")
        assert problem(key="other").endswith("has no key other.")
        unprivileged = Api.connect(plane.kubeconfig(token=account("reader")))
        assert problem(unprivileged).startswith("resettle needs a Role that lets it get the Secret default/prometheus")

    assert heard == []
