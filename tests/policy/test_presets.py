"""The ready policies finish their jobs on ordinary workloads."""

import pytest

from resettle.policy.presets import preset
from resettle.report.build import plan_report
from tests.support.everyday import case_of, work_left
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
