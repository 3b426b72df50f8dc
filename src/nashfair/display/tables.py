"""A table whose cells are already written out, for the macro in `table.html.j2`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from nashfair.display.rendering import rounded_alike
from nashfair.intervals import Interval

Tone = Literal["supported", "contradicted", "inconclusive", "assumed"]


class Tag(NamedTuple):
    text: str
    tone: Tone = "inconclusive"


class Cell(NamedTuple):
    text: str = ""
    #: The small print.
    small: str = ""
    tag: Tag | None = None
    bold: bool = False


class Row(NamedTuple):
    name: Cell
    #: A row with no cells is the heading of those that follow.
    cells: Sequence[Cell] = ()
    highlighted: bool = False


class Table(NamedTuple):
    title: str
    #: Of every column, the first too.
    headers: Sequence[str]
    rows: Sequence[Row]


def with_interval(value: Interval, *, signed: bool = False) -> Cell:
    """
    >>> with_interval(Interval(0.1183, 0.1152, 0.1214))[:2]
    ('0.118', '0.115 to 0.121')
    """
    estimate, low, high = rounded_alike(*value, signed)
    return Cell(estimate, f"{low} to {high}" * bool(value.low < value.high))
