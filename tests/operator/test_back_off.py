"""Workloads whose moves do not help are left alone, across policies and restarts."""

from datetime import datetime, timedelta

import pytest

from tests.operator.harness import MEMORY, retiring
from tests.runs.live_runs import SHORT_WAIT
from tests.support.objects import merged, taint
from tests.support.processes import until


def reasons(run):
    return [each["reason"] for each in run["report"]["blocked"]]


def test_a_workload_whose_replacement_never_got_ready_is_left_alone_after_a_restart(stage, site):
    staged = stage(merged(retiring(web=2), {"workloads": {"web": {"broken": True}}}))
    first = site.install().start()
    site.add_policy(waitTimeout=f"{SHORT_WAIT}s", limits={"maxInFlight": 1})
    assert [move["outcome"]["result"] for move in site.run()["report"]["moves"]] == ["NotReady"]
    [event] = until(lambda: site.events("DeschedulerPolicy", "BackingOff"), "the event")
    assert event["message"].startswith("Backing off from default/Deployment/web.")
    assert event["message"].endswith("It is left alone for 1h.")
    assert first.metric("resettle_back_offs_total") == 1
    assert first.terminate() == 0

    staged.kubelet.broken.clear()
    [unready] = (pod for pod in staged.kubelet.live() if "generateName" in pod["metadata"])
    site.plane.call("DELETE", f"/api/v1/namespaces/default/pods/{unready['metadata']['name']}")
    staged.settle()
    site.start()
    run = site.run()
    assert reasons(run) == ["BackingOff"]
    assert "did not help" in run["report"]["blocked"][0]["message"]
    assert len(staged.evicted()) == 1

    assert staged.run("resume", "default/web").stdout.startswith("Ended the back-off of default/Deployment/web.")
    assert reasons(site.run()) == []
    assert staged.placement()["web"] == ["b1"] * 3


@pytest.mark.slow
def test_two_policies_cannot_pass_a_pod_back_and_forth(stage, site, plane):
    staged = stage({"nodes": {"a1": {}, "b1": {}}, "workloads": {"web": {"at": ["a1"]}}})
    site.install().start()
    for node in ("a1", "b1"):
        scope = {"nodes": {"matchLabels": {"kubernetes.io/hostname": node}}}
        site.add_policy(f"off-{node}", scope=scope, allowDowntime=True)

    def push():
        """As an autoscaler might, taints the node that the pod has moved to and frees the other."""
        [here] = staged.placement()["web"]
        for node in ("a1", "b1"):
            plane.call(
                "PATCH", f"/api/v1/nodes/{node}", {"spec": {"taints": [taint("go:NoSchedule")] * (node == here)}}
            )
        return reasons(site.run(f"off-{here}"))

    def pause():
        counters = list(site.moves().values())[-1]["status"]["counters"]
        ends, began = (datetime.fromisoformat(counters[key]) for key in ("pausedUntil", "updated"))
        return round((ends - began) / timedelta(hours=1))

    assert [push() for _ in range(5)] == [[], [], [], ["BackingOff"], ["BackingOff"]]
    assert (len(staged.evicted()), pause()) == (3, 1)
    site.rewrite_moves({"status": {"counters": {"pausedUntil": "2020-01-01T00:00:00Z"}}})
    assert [push() for _ in range(2)] == [[], ["BackingOff"]]
    assert (len(staged.evicted()), pause()) == (4, 2)


@pytest.mark.slow
def test_an_earlier_release_s_memory_that_cannot_be_read_stops_evictions_and_is_left_as_it_is(stage, site, plane):
    staged = stage(retiring(web=1))
    site.install()
    data = {"version": "1", "workloads": '{"workload": "default/Deployment/web", "upd'}
    plane.create(
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "resettle-memory", "namespace": "resettle"},
            "data": data,
        }
    )
    site.add_policy(now=True)
    site.start()
    assert (
        "The ConfigMap resettle/resettle-memory cannot be read"
        in site.wait_for_run(result="Failed")["status"]["message"]
    )
    assert (staged.eviction_requests(), plane.call("GET", MEMORY)["data"]) == ([], data)
