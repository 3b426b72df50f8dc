"""The linear constraints in which a limit is put to a solver."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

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
    #: How far the row gives way for each unit that its limit is loosened, and for each unit of t.
    give: float = 0
    give_by_t: float = 0
    #: A limit has a t for each attribute, which places the band of that attribute's groups.
    attribute: int | None = None
    on_t: float = 0


class Cohort(NamedTuple):
    """The training rows of one group, or of everyone. Their weights are shares of all rows."""

    pools: Sequence[int]
    #: The totals of the terms, and of their absolute values, if all its rows are granted.
    totals: Floats
    sizes: Floats
    #: The least S of a group, or the least B of everyone, where a limit asks for one.
    floor: float = 0

    def at_most(self, on_totals: Floats, most: float) -> Row:
        """Scaled to a size of 1. A unit of loosening is one for each case in the cohort."""
        size = float(np.abs(on_totals) @ self.sizes) or 1
        return Row(self.pools, on_totals / size, most / size, self.totals[ONE] / size)


#: For each attribute, the groups that limits bind.
Groups = Sequence[Sequence[Cohort]]


def rates(groups: Groups, counted: Floats) -> Iterator[tuple[int, Cohort, Floats]]:
    """Each attribute's number and group, with the coefficients of its share of `counted` granted.

    A group with no bad case, or no good one, has no such error rate.
    """
    for attribute, cohorts in enumerate(groups):
        for group in cohorts:
            if (whole := counted @ group.totals) > 1e-12 * group.totals[ONE]:
                yield attribute, group, counted / whole
