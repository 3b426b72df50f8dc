"""Dates, as days. A time of day and a time zone are dropped, so a day is the one written."""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Dates = NDArray[np.datetime64]

#: How ISO 8601 writes a day, and how the readers write a cell that is stored as a date.
ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def dates_of(cells: "pd.Series[str]", spelling: str | None = None) -> Dates:
    """Each cell's day, in this `strptime` format or else in ISO 8601, and NaT if it is neither.

    >>> dates_of(pd.Series(["03/01/2022", "2022-01-04T23:30-05:00", "soon"]), "%d/%m/%Y")
    array(['2022-01-03', '2022-01-04',        'NaT'], dtype='datetime64[D]')
    """
    codes, distinct = pd.factorize(cells.str.strip())
    days = [_day(cell, spelling) for cell in distinct.tolist()]
    return np.array(days, dtype="datetime64[D]")[codes]


def _day(cell: str, spelling: str | None) -> str:
    if spelling:
        with suppress(ValueError, re.error):  # the second, if the format repeats a part
            return datetime.strptime(cell, spelling).date().isoformat()
    with suppress(ValueError):
        return datetime.fromisoformat(cell).date().isoformat()
    return "NaT"
