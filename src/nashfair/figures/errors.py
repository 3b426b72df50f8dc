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
    style.metrics_over_epochs(panels, table, _PANELS)
    for axes in panels:
        axes.set_ylim(bottom=0)
    style.legend_below(figure, panels)
    return figure
