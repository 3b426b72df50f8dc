"""Who gains and who loses: each group's change in welfare, under the rules that matter."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nashfair.display import style
from nashfair.display.sheet import NARROW, distinct_labels, wrapped
from nashfair.report.findings import Setting

_MOST_GROUPS = 12
#: Inches for a method's mark, and for a line of a group's name.
_MARK, _LINE = 0.09, 0.15


def tells(table: pd.DataFrame, setting: Setting) -> bool:
    """Whether it has more than the proposed rule, which the page's table has."""
    return bool(setting.contenders)


def draw(table: pd.DataFrame, setting: Setting) -> Figure:
    """A band for each group, under its name. Heights are in inches from the top."""
    largest = sorted(setting.sizes, key=lambda name: -setting.sizes[name])[:_MOST_GROUPS]
    groups = [name for name in setting.sizes if name in largest]  # the order of the page's tables
    welfare = table.query("metric == 'subject_welfare' and grant_rate == 'own'")
    methods = [setting.method, *setting.contenders]
    small = setting.too_few["selection_rate"]
    titles = [
        wrapped(label + " (too small to judge)" * (name in small), NARROW.width - 0.3)
        for name, label in zip(groups, distinct_labels(groups), strict=True)
    ]
    heads = np.array([0.06 + _LINE * (1 + title.count("\n")) for title in titles])
    edges = np.r_[0, np.cumsum(heads + _MARK * (len(methods) + 1))]
    figure = NARROW.figure(edges[-1] + 0.8)
    axes = figure.subplots()
    for place, method in enumerate(methods, start=1):
        rows = welfare[welfare["method"] == method].set_index("group").loc[groups]
        y = edges[:-1] + heads + _MARK * place
        axes.hlines(y, rows["change_low"], rows["change_high"], color=style.colour(method))
        axes.plot(rows["change"], y, **style.points(method), markersize=5)
    across = axes.get_yaxis_transform()
    for title, top, head in zip(titles, edges[:-1], heads, strict=True):
        axes.axhspan(top, top + head, color="#f1f1f1", lw=0, zorder=2.5)
        axes.text(0.01, top + head / 2, title, va="center", transform=across, in_layout=False)
    axes.axvline(0, color="#333333", lw=0.8)
    axes.set(ylim=(edges[-1], 0), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=int(1.3 * NARROW.width))
    axes.grid(axis="x")
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}".replace("-", "−"))
    measure = "Gain over today, in points, with its 95% interval (right is better)"
    axes.set_xlabel(wrapped(measure, NARROW.width - 0.3))
    if len(groups) < len(setting.sizes):
        axes.set_title(f"The {len(groups)} largest of {len(setting.sizes)} groups")
    NARROW.legend(figure, [axes], setting.labels)
    return figure
