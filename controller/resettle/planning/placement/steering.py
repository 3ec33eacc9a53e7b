"""Which nodes to taint, so that none that is no better can win a replacement."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from resettle.planning.placement.prediction import Prediction
from resettle.scheduler.arrays import Mask

# Each round taints the nodes that could still win. The first has nearly all of them.
_MOST_ROUNDS = 4


def steer(unsteered: Prediction, predict: Callable[[Mask], Prediction], always: Mask, most_nodes: int) -> Prediction:
    """The best of the predictions with and without taints. `always` are tainted whether or not they could win."""
    if not unsteered.fits_a_better_node or unsteered.crowded_out_by or not unsteered.scores_known:
        return unsteered
    if not unsteered.bad_winners.any() and not always.any():
        return unsteered

    best = unsteered
    tainted = always | _rivals(unsteered)
    if not tainted.any():
        tainted = unsteered.bad_winners
    for _ in range(_MOST_ROUNDS):
        if (count := int(np.count_nonzero(tainted))) > most_nodes:
            return replace(best, nodes_to_taint=count)
        steered = replace(predict(tainted), tainted=tainted)
        if not steered.bad_winners.any():
            return steered
        if best.bad_winners.any() and (steered.chance or 0) > (best.chance or 0):
            best = steered
        if not (steered.bad_winners & ~tainted).any():
            break
        tainted = tainted | steered.bad_winners
    return best


def _rivals(prediction: Prediction) -> Mask:
    """The nodes that are no better, and score at least as much as the best that is."""
    totals = prediction.forecast.placement.totals()
    rivals: Mask = (totals >= totals[prediction.better].max()) & ~prediction.better
    return rivals
