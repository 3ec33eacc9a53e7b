"""What follows from a move that was made on a chance, and missed."""

from resettle.report.phrases import verdict, went_wrong
from tests.planning.test_chances import BATCH, PREFERRED, SPOT
from tests.runs.fake_cluster import FakeCluster


def run(workloads, missing):
    """The replacements of the workloads in `missing` land on nodes that are not spot."""
    given = {name: {"at": ["a000"] * replicas, "prefers": SPOT} for name, replicas in workloads.items()}
    policy = {"strategies": PREFERRED, "confidence": 60}
    cluster = FakeCluster({"nodes": BATCH, "workloads": given, "policy": policy}, start_seconds=1)
    elsewhere = [f"{zone}0{number}" for number in range(10, 14) for zone in "bc"]
    cluster.lands_on = dict.fromkeys(missing, elsewhere)
    return cluster.run()


def test_a_miss_is_no_failure():
    ran = run(dict.fromkeys("abcd", 2), "ac")
    assert (ran.result, ran.damage, len(ran.moves)) == ("Completed", {}, 8)
    first = ran.report.moves[0]
    assert (first.outcome.helped, verdict(first), went_wrong(first)) == (False, "Ready, missed", False)
    assert first.outcome.message.endswith("That node is no improvement. The chance of a better one was 75%.")


def test_a_workload_stops_at_three_misses_in_a_row():
    ran = run({"web": 5}, ["web"])
    assert (ran.result, list(ran.moves)) == ("Completed", ["web-0", "web-1", "web-2"])
    assert ran.why["web-3"].endswith("3 moves of Deployment/web in a row have landed on a node that is no better.")


def test_a_run_takes_no_more_chances_after_six_misses_in_a_row():
    ran = run(dict.fromkeys("abcde", 2), "abcde")
    assert (ran.result, len(ran.moves)) == ("Completed", 6)
    assert "6 moves in a row have missed, so this run makes only sure ones." in ran.watcher.lines
