"""The swap set, what is assumed of the refused, and the pilot that would settle it."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from nashfair.display import style
from nashfair.display.rendering import percent
from nashfair.display.sheet import NARROW, wrapped
from nashfair.display.tables import Cell, Row, Table, Tag
from nashfair.report.amounts import CASES, amount, count, interval_in, money, rate
from nashfair.report.findings import Findings, Setting
from nashfair.report.words import capital, joined

#: Two means differ, in words, if one is larger by this factor.
_DIFFERENT = 1.1
#: A set's figures are known, or assumed, if so are the outcomes of all but this share of it.
_NEARLY_ALL = 0.005


def who_moves(findings: Findings) -> str:
    words, table = findings.setting.words, findings.tables["swaps"]
    table = table[table["today"] != table["proposed"]].set_index("proposed")
    if not table["share"].any():
        return "No one: the two rules decide every test case alike."
    contrasts = {"risk": ("safer", "riskier"), "income": ("poorer", "richer")}
    traits = [
        pair[table[trait].argmax()] + " by the score" * (trait == "risk")
        for trait, pair in contrasts.items()
        if trait in table and table[trait].max() > _DIFFERENT * table[trait].min()
    ]
    if not traits:
        return f"{count(table['share'].sum())} in {CASES:,} get the opposite decision."
    return f"The newly {words.is_granted} are {joined(traits)} than the newly {words.is_refused}."


def swaps_table(findings: Findings) -> Table:
    setting, words = findings.setting, findings.setting.words
    names = {
        (1, 1): f"{capital(words.is_granted)} by both",
        (1, 0): f"Newly {words.is_refused}",
        (0, 1): f"Newly {words.is_granted}",
        (0, 0): f"{capital(words.is_refused)} by both",
    }
    rows = []
    for row in findings.rows("swaps"):
        name = names[row["today"], row["proposed"]]
        cells = [Cell(count(row["share"])), rate(interval_in(row, "bad_share"))]
        if setting.lends:
            total = row["share"] * row["profit_per_case"]
            cells += [Cell(amount("profit_per_case", total, setting))]
            cells += [Cell(money(row[key], setting.currency)) for key in ("income", "amount")]
        rows.append(Row(Cell(name, tag=_source(row)), cells))
    money_columns = ["Profit", "Mean income", "Mean loan"] * setting.lends
    bad = "Default rate" if setting.lends else capital(words.with_bad)
    return Table(
        "Who changes places",
        [f"If {words.is_granted}", f"Per {CASES:,}", bad, *money_columns],
        rows,
    )


def is_withheld(findings: Findings) -> bool:
    table = findings.tables["swaps"]
    return bool((table["known"].notna() & table["bad_share"].isna()).any())


def _source(row: Mapping[str, Any]) -> Tag | None:
    if math.isnan(row["bad_share"]):
        if not row["share"]:
            return None
        return Tag("too few to show" if math.isnan(row["known"]) else "not shown")
    if row["known"] > 1 - _NEARLY_ALL:
        return Tag("known", "supported")
    return Tag(percent(1 - row["known"], 0).replace("100%", "") + " assumed", "assumed")


def times(risk: float) -> str:
    """
    >>> times(3.28), times(4), times(41.6)
    ('3.3', '4', '42')
    """
    return f"{float(f'{risk:.2g}'):g}"


def assumption(findings: Findings) -> str:
    if (risk := findings.refused_risk) is None:
        return ""
    words = findings.setting.words
    fail = "default" if findings.setting.lends else f"have {words.bad}"
    return f"Those {words.is_refused} today {fail} at {risk} times the odds that the score gives."


def breaks_even_in_range(findings: Findings) -> bool:
    risk = findings.refused_risk
    return bool(risk and risk.low < findings.break_even < risk.high)


def verdicts(findings: Findings) -> str:
    """Why the verdict is `test first`. The cause may be people's gain or a limit, not profit."""
    lowest, highest = findings.verdicts
    return (
        f"The verdict is “{lowest}” at the lowest risk that you assume for the "
        f"{findings.setting.words.is_refused}, and “{highest}” at the highest."
    )


def break_even(findings: Findings) -> str:
    setting, words, table = (
        findings.setting,
        findings.setting.words,
        findings.tables["refused_risk"],
    )
    if table["change"].nunique() < 2:
        return ""
    what = "profit" if setting.lends else f"what {words.institution} gains"
    if math.isnan(findings.break_even):
        way = "raises" if table["change"].iloc[0] > 0 else "lowers"
        return f"By the estimate, the rule {way} {what} however risky the {words.is_refused} are."
    fail = "default" if setting.lends else f"have {words.bad}"
    those, risk = f"those you {words.refuse} today {fail} at", times(findings.break_even)
    odds = "times the odds that the score gives them"
    if table["change"].iloc[0] < table["change"].iloc[-1]:
        return f"The rule raises {what} only if {those} over {risk} {odds}."
    if findings.break_even < 1:
        return f"The rule raises {what} only if {those} under {risk} {odds}."
    gain = "in profit" if setting.lends else f"for {words.institution}"
    return f"The gain {gain} is gone if {those} {risk} {odds}."


def pilot(findings: Findings) -> Iterator[str]:
    setting, words, plan = findings.setting, findings.setting.words, findings.pilot
    if plan is None:
        return
    applicants = float(f"{plan.applicants:.2g}")
    yield (
        f"{capital(words.grant)} {plan.loans:,} of the newly {words.is_granted} at random, and "
        f"keep today's decision for all others. It takes about {applicants:,.0f} {words.people} "
        "to meet so many, and then the time for their outcomes to be known."
    )
    if setting.lends:
        best, worst = (
            f"{'earn' if total >= 0 else 'lose'} {money(abs(total), setting.currency)}"
            for total in (plan.at_best, plan.at_worst)
        )
        yield f"Those loans are expected to {best} at the lowest risk, and {worst} at the highest."


def tells(table: pd.DataFrame, setting: Setting) -> bool:
    return table["change"].nunique() > 1


def draw(table: pd.DataFrame, setting: Setting) -> Figure:
    figure, words = NARROW.figure(2.7 if len(table) else 0.4), setting.words
    if table.empty:
        figure.text(
            0.5, 0.5, "Few or no assumed outcomes bear on the change", ha="center", va="center"
        )
        return figure
    axes, colour = figure.subplots(), style.colour(setting.method)
    table = table.set_index("refused_risk") * (CASES if setting.lends else 1)
    ends = table.dropna()
    axes.axvspan(*ends.index[[0, -1]], color="#f6ecd2", lw=0, label="The range that is assumed")
    axes.axhline(0, color="#333333", lw=0.8)
    axes.plot(table["change"], color=colour, label="Estimate")
    axes.vlines(
        ends.index, ends["change_low"], ends["change_high"], colour, lw=2, label="95% interval"
    )
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(2, numticks=8))
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.minorticks_off()
    gain = f"Change in the gain for {words.institution}"
    if setting.lends:
        axes.yaxis.set_major_formatter(lambda value, _: money(value, None, signed=True))
        unit = f", {setting.currency}" if setting.currency else ""
        gain = f"Change in profit per {CASES:,} {words.people}{unit}"
    else:
        style.in_per_cent(axes)
    risk = f"Odds of {words.bad} among the {words.is_refused}, against what the score gives"
    axes.set(xlabel=wrapped(risk, 2.8), ylabel=wrapped(gain, 2.2))
    NARROW.legend(figure, [axes])
    return figure
