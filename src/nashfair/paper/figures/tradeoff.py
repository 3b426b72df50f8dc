"""The bank's profit against what borrowers get, after the last epoch."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.display import style
from nashfair.display.sheet import Sheet
from nashfair.display.sweeps import plot_sweep


def draw(table: pd.DataFrame, sheet: Sheet) -> Figure:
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
        plot_sweep(axes, points, metric, "profit")
        axes.set(title=title, xlabel=measure)
    start = points["income_ratio_at_start"].iloc[0]
    row[2].axvline(start, color="#777777", lw=0.8, ls="--", label="Income ratio at the start")
    figure.supylabel("Bank's profit over its first capital", size="medium")
    style.in_per_cent(row[0])
    sheet.legend(figure, row)
    return figure
