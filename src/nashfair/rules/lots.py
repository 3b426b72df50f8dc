"""Lots that follow the case, whatever its place in a file and whatever else the file holds."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nashfair.arrays import Floats

#: A case's identity, as a hash. Stored rules depend on these functions: never change their values.
Keys = NDArray[np.uint64]


def hashed(values: NDArray[Any]) -> Keys:
    """Of numbers, or of an object array of strings."""
    return pd.util.hash_array(values, categorize=False)


def joined(parts: Iterable[Keys]) -> Keys:
    """One key from several, in order."""
    keys = np.zeros(1, dtype=np.uint64)
    for part in parts:
        keys = hashed(keys + part + np.uint64(1))
    return keys


def numbered(keys: Keys) -> Keys:
    """Equal cases told apart by their occurrence, so that they do not all share one lot."""
    occurrence: Any = np.zeros_like(keys)
    ordered = np.sort(keys)
    if (ordered[1:] == ordered[:-1]).any():
        occurrence = pd.Series(keys).groupby(keys, sort=False).cumcount().to_numpy(np.uint64)
    return joined([keys, occurrence])


def lots(keys: Keys, seed: int) -> Floats:
    """A uniform draw from [0, 1) for each key."""
    salt: Any = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return (joined([salt, keys]) >> np.uint64(11)) / 2.0**53
