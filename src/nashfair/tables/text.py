"""When two pieces of typed text mean the same. A label is a cell's text taken as a category."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Set
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Ints

#: How spreadsheets, R and SQL write "no value", once folded.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?", "-", "."})

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")


def tidy(text: str) -> str:
    """The text without stray or invisible spaces."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def fold(text: str) -> str:
    """The text as it is compared: tidy, and without letter case or full-width forms."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


#: Names are few, and are compared again and again.
_fold_name = lru_cache(maxsize=10_000)(fold)


def name_among(name: str, names: Iterable[str]) -> str | None:
    """The name as it is spelt among these, if it is one of them."""
    folded = fold(name)
    return next((other for other in names if _fold_name(other) == folded), None)


def label(text: str) -> str:
    """A label as it is compared: folded, and with 1.0 the same as 1.

    >>> label("  Paid   BACK "), label("1.0"), label("01")
    ('paid back', '1', '01')
    """
    folded = fold(text)
    whole = _WHOLE_NUMBER.fullmatch(folded)
    return whole[1] if whole else folded


def spellings(*values: object) -> set[str]:
    """The labels that config values stand for. YAML turns an unquoted yes or no into a bool."""
    found = set()
    for value in values:
        if isinstance(value, bool):
            found |= {"true", "yes", "on", "1"} if value else {"false", "no", "off", "0"}
        else:
            found.add(label(str(value)))
    return found


class Labels(NamedTuple):
    """A column of labels. Row i has `keys[codes[i]]`; `names` are the commonest spellings."""

    codes: Ints
    keys: list[str]
    names: list[str]

    @classmethod
    def of(cls, cells: "pd.Series[str]") -> "Labels":
        raw_codes, raw = pd.factorize(cells)
        seen: dict[str, Counter[str]] = {}
        raw_keys = [label(cell) for cell in raw]
        for key, cell, count in zip(raw_keys, raw, np.bincount(raw_codes), strict=True):
            seen.setdefault(key, Counter())[tidy(cell)] += count
        keys = sorted(seen)
        position = {key: code for code, key in enumerate(keys)}
        codes = np.array([position[key] for key in raw_keys], dtype=np.intp)[raw_codes]
        return cls(codes, keys, [seen[key].most_common(1)[0][0] for key in keys])

    def among(self, keys: Set[str]) -> Bools:
        return np.array([key in keys for key in self.keys], dtype=bool)[self.codes]


def compared(cells: "pd.Series[str]") -> "pd.Series[str]":
    """`label` of each cell. Only the cells that need more than lower case go to Python."""
    keys = cells.str.strip().str.lower().str.replace(r"^(-?[0-9]+)[.,]00?$", r"\1", regex=True)
    if (odd := keys.str.contains("[^ -~]|  ").to_numpy()).any():
        keys[odd] = cells[odd].map(label)
    return keys
