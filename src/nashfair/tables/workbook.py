"""xlsx workbooks.

Calamine gives the values. The sheet's XML gives what calamine leaves out: errors, formulas with no
saved value, and leading zeros. Tags are matched in any namespace, as Strict Open XML has its own.
"""

import io
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time
from functools import cache
from itertools import islice
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring, iterparse
from zipfile import ZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from nashfair.errors import InputError, counted, listing, suggestion
from nashfair.messages import note
from nashfair.tables.layout import HEADER_WITHIN, assembled, best_header
from nashfair.tables.source import Source
from nashfair.tables.table import Table, rows_named
from nashfair.tables.text import fold

#: A float holds every whole number of this many digits.
_EXACT_DIGITS = 15
#: Calamine takes memory for every place from A1 to the last row and column, filled or not.
_SMALL_AREA = 1_000_000
_MOST_AREA_A_CELL = 50
_NAME_ONE = "Name one with `sheet` (for new cases, `apply_to_sheet` or `--sheet`)."


class _Shown(NamedTuple):
    #: Rows count from 1, and columns from 0.
    row: int
    column: int
    text: str
    fault: str


def read_workbook(stream: IO[bytes], source: Source, wanted: set[str]) -> Table:
    content = stream.read()
    try:
        with (
            CalamineWorkbook.from_filelike(io.BytesIO(content)) as book,
            ZipFile(io.BytesIO(content)) as package,
        ):
            # The XML comes first, since it shows whether calamine can be given the sheet.
            searched = {n: _shown_cells(package, n, source.path) for n in _names(book, source)}
            name, title = _sheet(book, list(searched), source, wanted)
            shown, values = searched[name], list(_rows(book, name))
    except (CalamineError, ParseError, KeyError) as error:
        raise InputError(
            f"{source.path} cannot be read: {error}. Save it again as xlsx, with no password."
        ) from None
    if [] in values:
        raise InputError(
            f"{source.path}, row {values.index([]) + 1}: a number is too large for its format "
            "of a date or a time. Format the cell as a number."
        )
    height = max([len(values), *(cell.row for cell in shown)])
    width = max([*map(len, values[:1]), *(cell.column + 1 for cell in shown)], default=0)
    text = [[""] * width for _ in range(height)]
    numbers = np.zeros((height, width), dtype=bool)
    for k, row in enumerate(values):
        text[k][: len(row)] = map(_text, row)
        numbers[k, : len(row)] = [type(value) in (int, float) for value in row]
    for cell in shown:
        text[cell.row - 1][cell.column] = cell.text
    table, used = assembled(source, enumerate(text[title:], start=title + 1), title, ".")
    typed = {
        position: pd.Series(stored, table.cells.index)
        for position, column in enumerate(used)
        if (stored := numbers[table.rows - 1, column]).any()
    }
    faulty: dict[int, list[_Shown]] = {}
    for cell in shown:
        if cell.fault and cell.row in table.cells.index:
            faulty.setdefault(used.index(cell.column), []).append(cell)
    notes = [_reported(table, position, cells, wanted) for position, cells in faulty.items()]
    return replace(table, typed=typed, messages=[*table.messages, *map(note, notes)])


def _names(book: CalamineWorkbook, source: Source) -> list[str]:
    """The sheets that may hold the table. A hidden one is read only by name."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if source.sheet is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if source.sheet not in (names := [sheet.name for sheet in sheets]):
        hint = suggestion(source.sheet, names)
        raise InputError(f"{source.path} has no sheet {source.sheet!r}. {hint}")
    return [source.sheet]


def _sheet(
    book: CalamineWorkbook, names: list[str], source: Source, wanted: set[str]
) -> tuple[str, int]:
    """The name of the table's sheet, and how many rows precede its header."""
    headers = {}
    for name in names:
        top = islice(_rows(book, name), HEADER_WITHIN)
        headers[name] = best_header(([_text(value) for value in row] for row in top), wanted)
    matches = max((merit[0] for merit, _ in headers.values()), default=0)
    found = [name for name, (merit, _) in headers.items() if merit[0] == matches]
    hidden = [s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible]
    if matches and len(found) > 1:
        raise InputError(
            f"{source.path} has the study's columns on the sheets {listing(found)}. {_NAME_ONE}"
        )
    if not matches and hidden and source.sheet is None:
        raise InputError(
            f"{source.path} has the study's columns on no visible sheet, and the hidden ones "
            f"({listing(hidden)}) are read only by name. {_NAME_ONE}"
        )
    if not found:
        raise InputError(f"{source.path} is empty.")
    name = max(found, key=lambda name: headers[name][0])
    return name, headers[name][1]


def _rows(book: CalamineWorkbook, name: str) -> Iterator[list[object]]:
    """From cell A1 on. A row is empty only if it has a number too large to be a date or a time."""
    sheet = book.get_sheet_by_name(name)
    (_, left), (bottom, _) = sheet.start or (0, 0), sheet.end or (-1, 0)
    rows = sheet.iter_rows()
    for _ in range(bottom + 1):
        try:
            row: list[object] = [*[""] * left, *next(rows)]
        except BaseException as error:  # a panic in Rust is no Exception, and can't be imported
            if type(error).__name__ not in ("OverflowError", "PanicException"):
                raise
            row = []
        yield row


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)


