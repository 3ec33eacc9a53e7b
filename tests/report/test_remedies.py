"""A report gives all of a pod's obstacles, and remedies that can be pasted."""

import re
from dataclasses import replace
from typing import get_args

import pytest
import yaml

from resettle.planning.refusal import Remedy, refuse
from resettle.policy.drain import Flag
from resettle.policy.overrides import with_overrides
from resettle.policy.presets import preset
from resettle.report.build import plan_report, what_if_report
from resettle.report.formats import Format
from resettle.report.headline import headline
from resettle.report.phrases import what_it_frees
from resettle.report.remedy_table import row_of
from tests.report.samples import rendered
from tests.support.everyday import JOBS, case_of
from tests.support.objects import merged
from tests.support.offline_plans import MIN_POD_AGE, PAIR, TAINTED, planned, policy_of
from tests.support.snapshots import snapshot_of

RETIRING = {"a1": TAINTED, "a2": TAINTED, "a3": {"cpu": 16}}
DATA = {"emptyDirs": {"data": "/data"}}
STUCK = {
    "web": {"at": ["a1", "a2", "a3"]} | DATA,
    "api": {"at": ["a1", "a3"], "emptyDirs": {"work": "/tmp"}},
    "cache": {"at": ["a1", "a3"], "kind": "Redis", "age": 10, "emptyDirs": {"data": "/data", "conf": "/conf"}},
    "dns": {"at": ["a2", "a3"], "spec": {"priorityClassName": "system-cluster-critical"}},
}


def test_all_of_a_pods_obstacles_are_listed_at_once():
    workloads = {"cache": STUCK["cache"] | {"budgets": [{"maxUnavailable": 0}], "cpu": 9}}
    (pod,) = planned(RETIRING, workloads, protect=MIN_POD_AGE).report.blocked
    assert "its owner, Redis cache, may not replace it" in pod.message
    assert [(each.reason, each.message[:30]) for each in pod.further_obstacles] == [
        ("Protected", "its emptyDir volume data would"),
        ("Protected", "its emptyDir volume conf would"),
        ("Protected", "it is 10s old, under protect.m"),
        ("DisruptionBudget", "the PodDisruptionBudget cache-"),
        ("NoNodeFits", "no better node can take its re"),
    ]


def test_each_remedy_comes_once_and_one_round_of_pasting_frees_every_pod():
    policy = {"protect": MIN_POD_AGE | {"disposableVolumes": ["old"]}}
    report = planned(RETIRING, STUCK, **policy).report
    assert [(remedy.setting, remedy.pods, remedy.freed) for remedy in report.remedies] == [
        ("protect.minPodAge", 1, 0),
        ("protect.localStorage", 3, 3),
        ("protect.systemCritical", 1, 1),
        ("protect.allowOwnerKinds", 1, 0),
        ("protect.disposableVolumes", 1, 0),
    ]
    for remedy in report.remedies:
        policy = merged(policy, yaml.safe_load(remedy.snippet)["spec"])
    assert policy["protect"]["disposableVolumes"] == ["old", "default/Redis/cache/data", "default/Redis/cache/conf"]
    assert planned(RETIRING, STUCK, **policy) == dict.fromkeys(["web-0", "web-1", "api-0", "cache-0", "dns-0"], "a3")


def test_pods_that_are_freed_together_compete_for_room():
    report = planned(PAIR, {"web": {"at": ["a1"] * 3, "cpu": 1} | DATA, "fill": {"at": ["a2"], "cpu": 3}}).report
    assert [(each.setting, each.pods, each.freed) for each in report.remedies] == [
        ("autoscaler.enabled", 2, 0),
        ("protect.localStorage", 3, 1),
    ]
    assert report.blocked[1].further_obstacles[0].message.startswith("once the other pods that are kept have moved, no")


def test_a_long_list_says_that_it_is_cut():
    (remedy,) = planned(RETIRING, {f"app{n}": {"at": ["a1"], "cpu": "1m"} | DATA for n in range(103)}).report.remedies
    assert len(yaml.safe_load(remedy.snippet)["spec"]["protect"]["disposableVolumes"]) == 100
    assert remedy.message.endswith("The lines leave 3 more for the next report.")


def test_pods_outside_the_scope_that_keep_a_node_in_use_are_named():
    workloads = {"web": {"at": ["a1"]}, "dns": {"at": ["a1"], "namespace": "kube-system"}}
    report = planned(PAIR, workloads, scope={"namespaces": {"exclude": ["kube-system"]}}).report
    assert headline(report) == "1 node is tainted. Moving 1 pod would not be enough to empty it."
    assert report.notes[0] == "These pods keep a tainted node in use, and are outside the scope: kube-system/dns-0."


