"""Finding the table among a file's rows: titles above it, empty rows, totals and notes below it.

The header is the row that has most of the columns that the study names. That one rule settles
the delimiter, the sheet and how many lines of title come first.
"""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse, islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nashfair.errors import InputError, counted, listing
from nashfair.messages import note
from nashfair.tables.source import Source
from nashfair.tables.table import Table, rows_named
from nashfair.tables.text import fold
from nashfair.tables.totals import totals_among

#: A row's number in its file, and its cells.
Row = tuple[int, list[str]]

HEADER_WITHIN = 100
DELIMITERS = ",;\t|"
_ROWS_AT_ONCE = 2_000
#: Such as Total, Grand total, North subtotal or Sum.
_TOTAL = re.compile(r"(?:.* )?(?:sub-?)?totals?:?|sum:?", re.IGNORECASE)


def best_header(rows: Iterable[Sequence[str]], wanted: set[str]) -> tuple[tuple[int, int], int]:
    """The (wanted, filled) cell counts of the likeliest header, and how many rows precede it."""
    folded = [[fold(cell) for cell in row] for row in rows]
    merits = [(len(wanted.intersection(row)), sum(map(bool, row))) for row in folded]
    if not merits:
        return (0, 0), 0
    best = max(merits, key=lambda merit: (merit[0], 0 if merit[0] else merit[1]))
    return best, merits.index(best)


def all_cases(block: pa.Table) -> bool:
    """Whether no row is empty or called a total. Few rows start like either, and need a look."""
    suspect = pc.match_substring_regex(block[0], r"(?i)(?:^|totals?|sum)[^\pL\pN]*$")
    rows = zip(*block.filter(suspect).to_pydict().values(), strict=True)
    return all((filled := _filled(row)) and not _TOTAL.fullmatch(filled[0]) for row in rows)


def assembled(
    source: Source,
    rows: Iterator[Row],
    title: int,
    decimal: str | None,
    only: set[str] | None = None,
    blocks: Iterable[pa.Table] = (),
) -> tuple[Table, list[int]]:
    """The first row as the header and the cases as cells. Also, each column's place in the file.

    Any `blocks` hold the cases that come between the header and the other rows.
    """
    number, header = next(rows, (0, []))
    if not "".join(header).strip():
        raise InputError(f"{source.path} is empty.")
    body = _Body(source.path, header)
    kept = [k for k, name in enumerate(header) if only is None or fold(name) in only] or [0]
    cells = body.without_totals(_frame(number + 1, blocks, body.cases(rows), len(header), kept))
    used = [k for k in kept if header[k].strip() or cells[k].str.strip().ne("").any()]
    notes = [f"{counted(title, 'line')} above the header skipped."] * bool(title)
    cells = cells[used].set_axis([header[k] for k in used], axis="columns")
    unread = tuple(name for k, name in enumerate(header) if k not in kept)
    messages = [*map(note, (*notes, *body.notes()))]
    return Table(source, cells, decimal, messages, unread=unread), used


def _frame(
    first: int, blocks: Iterable[pa.Table], rows: Iterator[Row], width: int, kept: list[int]
) -> pd.DataFrame:
    """Built a few rows at a time, since Python's strings take many times the room of Arrow's."""
    numbers = array("q")
    columns: dict[int, list[pa.Array]] = {k: [] for k in kept}
    for block in blocks:
        numbers.frombytes((first + len(numbers) + np.arange(len(block), dtype="q")).tobytes())
        for k, column in columns.items():
            column += block[k].chunks
    while True:
        flat: list[str] = []  # one list, since many would keep the garbage collector busy
        for number, cells in islice(rows, _ROWS_AT_ONCE):
            numbers.append(number)
            flat += cells
        if not flat:
            break
        for k, column in columns.items():
            column.append(pa.array(flat[k::width], pa.large_string()))
    text = {
        k: pd.array(pa.chunked_array(c, pa.large_string()), dtype="str") for k, c in columns.items()
    }
    return pd.DataFrame(text, np.array(numbers), copy=False)


