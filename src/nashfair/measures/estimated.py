"""Approval rates of groups that are known only as each case's probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, divide
from nashfair.measures.compared import SIGNIFICANCE, Compared, leader, with_ends
from nashfair.measures.record import Record
from nashfair.measures.regression import Design, Estimates, least_squares, mass_of
from nashfair.measures.sums import FOUR_FIFTHS

#: A linear rate with a wider interval says nothing.
WIDEST = 0.5


class Estimated(NamedTuple):
    """An attribute. Its first group is everyone, whose probability stands as 0."""

    name: str
    groups: Sequence[str]
    #: A row for each case, which adds up to 1.
    probabilities: Floats
    known: Bools


class _Rates(NamedTuple):
    rate: Floats
    covariance: Floats

    def against(self, reference: int, freedom: Floats) -> tuple[Estimates, Estimates]:
        """Each group's ratio, by the delta method, and its difference."""
        own, base = self.covariance.diagonal(), self.rate[reference]

        def variance(times: Floats | float) -> Floats:
            return own - 2 * times * self.covariance[reference] + times**2 * own[reference]

        ratio = divide(self.rate, base)
        return (
            Estimates(ratio, divide(variance(ratio), base**2), freedom),
            Estimates(self.rate - base, variance(1), freedom),
        )


@dataclass(frozen=True, eq=False)
class EstimatedGroups:
    cases: Record
    granted: Bools
    attribute: Estimated
    least: float
    #: The place of the reference, if the user named one.
    named: int | None

    @cached_property
    def _everyone(self) -> Bools:
        return np.ones(len(self.cases), dtype=bool)

    @cached_property
    def _with_everyone(self) -> Floats:
        return np.c_[self._everyone, self.attribute.probabilities[:, 1:]]

    def _expected(self, rows: Bools) -> Floats:
        return (rows * (1 if self.cases.count is None else self.cases.count)) @ self._with_everyone

    @cached_property
    def _weighted(self) -> _Rates:
        mass, shares = mass_of(self.cases, self._everyone), self._with_everyone
        shares = shares * divide(1, mass @ shares, empty=0)
        rate = (mass * self.granted) @ shares
        errors = Design.of(shares * np.subtract.outer(self.granted, rate))
        covariance = errors.spread(self.cases, 1.0 * self._everyone)
        return _Rates(np.where(shares.any(axis=0), rate, np.nan), covariance)

    @cached_property
    def _linear(self) -> _Rates:
        """Blank where the probabilities tell too little."""
        design = Design.of(self.attribute.probabilities)
        fit = least_squares(design, 1.0 * self.granted, self.cases, self._everyone)
        rate, low, high = Estimates(
            fit.known, fit.covariance.diagonal(), np.array(np.inf)
        ).intervals
        # A column that follows from others leaves theirs without a meaning too.
        distinct = (fit.kept == design.numbers.any(axis=0)).all()
        sound = distinct & (np.abs(rate - 0.5) <= 0.5 + 1e-9) & (high - low <= WIDEST)
        return _Rates(np.where(sound, rate.clip(0, 1), np.nan), fit.covariance)

    def _beside(self, reference: int) -> Compared:
        name, groups, probabilities, known = self.attribute
        n, named = self._expected(self._everyone), self.named is not None
        known = known & (n > 0)
        return Compared(
            name, groups, probabilities, known, known & (n >= self.least), reference, named
        )

    @cached_property
    def compared(self) -> Compared:
        if self.named is not None:
            return self._beside(self.named)
        rates, some = self._weighted, self._beside(0)

        def behind(reference: int) -> int:
            gaps = rates.against(reference, np.array(np.inf))[1]
            clear = self._beside(reference).corrected(gaps.p) < SIGNIFICANCE
            return int((clear & (gaps.value < 0)).sum())

        among = some.judged if some.judged.any() else some.known
        return self._beside(leader(rates.rate, self._expected(self._everyone), among, behind))

    def columns(self) -> dict[str, Any]:
        """Of audit.csv. The p-value is the larger of the two estimates'."""
        compared, n, weighted = self.compared, self._expected(self._everyone), self._weighted
        sizes, reference = compared.sizes(self.cases, self._everyone), compared.reference
        sizes[0], tested = sizes.sum(), np.isin(np.arange(len(n)), compared.tested)
        rates = Estimates(weighted.rate, weighted.covariance.diagonal(), np.maximum(sizes - 1, 1))
        columns: dict[str, Any] = {
            "group": compared.groups,
            "attribute": compared.name,
            "reference_group": compared.groups[reference],
            "n": n.round().astype(int),
            "granted": self._expected(self.granted).round().astype(int),
            "linear_rate": np.where(compared.known, self._linear.rate, np.nan),
            **with_ends("selection_rate", _shown(rates, n > 0, n >= self.least).clip(0, 1)),
        }
        p = []
        for name, each in (("impact_ratio", weighted), ("linear_ratio", self._linear)):
            ratio, gap = each.against(reference, compared.freedom(sizes))
            columns |= with_ends(name, _shown(ratio, compared.known, tested).clip(0).round(12))
            p.append(np.where(tested, gap.p, np.nan))
        both = np.array([columns["impact_ratio"], columns["linear_ratio"]])
        corrected = np.fmax(*map(compared.corrected, p))
        behind, under = (corrected < SIGNIFICANCE) & (np.fmax(*both) < 1), both < FOUR_FIFTHS
        # A gap that only the understating estimate can measure may be of any size.
        doubtful = (under[0] != under[1]) | (behind & np.isnan(both[1]))
        if tested.any():
            columns["impact_ratio"][0] = both[0][compared.judged].min()
        short = np.maximum(weighted.rate[reference] - weighted.rate, 0) * n
        return columns | {
            "p_value": np.fmax(*p),
            "p_corrected": corrected,
            "shortfall": np.where(compared.known, short, np.nan).round(6),
            "finding": compared.findings(under[0] | doubtful, behind & ~doubtful),
        }


def _shown(estimates: Estimates, values: Bools, ends: Bools) -> Floats:
    return np.where([values, ends, ends], estimates.intervals, np.nan)
