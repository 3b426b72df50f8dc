"""Reading CSV, TSV, xlsx and Parquet files into a `Table` of text.

The header is the row that has most of the columns that the study names. That one rule settles
the delimiter, the sheet and how many lines of title come first.
"""

import codecs
import csv
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from nashfair.errors import InputError, counted, listing, suggestion
from nashfair.tables.table import Source, Table
from nashfair.tables.text import fold

#: A row's number in its file, and its cells.
Row = tuple[int, list[str]]

_HEADER_WITHIN = 100
_CHUNK = 20_000


def read_table(source: Source, wanted: Collection[str]) -> Table:
    """Read the file in which the `wanted` columns are expected. It is opened for reading only."""
    suffix = Path(source.path).suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".gz", ".zip", ".json"):
        raise InputError(f"{source.path}: save it as CSV, TSV, xlsx or Parquet, not as {suffix}.")
    readers = {".parquet": _parquet, ".pq": _parquet, ".xlsx": _workbook, ".xlsm": _workbook}
    folded = {fold(name) for name in source.needs(wanted)}
    try:
        table = readers.get(suffix, _delimited)(source, folded)
    except UnicodeError:
        raise InputError(
            f"{source.path} is not {source.encoding} text. Set the study's `encoding`: Excel on "
            "Windows writes cp1252 for CSV and utf-16 for Unicode Text."
        ) from None
    except (OSError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"{source.path} cannot be read: {error}. Save it again.") from None
    if not len(table):
        raise InputError(f"{source.path} has no rows below its header.")
    return replace(table, wanted=frozenset(folded))


