"""The linear constraints in which a limit is put to a solver."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nashfair.arrays import Floats

#: The places of B, S, 1, the amount and p: the five terms of a case in which all limits are linear.
INSTITUTION, SUBJECT, ONE, AMOUNT, GOOD = range(5)
#: The coefficients that pick out each term.
TERM = np.eye(5)


class Row(NamedTuple):
    """`on_totals` · the terms' totals over the grants in these `pools` + `on_t` · t ≤ `most`."""

    pools: Sequence[int]
    on_totals: Floats
    most: float
    #: For each unit that its limit is loosened, the row gives way by the sum of the first of these,
    #: the second times t and the third times the share of cases granted.
    give: tuple[float, float, float] = (0, 0, 0)
    #: A limit has a t for each attribute, which places the band of that attribute's groups.
    attribute: int | None = None
    on_t: float = 0


class Edge(NamedTuple):
    """Where one edge of a band lies, for one group or for each."""

    slope: Any
    start: Any

    def at(self, t: Any) -> Any:
        return self.slope * t + self.start

    def reaching(self, rate: Floats) -> Floats:
        return (rate - self.start) / self.slope


class Tightening(NamedTuple):
    """A group's rate, plus `shift`, must stay `margin` inside both edges of a band."""

    margin: float = 0
    shift: float = 0


class Cohort(NamedTuple):
    """The training rows of one group, or of everyone. Their weights are shares of all rows."""

    pools: Sequence[int]
    #: The totals of the terms, and of their absolute values, if all its rows are granted.
    totals: Floats
    sizes: Floats
    #: The least S of a group, or the least B of everyone, where a limit asks for one.
    floor: float = 0
    #: By the key of each limit that is tightened for it.
    tightened: Mapping[str, Tightening] = {}

    def at_most(self, on_totals: Floats, most: float) -> Row:
        """Scaled to a size of 1. A unit of loosening is one for each case in the cohort."""
        size = float(np.abs(on_totals) @ self.sizes) or 1
        return Row(self.pools, on_totals / size, most / size, (self.totals[ONE] / size, 0, 0))


#: For each attribute, the groups that limits bind.
Groups = Sequence[Sequence[Cohort]]
