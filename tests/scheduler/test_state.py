import random

import pytest
from msgspec.structs import replace

from resettle.scheduler.scheduler import Scheduler
from tests.scheduler.models import random_model


def answers(scheduler, pods):
    placements = {pod.key: scheduler.place(pod) for pod in pods}
    return {key: (each.feasible.tolist(), each.best.tolist()) for key, each in placements.items()}


@pytest.mark.parametrize("seed", range(6))
def test_a_model_that_followed_moves_answers_like_a_new_one(seed):
    snapshot, settings, waiting = random_model(seed)
    scheduler = Scheduler(snapshot, settings)
    dice = random.Random(seed)
    after = snapshot.copy()
    before = answers(scheduler, waiting)
    removed = dice.sample(list(scheduler.state.pods.values()), len(scheduler.state.pods) // 2)
    added = [replace(pod, node=dice.choice(scheduler.nodes.names)) for pod in removed[::2]]
    for pod in removed:
        del after.pods[pod.key]
    after.pods |= {pod.key: pod for pod in added}

    with scheduler.state.supposing(added, removed):
        assert answers(scheduler, waiting) == answers(Scheduler(after, settings), waiting) != before
    assert answers(scheduler, waiting) == before
