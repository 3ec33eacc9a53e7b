"""The events that tell a workload why its pods stay."""

from collections import Counter

import pytest

from resettle.cluster.resources.events import StayMark
from resettle.runs.events import stay_events
from tests.operator.harness import retiring
from tests.planning.test_holds import REFUSED
from tests.runs.live_runs import taint_case
from tests.support import faults
from tests.support.objects import HOST, merged
from tests.support.offline_plans import PAIR, plan_of
from tests.support.processes import until
from tests.support.snapshots import snapshot_of

PINNED = {"at": ["a1", "a1", "a2"], "volume": "node", "kind": "StatefulSet"}
PAIRED = {"at": ["a1", "a2"]}
SECRET = "payroll"


def told(case, most=100):
    return stay_events(snapshot_of(case), plan_of(case).blocked, StayMark("nightly", "nightly-1"), most)


def messages(case):
    return {(each.about["kind"], each.about["name"], each.reason): each.message for each in told(case)}


def test_a_workload_gets_one_event_for_each_reason_with_the_remedy():
    workloads = {
        "db": PINNED,
        "queue": PAIRED | {"budgets": [{"maxUnavailable": 0}]},
        "bare": {"at": ["a1"], "kind": "Pod"},
        "web": PAIRED,
    }
    found = messages(taint_case(workloads))
    assert set(found) == {
        ("StatefulSet", "db", "PinnedByVolume"),
        ("Deployment", "queue", "DisruptionBudget"),
        ("Pod", "bare-0", "Protected"),
    }
    assert found["StatefulSet", "db", "PinnedByVolume"].endswith("Likewise db-1.")
    budget = found["Deployment", "queue", "DisruptionBudget"]
    assert budget.startswith("queue-0 stays on a1 (DisruptionBudget): ")
    assert "Loosen it, or add a replica. It is misplaced under the policy nightly (nodeTaints)" in budget


def test_a_held_namespace_is_a_warning_that_says_how_the_hold_ends():
    [event] = told(taint_case({"api": REFUSED, "web": PAIRED}))
    assert (event.about["name"], event.reason, event.warning) == ("web", "NamespaceHeld", True)
    assert "resettle resume default" in event.message


def test_over_the_cap_the_namespaces_take_turns():
    many = {f"db{number}": PINNED for number in range(9)}
    events = told(taint_case(many | {"few": PINNED | {"namespace": "shop"}}), most=3)
    assert Counter(each.about["namespace"] for each in events) == {"default": 2, "shop": 1}


PENDING = {"at": ["-"], "cpu": 3, "namespace": SECRET}
OTHERS = {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": [SECRET]}]}
ALONE = {"topologyKey": HOST, "namespaceSelector": {}, "labelSelector": OTHERS}
KEEPS_ITS_NODE = {
    "namespace": SECRET,
    "kind": "Pod",
    "spec": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [ALONE]}}},
}
BLOCKED_BY_OTHERS = {
    "anti-affinity on the other node": (
        taint_case({"web": {"at": ["a1"]}, SECRET: KEEPS_ITS_NODE | {"at": ["a2"]}}, PAIR),
        "a2: another pod's anti-affinity to a selector of another namespace",
    ),
    "anti-affinity on its node": (
        {
            "nodes": {"a1": {}},
            "workloads": {"web": {"at": ["a1"]}, SECRET: KEEPS_ITS_NODE | {"at": ["a1"]}},
            "policy": {"strategies": {"podAntiAffinity": {}}},
        },
        "that must avoid it (a selector of another namespace)",
    ),
    "a Pending pod": (taint_case({"web": {"at": ["a1"], "cpu": 3}, SECRET: PENDING}), "a pod of another namespace"),
    "a pod on its node": (
        {
            "nodes": {"a1": {}, "a2": {}},
            "workloads": {
                "web": {"at": ["a1", "a1"]},
                SECRET: {"at": ["a1"], "kind": "Pod", "namespace": SECRET},
                "large": {"at": ["a2"], "cpu": 2},
            },
            "policy": {"strategies": {"underusedNodes": {"low": {"cpu": 20}}}, "steer": {"enabled": True}},
        },
        "another namespace",
    ),
    "a full node": (
        taint_case(
            {"web": PAIRED, SECRET: {"at": ["a2"], "namespace": SECRET, "cpu": "3850m"}},
            PAIR,
        ),
        "a2",
    ),
}


