"""Who gains and who loses: each group's change in welfare from the baseline, by method."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nashfair.figures import style
from nashfair.studies.judge.summary import Summary

_MOST_GROUPS = 12


def draw(table: pd.DataFrame, summary: Summary) -> Figure:
    largest = sorted(summary.sizes, key=lambda name: -summary.sizes[name])[:_MOST_GROUPS]
    groups = [name for name in summary.sizes if name in largest]  # the order of the page's tables
    welfare = table[table["metric"] == summary.metric("subject_welfare")]
    methods = [method for method in welfare["method"].unique() if method != summary.baseline]
    figure = Figure(figsize=(style.WIDTH, 1.3 + len(groups) * (0.2 + 0.08 * len(methods))))
    axes = figure.subplots()
    for place, method in enumerate(methods):
        rows = welfare[welfare["method"] == method].set_index("group").loc[groups]
        y = np.arange(len(groups)) + 0.7 * ((place + 0.5) / len(methods) - 0.5)
        axes.hlines(y, rows["change_low"], rows["change_high"], color=style.colour(method))
        axes.plot(rows["change"], y, **style.points(method), markersize=4.5)
    labels = [
        textwrap.fill(name, 28, max_lines=2, placeholder="…")
        + "\n(too small to judge)" * (name in summary.too_few["selection_rate"])
        for name in groups
    ]
    axes.set_yticks(range(len(groups)), labels)
    axes.set_ylim(len(groups) - 0.5, -0.5)
    axes.hlines(
        np.arange(1, len(groups)) - 0.5,
        0,
        1,
        "#d0d0d0",
        lw=0.6,
        transform=axes.get_yaxis_transform(),
    )
    axes.axvline(0, color="#333333", lw=0.8)
    axes.set_xlabel("Change in welfare from the baseline (right: gains), with its 95% interval")
    if len(groups) < len(summary.sizes):
        axes.set_title(f"The {len(groups)} largest of {len(summary.sizes)} groups")
    style.legend_below(figure, [axes], columns=3)
    return figure
