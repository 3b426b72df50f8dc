"""Reading CSV, TSV, xlsx and Parquet files, compressed or not, into a `Table` of text."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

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


def read_table(source: Source, wanted: Collection[str]) -> Table:
    """Read the file in which the `wanted` columns are expected. It is opened for reading only."""
    path = Path(source.path)
    compression = infer_compression(path, "infer")
    suffix = Path(path.stem if compression else path).suffix.lower()
    if suffix in _UNREAD:
        raise InputError(f"{source.path}: save it as CSV, TSV, xlsx or Parquet, not as {suffix}.")
    folded = {fold(name) for name in source.needs(wanted)}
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
                table = _READERS.get(suffix, read_delimited)(unpacked.handle, source, folded)
    except _DAMAGED as error:
        raise InputError(f"{source.path} cannot be read: {error}. Save it again.") from None
    if not len(table):
        raise InputError(f"{source.path} has no rows below its header.")
    return replace(table, wanted=frozenset(folded))
