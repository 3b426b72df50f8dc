"""The limits in words: how each came out, how sure it is, and what it costs."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from nashfair.display.rendering import fixed, percent
from nashfair.display.tables import Cell, Row, Table, Tag
from nashfair.intervals import Interval
from nashfair.measures.sums import FOUR_FIFTHS
from nashfair.report.amounts import CASES, Total, in_currency, interval_in
from nashfair.report.comparison import metric_names
from nashfair.report.findings import Findings, Measure, Result, Setting
from nashfair.report.words import capital, joined
from nashfair.rules.confidence import falls_short
from nashfair.rules.limits import (
    AmountPerCase,
    Gap,
    ImpactRatio,
    Limit,
    NoGroupWorseOff,
    ProfitShare,
    SafestFirst,
    Status,
)
from nashfair.rules.methods import METHODS

STATUSES: dict[Status | None, Tag] = {
    "met": Tag("Met", "supported"),
    "near": Tag("Narrowly missed", "assumed"),
    "broken": Tag("Broken", "contradicted"),
    None: Tag("Can't be checked"),
}


class Line(NamedTuple):
    """A limit on the first screen."""

    tag: Tag
    asked: str
    came_to: str
    on_new_cases: str


def written(limit: Limit, value: float) -> str:
    """In the unit of the limit's own words, and with the digits that show a miss as one."""
    if isinstance(limit, AmountPerCase):
        scale, decimals, unit = 1, int(limit.value < 100), ""
    else:
        scale, decimals, unit = 100, 1, " points" if isinstance(limit, Gap) else "%"
    while not limit.keeps(value) and limit.keeps(round(scale * value, decimals) / scale):
        decimals += 1
    number = fixed(scale * value, decimals, signed=isinstance(limit, NoGroupWorseOff))
    return number + unit if math.isfinite(value) else number


def lines(findings: Findings) -> Iterator[Line]:
    setting, result = findings.setting, findings.result
    for limit, row in zip(result.limits, findings.rows("limits"), strict=False):
        measured = result.measured[setting.method][limit.key]
        status, asked = result.statuses[setting.method][limit.key], in_words(limit, setting)
        asked += ", as today on the training rows" * (limit.key in result.as_today)
        later = _on_new_cases(limit, measured, row, findings)
        yield Line(STATUSES[status], asked, came_to(limit, result, setting), later)


def other_order(findings: Findings) -> str:
    """What it would change to approve by gain, and not the safest first."""
    setting, names = findings.setting, metric_names(findings.setting)
    rows = [row for row in findings.rows("limits") if row["limit"] == SafestFirst.key]
    if not rows or math.isnan(rows[0]["subject_welfare_cost"]) or findings.result.exposes:
        return ""
    changes = []
    for metric in ("subject_welfare", setting.earned, "bad_grants_per_case"):
        if (change := _gain(findings, metric, rows[0], f"{metric}_cost").text) != "none":
            is_total = not change.endswith(("%", "points"))
            change += f" per {CASES:,} {setting.words.people}" * is_total
            changes.append(f"{names[metric].lower()} by {change}")
    return f"Going by gain, whatever the risk, would change {joined(changes or ['nothing'])}."


def unheld_ratio(findings: Findings) -> str:
    """A ratio under four-fifths must be told even if the study sets no limit on it."""
    setting, usual = findings.setting, ImpactRatio(FOUR_FIFTHS)
    new, old = (findings.summary[k]["impact_ratio"] for k in (setting.method, setting.baseline))
    if usual.keeps(new) or usual.key in findings.result.limits.given:
        return ""
    return (
        f"One group is {setting.words.is_granted} at only {written(usual, new)} of the highest "
        f"group's rate, against {written(usual, old)} today. You set no limit on that."
    )


def in_words(limit: Limit, setting: Setting) -> str:
    if isinstance(limit, NoGroupWorseOff) and not limit.value:
        return "Allow a group to be worse off than today"
    if isinstance(limit, SafestFirst) and not limit.value:
        return (
            f"{capital(setting.words.grant)} first those whose gain is largest, whatever their risk"
        )
    asked = capital(setting.words.limit(limit))
    if isinstance(limit, AmountPerCase):
        most = f"{limit.value:,.10g}"
        return asked.replace(most, in_currency(most, setting.currency), 1)
    return asked


