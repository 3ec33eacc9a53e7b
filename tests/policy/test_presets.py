"""The ready policies finish their jobs on ordinary workloads."""

import random

import pytest

from resettle.policy.presets import preset
from resettle.report.build import plan_report
from tests.support.everyday import case_of, make_room, work_left
from tests.support.snapshots import snapshot_of

# In percent. The rest is mostly only replicas, which move only by surge.
LEAST_DONE = {"zone-came-back": 100, "nodes-added": 80, "retire-node-pool": 80, "back-to-spot": 65}


@pytest.mark.parametrize("job", LEAST_DONE)
def test_a_preset_does_its_job_and_comes_to_rest(job):
    to_do = left = 0
    for seed in (1, 2, 3):
        case = case_of(job, seed)
        to_do += work_left(job, case)
        for _ in range(3):
            moves = plan_report(snapshot_of(case), preset(job)).moves
            for move in moves:
                name, _, ordinal = move.pod.rpartition("-")
                assert not case["workloads"][name].get("holdsData")
                assert (move.downtime, move.last_copies) == (False, [])
                case["workloads"][name]["at"][int(ordinal)] = move.to
        assert moves == []
        left += work_left(job, case)
    assert 100 * (to_do - left) >= LEAST_DONE[job] * to_do


def test_make_room_lets_all_pending_pods_run_with_few_moves():
    reports = [
        plan_report(snapshot_of(make_room(random.Random(f"make-room/{seed}"))), preset("make-room"))
        for seed in (1, 2, 3)
    ]
    moves = [move for report in reports for move in report.moves]
    assert [(goal.before, goal.after) for report in reports for goal in report.goals] == [(3, 0)] * 3
    assert len(moves) <= 22
    assert not any(move.downtime or move.last_copies for move in moves)
