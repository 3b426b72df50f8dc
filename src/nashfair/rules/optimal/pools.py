"""The training rows in pools: one for each group that limits bind, then one for the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Rows, divide, members
from nashfair.errors import InputError
from nashfair.rules.batch import Training
from nashfair.rules.constraints import GOOD, ONE, SUBJECT, Cohort
from nashfair.rules.optimal.recalibration import recalibrate
from nashfair.rules.optimal.terms import Terms
from nashfair.rules.settings import Settings
from nashfair.welfare.aversion import refused_utility


class PoolRows:
    """Training rows that share their prices. Their weights are shares of all training rows."""

    def __init__(self, terms: Terms, weight: Floats) -> None:
        self.p, self.weight = terms.p, weight
        self.values = np.empty((5, len(weight)))
        for values, start, slope in zip(self.values, terms.start, terms.slope, strict=True):
            np.multiply(slope, terms.p, out=values)
            values += start
        self.everyone = self.values @ weight
        self.sizes = np.array([np.abs(values) @ weight for values in self.values])
        self.mean_p = float(divide(self.everyone[GOOD], self.everyone[ONE], empty=0.5))
        #: Of B and S, the terms whose slopes in p differ between rows.
        self._slopes = terms.slope[:ONE]
        ends = [(s.min(), s.max()) if s.size else (0, 0) for s in self._slopes]
        self._ranges = np.array(ends, dtype=float).tolist()

    def surplus(self, column: Floats) -> tuple[Floats, Floats]:
        """Each row's v less its price: as it is, and as `Terms.line` judges it."""
        plain, (b, s, *_, on_p) = column @ self.values, column.tolist()
        (b_low, b_high), (s_low, s_high) = self._ranges
        if min(b * b_low, b * b_high) + min(s * s_low, s * s_high) + on_p >= 0:
            return plain, plain
        falling = np.minimum(b * self._slopes[0] + s * self._slopes[1] + on_p, 0)
        return plain, plain + falling * (self.mean_p - self.p)

    def totals(self, granted: Bools | Floats) -> Floats:
        return self.values @ (self.weight * granted)


class Layout(NamedTuple):
    """All that the pools depend on. Fits that differ in anything else can share them."""

    aversion: float
    small_group: float
    on_groups: bool
    on_errors: bool
    lends: bool

    @classmethod
    def of(cls, settings: Settings) -> "Layout":
        limits = settings.limits
        kinds = limits.on_groups, limits.on_errors, limits.amount_per_case is not None
        return cls(settings.objective.aversion, settings.small_group, *kinds)


class Pools:
    def __init__(self, training: Training, layout: Layout) -> None:
        batch, weight = training.applicants, training.weights / training.weights.sum()
        self.layout = layout
        self.unit = float(np.broadcast_to(refused_utility(batch.stakes), len(batch)) @ weight)
        self.recalibration, p = None, batch.probability
        if not training.selective:
            self.recalibration = training.once(recalibrate, layout.on_errors)
            p = self.recalibration(p, batch.group)
        with np.errstate(over="ignore", invalid="ignore"):
            terms = Terms.of(batch, p, layout.aversion, self.unit, lends=layout.lends)
        if not np.isfinite(terms.slope[SUBJECT]).all():
            raise InputError(
                f"An `aversion` of {layout.aversion:g} overflows on these utilities. Lower it."
            )

        self.bound, self.unbound, self.of_group = 0, [], np.zeros(1, dtype=int)
        self.rows: Sequence[Rows] = [slice(None)]
        if layout.on_groups:
            sizes = np.bincount(batch.group, training.weights, len(training.groups))
            large = (sizes >= layout.small_group) & (sizes > 0)
            self.bound, self.unbound = int(large.sum()), (~large).tolist()
            self.of_group = np.where(large, large.cumsum() - 1, self.bound)
            self.rows = members(self.of_group[batch.group], self.of_group.max() + 1)
        self.each = [PoolRows(terms.take(rows), weight[rows]) for rows in self.rows]

    @classmethod
    def of(cls, training: Training, layout: Layout) -> "Pools":
        """Only the latest are kept for the next fit, since they hold a copy of the rows."""
        if "pools" not in training.shared or training.shared["pools"].layout != layout:
            training.shared.pop("pools", None)
            training.shared["pools"] = cls(training, layout)
        return training.shared["pools"]

    def cohort(self, pools: Sequence[int], floor: float) -> Cohort:
        totals, sizes = np.sum([(self.each[k].everyone, self.each[k].sizes) for k in pools], axis=0)
        return Cohort(pools, totals, sizes, floor)

    def totals(self, chance: Floats) -> Floats:
        """Each pool's totals of the terms, if the training rows have these chances of a grant."""
        pairs = zip(self.each, self.rows, strict=True)
        return np.array([pool.totals(chance[rows]) for pool, rows in pairs])
