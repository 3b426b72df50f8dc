"""Error rates. A grant is the positive decision, and an empty denominator gives NaN."""

from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints, blocks, divide, take_any


class Confusion(NamedTuple):
    """Counts of decision by outcome. Groups run along the last axis."""

    granted_good: Ints | Floats
    granted_bad: Ints | Floats
    refused_good: Ints | Floats
    refused_bad: Ints | Floats

    @classmethod
    def tally(
        cls, granted: Bools, good: Bools, group: Ints, groups: int, weight: Floats | None = None
    ) -> "Confusion":
        """Count a table's rows, each by its weight. Groups are numbered from 0."""
        cell = 2 * (~granted).view(np.int8) + (~good).view(np.int8)
        counts = np.zeros(4 * groups, dtype=int if weight is None else float)
        for rows in blocks(len(cell)):
            counts += np.bincount(4 * group[rows] + cell[rows], take_any(weight, rows), 4 * groups)
        return cls(*counts.reshape(groups, 4).T)

    def pooled(self) -> "Confusion":
        """Everyone as one group."""
        return Confusion(*(cell.sum(axis=-1, keepdims=True) for cell in self))

    @property
    def good(self) -> Ints | Floats:
        return self.granted_good + self.refused_good

    @property
    def bad(self) -> Ints | Floats:
        return self.granted_bad + self.refused_bad

    @property
    def fpr(self) -> Floats:
        """The share of bad cases that are granted."""
        return divide(self.granted_bad, self.bad)

    @property
    def fnr(self) -> Floats:
        """The share of good cases that are refused."""
        return divide(self.refused_good, self.good)

    @property
    def combined_error(self) -> Floats:
        return self.fpr + self.fnr

    @property
    def accuracy(self) -> Floats:
        return divide(self.granted_good + self.refused_bad, self.good + self.bad)

    @property
    def gap(self) -> Floats:
        return largest_gap(self.fpr, self.fnr)


def largest_gap(fpr: Floats, fnr: Floats) -> Floats:
    """χ_fairness of Eq. 5: the largest difference between two groups in FPR or in FNR."""
    return np.fmax(_spread(fpr), _spread(fnr))


def _spread(rate: Floats) -> Floats:
    spread = np.fmax.reduce(rate, axis=-1) - np.fmin.reduce(rate, axis=-1)
    return np.where(np.isfinite(rate).sum(axis=-1) > 1, spread, np.nan)
