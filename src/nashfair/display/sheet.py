"""The room that a figure has. Each is drawn for a page and, with the same type, for a phone."""

import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

#: Inches that a letter of the house style takes, with some to spare.
_LETTER = 0.07


class Sheet(NamedTuple):
    #: In inches.
    width: float
    #: Whether panels go one under another.
    stacked: bool

    def figure(self, height: float) -> Figure:
        return Figure(figsize=(self.width, height))

    def row(self, shares: Sequence[float], height: float, **sharing: Any) -> tuple[Figure, Any]:
        """Panels side by side with these shares of the width, or else stacked."""
        if self.stacked:
            figure = self.figure(2.3 * len(shares))
            return figure, figure.subplots(len(shares), 1, squeeze=False, **sharing)[:, 0]
        figure = self.figure(height)
        panels = figure.subplots(1, len(shares), squeeze=False, width_ratios=shares, **sharing)
        return figure, panels[0]

    def legend(
        self, figure: Figure, panels: Iterable[Axes], renamed: Mapping[str, str] = {}
    ) -> None:
        """One entry for each label, in as many columns as fit. The figure grows to hold it."""
        entries = {
            renamed.get(label, label): handle
            for axes in panels
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        for columns in range(min(len(entries), 5), 0, -1):
            legend = figure.legend(
                entries.values(), entries, loc="outside lower center", ncols=columns
            )
            box = legend.get_window_extent()
            if columns == 1 or box.width <= 0.97 * figure.bbox.width:
                figure.set_figheight(figure.get_figheight() + box.height / figure.dpi)
                return
            legend.remove()


#: The text width of a journal page.
WIDE = Sheet(7.2, stacked=False)
#: On a screen of 390 pixels, type of 7 points comes to 10 pixels. No figure has smaller type.
NARROW = Sheet(3.4, stacked=True)


def wrapped(text: str, inches: float) -> str:
    """In lines of about this length. East Asian letters take the room of two."""
    double = any(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    letters = int(inches / _LETTER / (1 + double))
    return "\n".join(textwrap.fill(line, letters) for line in text.splitlines())


def distinct_labels(names: Sequence[str], most: int = 120) -> list[str]:
    """Long names lose their middle. Any that then read alike are numbered in their order.

    >>> distinct_labels(["North / female", "North by east / male", "North by west / male"], 14)
    ['North / female', 'North b… / male (2)', 'North b… / male (3)']
    """
    half = most // 2
    cut = [name if len(name) <= most else f"{name[:half]}…{name[-half:]}" for name in names]
    return [name + f" ({k})" * (cut.count(name) > 1) for k, name in enumerate(cut, start=1)]
