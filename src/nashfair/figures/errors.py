"""Figure 3: combined error by epoch, and its two parts."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.figures import style

_PANELS = {
    "combined_error": ("a  Combined error", "False positive + false negative rate"),
    "fpr": ("b  False positives", "Share of defaulters granted"),
    "fnr": ("c  False negatives", "Share of repayers refused"),
}


def draw(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(style.WIDTH, 2.9))
    panels = figure.subplots(1, 3, width_ratios=[1.5, 1, 1])
    for axes, (metric, (title, measure)) in zip(panels, _PANELS.items(), strict=True):
        style.over_epochs(axes, table[table["metric"] == metric])
        axes.set(title=title, ylabel=measure, ylim=(0, None))
    style.legend_below(figure, panels)
    return figure
