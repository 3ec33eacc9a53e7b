"""A forecast leaves the terminating original out only where that changes nothing."""

import random
from collections import Counter

import numpy as np
import pytest

from resettle.planning.placement import forecast
from resettle.policy.scheduler import Scheduler as SchedulerSettings
from resettle.scheduler.plugins.node_resources import most_gain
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


@pytest.mark.parametrize("version", [(1, 34), (1, 36)])
def test_no_node_gains_more_from_holding_a_pod_than_the_bound_says(version):
    """With only the balance scored, nothing makes up for its rise."""
    weights = {"nodeResourcesFit": 0, "nodeResourcesBalancedAllocation": 3}
    settings = SchedulerSettings.model_validate({"profiles": [{"weights": weights}]})
    scheduler = Scheduler(snapshot_of(lopsided_cluster(random.Random(0), 60) | {"version": version}), settings)
    gains = []
    for pod in list(scheduler.state.pods.values()):
        node = scheduler.state.position(pod)
        new = pod.replacement(NOW)
        beside = scheduler.scores(new, np.array([node]))["NodeResourcesBalancedAllocation"]
        with scheduler.state.supposing(removed=[pod]):
            alone = scheduler.scores(new, np.array([node]))["NodeResourcesBalancedAllocation"]
            gains.append((beside - alone).item())
            assert gains[-1] <= most_gain(scheduler.state, pod, scheduler.profile(new), node), pod.key
    assert max(gains) > 10
