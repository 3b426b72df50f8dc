"""NWP over w_inst and strength as curves, with the other methods as points."""

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from nashfair.display import style


def plot_sweep(axes: Axes, table: pd.DataFrame, x: str, y: str) -> None:
    """`table` has a row a method or grid point; only grid points have a `strength`."""
    grid = table.dropna(subset="strength").sort_values(["strength", "institution_weight"])
    for strength, curve in grid.groupby("strength"):
        # The curves often coincide, so weaker ones are paler and wider, and lie underneath.
        weakness = 1 - curve["strength"].iloc[0]
        shade, width = colormaps["Oranges"](0.95 - 0.85 * weakness), 0.9 + 6 * weakness
        label = f"NWP, strength {strength:g}"
        axes.plot(curve[x], curve[y], "o-", color=shade, lw=width, ms=width + 1.5, label=label)
    for _, point in table[table["strength"].isna()].iterrows():
        look = style.points(point["method"])
        axes.plot(point[x], point[y], **look, markersize=6.5, markeredgecolor="white", mew=0.6)
    # A curve's ends can lie anywhere among the marks, so the legend names them.
    strongest = grid[grid["strength"] == grid["strength"].max()]
    for ends, marker in ((strongest.head(1), "1"), (strongest.tail(1), "+")):
        for _, end in ends.iterrows():
            label = f"The end with w = {end['institution_weight']:g}"
            axes.plot(end[x], end[y], marker, color="black", ms=11, mew=1, label=label)
    axes.margins(0.1)
    axes.locator_params(nbins=4)
    axes.grid()
