"""A column of text as labels or as identifiers, which compare however they are spelt."""

from collections import Counter
from collections.abc import Set
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Ints
from nashfair.tables import text


class Labels(NamedTuple):
    """A column of labels. Row i has `keys[codes[i]]`; `names` are the commonest spellings."""

    codes: Ints
    keys: list[str]
    names: list[str]

    @classmethod
    def of(cls, cells: "pd.Series[str]") -> "Labels":
        raw_codes, raw = pd.factorize(cells)
        spelt: dict[str, Counter[str]] = {}
        raw_keys = [text.label(cell) for cell in raw]
        for key, cell, count in zip(raw_keys, raw, np.bincount(raw_codes), strict=True):
            spelt.setdefault(key, Counter())[text.tidy(cell)] += count
        keys = sorted(spelt)
        position = {key: code for code, key in enumerate(keys)}
        codes = np.array([position[key] for key in raw_keys], dtype=np.intp)[raw_codes]
        return cls(codes, keys, [spelt[key].most_common(1)[0][0] for key in keys])

    def among(self, keys: Set[str]) -> Bools:
        return np.array([key in keys for key in self.keys], dtype=bool)[self.codes]


def compared(cells: "pd.Series[str]") -> "pd.Series[str]":
    """`text.label` of each cell. Only the cells that need more than lower case go to Python."""
    keys = cells.str.strip().str.lower().str.replace(r"^(-?[0-9]+)[.,]00?$", r"\1", regex=True)
    if (odd := keys.str.contains("[^ -~]|  ").to_numpy()).any():
        keys[odd] = cells[odd].map(text.label)
    return keys
