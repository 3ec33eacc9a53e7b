import pytest

from tests.runs.live_runs import SHORT_WAIT, plan, run
from tests.support.objects import known_cases

CASES = known_cases()


@pytest.mark.parametrize("name", CASES)
def test_a_run_does_what_the_plan_said_and_a_second_one_nothing(stage, name):
    staged, expect = stage(CASES[name]), CASES[name]["expect"]
    planned = plan(staged)
    assert {path.rpartition("/")[2] for _, path in staged.writes()} <= {"selfsubjectaccessreviews", "events"}

    broken = bool(staged.kubelet.broken)
    ran = run(staged, timeout=SHORT_WAIT if broken else 20)

    assert ran.result == ("Halted" if ran.damage else "Completed")
    assert broken or not ran.damage
    assert staged.evictions() == (expect["evictions"], 0)
    if not broken:
        assert ran.strategies == planned.strategies
        assert ran.stays == planned.stays
        assert all(move.outcome.as_predicted and move.outcome.helped for move in ran.report.moves)
    if ran.moves:
        assert not run(staged, timeout=2).moves
    placement = staged.placement()
    assert (staged.stranded(), staged.leftovers()) == (0, [])
    for workload, places in expect.get("placed", {}).items():
        assert {place: sum(node.startswith(place) for node in placement[workload]) for place in places} == places
    assert not {key.partition("/")[2].rpartition("-")[0] for key in staged.evicted()} & set(expect.get("untouched", []))
    for workload, fewest in expect.get("ready", {}).items():
        assert staged.kubelet.fewest_ready[workload] >= fewest
