"""A slice of `python -m tests.agreement`, and the proof that it can fail."""

import pytest

from tests.agreement.faults import PLUGIN_FAULTS
from tests.agreement.observing import observe_random
from tests.agreement.replay import disagreements, replay
from tests.agreement.summary import sole_refusals


def test_the_model_agrees_with_the_scheduler_and_no_broken_one_does(plane):
    recordings = [observe_random(plane, seed) for seed in range(4)]

    assert list(disagreements(recordings)) == []
    refusals = sole_refusals(each for recording in recordings for each in replay(recording))
    assert [name for name, count in refusals.items() if not count] == []
    assert [fault.name for fault in PLUGIN_FAULTS if not fault.noticed(recordings)] == []


@pytest.mark.slow
def test_a_pod_lands_on_a_winner_where_only_a_sample_is_scored(plane):
    recording = observe_random(plane, 0, size=300, waiting=200)

    assert list(disagreements([recording])) == []
    assert any(each.sampled and each.attempt.node not in each.best for each in replay(recording))
