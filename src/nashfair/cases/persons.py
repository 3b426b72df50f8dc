"""Whose case each row is, where a person can have several."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nashfair.arrays import Ints
from nashfair.errors import InputError
from nashfair.tables.expressions import within
from nashfair.tables.table import Table
from nashfair.tables.text import compared

#: A label stands for no one if it has this share of the rows, and this many times the usual number.
_PLACEHOLDER_SHARE, _PLACEHOLDER_TIMES = 0.05, 20


def read_persons(tables: Sequence[Table], name: str) -> Ints:
    """People are told apart as ids are, and are the same in all files. A blank counts alone."""
    with within("person"):
        labels = [compared(table.column(name)).mask(table.blank(name)) for table in tables]
        for table, each in zip(tables, labels, strict=True):
            _require_no_placeholder(table, name, each[~each.index.duplicated()])
    person, known = pd.concat(labels).factorize()
    person[person < 0] = len(known) + np.arange((person < 0).sum())
    return person


def _require_no_placeholder(table: Table, name: str, labels: "pd.Series[str]") -> None:
    rows = labels.value_counts()
    usual = np.median(np.r_[rows, np.ones(labels.isna().sum())])
    if len(rows) and rows.iloc[0] > max(
        _PLACEHOLDER_SHARE * len(labels), _PLACEHOLDER_TIMES * usual
    ):
        raise InputError(
            f"{table.source.path}, column {name!r}: {rows.iloc[0]:,} of {len(labels):,} rows have "
            f"{rows.index[0]!r}, where a person usually has {usual:g}. They would count as one "
            "person. If it means that the person is not known, empty those cells or set "
            f"`missing: {{{name}: [{rows.index[0]}]}}`, and each row then counts alone."
        )
