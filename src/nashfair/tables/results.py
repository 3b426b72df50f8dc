"""Result tables as CSV files that a spreadsheet opens as data, never as formulas."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nashfair.arrays import blocks
from nashfair.tables.files import atomic, save

_FORMULA = r"\s*[=+\-@]|[\t\r]"
_HARMLESS = r"\s*[+\-]?[\d.,]*(?:[eE][+\-]?\d+)?%?\s*"
_ROWS_AT_ONCE = 20_000


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """As `write_csv_to`, to a file that appears whole or not at all."""
    with atomic(path) as partial, partial.open("wb") as file:
        write_csv_to(table, file)


def write_csv_to(table: pd.DataFrame, stream: BinaryIO) -> None:
    """Write UTF-8 with 12 significant digits. Text that starts like a formula gets a leading '."""
    stream.write(_lines([_cells(pd.Series([name], dtype="str")) for name in table.columns]))
    # How pandas writes a time depends on the rest of its column.
    columns = [c.astype("str") if c.dtype.kind in "mM" else c for _, c in table.items()]
    for rows in blocks(len(table), _ROWS_AT_ONCE):
        stream.write(_lines([_cells(column.iloc[rows]) for column in columns]))


def keep_table(table: pd.DataFrame, csv: str | Path, kept: str | Path) -> None:
    """Write the CSV for people, and a pickle for later jobs, in which labels stay as they are."""
    write_csv(table, csv)
    save(table, kept)


def read_csv(path: str | Path) -> pd.DataFrame:
    """Read one of the replication's own tables."""
    names = {"variant": str, "policy": str}
    return pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=names)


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


def _lines(columns: list[pa.Array]) -> bytes:
    if not columns:
        return b"\n"
    rows = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
    # A row of one empty cell is quoted, or it would be read as no row.
    return b"\n".join([row or b'""' for row in rows.cast(pa.binary()).to_pylist()]) + b"\n"
