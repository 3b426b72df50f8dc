"""A user's table as text, from which columns are taken as numbers or labels, each read once.

Every complaint names the file, the column and the rows, numbered as an editor shows them.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, NoReturn, TypeVar

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, Rows
from nashfair.errors import InputError, RowError, counted, listing, suggestion
from nashfair.messages import Message, warning
from nashfair.privacy import FEWEST_ROWS
from nashfair.tables.dates import ISO, Dates, dates_of
from nashfair.tables.expressions import Evaluator, Expression, mentioned, within
from nashfair.tables.numbers import CellError, Written
from nashfair.tables.source import MARKS, Format, Mark, Source
from nashfair.tables.text import MISSING, Labels, compared, fold, name_among, spellings, tidy

T = TypeVar("T")

#: The rows that show a column's decimal mark to its neighbours, and the labels searched for a hint.
_SAMPLE = 10_000
#: A column with more labels than this is open-ended, so a new one is no surprise.
_MOST_KNOWN = 2_000
_DIGITS = "0123456789+-.,"


@dataclass(frozen=True, eq=False)
class Table:
    source: Source
    #: The header and cells as written, indexed by row number.
    cells: pd.DataFrame
    #: The decimal mark that the file's format implies, if it implies one.
    usual_decimal: str | None
    #: What was passed over in reading, and what must be checked in the columns read so far.
    messages: list[Message] = field(default_factory=list)
    #: The folded names of the columns that the study may use.
    wanted: frozenset[str] = frozenset()
    #: By a column's position, which cells the file stores as numbers, written with a decimal point.
    typed: dict[int, "pd.Series[bool]"] = field(default_factory=dict)
    #: The header of each column that was dropped to spare the memory.
    unread: tuple[str, ...] = ()
    #: What reading has found, shared with the tables taken from this one.
    _formats: dict[str, Format] = field(default_factory=dict, init=False)
    #: The derived columns that have been checked, and the columns as read, by form and name.
    _sound: set[str] = field(default_factory=set, init=False)
    _read: dict[tuple[str, str], Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def formats(self) -> dict[str, Format]:
        """Of the columns that have been read so far."""
        return self.source.formats | self._formats

    def warn(self, sentence: str) -> None:
        if (message := warning(sentence)) not in self.messages:
            self.messages.append(message)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def rows(self) -> Ints:
        return self.cells.index.to_numpy()

    def take(self, rows: Rows) -> "Table":
        typed = {position: cells.iloc[rows] for position, cells in self.typed.items()}
        part = replace(self, cells=self.cells.iloc[rows], typed=typed)
        numbers = {key: found[rows] for key, found in self._read.items() if key[0] == "numbers"}
        vars(part).update(_formats=self._formats, _read=numbers)
        return part

    def replaced(self, name: str, value: "Floats | float | str | pd.Series[str]") -> "Table":
        """As if the column had one number or label, or one for each row. Derived columns follow."""
        own, origins = fold(name), self.source.origins
        kept = {key: found for key, found in self._read.items() if own not in origins(key[1:])}
        if not isinstance(value, np.ndarray) or not value.ndim:
            cells = value.to_numpy() if isinstance(value, pd.Series) else str(value)
            kept["text", own] = pd.Series(cells, self.cells.index, dtype="str")
        if not isinstance(value, str | pd.Series):
            kept["numbers", own] = np.broadcast_to(value, len(self))
        changed = replace(self, messages=[])
        vars(changed).update(_formats=self.formats, _sound=self._sound, _read=kept)
        return changed

    def has(self, name: str) -> bool:
        return fold(name) in self._positions or bool(name_among(name, self.source.derived))

    def lacking(self, names: Collection[str]) -> list[str]:
        """Those of these columns, and of the ones that they are derived from, that it has not."""
        origins, known = self.source.origins(names), dict.fromkeys((*names, *self.source.formats))
        return [name for name in known if fold(name) in origins and not self.has(name)]

    def require_names(self) -> None:
        """Check `columns`, `missing`, `dates` and `id`, used or not, on the study's own table."""
        for name in self.source.derived:
            Evaluator(self).require_quoted_dates(*self._formula(name))
        for name in self.source.derived:
            self._require_sound([name])
        keys = dict.fromkeys(self.source.missing_by_column, "missing")
        keys |= dict.fromkeys(self.source.dates, "dates")
        for name, key in (keys | ({self.source.id: "id"} if self.source.id else {})).items():
            if not self._derived(name):
                with within(key):
                    self._position(name)
        for name, spelling in self.source.dates.items():
            if not any(year in spelling for year in ("%Y", "%y", "%G")):
                raise InputError(
                    f"`dates.{name}` is {spelling!r}, which has no year. Write %d for the day, %m "
                    'or %b for the month and %Y or %y for the year, as in "%d/%m/%Y".'
                )
        for name, listed in self.source.missing_by_column.items():
            # A number counts however it is written, so only words can be looked for.
            if words := [word for word in listed if isinstance(word, str) and word.strip(_DIGITS)]:
                self.expect(name, words, "missing")

    def column(self, name: str) -> "pd.Series[str]":
        if own := self._derived(name):
            return self._once("text", name, lambda: Evaluator(self).text(*self._formula(own)))
        return self._once("text", name, lambda: self.cells.iloc[:, self._position(name)])

    def labels(self, name: str) -> Labels:
        labels = self._once("labels", name, lambda: Labels.of(self.column(name)))
        if self._format(name) is None:
            self._settle(name, Format("label"))
        return labels

    def expect(self, name: str, given: Sequence[object], key: str) -> None:
        """Warn of those of the labels in a config key that no row of the column has."""
        labels = self.labels(name)
        present = set(labels.keys)
        absent = [label for label in given if not spellings(label) & present]
        for label in absent[:5]:
            hint = suggestion(str(label), labels.names[:_SAMPLE])
            self.warn(f"In `{key}`: no row has {label!r} in the column {name!r}. {hint}")
        if rest := [repr(label) for label in absent[5:]]:
            self.warn(f"In `{key}`: no row has {listing(rest)} in the column {name!r} either.")

    def matches(self, name: str, labels: Sequence[str | bool], key: str) -> Floats:
        """1 where a row has one of the labels in a config key, NaN where it is blank, or else 0."""
        found, wanted = self.labels(name), spellings(*labels)
        settled = self.source.formats.get(name_among(name, self.source.formats) or name)
        if settled is None or settled.labels == ():
            self.expect(name, labels, key)
            self._record_labels(name, wanted)
        elif settled.labels:
            self._warn_of_new_labels(name, wanted.union(settled.labels), key)
        blank = found.among(self.source.blanks_in(name) - wanted)
        return np.where(blank, np.nan, found.among(wanted))

    def identifiers(self, name: str, noun: str) -> "pd.Series[str]":
        """A column in the form in which labels compare. No cell is blank."""
        found = self._once("ids", name, lambda: compared(self.column(name)))
        if (blank := found.isin(self.source.blanks_in(name)).to_numpy()).any():
            self.refuse(name, blank, f"the {noun} is blank", "Give every row one.")
        return found

    def ids(self) -> "pd.Series[str]":
        """Each row's id. None is blank or repeated."""
        name = self.source.id
        assert name is not None
        with within("id"):
            ids = self.identifiers(name, "id")
            if not ids.is_unique:
                repeated = ids.duplicated(keep=False).to_numpy()
                remedy = "Keep one row for each case, or name a column that tells them apart."
                self.refuse(name, repeated, "the id is repeated", remedy)
        return ids

    def blank(self, name: str) -> Bools:
        """The rows with no value. A number or date under `missing` counts however it is spelt."""
        if self._blank_days(name).size and self.holds_dates(name):
            return np.isnat(self.dates(name))
        if (own := self._derived(name)) or self._codes(name).size:
            parsed = own or ("numbers", fold(name)) in self._read
            if self.holds_numbers(name) and (parsed or self._written(name).numerals.numeric.all()):
                return np.isnan(self.numbers(name, finite=False))
        return self._among(name, self.source.blanks_in(name))

    def text(self, name: str) -> "pd.Series[str]":
        """The column, emptied where only the study's `missing` says that a cell has no value.

        Dates that the study spells out are written as in ISO 8601.
        """
        if name_among(name, self.source.dates):
            return pd.Series(self.dates(name).astype(str), self.rows).replace("NaT", "")
        if not (listed := self.source.missing_in(name)):
            return self.column(name)
        usual = self._among(name, MISSING - spellings(*listed))
        return self.column(name).mask(self.blank(name) & ~usual, "")

    def holds_numbers(self, name: str) -> bool:
        """Whether a column that could be read as numbers or as labels is meant as numbers."""
        form = self._format(name)
        if form and (form.kind == "number" or name_among(name, self.source.formats)):
            return form.kind == "number"
        if own := self._derived(name):
            return self._once("kind", name, lambda: Evaluator(self).is_numeric(*self._formula(own)))
        return self._written(name).holds_numbers

    def numbers(self, name: str, *, remedy: str = "", finite: bool = True) -> Floats:
        """The column as numbers, with NaN where it is blank. Only a derived one can be infinite."""
        values = self._once("numbers", name, lambda: self._numbers(name, remedy))
        if finite and np.isinf(values).any():
            remedy = f"Is there a division by 0? Correct the rows, or `columns.{name}`."
            self.refuse(name, np.isinf(values), "the value is infinite", remedy)
        return values

    def holds_dates(self, name: str) -> bool:
        """Whether the study says so, or the column's first value is a date such as 2022-12-31."""
        if name_among(name, self.source.dates):
            return True
        if self._derived(name) and self.holds_numbers(name):
            return False
        blanks = self.source.blanks_in(name)
        filled = (cell for cell in map(tidy, self.column(name)) if cell.lower() not in blanks)
        return bool(ISO.match(next(filled, "")))

    def dates(self, name: str) -> Dates:
        """The column as days, with NaT where it is blank."""
        return self._once("dates", name, lambda: self._dates(name))

    def named(self, rows: Bools) -> str:
        """Such as "rows 3, 7 (ids A1, B2)"."""
        numbers, name = rows_named(self.rows[rows]), self.source.id or ""
        # A derived id is quoted once it is known, since this error may be about working it out.
        known = ("text", fold(name)) in self._read or fold(name) in self._positions
        if not (name and known):
            return numbers
        cells = self.column(name)[rows].str.strip().replace("", "none")
        ids = cells[~cells.index.duplicated()].tolist()
        return f"{numbers} (id{'s' * (len(ids) > 1)} {listing(ids)})"

    def blanked(self, expression: str, rows: Bools) -> str:
        """A sentence for an error, if `missing` blanked cells that these rows' values depend on."""
        for name in sorted(filter(self.has, self.source.needs(mentioned(expression)))):
            listed = self.source.missing_in(name)
            words = spellings(*listed)
            if listed and (gone := rows & compared(self.column(name)).isin(words).to_numpy()).any():
                cells = listing([repr(cell) for cell in self.column(name)[gone].unique()], most=3)
                return (
                    f" `missing` makes {cells} no value in the column {name!r}. If it is "
                    "meant for another column, write `missing: {column: [value]}`."
                )
        return ""

    def refuse(self, name: str, wrong: Bools, problem: str, remedy: str) -> NoReturn:
        """Stop, naming the rows of a column where `wrong` holds and what they contain."""
        values = listing([repr(cell) for cell in self.column(name)[wrong].unique()], most=3)
        raise RowError(
            f"{self.source.path}, column {name!r}, {self.named(wrong)}: "
            f"{problem} ({values}). {remedy}{self.blanked(name, wrong)}",
            self.rows[wrong],
            f"column {name!r}: {problem}",
        ) from None

    def _record_labels(self, name: str, compared_with: set[str]) -> None:
        """Not the rare ones, since a label of a few rows can identify a person."""
        form, found = self._format(name), self.labels(name)
        if form and form.kind == "label" and form.labels is not None:
            common = list(compress(found.keys, np.bincount(found.codes) >= FEWEST_ROWS))
            known = tuple(sorted({*form.labels, *common, *compared_with}))
            self._settle(name, replace(form, labels=known if len(common) <= _MOST_KNOWN else None))

    def _warn_of_new_labels(self, name: str, known: set[str], key: str) -> None:
        found = self.labels(name)
        if (new := ~found.among(known | self.source.blanks_in(name))).any():
            names = [repr(found.names[code]) for code in np.unique(found.codes[new])]
            self.warn(
                f"{self.source.path}, column {name!r}: {counted(int(new.sum()), 'row')} with "
                f"{listing(names)}, which the study never saw, or saw in under {FEWEST_ROWS} rows. "
                f"In `{key}` that equals no label. Check the spelling and the file's encoding."
            )

    def _once(self, what: str, name: str, read: Callable[[], T]) -> T:
        if (key := (what, fold(name))) not in self._read:
            self._read[key] = read()
        return self._read[key]

    def _derived(self, name: str) -> str | None:
        """The name under which `columns` defines this column, if it does."""
        if (own := name_among(name, self.source.derived)) and own not in self._sound:
            self._require_sound([own])
        return own

    def _formula(self, name: str) -> tuple[Expression, str]:
        """A derived column's expression and its config key."""
        return self.source.derived[name], f"columns.{name}"

    def _require_sound(self, chain: list[str]) -> None:
        """Refuse a clash, a cycle or an unknown name in the last of a chain of derived columns."""
        *users, name = chain
        formula, key = self._formula(name)
        with within(key):
            if name in users:
                cycle = " uses ".join(map(repr, chain[users.index(name) :]))
                raise InputError(f"the column is defined by itself: {cycle}. Break the cycle.")
            if fold(name) in self._positions:
                raise InputError(f"{self.source.path} already has such a column. Rename one.")
            if name_among(name, self.source.derived) != name:
                raise InputError("another derived column has the same name. Rename one.")
            for used in Evaluator(self).names(formula):
                if (other := name_among(used, self.source.derived)) is None:
                    self._position(used)
                elif other not in self._sound:
                    self._require_sound([*chain, other])
        self._sound.add(name)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, cell in enumerate(self.cells.columns):
            positions.setdefault(fold(cell), []).append(position)
        return positions

    def _position(self, name: str) -> int:
        found = self._positions.get(fold(name))
        if not found:
            known = [tidy(cell) for cell in (*self.cells.columns, *self.unread) if cell.strip()]
            hint = suggestion(name, [*known, *self.source.derived])
            raise InputError(f"{self.source.path} has no column {name!r}. {hint}")
        if len(found) > 1:
            raise InputError(
                f"{self.source.path} repeats the header {name!r}, in columns "
                f"{listing([k + 1 for k in found])}. Rename or delete all but one."
            )
        return found[0]

    def _among(self, name: str, labels: frozenset[str]) -> Bools:
        return self.column(name).str.strip().str.lower().isin(labels).to_numpy()

    def _codes(self, name: str) -> Floats:
        words = pd.Series([str(value) for value in self.source.missing_in(name)], dtype=str)
        return pd.to_numeric(words, errors="coerce").dropna().to_numpy(dtype=float)

    def _format(self, name: str) -> Format | None:
        return self.formats.get(name_among(name, self.formats) or name)

    def _settle(self, name: str, form: Format) -> None:
        self._formats[name_among(name, self.formats) or name] = form

    def _written(self, name: str) -> Written:
        return self._once("written", name, lambda: self._top(self._position(name), len(self)))

    def _top(self, position: int, rows: int) -> Written:
        cells, typed = self.cells.iloc[:rows, position], self.typed.get(position)
        stored = np.zeros(len(cells), bool) if typed is None else typed.to_numpy(bool)[:rows]
        return Written(cells, self.source.blanks_in(self.cells.columns[position]), stored)

    def _numbers(self, name: str, remedy: str) -> Floats:
        if own := self._derived(name):
            form = Format("number")
            values = np.broadcast_to(Evaluator(self)(*self._formula(own)), len(self))
        else:
            written = self._written(name)
            try:
                written.require_numbers(remedy)
                settled = self._format(name)
                known = settled if settled and settled.kind == "number" else None
                form = known or self._decide(name, written, remedy)
                values = written.values(form)
            except CellError as error:
                self.refuse(name, error.wrong, error.problem, error.remedy)
            del self._read["written", fold(name)]
        self._settle(name, form)
        return np.where(np.isin(values, self._codes(name)), np.nan, values)

    def _dates(self, name: str) -> Dates:
        spelling = self.source.dates.get(name_among(name, self.source.dates) or name)
        blank = compared(self.column(name)).isin(self.source.blanks_in(name)).to_numpy()
        days = dates_of(self.column(name), spelling)
        if (wrong := np.isnat(days) & ~blank).any():
            example = f'`dates: {{{name}: "%d/%m/%Y"}}`'
            remedy = "Check `dates`" if spelling else f"Say how it is spelt, such as {example}"
            remedy += ", correct it, or list it under `missing` if it means no value."
            self.refuse(name, wrong, f"not a date like {spelling or '2022-12-31'}", remedy)
        blank = blank | np.isin(days, self._blank_days(name))
        return np.where(blank, np.datetime64("NaT", "D"), days)

    def _blank_days(self, name: str) -> Dates:
        listed = [word for word in map(str, self.source.missing_in(name)) if ISO.fullmatch(word)]
        return dates_of(pd.Series(listed, dtype="str"))

    def _decide(self, name: str, written: Written, remedy: str) -> Format:
        unit = written.unit(remedy)
        mark, guessed = written.mark(self.source.decimal, lambda: self._marks, self.usual_decimal)
        form = Format("number", mark, unit)
        if mark and guessed:
            first = written.numerals.having(".,").argmax()
            cell, value = written.numerals.cells.iloc[first], written.numerals.values(mark)[first]
            self.warn(
                f"The column {name!r} does not show its decimal mark. It was read with "
                f"{MARKS[mark]}, so {cell}{'%' * (unit == '%')} is {value:.12g}. "
                'Set `decimal: "."` or `decimal: ","` to say which is right.'
            )
        if not written.numerals.wordless.all():
            self.warn(f"The column {name!r} was read as {form}. {remedy}".strip())
        if unit == "%" and written.typed.any():
            self.warn(
                f"The column {name!r} has per cent as text beside stored numbers, which were "
                "taken as they are. Check that 5% is stored as 0.05."
            )
        return form

    @cached_property
    def _marks(self) -> set[Mark]:
        """The decimal marks that the study's unambiguous columns of numbers use.

        Other columns are no guide, since 03.2024 may be a month.
        """
        used = (k for name in self.wanted for k in self._positions.get(name, ()))
        marks = (self._top(position, _SAMPLE).numerals.marks for position in used)
        return {found[0] for found in marks if len(found) == 1}


def rows_named(rows: Ints) -> str:
    """Each once, though a row with a count comes several times."""
    rows = pd.unique(rows)
    return f"row{'s' * (len(rows) > 1)} {listing(rows)}"
