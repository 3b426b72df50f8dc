"""The training rows in pools: those that are in the same groups, of the groups that limits bind."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints, Rows, members
from nashfair.errors import InputError
from nashfair.privacy import FEWEST_ROWS
from nashfair.rules.batch import Attribute, Training
from nashfair.rules.constraints import GOOD, ONE, SUBJECT, Cohort, Tightening
from nashfair.rules.optimal.recalibration import recalibrate
from nashfair.rules.optimal.terms import Terms
from nashfair.rules.screen import Screen
from nashfair.rules.settings import Settings
from nashfair.welfare.aversion import refused_utility


class PoolRows:
    """Training rows that share their prices. Their weights are shares of all training rows."""

    def __init__(self, terms: Terms, weight: Floats, passes: Bools, usual_p: float) -> None:
        #: A row that the screen refuses weighs nothing, but for `whole_weight`.
        self.p, self.weight, self.whole_weight = terms.p, weight * passes, weight
        self.values = np.empty((5, len(weight)))
        for values, start, slope in zip(self.values, terms.start, terms.slope, strict=True):
            np.multiply(slope, terms.p, out=values)
            values += start
        #: The totals of the terms over the rows that pass the screen, and over all.
        self.everyone, self.whole = self.values @ self.weight, self.values @ weight
        self.sizes = np.array([np.abs(values) @ weight for values in self.values])
        #: A rule stores this, so the mean of a few rows gives way to everyone's.
        self.mean_p = usual_p
        if np.count_nonzero(weight) >= FEWEST_ROWS:
            self.mean_p = float(self.whole[GOOD] / self.whole[ONE])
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

    def rounding(self, column: Floats) -> float:
        """More than rounding can add to a column's sum. It matters only at very high prices."""
        return 1e-13 * float(np.abs(column) @ self.sizes) / (self.sizes[ONE] or 1)

    def totals(self, granted: Bools | Floats) -> Floats:
        return self.values @ (self.weight * granted)


class Layout(NamedTuple):
    """All that the pools depend on. Fits that differ in anything else can share them."""

    aversion: float
    small_group: float
    on_groups: bool
    on_errors: bool
    lends: bool
    safest_first: bool
    screen: Screen

    @classmethod
    def of(cls, settings: Settings) -> "Layout":
        limits = settings.limits
        kinds = limits.on_groups, limits.on_errors, limits.amount_per_case is not None
        screen = limits.safest_first, Screen.of(settings, 1)
        return cls(settings.objective.aversion, settings.small_group, *kinds, *screen)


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
        self.screen = (
            replace(layout.screen, unit=self.unit) if layout.safest_first else layout.screen
        )
        self.passes = self.screen.passes(batch, p, 1 - np.minimum(p, batch.probability))

        #: Each intersection's pool, and for each attribute the pools of each group that is bound.
        self.of_cell: Ints = np.zeros(1, dtype=int)
        self.groups: dict[str, dict[int, list[int]]] = {}
        #: The groups that are too small to be bound.
        self.unbound: list[str] = []
        self.rows: Sequence[Rows] = [slice(None)]
        #: Under `safest_first`, the pools that get a cut-off of their own.
        self.free = np.ones(1, dtype=bool)
        #: What the search for cut-offs has made of these pools.
        self.ladders: Any = None
        if layout.on_groups:
            self._divide(training)
        usual_p = float(p @ weight)
        self.each = [
            PoolRows(terms.take(rows), weight[rows], self.passes[rows], usual_p)
            for rows in self.rows
        ]

    def _divide(self, training: Training) -> None:
        bound, places = training.once(Training.bound, self.layout.small_group), []
        rows = training.by_cell(training.weights)
        for attribute, groups in bound:
            is_bound = np.isin(np.arange(len(attribute.groups)), groups)
            places.append(np.where(is_bound[attribute.of_cell], attribute.of_cell, len(is_bound)))
            small = ~is_bound & ~attribute.unknown & (attribute.totals(rows) > 0)
            self.unbound += map(str, compress(attribute.groups, small))
        if self.layout.safest_first:
            places.append(_with_own_cutoff(training, bound, self.layout.small_group))
        pools, of_cell = np.unique(places, axis=1, return_inverse=True)
        # The solver takes the pools with no training row that passes the screen last.
        passing = training.by_cell(training.weights * self.passes)
        order = np.argsort(np.bincount(of_cell.ravel(), passing) == 0, kind="stable")
        pools, self.of_cell = pools[:, order], np.argsort(order)[of_cell.ravel()]
        self.rows = members(self.of_cell[training.applicants.group], pools.shape[1])
        self.free = pools[-1] >= 0
        for (attribute, groups), of_pool in zip(bound, pools, strict=False):
            own = members(of_pool, len(attribute.groups) + 1)
            self.groups[attribute.name] = {group: own[group].tolist() for group in groups.tolist()}

    @classmethod
    def of(cls, training: Training, settings: Settings) -> "Pools":
        """Only the latest are kept for the next fit, since they hold a copy of the rows."""
        layout = Layout.of(settings)
        if "pools" not in training.shared or training.shared["pools"].layout != layout:
            training.shared.pop("pools", None)
            training.shared["pools"] = cls(training, layout)
        return training.shared["pools"]

    def cohort(
        self, pools: Sequence[int], floor: float, tightened: Mapping[str, Tightening]
    ) -> Cohort:
        totals, sizes = np.sum([(self.each[k].whole, self.each[k].sizes) for k in pools], axis=0)
        return Cohort(pools, totals, sizes, floor, tightened)

    def chance(self, mixes: Sequence[Sequence[tuple[float, Floats]]], noise: float) -> Floats:
        """Each training row's chance of a grant, where each pool has this mix of columns."""
        chance = np.empty(sum(len(pool.p) for pool in self.each))
        for pool, rows, mix in zip(self.each, self.rows, mixes, strict=True):
            chance[rows] = sum(share * (pool.surplus(column)[1] > noise) for share, column in mix)
        return chance * self.passes

    def totals(self, chance: Floats) -> Floats:
        """Each pool's totals of the terms, if the training rows have these chances of a grant."""
        pairs = zip(self.each, self.rows, strict=True)
        return np.array([pool.values @ (pool.whole_weight * chance[rows]) for pool, rows in pairs])


def _with_own_cutoff(training: Training, bound: list[tuple[Attribute, Ints]], least: float) -> Ints:
    """Each intersection's number, or −1 for those that take the common cut-off.

    Those are the small and the unknown, but for the largest one of each group that a limit binds.
    """
    cases = training.cases
    free = training.known & (cases >= least) & (cases > 0)
    for attribute, groups in bound:
        cells = members(attribute.of_cell, len(attribute.groups))
        free[[cells[group][cases[cells[group]].argmax()] for group in groups]] = True
    return np.where(free, np.arange(len(free)), -1)
