"""Figure 2: log NWP by epoch, and how much of its change is weights and how much utilities."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.display import style
from nashfair.display.sheet import Sheet

_PANELS = {
    "log_nwp": ("a  Nash Welfare Product", "Log of the product"),
    "log_nwp_weights_change": ("b  The part from weights", "Change in the log since the start"),
    "log_nwp_utilities_change": ("c  The part from utilities", "Change in the log since the start"),
}


def draw(table: pd.DataFrame, sheet: Sheet) -> Figure:
    figure, panels = sheet.row([1, 1, 1], 2.7)
    panels[2].sharey(panels[1])
    style.metrics_over_epochs(panels, table, _PANELS)
    sheet.legend(figure, panels)
    return figure
