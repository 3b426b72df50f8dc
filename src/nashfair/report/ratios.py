"""Each group's impact ratio with its interval, against four-fifths."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import isfinite
from typing import Any

from matplotlib.axes import Axes

from nashfair.display.sheet import NARROW, distinct_labels, wrapped
from nashfair.display.style import as_file, house_style
from nashfair.measures.sums import FOUR_FIFTHS

Row = Mapping[str, Any]
#: An attribute, its reference group, and the audit's rows for the groups compared with that.
Band = tuple[str, str, Sequence[Row]]

_MOST_GROUPS = 8
#: Where the axis ends at the latest, so that what happens under 1 can be seen.
_WIDEST = 2.5
#: Inches for a line of text, and for a group's mark.
_LINE, _MARK = 0.14, 0.11
#: Each finding's colour and marker.
_LOOKS = {
    "adverse": ("#D55E00", "s"),
    "unclear": ("#E69F00", "^"),
    "small but real": ("#0072B2", "D"),
    "none": ("#555555", "o"),
}


def drawn(bands: Sequence[Band], like_ratio: str | None) -> bytes:
    """As SVG, as wide as a phone. `like_ratio` is the column of the ratio among like cases."""
    with house_style():
        figure = NARROW.figure(1)
        axes, bottom = figure.subplots(), 0.0
        for band in bands:
            bottom = _band(axes, bottom, band, like_ratio)
        axes.axvspan(0, FOUR_FIFTHS, color="#fdf1e8", lw=0, zorder=0)
        axes.axvline(FOUR_FIFTHS, color="#D55E00", lw=0.8, linestyle="--", zorder=1)
        axes.axvline(1, color="#333333", lw=0.8, zorder=1)
        axes.set(xlim=(0, min(max(axes.get_xlim()[1], 1.1), _WIDEST)), ylim=(bottom, 0), yticks=[])
        axes.spines["left"].set_visible(False)
        above = axes.secondary_xaxis("top")
        above.set_xticks([FOUR_FIFTHS], ["Four-fifths"])
        above.spines["top"].set_visible(False)
        axes.set_xlabel("Impact ratio, with its 95% interval")
        figure.set_figheight(bottom + 0.7)
        NARROW.legend(figure, [axes])
        return as_file(figure, "svg")


def _band(axes: Axes, top: float, band: Band, like_ratio: str | None) -> float:
    """Draw one attribute's groups, and give how many inches from the top they end."""
    attribute, reference, rows = band
    write = partial(
        axes.text, 0.01, transform=axes.get_yaxis_transform(), in_layout=False, va="center"
    )
    title = f"By {attribute}, against {distinct_labels([reference])[0]}"
    title += f" (the lowest {_MOST_GROUPS} of {len(rows)})" * (len(rows) > _MOST_GROUPS)
    title, height = _fitted(title)
    axes.axhspan(top, top + height + 0.08, color="#ececec", lw=0, zorder=2.5)
    write(top + height / 2 + 0.04, title, weight="bold", size=7.5)
    top += height + 0.12

    keys = "impact_ratio", like_ratio or "impact_ratio"
    rows = sorted(rows, key=lambda row: min(row[key] for key in keys))[:_MOST_GROUPS]
    for row, name in zip(rows, distinct_labels([row["name"] for row in rows]), strict=True):
        name, height = _fitted(name)
        write(top + height / 2, name, size=8)
        top += height
        colour, marker = _LOOKS[row["finding"]]
        own: dict[str, Any] = {
            "marker": marker,
            "label": row["finding"].replace("none", "no finding"),
        }
        marks = (
            ("impact_ratio", colour, own),
            ("linear_ratio", "#CC79A7", {"marker": "x", "label": "linear estimate"}),
            (like_ratio, "k", {"marker": "o", "mfc": "white", "label": "among like cases"}),
        )
        for key, shade, look in marks:
            if key and isfinite(row[key]):
                y, top = top + _MARK / 3, top + _MARK
                axes.plot([row[f"{key}_low"], row[f"{key}_high"]], [y, y], color=shade)
                axes.plot(row[key], y, color=shade, linestyle="none", **look)
        axes.axhline(top, color="#d5d5d5", lw=0.5, zorder=0.5)
        top += 0.03
    return top


def _fitted(text: str) -> tuple[str, float]:
    text = wrapped(text, NARROW.width - 0.3)
    return text, _LINE * (1 + text.count("\n"))
