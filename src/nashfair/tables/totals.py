"""Telling a row of totals from a case, by whether it adds up the rows above it."""

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats
from nashfair.tables.numbers import Numerals

#: A case is hardly ever the sum of this many others in half of its columns.
_SURE_TERMS = 4
#: The rows that show at a glance that the last one is too small to be a total.
_GLANCE = 50
#: A total is often rounded apart from its terms.
_ROUNDING = 1e-4


def totals_among(cells: pd.DataFrame, called: Bools) -> Bools:
    """The rows that add up all the cases above them, or those since the last total.

    Only the rows that are `called` a total are tried, and the last one whatever it is called.
    """
    totals, tried = np.zeros(len(cells), dtype=bool), called.copy()
    if len(cells) > _SURE_TERMS:
        *above, last = np.abs(_numbers(cells.tail(_GLANCE)))
        tried[-1] |= _in_half(last, (last > 0) & (2 * last >= np.sum(above, axis=0)))
    if not tried.any() or not (numeric := _numbers(cells[tried]).any(axis=(0, 1))).any():
        return totals
    numbers = _numbers(cells.iloc[:, np.flatnonzero(numeric)])
    # Each row's terms, and a count of those that are not 0.
    terms = np.stack([numbers, numbers != 0], axis=1)
    overall, start = np.zeros_like(terms[0]), 0
    recent = overall.copy()
    for row in np.flatnonzero(tried).tolist():
        cases = terms[start:row].sum(axis=0)
        overall, recent, start = overall + cases, recent + cases, row
        if any(_adds_up(numbers[row], *sums, called=called[row]) for sums in (overall, recent)):
            totals[row], recent, start = True, 0 * recent, row + 1
    return totals


def _adds_up(row: Floats, sums: Floats, counts: Floats, *, called: bool) -> bool:
    """Some cells may be means or counts, and a few terms can add up by chance, as 1, 2, 3 do."""
    adds = (row != 0) & np.isclose(row, sums, rtol=_ROUNDING * (counts > 1), atol=0)
    if not called:
        return _in_half(row, adds & (counts >= _SURE_TERMS))
    in_every = adds.any(axis=1) & (adds == (row != 0)).all(axis=1)
    additions = ((counts - 1) * adds).sum(axis=1)
    return bool((in_every | (additions >= 2)).any())


def _in_half(row: Floats, holds: Bools) -> bool:
    """Whether it holds in at least half of a row's numbers, under either decimal mark."""
    return bool((2 * holds.sum(axis=1) >= np.maximum((row != 0).sum(axis=1), 1)).any())


def _numbers(cells: pd.DataFrame) -> Floats:
    """By row, decimal mark and column, with 0 for a cell that is no number."""
    numerals = Numerals(pd.concat([column for _, column in cells.items()]).str.strip())
    values = np.stack([numerals.values(mark).reshape(-1, len(cells)).T for mark in ".,"], axis=1)
    return np.where(np.abs(values) < 1e100, values, 0)
