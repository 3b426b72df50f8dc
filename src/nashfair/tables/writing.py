"""Writing files whole or not at all, and CSV that a spreadsheet opens as data, not formulas."""

import shutil
import signal
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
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
_ENDINGS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """A hidden file to write to, which takes the place of `path` only if the block ends well."""
    with _drafts([Path(path)]) as (draft,):
        yield draft


def write_files(contents: Mapping[Path, bytes | pd.DataFrame]) -> None:
    """Write all of a result before any of it is replaced. A table is written as CSV."""
    with _drafts(contents) as drafts:
        for draft, content in zip(drafts, contents.values(), strict=True):
            with draft.open("wb") as file:
                if isinstance(content, bytes):
                    file.write(content)
                else:
                    write_csv_to(content, file)


def write_file(content: bytes, path: str | PathLike[str]) -> None:
    write_files({Path(path): content})


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    write_files({Path(path): table})


@contextmanager
def _drafts(paths: Iterable[Path]) -> Iterator[list[Path]]:
    """A hidden file for each path. They take the paths' places together, if the block ends well.

    Each writer has its own, so the last to finish wins. A file that is replaced keeps its mode.
    """
    drafts: list[Path] = []
    targets: dict[Path, Path] = {}
    for path in paths:
        if path.exists() and not path.is_file():  # a device or a pipe, which can't be replaced
            drafts.append(path)
        else:
            target = path.resolve()  # a link stays, and its target changes
            drafts.append(target.with_name(f".nashfair-{token_hex(8)}.part"))
            targets[drafts[-1]] = target
    with _removed_afterwards(targets):
        for draft, target in targets.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield drafts
        for draft, target in targets.items():
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
        with _uninterrupted():
            for draft, target in targets.items():
                draft.replace(target)


@contextmanager
def _removed_afterwards(files: Collection[Path]) -> Iterator[None]:
    """Also if the program is told to end, which by default runs no `finally`."""

    def remove() -> None:
        for file in filter(Path.exists, files):
            file.unlink()

    def end(number: int, _: object) -> None:
        remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # A handler that the program has set stays.
    with _handling([each for each in _ENDINGS if signal.getsignal(each) is signal.SIG_DFL], end):
        try:
            yield
        finally:
            remove()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A signal to end waits for the block. A mask would not do: another thread would take it."""
    waiting: list[int] = []
    # None is a handler from outside Python, which could not be put back.
    endings = [each for each in _ENDINGS if signal.getsignal(each) is not None]
    try:
        with _handling(endings, lambda number, _: waiting.append(number)):
            yield
    finally:
        for number in waiting:
            signal.raise_signal(number)


@contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int, object], None]) -> Iterator[None]:
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            for number in numbers:
                undo.callback(signal.signal, number, signal.signal(number, handler))
        yield


def set_aside(obsolete: Iterable[str | Path]) -> None:
    """Move what an earlier config made out of the way. A user may have edited it, so it is kept."""
    for file in map(Path, obsolete):
        if file.is_file():
            (aside := file.with_name("earlier")).mkdir(exist_ok=True)
            file.replace(aside / file.name)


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
