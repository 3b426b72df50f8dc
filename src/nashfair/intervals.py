"""95% intervals for a mean."""

from typing import NamedTuple

import numpy as np

from nashfair.arrays import Floats


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def mean_interval(values: Floats, overlap: float = 0) -> Interval:
    """Student's interval. With fewer than two values its ends are NaN.

    For values from resampled splits, `overlap` is test rows over training rows. It widens the
    interval by Nadeau and Bengio's (2003) correction, since such splits share their rows.
    """
    from scipy.special import stdtrit  # here, since `decide` runs without SciPy

    n = len(values)
    mean = float(values.mean()) if n else np.nan
    if n < 2:
        return Interval(mean, np.nan, np.nan)
    half = float(stdtrit(n - 1, 0.975) * np.sqrt((1 / n + overlap) * values.var(ddof=1)))
    return Interval(mean, mean - half, mean + half)
