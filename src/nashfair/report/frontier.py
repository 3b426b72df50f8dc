"""The institution's gain against the subjects': the best rules, and each method's shortfall."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nashfair.display import style
from nashfair.display.sheet import NARROW, wrapped
from nashfair.measures.sums import parties_gains
from nashfair.report.findings import Setting

_BEST = style.colour("nwp_optimal")
_SWEEPS: dict[str, dict[str, Any]] = {
    "limits": {"label": "Best rules within the limits", "color": _BEST, "lw": 1.8},
    "capacities": {"label": "Best rules with no group limit", "color": _BEST, "ls": ":"},
    "cutoff": {"label": "Plain cut-offs", "color": "#8a8a8a", "ls": "--"},
}
_HOLLOW: dict[str, Any] = {"mfc": "none", "mew": 1.2, "ms": 7, "clip_on": False, "zorder": 4}


def draw(table: pd.DataFrame, setting: Setting) -> Figure:
    """Marks can coincide or lie far off, so each method also has a row of its own."""
    lends, (x, y) = "profit_per_case" in table, parties_gains(table.columns)
    table = table.sort_values(["institution_weight", "selection_rate"]).assign(
        x=table[x], y=table[y]
    )
    methods, best = table[table["sweep"].isna()].sort_index(), table[table["sweep"] == "limits"]
    subject, institution = f"the {setting.words.subject}", setting.words.institution
    measures = (
        f"Welfare per {setting.words.subject}",
        f"Profit per case for {institution}" if lends else f"Welfare of {institution}",
    )
    listed = 0.8 + 0.28 * len(methods)
    figure = NARROW.figure(3.1 + listed)
    grid = figure.add_gridspec(2, 1, height_ratios=[3.1, listed])
    chart, rows = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])

    axes = chart.subplots()
    for name, look in _SWEEPS.items():
        on_line = (table["sweep"] == name) | (
            (table["method"] == setting.baseline) & (name == "cutoff")
        )
        if len(line := table[on_line]):
            axes.plot(line["x"], line["y"], **look)
    NARROW.legend(figure, [axes])
    framed = table["sweep"].isin(["limits", "capacities"]) | (table["method"] == setting.baseline)
    far = _mark(axes, methods, table[framed])
    _name_ends(axes, best, subject, institution)
    axes.set_xlabel(wrapped(f"{measures[0]} (right is better)", 2.8))
    axes.set_ylabel(wrapped(f"{measures[1]}\n(up is better)", 2.6))
    axes.locator_params(nbins=4)
    axes.grid()

    rows.suptitle(
        "Left on the table: what a best rule could\nadd for one side, at no cost to the other",
        size=9,
    )
    names, *sides = rows.subplots(1, 3, sharey=True, width_ratios=[1.75, 1, 1])
    _list(names, methods, far)
    left = methods["left_for_subject"], methods["left_for_institution"]
    limits = axes.get_xlim(), axes.get_ylim()
    for side, amounts, ends, whom in zip(sides, left, limits, (subject, institution), strict=True):
        _bars(side, amounts.tolist(), np.ptp(ends))
        side.set_title(wrapped(f"For {whom}", 0.9), size=8)
    return figure


def _mark(axes: Axes, methods: pd.DataFrame, framed: pd.DataFrame) -> list[bool]:
    """Frame those points and the methods near them. Returns which methods stand at the edge."""
    points, core = methods[["x", "y"]].to_numpy(), framed[["x", "y"]].to_numpy()
    low, high = core.min(axis=0), core.max(axis=0)
    reach = np.maximum(high - low, 0.05 * np.abs(high))
    near = ((points >= low - reach) & (points <= high + reach)).all(axis=1)
    shown = np.r_[core, points[near]]
    room = np.maximum(np.ptp(shown, axis=0), reach).clip(1e-9) * [0.12, 0.22]
    low, high = shown.min(axis=0) - room, shown.max(axis=0) + room
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    drawn = points.clip(low + 0.7 * room, high - 0.7 * room)
    far = (drawn != points).any(axis=1)
    for method, point, beyond in zip(methods["method"], drawn, points - drawn, strict=True):
        axes.plot(*point, **style.points(method), **_HOLLOW)
        if beyond.any():
            way = beyond / (high - low)
            arrow = {"arrowstyle": "<-", "color": style.colour(method), "shrinkA": 0, "shrinkB": 5}
            tip = 16 * way / np.hypot(*way)
            axes.annotate("", point, tip, textcoords="offset points", arrowprops=arrow)
    return far.tolist()


def _name_ends(axes: Axes, best: pd.DataFrame, subject: str, institution: str) -> None:
    """In the margins, which the frame leaves free, each with a line to its end of the curve."""
    for end, whom, corner, ha, va in (
        (best.head(1), subject, (0.99, 0.02), "right", "bottom"),
        (best.tail(1), institution, (0.02, 0.99), "left", "top"),
    ):
        for point in end[["x", "y"]].to_numpy():
            axes.plot(*point, ".", color=_BEST)
            axes.annotate(
                wrapped(f"Favours {whom}", 2.2),
                point,
                corner,
                textcoords="axes fraction",
                arrowprops={"arrowstyle": "->", "color": _BEST, "lw": 0.5, "shrinkB": 4},
                bbox={"facecolor": "white", "lw": 0, "pad": 1},
                color=_BEST,
                size=8,
                ha=ha,
                va=va,
            )


def _list(axes: Axes, methods: pd.DataFrame, far: list[bool]) -> None:
    """The key to the marks, which also names the rows of the bars."""
    for place, (method, off) in enumerate(zip(methods["method"], far, strict=True)):
        look = style.points(method)
        axes.plot(0.06, place, **look, **_HOLLOW)
        name = wrapped(look["label"] + " (off chart)" * off, 1.5)
        axes.text(0.16, place, name, size=7.5, va="center", in_layout=False)
    axes.set(xlim=(0, 1), ylim=(len(methods) - 0.5, -0.5))
    axes.set_axis_off()


def _bars(axes: Axes, amounts: list[float], span: float) -> None:
    """A full bar is at least as long as the chart's axis, so that a trifle looks small."""
    decimals = max(0, 2 - int(np.log10(span) // 1))
    bars = axes.barh(range(len(amounts)), amounts, 0.6, color="#cdb8d8")
    for bar, amount in zip(bars, amounts, strict=True):
        axes.annotate(
            f"{amount:,.{decimals}f}" if np.isfinite(amount) else "–",
            (0, bar.get_center()[1]),
            (3, 0),
            textcoords="offset points",
            size=7.5,
            va="center",
        )
    axes.set(xlim=(0, max(span, *amounts)), xticks=[], yticks=[])
    axes.spines["bottom"].set_visible(False)
