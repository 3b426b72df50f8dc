"""Finding the table among a file's rows: titles above it, empty rows within it and notes below it.

The header is the row that has most of the columns that the study names. That one rule settles
the delimiter, the sheet and how many lines of title come first.
"""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from nashfair.errors import InputError, counted, listing
from nashfair.messages import note
from nashfair.tables.source import Source
from nashfair.tables.table import Table, rows_named
from nashfair.tables.text import fold

#: A row's number in its file, and its cells.
Row = tuple[int, list[str]]

HEADER_WITHIN = 100
DELIMITERS = ",;\t|"
_ROWS_AT_ONCE = 2_000
_TOTAL = re.compile(r"(?:grand |sub)?totals?", re.IGNORECASE)


def best_header(rows: Iterable[Sequence[str]], wanted: set[str]) -> tuple[tuple[int, int], int]:
    """The (wanted, filled) cell counts of the likeliest header, and how many rows precede it."""
    folded = [[fold(cell) for cell in row] for row in rows]
    merits = [(len(wanted.intersection(row)), sum(map(bool, row))) for row in folded]
    if not merits:
        return (0, 0), 0
    best = max(merits, key=lambda merit: (merit[0], 0 if merit[0] else merit[1]))
    return best, merits.index(best)


def assembled(
    source: Source, rows: Iterator[Row], title: int, decimal: str | None
) -> tuple[Table, list[int]]:
    """The first row as the header and the cases as cells. Also, each column's place in the file."""
    _, header = next(rows, (0, []))
    if not "".join(header).strip():
        raise InputError(f"{source.path} is empty.")
    body = _Body(source.path, header)
    cells = _frame(body.cases(rows), len(header))
    used = [k for k, name in enumerate(header) if name.strip() or cells[k].str.strip().ne("").any()]
    notes = [f"{counted(title, 'line')} above the header skipped."] * bool(title)
    cells = cells[used].set_axis([header[k] for k in used], axis="columns")
    return Table(source, cells, decimal, [*map(note, (*notes, *body.notes()))]), used


def _frame(rows: Iterator[Row], width: int) -> pd.DataFrame:
    """Built a few rows at a time, since Python's strings take many times the room of Arrow's."""
    numbers = array("q")
    columns: list[list[pa.Array]] = [[] for _ in range(width)]
    while True:
        flat: list[str] = []  # one list, since many would keep the garbage collector busy
        for number, cells in islice(rows, _ROWS_AT_ONCE):
            numbers.append(number)
            flat += cells
        if not flat:
            break
        for k, column in enumerate(columns):
            column.append(pa.array(flat[k::width], pa.large_string()))
    text = (pd.array(pa.chunked_array(c, pa.large_string()), dtype="str") for c in columns)
    return pd.DataFrame(dict(enumerate(text)), np.array(numbers), copy=False)


class _Body:
    """Tells the cases below a header from empty rows and from the notes that end the file."""

    def __init__(self, path: str, header: list[str]) -> None:
        self.path, self.width = path, len(header)
        self.named = max(k + 1 for k, name in enumerate(header) if name.strip())
        self.empty = 0
        #: Rows that are notes if no case follows them.
        self.below: list[Row] = []

    def cases(self, rows: Iterable[Row]) -> Iterator[Row]:
        apart = False
        for row in rows:
            cells = row[1]
            if not (text := "".join(cells).strip()):
                self.empty += 1
                apart = True
            elif ((apart or len(cells) == 1) and self._is_note(cells)) or (
                _TOTAL.match(text) and self._is_total(cells, apart=apart)
            ):
                self.below.append(row)
            else:
                if self.below:
                    yield from map(self._fitted, self.below)
                    self.below.clear()
                apart = False
                yield row if len(cells) == self.width else self._fitted(row)

    def notes(self) -> Iterator[str]:
        if self.empty:
            yield f"{counted(self.empty, 'empty row')} skipped."
        if self.below:
            rows = rows_named(np.array([number for number, _ in self.below]))
            said = listing(
                [repr(" ".join(" ".join(cells).split())[:80]) for _, cells in self.below], most=3
            )
            yield f"{counted(len(self.below), 'line')} below the table skipped ({rows}): {said}."

    def _is_note(self, cells: list[str]) -> bool:
        """It starts with a phrase, has no row's shape, and could fill half of a row at most."""
        filled = [cell for cell in cells if cell.strip()]
        pieces = len(re.split(f"[{DELIMITERS}]", ",".join(filled)))
        return (
            len(filled[0].split()) > 1
            and any(map(str.isalpha, filled[0]))
            and (len(cells) < self.named or len(filled) == 1)
            and pieces <= min((self.named + 1) // 2, self.named - 1)
        )

    def _is_total(self, cells: list[str], *, apart: bool) -> bool:
        """Its first word says so, and it is no full row among the cases."""
        filled = [cell.strip() for cell in cells if cell.strip()]
        if _TOTAL.fullmatch(filled[0].rstrip(":")):
            return apart or len(filled) < self.named
        return apart and ":" in filled[0] and len(cells) < self.named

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
