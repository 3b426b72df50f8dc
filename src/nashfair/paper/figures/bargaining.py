"""What the bank and its borrowers gain over the SVM for each w, and the rates agreed on."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nashfair.display import style
from nashfair.display.sheet import Sheet, wrapped

#: The world and the policy of each curve, and its look.
_CURVES = {
    ("default", "bargain"): "bargain",
    ("default", "one_epoch"): "one_epoch",
    ("rival", "bargain"): "bargain_with_rival",
}
_RATES = {
    "rate_by_epoch": ("b  Rate over time", "Epoch"),
    "rate_by_fifth": ("c  Rate by income", "Fifth, poorest first"),
}


def bargaining(choice: pd.DataFrame, loans: pd.DataFrame, sheet: Sheet) -> Figure:
    figure, (gains, *rates) = sheet.row([2.2, 1, 1], 3.1)
    _gains(gains, choice)
    rates[1].sharey(rates[0])
    for axes, (metric, (title, step)) in zip(rates, _RATES.items(), strict=True):
        for policy, rows in loans[loans["metric"] == metric].groupby("policy"):
            axes.plot(rows["step"], rows["mean"], **style.line(str(policy)))
        axes.set(title=title, xlabel=step, ylabel="Mean interest rate")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.grid(axis="y")
        style.in_per_cent(axes)
    sheet.legend(figure, [gains])
    return figure


def _gains(axes: Axes, choice: pd.DataFrame) -> None:
    axes.plot(0, 0, **style.points("svm"), zorder=3)[0].set_label("SVM: no agreement")
    for (world, policy), look in _CURVES.items():
        rows = choice[(choice["world"] == world) & (choice["policy"] == policy)]
        if len(rows):
            _curve(axes, rows, style.line(look))
    _name_weights(axes, choice.query("world == 'default' and policy == 'bargain'"))
    axes.margins(0.08)
    right, top = axes.get_xlim()[1], axes.get_ylim()[1]
    axes.autoscale(enable=False)
    axes.fill_between([0, right], 0, top, color="#eeeeee", lw=0, zorder=0)
    axes.set(title="a  Gains over the SVM", xlabel="Borrowers' gain in mean log income")
    axes.set_ylabel(wrapped("Bank's gain, as a share of starting capital", 1.7))
    style.in_per_cent(axes)


def _curve(axes: Axes, rows: pd.DataFrame, look: dict[str, Any]) -> None:
    axes.plot(rows["welfare_change"], rows["profit_change"], **look, markersize=2.5)
    if len(chosen := rows[rows["chosen"]]):
        point = chosen["welfare_change"], chosen["profit_change"]
        axes.plot(*point, "o", ms=8, mfc="none", mec="black", label="Nash's solution", zorder=4)


def _name_weights(axes: Axes, rows: pd.DataFrame) -> None:
    """At the two ends of the curve, and at Nash's solution."""
    weight = rows["institution_weight"]
    named = rows[rows["chosen"] | weight.isin([weight.min(), weight.max()])]
    for row in named.to_dict("records"):
        point, last = (row["welfare_change"], row["profit_change"]), rows["welfare_change"].max()
        side = -1 if point[0] == last else 1
        axes.annotate(
            f"w = {row['institution_weight']:g}",
            point,
            xytext=(6 * side, 4 * side),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            fontsize=7.5,
        )
