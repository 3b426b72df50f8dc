"""CSV and TSV files."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from nashfair.errors import InputError
from nashfair.tables.layout import DELIMITERS, HEADER_WITHIN, Row, all_cases, assembled, best_header
from nashfair.tables.source import Source
from nashfair.tables.table import Table

_QUOTING = 'Quote a whole cell or none of it, and double any " inside it.'
_LONGEST_LINE = 2_000_000
#: The characters in a block of lines.
_BLOCK = 4_000_000


class NotTextError(InputError):
    """The bytes are not text in the study's encoding."""


def read_delimited(
    stream: IO[bytes], source: Source, wanted: set[str], *, only: bool = False
) -> Table:
    try:
        encoding = codecs.lookup(source.encoding).name
    except LookupError:
        raise InputError(f"Unknown encoding {source.encoding!r}; try utf-8 or cp1252.") from None
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    try:
        with io.TextIOWrapper(stream, encoding, newline="") as text:
            return _table(text, source, wanted, only=only)
    except UnicodeError:
        raise NotTextError(
            f"{source.path} is not {source.encoding} text. Set `encoding`: Excel on "
            "Windows writes cp1252 for CSV and utf-16 for Unicode Text."
        ) from None


def _lines(text: IO[str], path: str, first: int = 1) -> Iterator[str]:
    """No line is read to its end if that could fill the memory."""
    for number, line in enumerate(iter(partial(text.readline, _LONGEST_LINE), ""), first):
        if len(line) == _LONGEST_LINE:
            raise NotTextError(
                f"{path}, row {number} is longer than {_LONGEST_LINE:,} characters. Save the "
                "table as CSV, with a line for each case."
            )
        yield line


def _table(text: IO[str], source: Source, wanted: set[str], *, only: bool) -> Table:
    top = list(islice(_lines(text, source.path), HEADER_WITHIN))
    if any("\0" in line for line in top):
        raise NotTextError(
            f"{source.path} has NUL characters. If it is UTF-16 text, set `encoding: utf-16`; "
            "if not, save it again as CSV."
        )
    headers = {mark: best_header(_split(top, mark), wanted) for mark in DELIMITERS}
    delimiter = max(headers, key=lambda mark: headers[mark][0])
    title = headers[delimiter][1]
    file = _File(text, source.path, delimiter, title, top[title:])
    decimal, kept = None if delimiter == ";" else ".", wanted if only else None
    return assembled(source, file.rows(), title, decimal, kept, file.blocks())[0]


@dataclass
class _File:
    """The header, then the `blocks` that hold nothing but cases, and then the other `rows`.

    Arrow splits a block ten times as fast as Python does, but can't say what is wrong with one.
    """

    text: IO[str]
    path: str
    delimiter: str
    #: The number of lines that are dealt with, and the lines that have been read beyond them.
    done: int
    ahead: list[str]
    #: The header's cells, once it is known to be a plain line.
    width: int = 0

    def rows(self) -> Iterator[Row]:
        if self.ahead and self._is_plain(self.ahead[0]):
            [header] = _records([self.ahead.pop(0)], self.delimiter, self.done, self.path)
            self.done, self.width = self.done + 1, len(header[1])
            yield header
        lines = list(_lines(io.StringIO("".join(self.ahead), newline=""), self.path, self.done + 1))
        rest = _lines(self.text, self.path, self.done + len(lines) + 1)
        yield from _records(chain(lines, rest), self.delimiter, self.done, self.path)

    def blocks(self) -> Iterator[pa.Table]:
        while self.width > 1:
            self.ahead += self.text.read(_BLOCK), self.text.readline(_LONGEST_LINE)
            if (block := self._split("".join(self.ahead))) is None or not all_cases(block):
                return
            self.done, self.ahead = self.done + len(block), []
            yield block

    def _is_plain(self, lines: str) -> bool:
        """Whole lines, in which a cell is quoted whole or not at all, and starts with no space."""
        mark = f"\\x{ord(self.delimiter):02x}"
        cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n{mark} \x{{feff}}][^"\r\n{mark}]*|)'
        plain = rf"^(?:{cell}(?:{mark}{cell})*\r?\n)+$"
        return bool(pc.match_substring_regex(pa.scalar(lines), plain).as_py())

    def _split(self, lines: str) -> pa.Table | None:
        if not self._is_plain(lines):
            return None
        names, data = list(map(str, range(self.width))), lines.encode()
        try:
            return pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data)
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid:  # a row is too short or too long
            return None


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
