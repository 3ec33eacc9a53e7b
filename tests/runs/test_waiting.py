"""A live run says what it waits for, by a fake clock."""

from itertools import pairwise

import pytest

from resettle.runs.session import REMIND_SECONDS
from tests.runs.fake_cluster import FakeCluster
from tests.runs.live_runs import Watcher, taint_case


@pytest.mark.parametrize(
    ("workload", "delays", "policy", "words"),
    [
        ({"broken": True}, {}, {}, "web-0-new to become Ready on a2. The move of default/web-0 began 15s ago."),
        ({"broken": True}, {}, {"surge": {"enabled": True}}, "web-0-new1 to become Ready on a2."),
        ({}, {}, {"settleTime": "2m"}, "web-0-new to stay Ready for 2m."),
        ({}, {"schedule_seconds": 100}, {}, "the scheduler to find a node for web-0-new."),
        ({"kind": "StatefulSet"}, {"stop_seconds": 100}, {}, "web-0 to terminate."),
    ],
)
def test_a_long_wait_is_named_again_and_again(workload, delays, policy, words):
    cluster = FakeCluster(taint_case({"web": {"at": ["a1", "a2"]} | workload}, **policy), **delays)
    times = [0]

    class Timed(Watcher):
        def say(self, message, level=None):
            times.append(cluster.clock.seconds)
            super().say(message)

    lines = cluster.run(watcher=Timed()).watcher.lines
    assert any(line.startswith(f"Waiting for {words}") for line in lines), lines
    assert cluster.clock.seconds > 100
    assert max(later - earlier for earlier, later in pairwise([*times, cluster.clock.seconds])) < REMIND_SECONDS + 1


def test_a_run_that_makes_progress_says_nothing_of_waiting():
    cluster = FakeCluster(taint_case({name: {"at": ["a1", "a2"]} for name in "abcdefgh"}, limits={"maxInFlight": 1}))
    lines = cluster.run().watcher.lines
    assert cluster.clock.seconds > 4 * REMIND_SECONDS
    assert [line for line in lines if line.startswith("Waiting")] == []
