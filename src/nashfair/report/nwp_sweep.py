"""NWP over its settings: institution against subjects, and error against the gap between groups."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.display.sheet import NARROW, wrapped
from nashfair.display.sweeps import plot_sweep
from nashfair.report.findings import Setting


def draw(table: pd.DataFrame, setting: Setting) -> Figure:
    """A comparator can lie so far off that the curves shrink to a dot, hence a closer look."""
    table = table[table["sweep"].isna() | (table["sweep"] == "nwp")]
    subject, institution = setting.words.subject, setting.words.institution
    frontiers = {
        "The two sides' welfare": {
            "subject_welfare": f"Welfare per {subject}\n(right is better)",
            "institution_welfare": f"Welfare of {institution}\n(up is better)",
        }
    }
    if table["gap"].notna().any():
        frontiers["Error against the largest gap"] = {
            "gap": "Largest gap in an error rate\n(left is better)",
            "combined_error": "Combined error\n(down is better)",
        }
    figure = NARROW.figure(2 * 2.7 * len(frontiers))
    panels = figure.subplots(2 * len(frontiers)).reshape(-1, 2)
    near = table[~table["method"].str.endswith("eq_odds")]
    for (whole, close), (title, measures) in zip(panels, frontiers.items(), strict=True):
        (x, xlabel), (y, ylabel) = measures.items()
        plot_sweep(whole, table, x, y)
        plot_sweep(close, near, x, y)
        for axes, heading in ((whole, title), (close, "The same without comparators")):
            axes.set(title=heading, xlabel=wrapped(xlabel, 2.6), ylabel=wrapped(ylabel, 2))
    NARROW.legend(figure, panels[0])
    return figure
