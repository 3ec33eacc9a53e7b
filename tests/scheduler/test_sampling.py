import random
from collections import defaultdict
from itertools import zip_longest

import numpy as np
import pytest

from resettle.scheduler import ranking
from resettle.scheduler.sampling import sample_size
from resettle.scheduler.scheduler import Scheduler
from tests.agreement.generator.rules import PREFERRED
from tests.scheduler.models import random_model
from tests.support.objects import HOST, merged
from tests.support.snapshots import snapshot_of

NAMES = [f"{zone}{index}" for zone in "abc" for index in range(100)]


@pytest.mark.parametrize(
    ("nodes", "percentage", "size"),
    [(99, 0, 99), (150, 0, 100), (300, 0, 144), (1000, 0, 420), (5000, 0, 500), (5000, 1, 100), (300, 100, 300)],
)
def test_the_size_of_the_sample(nodes, percentage, size):
    assert sample_size(nodes, percentage) == size


def samples(scheduler, pod, feasible, dice):
    """Stretches of possible walks. In some, the nodes that one plugin scores worst stand together."""
    size = scheduler.sample_size(pod)
    positions = np.flatnonzero(feasible)
    for points in [*scheduler.scores(pod, positions).values(), *[None] * 4]:
        rank = {} if points is None else dict(zip(positions, points, strict=True))
        zones = defaultdict(list)
        for position in sorted(range(scheduler.nodes.size), key=lambda each: (rank.get(each, 0), dice.random())):
            zones[scheduler.nodes.objects[position].zone].append(position)
        turns = zip_longest(*dice.sample(list(zones.values()), len(zones)))
        walk = [position for turn in turns for position in turn if position is not None and feasible[position]]
        for start in (0, 3, *dice.sample(range(len(walk)), 3)):
            yield np.array(sorted((walk * 2)[start : start + size]))


@pytest.mark.parametrize(("seed", "most_kinds"), [(1, 48), (2, 48), (3, 2)])
def test_the_best_of_any_sample_is_a_winner(monkeypatch, seed, most_kinds):
    monkeypatch.setattr(ranking, "_MOST_KINDS", most_kinds)
    snapshot, settings, waiting = random_model(seed, size=400, waiting=50)
    scheduler = Scheduler(snapshot, settings)
    dice = random.Random(seed)
    upsets = 0
    for pod in waiting:
        placement = scheduler.place(pod)
        if placement.feasible.sum() > scheduler.sample_size(pod):
            for sample in samples(scheduler, pod, placement.feasible, dice):
                totals = sum(scheduler.scores(pod, sample).values())
                chosen = sample[totals == totals.max()]
                assert placement.winners[chosen].all(), pod.key
                upsets += not placement.best[chosen].all()
    assert upsets > 20


def winners(case):
    """Of a waiting pod, among 100 nodes in each of three zones."""
    snapshot = snapshot_of(merged({"nodes": {name: {} for name in NAMES}, "workloads": {"web": {"at": ["-"]}}}, case))
    scheduler = Scheduler(snapshot)
    placement = scheduler.place(next(pod for pod in snapshot.pods.values() if not pod.node))
    return set(scheduler.nodes.named(placement.best)), set(scheduler.nodes.named(placement.winners))


def test_a_preferred_zone_is_in_every_sample():
    zone_b = {f"b{index}" for index in range(100)}
    assert winners({"workloads": {"web": {"prefers": {"zone": "b"}}}}) == (zone_b, zone_b)


def test_so_is_the_emptiest_zone_of_a_soft_spread():
    zone_c = {f"c{index}" for index in range(100)}
    spread = [{"over": "zone", "whenUnsatisfiable": "ScheduleAnyway"}]
    assert winners({"workloads": {"web": {"at": ["a1", "a2", "b1", "-"], "spread": spread}}}) == (zone_c, zone_c)


def test_a_single_preferred_node_may_be_missed():
    ssd = {"disk": "ssd"}
    best, possible = winners({"workloads": {"web": {"prefers": ssd}}, "nodes": {"b7": {"labels": ssd}}})
    assert (best, len(possible)) == ({"b7"}, 300)


def on(name):
    return {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}


def beside(app):
    return {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": app}}}


def soft_taints(number):
    return {"taints": [f"flaw{index}:PreferNoSchedule" for index in range(number)]}


PREFERS_NODES = [{"weight": 100, "preference": on("b0")}, {"weight": 1, "preference": on("a1")}]
PREFERS_PODS = [{"weight": 100, "podAffinityTerm": beside("db")}, {"weight": 1, "podAffinityTerm": beside("cache")}]
ALL_BUT_A1 = [name for name in NAMES if name != "a1"]
# In each, b0 stretches the plugin's scale so far that a1's small lead over the rest is worth almost nothing.
STRETCHED = {
    "NodeAffinity": {"workloads": {"web": {"spec": {"affinity": {"nodeAffinity": {PREFERRED: PREFERS_NODES}}}}}},
    "InterPodAffinity": {
        "workloads": {
            "web": {"spec": {"affinity": {"podAffinity": {PREFERRED: PREFERS_PODS}}}},
            "db": {"at": ["b0"]},
            "cache": {"at": ["a1"]},
        }
    },
    "TaintToleration": {"nodes": {name: soft_taints(50 if name == "b0" else 1) for name in ALL_BUT_A1}},
    "PodTopologySpread": {
        "workloads": {
            "web": {
                "at": ["-", *ALL_BUT_A1, *["b0"] * 100],
                "spread": [{"over": "host", "whenUnsatisfiable": "ScheduleAnyway"}],
            }
        },
        "nodes": {"b0": {"cpu": 64}},
    },
}


@pytest.mark.parametrize("plugin", STRETCHED)
def test_a_node_that_is_best_only_at_a_samples_scale_is_a_winner(plugin):
    small = {"cpu": "300m"}
    best, possible = winners(merged({"nodes": {"a1": small, "a2": small}}, STRETCHED[plugin]))
    assert ("a1" in best, "a1" in possible, "a2" in possible) == (False, True, False)
