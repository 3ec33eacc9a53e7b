"""Which pods get their replacement first, and what the plan says of the others."""

import pytest

from resettle.planning.history import History
from tests.support.objects import autoscaler, item, merged, volume
from tests.support.offline_plans import PAIR, TAINTED, planned
from tests.support.pod_moves import record
from tests.support.snapshots import BIND_COMPLETED, BOUND
from tests.support.workloads import HASH

ON = {"enabled": True}
BY_HASH = {"pod-template-hash": HASH}
SPOT = {"a1": {}, "a2": {"labels": {"spot": "yes"}}}
PREFERRED = {"nodeAffinity": {"preferred": True}}
CLAIM = {"name": "data", "persistentVolumeClaim": {"claimName": "data-solo-0"}}
OPT_OUT = {"metadata": {"annotations": {"resettle.dev/surge": "false"}}}


def surged(workloads, nodes=PAIR, surge=ON, **more):
    return planned(nodes, workloads, surge=surge, **more)


def only_move(plan):
    (move,) = plan.report.moves
    return move


def strategy(**given):
    return {"owner": {"spec": {"strategy": given}}}


def quota(**hard):
    return item("v1", "ResourceQuota", "cap", "default", status={"hard": hard, "used": {"pods": "1"}})


def test_an_only_replica_moves_with_no_downtime():
    move = only_move(surged({"solo": {"at": ["a1"]}}))
    assert (move.to, move.surge, move.downtime, move.why_no_surge) == ("a2", True, False, None)


def test_a_file_is_planned_with_surge_unless_that_is_turned_off():
    assert only_move(planned(PAIR, {"solo": {"at": ["a1"]}}, surge={})).surge
    move = only_move(planned(PAIR, {"solo": {"at": ["a1"]}}, surge={"enabled": False}))
    assert (move.surge, move.downtime, move.why_no_surge) == (False, True, None)


