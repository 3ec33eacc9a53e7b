"""The API server, or the way to it, fails during a run."""

import pytest

from resettle.execution.timeouts import Timeouts
from tests.execution.live_runs import run, taint_case
from tests.support import faults

CASE = taint_case({"api": {"at": ["a1", "a1"]}, "web": {"at": ["a1", "a2"]}})
ALL_READY = dict.fromkeys(["api-0", "api-1", "web-0"], "Ready")
EVICTION = ("POST", "/eviction$")


def refusal(code, message, causes=(), wait=None):
    return faults.respond(code, faults.status_object(code, "", message, causes), wait and {"Retry-After": str(wait)})


BUDGET = refusal(429, "Cannot evict pod as it would violate the pod's disruption budget.", ["DisruptionBudget"], 1)
WEBHOOK = refusal(429, 'admission webhook "virt" denied the request: migrating instead')


def asked(proxy):
    return [request.path.split("/")[-2] for request in proxy.seen(*EVICTION)]


def assert_unharmed(staged):
    assert staged.stranded() == 0
    assert min(staged.kubelet.fewest_ready.values()) >= 1


@pytest.mark.parametrize(
    "fault", [BUDGET, faults.respond(429, "Too many requests", {"Retry-After": "1"})], ids=["budget", "overload"]
)
def test_a_passing_refusal_is_tried_again(stage, proxy, fault):
    staged = stage(CASE)
    proxy.on(*EVICTION, fault)
    ran = run(staged, kubeconfig=proxy.kubeconfig)
    assert (ran.result, ran.outcomes) == ("Completed", ALL_READY)
    assert ran.report.run.evictions == {"refused": 1, "evicted": 3}
    assert_unharmed(staged)


@pytest.mark.parametrize(
    ("fault", "requests", "reason"),
    [
        (BUDGET, 3, "DisruptionBudget"),
        (WEBHOOK, 1, "EvictionRefused"),
        (refusal(409, "the object has been modified"), 1, "EvictionRefused"),
        (refusal(500, 'failed calling webhook "guard"'), 1, "EvictionRefused"),
    ],
    ids=["budget", "webhook", "conflict", "broken webhook"],
)
def test_a_lasting_refusal_ends_the_work_on_that_workload(stage, proxy, fault, requests, reason):
    staged = stage(CASE)
    proxy.on("POST", "/api-.*/eviction$", fault, times=None)
    ran = run(staged, kubeconfig=proxy.kubeconfig)
    assert (ran.result, ran.outcomes) == ("Completed", {"web-0": "Ready"})
    assert ran.stays == {"api-0": reason, "api-1": reason}
    assert sorted(asked(proxy)) == ["api-0"] * requests + ["web-0"]


def test_limits_count_refused_attempts(stage, proxy):
    staged = stage(taint_case(CASE["workloads"], limits={"perRun": 1}))
    proxy.on(*EVICTION, WEBHOOK)
    ran = run(staged, kubeconfig=proxy.kubeconfig)
    assert (asked(proxy), ran.stays["web-0"]) == (["api-0"], "LimitReached")


def test_a_pod_that_is_gone_is_passed_over(stage, proxy):
    staged = stage(taint_case({"web": CASE["workloads"]["web"]}))
    pod = "/api/v1/namespaces/default/pods/web-0"
    proxy.on(*EVICTION, faults.before(lambda _: staged.plane.call("DELETE", pod, {"gracePeriodSeconds": 0})))
    ran = run(staged, kubeconfig=proxy.kubeconfig)
    assert (ran.result, ran.moves, staged.eviction_requests()) == ("Completed", {}, [("default/web-0", 404)])


def test_a_missing_permission_ends_the_run_and_is_named(stage, proxy):
    staged = stage(CASE)
    proxy.on(*EVICTION, refusal(403, 'User "x" cannot create resource "pods/eviction"'), times=None)
    ran = run(staged, kubeconfig=proxy.kubeconfig)
    assert (ran.result, asked(proxy)) == ("Failed", ["api-0"])
    assert "lacks the permission to create pods/eviction" in ran.message


@pytest.mark.parametrize("fault", [faults.drop_answer(), faults.replace_answer(504)], ids=["reset", "time-out"])
def test_an_eviction_that_went_through_unanswered_is_followed_and_not_sent_again(stage, proxy, fault):
    staged = stage(CASE)
    proxy.on(*EVICTION, fault)
    ran = run(staged, kubeconfig=proxy.kubeconfig)
    assert (ran.result, ran.outcomes) == ("Completed", ALL_READY)
    assert sorted(asked(proxy)) == sorted(ALL_READY)
    assert_unharmed(staged)


@pytest.mark.parametrize("fault", [faults.reset(), faults.respond(500)], ids=["reset", "500"])
def test_an_eviction_whose_fate_stays_unknown_halts_the_run(stage, proxy, fault):
    staged = stage(CASE)
    proxy.on(*EVICTION, fault)
    ran = run(staged, kubeconfig=proxy.kubeconfig, timeout=1)
    assert (ran.result, ran.outcomes, asked(proxy)) == ("Halted", {"api-0": "Unknown"}, ["api-0"])


def test_broken_and_expired_watches_only_delay_the_run(stage, proxy):
    staged = stage(CASE)

    def cut():
        proxy.on("WATCH", "/pods$", faults.expire())
        proxy.cut_watches()

    ran = run(staged, {"evicted": cut}, kubeconfig=proxy.kubeconfig)
    assert (ran.result, ran.outcomes) == ("Completed", ALL_READY)
    assert_unharmed(staged)


def test_nothing_is_evicted_blind_and_the_run_does_not_wait_for_ever(stage, proxy, monkeypatch):
    monkeypatch.setattr(Timeouts, "api_outage", 2.0)
    staged = stage(CASE)

    def cut_for_good():
        proxy.on("WATCH", "/poddisruptionbudgets$", faults.reset(), times=None)
        proxy.cut_watches("/poddisruptionbudgets")

    ran = run(staged, {"evicted": cut_for_good}, kubeconfig=proxy.kubeconfig)
    assert (ran.result, asked(proxy)) == ("Failed", ["api-0"])
    assert "poddisruptionbudget" in ran.message.lower()


@pytest.mark.parametrize("program", ["kube-apiserver", pytest.param("etcd", marks=pytest.mark.slow)])
def test_a_restart_during_a_wave_only_delays_the_run(stage, program):
    staged = stage(CASE)
    ran = run(staged, {"evicted": lambda: staged.plane.restart(program)}, timeout=90)
    assert (ran.result, ran.outcomes) == ("Completed", ALL_READY)
    assert_unharmed(staged)
