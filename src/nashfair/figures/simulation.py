"""A study's people and bank over the epochs, by policy."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.figures import style
from nashfair.studies.judge.summary import Summary
from nashfair.studies.read.labels import EVERYONE

_PANELS = {
    "welfare": ("a  Borrowers", "Mean change in log income"),
    "income_ratio": ("b  Poorest and richest group", "Ratio of their mean incomes"),
    "profit": ("c  The bank", "Profit over first capital"),
}


def draw(table: pd.DataFrame, summary: Summary) -> Figure:
    figure = Figure(figsize=(style.WIDTH, 3.2))
    panels = figure.subplots(1, 3)
    overall = table[(table["group"] == EVERYONE) | (table["metric"] == "income_ratio")]
    style.metrics_over_epochs(panels, overall, _PANELS)
    style.in_per_cent(panels[2])
    style.legend_below(figure, panels, columns=3)
    return figure
