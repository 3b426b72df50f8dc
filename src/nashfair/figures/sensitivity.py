"""Each claim's verdict under each variant."""

import pandas as pd
from matplotlib.figure import Figure

from nashfair.evidence.verdicts import turned
from nashfair.figures import style

_MARKS = {
    "supported": ("o", "#0072B2", "#0072B2"),
    "inconclusive": ("s", "white", "#666666"),
    "contradicted": ("X", "#D55E00", "#D55E00"),
}


def draw(table: pd.DataFrame) -> Figure:
    column, variants = pd.factorize(table["variant"])
    row, claims = pd.factorize(table["statement"])
    table = table.assign(x=column, y=row)
    figure = Figure(figsize=(max(style.WIDTH, 3 + 0.21 * len(variants)), 1.7 + 0.24 * len(claims)))
    axes = figure.subplots()
    for verdict, (marker, face, edge) in _MARKS.items():
        cells = table[table["verdict"] == verdict]
        axes.scatter(
            cells["x"], cells["y"], 42, face, marker=marker, ec=edge, lw=0.8, label=verdict.title()
        )
    moved = turned(table)
    label = f"Differs from {variants[0]}"
    axes.scatter(moved["x"], moved["y"], 190, "#F0E442", marker="s", lw=0, zorder=0.9, label=label)
    axes.set_xticks(range(len(variants)), variants.str.replace("_", " "), rotation=90)
    axes.set_yticks(range(len(claims)), claims)
    axes.set(xlim=(-0.6, len(variants) - 0.4), ylim=(len(claims) - 0.4, -0.6))
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid()
    style.legend_below(figure, [axes])
    return figure
