"""A study's people and bank over the epochs, by policy."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.cases.labels import EVERYONE
from nashfair.display import style
from nashfair.display.sheet import NARROW
from nashfair.report.findings import Setting

_PANELS = {
    "welfare": ("Borrowers", "Mean change in log income"),
    "income_ratio": ("Poorest and richest group", "Ratio of their mean incomes"),
    "profit": ("The bank", "Profit over first capital"),
}


def draw(table: pd.DataFrame, setting: Setting) -> Figure:
    ratios = table[(table["metric"] == "income_ratio") & (table["epoch"] == 0)]
    widest = ratios.sort_values("mean")["group"][:1]  # of the attributes
    overall = table[table["group"].isin([EVERYONE, *widest])]
    present = [metric for metric in _PANELS if (overall["metric"] == metric).any()]
    figure, panels = NARROW.row([1] * len(present), 2.7)
    style.metrics_over_epochs(panels, overall, {metric: _PANELS[metric] for metric in present})
    style.in_per_cent(panels[-1])
    NARROW.legend(figure, panels)
    return figure
