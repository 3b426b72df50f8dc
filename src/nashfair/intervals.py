"""95% intervals for a mean."""

from collections.abc import Iterator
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


def by_epoch(values: Floats) -> Iterator[dict[str, float]]:
    """For each epoch: the mean, its 95% interval, and the range of the middle 80% of runs."""
    for epoch, column in enumerate(values.T):
        if (defined := column[~np.isnan(column)]).size:
            mean, low, high = mean_interval(defined)
            run_low, run_high = np.quantile(defined, [0.1, 0.9])
            yield {
                "epoch": epoch,
                "mean": mean,
                "ci_low": low,
                "ci_high": high,
                "run_low": run_low,
                "run_high": run_high,
            }
