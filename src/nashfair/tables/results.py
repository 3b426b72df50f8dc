"""Result tables as CSV files that a spreadsheet opens as data, never as formulas."""

from pathlib import Path
from typing import Any

import pandas as pd

from nashfair.tables.files import atomic, save

_FORMULA = r"\s*[=+\-@]|[\t\r]"
_HARMLESS = r"\s*[+\-]?[\d.,]*(?:[eE][+\-]?\d+)?%?\s*"


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """Write UTF-8 with 12 significant digits. Text that starts like a formula gets a leading '."""
    safe = table.copy(deep=False)
    for position in range(table.shape[1]):
        if not pd.api.types.is_numeric_dtype(column := table.iloc[:, position]):
            safe.isetitem(position, _as_text(column).array)
    safe.columns = pd.Index(_as_text(pd.Series(table.columns)))
    with atomic(path) as partial:
        safe.to_csv(partial, index=False, float_format="%.12g", lineterminator="\n")


def keep_table(table: pd.DataFrame, csv: str | Path, kept: str | Path) -> None:
    """Write the CSV for people, and a pickle for later jobs, in which labels stay as they are."""
    write_csv(table, csv)
    save(table, kept)


def read_csv(path: str | Path) -> pd.DataFrame:
    """Read one of the replication's own tables."""
    return pd.read_csv(path, keep_default_na=False, na_values=[""], dtype={"variant": str})


def _as_text(column: "pd.Series[Any]") -> "pd.Series[str]":
    text = column.astype("str")
    return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_HARMLESS), "'" + text)
