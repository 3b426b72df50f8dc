"""NWP over its settings: institution against subjects, and error against the gap between groups."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.figures import style
from nashfair.figures.sweeps import plot_sweep
from nashfair.studies.judge.summary import Summary


def draw(table: pd.DataFrame, summary: Summary) -> Figure:
    """A comparator can lie so far off that the curves shrink to a dot, hence the second column."""
    table = table[table["sweep"].isna() | (table["sweep"] == "nwp")]
    frontiers = {
        "Institution against subjects": {
            summary.metric("subject_welfare"): "Subjects' welfare (right is better)",
            summary.metric("institution_welfare"): "Institution's welfare (up is better)",
        }
    }
    if table["gap"].notna().any():
        frontiers["Error against the gap between groups"] = {
            "gap": "Largest gap in an error rate (left is better)",
            "combined_error": "Combined error (down is better)",
        }
    figure = Figure(figsize=(style.WIDTH, 0.8 + 2.7 * len(frontiers)))
    panels = figure.subplots(len(frontiers), 2, squeeze=False)
    near = table[~table["method"].str.endswith("eq_odds")]
    for (whole, close), (title, measures) in zip(panels, frontiers.items(), strict=True):
        (x, xlabel), (y, ylabel) = measures.items()
        plot_sweep(whole, table, x, y)
        plot_sweep(close, near, x, y)
        whole.set(title=title, xlabel=xlabel, ylabel=ylabel)
        close.set(title="The same without the comparators", xlabel=xlabel)
    style.legend_below(figure, panels[0], columns=3)
    return figure
