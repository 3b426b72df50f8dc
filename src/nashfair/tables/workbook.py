"""xlsx workbooks."""

import io
from dataclasses import replace
from datetime import datetime, time
from typing import BinaryIO
from xml.etree.ElementTree import ParseError
from zipfile import ZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from nashfair.errors import InputError, counted, listing, suggestion
from nashfair.messages import note
from nashfair.tables.layout import HEADER_WITHIN, assembled, best_header
from nashfair.tables.sheet_xml import Shown, shown_cells
from nashfair.tables.table import Source, Table, rows_named
from nashfair.tables.text import fold


def read_workbook(stream: BinaryIO, source: Source, wanted: set[str]) -> Table:
    content = io.BytesIO(stream.read())
    try:
        with CalamineWorkbook.from_filelike(content) as book:
            name, title = _sheet(book, source, wanted)
            values = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        with ZipFile(content) as package:
            shown = list(shown_cells(package, name))
    except (CalamineError, ParseError, KeyError) as error:
        raise InputError(
            f"{source.path} cannot be read: {error}. Save it again as xlsx, with no password."
        ) from None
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
    faulty: dict[int, list[Shown]] = {}
    for cell in shown:
        if cell.fault and cell.row in table.cells.index:
            faulty.setdefault(used.index(cell.column), []).append(cell)
    notes = [_reported(table, position, cells, wanted) for position, cells in faulty.items()]
    return replace(table, typed=typed, messages=[*table.messages, *map(note, notes)])


def _sheet(book: CalamineWorkbook, source: Source, wanted: set[str]) -> tuple[str, int]:
    """The name of the table's sheet, and how many rows precede its header."""
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if source.sheet is not None:
        if source.sheet not in names:
            hint = suggestion(source.sheet, names)
            raise InputError(f"{source.path} has no sheet {source.sheet!r}. {hint}")
        names = [source.sheet]
    if not names:
        raise InputError(f"{source.path} is empty.")
    headers = {}
    for name in names:
        top = book.get_sheet_by_name(name).to_python(skip_empty_area=False, nrows=HEADER_WITHIN)
        headers[name] = best_header(([_text(value) for value in row] for row in top), wanted)
    name = max(headers, key=lambda name: headers[name][0])
    (matches, _), title = headers[name]
    if matches and len(rivals := [n for n in headers if headers[n][0][0] == matches]) > 1:
        raise InputError(
            f"{source.path} has the study's columns on the sheets {listing(rivals)}. "
            "Name one with the key `sheet` (`apply_to_sheet` for new cases)."
        )
    return name, title


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)


def _reported(table: Table, position: int, cells: list[Shown], wanted: set[str]) -> str:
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
