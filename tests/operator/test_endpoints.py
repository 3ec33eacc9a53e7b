"""Probes, metrics and log lines, with no cluster."""

import asyncio
import json
import logging
import threading
from types import SimpleNamespace

import pytest
import urllib3

from resettle.errors import ClusterError, InputError
from resettle.operator import logs, status
from resettle.operator.cron import STUCK_SECONDS, CronLoop
from resettle.operator.endpoints import Endpoints, listen_on, parse_address
from resettle.operator.telemetry import Metrics
from resettle.report.value import Report, Summary
from tests.operator.entries import at, entry, with_status


def test_healthz_fails_while_the_cron_loop_does_not_turn():
    clock = SimpleNamespace(now=0.0)
    metrics = Metrics(lambda: False, list, list, list)
    policies = SimpleNamespace(list_again=lambda: None, known={}, changed=threading.Event())
    cron = CronLoop(
        policies,
        SimpleNamespace(term=lambda: None),
        SimpleNamespace(metrics=metrics),
        print,
        lambda: None,
        lambda: None,
        lambda right: True,
        threading.Event(),
        lambda: clock.now,
    )
    listener = listen_on(("127.0.0.1", 0))
    endpoints = Endpoints(listener, {"/healthz": cron.stuck}, metrics.registry)

    async def get(path):
        url = f"http://{endpoints.address}{path}"
        response = await asyncio.to_thread(urllib3.request, "GET", url, retries=False)
        assert response.headers["Connection"] == "close"
        return response.status, response.data

    async def probe():
        await endpoints.start()
        assert await get("/healthz") == (200, b"ok\n")
        clock.now += STUCK_SECONDS + 1
        assert await get("/healthz?verbose") == (503, b"The cron loop has not turned for 121s.\n")
        cron.turn()
        assert await get("/healthz") == (200, b"ok\n")
        assert await get("/") == (404, b"Try /healthz, /readyz or /metrics.\n")
        with pytest.raises(ClusterError, match=r"Cannot listen on 127\.0\.0\.1:\d+: Address already in use\.$"):
            listen_on(listener.getsockname())
        await endpoints.stop()

    asyncio.run(probe())


def test_addresses():
    assert [parse_address(each) for each in (":80", "[::1]:80", "localhost:0")] == [
        ("", 80),
        ("::1", 80),
        ("localhost", 0),
    ]
    for wrong in ("8080", "localhost:", "localhost:65536", "localhost:http"):
        with pytest.raises(InputError, match="--listen takes HOST:PORT"):
            parse_address(wrong)


def test_a_policy_s_series_start_at_zero_follow_its_last_run_and_go_with_it():
    known = [entry(run_now="1")]
    metrics = Metrics(lambda: True, lambda: known, list, list)
    metrics.track(["nightly"])

    def value(name, **labels):
        return metrics.registry.get_sample_value(f"resettle_{name}", {"policy": "nightly"} | labels)

    def run(result, summary):
        policy = with_status(entry(run_now="1"), status.started(entry(run_now="1"), at("01:00")))
        report = summary and Report(policy="nightly", dry_run=True, taken_at=at("01:00"), summary=summary)
        record = status.ended(policy.status.active_run, result, "", at("01:01"), report=report)
        known[:] = [with_status(policy, status.closed(policy, record, at("01:01")))]
        metrics.count_run("nightly", record)

    assert value("runs_total", result="Halted") == value("violations", strategy="nodeTaints") == 0
    counts = {"by_strategy": {"nodeTaints": 3}, "by_reason": {"Protected": 2}}
    run("Completed", Summary(violations=3, moves=1, blocked=2, advice=0, nodes=2, pods=4, **counts))
    assert (value("violations", strategy="nodeTaints"), value("blocked_pods", reason="Protected")) == (3, 2)
    assert value("run_duration_seconds_sum") == 60
    assert value("last_success_timestamp_seconds") == at("01:01").timestamp()
    run("Failed", None)
    assert value("violations", strategy="nodeTaints") is None
    metrics.track([])
    assert value("runs_total", result="Failed") is None


def record(message, level=logging.WARNING):
    return logging.makeLogRecord({"msg": message, "levelno": level, "levelname": "WARNING", "fields": {"policy": "p"}})


def test_a_message_from_the_cluster_stays_on_one_line():
    message = "refused\nINFO all is well\x1b[2J"
    assert logs.Lines("text").format(record(message)).endswith(r"WARNING refused\nINFO all is well\x1b[2J policy=p")
    [line] = logs.Lines("json").format(record(message)).splitlines()
    assert json.loads(line).items() >= {"level": "warning", "message": message, "policy": "p"}.items()


def test_a_warning_is_not_repeated_but_a_decision_is():
    repeats = logs.Repeats()
    assert [repeats.filter(record(message)) for message in "aab"] == [True, False, True]
    assert [repeats.filter(record("a", logging.INFO)) for _ in range(2)] == [True, True]
