"""Writing files whole or not at all, and CSV that a spreadsheet opens as data, not formulas."""

import shutil
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from secrets import token_hex
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nashfair.arrays import blocks

_FORMULA = r"\s*[=+\-@]|[\t\r]"
_HARMLESS = r"\s*[+\-]?[\d.,]*(?:[eE][+\-]?\d+)?%?\s*"
_ROWS_AT_ONCE = 20_000
_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """A hidden file to write to, which takes the place of `path` only if the block ends well.

    Each writer has its own, so the last to finish wins. A file that is replaced keeps its mode.
    """
    path = Path(path)
    if path.exists() and not path.is_file():  # a device or a pipe, which can't be replaced
        yield path
        return
    path = path.resolve()  # a link stays, and its target changes
    path.parent.mkdir(parents=True, exist_ok=True)
    with _removed_afterwards(path.with_name(f".nashfair-{token_hex(8)}.part")) as partial:
        partial.touch(0o600 if path.exists() else 0o666, exist_ok=False)
        yield partial
        with suppress(FileNotFoundError):
            shutil.copymode(path, partial)
        partial.replace(path)


@contextmanager
def _removed_afterwards(path: Path) -> Iterator[Path]:
    """Also if the program is told to end, which by default runs no `finally`."""

    def end(number: int, _: object) -> None:
        path.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # Only the main thread may set a handler, and a handler that the program has set stays.
    endings = _ENDINGS if threading.current_thread() is threading.main_thread() else []
    unhandled = [number for number in endings if signal.getsignal(number) is signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, end)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def write_file(content: bytes, path: str | PathLike[str]) -> None:
    with atomic(Path(path)) as partial:
        partial.write_bytes(content)


def set_aside(obsolete: Iterable[str | Path]) -> None:
    """Move what an earlier config made out of the way. A user may have edited it, so it is kept."""
    for file in map(Path, obsolete):
        if file.is_file():
            (aside := file.with_name("earlier")).mkdir(exist_ok=True)
            file.replace(aside / file.name)


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """As `write_csv_to`, to a file that appears whole or not at all."""
    with atomic(path) as partial, partial.open("wb") as file:
        write_csv_to(table, file)


def write_csv_to(table: pd.DataFrame, stream: BinaryIO) -> None:
    """Write UTF-8 with 12 significant digits. Text that starts like a formula gets a leading '."""
    names = _cells(pd.Series(list(table.columns), dtype="str"))
    stream.write(_lines([names[k : k + 1] for k in range(len(names))]))
    # How pandas writes a time depends on the rest of its column.
    columns = [c.astype("str") if c.dtype.kind in "mM" else c for _, c in table.items()]
    for rows in blocks(len(table), _ROWS_AT_ONCE):
        stream.write(_lines([_cells(column.iloc[rows]) for column in columns]))


def _cells(column: "pd.Series[Any]") -> pa.Array:
    """Each distinct value is formatted once. A missing one is null."""
    if column.dtype.kind == "f":
        values = column.to_numpy(dtype=float, na_value=np.nan)
        codes, bits = pd.factorize(values.view(np.int64))  # by bits, to tell -0 from 0
        text = list(map("%.12g".__mod__, bits.view(float).tolist()))
        return pa.array(text, pa.string()).take(pa.array(codes, mask=np.isnan(values)))
    codes, distinct = pd.factorize(column.astype("str"))
    return pa.array(_as_text(pd.Series(distinct)).tolist(), pa.string()).take(
        pa.array(codes, mask=codes < 0)
    )


def _as_text(text: "pd.Series[str]") -> "pd.Series[str]":
    text = text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_HARMLESS), "'" + text)
    return text.mask(text.str.contains('[",\r\n]'), '"' + text.str.replace('"', '""') + '"')


def as_written(text: "pd.Series[str]") -> "pd.Series[str]":
    """A column of one of these files, without the ' that kept a cell from being a formula."""
    if not text.str.startswith("'").any():
        return text
    return text.mask(text.str.match(f"'(?:{_FORMULA})"), text.str[1:])


def _lines(columns: list[pa.Array]) -> bytes:
    if not columns:
        return b"\n"
    rows = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
    # A row of one empty cell is quoted, or it would be read as no row.
    return b"\n".join([row or b'""' for row in rows.cast(pa.binary()).to_pylist()]) + b"\n"
