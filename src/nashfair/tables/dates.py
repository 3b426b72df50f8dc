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

#: A time of day, and all after it.
_TIME = r"(?:T|[ ,:]+)[0-9]{1,2}:[0-9]{2}.*$"
#: The spellings that are recognised unasked, with a dash for any of the usual marks.
_USUAL = """%Y-%m-%d %d-%m-%Y %m-%d-%Y %d-%m-%y %m-%d-%y %y-%m-%d %Y-%b-%d
%d-%b-%Y %d-%B-%Y %d-%b-%y %b-%d-%Y %B-%d-%Y %d%b%Y %d%b%y""".split()
_MARKS = r"[-/., ]+"
#: A column's spelling must fit most of so many of its first values.
_FIRST = 50


def readings(cells: "pd.Series[str]") -> list[Dates]:
    """The different ways in which most cells are dates, each with NaT for the others.

    >>> [str(days[0]) for days in readings(pd.Series(["01/02/2025"]))]
    ['2025-02-01', '2025-01-02']
    >>> [str(days[0]) for days in readings(pd.Series(["01/02/2025", "1/31/2025 4:05 PM"]))]
    ['2025-01-02']
    >>> readings(pd.Series(["2025-W05"]))
    []
    """
    codes, distinct = pd.factorize(cells)
    bare = pd.Series(distinct).str.strip().str.replace(_TIME, "", regex=True)
    again, distinct = pd.factorize(bare.str.replace(_MARKS, "-", regex=True))
    days = pd.Series(distinct).replace(r"^[0-9]{4}-?W.*", "", regex=True)  # a week is no day
    likely = (k for k in _USUAL if np.isnat(dates_of(days[:_FIRST], k)).mean() < 0.5)
    found = {(each := dates_of(days, k)).tobytes(): each for k in likely}.values()
    fewest = min((np.isnat(each).sum() for each in found), default=0)
    return [each[again][codes] for each in found if np.isnat(each).sum() == fewest]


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
