import io

from resettle.policy.schema import built_in_policy
from resettle.report import explanation_text
from resettle.report.explain import explain
from tests.support.offline_plans import TAINTED
from tests.support.snapshots import snapshot_of

SNAPSHOT = snapshot_of(
    {
        "nodes": {"a1": TAINTED, "a2": {}, "a3": {"cpu": 8}, "b1": {"cpu": 1}},
        "workloads": {
            "web": {"at": ["a1", "a2"], "cpu": 2, "budgets": [{"maxUnavailable": 1}]},
            "db": {"at": ["a1"], "volume": "node", "age": 60},
            "huge": {"at": ["-"], "cpu": 9},
            "odd": {"at": ["a2"], "namespace": "x", "spec": {"nodeSelector": {"a": "[red]\x1b[2J"}}},
        },
    }
)


def explained(key):
    return explain(SNAPSHOT, built_in_policy(), key)


def verdicts(explanation):
    return {name: (group.why, group.could_win) for group in explanation.nodes for name in group.nodes}


def text(explanation):
    stream = io.StringIO()
    explanation_text.write(explanation, stream)
    return stream.getvalue()


def test_a_pod_that_would_move():
    found = explained("default/web-0")
    assert (found.move.to, [rule.strategy for rule in found.violations]) == ("a3", ["nodeTaints"])
    assert [(budget.name, budget.disruptions_allowed) for budget in found.budgets] == [("web-0", 1)]
    assert verdicts(found) == {
        "a3": ("better", True),
        "a1": ("the taint retiring:NoSchedule", False),
        "a2": ("1900m cpu free, of 2 needed", False),
        "b1": ("1 cpu free, of 2 needed", False),
    }


def test_a_pod_that_stays_shows_its_protection_and_its_chain_of_storage():
    found = explained("default/db-0")
    assert found.blocked.reason == "Protected"
    assert found.protections == ["it is 1m old, under protect.minPodAge (5m)."]
    assert "claim data-db-0 → volume default-data-db-0 → only on node a1" in text(found)
    assert verdicts(found)["a2"] == ("out of reach of volume default-data-db-0", False)


def test_a_well_placed_pod_shows_the_scores():
    found = explained("default/web-1")
    assert (found.violations, found.move, found.blocked) == ([], None, None)
    first, second = (group for group in found.nodes if group.fits)
    assert (first.nodes, second.nodes, second.why) == (["a3"], ["a2"], "where it is now")
    assert first.score == sum(first.scores.values()) > second.score
    assert f"a3: could be chosen; score {first.score} (NodeResourcesFit" in text(found)


def test_a_pending_pod():
    found = explained("default/huge-0")
    assert "none can take it" in found.verdict
    assert verdicts(found)["a3"] == ("8 cpu free, of 9 needed", False)


def test_a_clusters_text_stays_text():
    shown = text(explained("x/odd-0"))
    assert "a=[red]\\x1b[2J" in shown
    assert "\x1b" not in shown
    assert max(map(len, shown.splitlines())) <= 80
