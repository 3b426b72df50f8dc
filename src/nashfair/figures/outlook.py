"""A study's people and bank over the epochs, by policy."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.figures import style
from nashfair.studies.summary import Summary


def draw(table: pd.DataFrame, summary: Summary) -> Figure:
    ratio, everyone = table[table["metric"] == "income_ratio"], table[table["group"] == "all"]
    panels = [
        ("a  Borrowers", "Mean change in log income", everyone[everyone["metric"] == "welfare"]),
        ("b  Poorest and richest group", "Ratio of their mean incomes", ratio),
        ("c  The bank", "Profit over first capital", everyone[everyone["metric"] == "profit"]),
    ]
    figure = Figure(figsize=(style.WIDTH, 3.2))
    row = figure.subplots(1, 3)
    for axes, (title, measure, rows) in zip(row, panels, strict=True):
        style.over_epochs(axes, rows)
        axes.set(title=title, ylabel=measure)
    row[2].yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    style.legend_below(figure, row, columns=3)
    return figure
