import pytest

from tests.support.objects import item
from tests.support.offline_plans import PAIR, TAINTED, planned

ZONES = {"a1": {}, "b1": {}}
SPREAD = {"topologySpread": {}}
BY_TIER = {
    "at": ["a1"],
    "labels": {"tier": "x"},
    "spread": [{"over": "zone", "labelSelector": {"matchLabels": {"tier": "x"}}}],
}
GUARANTEED = {"resources": {kind: {"cpu": "100m", "memory": "64Mi"} for kind in ("requests", "limits")}}
HIGH = item("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000)


@pytest.mark.parametrize(
    ("dear", "cheap"),
    [
        ({"spec": {"priorityClassName": "high"}}, {"container": GUARANTEED}),
        ({"container": GUARANTEED}, {"volume": "anywhere"}),
        ({}, {"container": {"resources": {}}}),
        ({"volume": "anywhere"}, {}),
    ],
)
def test_the_cheapest_pod_that_would_do_is_chosen(dear, cheap):
    assert planned(ZONES, {"a": BY_TIER | dear, "z": BY_TIER | cheap}, SPREAD, objects=[HIGH]) == {"z-0": "b1"}


def test_a_move_that_mends_two_violations_comes_first():
    web = {"at": ["a1", "a2"], "spread": [{"over": "zone"}]}
    assert planned({"a1": {}, "a2": TAINTED, "b1": {}}, {"web": web}, SPREAD | {"nodeTaints": {}}) == {"web-1": "b1"}


def test_a_pod_that_is_hard_to_fit_gets_the_first_pick():
    nodes = {"a1": TAINTED, "a2": {"cpu": 1, "labels": {"disk": "ssd"}}, "a3": {"cpu": 2}}
    workloads = {
        "easy": {"at": ["a1"], "cpu": 1, "prefers": {"disk": "ssd"}},
        "picky": {"at": ["a1"], "cpu": 1, "needs": {"disk": "ssd"}},
    }
    assert planned(nodes, workloads) == {"picky-0": "a2", "easy-0": "a3"}


def test_a_later_move_can_make_room_for_one_that_was_blocked():
    nodes = {"a1": TAINTED, "a2": {"labels": {"disk": "hdd"}}, "a3": {"labels": {"disk": "ssd"}}}
    workloads = {
        "big": {"at": ["a1"], "cpu": 3, "spec": {"nodeSelector": {"disk": "hdd"}}},
        "fast": {"at": ["a2"], "cpu": 2, "needs": {"disk": "ssd"}},
    }
    plan = planned(nodes, workloads, {"nodeTaints": {}, "nodeAffinity": {}})
    assert list(plan.moves.items()) == [("fast-0", "a3"), ("big-0", "a2")]


def test_a_soft_move_may_not_break_another_soft_rule():
    nodes = {"a1": {}} | {name: {"labels": {"spot": "y"}} for name in ("a2", "a3")}
    web = {"web": {"at": ["a1", "a2", "a3"], "prefers": {"spot": "y"}}}
    assert planned(nodes, web, {"nodeAffinity": {"preferred": True}}) == {"web-0": "a2"}
    plan = planned(nodes, web, {"nodeAffinity": {"preferred": True}, "duplicates": {}})
    assert plan == {"web-0": "NoBetterNode"}
    assert "a2 and a3: would go against duplicates" in plan.why["web-0"]


def test_a_hard_move_may():
    assert planned(PAIR, {"web": {"at": ["a1", "a2"]}}, {"nodeTaints": {}, "duplicates": {}}).moves == {"web-0": "a2"}


@pytest.mark.parametrize(
    ("limits", "moved"),
    [
        ({"perRun": 0}, []),
        ({"perRun": 3}, ["api-0", "api-1", "far-0"]),
        ({"perNode": 1}, ["api-0", "api-1"]),
        ({"perNamespace": 1}, ["api-0", "far-0"]),
        ({"perWorkload": 1}, ["api-0", "far-0", "web-0"]),
    ],
)
def test_limits(limits, moved):
    two = {"at": ["a1", "a3"]}
    workloads = {"api": two, "far": two | {"namespace": "east"}, "web": two | {"namespace": "east"}}
    plan = planned(PAIR | {"a3": TAINTED}, workloads, limits=limits)
    assert list(plan.moves) == moved
    assert list(plan.stays.values()) == ["LimitReached"] * (6 - len(moved))


def test_nothing_moves_during_an_outage():
    nodes = PAIR | {"b1": {"ready": False}, "b2": {"ready": False}}
    plan = planned(nodes, {"web": {"at": ["a1", "a2"]}})
    assert plan == {"web-0": "LimitReached"}
    assert plan.report.notes[0].startswith("Nothing is evicted for now: 2 of 4 nodes are not Ready")
    assert planned(nodes, {"web": {"at": ["a1", "a2"]}}, limits={"maxUnreadyNodes": 2}) == {"web-0": "a2"}


@pytest.mark.parametrize(
    ("scope", "fates"),
    [
        ({"namespaces": {"include": ["east"]}}, {"far-0": "a2"}),
        ({"namespaces": {"exclude": ["east"]}}, {"web-0": "a2"}),
        ({"namespaces": {"matchLabels": {"kubernetes.io/metadata.name": "east"}}}, {"far-0": "a2"}),
        ({"pods": {"matchLabels": {"app": "web"}}}, {"web-0": "a2"}),
        ({"nodes": {"matchLabels": {"kubernetes.io/hostname": "a2"}}}, {}),
        ({"destinations": {"matchLabels": {"pool": "new"}}}, {"web-0": "NoBetterNode", "far-0": "NoBetterNode"}),
    ],
)
def test_scope(scope, fates):
    workloads = {"web": {"at": ["a1"]}, "far": {"at": ["a1"], "namespace": "east"}}
    assert planned(PAIR, workloads, scope=scope) == fates
    if scope.keys() <= {"namespaces", "pods"}:
        assert planned(PAIR, workloads, {"nodeTaints": {"scope": scope}}) == fates


def test_pods_out_of_scope_still_count():
    workloads = {"mine": BY_TIER, "theirs": BY_TIER | {"at": ["a1", "a1"]}}
    assert planned(ZONES, workloads, SPREAD, scope={"pods": {"matchLabels": {"app": "mine"}}}) == {"mine-0": "b1"}


def test_each_profile_has_its_own_protections():
    lenient = {"name": "jobs", "strategies": {"nodeTaints": {}}, "protect": {"allowOwnerKinds": ["Job"]}}
    jobs = {"one": {"at": ["a1"], "kind": "Job"}, "two": {"at": ["a1"], "kind": "Job"}}
    plan = planned(PAIR, jobs, profiles=[lenient | {"scope": {"pods": {"matchLabels": {"app": "two"}}}}])
    assert plan == {"one-0": "Protected", "two-0": "a2"}


@pytest.mark.parametrize(
    ("other", "hard"),
    [
        ({"a3": {"cpu": 1}}, {"cpu": 2, "spec": {"priorityClassName": "high"}}),
        ({"a3": {"memory": "1Gi"}}, {"cpu": "1500m", "memory": "2Gi", "volume": "anywhere"}),
        ({"b1": {}}, {"cpu": 2, "volume": "zone"}),
    ],
)
def test_hard_to_fit_means_few_nodes_for_whatever_cause(other, hard):
    nodes = {"a1": TAINTED, "a2": {"cpu": 2, "labels": {"x": "y"}}} | other
    workloads = {"easy": {"at": ["a1"], "cpu": 1, "prefers": {"x": "y"}}, "hard": {"at": ["a1"], **hard}}
    assert planned(nodes, workloads, objects=[HIGH]) == {"hard-0": "a2", "easy-0": next(iter(other))}


def test_under_a_limit_the_cheapest_pod_goes_although_another_is_harder_to_fit():
    vip = {"at": ["a1"], "needs": {"host": "a2"}, "spec": {"priorityClassName": "high"}}
    plan = planned(PAIR | {"a3": {}}, {"vip": vip, "web": {"at": ["a1"]}}, objects=[HIGH], limits={"perRun": 1})
    assert plan == {"web-0": "a2", "vip-0": "LimitReached"}
