"""Equalized odds (Hardt et al. 2016): one pair of error rates that every group is brought to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, divide, members, take_any
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.batch import Batch, Training
from nashfair.rules.pleiss import for_the_rest, judged_groups, left_out
from nashfair.rules.rule import Rule, explain_lots
from nashfair.rules.settings import Settings

#: Thresholds on p that no one passes, and that everyone does.
_NO_ONE, _EVERYONE = 2.0, -1.0
#: Where two groups' curves cross between their corners, the crossing is found to this step in FPR.
_GRID = np.linspace(0, 1, 1001)


@dataclass(frozen=True, eq=False)
class HardtRule(Rule):
    """A group's chance of a grant is `floor`, plus a `step` for each of two `thresholds` passed."""

    floor: Floats
    thresholds: Floats
    steps: Floats
    #: For each group, whether it was too small to count in the fit, and the rule of those groups.
    unjudged: tuple[bool, ...] = ()
    otherwise: BaselineRule = field(default_factory=BaselineRule)

    def unscreened_chance(self, batch: Batch) -> Floats:
        p, group = batch.probability, batch.group
        first, second = (self.steps[k][group] * (p > self.thresholds[k][group]) for k in (0, 1))
        chance = (self.floor[group] + first + second).round(12)
        if any(self.unjudged):
            return np.where(np.array(self.unjudged)[group], self.otherwise.chance(batch), chance)
        return chance

    def shortfall(self, groups: Sequence[object]) -> str | None:
        return left_out("Equalized odds", groups, self.unjudged) if any(self.unjudged) else None

    def explain(self, batch: Batch, granted: Bools, baseline: Bools) -> dict[str, Any]:
        return explain_lots(self.chance(batch), granted, baseline)

    def moved(self, training: Training, use: Floats, room: float) -> "HardtRule":
        """Along the frontier, where the odds stay equal and no grant is wasted on a lot."""
        from scipy.optimize import brentq

        judged = ~np.array(self.unjudged or [False] * len(self.floor))
        frontier = _Frontier(training, judged, self.otherwise)

        def excess(rate: float) -> float:
            return float(frontier.rule(rate).chance(training.applicants) @ use - room)

        if excess(0) >= 0 or excess(1) <= 0:
            rate = float(excess(0) < 0)
        else:
            rate = brentq(excess, 0, 1, xtol=1e-9)
        return replace(frontier.rule(rate), screen=self.screen)


class _Curve(NamedTuple):
    """The corners of a group's convex ROC curve, with the threshold that reaches each."""

    fpr: Floats
    tpr: Floats
    thresholds: Floats

    @classmethod
    def of(cls, p: Floats, good: Bools, weight: Floats | None) -> "_Curve":
        from scipy.optimize import isotonic_regression

        levels, goods, bads = (each[::-1] for each in _by_level(p, good, weight))
        cases = goods + bads
        corners = isotonic_regression(goods / cases, weights=cases, increasing=False).blocks
        goods, bads = np.r_[0, goods.cumsum()], np.r_[0, bads.cumsum()]
        # Halfway between two scores, unless rounding would put that on the higher one.
        between = np.minimum((levels[:-1] + levels[1:]) / 2, np.nextafter(levels[:-1], 0))
        thresholds = np.r_[_NO_ONE, between, _EVERYONE]
        return cls(bads[corners] / bads[-1], goods[corners] / goods[-1], thresholds[corners])

    def reaching(self, fpr: float, tpr: float) -> tuple[float, Floats, Floats]:
        """The floor, thresholds and steps that give these rates, on or under the curve."""
        # The mix runs along the ray from the diagonal's point (fpr, fpr) up to the curve.
        last = np.searchsorted(self.fpr, fpr, side="right" if fpr else "left")
        last = np.clip(last, 1, len(self.fpr) - 1)
        ends = slice(last - 1, last + 1)
        (x0, x1), (y0, y1) = self.fpr[ends], self.tpr[ends]
        along = float(divide(fpr - x0, x1 - x0, empty=1))
        scored = float(np.clip(divide(tpr - fpr, y0 + along * (y1 - y0) - fpr, empty=1), 0, 1))
        return (1 - scored) * fpr, self.thresholds[ends], scored * np.array([1 - along, along])


def _by_level(p: Floats, good: Bools, weight: Floats | None) -> tuple[Any, Any, Any]:
    """The values of p, with the good and the bad cases at each."""
    if weight is not None:
        levels, place = np.unique(p, return_inverse=True)
        return levels, np.bincount(place, weight * good), np.bincount(place, weight * ~good)
    levels, cases = np.unique(p, return_counts=True)  # far faster than finding each row's place
    goods = np.diff(np.searchsorted(np.sort(p[good]), levels, side="right"), prepend=0)
    return levels, goods, cases - goods


class _Frontier:
    """The highest TPR that all groups can reach at each FPR."""

    def __init__(self, training: Training, judged: Bools, otherwise: BaselineRule) -> None:
        p, good, group = training.batch.probability, training.good, training.batch.group
        self.judged, self.otherwise = judged, otherwise
        weight, among = training.batch_weight, judged[group]
        self.base_rate = float(np.average(good[among], weights=take_any(weight, among)))
        groups = compress(members(group, len(judged)), judged)
        self.curves = [_Curve.of(p[rows], good[rows], take_any(weight, rows)) for rows in groups]
        fpr = np.unique(np.concatenate([_GRID, *(curve.fpr for curve in self.curves)]))
        tpr = np.min([np.interp(fpr, curve.fpr, curve.tpr) for curve in self.curves], axis=0)
        self.fpr, self.tpr = np.r_[0, fpr], np.r_[0, tpr]

    @cached_property
    def rates(self) -> Floats:
        """The grant rate at each point."""
        return (1 - self.base_rate) * self.fpr + self.base_rate * self.tpr

    def rule(self, rate: float) -> HardtRule:
        fpr, tpr = (float(np.interp(rate, self.rates, axis)) for axis in (self.fpr, self.tpr))
        mixes = (curve.reaching(fpr, tpr) for curve in self.curves)
        place = np.maximum(self.judged.cumsum() - 1, 0)  # any curve will do for the unjudged
        floor, thresholds, steps = (np.array(part)[place].T for part in zip(*mixes, strict=True))
        return HardtRule(floor, thresholds, steps, tuple((~self.judged).tolist()), self.otherwise)


def fit_hardt(training: Training, settings: Settings) -> HardtRule:
    """A bad grant costs p_c / (1 − p_c) wrong refusals, as it does for the baseline.

    Of equally good points, the one whose grant rate is nearest the baseline's is taken.
    """
    training.require_error_rates()
    judged = judged_groups(training, settings)
    frontier = _Frontier(training, judged, for_the_rest(judged, training, settings))
    worth = frontier.base_rate * frontier.tpr - training.boundary * frontier.rates
    best = frontier.rates[worth >= worth.max() - 1e-12]
    usual = np.average(training.batch.epsilon >= 0, weights=training.batch_weight)
    return frontier.rule(best[np.abs(best - usual).argmin()])
