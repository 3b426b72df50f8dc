"""What the paper's results depend on: its reading, and NWP's two settings."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from nashfair.display import style
from nashfair.display.sheet import Sheet
from nashfair.paper.claims import oriented

_MARKS: dict[str, Any] = {
    "supported": {"marker": "o", "c": "#0072B2", "ec": "#0072B2"},
    "inconclusive": {"marker": "s", "c": "white", "ec": "#666666"},
    "contradicted": {"marker": "X", "c": "#D55E00", "ec": "#D55E00"},
}
#: Lies under a verdict that differs from the default's.
_HIGHLIGHT: Any = {"marker": "s", "c": "#F0E442", "ec": "#333333", "zorder": 0.9}


def sensitivity(table: pd.DataFrame, sheet: Sheet) -> Figure:
    """Each claim's verdict under each variant. Variants run across the sheet if they fit."""
    names = {"variant": table["variant"].str.replace("_", " "), "claim": table["statement"]}
    upright = 3 + 0.21 * table["variant"].nunique() > sheet.width
    across, down = ("claim", "variant") if upright else ("variant", "claim")
    (column, columns), (row, rows) = pd.factorize(names[across]), pd.factorize(names[down])
    table = table.assign(x=column, y=row)
    figure = sheet.figure((3.6 if upright else 1.6) + 0.24 * len(rows))
    axes = figure.subplots()
    for verdict, mark in _MARKS.items():
        cells = table[table["verdict"] == verdict]
        axes.scatter(cells["x"], cells["y"], 36, lw=0.8, label=verdict.title(), **mark)
    moved, label = oriented(table), f"Differs from {names['variant'].iloc[0]}"
    axes.scatter(moved["x"], moved["y"], 125, lw=0.7, label=label, **_HIGHLIGHT)
    axes.set_xticks(range(len(columns)), columns, rotation=90, size=7.5)
    axes.set_yticks(range(len(rows)), rows, size=7.5)
    axes.set(xlim=(-0.6, len(columns) - 0.4), ylim=(len(rows) - 0.4, -0.6))
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid()
    sheet.legend(figure, [axes])
    return figure


def tradeoff(table: pd.DataFrame, sheet: Sheet) -> Figure:
    """The bank's profit against what borrowers get, after the last epoch."""
    keys = ["policy", "institution_weight", "strength"]
    points = table.pivot(index=keys, columns="metric", values="mean").reset_index()
    points = points.rename(columns={"policy": "method"})
    group = table.groupby("metric")["group"].first()
    panels = {
        "welfare": ("a  All borrowers", "Mean change in log income"),
        "group_welfare": (f"b  {group['group_welfare']} borrowers", "Mean change in log income"),
        "income_ratio": ("c  The gap between groups", f"Mean income, {group['income_ratio']}"),
    }
    figure, row = sheet.row([1, 1, 1], 2.9, sharey=True)
    for axes, (metric, (title, measure)) in zip(row, panels.items(), strict=True):
        style.plot_sweep(axes, points, metric, "profit")
        axes.set(title=title, xlabel=measure)
    start = points["income_ratio_at_start"].iloc[0]
    row[2].axvline(start, color="#777777", lw=0.8, ls="--", label="Income ratio at the start")
    figure.supylabel("Bank's return on its capital", size="medium")
    style.in_per_cent(row[0])
    sheet.legend(figure, row)
    return figure
