"""Figure 1: weights by group at the start and the end, with the incomes beside them."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from nashfair.display import style
from nashfair.display.sheet import Sheet


def draw(table: pd.DataFrame, sheet: Sheet) -> Figure:
    groups = table["group"].unique()
    shape = (2 * len(groups), 1) if sheet.stacked else (len(groups), 2)
    figure = sheet.figure(0.7 + 1.75 * shape[0])
    panels = figure.subplots(*shape, sharey=True, squeeze=False)
    for column, quantity in zip(panels.T.reshape(2, -1), ("weight", "income"), strict=True):
        seen = table[(table["quantity"] == quantity) & (table["share"] > 2e-4)]
        rows = table[table["quantity"] == quantity]
        for axes, group in zip(column, groups, strict=True):
            _start_and_end(axes, rows[rows["group"] == group])
            axes.set_title(f"{quantity.capitalize()}s of {group} borrowers")
            axes.tick_params(labelbottom=axes is column[-1])
            axes.set_xlim(seen["bin_low"].min() / 1.3, seen["bin_high"].max() * 1.3)
        column[-1].set_xlabel(f"{quantity.capitalize()} (log scale)")
    for axes in panels[:, 0]:
        axes.set_ylabel("Share of the group")
    panels[0, 0].set_ylim(0, 1.4 * table["share"].max())
    return figure


def _start_and_end(axes: Axes, table: pd.DataFrame) -> None:
    for epoch, rows in table.groupby("epoch"):
        edges = [*rows["bin_low"], rows["bin_high"].iloc[-1]]
        mean = rows["mean"].iloc[0]
        mean_text = f"mean {mean:,.0f}" if mean >= 100 else f"mean {mean:.2f}"
        if epoch == 0:
            axes.stairs(
                rows["share"], edges, fill=True, color="#c4c4c4", label=f"Start, {mean_text}"
            )
        else:
            label = f"After epoch {epoch}, {mean_text}"
            axes.stairs(rows["share"], edges, color=style.colour("nwp"), lw=1.5, label=label)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="upper right", handlelength=1.2, borderaxespad=0)
