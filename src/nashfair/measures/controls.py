"""Each group's approvals beside those that the reference would get with the same controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
from scipy.special import expit

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.errors import InputError
from nashfair.measures.compared import Compared, with_ends
from nashfair.measures.record import Record
from nashfair.measures.regression import (
    Design,
    Estimates,
    Fit,
    independent,
    indicators,
    likeness,
    logistic,
    mass_of,
)
from nashfair.privacy import FEWEST_ROWS

#: A control separates the decisions if it alone settles this share of the approvals or refusals.
_SETTLED = 0.9


class Control(NamedTuple):
    name: str
    #: Each case's place in `labels`, or -1 for the `usual` label. A number's only label is a blank.
    codes: Ints
    labels: Sequence[str]
    usual: str = ""
    #: None if it holds categories.
    numbers: Floats | None = None

    def shown(self, rows: Ints) -> Any:
        if self.numbers is not None:
            return self.numbers[rows]
        return np.array([*self.labels, self.usual], dtype=object)[self.codes[rows]]


class Column(NamedTuple):
    """Of a regression: a number in standard deviations, or the indicator of a label."""

    name: str
    label: str = ""
    against: str = ""
    deviation: float = 1


@dataclass(frozen=True, eq=False)
class Controls:
    each: Sequence[Control]
    design: Design
    columns: Sequence[Column]

    @classmethod
    def of(cls, each: Sequence[Control], cases: Record) -> "Controls":
        """A blank number stands at the mean, beside its own indicator."""
        numeric = {control.name: control.numbers for control in each if control.numbers is not None}
        numbers, columns = np.ones((len(cases), 1 + len(numeric))), [Column("")]
        for place, (name, values) in enumerate(numeric.items(), start=1):
            count = ~np.isnan(values) * (1 if cases.count is None else cases.count)
            centred = np.nan_to_num(values - np.average(np.nan_to_num(values), weights=count))
            varies = np.nanmin(values) < np.nanmax(values)
            deviation = np.sqrt(np.average(centred**2, weights=count)) if varies else np.inf
            numbers[:, place] = centred / deviation
            columns.append(Column(name, deviation=deviation))
        design = Design.of(numbers)
        for control in (control for control in each if control.labels):
            design = design.beside(indicators(control.codes, len(control.labels)))
            columns += [Column(control.name, label, control.usual) for label in control.labels]
        return cls(each, design, columns)

    def require_distinct(self) -> None:
        products = self.design.products(np.ones(len(self.design.numbers)))
        names = np.array([column.name for column in self.columns])
        kept = independent(products)
        for name in (control.name for control in self.each):
            if not kept[names == name].any():
                other = self.most_like(products, np.flatnonzero(names == name)[-1])
                _refuse(name, f"follows from {other!r}, alone or with other controls")

    def most_like(self, products: Floats, column: int) -> str:
        """The control that makes up the most of a column that adds nothing."""
        return self.columns[
            1 + int(likeness(products, column)[1 : len(self.columns)].argmax())
        ].name

    def require_overlap(self, granted: Bools) -> None:
        """Refuse a control that gives the decision away."""
        if granted.all() or not granted.any():
            raise InputError("Every case has the same decision. Remove `controls`.")
        for control in self.each:
            kind = control.codes + 1
            if (values := control.numbers) is not None:
                for low, high in ((~granted, granted), (granted, ~granted)):
                    edge = np.fmax.reduce(values[low])
                    if edge <= np.fmin.reduce(values[high]):
                        kind = np.where(kind, 0, 1 + (values >= edge) + (values > edge))
                        break
            counts = np.array([np.bincount(kind, rows) for rows in (granted, ~granted)])
            if (counts @ (counts == 0).any(axis=0) >= _SETTLED * counts.sum(axis=1)).any():
                _refuse(
                    control.name,
                    "alone tells approvals from refusals, so it leaves no like cases to compare",
                    "Remove it. What only approved cases have, such as a rate, goes under `terms`.",
                )


def _refuse(name: str, fault: str, remedy: str = "Remove it from `controls`.") -> NoReturn:
    raise InputError(f"The control {name!r} {fault}. {remedy}")


@dataclass(frozen=True, eq=False)
class Model:
    """The logistic regression of the decision on the controls and on one attribute's groups."""

    cases: Record
    granted: Bools
    controls: Controls
    compared: Compared

    @cached_property
    def _regressors(self) -> tuple[Ints, Bools]:
        return self.compared.regressors()

    @cached_property
    def _sizes(self) -> Floats:
        return self.compared.sizes(self.cases, self._regressors[1])

    @cached_property
    def _rates(self) -> tuple[Floats, Floats]:
        """Each group's weighted number of cases, and its approval rate."""
        mass, members = mass_of(self.cases, self._regressors[1]), self.compared.members
        return mass @ members, divide((mass * self.granted) @ members, mass @ members)

    @cached_property
    def _uniform(self) -> Bools:
        """The groups whose decisions are all alike."""
        return np.isin(self._rates[1], (0, 1))

    @cached_property
    def _fit(self) -> Fit:
        """A uniform group gets half an approval and half a refusal more, as in Haldane's odds."""
        (others, among), members = self._regressors, self.compared.members
        added = members @ (self._uniform / (self._sizes + 1))
        unseen = members @ (self._uniform * divide(self._rates[0], self._sizes, empty=0))
        design = self.controls.design.beside(members[:, others])
        approved = self.granted + added * (0.5 - self.granted)
        fit = logistic(design, approved, self.cases, among, unseen)
        lost = np.flatnonzero(~fit.kept[self.controls.design.width :])
        if len(lost) and not self.compared.estimated:
            products = design.products(mass_of(self.cases, among))
            _refuse(
                self.controls.most_like(products, self.controls.design.width + lost[0]),
                f"gives away the groups of {self.compared.name!r}, so it would hide their gap",
            )
        return fit

    @cached_property
    def strength(self) -> Floats:
        """Each case's log odds of approval as a member of the reference."""
        design = self.controls.design
        return design.times(self._fit.coefficients[: design.width])

    def columns(self) -> dict[str, Any]:
        """Of audit.csv. The ratio's variance is the delta method's."""
        compared, fit, design = self.compared, self._fit, self.controls.design
        (others, among), members = self._regressors, compared.members.tocsc()
        mass, count = mass_of(self.cases, among), self.cases.count
        log_odds, variance, own, expected, spread = np.full((5, len(compared.groups)), np.nan)
        for place, group in enumerate(others, start=design.width):
            if not (compared.judged[group] and fit.finite[place]):
                continue
            log_odds[group], variance[group] = fit.known[place], fit.covariance[place, place]
            span = slice(*members.indptr[group : group + 2])
            rows = members.indices[span]
            share = mass[rows] * members.data[span] / self._rates[0][group]
            chances = expit(self.strength[rows] + np.array([[log_odds[group]], [0]]))
            own[group], expected[group] = means = chances @ share
            slopes = share * chances * (1 - chances) / means[:, None]
            gradient = np.zeros(len(fit.coefficients))
            gradient[: design.width] = design.take(rows).totals(slopes[0] - slopes[1])
            gradient[place] = slopes[0].sum()
            spread[group] = gradient @ fit.covariance @ gradient

        freedom = compared.freedom(self._sizes)
        odds = Estimates(log_odds, variance, freedom)
        with np.errstate(over="ignore"):
            odds_ratio = np.exp(odds.intervals)
            _, low, high = np.exp(Estimates(np.log(own / expected), spread, freedom).intervals)
        own = np.where(self._uniform, self._rates[1], own)
        ratio, n = own / expected, (among * (1 if count is None else count)) @ compared.members
        ends, shortfall = (np.minimum(low, ratio), np.maximum(high, ratio)), (expected - own) * n
        ratio[compared.reference] = odds_ratio[0, compared.reference] = 1
        shortfall[compared.reference] = 0
        return {
            **with_ends("odds_ratio", odds_ratio),
            **with_ends("controlled_ratio", np.array([ratio, *ends])),
            "controlled_shortfall": np.maximum(shortfall, 0).round(6),
            **compared.among_like_cases(ratio, odds.p),
        }

    def coefficients(self) -> pd.DataFrame:
        """In log odds, for one unit of a number. Not those of the labels of a few people."""
        compared, fit, (others, among) = self.compared, self._fit, self._regressors
        against, cases = compared.groups[compared.reference], self.cases
        groups = [Column(compared.name, compared.groups[k], against) for k in others]
        table = pd.DataFrame([*self.controls.columns, *groups])
        freedom = np.r_[
            np.full(self.controls.design.width, max(self._sizes.sum() - 1, 1)),
            compared.freedom(self._sizes)[others],
        ]
        found = Estimates(fit.known, fit.covariance.diagonal(), freedom).intervals
        marks, rows = self.controls.design.indicators, 1.0 * among
        if cases.person is None:
            people = (rows * (1 if cases.count is None else cases.count)) @ marks
        else:
            whose = indicators(np.where(among, cases.person, -1), cases.person.max() + 1)
            people = (whose.T @ marks > 0).sum(axis=0)
        numbers = np.arange(self.controls.design.numbers.shape[1]) > 0
        shown = fit.kept & np.r_[numbers, people >= FEWEST_ROWS, compared.judged[others]]
        return table.assign(**with_ends("coefficient", found / table["deviation"].to_numpy()))[
            shown
        ]
