"""A user's table as text, from which columns are taken as numbers or labels.

Every complaint names the file, the column and the rows, numbered as an editor shows them.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, Rows
from nashfair.errors import InputError, listing, suggestion
from nashfair.tables import text
from nashfair.tables.numbers import Numerals

Label = str | float | int | bool


@dataclass(frozen=True)
class Format:
    """How a column was read, and so how it is read in every later file."""

    kind: Literal["number", "label"]


@dataclass(frozen=True)
class Source:
    """A file, and what the file cannot say about itself."""

    path: str
    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None
    #: Further ways in which this file writes "no value".
    missing: tuple[Label, ...] = ()
    missing_by_column: dict[str, tuple[Label, ...]] = field(default_factory=dict)
    #: Columns that are worked out from others, and the column that identifies a case.
    derived: dict[str, str | float] = field(default_factory=dict)
    id: str | None = None
    #: By column, as settled on the study's own table.
    formats: dict[str, Format] = field(default_factory=dict)

    def needs(self, wanted: Collection[str]) -> set[str]:
        """The words that may name a column of the file that these columns depend on."""
        return set(wanted)

    @property
    def blanks(self) -> frozenset[str]:
        return text.MISSING.union(*map(text.spellings, self.missing))

    @property
    def codes(self) -> Floats:
        """The numbers among `missing`, which mean no value however they are written."""
        words = pd.Series([str(value) for value in self.missing], dtype=str)
        return pd.to_numeric(words, errors="coerce").dropna().to_numpy(dtype=float)


class Labels(NamedTuple):
    """A column of labels. Row i has `keys[codes[i]]`; `names` are the commonest spellings."""

    codes: Ints
    keys: list[str]
    names: list[str]

    def among(self, keys: frozenset[str] | set[str]) -> Bools:
        return np.array([key in keys for key in self.keys], dtype=bool)[self.codes]


@dataclass(frozen=True, eq=False)
class Table:
    source: Source
    #: The header and cells as written, indexed by row number.
    cells: pd.DataFrame
    #: The decimal mark that the file's format implies, if it implies one.
    usual_decimal: str | None
    #: What was passed over in reading, for the report.
    notes: tuple[str, ...] = ()
    #: The folded names of the columns that the study may use.
    wanted: frozenset[str] = frozenset()
    #: By a column's position, which cells the file stores as numbers. Their text has a decimal point.
    typed: dict[int, "pd.Series[bool]"] = field(default_factory=dict)

    @property
    def formats(self) -> dict[str, Format]:
        """Of the columns that have been read so far."""
        return self.source.formats

    @property
    def cautions(self) -> list[str]:
        """What a reader must check about the columns and labels that have been read so far."""
        return []

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def rows(self) -> Ints:
        return self.cells.index.to_numpy()

    def take(self, rows: Rows) -> "Table":
        return replace(self, cells=self.cells.iloc[rows])

    def has(self, name: str) -> bool:
        return text.fold(name) in map(text.fold, self.cells.columns)

    def column(self, name: str) -> "pd.Series[str]":
        header = list(self.cells.columns)
        found = [k for k, cell in enumerate(header) if text.fold(cell) == text.fold(name)]
        if not found:
            known = [text.tidy(cell) for cell in header if cell.strip()]
            raise InputError(
                f"{self.source.path} has no column {name!r}. {suggestion(name, known)}"
            )
        if len(found) > 1:
            raise InputError(
                f"{self.source.path} repeats the header {name!r}, in columns "
                f"{listing([k + 1 for k in found])}. Rename or delete all but one."
            )
        return self.cells.iloc[:, found[0]]

    def refuse(self, name: str, wrong: Bools, problem: str, remedy: str) -> NoReturn:
        """Stop, naming the rows of a column where `wrong` holds and what they contain."""
        values = listing([repr(cell) for cell in self.column(name)[wrong].unique()], most=3)
        raise InputError(
            f"{self.source.path}, column {name!r}, {rows_named(self.rows[wrong])}: "
            f"{problem} ({values}). {remedy}"
        )

    def labels(self, name: str) -> Labels:
        raw_codes, raw = pd.factorize(self.column(name))
        spelt: dict[str, Counter[str]] = {}
        raw_keys = [text.label(cell) for cell in raw]
        for key, cell, count in zip(raw_keys, raw, np.bincount(raw_codes), strict=True):
            spelt.setdefault(key, Counter())[text.tidy(cell)] += count
        keys = sorted(spelt)
        position = {key: code for code, key in enumerate(keys)}
        codes = np.array([position[key] for key in raw_keys], dtype=np.intp)[raw_codes]
        return Labels(codes, keys, [spelt[key].most_common(1)[0][0] for key in keys])

    def blank(self, name: str) -> Bools:
        column = self.column(name)
        if self.source.codes.size and self._numerals(column).numeric.all():
            return np.isnan(self.numbers(name))
        return self._blank(column)

    def mostly_numbers(self, name: str) -> bool:
        numeric = self._numerals(self.column(name)).numeric
        return bool(2 * numeric.sum() >= numeric.size)

    def numbers(self, name: str, *, remedy: str = "") -> Floats:
        """The column as numbers, with NaN where it is blank."""
        filled = ~self._blank(self.column(name))
        part = self.take(filled) if not filled.all() else self
        numerals = Numerals(part.column(name).str.strip())
        if not numerals.numeric.all():
            part.refuse(
                name,
                ~numerals.numeric,
                "not a number",
                f"Correct it, or list it under `missing` if it means no value. {remedy}".strip(),
            )
        if numerals.percent.any() and not numerals.percent.all():
            rarer = numerals.percent == (numerals.percent.mean() < 0.5)
            part.refuse(name, rarer, "per cent and plain numbers are mixed", "Use one form.")
        if len(numerals.currencies) > 1:
            signed = part.column(name).str.contains(min(numerals.currencies), regex=False)
            part.refuse(name, signed.to_numpy(), "currencies are mixed", "Convert them to one.")
        values = np.full(len(self), np.nan)
        values[filled] = numerals.values(part._decimal_mark(name, numerals))
        if np.isinf(values).any():
            self.refuse(name, np.isinf(values), "the number is too large", "Correct it.")
        return np.where(np.isin(values, self.source.codes), np.nan, values)

    def _numerals(self, column: "pd.Series[str]") -> Numerals:
        return Numerals(column[~self._blank(column)].str.strip())

    def _blank(self, column: "pd.Series[str]") -> Bools:
        return column.str.strip().str.lower().isin(self.source.blanks).to_numpy()

    def _decimal_mark(self, name: str, numerals: Numerals) -> str:
        if mark := self.source.decimal:
            if mark not in numerals.marks:
                problem = f"not a number with the decimal mark {mark!r}"
                self.refuse(name, ~numerals.readable[mark], problem, "Check the key `decimal`.")
            return mark
        if not numerals.marks:
            rarer = min((~readable for readable in numerals.readable.values()), key=np.sum)
            self.refuse(name, rarer, "decimal points and commas are mixed", "Use one of them.")
        if len(numerals.marks) == 1 or not numerals.having(".,").any():
            return numerals.marks[0]
        # Every mark in the column has three digits after it, as in 1.250.
        if len(self._marks_in_use) == 1:
            return next(iter(self._marks_in_use))
        if self.usual_decimal and not numerals.having(",").any():
            return self.usual_decimal
        self.refuse(
            name,
            numerals.having(".,"),
            "the mark could be for decimals or for thousands",
            'Set `decimal: "."` or `decimal: ","` in the study.',
        )

    @cached_property
    def _marks_in_use(self) -> set[str]:
        """The decimal marks that the study's unambiguous columns of numbers use.

        Other columns are no guide, since 03.2024 may be a month.
        """
        top = self.cells.head(10_000).items()
        marks = (
            self._numerals(cells).marks
            for name, cells in top
            if text.fold(str(name)) in self.wanted
        )
        return {found[0] for found in marks if len(found) == 1}


def rows_named(rows: Ints) -> str:
    return f"row{'s' * (len(rows) > 1)} {listing(rows)}"
