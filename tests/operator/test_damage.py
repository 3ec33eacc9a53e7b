"""What one cause costs over several runs of the operator, and how it says so."""

import json

import pytest

from tests.operator.harness import condition, retiring
from tests.runs.live_runs import SHORT_WAIT
from tests.support.objects import taint
from tests.support.processes import until


def reasons(run):
    return {each["pod"]: each["reason"] for each in run["report"]["blocked"]}


@pytest.mark.slow
def test_where_no_new_pod_gets_ready_three_runs_cost_two_pods_and_say_so_until_they_recover(stage, site):
    names = "abcdefg"
    staged = stage(retiring(**dict.fromkeys(names, 1)))
    staged.kubelet.broken = set(names)
    operator = site.install().start()
    for name in ("case", "other"):
        site.add_policy(name, waitTimeout=f"{SHORT_WAIT}s")
    headline = "2 workloads are damaged after a move: default/Deployment/a and default/Deployment/b."

    for name, result in (("case", "Halted"), ("other", "Completed"), ("case", "Completed")):
        run = site.run(name)
        assert reasons(run) == {f"{each}-0": "NamespaceHeld" for each in "cdefg"}
        assert (run["status"]["result"], headline in run["status"]["message"]) == (result, True)
    assert staged.evicted() == ["default/a-0", "default/b-0"]
    damaged = condition(site.policy(), "WorkloadsDamaged")
    assert (damaged["status"], damaged["reason"]) == ("True", "ReplacementNotReady")
    assert damaged["message"].startswith(headline)
    assert condition(site.policy("other"), "WorkloadsDamaged")["status"] == "False"
    assert [operator.metric("resettle_damaged_workloads", policy=name) for name in ("case", "other")] == [2, 0]
    assert json.loads(staged.run("explain", "default/c-0", "-o", "json").stdout)["blocked"]["reason"] == "NamespaceHeld"

    staged.kubelet.mend()
    until(lambda: condition(site.policy(), "WorkloadsDamaged")["status"] == "False", "the condition to end by itself")
    assert operator.metric("resettle_damaged_workloads") == 0
    assert (reasons(site.run()), len(staged.evicted()), site.forbidden()) == ({}, 7, [])


def test_a_replacement_that_fails_after_the_run_has_ended_is_told_of_without_another_run(stage, site):
    staged = stage(retiring(web=1))
    operator = site.install().start()
    site.add_policy()
    [move] = site.run()["report"]["moves"]
    [replacement] = (pod for pod in staged.kubelet.live() if pod["metadata"]["name"] == move["outcome"]["replacement"])
    staged.kubelet.set_ready(replacement, False)
    until(lambda: condition(site.policy(), "WorkloadsDamaged")["status"] == "True", "the condition")
    assert (operator.metric("resettle_damaged_workloads"), site.forbidden()) == (1, [])


def test_five_rotations_of_a_workload_s_nodes_all_go_through(stage, site, plane):
    staged = stage({"nodes": {"a1": {}, "b1": {}}, "workloads": {"web": {"at": ["a1", "a1"]}}})
    site.install().start()
    site.add_policy()
    for old, new in [("a1", "b1"), ("b1", "a1")] * 2 + [("a1", "b1")]:
        plane.call("PATCH", f"/api/v1/nodes/{old}", {"spec": {"taints": [taint("upgrade:NoSchedule")]}})
        plane.call("PATCH", f"/api/v1/nodes/{new}", {"spec": {"taints": None}})
        plane.wait_for_scheduler()
        assert (reasons(site.run()), staged.placement()) == ({}, {"web": [new, new]})
    assert site.events("DeschedulerPolicy", "BackingOff") == []


def test_the_operator_waits_for_a_run_of_the_command_line(stage, site):
    staged = stage(retiring(web=1, api=1), start_seconds=600)
    operator = site.install().start().wait_leading()
    process = staged.start("run", "--policy", staged.policy)
    until(staged.evicted, "the command's first eviction")
    site.add_policy(now=True)
    operator.wait_said("Waiting for another live run to end")
    until(lambda: staged.placement()["api"] == ["b1", "b1"], "the first replacement")
    staged.kubelet.start_seconds = 0.2
    staged.kubelet.mend()
    assert process.wait(120) == 0
    assert site.wait_for_run(result="Completed")["report"]["moves"] == []
    assert (len(staged.evicted()), operator.metric("resettle_evictions_total")) == (2, 0)


def test_of_the_policies_that_are_due_together_the_one_that_ran_longest_ago_goes_first(stage, site):
    stage(retiring(web=1))
    first = site.install().start()
    for name in "abc":
        site.add_policy(name, dryRun=True)
    for name in "ba":
        site.run(name)
    first.terminate()
    for name in "abc":
        site.request_run(name)
    second = site.start()
    until(lambda: len(second.said("Starting a dry run")) == 3, "the three runs")
    assert [line["policy"] for line in second.said("Starting a dry run")] == ["c", "b", "a"]
