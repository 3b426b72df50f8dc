"""NWP over its settings: institution against subjects, and error against the gap between groups."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.display.sheet import Sheet, wrapped
from nashfair.display.sweeps import plot_sweep
from nashfair.study.summary import Summary


def draw(table: pd.DataFrame, summary: Summary, sheet: Sheet) -> Figure:
    """A comparator can lie so far off that the curves shrink to a dot, hence a closer look."""
    table = table[table["sweep"].isna() | (table["sweep"] == "nwp")]
    subject, institution = summary.labels.subject, summary.labels.institution
    frontiers = {
        "The two sides' welfare": {
            summary.metric("subject_welfare"): f"Welfare per {subject}\n(right is better)",
            summary.metric("institution_welfare"): f"Welfare of {institution}\n(up is better)",
        }
    }
    if table["gap"].notna().any():
        frontiers["Error against the largest gap"] = {
            "gap": "Largest gap in an error rate\n(left is better)",
            "combined_error": "Combined error\n(down is better)",
        }
    shape = (2 * len(frontiers), 1) if sheet.stacked else (len(frontiers), 2)
    figure = sheet.figure(2.7 * shape[0])
    panels = figure.subplots(*shape, squeeze=False).reshape(-1, 2)
    near = table[~table["method"].str.endswith("eq_odds")]
    for (whole, close), (title, measures) in zip(panels, frontiers.items(), strict=True):
        (x, xlabel), (y, ylabel) = measures.items()
        plot_sweep(whole, table, x, y)
        plot_sweep(close, near, x, y)
        for axes, heading in ((whole, title), (close, "The same without comparators")):
            axes.set(title=heading, xlabel=wrapped(xlabel, 2.6), ylabel=wrapped(ylabel, 2))
    sheet.legend(figure, panels[0])
    return figure
