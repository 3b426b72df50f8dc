"""The other methods, and how they differ from the proposed rule."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from nashfair.display.rendering import fixed
from nashfair.display.tables import Cell, Row, Table, Tag
from nashfair.intervals import Interval
from nashfair.measures.sums import FOUR_FIFTHS
from nashfair.report.amounts import Total, rate
from nashfair.report.answer import at_random, meaning
from nashfair.report.comparison import VERDICTS, is_small, metric_names
from nashfair.report.findings import Findings, Measures
from nashfair.report.limits import written
from nashfair.report.words import capital
from nashfair.rules.limits import ImpactRatio


def rivals_table(findings: Findings, methods: Iterable[str], title: str) -> Table:
    setting, rows = findings.setting, []
    for method in methods:
        row = findings.summary[method]
        cells = [
            *_totals(findings, findings.measures, method),
            Cell(fixed(100 * row["error_gap"], 1), "points" * (row["error_gap"] >= 0)),
        ]
        about = " ".join(_about(findings, method))
        name = Cell(setting.name(method), about, _standing(findings, row))
        rows.append(Row(name, cells, method == setting.method))
    return Table(
        title, ["Method", *_columns(findings).values(), "Impact ratio", "Largest error gap"], rows
    )


def equal_rates_table(findings: Findings) -> Table:
    setting, table = findings.setting, findings.tables["intervals"]
    equal = Measures(table[table["grant_rate"] == "equal"], setting)
    rows = [
        Row(Cell(setting.name(name)), list(_totals(findings, equal, name)), name == setting.method)
        for name in setting.alike
    ]
    return Table("At equal rates", ["Method", *_columns(findings).values(), "Impact ratio"], rows)


def _columns(findings: Findings) -> dict[str, str]:
    names = metric_names(findings.setting)
    return {key: name for key, name in names.items() if key != "borrower_gain_per_case"}


def _totals(findings: Findings, measures: Measures, method: str) -> Iterator[Cell]:
    """Today's levels, and any other method's changes from them. Then the impact ratio."""
    setting = findings.setting
    for metric in _columns(findings):
        total = Total(metric, measures(method, metric), measures(setting.baseline, metric), setting)
        if findings.result.exposes and metric != "selection_rate":
            yield Cell("–")
        else:
            yield Cell(total.before) if method == setting.baseline else total.change
    yield impact_ratio(measures(method, "impact_ratio").level)


def impact_ratio(level: Interval) -> Cell:
    four_fifths = ImpactRatio(FOUR_FIFTHS)
    tag = None if four_fifths.keeps(level.estimate) else Tag("under 80%", "contradicted")
    return rate(level)._replace(text=written(four_fifths, level.estimate), tag=tag)


def _standing(findings: Findings, row: Mapping[str, Any]) -> Tag | None:
    if not findings.result.limits.given:
        return None
    return Tag("Within limits", "supported") if row["within_limits"] else VERDICTS["misses limits"]


def _about(findings: Findings, method: str) -> Iterator[str]:
    setting, words, row = findings.setting, findings.setting.words, findings.summary[method]
    if method == setting.method != setting.baseline:
        yield f"{words.method(method, lends=setting.lends)}: {meaning(findings, method)}."
    elif method != setting.baseline:
        yield f"{capital(meaning(findings, method))}."
    for column, verb in (
        ("breaks", "Breaks"),
        ("near", "Narrowly misses"),
        ("unchecked", "Can't be checked against"),
    ):
        own = findings.result.as_today if method == setting.baseline and column == "near" else ()
        if keys := [key for key in row[column].split() if key not in own]:
            yield f"{verb} the {words.limits_on(keys)}."
    if not (row["within_limits"] or row["breaks"] or row["near"] or row["unchecked"]):
        yield "Not likely enough to keep the limits on new cases."
    if not (setting.recorded and method == setting.baseline):
        yield "Reads the group." if row["uses_group"] else "Does not read the group."
    if random := at_random(findings, method):
        yield random
    if others := setting.alike[method]:
        yield f"Nearly the same decisions: {'; '.join(map(setting.name, others))}."


def cautions(findings: Findings) -> Iterator[str]:
    """On the rivals that near parity, or lose, in a way that helps no one."""
    setting = findings.setting
    judged = [group for group in setting.sizes if not is_small(group, setting)]
    for method in findings.summary:
        if method in findings.levelling and method != setting.method:
            yield f"{setting.name(method)} {findings.levelling[method]}"
        welfare = [findings.measures(method, "subject_welfare", group) for group in judged]
        losing = sum(each.direction < 0 for each in welfare)
        if losing and not any(each.change.estimate > 0 for each in welfare):
            name = "The proposed rule" if method == setting.method else setting.name(method)
            yield (
                f"{name} leaves no group better off than today, and {losing} of "
                f"{len(judged)} clearly worse off."
            )
