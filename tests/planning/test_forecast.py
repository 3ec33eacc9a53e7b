"""A forecast leaves the terminating original out only where that changes nothing."""

import random
from collections import Counter

import pytest

from resettle.planning.placement import forecast
from resettle.scheduler.scheduler import Scheduler
from tests.support.snapshots import NOW, snapshot_of


def lopsided_cluster(dice, size):
    """Some pods want much cpu and others much memory, so a node's balance can rise by holding one more."""
    nodes = {f"{'abc'[index % 3]}{index}": {"cpu": dice.choice([4, 8]), "memory": "16Gi"} for index in range(size)}
    workloads = {
        f"app{number}": {
            "at": dice.choices(list(nodes), k=dice.randint(1, 4)),
            "cpu": dice.choice(["10m", "500m", "1500m"]),
            "memory": dice.choice(["16Mi", "1Gi", "4Gi"]),
        }
        for number in range(size)
    }
    return {"nodes": nodes, "workloads": workloads}


@pytest.mark.parametrize(("size", "version"), [(30, (1, 34)), (30, (1, 36)), (240, (1, 34)), (240, (1, 36))])
def test_it_equals_one_that_always_tries_the_original_too(monkeypatch, size, version):
    dice = random.Random(size)
    scheduler = Scheduler(snapshot_of(lopsided_cluster(dice, size) | {"version": version}))
    real = forecast._original_can_matter
    answers = Counter()

    def counting(*arguments):
        answers[found := real(*arguments)] += 1
        return found

    for pod in list(scheduler.state.pods.values())[:150]:
        handover = forecast.Handover(pod, [pod.replacement(NOW)])
        better = scheduler.nodes.mask(dice.random() < 0.7 for _ in range(size))
        results = []
        for can_matter in (counting, lambda *_: True):
            monkeypatch.setattr(forecast, "_original_can_matter", can_matter)
            with scheduler.state.supposing(removed=[pod]):
                found = forecast.forecast(scheduler, handover, [], better, with_chance=True)
            results.append((found.winners.tolist(), found.likeliest.tolist(), found.hazard, found.chance))
        assert results[0] == results[1], pod.key
    assert min(answers[True], answers[False]) > 5
