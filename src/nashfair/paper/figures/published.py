"""The paper's four figures."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from nashfair.display import style
from nashfair.display.looks import LOOKS
from nashfair.display.sheet import Sheet

_PRODUCT = {
    "log_nwp": ("a  Nash Welfare Product", "Log of the product"),
    "log_nwp_weights_change": ("b  The part from weights", "Change in the log since the start"),
    "log_nwp_utilities_change": ("c  The part from utilities", "Change in the log since the start"),
}
_ERRORS = {
    "combined_error": ("a  Combined error", "False positive + false negative rate"),
    "fpr": ("b  False positives", "Share of defaulters approved"),
    "fnr": ("c  False negatives", "Share of repayers refused"),
}
_HATCHES = ("", "//", "xx", "..", "\\\\", "oo", "--")


def figure1(table: pd.DataFrame, sheet: Sheet) -> Figure:
    """Weights by group at the start and the end, with the incomes beside them."""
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


def figure2(table: pd.DataFrame, sheet: Sheet) -> Figure:
    """Log NWP by epoch, and how much of its change is weights and how much utilities."""
    figure, panels = sheet.row([1, 1, 1], 2.7)
    panels[2].sharey(panels[1])
    style.metrics_over_epochs(panels, table, _PRODUCT)
    sheet.legend(figure, panels)
    return figure


def figure3(table: pd.DataFrame, sheet: Sheet) -> Figure:
    """Combined error by epoch, and its two parts."""
    figure, panels = sheet.row([1.5, 1, 1], 2.7)
    style.metrics_over_epochs(panels, table, _ERRORS)
    for axes in panels:
        axes.set_ylim(bottom=0)
    sheet.legend(figure, panels)
    return figure


def figure4(table: pd.DataFrame, sheet: Sheet) -> Figure:
    """Each method's difference from the baseline's combined error, split by split."""
    figure = sheet.figure(3.2)
    axes = figure.subplots()
    methods, splits = table["method"].unique(), table.drop_duplicates("split")
    width = 0.8 / len(methods)
    for place, method in enumerate(methods):
        rows = table[table["method"] == method]
        bars = axes.bar(
            rows["split"] - 0.4 + (place + 0.5) * width,
            rows["difference"],
            width,
            color=style.colour(method),
            edgecolor="white",
            hatch=_HATCHES[place % len(_HATCHES)],
            label=LOOKS[method].label,
        )
        if len(splits) <= 3:
            axes.bar_label(bars, fmt=_label, fontsize=7, padding=2, rotation=90)
    if len(splits) <= 5:
        pairs = zip(splits["split"], splits["baseline_error"], strict=True)
        axes.set_xticks(splits["split"], [f"Split {k}\n{e:.3f}" for k, e in pairs])
        axes.set_xlabel("Split, and the SVM's error in it")
    else:
        axes.set_xlabel("Split")
    axes.axhline(0, color=style.colour("svm"), lw=0.8)
    axes.set_ylabel("Combined error minus the SVM's\n(below 0: fewer errors)")
    axes.use_sticky_edges = False
    axes.margins(x=0.02, y=0.25)
    axes.grid(axis="y")
    sheet.legend(figure, [axes])
    return figure


def _label(difference: float) -> str:
    return f"{difference:+.3f}".replace("-", "−") if difference else "0"
