"""A report leads to the end of the job: its headline, all of a pod's obstacles, and lines to paste."""

import re
from typing import get_args

import pytest
import yaml

from resettle.planning.refusal import Remedy
from resettle.policy.drain import Flag
from resettle.policy.presets import preset
from resettle.report.build import plan_report, what_if_report
from resettle.report.formats import Format
from resettle.report.phrases import headline
from resettle.report.remedies import what_to_do
from tests.report.samples import rendered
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
        ("protect.localStorage", 3, 3),
        ("protect.systemCritical", 1, 1),
        ("protect.allowOwnerKinds", 1, 0),
        ("protect.disposableVolumes", 1, 0),
        ("protect.minPodAge", 1, 0),
    ]
    for remedy in report.remedies:
        policy = merged(policy, yaml.safe_load(remedy.snippet)["spec"])
    assert policy["protect"]["disposableVolumes"] == ["old", "default/Redis/cache/data", "default/Redis/cache/conf"]
    assert planned(RETIRING, STUCK, **policy) == dict.fromkeys(["web-0", "web-1", "api-0", "cache-0", "dns-0"], "a3")


def test_pods_that_are_freed_together_compete_for_room():
    report = planned(PAIR, {"web": {"at": ["a1"] * 3, "cpu": 1} | DATA, "fill": {"at": ["a2"], "cpu": 3}}).report
    assert [(each.setting, each.pods, each.freed) for each in report.remedies] == [
        ("protect.localStorage", 3, 1),
        ("autoscaler.enabled", 2, 0),
    ]
    assert report.blocked[1].further_obstacles[0].message.startswith("once the other pods that are kept have moved, no")


def test_a_long_list_says_that_it_is_cut():
    (remedy,) = planned(RETIRING, {f"app{n}": {"at": ["a1"], "cpu": "1m"} | DATA for n in range(103)}).report.remedies
    assert len(yaml.safe_load(remedy.snippet)["spec"]["protect"]["disposableVolumes"]) == 100
    assert remedy.message.endswith("The lines leave 3 more for the next report.")


def test_pods_outside_the_scope_that_keep_a_node_in_use_are_named():
    workloads = {"web": {"at": ["a1"]}, "dns": {"at": ["a1"], "namespace": "kube-system"}}
    report = planned(PAIR, workloads, scope={"namespaces": {"exclude": ["kube-system"]}}).report
    assert headline(report).startswith("0 of 1 node would be emptied.")
    assert report.notes[0] == "These pods keep a tainted node in use, and are outside the scope: kube-system/dns-0."


def test_a_setting_of_a_profile_is_given_in_that_profile():
    profile = {"name": "own", "strategies": {"nodeTaints": {}}, "protect": {}}
    report = planned(RETIRING, {"web": STUCK["web"]}, {"restarts": {"threshold": 9}}, profiles=[profile]).report
    lines = {"spec": {"profiles": [{"name": "own", "protect": {"localStorage": "Data"}}]}}
    assert [yaml.safe_load(remedy.snippet) for remedy in report.remedies] == [lines]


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
    assert all(what_to_do(each, "Protected", None) for each in set(Remedy) - by_setting)
    assert all(what_to_do(Remedy.ADD_FLAG, "Protected", flag).startswith(flag) for flag in Flag)


def test_a_preset_says_how_to_get_a_policy_to_edit():
    case = {"nodes": {"a1": {"taints": ["resettle.dev/retiring:NoSchedule"]}, "a2": {}}}
    report = plan_report(snapshot_of(case | {"workloads": {"db": {"at": ["a1"]} | DATA}}), preset("retire-node-pool"))
    assert "For a policy that you can edit: resettle presets retire-node-pool > policy.yaml" in report.notes


ZONES = {"a1": {}, "b1": {}, "c1": {}}
OPT_OUT = {"annotations": {"resettle.dev/evict": "false"}}
LOAD = {"overloadedNodes": {"low": {"cpu": 20}, "high": {"cpu": 50}}}


@pytest.mark.parametrize(
    ("nodes", "workloads", "strategies", "words"),
    [
        (
            RETIRING,
            {"web": {"at": ["a1", "a2"]}, "db": {"at": ["a2"]} | DATA, "log": {"at": ["a1"], "kind": "DaemonSet"}},
            None,
            "1 of 2 nodes would be emptied. Of 3 needed moves, 2 would be made and 1 is blocked.",
        ),
        (
            ZONES,
            {"web": {"at": ["a1", "a1"]}, "api": {"at": ["a1", "b1"] * 6} | OPT_OUT},
            {"replicaSpread": {}},
            "2 workloads uneven, then 1. Of 5 needed moves, 1 would be made and 4 are blocked.",
        ),
        (
            ZONES,
            {"web": {"at": ["a1"] * 3, "apart": "host"} | OPT_OUT},
            {"podAntiAffinity": {}},
            "1 workload uneven. The 2 needed moves are blocked.",
        ),
        (
            ZONES,
            {"web": {"at": ["a1"] * 6, "cpu": "500m"} | OPT_OUT},
            LOAD,
            "75% peak load; 1 node overloaded. The 2 needed moves are blocked.",
        ),
        (
            ZONES,
            {"web": {"at": ["a1", "b1"], "prefers": {"zone": "c"}}},
            {"nodeAffinity": {"preferred": True}},
            "2 pods on less preferred nodes, then 1. Of 2 needed moves, 1 would be made and 1 is blocked.",
        ),
    ],
)
def test_the_headline_speaks_of_the_job_and_counts_needed_moves(nodes, workloads, strategies, words):
    assert headline(planned(nodes, workloads, strategies).report) == f"{words} Nothing was evicted."


def test_uneven_workloads_are_not_called_well_placed():
    report = planned(ZONES, {"web": {"at": ["a1", "a1", "b1"]}}).report
    assert headline(report) == "1 workload uneven over zones: see the advice. This policy finds no pod to move."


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
        ("allowDowntime", ["default/Deployment/db/data"])
    ]
