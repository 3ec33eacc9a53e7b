"""What a move may not do, whichever strategies are on."""

from datetime import timedelta

import pytest

from resettle.model.known_keys import UPSTREAM_EVICT
from tests.support.objects import timestamp
from tests.support.offline_plans import MIN_POD_AGE, PAIR, TAINTED, affinity, planned, requesting, term
from tests.support.snapshots import NOW

SPOT = {"labels": {"spot": "y"}}
PREFERRED = {"nodeAffinity": {"preferred": True}}
SURGE = {"enabled": True}
OPT_OUT = {"annotations": {"resettle.dev/evict": "false"}}
WINDOWS = {"labels": {"kubernetes.io/os": "windows"}}
ARM = {"labels": {"kubernetes.io/arch": "arm64"}}
NEVER = {"container": {"image": "shop/web:1", "imagePullPolicy": "Never"}}


def test_by_default_an_only_replica_is_not_taken_down():
    workloads = {"solo": {"at": ["a1"]}, "web": {"at": ["a1", "a2"]}}
    plan = planned(PAIR, workloads, defaults=True, surge={"enabled": False})
    assert plan == {"solo-0": "Protected", "web-0": "a2"}
    assert [remedy.setting for remedy in plan.report.remedies] == ["surge.enabled", "allowDowntime"]
    assert planned(PAIR, workloads, defaults=True) == {"solo-0": "a2", "web-0": "a2"}


@pytest.mark.parametrize("only", ["alone", "zulu"])
def test_a_spare_replica_goes_in_place_of_an_only_one_whatever_their_names(only):
    workloads = {only: {"at": ["a1"]}, "mid": {"at": ["a1", "a2"], "spec": affinity("podAntiAffinity", term(only))}}
    assert planned({"a1": {}, "a2": {}, "a3": {}}, workloads, {"podAntiAffinity": {}}) == {"mid-0": "a3"}


def test_an_only_replica_waits_for_a_spare_one_that_is_merely_too_young():
    web = {"at": ["a1", "a2"], "age": 10, "spec": affinity("podAntiAffinity", term("db"))}
    plan = planned(
        {"a1": {}, "a2": {}, "a3": {}}, {"db": {"at": ["a1"]}, "web": web}, {"podAntiAffinity": {}}, protect=MIN_POD_AGE
    )
    assert plan == {"db-0": "Protected", "web-0": "Protected"}
    assert "default/web-0 can fix this with no downtime once it moves" in plan.why["db-0"]


def test_a_preference_leaves_one_replica_off_the_only_spot_node():
    web = {"web": {"at": ["a1", "a2", "b1"], "prefers": {"spot": "y"}}}
    plan = planned({"a1": {}, "a2": {}, "b1": {}, "c1": SPOT}, web, PREFERRED, defaults=True)
    assert plan == {"web-0": "c1", "web-1": "c1", "web-2": "NoBetterNode"}
    assert "c1: would have all of its replicas" in plan.why["web-2"]


@pytest.mark.parametrize(
    "strategies",
    [{"underusedNodes": {"low": {"cpu": 20}}}, {"overloadedNodes": {"low": {"cpu": 60}, "high": {"cpu": 70}}}],
)
def test_load_does_not_gather_replicas_either(strategies):
    big = "a2" if "underusedNodes" in strategies else "a1"
    workloads = {"web": {"at": ["a1", "a2"]}, "big": {"at": [big], "cpu": 3} | OPT_OUT}
    plan = planned({"a1": {}, "a2": {}}, workloads, strategies, defaults=True, steer={"enabled": True})
    assert (plan.moves, plan.stays["web-0"]) == ({}, "NoBetterNode")


def test_replicas_gather_for_their_own_affinity_or_for_a_hard_rule():
    close = {"at": ["a1", "a2"], "spec": affinity("podAffinity", term("web"), weight=100)}
    plan = planned(
        {"a1": {}, "a2": {}},
        {"web": close},
        {"podAffinity": {"preferred": True}},
        defaults=True,
        steer={"enabled": True},
    )
    assert plan == {"web-0": "a2"}
    assert planned(PAIR, {"web": {"at": ["a1", "a2"]}}, defaults=True) == {"web-0": "a2"}


def test_a_pod_stays_with_one_that_needs_it_although_no_strategy_looks_at_affinity():
    linked = {"at": ["a1"], "spec": affinity("podAffinity", term("anchor"))} | OPT_OUT
    plan = planned(PAIR, {"anchor": {"at": ["a1"]}, "linked": linked})
    assert plan == {"anchor-0": "NoBetterNode", "linked-0": "Protected"}