@pytest.mark.parametrize(
    ("given", "objects", "why"),
    [
        (strategy(type="Recreate"), [], "its Deployment has the strategy Recreate."),
        (strategy(rollingUpdate={"maxSurge": 0}), [], "its Deployment has maxSurge: 0."),
        (strategy(rollingUpdate={"maxSurge": "0%"}), [], "its Deployment has maxSurge: 0."),
        ({"kind": "StatefulSet"}, [], "only a Deployment's pod can be replaced before it leaves."),
        ({"kind": "ReplicaSet"}, [], "only a Deployment's pod can be replaced before it leaves."),
        ({"unready": [0]}, [], "it is not Ready, so there is nothing to keep running."),
        ({"pod": OPT_OUT}, [], "it opts out with resettle.dev/surge."),
        ({"owner": OPT_OUT}, [], "its Deployment solo opts out with resettle.dev/surge."),
        ({"annotations": {"resettle.dev/surge": "flase"}}, [], "it opts out with resettle.dev/surge."),
        (
            {},
            [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", **OPT_OUT["metadata"]}}],
            "its Namespace default opts out with resettle.dev/surge.",
        ),
        (
            {"volume": "anywhere", "kind": "Deployment", "spec": {"volumes": [CLAIM]}},
            [],
            "its claim data-solo-0 is neither ReadWriteMany nor ReadOnlyMany.",
        ),
        (
            {"spec": {"volumes": [{"name": "lun", "iscsi": {"iqn": "iqn.example"}}]}},
            [],
            "its volume lun is a disk for one pod at a time.",
        ),
        (
            {},
            [autoscaler("solo", 64)],
            "HorizontalPodAutoscaler solo would count the extra pod and scale up: memory is at 80% of its target.",
        ),
        (
            {},
            [autoscaler("solo", 1, maxReplicas="many")],
            "HorizontalPodAutoscaler solo could not be read, and may count the extra pod.",
        ),
        ({}, [quota(pods="1")], "the ResourceQuota cap has no room for its pods twice."),
    ],
)
def test_a_pod_that_must_not_run_twice_moves_by_plain_eviction(given, objects, why):
    move = only_move(surged({"solo": {"at": ["a1"], **given}}, objects=objects))
    assert (move.to, move.surge, move.why_no_surge) == ("a2", False, why)


@pytest.mark.parametrize(
    "each",
    [
        item("v1", "Service", "web", spec={"selector": {"app": "solo"}}),
        item("v1", "Service", "web", spec={"selector": BY_HASH}),
        quota(pods="2"),
    ],
)
def test_what_keeps_the_detached_pod_is_no_obstacle(each):
    assert only_move(surged({"solo": {"at": ["a1"]}}, objects=[each])).surge


def test_a_claim_that_many_nodes_can_mount_is_no_obstacle():
    shared = [
        merged(each, {"spec": {"accessModes": ["ReadWriteMany"]}})
        for each in volume("data-solo-0", "default", "", "a1")
    ]
    bound = [merged(each, BOUND | BIND_COMPLETED) for each in shared]
    assert only_move(surged({"solo": {"at": ["a1"], "spec": {"volumes": [CLAIM]}}}, objects=bound)).surge


def test_the_original_still_repels_its_replacement():
    move = only_move(surged({"solo": {"at": ["a1"], "apart": "zone"}}))
    assert (move.surge, move.downtime) == (False, True)
    assert move.why_no_surge.startswith("no better node can take its replacement while it runs (a2: ")


@pytest.mark.parametrize("keys", [[], ["pod-template-hash"]])
def test_the_original_still_counts_for_spread(keys):
    nodes = {"a1": TAINTED, "a2": {}, "b1": {"cpu": "100m"}}
    plan = surged({"web": {"at": ["a1", "a2", "b1"], "spread": [{"over": "zone", "matchLabelKeys": keys}]}}, nodes)
    move = only_move(plan)
    assert (move.pod, move.to, move.surge) == ("web-0", "a2", False)
    assert "the skew over topology.kubernetes.io/zone would pass 1" in move.why_no_surge


@pytest.mark.parametrize(
    "given", [{"cpu": 3}, {"container": {"ports": [{"containerPort": 80, "hostPort": 80}]}}], ids=["room", "port"]
)
def test_a_renewal_that_cannot_run_beside_its_original_is_no_surge(given):
    renewal = {"strategies": {"podLifetime": {"maxAge": "1h"}}, "nodes": {"a1": {}}}
    assert only_move(surged({"solo": {"at": ["a1"]}}, **renewal)).surge
    assert surged({"solo": {"at": ["a1"], **given}}, **renewal) == {"solo-0": "NoNodeFits"}


def test_an_only_replica_moves_for_a_soft_rule_only_by_surge():
    solo = {"at": ["a1"], "prefers": {"spot": "yes"}}
    plan = surged({"solo": solo, "alone": solo | strategy(type="Recreate")}, SPOT, strategies=PREFERRED)
    assert plan == {"solo-0": "a2", "alone-0": "Protected"}
    assert plan.why["alone-0"].endswith(
        "(protect.onlyReplica). It cannot surge: its Deployment has the strategy Recreate."
    )


def test_a_policy_can_forbid_downtime_for_a_hard_rule_too():
    opts_in = {"annotations": {"descheduler.alpha.kubernetes.io/evict": "true"}}
    workloads = {
        "solo": {"at": ["a1"]},
        "db": {"at": ["a1"], "kind": "StatefulSet", **opts_in},
        "pair": {"at": ["a1", "a2"], "kind": "StatefulSet"},
        "down": {"at": ["a1"], "unready": [0]},
    }
    plan = surged(workloads, allowDowntime=False)
    assert plan == {"solo-0": "a2", "db-0": "Protected", "pair-0": "a2", "down-0": "a2"}
    assert "would be down while it moves (allowDowntime)" in plan.why["db-0"]


@pytest.mark.parametrize("budget", [{"minAvailable": 1}, {"minAvailable": "100%"}, {"maxUnavailable": 0}])
def test_a_budget_that_allows_nothing_is_obeyed_unless_the_policy_says_otherwise(budget):
    workloads = {"solo": {"at": ["a1"], "budgets": [budget]}}
    obeyed = surged(workloads)
    assert obeyed == {"solo-0": "DisruptionBudget"}
    assert "With surge.allowZeroBudgets, its replacement would meet the budget." in obeyed.why["solo-0"]
    assert surged(workloads, surge=ON | {"allowZeroBudgets": True}) == {"solo-0": "a2"}


@pytest.mark.parametrize(
    "given", [{"budgets": [{"minAvailable": 2}]}, {"budgets": [{"minAvailable": 1}], **strategy(type="Recreate")}]
)
def test_allow_zero_budgets_passes_only_what_the_replacement_meets(given):
    plan = surged({"solo": {"at": ["a1"], **given}}, surge=ON | {"allowZeroBudgets": True})
    assert plan == {"solo-0": "DisruptionBudget"}


@pytest.mark.parametrize(("others", "expected"), [(1, "a2"), (3, "a2"), (4, "WouldReturn")])
def test_a_surge_takes_a_fair_chance_whatever_confidence_says(others, expected):
    """The better node ties with the others, and with no weight for its preference the scheduler cannot tell."""
    nodes = SPOT | {f"b{number}": {} for number in range(others)}
    scheduler = {"profiles": [{"weights": {"nodeAffinity": 0, "podTopologySpread": 0}}]}
    workloads = {"solo": {"at": ["a1"], "prefers": {"spot": "yes"}}}
    plan = surged(workloads, nodes, strategies=PREFERRED, scheduler=scheduler)
    assert plan == {"solo-0": expected}
    assert [move.chance for move in plan.report.moves] == [100 // (others + 1)] * (expected == "a2")


def test_an_only_replica_waits_for_a_new_node_beside_its_replacement():
    nodes = {"a1": TAINTED, "a2": {}}
    workloads = {"solo": {"at": ["a1"], "cpu": 2}, "fill": {"at": ["a2"], "cpu": 3}}
    move = only_move(surged(workloads, nodes, autoscaler=ON))
    assert (move.pod, move.to, move.surge, move.downtime) == ("solo-0", None, True, False)
    assert planned(nodes, workloads, autoscaler=ON) == {"solo-0": "NoNodeFits"}


def measured(kind, target, current):
    """An autoscaler of solo with one metric of this type."""
    field = kind[0].lower() + kind[1:]
    source = {"metric": {"name": "load"}}
    found = autoscaler("solo", 0, metrics=[{"type": kind, field: source | {"target": target}}])
    return found | {"status": {"currentMetrics": [{"type": kind, field: source | {"current": current}}]}}


@pytest.mark.parametrize(
    ("replicas", "given", "surges"),
    [
        (1, autoscaler("solo", 40), True),
        (1, autoscaler("solo", 41), False),
        (1, autoscaler("solo", 41, "cpu"), False),
        (4, autoscaler("solo", 64), True),
        (4, autoscaler("solo", 65), False),
        (1, autoscaler("other", 79), True),
        (1, autoscaler("solo", 79, maxReplicas=1), True),
        (1, autoscaler("solo", 79, behavior={"scaleUp": {"selectPolicy": "Disabled"}}), True),
        (1, autoscaler("solo", 79) | {"status": {"currentMetrics": None}}, True),
        (1, measured("Pods", {"averageValue": "1"}, {"averageValue": "600m"}), False),
        (1, measured("External", {"value": "10"}, {"value": "6"}), False),
        (1, measured("Object", {"value": "10"}, {"value": "5"}), True),
        (1, measured("External", {"averageValue": "10"}, {"averageValue": "9"}), True),
    ],
)
def test_no_pod_surges_where_one_more_would_have_an_autoscaler_add_a_replica(replicas, given, surges):
    assert only_move(surged({"solo": {"at": ["a1"] + ["a2"] * (replicas - 1)}}, objects=[given])).surge is surges


def test_what_selects_by_the_hash_keeps_the_pod():
    service = item("v1", "Service", "web", spec={"selector": BY_HASH})
    budgets = [{"maxUnavailable": 1, "selector": {"matchLabels": BY_HASH}}]
    assert only_move(surged({"solo": {"at": ["a1"], "budgets": budgets}}, objects=[service])).surge


def test_a_plan_says_that_it_could_not_see_the_autoscalers():
    notes = surged({"solo": {"at": ["a1"]}}).report.notes
    assert "The horizontalpodautoscalers were not read, and may rule some surges out." in notes


def test_a_quota_that_a_terminating_pod_fills_is_no_reason_for_downtime():
    leaving = {"at": ["a2"], "kind": "Pod", "pod": {"metadata": {"deletionTimestamp": "2026-03-02T12:00:30Z"}}}
    full = merged(quota(pods="2"), {"status": {"used": {"pods": "2"}}})
    assert surged({"solo": {"at": ["a1"]}, "old": leaving}, objects=[full]) == {"solo-0": "Protected"}


@pytest.mark.parametrize(
    ("until", "is_overdue"), [("2026-03-02T12:05:00Z", False), ("2026-03-02T11:00:00Z", True), ("?", True)]
)
def test_a_detached_pod_is_not_misplaced_until_it_is_overdue(until, is_overdue):
    marks = {
        "labels": {"pod-template-hash": None, "resettle.dev/detached": HASH},
        "annotations": {"resettle.dev/detached-until": until},
        "ownerReferences": None,
    }
    plan = planned(PAIR, {"web": {"at": ["a1", "a2"], "pods": {0: {"metadata": marks}}}})
    assert plan == ({"web-0": "Protected"} if is_overdue else {})
    note = "An earlier run has left default/web-0 detached or tainted. To undo that: resettle undo"
    assert (note in plan.report.notes) == is_overdue


@pytest.mark.parametrize(("evicted", "expected"), [(True, {}), (False, {"web-0": "Protected"})])
def test_a_detached_pod_that_was_evicted_is_leaving_before_the_watch_shows_that(evicted, expected):
    marks = {
        "labels": {"pod-template-hash": None, "resettle.dev/detached": HASH},
        "annotations": {"resettle.dev/detached-until": "2026-03-02T12:05:00Z"},
        "ownerReferences": None,
    }
    status = {} if evicted else {"phase": "TakenBack", "outcome": "TakenBack", "evicted": False}
    history = History([record(method="Surge", pod_uid="uid-pod-default-web-0", status=status)])
    assert planned(PAIR, {"web": {"at": ["a1", "a2"], "pods": {0: {"metadata": marks}}}}, history=history) == expected