def _reported(table: Table, position: int, cells: list[_Shown], wanted: set[str]) -> str:
    """A note on a column's cells that have no value, or an error if the study needs them."""
    name = table.cells.columns[position]
    if fold(name) in wanted:
        part = table.take(np.searchsorted(table.rows, [cell.row for cell in cells]))
        if (wrong := ~part.blank(name)).any():
            part.refuse(
                name,
                wrong,
                " or ".join(sorted({c.fault for c, w in zip(cells, wrong, strict=True) if w})),
                "Open the workbook in a spreadsheet program, correct any error and save it. "
                "If an error means no value, list it in quotes under `missing`.",
            )
    faults = " or ".join(sorted({cell.fault for cell in cells}))
    rows = rows_named(np.array([cell.row for cell in cells]))
    return f"Column {name!r}: {counted(len(cells), 'cell')} with {faults} ({rows})."


def _shown_cells(package: ZipFile, sheet: str, path: str) -> list[_Shown]:
    """The cells whose text is not that of calamine's value. Refuses a sheet with a stray cell."""
    book = _parts(package, "")["officeDocument"]
    parts = _parts(package, book)
    entries = fromstring(package.read(book)).iterfind("{*}sheets/{*}sheet")
    entry = {entry.get("name"): entry for entry in entries}[sheet]
    link = {key.rpartition("}")[2]: value for key, value in entry.items()}["id"]
    padding = _padding(fromstring(package.read(parts["styles"]))) if "styles" in parts else {}
    shown, filled, height, width, lowest, rightmost = [], 0, 0, 0, "", ""
    with package.open(parts[link]) as xml:
        for row, column, cell, space in _cells(xml):
            filled += 1
            if row > height:
                height, lowest = row, cell.get("r", f"row {row}")
            if column >= width:
                width, rightmost = column + 1, cell.get("r", f"row {row}")
            if found := _shown(cell, space, padding):
                shown.append(_Shown(row, column, *found))
    if height * width > max(_SMALL_AREA, _MOST_AREA_A_CELL * filled):
        raise InputError(
            f"{path}, sheet {sheet!r} is nearly empty, but reaches out to "
            f"{' and '.join(dict.fromkeys([lowest, rightmost]))}. Delete what lies outside the "
            "table, even a space. If the table is on another sheet, name that with `sheet`."
        )
    return shown


def _shown(cell: Element, space: str, padding: dict[str, int]) -> tuple[str, str] | None:
    """The cell's text and its fault, unless calamine's value will do."""
    kind, value = cell.get("t", "n"), cell.findtext(space + "v")
    if kind == "e":
        return value or "#ERROR", "an error"
    if not value and (formula := cell.findtext(space + "f")) is not None:
        if (kind, value) != ("str", "") and cell.find(space + "is") is None:
            return f"={formula}", "a formula with no saved value"
    elif kind == "n" and value and value.removeprefix("-").isdigit():
        digits = padding.get(cell.get("s", "0"), 0)
        if not digits <= len(value) <= _EXACT_DIGITS:
            return value.zfill(digits), ""
    return None


def _parts(package: ZipFile, owner: str) -> dict[str, str]:
    """The paths of the parts that a part refers to, by the link's id and by its type."""
    folder, name = posixpath.split(owner)
    return {
        key: posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        for link in fromstring(package.read(posixpath.join(folder, "_rels", f"{name}.rels")))
        for key in (link.attrib["Id"], posixpath.basename(link.attrib["Type"]))
    }


def _padding(styles: Element) -> dict[str, int]:
    """For each style with a format such as 00000, the number of digits that it shows."""
    formats = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = {entry.get("numFmtId"): entry.get("formatCode", "") for entry in formats}
    used = (codes.get(xf.get("numFmtId"), "") for xf in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(style): len(code) for style, code in enumerate(used) if set(code) == {"0"}}


def _cells(xml: IO[bytes]) -> Iterator[tuple[int, int, Element, str]]:
    """Each filled cell with its row, column and namespace. One with no address follows the last."""
    row = 0
    for _, element in iterparse(xml):
        if element.tag.endswith("}row"):
            row, column, space = int(element.get("r", row + 1)), -1, element.tag[:-3]
            for cell in element:
                letters = cell.get("r", "").rstrip("0123456789")
                column = _column(letters) if letters else column + 1
                if len(cell):
                    yield row, column, cell, space
            element.clear()


@cache
def _column(letters: str) -> int:
    """A column's position.

    >>> _column("A"), _column("Z"), _column("AB")
    (0, 25, 27)
    """
    return sum((int(letter, 36) - 9) * 26**k for k, letter in enumerate(reversed(letters))) - 1