@pytest.mark.parametrize(("case", "words"), BLOCKED_BY_OTHERS.values(), ids=BLOCKED_BY_OTHERS)
def test_an_event_names_nothing_of_another_namespace(case, words):
    [event] = (each for each in told(case) if each.about["namespace"] == "default")
    assert words in event.message
    assert SECRET not in event.message


def stays(site):
    return {each["involvedObject"]["name"]: each for each in site.events("StatefulSet", "PinnedByVolume")}


def pinned_case(*names):
    return merged(retiring(), {"workloads": dict.fromkeys(names, PINNED | {"at": ["a1", "b1"]})})


def test_a_later_run_raises_the_count_and_a_new_leader_keeps_the_event_from_expiring(stage, site):
    stage(pinned_case("db"))
    first = site.install().start()
    site.add_policy(now=True)
    site.wait_for_run()
    site.run()
    [event] = site.events("StatefulSet")
    assert event["count"] == 2

    first.terminate()
    # Any team can post this one.
    odd = {"involvedObject": {"namespace": "default"}, "lastTimestamp": "0000-01-01T00:00:00Z"}
    metadata = {"name": "a", "labels": {"resettle.dev/pods-stay": "true"}}
    site.plane.call("POST", "/api/v1/namespaces/default/events", odd | {"metadata": metadata})
    site.start()
    until(lambda: "resettle.dev/renewed" in stays(site)["db"]["metadata"]["annotations"], "the renewal")
    assert (stays(site)["db"]["count"], stays(site)["db"]["lastTimestamp"]) == (2, event["lastTimestamp"])
    assert site.forbidden() == []


def test_the_policy_says_whether_and_how_many(stage, site):
    stage(pinned_case("db", "cache", "queue"))
    site.install().start()
    for name, spec in {"off": {"events": {"whyPodsStay": False}}, "dry": {"dryRun": True}}.items():
        site.add_policy(name, now=True, **spec)
        assert site.wait_for_run(name)["report"]["summary"]["blocked"] == 3
    assert stays(site) == {}
    site.edit("dry", events={"inDryRuns": True, "perRun": 2})
    site.run("dry")
    assert len(site.events("StatefulSet")) == 2


def test_a_reason_that_a_later_run_no_longer_finds_leaves_the_history(stage, site, plane):
    stuck = {"at": ["a1", "b1"], "budgets": [{"maxUnavailable": 0}]}
    workloads = {"queue": stuck, "db": PINNED | {"at": ["a1", "b1"]}, "mail": stuck | {"namespace": "shop"}}
    staged = stage(taint_case(workloads, retiring()["nodes"]))
    site.install()

    def told_after_run(*more):
        assert staged.run("run", "--policy", staged.policy, *more).returncode == 0
        events = plane.items("/api/v1/events?labelSelector=resettle.dev/pods-stay")
        return sorted(each["involvedObject"]["name"] for each in events)

    assert told_after_run() == ["db", "mail", "queue"]
    assert told_after_run("-n", "default") == ["db", "mail", "queue"]
    plane.call("PATCH", "/api/v1/nodes/a1", {"spec": {"taints": None}})
    assert told_after_run("-n", "default") == ["mail"]


def test_one_request_that_gets_no_answer_loses_no_event(stage, site, proxy):
    staged = stage(taint_case({"db": PINNED, "queue": PINNED}))
    site.install()
    proxy.on("POST", "/events", faults.stall(), times=1)
    staged.run("run", "--policy", staged.policy, "--kubeconfig", site.plane.kubeconfig(server=proxy.url))
    assert set(stays(site)) == {"db", "queue"}