def test_a_setting_of_a_profile_is_given_in_that_profile():
    profile = {"name": "own", "strategies": {"nodeTaints": {}}, "protect": {}}
    report = planned(RETIRING, {"web": STUCK["web"]}, {"restarts": {"threshold": 9}}, profiles=[profile]).report
    lines = {"spec": {"profiles": [{"name": "own", "protect": {"localStorage": "Data"}}]}}
    assert [yaml.safe_load(remedy.snippet) for remedy in report.remedies] == [lines]
    assert [(each.overrides, each.freed) for each in report.remedies] == [
        (["profiles.own.protect.localStorage=Data"], 2)
    ]


@pytest.mark.parametrize(
    ("workloads", "policy", "snippet"),
    [
        (
            {"web": {"at": ["a1"] * 5}},
            {"limits": {"perRun": 2, "perNode": 3, "perWorkload": 9}},
            "spec:\n  limits:\n    perRun: 5\n    perNode: 5\n",
        ),
        (
            {"web": {"at": ["a1", "a1"], "cpu": 2}, "fill": {"at": ["a2"], "cpu": 3}},
            {},
            "spec:\n  autoscaler:\n    enabled: true\n",
        ),
        (
            {"web": {"at": ["a1", "a2"], "unready": [0, 1], "budgets": [{"maxUnavailable": 1}]}},
            {},
            "kubectl patch pdb/web-0 -n default --type=merge \\\n"
            """  -p '{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}'\n""",
        ),
    ],
)
def test_a_setting_that_would_help_is_named(workloads, policy, snippet):
    assert [remedy.snippet for remedy in planned(PAIR, workloads, **policy).report.remedies] == [snippet]


def test_every_remedy_has_its_words():
    by_setting = {Remedy.NONE, Remedy.RELAX_PROTECTION, Remedy.ADD_FLAG}
    assert all(row_of(refuse("Protected", each, "")).action for each in set(Remedy) - by_setting)
    assert all(
        row_of(refuse("Protected", Remedy.ADD_FLAG, "").lifted_by(flag)).action.startswith(flag) for flag in Flag
    )


def said(remedy):
    return f"{remedy.cause} {remedy.message}".strip()


ZERO_BUDGET = {"budgets": [{"maxUnavailable": 0}]}


@pytest.mark.parametrize(
    ("surge", "overrides"),
    [(True, ["surge.allowZeroBudgets=true"]), (False, ["surge.enabled=true", "surge.allowZeroBudgets=true"])],
)
def test_a_surge_is_offered_before_a_change_to_a_teams_budget(surge, overrides):
    first = planned(PAIR, {"web": {"at": ["a1", "a2"]} | ZERO_BUDGET}, surge={"enabled": surge}).report.remedies[0]
    assert (first.overrides, first.tried, first.freed) == (overrides, True, 1)


def test_a_budget_that_no_surge_can_meet_is_named_with_its_patch():
    workloads = {"db": {"at": ["a1", "a2"], "kind": "StatefulSet"} | ZERO_BUDGET}
    (remedy,) = planned(PAIR, workloads).report.remedies
    assert remedy.cause == "No eviction is ever allowed by the budget default/db-0."
    assert (remedy.snippet.split()[:3], what_it_frees(remedy)) == (["kubectl", "patch", "pdb/db-0"], "Concerns 1 pod")


def test_a_failed_bare_pod_is_freed_by_its_setting():
    workloads = {"once": {"at": ["a2"], "kind": "Pod", "pod": {"status": {"phase": "Failed"}}}}
    (remedy,) = planned(PAIR, workloads, {"failedPods": {"minAge": "0s"}}).report.remedies
    assert (remedy.overrides, what_it_frees(remedy)) == (["protect.failedBarePods=false"], "Frees 1 pod")


SPOT = {"labels": {"spot": "y"}}
PREFERRED = {"nodeAffinity": {"preferred": True}}