def test_a_move_does_not_break_the_spread_constraint_of_other_pods():
    tier = {"labels": {"tier": "x"}}
    spread = {"spread": [{"over": "zone", "labelSelector": {"matchLabels": {"tier": "x"}}}]}
    workloads = {"web": {"at": ["a1"]} | tier, "api": {"at": ["b1"]} | spread | tier}
    assert planned({"a1": TAINTED, "a2": {"cpu": "50m"}, "b1": {}}, workloads) == {"web-0": "NoBetterNode"}
    assert planned({"a1": TAINTED, "a2": {}, "b1": {}}, workloads) == {"web-0": "a2"}


def test_a_strategy_that_starts_no_move_still_restrains_the_others():
    nodes = {"a1": {}, "a2": {}, "b1": {}}
    uneven = {"web": {"at": ["a1", "a1", "a1"]}}
    assert planned(nodes, uneven, {"nodeTaints": {}, "replicaSpread": {"startsMoves": False}}) == {}

    workloads = {"web": {"at": ["a1", "b1"]}, "big": {"at": ["a1", "a2"], "cpu": 2}}
    pack = {"underusedNodes": {"low": {"cpu": 20}}}
    assert planned(nodes, workloads, pack, steer={"enabled": True}) == {"web-1": "a2"}
    plan = planned(nodes, workloads, pack | {"replicaSpread": {"startsMoves": False}}, steer={"enabled": True})
    assert plan == {"web-1": "NoBetterNode"}


@pytest.mark.parametrize("policy", [{}, {"surge": SURGE}, {"allowUnpredictable": True}])
def test_no_pod_is_planned_onto_another_operating_system(policy):
    plan = planned({"a1": TAINTED, "a2": WINDOWS}, {"web": {"at": ["a1"]}}, **policy)
    assert plan == {"web-0": "NoBetterNode"}
    assert "a2: another kubernetes.io/os than its pods run on" in plan.why["web-0"]


def test_a_pod_stays_if_the_scheduler_might_choose_such_a_node():
    nodes = {"a1": TAINTED, "a2": {}, "a3": WINDOWS}
    assert planned(nodes, {"web": {"at": ["a1"]}}) == {"web-0": "WouldReturn"}
    assert planned(nodes, {"web": {"at": ["a1"]}}, steer={"enabled": True}) == {"web-0": "a2"}


def test_another_architecture_takes_a_replica_there_or_a_surge():
    nodes = {"a1": TAINTED, "a2": ARM}
    assert planned(nodes, {"web": {"at": ["a1"]}}) == {"web-0": "NoBetterNode"}
    assert planned(nodes, {"web": {"at": ["a1", "a2"]}}) == {"web-0": "a2"}
    assert planned(nodes, {"web": {"at": ["a1"]}}, surge=SURGE) == {"web-0": "a2"}
    assert planned(nodes, {"web": {"at": ["a1"], "needs": ARM["labels"]}}) == {"web-0": "a2"}


def test_an_image_that_is_never_pulled_must_be_on_the_node():
    plan = planned(PAIR, {"web": {"at": ["a1"]} | NEVER})
    assert plan == {"web-0": "NoBetterNode"}
    assert "which has the pull policy Never" in plan.why["web-0"]
    with_image = {"a1": TAINTED, "a2": {"images": {"docker.io/shop/web:1": 1000}}}
    assert planned(with_image, {"web": {"at": ["a1"]} | NEVER}) == {"web-0": "a2"}
    assert planned(PAIR, {"web": {"at": ["a1", "a2"]} | NEVER}) == {"web-0": "a2"}


def test_a_preference_for_one_platform_is_no_leave_to_run_on_another():
    linux = {"kubernetes.io/os": "linux"}
    web = {"web": {"at": ["a1"], "prefers": linux}}
    assert planned({"a1": TAINTED | {"labels": linux}, "a2": WINDOWS}, web) == {"web-0": "NoBetterNode"}


@pytest.mark.parametrize(("other", "more"), [({}, NEVER["container"]), (WINDOWS, {})], ids=["image", "Windows"])
def test_no_pod_waits_for_a_new_node_that_might_not_start_it(other, more):
    nodes = {"a1": TAINTED, "a2": {"cpu": 1}, "a3": other}
    workloads = {"web": {"at": ["a1", "a2"], "cpu": "900m"}, "full": {"at": ["a3"], "cpu": 4}}
    workloads["agent"] = {"at": ["a2"], "kind": "DaemonSet", "cpu": "100m"}
    workloads["web"]["container"] = more | requesting(2)
    spec = {"autoscaler": {"enabled": True}}
    assert planned(nodes, workloads, **spec) == {"web-0": "NoNodeFits"}
    workloads["web"]["container"] = requesting(2)
    assert planned(nodes | {"a3": {}}, workloads, **spec) == {"web-0": None}


