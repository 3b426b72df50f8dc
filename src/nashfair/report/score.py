"""How good each score is: how it ranks cases, and its predicted against the observed outcomes."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nashfair.display.rendering import percent
from nashfair.display.sheet import NARROW, distinct_labels
from nashfair.display.style import per_cent
from nashfair.display.tables import Cell, Row, Table
from nashfair.measures.record import EVERYONE
from nashfair.report.comparison import group_name
from nashfair.report.findings import Findings, Setting
from nashfair.report.words import capital

_NAMES = {
    "today": "Today's score",
    "model": "The trained model",
    "reweighted": "The reweighted score",
}
#: For the largest groups.
_LOOKS = [("#0072B2", "s"), ("#D55E00", "^"), ("#009E73", "D"), ("#CC79A7", "v")]
_MOST_LETTERS = 36


def bad_outcomes(setting: Setting) -> str:
    return "defaults" if setting.lends else "bad outcomes"


def score_table(findings: Findings, *, by_group: bool) -> Table:
    setting, rows = findings.setting, []
    for score, table in setting.titled(findings.tables["score"]).groupby("score", sort=False):
        rows.append(Row(Cell(_NAMES[str(score)])))
        for row in table.to_dict("records"):
            if row["group"] == EVERYONE:
                rows.append(Row(Cell("Everyone"), _cells(row)))
            elif by_group:
                rows.append(Row(group_name(row["group"], setting), _cells(row)))
    rates = (f"{which} {bad_outcomes(setting)}" for which in ("Predicted", "Observed"))
    title = "How good the score is" + " in each group" * by_group
    return Table(title, ["Score", "Gini", "KS", *rates], rows)


def _cells(row: Mapping[Any, Any]) -> list[Cell]:
    gini, low, high, ks = (
        f"{row[name]:z.2f}".replace("-", "−").replace("nan", "–")
        for name in ("gini", "gini_low", "gini_high", "ks")
    )
    if math.isnan(row["gini_low"]):
        small = "too few to judge" * math.isfinite(row["gini"])
    else:
        small = f"{low} to {high}"
    return [
        Cell(gini, small),
        Cell(ks),
        *(Cell(percent(row[k])) for k in ("predicted", "observed")),
    ]


def tells(table: pd.DataFrame, setting: Setting) -> bool:
    return not table.empty


def draw(table: pd.DataFrame, setting: Setting) -> Figure:
    """A panel a score, with a mark for each tenth of everyone and of the largest groups."""
    drawable = set(table["group"]) - {EVERYONE}
    groups = [group for group in setting.sizes if group in drawable]
    groups = sorted(groups, key=lambda group: -setting.sizes[group])[: len(_LOOKS)]
    # After a space, since a legend leaves out a label that starts with an underscore.
    labels = [f" {label}" for label in distinct_labels(groups, _MOST_LETTERS)]
    table, scores = table[table["group"].isin([EVERYONE, *groups])], table["score"].unique()
    figure = NARROW.figure(2.5 * max(len(scores), 1))
    if table.empty:
        figure.text(0.5, 0.5, "Too few cases to show by tenth", ha="center")
        return figure
    panels = figure.subplots(len(scores), squeeze=False)[:, 0]
    ends = 0, 1.06 * table[["predicted", "observed"]].to_numpy().max() or 1
    for axes, score in zip(panels, scores, strict=True):
        marks = {
            group: (rows["predicted"], rows["observed"])
            for group, rows in table[table["score"] == score].groupby("group")
        }
        axes.plot(ends, ends, "--", color="#999999", label=" As predicted")
        everyone = marks.get(EVERYONE, ([], []))
        axes.plot(*everyone, "o-", color="black", label=" Everyone", zorder=3, clip_on=False)
        for group, label, (colour, marker) in zip(groups, labels, _LOOKS, strict=False):
            rates = marks.get(group, ([], []))
            axes.plot(*rates, marker, color=colour, mfc="none", label=label, clip_on=False)
        axes.set(title=_NAMES[score], xlim=ends, ylim=ends)
        for axis, which in ((axes.xaxis, "predicted"), (axes.yaxis, "observed")):
            axis.set_label_text(capital(f"{which} {bad_outcomes(setting)}"))
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(per_cent)
    NARROW.legend(figure, panels)
    return figure
