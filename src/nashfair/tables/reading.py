"""Reading a CSV, TSV, xlsx or Parquet file, compressed or not, or a DataFrame, as a `Table`."""

import bz2
import gzip
import hashlib
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from nashfair.errors import InputError, listing
from nashfair.tables.delimited import NotTextError, read_delimited
from nashfair.tables.parquet import read_parquet
from nashfair.tables.source import Source
from nashfair.tables.table import Table
from nashfair.tables.text import fold
from nashfair.tables.workbook import read_workbook

_READERS = {
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
}
_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_TEXT = ("", ".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data")
#: Other formats, which could pass for text.
_UNREAD = (".json", ".jsonl", ".ndjson", ".xml", ".html", ".htm", ".xls")
_DAMAGED = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    pa.ArrowException,
)


def read_table(
    source: Source,
    wanted: Collection[str],
    given: pd.DataFrame | IO[bytes] | None = None,
    *,
    only: bool = False,
) -> Table:
    """Read the table in which the `wanted` columns are expected.

    A `given` frame or stream is read in place of the file, and `source.path` is its name in errors.
    With `only`, the other columns of a text file or a frame are dropped, to spare the memory.
    """
    folded = source.origins(wanted)
    if isinstance(given, pd.DataFrame):
        unread = [name for name in given.columns if only and fold(str(name)) not in folded]
        table = _read_frame(given.drop(columns=unread), source, folded)
        table = replace(table, unread=tuple(map(str, unread)))
    else:
        table = _read_file(source, folded, given, partial(read_delimited, only=only))
    if not len(table):
        raise InputError(f"{source.path} has no rows below its header.")
    return replace(table, wanted=frozenset(folded))


def _read_frame(frame: pd.DataFrame, source: Source, wanted: set[str]) -> Table:
    """Rows are numbered from 0, by position. An index level that the study names is a column."""
    named = wanted | source.origins([source.id or "", *source.derived, *source.missing_by_column])
    named -= {fold(str(name)) for name in frame.columns}
    levels = [name for name in frame.index.names if isinstance(name, str) and fold(name) in named]
    frame = frame.assign(**{name: frame.index.get_level_values(name) for name in levels})
    frame = frame.reset_index(drop=True)
    typed = {
        place: frame.iloc[:, place].notna()
        for place, kind in enumerate(frame.dtypes)
        if pd.api.types.is_any_real_numeric_dtype(kind)
    }
    return Table(source, frame.astype("str").fillna("").rename(columns=str), ".", typed=typed)


def _read_file(
    source: Source, wanted: set[str], given: IO[bytes] | None, read_text: Callable[..., Table]
) -> Table:
    try:
        with given or Path(source.path).open("rb") as file:
            stream, suffix = _unpacked(file, source.path)
            try:
                if suffix not in _UNREAD:
                    return _READERS.get(suffix, read_text)(stream, source, wanted)
            except NotTextError:
                if suffix in _TEXT:
                    raise
    except (FileNotFoundError, IsADirectoryError):
        raise InputError(f"There is no file {source.path}. Check its name and folder.") from None
    except _DAMAGED as error:
        raise InputError(f"{source.path} cannot be read: {error}. Save it again.") from None
    raise InputError(f"{source.path}: save it as CSV, TSV, xlsx or Parquet, not as {suffix}.")


def _unpacked(stream: IO[bytes], path: str) -> tuple[IO[bytes], str]:
    """The table's own bytes, and the suffix that gives their format."""
    name = PurePath(path.lower())
    if name.suffix in _DECOMPRESSORS:
        stream, name = _DECOMPRESSORS[name.suffix](stream), PurePath(name.stem)
    if name.suffix not in (".zip", ".tar"):
        return stream, name.suffix
    members: dict[str, Callable[[str], Any]]
    if name.suffix == ".zip":
        zipped = zipfile.ZipFile(stream)
        members = {entry.filename: zipped.open for entry in zipped.filelist if not entry.is_dir()}
    else:
        tar = tarfile.TarFile.open(fileobj=stream)
        members = {entry.name: tar.extractfile for entry in tar if entry.isfile()}
    # macOS adds a file of attributes for each one that it packs.
    members = {m: extract for m, extract in members.items() if not PurePath(m).match("._*")}
    try:
        if len(members) != 1:
            raise RuntimeError(f"it holds {listing(list(members)) or 'no file'}")
        [(member, extract)] = members.items()
        return extract(member), PurePath(member.lower()).suffix or PurePath(name.stem).suffix
    except RuntimeError as error:  # a password, or a kind of compression that Python lacks
        raise InputError(
            f"{path} cannot be unpacked: {error}. Unpack it, and name the table's own file."
        ) from None


def sha256(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
