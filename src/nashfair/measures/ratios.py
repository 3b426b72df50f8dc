"""Intervals and tests for rates and their ratios, from counts."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from nashfair.arrays import Floats, Ints, divide
from nashfair.intervals import Z


class Counts(NamedTuple):
    """So many `hits` of `n` cases. With sampling weights they are not whole numbers."""

    hits: Floats
    n: Floats

    @property
    def rate(self) -> Floats:
        return divide(self.hits, self.n)

    def at(self, places: int | Ints) -> "Counts":
        return Counts(self.hits[places], self.n[places])

    def resized(self, n: Floats) -> "Counts":
        """The same rates, over `n` cases."""
        return Counts(np.minimum(self.hits * divide(n, self.n, empty=0), n), n)


def clopper_pearson(counts: Counts) -> tuple[Floats, Floats]:
    hits, n = counts
    low = np.where(hits > 0, betaincinv(hits, n - hits + 1, 0.025), 0)
    return low, np.where(hits < n, betaincinv(hits + 1, n - hits, 0.975), 1)


def koopman(own: Counts, other: Counts) -> tuple[Floats, Floats]:
    """The 95% interval of `own` rate over the `other`: the ratios that a score test accepts.

    >>> np.round(koopman(Counts(36, 40), Counts(16, 80)), 2).tolist()  # Koopman's (1984) example
    [2.94, 7.15]
    """

    def score(ratio: Floats) -> Floats:
        """It falls as the ratio rises. `p` is the other's likeliest rate under that ratio."""
        a, c = ratio * (own.n + other.n), own.hits + other.hits
        b = ratio * (own.n + other.hits) + own.hits + other.n
        p = 2 * c / (b + np.sqrt(np.maximum(b**2 - 4 * a * c, 0)))
        variance = ratio * p * ((1 - ratio * p) / own.n + ratio * (1 - p) / other.n)
        return (own.rate - ratio * other.rate) / np.sqrt(np.maximum(variance, 0))

    def crossing(level: float) -> Floats:
        log_ratio = np.zeros(np.shape(own.n))
        for step in 16 / 2 ** np.arange(50):
            log_ratio += np.where(score(np.exp(log_ratio)) > level, step, -step)
        return np.exp(log_ratio)

    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = np.where(own.hits > 0, crossing(Z), 0), crossing(-Z)
    defined = np.where((other.hits > 0) & (own.n > 0), 1, np.nan)
    return defined * low, defined * high


def fisher(own: Counts, other: Counts) -> float:
    """The two-sided p-value of Fisher's exact test of two rates, with the counts rounded.

    >>> round(fisher(Counts(12, 40), Counts(48, 80)), 6)
    0.003409
    """
    seen, n, others, m = (round(float(count)) for count in (*own, *other))
    hits, total = seen + others, n + m
    if not (n and m):
        return 1
    # Further from its mean, a count has a chance that is too small for a float.
    mean = n * hits / total
    reach = 200 + 40 * math.sqrt(mean * m * (total - hits)) / total
    first, last = max(0, hits - m, int(mean - reach)), min(n, hits, int(mean + reach))
    if not first <= seen <= last:
        return 0
    k = np.arange(first, last, dtype=float)
    logs = np.r_[0, np.log((n - k) * (hits - k) / ((k + 1) * (m - hits + k + 1))).cumsum()]
    chances, no_likelier = np.exp(logs - logs.max()), logs <= logs[seen - first] + 1e-7
    return float(chances[no_likelier].sum() / chances.sum())


def holm(p: Floats, tests: int) -> Floats:
    """Holm's corrected p-values, for some of so many `tests`. The rest count as having p = 1.

    >>> holm(np.array([0.04, 0.01, 0.03]), tests=3).tolist()
    [0.06, 0.03, 0.06]
    """
    order, corrected = np.argsort(p), np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * (tests - np.arange(len(p))))
    return np.minimum(corrected, 1)


def mantel_haenszel(own: Counts, other: Counts) -> tuple[float, float]:
    """The ratio of two rates within strata, and Greenland and Robins's variance of its log."""
    (a, n), (b, m) = own, other
    total = n + m
    top, bottom = np.sum(a * m / total), np.sum(b * n / total)
    spread = np.sum((n * m * (a + b) - a * b * total) / total**2)
    return float(divide(top, bottom)), float(divide(max(spread, 0), top * bottom))


def cochran(own: Counts, other: Counts, cases: Floats) -> float:
    """The two-sided p-value of Cochran, Mantel and Haenszel, for strata of so many `cases`."""
    (a, n), (b, m) = own, other
    rate = (a + b) / (n + m)
    variance = np.sum(n * m / (n + m) * rate * (1 - rate) * cases / (cases - 1))
    return math.erfc(abs(np.sum(a - n * rate)) / math.sqrt(2 * variance)) if variance > 0 else 1


def around(ratio: Floats, variance: Floats) -> Floats:
    """Ratios whose logarithms have this variance, and the ends of their 95% intervals."""
    factor = np.exp(Z * np.sqrt(variance))
    return np.array([ratio, ratio / factor, ratio * factor])
