"""Training and test rows, stratified by outcome and group."""

import numpy as np

from nashfair.arrays import Bools, Ints
from nashfair.randomness import Stream


def draw_split(strata: Ints, test_share: float, seed: int, index: int) -> Bools:
    """Which rows are test rows. A split depends on its index, not on how many there are.

    Every stratum keeps a training row, so the test rows have no group that the fit has not seen.
    """
    rng = Stream.SPLIT.generator(seed, index)
    sizes = np.bincount(strata)
    quota = np.floor(test_share * sizes).astype(int)
    owed = np.where(quota < sizes - 1, test_share * sizes - quota, -1)
    places = int(np.ceil(round(test_share * len(strata), 6))) - quota.sum()
    neediest = np.lexsort((rng.random(len(sizes)), -owed))[:places]
    quota[neediest] += owed[neediest] >= 0
    return shuffled_rank(strata, rng) < quota[strata]


def shuffled_rank(strata: Ints, rng: np.random.Generator) -> Ints:
    """Each row's place, from 0, in a random order of its stratum."""
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order].astype(np.int16), kind="stable")]
    sizes = np.bincount(strata)
    rank = np.empty(len(strata), dtype=np.intp)
    rank[order] = np.arange(len(strata)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return rank
