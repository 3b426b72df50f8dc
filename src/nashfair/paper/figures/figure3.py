"""Figure 3: combined error by epoch, and its two parts."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.display import style
from nashfair.display.sheet import Sheet

_PANELS = {
    "combined_error": ("a  Combined error", "False positive + false negative rate"),
    "fpr": ("b  False positives", "Share of defaulters granted"),
    "fnr": ("c  False negatives", "Share of repayers refused"),
}


def draw(table: pd.DataFrame, sheet: Sheet) -> Figure:
    figure, panels = sheet.row([1.5, 1, 1], 2.7)
    style.metrics_over_epochs(panels, table, _PANELS)
    for axes in panels:
        axes.set_ylim(bottom=0)
    sheet.legend(figure, panels)
    return figure
