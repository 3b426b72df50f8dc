"""One check of a monitored log, period by period."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from nashfair.deploy.drift import MAJOR_SHIFT, MODERATE_SHIFT
from nashfair.display.sheet import NARROW, wrapped
from nashfair.display.style import as_file, house_style

_MEASURES = {
    "grant_rate": "Share granted",
    "amount_per_case": "Lent per case",
    "impact_ratio": "Lowest grant rate over highest",
    "fpr_gap": "Gap in bad cases granted",
    "fnr_gap": "Gap in good cases refused",
    "bad_grant_share": "Share of grants that default",
    "approval_rate": "Share approved",
    "overrides": "Share against the rule",
    "defaults": "Share of grants that default",
    "profit": "Profit per grant",
}
_WITHOUT_LIMIT = ("approval_rate", "overrides")
_BLUE, _RED, _GREY = "#0072B2", "#D55E00", "#555555"
#: For the score, and the inputs that drift most.
_DRIFT_LOOKS = [("#000000", "o"), ("#0072B2", "s"), ("#009E73", "^"), ("#CC79A7", "D")]


def drawn(title: str, series: list[pd.DataFrame]) -> bytes:
    """As SVG. Each series is rows of monitor.csv. Only drift has several, with the score first."""
    check, periods = series[0]["check"].iloc[0], series[0]["period"].tolist()
    with house_style():
        figure = NARROW.figure(2.4)
        axes, shown = figure.subplots(), dict(enumerate(period[:14] for period in periods))
        if check == "drift":
            _drift(axes, *series)
        else:
            _level(axes, check, series[0])
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.xaxis.set_major_formatter(lambda place, _: shown.get(round(place), ""))
        axes.tick_params(axis="x", labelrotation=30)
        axes.set(title=wrapped(title, 2.6), xlim=(-0.5, len(periods) - 0.5))
        axes.grid(axis="y")
        if check not in _WITHOUT_LIMIT:
            NARROW.legend(figure, [axes])
        return as_file(figure, "svg")


def _level(axes: Axes, check: str, rows: pd.DataFrame) -> None:
    places, broken = np.arange(len(rows)), (rows["status"] == "broken").to_numpy()
    expected = check in ("defaults", "profit")
    alarm = "Clearly worse" if expected else "Broken"
    for own, colour, marker, label in ((~broken, _BLUE, "o", None), (broken, _RED, "X", alarm)):
        if own.any():
            axes.vlines(places[own], rows["low"][own], rows["high"][own], color=colour)
            axes.plot(places[own], rows["estimate"][own], marker, color=colour, ms=5, label=label)
    if expected:
        axes.plot(places, rows["limit"], "_--", color=_GREY, label="Expected")
    elif check in _WITHOUT_LIMIT:
        axes.set_ylim(bottom=0)
    else:
        axes.axhline(rows["limit"].iloc[0], linestyle="--", color=_GREY, label="Limit")
    axes.set_ylabel(wrapped(_MEASURES[check], 1.5))


def _drift(axes: Axes, score: pd.DataFrame, *inputs: pd.DataFrame) -> None:
    places, most = np.arange(len(score)), sorted(inputs, key=lambda rows: -rows["estimate"].max())
    axes.bar(places, score["chance"], width=1, color="#e4e4e4", label="Chance alone, for the score")
    for rows, (colour, marker) in zip((score, *most), _DRIFT_LOOKS, strict=False):
        # After a space, since a legend leaves out a label that starts with an underscore.
        label = "The score" if rows is score else f" {rows['attribute'].iloc[0][:24]}"
        axes.plot(places, rows["estimate"], color=colour, marker=marker, label=label)
    for level in (MODERATE_SHIFT, MAJOR_SHIFT):
        axes.axhline(level, linestyle="--", color=_GREY)
    axes.set_ylabel("Stability index")
