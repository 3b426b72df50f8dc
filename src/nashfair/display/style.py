"""One look for all figures. Colours are Okabe and Ito's, and each method has its own marker too."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nashfair.display.looks import LOOKS
from nashfair.display.sheet import NARROW, WIDE, Sheet, wrapped
from nashfair.tables.writing import write_file

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "figure.constrained_layout.use": True,
    "grid.color": "#e4e4e4",
    "legend.columnspacing": 1.2,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.2,
    "lines.markeredgewidth": 0.8,
    "savefig.dpi": 220,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",  # the browser has more scripts' glyphs than Matplotlib does
    "svg.hashsalt": "nashfair",
    "text.parse_math": False,  # a $ in a user's label is a dollar sign
}
house_style = partial(matplotlib.rc_context, _STYLE)


def colour(method: str) -> str:
    return LOOKS[method].colour


def points(method: str) -> dict[str, Any]:
    """Arguments for `plot` that mark a method without joining the marks."""
    return {**line(method), "linestyle": "none"}


def line(method: str) -> dict[str, Any]:
    label, shade, marker, dashes = LOOKS[method]
    return {"color": shade, "marker": marker, "linestyle": dashes, "label": label}


def _over_epochs(axes: Axes, table: pd.DataFrame) -> None:
    """Each policy's mean by epoch, with whiskers over the middle 80% of runs.

    Policies often coincide, so marks are hollow and whiskers stand side by side.
    """
    policies = table["policy"].unique()
    every = table["epoch"].nunique() // 8 + 1
    for place, policy in enumerate(policies):
        rows = table[table["policy"] == policy]
        beside = rows["epoch"] + 0.11 * every * (place - (len(policies) - 1) / 2)
        low, high = rows["run_low"].iloc[::every], rows["run_high"].iloc[::every]
        axes.vlines(beside.iloc[::every], low, high, color=colour(policy), alpha=0.45, lw=1)
        look = {**line(policy), "markerfacecolor": "none", "zorder": 2 + (policy == "nwp")}
        axes.plot(rows["epoch"], rows["mean"], markevery=every, **look)
    axes.set_xlabel("Epoch")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    axes.grid(axis="y")


def metrics_over_epochs(
    panels: Iterable[Axes], table: pd.DataFrame, labels: Mapping[str, tuple[str, str]]
) -> None:
    """A panel for each metric in `labels`, which gives its title and what its axis measures."""
    for axes, (metric, (title, measure)) in zip(panels, labels.items(), strict=True):
        _over_epochs(axes, table[table["metric"] == metric])
        axes.set(title=title, ylabel=wrapped(measure, 1.7))


def plot_sweep(axes: Axes, table: pd.DataFrame, x: str, y: str) -> None:
    """NWP over w_inst and strength as curves, with the other methods as points.

    `table` has a row a method or grid point; only grid points have a `strength`.
    """
    grid = table.dropna(subset="strength").sort_values(["strength", "institution_weight"])
    for strength, curve in grid.groupby("strength"):
        # The curves often coincide, so weaker ones are paler and wider, and lie underneath.
        weakness = 1 - curve["strength"].iloc[0]
        shade, width = matplotlib.colormaps["Oranges"](0.95 - 0.85 * weakness), 0.9 + 6 * weakness
        label = f"NWP, strength {strength:g}"
        axes.plot(curve[x], curve[y], "o-", color=shade, lw=width, ms=width + 1.5, label=label)
    for _, point in table[table["strength"].isna()].iterrows():
        look = points(point["method"])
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


def per_cent(share: float, _position: float) -> str:
    """A tick's label."""
    return f"{round(100 * share, 9):zg}%".replace("-", "−")


def in_per_cent(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(per_cent)


def save_drawings(draw: Callable[[Sheet], Figure], paths: Iterable[str]) -> None:
    """A file named `*.narrow.svg` gets the narrow drawing, and any other the wide one."""
    drawn = cache(draw)
    with house_style():
        for path in paths:
            figure = drawn(NARROW if path.endswith(".narrow.svg") else WIDE)
            write_file(as_file(figure, Path(path).suffix[1:]), path)
            figure.set_layout_engine("none")  # the next format keeps this layout


def as_file(figure: Figure, kind: str) -> bytes:
    """Without a date, so that equal tables give equal files."""
    file, undated = io.BytesIO(), {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    with warnings.catch_warnings():
        if kind == "svg":  # its text is drawn by the browser
            warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(file, format=kind, metadata=undated.get(kind))
    if kind == "svg":  # Matplotlib passes on characters for which a browser refuses the file
        return _NOT_XML.sub("\ufffd", file.getvalue().decode()).encode()
    return file.getvalue()
