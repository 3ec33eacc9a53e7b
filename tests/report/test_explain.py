import io

import pytest

from resettle.errors import InputError
from resettle.model.targets import Target
from resettle.planning.history import History
from resettle.report import explanation_text
from resettle.report.explain import explain
from tests.report.samples import pod_move
from tests.runs.fake_cluster import FakeCluster
from tests.runs.live_runs import taint_case
from tests.support.offline_plans import TAINTED, hard_rules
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


def explained(key, moves=()):
    return explain(SNAPSHOT, hard_rules(), Target.parse(key), History(moves))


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
    assert "no node would take it, whichever pods were moved" in found.verdict
    assert verdicts(found)["a3"] == ("8 cpu free, of 9 needed", False)


def test_a_clusters_text_stays_text():
    shown = text(explained("x/odd-0"))
    assert "a=[red]\\x1b[2J" in shown
    assert "\x1b" not in shown
    assert max(map(len, shown.splitlines())) <= 80


@pytest.mark.parametrize("name", ["web", "Deployment/web", "deploy/web", "deployment.apps/web"])
def test_a_workload_gives_each_pod_s_fate_and_one_in_detail(name):
    found = explained(f"default/{name}")
    assert [(fate.pod, fate.moves, fate.reason) for fate in found.pods] == [
        ("web-0", True, None),
        ("web-1", False, None),
    ]
    assert found.example == explained("default/web-0")
    assert (
        text(found).splitlines()[0] == "default/Deployment/web has 2 pods. Under the policy hard-rules, 1 would move."
    )


def test_a_workload_whose_pods_stay_or_are_pending():
    assert [(fate.pod, fate.reason) for fate in explained("default/db").pods] == [("db-0", "Protected")]
    assert "less than 9 cpu in all" in explained("default/huge").pods[0].verdict


def test_recent_moves_are_its_workload_s_and_its_own_come_first():
    moves = [pod_move("web-8", "web-1", namespace="default")]
    moves += [pod_move(f"old-{n}", f"new-{n}", n, "default") for n in (1, 2, 3)]
    moves.append(pod_move("db-0", "db-0", 9, "default", workload="StatefulSet/db"))
    found = explained("default/web-1", moves)
    assert [move.spec.pod for move in found.recent_moves] == ["web-8", "old-3", "old-2"]
    sentence = "On 2026-03-02 09:30 UTC the policy nightly moved web-8 from a1 to b1, as web-1 (nodeTaints)."
    assert sentence in " ".join(text(found).split())


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("default/web-8", "moved web-8 from a1 to b1, as web-1 .* resettle history default/web-8"),
        ("default/wbe", r"Did you mean default/web\?"),
        ("default/StatefulSet/web", r"Did you mean default/Deployment/web\?"),
        ("default/Deployment/web-0", "no workload of that name"),
    ],
)
def test_what_is_not_there(name, words):
    with pytest.raises(InputError, match=words):
        explained(name, [pod_move("web-8", "web-1", namespace="default")])


def test_a_pod_that_is_being_moved_is_not_said_to_stay():
    cluster = FakeCluster(taint_case({"web": {"at": ["a1"]}}, surge={"enabled": True}, settleTime="30s"))
    verdicts = []

    def ask():
        history = History(list(cluster.moves.values()))
        verdicts.append(explain(cluster.snapshot(), hard_rules(), Target.parse("default/web-0"), history).verdict)

    cluster.run(when={"must stay so": ask})
    assert [verdict.partition(",")[0] for verdict in verdicts] == ["It is being moved now"]
