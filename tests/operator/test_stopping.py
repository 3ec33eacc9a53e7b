"""What ends a live run before its next eviction."""

import signal
import time

import pytest

from tests.operator.harness import LEASE, POLICIES, RUNS, condition, retiring
from tests.support import faults
from tests.support.processes import until

ONE_AT_A_TIME = {"limits": {"maxInFlight": 1}}


def test_a_change_to_the_policy_stops_its_run_though_the_watch_is_silent(stage, site, proxy, plane):
    staged = stage(retiring(web=6))
    operator = site.install().start(via=proxy).wait_leading()
    proxy.on("WATCH", "deschedulerpolicies", faults.stall(), times=None)
    proxy.cut_watches()
    changes = {
        "The policy was suspended.": lambda name: site.edit(name, suspend=True),
        "The policy's dryRun was turned on.": lambda name: site.edit(name, dryRun=True),
        "The policy was edited.": lambda name: site.edit(name, scope={"namespaces": {"exclude": ["default"]}}),
        "The policy was deleted.": lambda name: plane.call("DELETE", f"{POLICIES}/{name}"),
    }
    for number, change in enumerate(changes.values()):
        proxy.on("POST", "/eviction$", faults.after(lambda _, change=change, number=number: change(f"p{number}")))
        site.add_policy(f"p{number}", now=True, **ONE_AT_A_TIME)

    operator.wait_said("The policy was deleted. 1 node ")
    endings = [
        (line["result"], line["message"].partition(" 1 node ")[0]) for line in operator.lines() if "result" in line
    ]
    assert endings == [("Stopped", message) for message in changes]
    assert len(staged.eviction_requests()) == 4
    assert staged.placement()["web"] == ["a1"] * 2 + ["b1"] * 5
    assert [run["report"]["moves"][0]["outcome"]["result"] for run in plane.items(RUNS)] == ["Ready"] * 3


@pytest.mark.slow
def test_no_eviction_starts_after_max_run_duration(stage, site, proxy):
    staged = stage(retiring(web=3))
    site.install().start(via=proxy).wait_leading()
    proxy.on("POST", "/eviction$", faults.after(lambda _: time.sleep(10)))
    site.add_policy(now=True, maxRunDuration="10s", **ONE_AT_A_TIME)
    run = site.wait_for_run()["status"]
    assert (run["result"], "resumeAt" in run) == ("Stopped", False)
    assert run["message"].startswith("The run reached maxRunDuration.")
    assert len(staged.eviction_requests()) == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, pytest.param(signal.SIGHUP, marks=pytest.mark.slow)])
def test_a_signal_records_the_run_and_releases_the_lease_and_the_next_leader_keeps_to_the_limits(
    stage, site, proxy, plane, number
):
    staged = stage(retiring(web=4))
    first = site.install().start(via=proxy, lease="1h")
    proxy.on("POST", "/eviction$", faults.after(lambda _: first.process.send_signal(number)))
    site.add_policy(now=True, limits={"maxInFlight": 1, "perRun": 3})

    assert first.process.wait(60) == 0
    assert plane.call("GET", LEASE)["spec"]["holderIdentity"] == ""
    run = site.wait_for_run()
    assert run["status"]["result"] == "Interrupted"
    assert [f"default/{move['pod']}" for move in run["report"]["moves"]] == staged.evicted()
    assert len(staged.evicted()) == 1

    site.start()
    resumed = site.wait_for_run(result="Completed")
    assert site.endings() == [("RunNow", "Interrupted"), ("Resume", "Completed")]
    assert len(staged.evicted()) == resumed["status"]["attempts"]["perRun"] == 3
    assert [each["reason"] for each in resumed["report"]["blocked"]] == ["LimitReached"]
    assert staged.kubelet.fewest_ready == {"web": 4}


def test_a_policy_that_needs_a_right_which_the_operator_lacks_is_not_ready(stage, site):
    stage(retiring(web=2))
    site.install()
    site.add_policy(steer={"enabled": True})
    operator = site.start()

    def ready():
        found = condition(site.policy(), "Ready") or {}
        return found.get("status"), found.get("reason"), found.get("message")

    why = "The operator may not patch nodes. Set the chart's steer.enabled, or turn steer off in the policy."
    until(lambda: ready() == ("False", "MissingRights", why), "the missing right to be named")
    until(lambda: operator.metric("resettle_policy_ready", policy="case") == 0, "the metric to say so")
    site.edit(dryRun=True)
    until(lambda: ready()[:2] == ("True", "OnRequest"), "a dry run to need no right")
    site.edit(dryRun=False)
    until(lambda: ready()[1] == "MissingRights", "the right to be needed again")
    site.install_components(["steer"])
    until(lambda: ready()[:2] == ("True", "OnRequest"), "the new right to be noticed", 90)


@pytest.mark.parametrize("resource", ["pods/eviction", pytest.param("poddisruptionbudgets", marks=pytest.mark.slow)])
def test_a_missing_permission_is_named_and_nothing_moves(stage, site, resource):
    staged = stage(retiring(web=2))
    site.install().revoke(resource)
    site.add_policy(now=True)
    site.start()
    site.wait_for_run(result="Failed")
    assert resource in condition(site.policy(), "LastRunSucceeded")["message"]
    assert staged.evicted() == []
    assert site.open_moves() == []
