"""Numbers as people write them: a decimal point or comma, thousands, a unit or per cent.

Settling a column's format looks at the whole column. Reading in a settled format looks at each cell
alone, so a row has the same value in any file.
"""

from collections.abc import Callable, Iterable, Set
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nashfair.arrays import Bools, Floats
from nashfair.tables.source import Format, Mark

#: With no more values than this, "1 year", "2 years" and "10+ years" are a scale of labels.
FEW_LABELS = 20
CURRENCIES = "$€£¥"

_AMBIGUOUS = "the mark could be for decimals or for thousands"
_SET_DECIMAL = 'Set `decimal: "."` or `decimal: ","`.'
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

    def __init__(self, cells: "pd.Series[str]", plain: Floats | None = None) -> None:
        self._plain = _plain(cells) if plain is None else plain
        self.cells = cells
        #: Cell i has the unit `units[unit_codes[i]]`, which is "" if it has none.
        self.unit_codes, self.units = np.zeros(len(cells), dtype=np.intp), [""]
        if self._plain is None and cells.str.contains("[^0-9.,eE+-]").any():
            self._split_units()
        #: By mark, once it has been tried. A decimal point reads all plain numbers.
        self._read = {} if self._plain is None else {".": np.ones(len(cells), dtype=bool)}

    def _split_units(self) -> None:
        codes, distinct = pd.factorize(self.cells)
        cells = pd.Series(distinct)
        if not cells.str.contains("[0-9]").any():  # labels, and the patterns are slow to compile
            return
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
        if mark not in self._read:
            self._read[mark] = self.cells.str.fullmatch(_pattern(mark)).to_numpy()
        return self._read[mark]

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


class CellError(Exception):
    """Some cells cannot be read. The table says which file and rows they are in."""

    def __init__(self, wrong: Bools, problem: str, remedy: str) -> None:
        self.wrong, self.problem, self.remedy = wrong, problem, remedy


class Written:
    """A column's cells: blank, stored as numbers by the file, or text that is to be parsed."""

    def __init__(self, cells: "pd.Series[str]", blanks: Set[str], typed: Bools) -> None:
        plain = _plain(cells)  # then there is no space to strip, and no word to fold
        cells = cells.str.strip() if plain is None else cells
        filled = ~(cells.str.lower() if plain is None else cells).isin(blanks).to_numpy()
        self.typed, self.text = filled & typed, filled & ~typed
        self.stored = cast(cells[self.typed])
        self.numerals = Numerals(cells, plain) if self.text.all() else Numerals(cells[self.text])

    @property
    def holds_numbers(self) -> bool:
        """Whether the column is meant as numbers, even if some of its cells are wrong."""
        numerals, numeric = self.numerals, self.numerals.numeric
        one_unit = numeric.all() and numerals.among(numerals.units[:1]).all()
        if not one_unit and numerals.cells[numeric].nunique() <= FEW_LABELS:
            numeric = numeric & numerals.wordless
        return bool(2 * numeric.sum() + len(self.stored) >= len(numeric))

    def require_numbers(self, remedy: str) -> None:
        if not (numeric := self.numerals.numeric).all():
            listed = "Correct it, or list it under `missing` if it means no value."
            self._refuse(~numeric, "not a number", f"{listed} {remedy}".strip())

    def unit(self, remedy: str) -> str:
        """The one unit of the column."""
        numerals = self.numerals
        counts = np.bincount(numerals.unit_codes, minlength=1)
        ranked = [numerals.units[code] for code in np.argsort(-counts, kind="stable")]
        signs = [unit for unit in ranked if unit in set(CURRENCIES)]
        unit = ranked[0] or (signs[0] if signs else "")
        if (other := ~self._in_unit(unit)).any():
            kinds = {"%": "per cent and plain numbers"} | dict.fromkeys(CURRENCIES, "currencies")
            mixed = next((kinds[unit] for unit in ranked if unit in kinds), "units")
            self._refuse(other, f"{mixed} are mixed", f"Write them all in one. {remedy}".strip())
        return unit

    def mark(
        self, given: str | None, beside: Callable[[], Set[Mark]], usual: str | None
    ) -> tuple[Mark | None, bool]:
        """The decimal mark, and whether a value rests on a guess at it.

        It is the one `given` in the study, the one that the cells show, the one that the columns
        `beside` it show, or the `usual` one of this kind of file.
        """
        numerals = self.numerals
        if given:
            mark: Mark = "." if given == "." else ","
            if not (read := numerals.reads(mark)).all():
                problem = f"not a number with the decimal mark {mark!r}"
                self._refuse(~read, problem, "Check `decimal`.")
            return mark, False
        if not numerals.marks:
            rarer = min(~numerals.reads("."), ~numerals.reads(","), key=np.sum)
            self._refuse(rarer, "decimal points and commas are mixed", "Use one of them.")
        if len(numerals.marks) == 1:
            return numerals.marks[0], False
        # Any mark in the column has three digits after it, as in 1.250.
        marked = numerals.having(".,")
        if len(others := beside()) == 1:
            return next(iter(others)), bool(marked.any())
        if not marked.any():
            return "." if (self.stored != self.stored.round()).any() else None, False
        if usual == "." and not numerals.having(",").any():
            return ".", True
        self._refuse(marked, _AMBIGUOUS, _SET_DECIMAL)

    def values(self, form: Format) -> Floats:
        """The column as numbers, with NaN where it is blank."""
        numerals = self.numerals
        fits = self._in_unit(form.unit) & (numerals.reads(form.decimal) if form.decimal else True)
        if not fits.all():
            problem = f"not written as in the study's table, which has {form}"
            self._refuse(~fits, problem + ", with no unit" * (not form.unit), "Write it that way.")
        parsed = numerals.values(form.decimal or ".")
        if form.decimal is None and (marked := numerals.having(".,")).any():
            if (doubtful := marked & numerals.reads(".") & numerals.reads(",")).any():
                remedy = f"{_SET_DECIMAL} Or write it with no mark for thousands and four decimals."
                self._refuse(doubtful, _AMBIGUOUS, remedy)
            parsed = np.where(numerals.reads("."), parsed, numerals.values(","))
        values = np.full(len(self.text), np.nan)
        values[self.typed], values[self.text] = self.stored, parsed
        if np.isinf(values).any():
            raise CellError(np.isinf(values), "the number is too large", "Correct it.")
        return values

    def _in_unit(self, unit: str) -> Bools:
        """A currency sign may be left out. A word may not, since 10 and 10k differ."""
        return self.numerals.among([unit, ""] if unit in set(CURRENCIES) else [unit])

    def _refuse(self, wrong_text: Bools, problem: str, remedy: str) -> NoReturn:
        wrong = self.text.copy()
        wrong[self.text] = wrong_text
        raise CellError(wrong, problem, remedy)
