"""The five terms of a case in which the objective and every limit are linear."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from nashfair.arrays import Floats, Rows, take
from nashfair.rules.batch import Batch
from nashfair.rules.capacity import amounts
from nashfair.rules.settings import Objective
from nashfair.welfare import aversion as gains


def welfare(objective: Objective) -> Floats:
    """v, as a column."""
    weight = objective.institution_weight
    return np.array([weight, 1 - weight, 0, 0, 0], float)


class Terms(NamedTuple):
    """Each term is `start + slope * p`. A value that is the same for all cases is one number."""

    p: Floats
    start: list[Floats]
    slope: list[Floats]

    @classmethod
    def of(cls, batch: Batch, p: Floats, aversion: float, unit: float, *, lends: bool) -> "Terms":
        parties = (
            gains.institution_gains(batch.stakes),
            gains.subject_gains(batch.stakes, aversion, unit),
        )
        zero, one = np.zeros(()), np.ones(())
        start = [*(party.down for party in parties), one, amounts(batch) if lends else zero, zero]
        return cls(p, start, [*(party.up - party.down for party in parties), zero, zero, one])

    def take(self, rows: Rows) -> "Terms":
        start, slope = ([take(values, rows) for values in part] for part in self[1:])
        return Terms(self.p[rows], start, slope)

    def value(self, term: int) -> Floats:
        return self.start[term] + self.slope[term] * self.p

    def line(self, column: Iterable[Any], mean_p: Floats | float) -> tuple[Floats, Floats]:
        """The start and slope of a column's sum. Its coefficients can be one for each case.

        A better score must never hurt, so a case whose sum falls with p is judged at `mean_p`.
        """
        start, slope = np.zeros(()), np.zeros(())
        for coefficient, own_start, own_slope in zip(column, self.start, self.slope, strict=True):
            if coefficient.any():
                start, slope = start + coefficient * own_start, slope + coefficient * own_slope
        if slope.min(initial=0) >= 0:
            return start, slope
        return start + np.minimum(slope, 0) * mean_p, np.maximum(slope, 0)
