"""The point in an order of merit at which grants stop."""

from dataclasses import dataclass

import numpy as np

from nashfair.arrays import Floats

#: Merits are compared to so many decimals, so that another processor finds the same ties.
_DECIMALS = 9


@dataclass(frozen=True, order=True)
class Bar:
    """Equal merits go by score. Of the cases that tie in both, the share `refused` lose by lot."""

    merit: float
    score: float
    refused: float

    @classmethod
    def filling(cls, merit: Floats, score: Floats, use: Floats, room: float) -> "Bar":
        """The bar at which the grants, each with its `use`, just fill the `room`."""
        edges, keys = [], [merit.round(_DECIMALS), score]
        while keys:
            order = keys.pop(0)
            below = np.clip(1 - room / (use.sum() or 1), 0, 1)
            weights = use if np.ptp(use) else None  # without weights, no sort is needed
            edges.append(float(np.quantile(order, below, weights=weights, method="inverted_cdf")))
            room, tied = room - float(use @ (order > edges[-1])), order == edges[-1]
            use, keys = use[tied], [key[tied] for key in keys]
        refused = np.clip(1 - room / (use.sum() or 1), 0, 1)
        return cls(edges[0], edges[1], float(refused.round(9)))

    def chance(self, merit: Floats, score: Floats) -> Floats:
        merit, tied = merit.round(_DECIMALS), np.isclose(score, self.score, rtol=1e-11, atol=0)
        at_bar = np.where(tied, 1 - self.refused, score > self.score)
        return np.where(merit == self.merit, at_bar, merit > self.merit)