class _Body:
    """Tells the cases below a header from empty rows, totals and the notes that end the file."""

    def __init__(self, path: str, header: list[str]) -> None:
        self.path, self.width = path, len(header)
        self.named = max(k + 1 for k, name in enumerate(header) if name.strip())
        self.empty = 0
        #: Rows that are notes if no case follows them.
        self.below: list[Row] = []
        #: The numbers of the rows that are called a total, and the rows that prove to be one.
        self.called: set[int] = set()
        self.totals: list[Row] = []

    def cases(self, rows: Iterable[Row]) -> Iterator[Row]:
        apart = False
        for row in rows:
            cells = row[1]
            if not "".join(cells).strip():
                self.empty += 1
                apart = True
            elif _TOTAL.fullmatch(cells[0].strip() or _filled(cells)[0]):
                self.called.add(row[0])
                self.below.append(row)
            elif (apart or len(cells) == 1) and self._is_note(cells):
                self.below.append(row)
            else:
                if self.below:
                    yield from map(self._fitted, self.below)
                    self.below.clear()
                apart = False
                yield row if len(cells) == self.width else self._fitted(row)
        yield from map(self._fitted, filter(self._could_be_case, self.below))
        self.below = list(filterfalse(self._could_be_case, self.below))

    def without_totals(self, cells: pd.DataFrame) -> pd.DataFrame:
        totals = totals_among(cells, cells.index.isin(self.called))
        self.totals = [(number, cells.loc[number].tolist()) for number in cells.index[totals]]
        return cells[~totals] if self.totals else cells

    def notes(self) -> Iterator[str]:
        if self.empty:
            yield f"{counted(self.empty, 'empty row')} skipped."
        if self.totals:
            yield f"{counted(len(self.totals), 'row')} of totals skipped {_quoted(self.totals)}."
        if self.below:
            lines = counted(len(self.below), "line")
            yield f"{lines} below the table skipped {_quoted(self.below)}."
        if kept := sorted(self.called - {number for number, _ in self.totals + self.below}):
            yield (
                "Called a total but kept as a case, since it does not add up the rows above: "
                f"{rows_named(np.array(kept))}."
            )

    def _could_be_case(self, row: Row) -> bool:
        """It is called a total, but has a row's shape and more than formulas with no value."""
        number, cells = row
        valued = any(not cell.startswith("=") for cell in _filled(cells)[1:])
        return number in self.called and len(cells) >= self.named and valued

    def _is_note(self, cells: list[str]) -> bool:
        """It starts with a phrase, has no row's shape, and could fill half of a row at most."""
        filled = _filled(cells)
        pieces = len(re.split(f"[{DELIMITERS}]", ",".join(filled)))
        if filled[0].lower().startswith("total") and ":" in filled[0]:
            pieces = 1  # its commas mark thousands
        return (
            len(filled[0].split()) > 1
            and any(map(str.isalpha, filled[0]))
            and (len(cells) < self.named or len(filled) == 1)
            and pieces <= min((self.named + 1) // 2, self.named - 1)
        )

    def _fitted(self, row: Row) -> Row:
        """A row cut or padded to the header's width, if only empty cells make the difference."""
        number, cells = row
        if len(cells) < self.named or "".join(cells[self.width :]).strip():
            raise InputError(
                f"{self.path}, row {number} has {counted(len(cells), 'cell')} and the header has "
                f"{self.named}. Quote any cell that holds the delimiter or a line break, and "
                "remove the row if it is a note or a total."
            )
        return number, (cells + [""] * self.width)[: self.width]


def _filled(cells: Iterable[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def _quoted(rows: list[Row]) -> str:
    said = [repr(" ".join(" ".join(cells).split())[:80]) for _, cells in rows]
    return f"({rows_named(np.array([number for number, _ in rows]))}): {listing(said, most=3)}"
