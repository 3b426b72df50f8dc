"""The checks of a monitored log, period by period. A series is rows of monitor.csv, by period."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from nashfair.deploy.drift import MAJOR_SHIFT, MODERATE_SHIFT
from nashfair.display.rendering import Picture
from nashfair.display.sheet import NARROW, distinct_labels, wrapped
from nashfair.display.style import as_file, house_style, in_per_cent

_BLUE, _RED, _GREY = "#0072B2", "#D55E00", "#555555"
_COLOURS, _MARKERS = (_RED, _BLUE, "#009E73", "#CC79A7", "#000000", "#E69F00"), "os^Dv*"


@house_style()
def level(title: str, rows: pd.DataFrame, unit: str | None, *, is_limit: bool) -> Picture:
    """With no `unit` it is a share."""
    axes, places = _axes(), np.arange(len(rows))
    broken = (rows["status"] == "broken").to_numpy()
    alarm = "Broken" if is_limit else "Clearly worse"
    for own, colour, marker, label in ((~broken, _BLUE, "o", None), (broken, _RED, "X", alarm)):
        if own.any():
            axes.vlines(places[own], rows["low"][own], rows["high"][own], color=colour)
            axes.plot(places[own], rows["estimate"][own], marker, color=colour, ms=5, label=label)
    if is_limit:
        axes.axhline(rows["limit"].max(), linestyle="--", color=_GREY, label="Limit")
    elif rows["limit"].notna().any():
        axes.plot(places, rows["limit"], "_--", color=_GREY, label="Expected")
    if unit:
        axes.set_ylabel(unit)
    else:
        in_per_cent(axes)
    return _finished(axes, title, rows)


@house_style()
def by_group(title: str, lines: Mapping[str, pd.DataFrame]) -> Picture:
    rows = _lines(axes := _axes(), lines)
    in_per_cent(axes)
    return _finished(axes, title, rows)


@house_style()
def drift(title: str, lines: Mapping[str, pd.DataFrame]) -> Picture:
    axes = _axes()
    for height, dashes, label in ((MODERATE_SHIFT, ":", "Moderate"), (MAJOR_SHIFT, "--", "Major")):
        axes.axhline(height, linestyle=dashes, color=_GREY, label=label)
    rows = _lines(axes, lines)
    axes.set_ylabel("Stability index")
    return _finished(axes, title, rows)


def _axes() -> Axes:
    return NARROW.figure(2.4).subplots()


def _lines(axes: Axes, lines: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    names = distinct_labels(list(lines), 36)
    for name, rows, colour, marker in zip(names, lines.values(), _COLOURS, _MARKERS, strict=False):
        # After a space, since a legend leaves out a label that starts with an underscore.
        axes.plot(rows["estimate"].to_numpy(), color=colour, marker=marker, label=f" {name}")
    axes.set_ylim(bottom=0, top=1.1 * axes.get_ylim()[1])
    return rows


def _finished(axes: Axes, title: str, rows: pd.DataFrame) -> Picture:
    shown, figure = (
        dict(enumerate(period[:14] for period in rows.index)),
        axes.get_figure(root=True),
    )
    assert figure is not None
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(lambda place, _: shown.get(round(place), ""))
    axes.tick_params(axis="x", labelrotation=30)
    axes.set(title=wrapped(title, 2.6), xlim=(-0.5, len(rows) - 0.5))
    axes.grid(axis="y")
    if axes.get_legend_handles_labels()[0]:
        NARROW.legend(figure, [axes])
    return Picture(as_file(figure, "svg"))
