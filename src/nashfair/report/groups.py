"""How each group fares, and the largest gap between groups in wrong decisions."""

import math
from collections.abc import Iterator

from nashfair.display.rendering import fixed, percent
from nashfair.display.tables import Cell, Row, Table, Tag
from nashfair.report.amounts import gain_points, points, rate, share
from nashfair.report.comparison import group_name, is_small
from nashfair.report.findings import Findings
from nashfair.report.words import capital, joined

_EFFECTS = {1: Tag("gains", "supported"), -1: Tag("loses", "contradicted")}
_MOST_NAMED = 20


def _errors(findings: Findings) -> dict[str, str]:
    words = findings.setting.words
    return {} if findings.selective else {"fnr": words.good_refused, "fpr": words.bad_granted}


def groups_table(findings: Findings) -> Table:
    setting, own = findings.setting, findings.measures
    rates = {"selection_rate": setting.words.is_granted, **_errors(findings)}

    def cell(metric: str, group: str) -> Cell:
        old, new = (own(name, metric, group) for name in (setting.baseline, setting.method))
        few = setting.too_few.get(metric, setting.too_few["selection_rate"])
        if math.isnan(new.level.estimate) or (group in few and metric != "selection_rate"):
            return Cell("–")
        write = percent if metric in rates else share
        change = (points if metric in rates else gain_points)(new.change)
        tag = None if metric in rates else _EFFECTS.get(new.direction)
        return Cell(
            f"{write(old.level.estimate)} → {write(new.level.estimate)}",
            change.small,
            tag,
            change.bold,
        )

    rows = [
        Row(
            group_name(group, setting)._replace(small=f"{size:,} row{'s' * (size != 1)}"),
            [cell(metric, group) for metric in ("subject_welfare", *rates)],
        )
        for group, size in setting.sizes.items()
    ]
    gain = "Gain, as a share of income" if setting.lends else "Gain"
    return Table("Each group", ["Today → proposed", gain, *map(capital, rates.values())], rows)


def rates_table(findings: Findings) -> Table:
    """Each group's grant rate under each method."""
    setting = findings.setting
    rows = [
        Row(
            group_name(group, setting),
            [
                rate(findings.measures(name, "selection_rate", group).level)
                for name in setting.alike
            ],
        )
        for group in setting.sizes
    ]
    title = f"Share {setting.words.is_granted}"
    return Table(title, [title, *map(setting.name, setting.alike)], rows)


def largest_gap(findings: Findings, method: str) -> str:
    """With the two groups that it is between, or nothing if there is no such gap."""
    setting, table, errors = findings.setting, findings.result.intervals, _errors(findings)
    table = table[(table["method"] == method) & table["metric"].isin(errors)]
    table = setting.titled(table.dropna(subset="ci_low"))
    table = table[table["group"].isin(setting.sizes) & ~table["group"].isin(setting.unknown)]
    ranked = table.sort_values("estimate").groupby(["attribute", "metric"])
    pairs = [(rows.iloc[-1], rows.iloc[0]) for _, rows in ranked if len(rows) > 1]
    if not pairs:
        return ""
    high, low = max(pairs, key=lambda pair: pair[0]["estimate"] - pair[1]["estimate"])
    return (
        f"{fixed(100 * (high['estimate'] - low['estimate']), 1)} points, in the share "
        f"{errors[high['metric']]}: {percent(high['estimate'])} for “{high['group']}” and "
        f"{percent(low['estimate'])} for “{low['group']}”"
    )


def too_small(findings: Findings) -> Iterator[str]:
    setting = findings.setting
    least = f"with under {findings.config['small_group']:g} in a split's test rows"
    if few := setting.too_few["selection_rate"]:
        yield (
            f"Too small to judge, {least}: {joined(few, _MOST_NAMED)}. Only their decisions are "
            "shown, and they stay out of the impact ratio and the error gap."
        )
    for metric, what in _errors(findings).items():
        if few := [group for group in setting.too_few[metric] if not is_small(group, setting)]:
            yield (
                f"Too few cases to judge the share {what}, {least}: {joined(few, _MOST_NAMED)}. "
                "The error gap leaves out that rate of theirs."
            )
