"""95% intervals for a mean, and how many cases a rate is worth."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints, divide

#: The normal quantile of a 95% interval.
Z = 1.959963984540054


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        """
        >>> print(Interval(3122.4, 2964.2, 3284.9), Interval(0.40912, 0.364, 0.4581))
        3,122 (2,964 to 3,285) 0.409 (0.364 to 0.458)
        """
        return "{} ({} to {})".format(*map(figure, self))


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 9):z.3g}"


def effective_size(
    hits: Floats | Bools,
    group: Ints,
    groups: int,
    count: Floats | Ints,
    weight: Floats | None,
    person: Ints | None,
) -> Floats:
    """For each group, how many unrelated cases of equal weight would give its rate as precisely.

    That is Korn and Graubard's size, from the linearised variance of a weighted mean, summed by
    person. It holds when the weights depend on the `hits`, which may be chances. It is at most the
    number of cases. A group whose hits are all alike shows no variance, and gets Kish's size.
    """
    cases = np.bincount(group, count, groups)
    if weight is None and person is None:
        return cases.astype(float)
    each = np.ones(len(group)) if weight is None else weight
    total = np.bincount(group, count * each, groups)
    rate = divide(np.bincount(group, count * each * hits, groups), total, empty=0)
    spread = divide(np.bincount(group, count * each * (hits - rate[group]) ** 2, groups), total)
    varies = spread > 1e-12
    residual = each * np.where(varies[group], hits - rate[group], 1)
    if person is None:
        squares = np.bincount(group, count * residual**2, groups)
    else:
        pairs, unit = np.unique(person * groups + group, return_inverse=True)
        squares = np.bincount(pairs % groups, np.bincount(unit, count * residual) ** 2, groups)
    size = divide(np.where(varies, spread, 1) * total**2, squares, empty=np.inf)
    return np.minimum(size, cases)


def cases_worth(weight: Floats | None, person: Ints | None, cases: int) -> float:
    """Kish's effective number of cases, if those of one person are taken to be alike."""
    each = weight if person is None else np.bincount(person, weight)
    return cases if each is None else float(each.sum() ** 2 / (each @ each))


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
