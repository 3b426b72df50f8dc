"""Array types and the array idioms that every layer uses."""

from collections.abc import Iterator
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Rows = slice | Ints | Bools
Column = TypeVar("Column", bound=NDArray[Any])

#: Values worked on at a time, so that a formula's temporaries stay in the processor's cache.
BLOCK = 16_384


def blocks(length: int, size: int = BLOCK) -> Iterator[slice]:
    """Consecutive slices of at most `size` that cover `length` items."""
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def take(values: Floats, rows: Rows) -> Floats:
    """These rows of a column. A single value holds for every row, and stays as it is."""
    return values[rows] if values.ndim else values


def take_any(values: Column | None, rows: Rows) -> Column | None:
    """These rows of a column that may be absent, such as the weights."""
    return None if values is None else cast(Column, values[rows])


def median(values: Floats, weight: Floats | None = None) -> Floats:
    """Over the last axis. Whole weights give the median of the repeated values.

    >>> float(median(np.array([1.0, 2, 6]), np.array([1.0, 1, 2])))
    4.0
    """
    if weight is None:
        return np.median(values, -1)
    low, high = (
        np.quantile(x, 0.5, -1, weights=weight, method="inverted_cdf") for x in (values, -values)
    )
    return (low - high) / 2


def members(group: Ints, groups: int) -> list[Ints]:
    """The rows of each group, in order. Groups are numbered from 0."""
    order = np.argsort(group.astype(np.min_scalar_type(groups)), kind="stable")
    return np.split(order, np.bincount(group, minlength=groups).cumsum()[:-1])


def divide(top: ArrayLike, bottom: ArrayLike, *, empty: float = np.nan) -> Floats:
    """`top / bottom`, and `empty` where `bottom` is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.true_divide(top, bottom)
    zero = np.equal(bottom, 0)
    return np.where(zero, empty, ratio) if zero.any() else ratio


def by_name(columns: Any) -> dict[Any, Any]:
    """The columns of a mapping or of any library's data frame."""
    names = columns.columns if hasattr(columns, "columns") else columns.keys()
    return {name: columns[name] for name in names}
