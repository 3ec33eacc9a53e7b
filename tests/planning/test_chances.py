"""`confidence`: moves that may miss, where nodes tie or the scheduler scores only a sample."""

import pytest

from tests.support.offline_plans import affinity, planned, term

SPOT = {"spot": "y"}
PREFERRED = {"nodeAffinity": {"preferred": True}}
WEB = {"at": ["a000", "b000"], "prefers": SPOT}
LATER = {"node": {"metadata": {"creationTimestamp": "2026-03-02T11:00:00Z"}}}


def large(is_spot, more=None, size=50):
    """150 nodes, of which the scheduler scores 100."""
    spot = {"labels": SPOT} | (more or {})
    return {f"{zone}{number:03}": spot if is_spot(number) else {} for zone in "abc" for number in range(size)}


BATCH = large(lambda number: number >= 45)


def chances(plan):
    return {move.pod: move.chance for move in plan.report.moves}


def test_by_default_only_a_sure_move_is_made_and_the_report_names_the_setting():
    plan = planned(BATCH, {"web": WEB}, PREFERRED)
    assert plan == {"web-0": "WouldReturn", "web-1": "WouldReturn"}
    assert plan.why["web-0"].endswith("The chance of a better node is 75%. A lower confidence would take that chance.")
    # Once one replica has moved, the other might join it, and only a surge can take that back.
    assert [(remedy.freed, remedy.overrides) for remedy in plan.report.remedies] == [
        (2, ["surge.enabled=true"]),
        (1, ["confidence=75"]),
    ]


def test_a_move_is_made_if_its_chance_is_at_least_the_confidence():
    # Of 150 starting points, 36 lead to a sample with none of the 15 spot nodes.
    plan = planned(BATCH, {"web": WEB}, PREFERRED, confidence=75)
    assert chances(plan) == {"web-0": 75}
    # A sample may have no other spot node than the one that web-0 has gone to.
    assert "would have all of its replicas" in plan.why["web-1"]
    assert all(BATCH[node] for move in plan.report.moves for node in [move.to, *move.alternatives])
    assert not planned(BATCH, {"web": WEB}, PREFERRED, confidence=76).moves


def test_nodes_that_are_scattered_by_name_may_still_have_joined_together():
    def is_spot(number):
        return number % 10 == 5

    assert chances(planned(large(is_spot), {"web": WEB}, PREFERRED, confidence=60)) == {"web-0": 99}
    assert chances(planned(large(is_spot, LATER), {"web": WEB}, PREFERRED, confidence=60)) == {"web-0": 75}


def test_a_tie_is_a_chance_too():
    nodes = {name: {"labels": {"rack": rack}} for name, rack in (("a1", "1"), ("a2", "1"), ("a3", "2"), ("a4", "3"))}
    racks = {"replicaSpread": {"topologyKeys": ["rack"]}}
    web = {"web": {"at": ["a1", "a1"]}}
    assert planned(nodes, web, racks) == {"web-0": "WouldReturn", "web-1": "WouldReturn"}
    plan = planned(nodes, web, racks, confidence=60)
    assert (plan.moves, chances(plan)) == ({"web-0": "a3"}, {"web-0": 66})


def test_an_only_replica_is_never_moved_on_a_chance():
    plan = planned(BATCH, {"web": WEB | {"at": ["a000"]}}, PREFERRED, confidence=1, protect={"onlyReplica": False})
    assert plan == {"web-0": "WouldReturn"}
    assert plan.why["web-0"].endswith("An only replica is never moved on a chance.")


def test_nor_a_pod_that_could_land_where_it_breaks_a_hard_rule():
    # The scheduler does not keep this pod from the zone, but its count there breaks the others' constraint.
    spread = [{"over": "zone", "labelSelector": {"matchLabels": {"tier": "x"}}}]
    tier = {"labels": {"tier": "x"}}
    workloads = {"web": WEB | tier, "api": {"at": ["c000"], "spread": spread} | tier}
    assert planned(BATCH, workloads | {"web": WEB}, PREFERRED, confidence=1).moves.keys() == {"web-0"}
    assert not planned(BATCH, workloads, PREFERRED, confidence=1).moves
    assert not planned(BATCH, workloads, PREFERRED | {"topologySpread": {}}, confidence=1).moves


@pytest.mark.parametrize(
    ("nodes", "web", "policy"),
    [
        (BATCH, {}, {"scope": {"destinations": {"matchLabels": SPOT}}}),
        (BATCH | {"c020": {"node": {"metadata": {"deletionTimestamp": "2026-03-02T11:00:00Z"}}}}, {}, {}),
        (BATCH, {"spec": {"schedulerName": "other"}}, {}),
    ],
)
def test_nor_one_that_could_land_where_it_must_not_or_that_cannot_be_predicted(nodes, web, policy):
    plan = planned(nodes, {"web": WEB | web}, PREFERRED, confidence=1, **policy)
    assert (plan.moves, plan.stays.keys()) == ({}, {"web-0", "web-1"})


def test_a_node_is_not_emptied_on_a_chance():
    shy = {"at": ["a1", "a2"], "cpu": "1m", "spec": affinity("podAntiAffinity", term("none"), weight=1)}
    nodes = {"a1": {}, "a2": {}, "a3": {}}
    workloads = {"web": shy, "other": {"at": ["a3"], "cpu": "1m", "kind": "Pod"}}
    packs = {"profiles": [{"defaultConstraints": []}]}
    plan = planned(
        nodes | {"a4": {}}, workloads, {"underusedNodes": {"low": {"cpu": 20}}}, confidence=1, scheduler=packs
    )
    assert plan == {"web-0": "WouldReturn", "web-1": "WouldReturn", "other-0": "Protected"}
