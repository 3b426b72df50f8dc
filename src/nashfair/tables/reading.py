"""Reading a CSV, TSV, xlsx or Parquet file, compressed or not, or a DataFrame, as a `Table`."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pandas.io.common import get_handle, infer_compression  # type: ignore[import-not-found]

from nashfair.errors import InputError
from nashfair.tables.delimited import read_delimited
from nashfair.tables.parquet import read_parquet
from nashfair.tables.table import Source, Table
from nashfair.tables.text import fold
from nashfair.tables.workbook import read_workbook

_READERS = {
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
}
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".7z", ".rar", ".lz4")
_DAMAGED = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    pa.ArrowException,
)


def read_table(source: Source, wanted: Collection[str], frame: pd.DataFrame | None = None) -> Table:
    """Read the table in which the `wanted` columns are expected.

    If a `frame` is given, it is read in place of the file, and `source.path` is its name in errors.
    """
    folded = source.behind(wanted)
    table = _read_file(source, folded) if frame is None else _read_frame(frame, source, folded)
    if not len(table):
        raise InputError(f"{source.path} has no rows below its header.")
    return replace(table, wanted=frozenset(folded))


def _read_frame(frame: pd.DataFrame, source: Source, wanted: set[str]) -> Table:
    """Rows are numbered from 0, by position. An index level that the study names is a column."""
    named = wanted | source.behind([source.id or "", *source.derived, *source.missing_by_column])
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


def _read_file(source: Source, wanted: set[str]) -> Table:
    path = Path(source.path)
    compression = infer_compression(path, "infer")
    suffix = Path(path.stem if compression else path).suffix.lower()
    if suffix in _UNREAD:
        raise InputError(f"{source.path}: save it as CSV, TSV, xlsx or Parquet, not as {suffix}.")
    try:
        with path.open("rb") as file:
            try:
                unpacked = get_handle(file, "rb", compression=compression, is_text=False)
            except (ValueError, RuntimeError, ImportError) as error:
                raise InputError(
                    f"{source.path} cannot be unpacked: {str(error).rstrip('.')}. "
                    "Unpack it, and name the table's own file."
                ) from None
            with unpacked:
                return _READERS.get(suffix, read_delimited)(unpacked.handle, source, wanted)
    except _DAMAGED as error:
        raise InputError(f"{source.path} cannot be read: {error}. Save it again.") from None
