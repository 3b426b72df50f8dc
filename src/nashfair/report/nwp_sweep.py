"""NWP over its settings: institution against subjects, and error against the gap between groups."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.display.sheet import NARROW, wrapped
from nashfair.display.style import per_cent, plot_sweep
from nashfair.report.findings import Setting

#: The curves are a blob at the baseline unless some setting changes this share of its decisions.
_MOVES = 0.05


def tells(table: pd.DataFrame, setting: Setting) -> bool:
    swept = table[table["sweep"] == "nwp"]
    return bool((swept["newly_granted"] + swept["newly_refused"]).max() >= _MOVES)


def draw(table: pd.DataFrame, setting: Setting) -> Figure:
    """Beside the baseline alone: a rival can lie so far off that the curves shrink to a dot."""
    table = table[(table["method"] == setting.baseline) | (table["sweep"] == "nwp")]
    words = setting.words
    panels = [
        {
            "subject_welfare": f"Gain for {setting.gainers}\n(right is better)",
            "institution_welfare": f"Gain for {words.institution}\n(up is better)",
        }
    ]
    if tells(table, setting) and table["gap"].notna().any():
        panels.append(
            {
                "gap": "Largest gap in an error rate\n(left is better)",
                "combined_error": "Combined error\n(down is better)",
            }
        )
    figure, column = NARROW.row([1] * len(panels), 2.7)
    for axes, measures in zip(column, panels, strict=True):
        (x, xlabel), (y, ylabel) = measures.items()
        plot_sweep(axes, table, x, y)
        axes.set(xlabel=wrapped(xlabel, 2.6), ylabel=wrapped(ylabel, 1.7))
        axes.xaxis.set_major_formatter(per_cent)
        axes.yaxis.set_major_formatter(per_cent)
    NARROW.legend(figure, column, setting.labels)
    return figure
