"""Values on a grid that holds every state, so that none can fall off its edge.

A state is a margin, and a tilt from 0 to 1: money's share of the objective, where log income has
the rest. Margins are squeezed into (−1, 1). A rival makes the value jump at a margin of 0, so
there is a node on each side of it.
"""

from dataclasses import dataclass

import numpy as np

from nashfair.arrays import Floats

#: The outermost and innermost nodes stand so far from ±1 and from 0.
_HAIR = 1e-9


@dataclass(frozen=True)
class Grid:
    #: Steps in the tilt, and in the margin on each side of 0.
    steps: int
    #: Half of the margin's nodes are within this of 0.
    scale: float

    def nodes(self) -> tuple[Floats, Floats]:
        """A column of margins and a row of tilts, which are closest near 0."""
        even = np.linspace(0, 1, self.steps + 1)
        squeezed = even.clip(_HAIR, 1 - _HAIR)
        half = self.scale * squeezed / (1 - squeezed)
        return np.concatenate([-half[::-1], half])[:, None], even**2


@dataclass(frozen=True, eq=False)
class Values:
    """What the epochs to come add to the objective, at each node."""

    grid: Grid
    table: Floats

    def __call__(self, margin: Floats, tilt: Floats) -> Floats:
        intercept, slope = self.line(margin, tilt)
        return intercept + slope * tilt

    def line(self, margin: Floats, tilt: Floats) -> tuple[Floats, Floats]:
        """A plan's value is linear in the tilt. The intercept is its growth in log income."""
        steps = self.grid.steps
        place = steps * (1 + margin / (self.grid.scale + np.abs(margin))) + (margin >= 0)
        row = np.minimum(place.astype(np.intp), 2 * steps)
        column = np.minimum((steps * np.sqrt(tilt)).astype(np.intp), steps - 1)
        cell, beyond, flat = row * (steps + 1) + column, place - row, self.table.ravel()
        left, right = flat.take(cell), flat.take(cell + 1)
        left += beyond * (flat.take(cell + steps + 1) - left)
        right += beyond * (flat.take(cell + steps + 2) - right)
        rise = (right - left) / (2 * column + 1)
        return left - rise * column**2, rise * steps**2