@pytest.mark.parametrize(
    ("nodes", "workloads", "policy", "words"),
    [
        (
            {"a1": {}, "a2": SPOT},
            {"web": {"at": ["a1", "a2"], "prefers": {"spot": "y"}}},
            {"strategies": PREFERRED},
            "The replacement fits on a2, but one node would then have all of a workload's replicas. Add another",
        ),
        (
            {"a1": {}, "b1": SPOT, "b2": SPOT},
            {
                "web": {
                    "at": ["a1", "b1"],
                    "prefers": {"spot": "y"},
                    "spread": [{"over": "zone", "whenUnsatisfiable": "ScheduleAnyway"}],
                }
            },
            {"strategies": PREFERRED | {"topologySpread": {"soft": True}}},
            "but a move there would go against topologySpread. Add a node that meets both rules",
        ),
        (
            PAIR,
            {"web": {"at": ["a1"]}},
            {"scope": {"destinations": {"matchLabels": {"pool": "new"}}}},
            "The replacement fits on a2, outside scope.destinations. Widen scope.destinations.",
        ),
        (
            {"a1": {}, "a2": {"taints": ["gpu:NoSchedule"]} | SPOT, "b1": {"taints": ["gpu:NoSchedule"]} | SPOT},
            {"web": {"at": ["a1"], "needs": {"spot": "y"}}},
            {"strategies": {"nodeAffinity": {}}},
            "(a2 and b1: the taint gpu:NoSchedule)",
        ),
    ],
)
def test_a_remedy_names_what_rules_the_nodes_out(nodes, workloads, policy, words):
    assert words in said(planned(nodes, workloads, **policy).report.remedies[0])


@pytest.mark.parametrize("job", JOBS)
def test_a_remedy_frees_what_a_plan_with_it_moves(job):
    case = case_of(job, 1)
    for workload in list(case["workloads"].values())[3:]:
        workload |= ZERO_BUDGET
    policy = preset(job)
    before = plan_report(snapshot_of(case), policy)
    tried = [remedy for remedy in before.remedies if remedy.tried]
    assert any(remedy.freed for remedy in tried)
    for remedy in tried:
        after = plan_report(snapshot_of(case), replace(policy, spec=with_overrides(policy.spec, remedy.overrides)))
        gained = {pod.pod for pod in before.blocked} & {move.pod for move in after.moves}
        lost = {move.pod for move in before.moves} & {pod.pod for pod in after.blocked}
        assert remedy.freed == max(0, len(gained) - len(lost))


def test_a_plan_too_large_to_try_again_promises_no_number(monkeypatch):
    monkeypatch.setattr("resettle.planning.trials._MOST_WORK", 1)
    (remedy,) = planned(PAIR, {"web": {"at": ["a1", "a1", "a2"]} | DATA}).report.remedies
    assert (remedy.tried, what_it_frees(remedy)) == (False, "Concerns 2 pods")


@pytest.mark.parametrize("format", get_args(Format))
def test_every_format_says_which_volume_a_move_discards(format):
    case = {"nodes": PAIR, "workloads": {"web": {"at": ["a1", "a2"], "emptyDirs": {"uploads": "/data"}}}}
    case["policy"] = {"strategies": {"nodeTaints": {}}, "protect": {"localStorage": "Data"}}
    snapshot = snapshot_of(case)
    for report in (plan_report(snapshot, policy_of(case)), what_if_report(snapshot, policy_of(case), ["a1"])):
        assert re.search(r'discards volume uploads|discards"?:[-\s\["]*uploads', rendered(report, format))


@pytest.mark.parametrize("format", ["terminal", "markdown", "html"])
def test_twelve_findings_of_one_code_take_the_room_of_one(format):
    bare = {f"app{number}": {"at": ["a2"], "container": {"resources": {}}} for number in range(12)}
    report = planned(PAIR, bare).report
    assert [advice.code for advice in report.advice] == ["MissingRequests"] * 12
    text = rendered(report, format)
    assert text.count("Set resources.requests") == 1
    assert "default/Deployment/app10" in text


@pytest.mark.parametrize("format", get_args(Format))
def test_a_remedy_that_loses_data_names_it_in_every_format(format):
    report = planned(PAIR, {"db": {"at": ["a1"]} | DATA, "web": {"at": ["a1", "a2"]} | DATA}).report
    assert {remedy.setting: remedy.discards for remedy in report.remedies} == {
        "protect.disposableVolumes": ["default/Deployment/db/data"],
        "protect.localStorage": ["default/Deployment/web/data"],
    }
    assert "default/Deployment/web/data" in rendered(report, format)


def test_so_does_a_remedy_for_the_only_other_obstacle_to_a_last_copy():
    policy = {"protect": {"localStorage": "None"}, "surge": {"enabled": False}}
    report = planned(PAIR, {"db": {"at": ["a1"]} | DATA}, defaults=True, **policy).report
    assert [(each.setting, each.discards) for each in report.remedies] == [
        ("allowDowntime", ["default/Deployment/db/data"]),
        ("surge.enabled", ["default/Deployment/db/data"]),
    ]
