"""Logistic and linear regression on a record's cases, robust to its weights and its persons."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import expit, stdtr, stdtrit

from nashfair.arrays import Bools, Floats, Ints, blocks, divide
from nashfair.measures.record import Record

#: A column adds nothing if those before it leave less than this share of its sum of squares.
_ALIASED = 1e-9
_MOST_STEPS = 100


class Design(NamedTuple):
    """A row for each case. Indicators come after the numbers, and take next to no room."""

    numbers: Floats
    indicators: csr_array

    @classmethod
    def of(cls, numbers: Floats) -> "Design":
        return cls(numbers, csr_array((len(numbers), 0)))

    @property
    def width(self) -> int:
        return int(self.numbers.shape[1] + self.indicators.shape[1])

    def beside(self, indicators: csr_array) -> "Design":
        return Design(self.numbers, hstack([self.indicators, indicators], format="csr"))

    def take(self, rows: Ints) -> "Design":
        return Design(self.numbers[rows], self.indicators[rows])

    def times(self, coefficients: Floats) -> Floats:
        first, rest = np.split(coefficients, [self.numbers.shape[1]])
        return self.numbers @ first + self.indicators @ rest

    def totals(self, weight: Floats) -> Floats:
        return np.r_[weight @ self.numbers, weight @ self.indicators]

    def products(self, weight: Floats) -> Floats:
        """The weighted sum of the products of each two columns."""
        numbers, marks = self.numbers, self.indicators
        scaled = np.repeat(weight, np.diff(marks.indptr)) * marks.data
        scaled = csr_array((scaled, marks.indices, marks.indptr), marks.shape).T
        own = sum((numbers[k].T * weight[k]) @ numbers[k] for k in blocks(len(numbers)))
        mixed = scaled @ numbers
        return np.block([[own, mixed.T], [mixed, (scaled @ marks).toarray()]])

    def spread(self, cases: Record, residual: Floats) -> Floats:
        """The covariance of the columns' totals of a residual. Each person is one draw."""
        each = residual * (1 if cases.weight is None else cases.weight)
        total = each if cases.count is None else each * cases.count
        if cases.person is None:
            return self.products(total * each)
        summed = csr_array((total, (cases.person, np.arange(len(cases)))))
        by_person = Design(summed @ self.numbers, summed @ self.indicators)
        return by_person.products(np.ones(summed.shape[0]))


class Fit(NamedTuple):
    coefficients: Floats
    covariance: Floats
    #: The columns that add something to those before them. The others' coefficients are 0.
    kept: Bools
    #: Those of them whose coefficient is finite. That of a label with no refusal is not.
    finite: Bools

    @property
    def known(self) -> Floats:
        return np.where(self.finite, self.coefficients, np.nan)


class Estimates(NamedTuple):
    """Figures with Student's distribution."""

    value: Floats
    variance: Floats
    freedom: Floats

    @property
    def error(self) -> Floats:
        return np.sqrt(np.maximum(self.variance, 0))

    @property
    def intervals(self) -> Floats:
        """The values, and the low and the high ends of their 95% intervals."""
        return self.value + np.outer([0, -1, 1], stdtrit(self.freedom, 0.975) * self.error)

    @property
    def p(self) -> Floats:
        """Two-sided, against 0. What is only rounding counts as 0."""
        return 2 * stdtr(self.freedom, -np.abs(self.value) / np.maximum(self.error, 1e-9))


def indicators(codes: Ints, width: int) -> csr_array:
    """A column for each code from 0 on. A negative code is in none."""
    marked = codes >= 0
    starts = np.r_[0, marked.cumsum()].astype(np.int32)
    places = codes[marked].astype(np.int32)
    return csr_array((np.ones(len(places)), places, starts), (len(codes), width))


def mass_of(cases: Record, among: Bools) -> Floats:
    return among * (1.0 if cases.mass is None else 1.0 * cases.mass)


def independent(products: Floats) -> Bools:
    """The columns that add something to those before them."""
    left, kept = products.copy(), np.zeros(len(products), dtype=bool)
    for k in range(len(left)):
        if left[k, k] > _ALIASED * products[k, k]:
            kept[k] = True
            left[k:, k:] -= np.outer(left[k:, k], left[k, k:] / left[k, k])
    return kept


def likeness(products: Floats, column: int) -> Floats:
    """For a column that adds nothing, how much of it each column before it makes up."""
    before = independent(products) & (np.arange(len(products)) < column)
    return np.abs(_inverse(products, before) @ products[column]) * np.sqrt(products.diagonal())


def least_squares(design: Design, values: Floats, cases: Record, among: Bools) -> Fit:
    mass, values = mass_of(cases, among), np.where(among, values, 0)
    kept = independent(products := design.products(mass))
    inverse = _inverse(products, kept)
    coefficients = inverse @ design.totals(mass * values)
    spread = design.spread(cases, among * (values - design.times(coefficients)))
    return Fit(coefficients, _sandwich(inverse, spread, cases, among, kept), kept, kept)


def logistic(design: Design, approved: Floats, cases: Record, among: Bools, unseen: Floats) -> Fit:
    """By Newton's method. The first column is the constant.

    Rows that show no variance of their own get the model's, times their value in `unseen`.
    """
    mass, coefficients = mass_of(cases, among), np.zeros(design.width)
    rate = mass @ approved / mass.sum()
    coefficients[0] = np.log(rate / (1 - rate))

    def predicted(coefficients: Floats) -> tuple[Floats, float]:
        chance = expit(log_odds := design.times(coefficients))
        loss = np.maximum(log_odds, 0) - np.log(np.maximum(chance, 1 - chance))
        return chance, float(mass @ (loss - approved * log_odds))

    chance, loss = predicted(coefficients)
    kept = independent(products := design.products(mass * chance * (1 - chance)))
    for _ in range(_MOST_STEPS):
        inverse, slope = _inverse(products, kept), design.totals(mass * (approved - chance))
        step = inverse @ slope
        if step @ slope < 1e-12 * mass.sum():
            break
        while (tried := predicted(coefficients + step))[1] > loss + 1e-13 * mass.sum():
            step /= 2
        coefficients, (chance, loss) = coefficients + step, tried
        products = design.products(mass * chance * (1 - chance))
    residual = among * (approved - chance)
    spread = design.spread(cases, residual)
    if unseen.any():
        spread += design.products(unseen * mass * chance * (1 - chance))
    # An infinite coefficient still moves when the likelihood has stopped.
    finite = kept & (np.abs(step) < 0.01) & (np.abs(residual).max() > 1e-3)
    return Fit(coefficients + step, _sandwich(inverse, spread, cases, among, kept), kept, finite)


def _inverse(products: Floats, kept: Bools) -> Floats:
    """Of the columns that are kept, and 0 elsewhere."""
    scale = kept * divide(1, np.sqrt(products.diagonal()), empty=0)
    scales = np.outer(scale, scale)
    return scales * np.linalg.inv(scales * products + np.diag(np.where(kept, 1e-14, 1)))


def _sandwich(inverse: Floats, spread: Floats, cases: Record, among: Bools, kept: Bools) -> Floats:
    n = among.sum() if cases.count is None else cases.count @ among
    return inverse @ spread @ inverse * (n / (n - kept.sum()) if n > kept.sum() else np.nan)