def came_to(limit: Limit, result: Result, setting: Setting) -> str:
    if limit.key not in result.limits.given:
        return ""
    new, old = (result.measured[k][limit.key].estimate for k in (setting.method, setting.baseline))
    if math.isnan(new):
        return ""
    if isinstance(limit, NoGroupWorseOff):
        return f"The least that a group gains is {written(limit, new)}."
    if isinstance(limit, ProfitShare):
        best = " of the most" + " without reading the group" * METHODS[setting.method].blind
        over = ", over 100% by chance" * int(round(new, 3) > 1)
        return f"It comes to {written(limit, new)}{best}{over}."
    return f"It comes to {written(limit, new)}, against {written(limit, old)} today."


def _on_new_cases(
    limit: Limit, measured: Interval, row: Mapping[str, Any], findings: Findings
) -> str:
    limits, chance = findings.result.limits, row["confidence"]
    if math.isnan(measured.estimate):
        return "The test rows can't measure it."
    if math.isfinite(chance):
        long_run, batch = (_chance(row[key]) for key in ("long_run_chance", "batch_chance"))
        only = "only " * falls_short(chance, limits)
        both = (
            f"is {only}{long_run} in the long run, and {batch} in one batch of {row['batch']:,.0f}"
        )
        if row["status"] == "broken":
            return f"The test rows refute the fit, by which the chance that it holds {both}."
        if row["status"] == "near":
            why = "The test rows are one small batch, so this miss may be chance."
            return f"{why} By the fit, the chance that it holds {both}."
        return f"The chance that it holds {both}."
    if limit.keeps(measured.low) and limit.keeps(measured.high) and measured.low <= measured.high:
        return "It has room to spare on new cases."
    if not (limit.is_capacity or METHODS[findings.setting.method].weighs):
        return "This method does not aim at it."
    if row["status"] == "broken":
        return "It held on the training rows alone."
    if row["status"] == "near":
        return "That miss may be chance: the rule keeps it only on average."
    return "On new cases it holds only on average."


def _chance(chance: float) -> str:
    return "over 99%" if chance > 0.995 else percent(chance, 0)


def certainty(findings: Findings) -> str:
    """What the rule aims at so that its limits hold on new cases, and what that costs."""
    words = findings.setting.words
    pairs = zip(findings.result.limits, findings.rows("limits"), strict=False)
    if not (sure := [(limit, row) for limit, row in pairs if math.isfinite(row["confidence"])]):
        return ""
    aims = [
        f"{written(limit, row['aimed_at'])} for {words.limited(limit.key)}" for limit, row in sure
    ]
    costs = [
        f"{who} by {cell.text}" + f" ({cell.small})" * bool(cell.small)
        for who, metric, column in (
            (findings.setting.gainers, "subject_welfare", "margin_cost"),
            (words.institution, "institution_welfare", "institution_margin_cost"),
        )
        if (cell := _gain(findings, metric, sure[0][1], column)).text not in ("none", "–")
    ]
    aim = f"So that the limits hold on new cases, the rule aims at {joined(aims)}."
    if not costs:
        return f"{aim} That margin costs nothing on the test rows."
    return f"{aim} Giving up that margin would change the gain for {', and for '.join(costs)}."


def prices(findings: Findings) -> Table:
    """What dropping each limit alone would change."""
    setting, names = findings.setting, metric_names(findings.setting)
    metrics = [each for each in names if f"{each}_cost" in findings.tables["limits"]]
    rows = []
    for limit, row in zip(findings.result.limits.priced, findings.rows("limits"), strict=False):
        measured = interval_in(row, "on_test_rows")
        estimate, low, high = (written(limit, each) for each in measured)
        note = f"With it: {estimate} ({low} to {high}). " * bool(measured.low < measured.high)
        cells = [_gain(findings, metric, row, f"{metric}_cost") for metric in metrics]
        conflict = math.isnan(row["subject_welfare_cost"])
        note += "Without it, the other limits conflict on at least one split." * conflict
        rows.append(Row(Cell(in_words(limit, setting), note), cells))
    headers = ["Without the limit", *(names[metric] for metric in metrics)]
    return Table("The price of each limit", headers, rows)


def _gain(findings: Findings, metric: str, row: Mapping[str, Any], column: str) -> Cell:
    """A cost in limits.csv, as a change from the proposed rule."""
    own = findings.measures(findings.setting.method, metric)
    return Total(metric, Measure(own.level, interval_in(row, column)), own, findings.setting).change