def test_an_affinity_that_is_met_everywhere_does_not_ask_for_one_node():
    nodes = {"a1": {}, "a2": {}, "c1": SPOT}
    web = {"at": ["a1", "a2"], "prefers": {"spot": "y"}, "spec": affinity("podAffinity", term("cache"), weight=1)}
    workloads = {"web": web, "cache": {"at": list(nodes), "kind": "DaemonSet"}}
    assert planned(nodes, workloads, PREFERRED, defaults=True) == {"web-0": "c1", "web-1": "NoBetterNode"}


@pytest.mark.parametrize("more", [OPT_OUT, {}])
def test_a_pod_stays_with_those_that_need_it_and_are_misplaced_only_while_it_is_there(more):
    workloads = {
        "anchor": {"at": ["a1", "a2"], "cpu": 1},
        "linked": {"at": ["a1", "a1"], "spec": affinity("podAffinity", term("anchor"))} | more,
        "big": {"at": ["a1", "a2"], "cpu": 2} | OPT_OUT,
    }
    load = {"overloadedNodes": {"low": {"cpu": 30}, "high": {"cpu": 70}}}
    plan = planned({"a1": {}, "a2": {}, "a3": {}}, workloads, load, defaults=True, steer={"enabled": True})
    assert "anchor-0" not in plan.moves


def test_a_limit_does_not_part_a_pod_from_one_that_needs_it():
    workloads = {
        "anchor": {"at": ["a1", "a2", "a3"], "cpu": "300m"},
        "linked": {"at": ["a1", "a2", "a3"], "spec": affinity("podAffinity", term("anchor"))},
        "big": {"at": ["a2", "a3"], "cpu": 2},
    }

    def moved(**limits):
        pack = {"underusedNodes": {"low": {"cpu": 20}}}
        nodes = {"a1": {}, "a2": {}, "a3": {}}
        return set(planned(nodes, workloads, pack, steer={"enabled": True}, limits=limits).moves)

    assert moved() == {"anchor-0", "linked-0"}
    assert moved(perRun=1) <= {"linked-0"}


def test_an_only_replica_waits_for_a_spare_one_under_a_spread_over_several_keys():
    selector = {"labelSelector": {"matchLabels": {"tier": "x"}}}
    shared = {"labels": {"tier": "x"}, "spread": [{"over": "zone"} | selector, {"over": "host"} | selector]}
    workloads = {"solo": {"at": ["a1"]} | shared, "web": {"at": ["a2", "a2", "b1"], "age": 10} | shared}
    plan = planned({"a1": {}, "a2": {}, "b1": {}, "b2": {}}, workloads, {"topologySpread": {}}, protect=MIN_POD_AGE)
    assert plan == dict.fromkeys(["solo-0", "web-0", "web-1"], "Protected")


def ready_since(seconds):
    since = timestamp(NOW - timedelta(seconds=seconds))
    return {"status": {"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": since}]}}


@pytest.mark.parametrize("surge", [False, True])
@pytest.mark.parametrize(
    ("web", "expected"),
    [
        ({"at": ["a1", "a1", "a1"]}, {"web-0": "a2", "web-1": "a2", "web-2": "Protected"}),
        ({"at": ["a1", "a2"]}, {"web-0": "a2"}),
        ({"at": ["a1", "a2"], "pods": {1: ready_since(299)}}, {"web-0": "Protected"}),
        ({"at": ["a1", "a2"], "pods": {1: ready_since(300)}}, {"web-0": "a2"}),
        ({"at": ["a1", "a1"], "pods": {1: ready_since(10)}}, {"web-0": "Protected", "web-1": "a2"}),
        ({"at": ["a1", "a1"], "annotations": {UPSTREAM_EVICT: ""}}, {"web-0": "a2", "web-1": "Protected"}),
    ],
    ids=["all must go", "one stays anyway", "just too new", "just proven", "the proven one stays", "opted in"],
)
def test_of_several_replicas_one_that_has_been_ready_for_min_pod_age_stays(web, expected, surge):
    plan = planned(PAIR, {"web": web}, defaults=True, surge={"enabled": surge})
    assert plan == expected
    assert all("It can move once a new one has." in why for why in plan.why.values())


def test_a_node_that_has_all_replicas_is_emptied_over_two_runs():
    workloads = {"web": {"at": ["a1", "a1"]}, "large": {"at": ["a2"], "cpu": 2}, "larger": {"at": ["a3"], "cpu": 2}}
    strategies = {"underusedNodes": {"low": {"cpu": 20}}}
    plan = planned({"a1": {}, "a2": {}, "a3": {}}, workloads, strategies, defaults=True, steer={"enabled": True})
    assert (list(plan.moves), plan.stays) == (["web-0"], {"web-1": "Protected"})
