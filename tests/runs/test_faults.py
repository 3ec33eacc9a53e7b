"""The API server, or the way to it, fails during a run."""

import pytest

from tests.runs.live_runs import run, taint_case
from tests.support import faults
from tests.support.processes import until

CASE = taint_case({"api": {"at": ["a1", "a1"]}, "web": {"at": ["a1", "a2"]}})
ALL_READY = dict.fromkeys(["api-0", "api-1", "web-0"], "Ready")
EVICTION = ("POST", "/eviction$")


def asked(proxy):
    return [request.path.split("/")[-2] for request in proxy.seen(*EVICTION)]


def assert_unharmed(staged):
    assert staged.stranded() == 0
    assert min(staged.kubelet.fewest_ready.values()) >= 1


def test_a_pod_that_is_gone_is_passed_over(stage, proxy):
    staged = stage(taint_case({"web": CASE["workloads"]["web"]}))
    pod = "/api/v1/namespaces/default/pods/web-0"
    proxy.on(*EVICTION, faults.before(lambda _: staged.plane.call("DELETE", pod, {"gracePeriodSeconds": 0})))
    ran = run(staged, kubeconfig=proxy.kubeconfig)
    assert (ran.result, ran.moves, staged.eviction_requests()) == ("Completed", {}, [("default/web-0", 404)])


@pytest.mark.parametrize("fault", [faults.drop_answer(), faults.replace_answer(504)], ids=["reset", "time-out"])
def test_an_eviction_that_went_through_unanswered_is_followed_and_not_sent_again(stage, proxy, fault):
    staged = stage(CASE)
    proxy.on(*EVICTION, fault)
    ran = run(staged, kubeconfig=proxy.kubeconfig)
    assert (ran.result, ran.outcomes) == ("Completed", ALL_READY)
    assert sorted(asked(proxy)) == sorted(ALL_READY)
    assert_unharmed(staged)


def test_broken_and_expired_watches_only_delay_the_run(stage, proxy):
    staged = stage(CASE)

    def cut():
        proxy.on("WATCH", "/pods$", faults.expire())
        proxy.cut_watches()

    ran = run(staged, {"evicted": cut}, kubeconfig=proxy.kubeconfig)
    assert (ran.result, ran.outcomes) == ("Completed", ALL_READY)
    assert_unharmed(staged)


def test_nothing_is_evicted_while_a_watch_is_down(stage, proxy):
    staged = stage(CASE)
    asked_meanwhile = []

    def cut():
        proxy.on("WATCH", "/poddisruptionbudgets$", faults.reset(), times=6)
        proxy.cut_watches("/poddisruptionbudgets")

    def on_holding_off():
        until(lambda: staged.kubelet.ready()["api"] == 2, "the first replacement")
        asked_meanwhile.extend(asked(proxy))

    ran = run(staged, {"evicted": cut, "Holding off: The view of poddisr": on_holding_off}, kubeconfig=proxy.kubeconfig)
    assert (asked_meanwhile, ran.outcomes) == (["api-0"], ALL_READY)


@pytest.mark.parametrize("program", ["kube-apiserver", pytest.param("etcd", marks=pytest.mark.slow)])
def test_a_restart_during_a_wave_only_delays_the_run(stage, program):
    staged = stage(CASE)
    ran = run(staged, {"evicted": lambda: staged.plane.restart(program)}, timeout=90)
    assert (ran.result, ran.outcomes) == ("Completed", ALL_READY)
    assert_unharmed(staged)
