"""Codes in a column of numbers, such as an age of 8888 for "not asked"."""

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.privacy import FEWEST_ROWS

#: More repeated values than this on one side are a cluster of amounts.
_MOST_CODES = 10
#: A far gap is longer than this share of the way to it, and than this many steps on that way.
_FAR_SHARE, _FAR_STEPS = 2 / 3, 20


def codes_among(values: Floats) -> tuple[float, ...]:
    """The repeated values that lie far outside the rest, in order.

    >>> codes_among(np.r_[18:70, [8888] * 5, [-99] * 5, 500])
    (-99.0, 8888.0)
    """
    values = np.sort(values[np.isfinite(values)].astype(float, copy=False))
    if not (values[FEWEST_ROWS - 1 :] == values[: 1 - FEWEST_ROWS]).any():
        return ()
    levels, counts = np.unique(values, return_counts=True)
    repeated = counts >= FEWEST_ROWS
    sides = _beyond_a_gap(-levels[::-1])[::-1], _beyond_a_gap(levels)
    found = (levels[side & repeated].tolist() for side in sides)
    return tuple(code for codes in found if len(codes) <= _MOST_CODES for code in codes)


def _beyond_a_gap(levels: Floats) -> Bools:
    """Which of the sorted levels lie past the first far gap in their upper half.

    The way to a gap is measured from the lower quartile. Amounts such as wealth thin out by
    ratios, so among positive levels the gap's ratio must also exceed the root of the ratio of its
    lower edge to the middle level.
    """
    quartile, middle = len(levels) // 4, (len(levels) - 1) // 2
    at = np.arange(max(middle, quartile + 1), len(levels) - 1)
    if not at.size:
        return np.zeros(len(levels), dtype=bool)
    edge, following = levels[at], levels[at + 1]
    share = np.maximum(_FAR_SHARE, _FAR_STEPS / (at - quartile))
    far = following - edge > share * (edge - levels[quartile])
    if levels[quartile] > 0:
        far &= following / edge > np.sqrt(edge / levels[middle])
    return levels > edge[far].min(initial=np.inf)
