"""How well a score tells good outcomes from bad."""

from collections.abc import Iterable

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.intervals import Interval, Z
from nashfair.measures.record import Record


def gini(samples: Iterable[Record]) -> Interval:
    """Of the probabilities, as a mean over samples of one record: 0 for chance, and 1 at best.

    The interval is DeLong's, with each person's influence summed over the samples that have them.
    """
    areas, influence = [], np.zeros(())
    for sample in samples:
        assert sample.batch
        assert sample.whole
        weight = sample.has_outcome * sample.counted * (1.0 if sample.mass is None else sample.mass)
        if weight @ sample.good and weight @ sample.bad:
            area, each = _area(sample.batch.probability, sample.good, weight)
            unit = sample.places if sample.person is None else sample.person
            influence = influence + np.bincount(np.asarray(unit), each, len(sample.whole))
            areas.append(area)
    if not areas:
        return Interval(np.nan, np.nan, np.nan)
    area, half = float(np.mean(areas)), Z * float(np.linalg.norm(influence)) / len(areas)
    return Interval(2 * area - 1, max(2 * (area - half) - 1, -1), min(2 * (area + half) - 1, 1))


def _area(score: Floats, good: Bools, weight: Floats) -> tuple[float, Floats]:
    """The chance that a good case outranks a bad one, and each case's influence on it."""
    level = np.unique(score, return_inverse=True)[1]
    share = weight / np.where(good, weight @ good, weight @ ~good)
    goods, bads = (np.bincount(level, share * rows) for rows in (good, ~good))
    right = np.where(
        good, (bads.cumsum() - bads / 2)[level], 1 - (goods.cumsum() - goods / 2)[level]
    )
    area = float((share * good) @ right)
    return area, share * (right - area)