def _delimited(source: Source, wanted: set[str]) -> Table:
    try:
        encoding = codecs.lookup(source.encoding).name
    except LookupError:
        raise InputError(f"Unknown encoding {source.encoding!r}; try utf-8 or cp1252.") from None
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    with Path(source.path).open(encoding=encoding, newline="") as file:
        top = list(islice(file, _HEADER_WITHIN))
        if any("\0" in line for line in top):
            raise InputError(
                f"{source.path} has NUL characters. If it is UTF-16 text, set `encoding: utf-16`; "
                "if not, save it again as CSV."
            )
        headers = {mark: _best_header(_split(top, mark), wanted) for mark in ",;\t|"}
        delimiter = max(headers, key=lambda mark: headers[mark][0])
        title = headers[delimiter][1]
        file.seek(0)
        rows = _records(islice(file, title, None), delimiter, title, source.path)
        return _assembled(source, rows, title, None if delimiter == ";" else ".")


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """The cells of the record that would start at each line, whatever quotes come before it."""
    short = [line[: csv.field_size_limit() // _HEADER_WITHIN * 10] for line in lines]
    for start in range(len(short)):
        yield next(
            csv.reader(short[start : start + 10], delimiter=delimiter, skipinitialspace=True)
        )


def _records(lines: Iterable[str], delimiter: str, skipped: int, path: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = skipped + 1
    try:
        for cells in reader:
            yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number}: a quotation mark is unclosed or misplaced ({error}). "
            'Quote a whole cell or none of it, and double any " inside it.'
        ) from None


def _workbook(source: Source, wanted: set[str]) -> Table:
    from openpyxl import load_workbook  # slow to import, and most tables are CSV

    with closing(load_workbook(source.path, read_only=True, data_only=True)) as book:
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if source.sheet is not None:
            if source.sheet not in sheets:
                hint = suggestion(source.sheet, sheets)
                raise InputError(f"{source.path} has no sheet {source.sheet!r}. {hint}")
            sheets = {source.sheet: sheets[source.sheet]}
        headers = {
            name: _best_header(islice(_sheet_rows(sheet), _HEADER_WITHIN), wanted)
            for name, sheet in sheets.items()
        }
        name = max(headers, key=lambda name: headers[name][0])
        (matches, _), title = headers[name]
        if matches and len(rivals := [n for n in headers if headers[n][0][0] == matches]) > 1:
            raise InputError(
                f"{source.path} has the study's columns on the sheets {listing(rivals)}. "
                "Name one with the key `sheet` (`apply_to_sheet` for new cases)."
            )
        rows = list(islice(enumerate(_sheet_rows(sheets[name]), start=1), title, None))
    width = max((len(cells) for _, cells in rows), default=0)
    padded = ((number, cells + [""] * (width - len(cells))) for number, cells in rows)
    return _assembled(source, padded, title, ".")


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    return ([_cell_text(cell) for cell in row] for row in sheet.iter_rows())


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if type(value) is int and set(cell.number_format) == {"0"}:  # the format shows leading zeros
        return str(value).zfill(len(cell.number_format))
    return str(value)


def _parquet(source: Source, wanted: set[str]) -> Table:
    from pyarrow import parquet

    stored = parquet.read_table(source.path)
    names = [name for name in stored.column_names if not name.startswith("__index_level_")]
    cells = pd.DataFrame({k: _column_text(stored[name]) for k, name in enumerate(names)})
    cells.columns, cells.index = pd.Index(names), pd.RangeIndex(1, len(cells) + 1)
    return Table(source, cells, ".")


def _column_text(column: Any) -> "pd.Series[str]":
    if pa.types.is_nested(column.type):
        return pd.Series([str(value or "") for value in column.to_pylist()], dtype="str")
    return pd.Series(column.cast(pa.large_string()).fill_null(""), dtype="str")


def _best_header(rows: Iterable[Sequence[str]], wanted: set[str]) -> tuple[tuple[int, int], int]:
    """The (wanted, filled) cell counts of the likeliest header, and how many rows precede it."""
    folded = [[fold(cell) for cell in row] for row in rows]
    merits = [(len(wanted.intersection(row)), sum(map(bool, row))) for row in folded]
    if not merits:
        return (0, 0), 0
    best = max(merits, key=lambda merit: (merit[0], 0 if merit[0] else merit[1]))
    return best, merits.index(best)


def _assembled(source: Source, rows: Iterator[Row], title: int, decimal: str | None) -> Table:
    """The first row as the header and the others as cells. Only empty rows are passed over."""
    _, header = next(rows, (0, []))
    named = max((k + 1 for k, name in enumerate(header) if name.strip()), default=0)
    if not named:
        raise InputError(f"{source.path} is empty.")
    chunks, empty = [], 0
    while chunk := list(islice(rows, _CHUNK)):
        filled = [row for row in chunk if "".join(row[1]).strip()]
        empty += len(chunk) - len(filled)
        cells = [
            row[1] if len(row[1]) == len(header) else _fitted(row, named, len(header), source.path)
            for row in filled
        ]
        numbers = pd.Index([number for number, _ in filled], dtype=int)
        chunks.append(pd.DataFrame(cells, numbers, range(len(header)), dtype="str"))
    body = pd.concat(chunks) if chunks else pd.DataFrame(columns=range(len(header)), dtype="str")
    used = [k for k, name in enumerate(header) if name.strip() or body[k].str.strip().ne("").any()]
    notes = [f"{counted(title, 'line')} above the header skipped."] * bool(title)
    notes += [f"{counted(empty, 'empty row')} skipped."] * bool(empty)
    body = body[used].set_axis([header[k] for k in used], axis="columns")
    return Table(source, body, decimal, tuple(notes))


def _fitted(row: Row, named: int, width: int, path: str) -> list[str]:
    """A row cut or padded to the header's width, if only empty cells make the difference."""
    number, cells = row
    if len(cells) < named or "".join(cells[width:]).strip():
        raise InputError(
            f"{path}, row {number} has {counted(len(cells), 'cell')} and the header has {named}. "
            "Quote any cell that holds the delimiter, and remove notes or totals below the table."
        )
    return (cells + [""] * width)[:width]
