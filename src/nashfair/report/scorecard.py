"""A scorecard's tables: the points of each input, on one scale so that they can be compared."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nashfair.display.sheet import NARROW, distinct_labels, wrapped
from nashfair.report.findings import Setting

_MOST_INPUTS, _MOST_LEVELS, _MOST_LETTERS = 16, 12, 22
#: Inches for a panel's title and axis, for the steps of a number, and for a level.
_FRAME, _STEPS, _LEVEL = 0.55, 0.8, 0.16
_COLOUR = "#0072B2"


def draw(table: pd.DataFrame, setting: Setting) -> Figure:
    """A panel an input, the widest range of points first. A number's codes get one of their own."""
    ranges = (
        table.groupby("input")["points"].agg(np.ptp).sort_values(ascending=False, kind="stable")
    )
    panels = [
        (name, is_level, rows)
        for name in ranges.index[:_MOST_INPUTS]
        for is_level, rows in table[table["input"] == name].groupby(table["level"].notna())
    ]
    heights = [
        _LEVEL * min(len(rows), _MOST_LEVELS) if is_level else _STEPS
        for _, is_level, rows in panels
    ]
    figure = NARROW.figure(sum(heights) + _FRAME * len(panels) + 0.4)
    column = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    reach = 1.1 * table["points"].abs().max() or 1
    for axes, (name, is_level, rows) in zip(column, panels, strict=True):
        axes.set_title(wrapped(name, NARROW.width - 1.2), loc="left")
        (_levels if is_level else _steps)(axes, rows, reach)
    if len(ranges) > _MOST_INPUTS:
        figure.suptitle(f"The {_MOST_INPUTS} weightiest of {len(ranges)} inputs")
    return figure


def _steps(axes: Axes, rows: pd.DataFrame, reach: float) -> None:
    edges = rows["from"].dropna().to_numpy()
    if edges.size:
        room = np.ptp(edges) / 10 or 1
        ends = np.r_[edges[0] - room, edges, edges[-1] + room]
    else:
        ends = np.array([0, 1])
        axes.set_xticks([])
    axes.axhline(0, color="#999999", lw=0.6)
    axes.stairs(rows["points"], ends, baseline=None, color=_COLOUR, lw=1.6)
    axes.set(xlim=ends[[0, -1]], ylim=(-reach, reach), ylabel="Points")


def _levels(axes: Axes, rows: pd.DataFrame, reach: float) -> None:
    shown = rows.loc[rows["points"].abs().nlargest(_MOST_LEVELS).index].sort_values("points")
    axes.barh(np.arange(len(shown)), shown["points"], color=_COLOUR, height=0.7)
    axes.set_yticks(np.arange(len(shown)), distinct_labels(shown["level"].tolist(), _MOST_LETTERS))
    axes.axvline(0, color="#999999", lw=0.6)
    some = f" (the {len(shown)} largest of {len(rows)} levels)" * (len(shown) < len(rows))
    axes.set(xlim=(-reach, reach), xlabel=f"Points{some}")
