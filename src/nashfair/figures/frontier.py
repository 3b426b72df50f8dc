"""The institution's gain against the subjects': the best rules, plain cut-offs, and each method."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from nashfair.figures import style
from nashfair.studies.judge.summary import Summary

_BEST = style.colour("nwp_optimal")
_SWEEPS: dict[str, dict[str, Any]] = {
    "cutoff": {"label": "Plain cut-offs", "color": "#9a9a9a", "lw": 1.6},
    "capacities": {"label": "Best rules with no group limit", "color": _BEST, "ls": ":"},
    "limits": {"label": "Best rules within the limits", "color": _BEST, "lw": 1.6},
}


def draw(table: pd.DataFrame, summary: Summary) -> Figure:
    lends = "profit_per_case" in table
    x = summary.metric("subject_welfare")
    y = summary.metric("profit_per_case" if lends else "institution_welfare")
    figure = Figure(figsize=(style.WIDTH, 4.4))
    axes = figure.subplots()
    for name, look in _SWEEPS.items():
        on_line = (table["sweep"] == name) | (
            (table["method"] == summary.baseline) & (name == "cutoff")
        )
        if len(rows := table[on_line].sort_values(["institution_weight", "selection_rate"])):
            axes.plot(rows[x], rows[y], marker=".", ms=3, **look)
    methods = table[table["sweep"].isna()]
    for place, (_, row) in enumerate(methods.iterrows()):
        # Methods often coincide, so marks are hollow and each is smaller than the last.
        look = style.points(row["method"])
        axes.plot(row[x], row[y], **look, mfc="none", mew=1.3, ms=12 - 0.5 * place)

    # Cut-offs run from granting no one to granting all, far beyond what is worth a look.
    near = table[table["sweep"].isna() | table["sweep"].isin(["limits", "capacities"])]
    for measure, show in ((x, axes.set_xlim), (y, axes.set_ylim)):
        low, high = near[measure].min(), near[measure].max()
        room = max(0.12 * (high - low), 0.02 * abs(high), 1e-9)
        show(low - room, high + room)
    axes.set_xlabel("People's welfare (right is better)")
    gain = "Profit per applicant" if lends else "The institution's welfare"
    axes.set_ylabel(f"{gain} (up is better)")
    axes.locator_params(nbins=6)
    axes.grid()
    style.legend_below(figure, [axes], columns=3)
    return figure
