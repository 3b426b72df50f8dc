"""Keeping any one row's values out of what is stored and shown."""

import math
from collections.abc import Callable

import numpy as np

from nashfair.arrays import Floats

#: A label, a value or a rate is stored only if it is that of at least so many rows.
FEWEST_ROWS = 5


def coarse(value: float, scale: float, rounding: Callable[[float], float] = round) -> float:
    """The value, rounded at the place of the second digit of `scale`.

    >>> coarse(124_621.64, scale=30_000), coarse(2019.37, scale=3), coarse(0.71, 1, math.ceil)
    (125000.0, 2019.4, 0.8)
    """
    if not 0 < scale < math.inf:
        return float(value)
    place = math.floor(math.log10(scale)) - 1
    return float(f"{rounding(round(value / 10.0**place, 6)):.0f}e{place}") + 0.0


def between(low: float, high: float) -> float:
    """A number with few digits that lies strictly between two others.

    >>> between(0.56238, 0.5631), between(-3, 40)
    (0.5627, 20.0)
    """
    return coarse((low + high) / 2, 5 * (high - low))


def run_starts(values: Floats) -> Floats:
    """Cut the values, in order, into short runs of at least `FEWEST_ROWS` rows.

    Gives the lowest value of each. Equal values stay together.

    >>> run_starts(np.repeat([1.0, 2, 3, 4, 5], [5, 2, 5, 6, 1])).tolist()
    [1.0, 2.0, 4.0]
    """
    ordered = np.sort(values)
    starts = np.unique(np.searchsorted(ordered, ordered[::FEWEST_ROWS]))
    after_a_full_run = np.diff(starts, prepend=-FEWEST_ROWS) >= FEWEST_ROWS
    return ordered[starts[after_a_full_run & (starts <= max(len(values) - FEWEST_ROWS, 0))]]
