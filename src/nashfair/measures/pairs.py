"""How far apart some groups' rates surely are.

Among many groups, some pair is far apart by chance, so the lowest ratio of any resample is too low
and its largest gap too large. Here each pair has its own bound, by Zou and Donner's method, and the
chance of error is shared among the k²/4 pairs that can be the worst at once.

`rates` has the estimates, the low ends and the high ends of 95% intervals, each by group.
"""

from statistics import NormalDist

import numpy as np

from nashfair.arrays import Floats

#: The chance that one end of a 95% interval is passed.
TAIL = 0.025


def widened(intervals: Floats, tail: float) -> Floats:
    """From 95% intervals, as a normal one would widen. Resamples are too few to reach so far."""
    z, estimate = NormalDist().inv_cdf, intervals[0]
    return estimate + (intervals - estimate) * z(tail) / z(TAIL)


@np.errstate(divide="ignore", invalid="ignore")  # a rate that may be 0 bounds no ratio
def highest_ratios(rates: Floats, tail: float = TAIL) -> Floats:
    """For each group, the most that its rate can be of the highest."""
    rate, low, high = _shared(rates, tail)
    both, bottom = np.outer(rate, rate), low * (2 * rate - low)
    ratios = (both + np.sqrt(both**2 - np.outer(high * (2 * rate - high), bottom))) / bottom
    return np.fmin.reduce(ratios, axis=1, initial=1)


def lowest_gap(rates: Floats, tail: float = TAIL) -> float:
    """The least that the highest rate can be above the lowest."""
    rate, low, high = _shared(rates, tail)
    gaps = np.subtract.outer(rate, rate) - np.hypot.outer(rate - low, high - rate)
    return float(gaps.max(initial=0))


def _shared(rates: Floats, tail: float) -> Floats:
    return widened(rates, tail / (rates.shape[1] ** 2 // 4)).clip(0, 1)
