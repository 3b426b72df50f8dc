"""Numbers as people write them: a decimal point or comma, thousands, a unit or per cent."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nashfair.arrays import Bools, Floats

Mark = Literal[".", ","]

CURRENCIES = "$€£¥"
_OTHER: dict[Mark, Mark] = {".": ",", ",": "."}
#: A word before a number is a unit only if it is short and set apart: not in A11 or Region 3.
_BEFORE = r"^([+−-]?)(?:\pL{0,3}\p{Sc}|\pL{1,3}[.\pZ])\pZ*"
_AFTER = r"\pZ*(?:%|[\pL\p{Sc}°][\pL\p{Sc}²³/. ]*)$"


def _pattern(mark: Mark) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{_OTHER[mark]} '][0-9]{{3}})+)"
    return rf"[+-]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"


def cast(cells: "pd.Series[str]") -> Floats:
    """Numbers as a program writes them."""
    return pa.array(cells, pa.large_string()).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _plain(cells: "pd.Series[str]") -> Floats | None:
    try:
        cast(cells.head(100))  # Arrow is slow to fail on a long column
        values = cast(cells)
    except pa.ArrowInvalid:
        return None
    return values if np.isfinite(values).all() else None


def _without(cells: "pd.Series[str]", pattern: str, keep: str = "") -> "pd.Series[str]":
    """Arrow's regular expressions, unlike Python's, know Unicode's letters and currency signs."""
    replaced = pc.replace_substring_regex(pa.array(cells, pa.large_string()), pattern, keep)
    return pd.Series(replaced, dtype="str")


class Numerals:
    """The filled cells of a column, their units, and which of them each decimal mark can read."""

    def __init__(self, cells: "pd.Series[str]") -> None:
        self._plain = _plain(cells)
        self.cells = cells
        #: Cell i has the unit `units[unit_codes[i]]`, which is "" if it has none.
        self.unit_codes, self.units = np.zeros(len(cells), dtype=np.intp), [""]
        if self._plain is None and cells.str.contains("[^0-9.,eE+-]").any():
            self._split_units()

    def _split_units(self) -> None:
        codes, distinct = pd.factorize(self.cells)
        cells = pd.Series(distinct)
        digits = _without(_without(cells, _AFTER), _BEFORE, keep=r"\1")
        around = _without(cells, "[0-9](?:.*[0-9])?").str.strip("+−-., \u00a0\u2009\u202f")
        unit_codes, units = pd.factorize(around)
        self.unit_codes, self.units = unit_codes[codes], list(units)
        digits = _without(digits.str.replace("−", "-"), "[\u00a0\u2009\u202f’]", keep=" ")
        self.cells = digits.iloc[codes]
        self._plain = _plain(self.cells)

    def among(self, units: Iterable[str]) -> Bools:
        """The cells that have one of these units, in any letter case."""
        folded = {unit.casefold() for unit in units}
        return np.array([unit.casefold() in folded for unit in self.units])[self.unit_codes]

    def reads(self, mark: Mark) -> Bools:
        """The cells that are numbers, of any unit, under this decimal mark."""
        return self._with_point if mark == "." else self._with_comma

    @cached_property
    def _with_point(self) -> Bools:
        if self._plain is not None:
            return np.ones(len(self.cells), dtype=bool)
        return self.cells.str.fullmatch(_pattern(".")).to_numpy()

    @cached_property
    def _with_comma(self) -> Bools:
        return self.cells.str.fullmatch(_pattern(",")).to_numpy()

    @cached_property
    def wordless(self) -> Bools:
        return self.among(["", "%", *CURRENCIES])

    @property
    def readable(self) -> dict[str, Bools]:
        """By decimal mark, the cells whose value is all that they say: no word goes with it."""
        return {mark: self.reads(mark) & self.wordless for mark in _OTHER}

    @property
    def numeric(self) -> Bools:
        """The cells that are numbers under either mark."""
        return point if (point := self.reads(".")).all() else point | self.reads(",")

    @property
    def marks(self) -> list[Mark]:
        """The decimal marks that read every cell."""
        return [mark for mark in _OTHER if self.reads(mark).all()]

    def having(self, marks: Iterable[str]) -> Bools:
        return self.cells.str.contains(f"[{''.join(marks)}]").to_numpy()

    def values(self, mark: str) -> Floats:
        """The value of each cell, and NaN for one that the mark cannot read."""
        percent = self.among("%")
        if mark == "." and self._plain is not None and not percent.any():
            return self._plain
        point = mark == "."
        plain = self.cells.where(self.reads("." if point else ","))
        plain = plain.str.replace("[, ']" if point else "[. ']", "", regex=True)
        plain = plain.str.replace(mark, ".")
        if not percent.any():
            return cast(plain)
        exponent = self.having("eE")
        # In the text, so that 7.3% is the very float that 0.073 is.
        numbers = cast(plain.mask(percent & ~exponent, plain + "e-2"))
        return np.where(percent & exponent, numbers / 100, numbers)
