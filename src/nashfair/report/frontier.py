"""The institution's gain against the subjects': the best rules, and each method."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nashfair.arrays import Floats
from nashfair.display import style
from nashfair.display.sheet import NARROW, wrapped
from nashfair.report.amounts import CASES, money
from nashfair.report.findings import Setting

_BEST = style.colour("nwp_optimal")
_SWEEPS: dict[str, dict[str, Any]] = {
    "limits": {"label": "Best rules", "color": _BEST, "lw": 1.8},
    "capacities": {"label": "The same with no limit on groups", "color": _BEST, "ls": ":"},
    "cutoff": {"label": "Today's score at other cut-offs", "color": "#8a8a8a", "ls": "--"},
}
_HOLLOW: dict[str, Any] = {"mfc": "none", "mew": 1.2, "ms": 7, "clip_on": False, "zorder": 4}
#: A curve is a blob if it spans under this share of the frame both ways.
_BLOB = 0.1


def tells(table: pd.DataFrame, setting: Setting) -> bool:
    table = _placed(table, setting)
    return _is_curve(table[table["sweep"] == "limits"], _frame(table, setting))


def draw(table: pd.DataFrame, setting: Setting) -> Figure:
    table, words = _placed(table, setting), setting.words
    figure, frame = NARROW.figure(3.1), _frame(table, setting)
    axes = figure.subplots()
    axes.set(xlim=frame[:, 0], ylim=frame[:, 1])
    _mark(axes, table[table["sweep"].isna()].sort_index(), frame, setting)
    for name, look in _SWEEPS.items():
        today = (table["method"] == setting.baseline) & (name == "cutoff" and not setting.recorded)
        if _is_curve(line := table[(table["sweep"] == name) | today], frame):
            axes.plot(line["x"], line["y"], **look)
            if name == "limits":
                _name_ends(axes, line, setting.gainers, words.institution)
    axes.xaxis.set_major_formatter(style.per_cent)
    if setting.lends:
        axes.yaxis.set_major_formatter(lambda value, _: money(value, None))
        unit = f", {setting.currency}" if setting.currency else ""
        earned = f"Profit per {CASES:,} {words.people}{unit}"
    else:
        style.in_per_cent(axes)
        earned = f"Gain for {words.institution}"
    axes.set(xlabel=wrapped(f"Gain for {setting.gainers}", 2.6), ylabel=wrapped(earned, 2.6))
    axes.locator_params(nbins=4)
    axes.grid()
    NARROW.legend(figure, [axes])
    return figure


def _placed(table: pd.DataFrame, setting: Setting) -> pd.DataFrame:
    """The sweeps in order, and one method of each set that decides alike, with `x` and `y`."""
    table = table[
        table["sweep"].isin(_SWEEPS) | (table["sweep"].isna() & table["method"].isin(setting.alike))
    ]
    y = table[setting.earned] * (CASES if setting.lends else 1)
    return table.assign(x=table["subject_welfare"], y=y).sort_values(
        ["institution_weight", "selection_rate"]
    )


def _frame(table: pd.DataFrame, setting: Setting) -> Floats:
    """The low and high corners around the best rules, today, proposed, and the methods nearby."""
    methods = table["sweep"].isna()
    framed = table["sweep"].isin(["limits", "capacities"])
    framed |= methods & table["method"].isin([setting.baseline, setting.method])
    points, core = (table.loc[rows, ["x", "y"]].to_numpy() for rows in (methods, framed))
    low, high = core.min(axis=0), core.max(axis=0)
    reach = np.maximum(high - low, 0.05 * np.abs(high))
    shown = np.r_[core, points[((points >= low - reach) & (points <= high + reach)).all(axis=1)]]
    room = np.maximum(np.ptp(shown, axis=0), reach).clip(1e-9) * [0.12, 0.22]
    return np.array([shown.min(axis=0) - room, shown.max(axis=0) + room])


def _is_curve(line: pd.DataFrame, frame: Floats) -> bool:
    points = line[["x", "y"]].to_numpy()
    return len(points) > 1 and bool((np.ptp(points, axis=0) >= _BLOB * np.ptp(frame, axis=0)).any())


def _mark(axes: Axes, methods: pd.DataFrame, frame: Floats, setting: Setting) -> None:
    """A method beyond the frame stands at its edge, with an arrow."""
    points, size = methods[["x", "y"]].to_numpy(), np.ptp(frame, axis=0)
    ours = setting.baseline, setting.method
    drawn = points.clip(frame[0] + 0.06 * size, frame[1] - 0.06 * size)
    for method, point, beyond in zip(methods["method"], drawn, points - drawn, strict=True):
        name, named = setting.name(method), method in ours
        label = wrapped(name + " (off the chart)" * beyond.any().item(), 2.9)
        look = style.points(method) | _HOLLOW
        look["label"] = None if named else label
        axes.plot(*point, **look)
        if named:
            above = point[1] > methods["y"][methods["method"].isin(ours)].mean()
            axes.annotate(
                name,
                point,
                (0, 8 if above else -14),
                textcoords="offset points",
                ha="center",
                weight="bold",
            )
        elif beyond.any():
            way = beyond / size
            arrow = {"arrowstyle": "<-", "color": style.colour(method), "shrinkA": 0, "shrinkB": 5}
            tip = 16 * way / np.hypot(*way)
            axes.annotate("", point, tip, textcoords="offset points", arrowprops=arrow)


def _name_ends(axes: Axes, best: pd.DataFrame, people: str, institution: str) -> None:
    """In the margins, which the frame leaves free, each with a line to its end of the curve."""
    for end, whom, corner, ha, va in (
        (best.head(1), people, (0.99, 0.02), "right", "bottom"),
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
