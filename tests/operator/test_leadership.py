"""Replicas that are killed, frozen or cut off in the middle of a run."""

import signal
from itertools import pairwise

import pytest

from tests.operator.harness import EVICTION, assert_finished_safely, retiring
from tests.support import faults

LEASE = "4s"
ANNOUNCED = b'"phase":"Evicting"'
slow = pytest.mark.slow


def test_only_the_leader_evicts_and_the_standby_finishes_when_it_is_killed(stage, site, proxy):
    staged = stage(retiring(web=2, api=1))
    # The replacement is not Ready when the standby takes over, so the standby must wait for it.
    staged.kubelet.broken = {"web", "api"}
    leader = site.install().start(via=proxy, lease=LEASE).wait_leading()
    standby = site.start(lease=LEASE).wait_ready()
    assert (standby.get("/healthz")[0], standby.metric("resettle_leader")) == (200, 0)

    proxy.on(*EVICTION, faults.after(lambda _: leader.kill()))
    site.add_policy(now=True, limits={"maxInFlight": 1})
    standby.wait_said("Following up")
    staged.settle()
    assert len(staged.evicted()) == len(proxy.seen(*EVICTION)) == 1
    staged.kubelet.mend()

    site.wait_for_run(result="Completed")
    assert site.endings() == [("RunNow", "Interrupted"), ("Resume", "Completed")]
    assert standby.metric("resettle_evictions_total") == 2
    assert_finished_safely(staged, {"web": 2, "api": 1})
    assert site.forbidden() == []


def test_a_leader_that_was_frozen_past_its_lease_evicts_nothing_when_it_wakes(stage, site, proxy):
    staged = stage(retiring(web=3))
    leader = site.install().start(via=proxy, lease=LEASE).wait_leading()
    standby = site.start(lease=LEASE).wait_ready()

    def freeze(asked):
        """Only the check of its Lease is left between it and its second eviction."""
        if ANNOUNCED in asked.body and staged.evicted() and not standby.said("Leading"):
            leader.process.send_signal(signal.SIGSTOP)

    proxy.on("*", "/podmoves", faults.after(freeze), times=None)
    site.add_policy(now=True, limits={"maxInFlight": 1})
    standby.wait_said("Following up")
    assert len(staged.evicted()) == 1

    leader.process.send_signal(signal.SIGCONT)
    site.wait_for_run(result="Completed")
    leader.wait_said("The operator lost its Lease.")
    assert len(proxy.seen(*EVICTION)) == 1
    assert site.endings() == [("RunNow", "Interrupted"), ("Resume", "Completed")]
    assert (leader.metric("resettle_runs_total"), standby.metric("resettle_runs_total", result="Interrupted")) == (0, 1)
    assert (leader.metric("resettle_leader"), standby.metric("resettle_leader")) == (0, 1)
    assert_finished_safely(staged, {"web": 3})


@slow
def test_an_eviction_is_not_sent_if_the_lease_runs_out_while_it_is_written_down(stage, site, proxy):
    staged = stage(retiring(web=1))
    leader = site.install().start(via=proxy, lease=LEASE).wait_leading()

    def hold_back(asked):
        if ANNOUNCED in asked.body and not leader.said("No longer leading"):
            proxy.on("*", "/leases", faults.reset(), times=None)
            leader.wait_said("No longer leading")

    proxy.on("POST", "/podmoves$", faults.after(hold_back), times=None)
    site.add_policy(now=True)
    assert site.wait_for_run()["status"]["result"] == "Interrupted"
    assert (staged.eviction_requests(), site.open_moves()) == ([], [])
    proxy.rules.clear()
    site.wait_for_run(result="Completed")
    assert_finished_safely(staged, {"web": 1})


@slow
def test_a_leader_that_cannot_renew_stops_before_the_standby_starts(stage, site, proxy):
    staged = stage(retiring(web=12), start_seconds=0.7)
    leader = site.install().start(via=proxy, lease=LEASE).wait_leading()
    standby = site.start(lease=LEASE).wait_ready()
    proxy.on(*EVICTION, faults.after(lambda _: proxy.on("*", "/leases", faults.stall(), times=None)))
    site.add_policy(now=True, limits={"maxInFlight": 1})
    [took_over] = standby.wait_said("Leading")
    [gave_up] = leader.wait_said("Stopped: The operator lost its Lease.")
    assert gave_up["time"] < took_over["time"]
    sent = len(proxy.seen(*EVICTION))
    site.wait_for_run(result="Completed")
    assert len(proxy.seen(*EVICTION)) == sent < 12
    assert_finished_safely(staged, {"web": 12})


@slow
def test_the_runs_of_several_policies_take_turns(stage, site):
    staged = stage(retiring(web=3))
    site.install()
    for name in "abc":
        site.add_policy(name, now=True, limits={"perRun": 1})
    site.start()
    runs = sorted((site.wait_for_run(name)["status"] for name in "abc"), key=lambda run: run["startedAt"])
    assert all(one["finishedAt"] < other["startedAt"] for one, other in pairwise(runs))
    assert_finished_safely(staged, {"web": 3})


STEPS = {
    "the run is marked as started": ("PUT", "/status$", b'"activeRun"'),
    "the cluster is being read": ("GET", "/api/v1/pods$", b""),
    "the eviction is announced": ("POST", "/podmoves$", ANNOUNCED),
    "the eviction is granted": (*EVICTION, b""),
    "the outcome is written": ("PATCH", "/podmoves/", b'"phase":"Done"'),
    "the report is stored": ("POST", "/deschedulerruns$", b""),
    "the status is closed": ("PUT", "/status$", b'"lastRun"'),
}


@slow
@pytest.mark.parametrize("step", STEPS)
def test_the_work_is_finished_after_a_kill_when(stage, site, proxy, step):
    staged = stage(retiring(web=2))
    first = site.install().start(via=proxy, lease=LEASE)
    method, path, mark = STEPS[step]

    def kill_at_the_step(asked):
        # The sweep lists pods too, by a label, and may do so before the run has begun.
        if mark in asked.body and "labelSelector" not in asked.query:
            first.kill()

    proxy.on(method, path, faults.after(kill_at_the_step), times=None)
    site.add_policy(now=True, limits={"maxInFlight": 1})
    first.process.wait(60)

    if step == "the eviction is announced":
        # Nobody knows whether it was sent, so a new leader would wait out the minute in which it could go through.
        site.rewrite_moves({"status": {"evictionRequestedAt": "2020-01-01T00:00:00Z"}})
    site.start(lease=LEASE)
    site.wait_for_run(result="Completed")
    cut_short = step not in ("the report is stored", "the status is closed")
    assert site.endings() == (
        [("RunNow", "Interrupted"), ("Resume", "Completed")] if cut_short else [("RunNow", "Completed")]
    )
    assert len(staged.eviction_requests()) == 2
    assert site.open_moves() == []
    assert_finished_safely(staged, {"web": 2})
