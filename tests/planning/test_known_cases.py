from collections import Counter

import pytest

from resettle.report.build import plan_report
from tests.support.objects import known_cases
from tests.support.offline_plans import policy_of
from tests.support.snapshots import snapshot_of

# A plan cannot know that replacements will fail.
CASES = {n: c for n, c in known_cases().items() if not any(w.get("broken") for w in c["workloads"].values())}


@pytest.mark.parametrize("name", CASES)
def test_the_plan_has_the_right_moves(name):
    case = CASES[name]
    report = plan_report(snapshot_of(case), policy_of(case))

    assert len(report.moves) == case["expect"]["evictions"]
    moved = {move.pod: move.to for move in report.moves}
    assert not {pod.rpartition("-")[0] for pod in moved} & set(case["expect"].get("untouched", []))
    for workload, places in case["expect"].get("placed", {}).items():
        nodes = [moved.get(f"{workload}-{i}", at) for i, at in enumerate(case["workloads"][workload]["at"])]
        found = Counter(place for node in nodes for place in places if node.startswith(place))
        assert found == places


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("duplicates-come-straight-back", "WouldReturn"),
        ("utilization-packing-comes-straight-back", "WouldReturn"),
        ("budget-allows-none", "DisruptionBudget"),
        ("budget-two-on-one-pod", "DisruptionBudget"),
        ("spread-too-few-domains", "NoNodeFits"),
        ("spread-empty-zone-is-full", "NoNodeFits"),
        ("spread-soft-comes-straight-back", "WouldReturn"),
        ("taint-no-room", "NoNodeFits"),
        ("taint-host-port", "NoNodeFits"),
        ("taint-spread-leaves-no-node", "NoNodeFits"),
        ("taint-protected-pods", "Protected"),
        ("volume-on-the-node", "PinnedByVolume"),
        ("volume-zone-has-no-other-node", "PinnedByVolume"),
        ("volume-all-in-one-zone", "PinnedByVolume"),
    ],
)
def test_the_pods_stay_for_the_right_reason(name, reason):
    report = plan_report(snapshot_of(CASES[name]), policy_of(CASES[name]))
    assert {entry.reason for entry in report.blocked} == {reason}
