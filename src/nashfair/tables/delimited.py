"""CSV and TSV files."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import IO

from nashfair.errors import InputError
from nashfair.tables.layout import DELIMITERS, HEADER_WITHIN, Row, assembled, best_header
from nashfair.tables.source import Source
from nashfair.tables.table import Table

_QUOTING = 'Quote a whole cell or none of it, and double any " inside it.'
_LONGEST_LINE = 2_000_000


class NotTextError(InputError):
    """The bytes are not text in the study's encoding."""


def read_delimited(stream: IO[bytes], source: Source, wanted: set[str]) -> Table:
    try:
        encoding = codecs.lookup(source.encoding).name
    except LookupError:
        raise InputError(f"Unknown encoding {source.encoding!r}; try utf-8 or cp1252.") from None
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    try:
        with io.TextIOWrapper(stream, encoding, newline="") as text:
            return _table(_lines(text, source.path), source, wanted)
    except UnicodeError:
        raise NotTextError(
            f"{source.path} is not {source.encoding} text. Set the study's `encoding`: Excel on "
            "Windows writes cp1252 for CSV and utf-16 for Unicode Text."
        ) from None


def _lines(text: IO[str], path: str) -> Iterator[str]:
    """No line is read to its end if that could fill the memory."""
    for number, line in enumerate(iter(partial(text.readline, _LONGEST_LINE), ""), start=1):
        if len(line) == _LONGEST_LINE:
            raise NotTextError(
                f"{path}, row {number} is longer than {_LONGEST_LINE:,} characters. Save the "
                "table as CSV, with a line for each case."
            )
        yield line


def _table(lines: Iterator[str], source: Source, wanted: set[str]) -> Table:
    top = list(islice(lines, HEADER_WITHIN))
    if any("\0" in line for line in top):
        raise NotTextError(
            f"{source.path} has NUL characters. If it is UTF-16 text, set `encoding: utf-16`; "
            "if not, save it again as CSV."
        )
    headers = {mark: best_header(_split(top, mark), wanted) for mark in DELIMITERS}
    delimiter = max(headers, key=lambda mark: headers[mark][0])
    title = headers[delimiter][1]
    rows = _records(chain(top[title:], lines), delimiter, title, source.path)
    return assembled(source, rows, title, None if delimiter == ";" else ".")[0]


def _split(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    """The cells of the record that would start at each line, whatever quotes come before it."""
    for start in range(len(lines)):
        try:
            yield next(csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:  # a long line is one overlong cell under the wrong delimiter
            yield []


def _records(lines: Iterable[str], delimiter: str, skipped: int, path: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = skipped + 1
    try:
        for cells in reader:
            last = skipped + reader.line_num
            if last > number and _joins_rows(cells, delimiter):
                raise InputError(
                    f"{path}, row {number}: a quotation mark joins the lines down to row {last} "
                    f"into one cell, though they look like rows of the table. {_QUOTING} If they "
                    "are one cell, remove its line breaks, or save the table as xlsx or Parquet."
                )
            yield number, cells
            number = last + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number}: a quotation mark is unclosed or misplaced ({error}). {_QUOTING}"
        ) from None


def _joins_rows(cells: list[str], delimiter: str) -> bool:
    """Whether nearly all of a record's lines, taken alone, have as many cells as the record."""
    broken = delimiter.join(cell if "\n" in cell or "\r" in cell else "" for cell in cells)
    widths = [line.count(delimiter) + 1 for line in re.split("[\r\n]+", broken)]
    return len(cells) > 1 and widths.count(len(cells)) >= 0.75 * len(widths)
