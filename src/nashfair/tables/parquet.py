"""Parquet files."""

from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nashfair.tables.source import Source
from nashfair.tables.table import Table

_NUMBERS = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
#: The other types that Arrow itself writes as people do.
_SPELT = (
    pa.types.is_string,
    pa.types.is_large_string,
    pa.types.is_boolean,
    pa.types.is_date,
    pa.types.is_time,
    pa.types.is_timestamp,
)


def read_parquet(stream: IO[bytes], source: Source, wanted: set[str]) -> Table:
    from pyarrow import parquet  # slow to import, and most tables are CSV

    # Converting a period makes pandas tell Arrow of its types, or a month is read as an integer.
    pa.array(pd.PeriodIndex([], freq="M"))
    # An Arrow thread that still holds Python's bytes when the program ends hangs or aborts it.
    file = parquet.ParquetFile(pa.BufferReader(stream.read()), pre_buffer=False)
    stored = file.read(use_threads=False)
    kept = [k for k, n in enumerate(stored.column_names) if not n.startswith("__index_level_")]
    rows = pd.RangeIndex(1, len(stored) + 1)
    text, typed = {}, {}
    for position, column in enumerate(stored.select(kept).columns):
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        text[position] = pd.array(_text(column).fill_null(""), dtype="str")
        if any(test(column.type) for test in _NUMBERS):
            typed[position] = pd.Series(column.is_valid().to_numpy(), rows)
    cells = pd.DataFrame(text, rows, copy=False)
    cells.columns = pd.Index([stored.column_names[k] for k in kept])
    return Table(source, cells, ".", typed=typed)


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):
        # pandas stores whole numbers as floats once one is missing, and 1.2e+10 is no identifier.
        wide = column.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 2.0**63))
        digits = pc.if_else(whole, wide, 0.0).cast(pa.int64()).cast(pa.large_string())
        return pc.if_else(whole, digits, column.cast(pa.large_string()))
    if any(test(column.type) for test in (*_NUMBERS, *_SPELT)):
        return column.cast(pa.large_string())
    from_pandas = getattr(column.type, "extension_name", "").startswith("pandas.")
    values = column.to_pandas() if from_pandas else column.to_pylist()
    shown = pa.array([_shown(value) for value in values], pa.large_string())
    return pc.if_else(column.is_valid(), shown, "")


def _shown(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if isinstance(value, list) and not value else str(value)
