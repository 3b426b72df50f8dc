"""A study's people and bank over the rounds of lending, today and under the proposed rule."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nashfair.display import style
from nashfair.display.sheet import NARROW
from nashfair.display.tables import Cell, Row, Table
from nashfair.intervals import Interval
from nashfair.measures.record import EVERYONE
from nashfair.report.amounts import rate
from nashfair.report.findings import Findings, Setting

_PANELS = {
    "welfare": ("Borrowers", "Growth of incomes"),
    "income_ratio": ("Poorest and richest group", "Ratio of their mean incomes"),
    "profit": ("The lender", "Profit over first capital"),
}


def telling_panels(table: pd.DataFrame, setting: Setting) -> list[str]:
    """The others are all whiskers: their means span less than the longest one."""
    return [
        str(metric)
        for metric, rows in _overall(table, setting).groupby("metric", sort=False)
        if np.ptp(rows["mean"]) > (rows["run_high"] - rows["run_low"]).max()
    ]


def draw(table: pd.DataFrame, setting: Setting) -> Figure:
    present = telling_panels(table, setting) or ["welfare"]
    figure, panels = NARROW.row([1] * len(present), 2.7)
    overall = _overall(table, setting)
    style.metrics_over_epochs(panels, overall, {metric: _PANELS[metric] for metric in present})
    for axes in panels:
        style.in_per_cent(axes)
        axes.set_xlabel("Round")
    NARROW.legend(figure, panels, setting.labels)
    return figure


def last_round(findings: Findings) -> Table:
    setting, table = findings.setting, findings.tables["simulation"]
    last = _compared(table[table["epoch"] == table["epoch"].max()], setting)
    names = {
        "welfare": "Growth of incomes",
        "income_ratio": "Ratio of mean incomes",
        "profit": "Profit, over the first capital",
        "rationed": f"{setting.words.is_granted.capitalize()}, but beyond the budget",
    }
    rows = []
    for metric, name in names.items():
        own = last[last["metric"] == metric].drop_duplicates(["policy", "group"])
        own = own if metric == "income_ratio" else own[own["group"] == EVERYONE]
        for group, each in own.groupby("group", sort=False):
            cells = [rate(Interval(*row)) for row in each[["mean", "ci_low", "ci_high"]].to_numpy()]
            rows.append(Row(Cell(name, "" if group == EVERYONE else str(group)), cells))
    title = "After the last round"
    return Table(title, [title, *map(setting.name, last["policy"].unique())], rows)


def _compared(table: pd.DataFrame, setting: Setting) -> pd.DataFrame:
    return table[table["policy"].isin([setting.baseline, setting.method])]


def _overall(table: pd.DataFrame, setting: Setting) -> pd.DataFrame:
    """The rows of the panels. The ratio of incomes is that of the attribute where it is lowest."""
    table = _compared(table[table["metric"].isin(_PANELS)], setting)
    ratios = table[(table["metric"] == "income_ratio") & (table["epoch"] == 0)]
    return table[table["group"].isin([EVERYONE, *ratios.sort_values("mean")["group"][:1]])]
