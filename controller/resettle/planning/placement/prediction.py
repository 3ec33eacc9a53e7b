"""The scheduler's forecast beside the nodes that would be better. The checks in `landing` judge it."""

from dataclasses import dataclass

import numpy as np

from resettle.model.pods import Pod
from resettle.planning.placement.forecast import Forecast
from resettle.scheduler.arrays import Mask, has_any


@dataclass(frozen=True)
class Prediction:
    forecast: Forecast
    better: Mask
    any_node_ok: bool = False  # As in Landing.
    crowded_out_by: Pod | None = None  # A Pending pod that could take the last of the better nodes.
    scores_known: bool = True
    # In percent, of a better landing. Only if asked for, and if some winners are no better but none is unbearable.
    chance: int | None = None
    tainted: Mask | None = None  # The nodes that must have our taint for all this to hold.
    nodes_to_taint: int = 0  # Set if steering would take more nodes than the policy allows.

    @property
    def fits_a_better_node(self) -> bool:
        return has_any(self.forecast.placement.feasible & self.better)

    @property
    def bad_winners(self) -> Mask:
        """The nodes that the scheduler could choose, and that would be no improvement."""
        return self.forecast.winners & ~self.better

    def is_likely_enough(self, confidence: int) -> bool:
        return not has_any(self.bad_winners) or (self.chance or 0) >= confidence

    def lands_well(self, confidence: int) -> bool:
        if not self.fits_a_better_node or self.crowded_out_by or self.forecast.hazard:
            return False
        return self.is_likely_enough(confidence)

    @property
    def expected_node(self) -> int:
        """The likeliest of the better nodes that could win."""
        forecast = self.forecast
        likeliest = forecast.likeliest & self.better
        if has_any(likeliest):
            return int(likeliest.argmax())
        return int(np.where(forecast.winners & self.better, forecast.placement.totals(), -2).argmax())
