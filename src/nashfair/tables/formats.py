"""Settling the format of a column of numbers, and reading a column in a settled format.

Settling looks at the whole column. Reading looks at each cell alone, so a row has the same value
in any file.
"""

from collections.abc import Callable, Set
from typing import NoReturn

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats
from nashfair.tables.numbers import CURRENCIES, Mark, Numerals, cast
from nashfair.tables.source import Format

#: With no more values than this, "1 year", "2 years" and "10+ years" are a scale of labels.
FEW_LABELS = 20

_AMBIGUOUS = "the mark could be for decimals or for thousands"
_SET_DECIMAL = 'Set `decimal: "."` or `decimal: ","` in the study.'


class CellError(Exception):
    """Some cells cannot be read. The table says which file and rows they are in."""

    def __init__(self, wrong: Bools, problem: str, remedy: str) -> None:
        self.wrong, self.problem, self.remedy = wrong, problem, remedy


class Written:
    """A column's cells: blank, stored as numbers by the file, or text that is to be parsed."""

    def __init__(self, cells: "pd.Series[str]", blanks: Set[str], typed: Bools) -> None:
        cells = cells.str.strip()
        filled = ~cells.str.lower().isin(blanks).to_numpy()
        self.typed, self.text = filled & typed, filled & ~typed
        self.stored = cast(cells[self.typed])
        self.numerals = Numerals(cells if self.text.all() else cells[self.text])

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
                self._refuse(~read, problem, "Check the key `decimal`.")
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
