"""The other values of each limit, for a reader to move through."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from nashfair.display.tables import Cell, Row, Table, Tag
from nashfair.report.amounts import CASES
from nashfair.report.comparison import metric_names
from nashfair.report.findings import Findings, Option, Setting
from nashfair.report.headline import Headline
from nashfair.report.limits import STATUSES, came_to, in_words, written
from nashfair.report.words import capital
from nashfair.rules.limits import AmountPerCase, Gap, Limit, NoGroupWorseOff, SafestFirst


class Choice(NamedTuple):
    """One value of a limit in the chooser."""

    label: str
    own: bool
    asked: str
    came_to: str
    #: The limits that it misses, if only narrowly.
    missed: str
    #: None if the limits conflict.
    comparison: Headline | None


def by_limit(findings: Findings) -> dict[str, list[Choice]]:
    """By what each limit is on."""
    setting = findings.setting

    def choice(option: Option) -> Choice:
        limit, own, result = option
        if result is None:
            return Choice(_label(limit), own, in_words(limit, setting), "", "", None)
        statuses = result.statuses[setting.method]
        missed = " ".join(
            f"{STATUSES[statuses[each.key]].text}: {setting.words.limited(each.key)}, at "
            f"{written(each, result.measured[setting.method][each.key].estimate)}."
            for each in result.limits
            if statuses[each.key] in ("near", "broken")
        )
        found = came_to(limit, result, setting), missed, Headline(result, setting)
        return Choice(_label(limit), own, in_words(limit, setting), *found)

    return {
        capital(setting.words.limited(key)): list(map(choice, options))
        for key, options in groupby(findings.options, lambda option: option.limit.key)
    }


def _label(limit: Limit) -> str:
    if isinstance(limit, NoGroupWorseOff):
        return "none" if limit.value else "allowed"
    if isinstance(limit, SafestFirst):
        return "safest" if limit.value else "by gain"
    if isinstance(limit, AmountPerCase):
        return f"{limit.value:,.10g}"
    return f"{100 * limit.value:g}{' pts' if isinstance(limit, Gap) else '%'}"


def on_paper(found: Mapping[str, Sequence[Choice]], setting: Setting) -> Table:
    """The chooser, for paper."""
    names, rows = metric_names(setting), []
    for title, each in found.items():
        rows.append(Row(Cell(title)))
        for label, own, *_, missed, comparison in each:
            if comparison is None:
                cells = [Cell(tag=Tag("Limits conflict")), *[Cell("–")] * len(names)]
            else:
                cells = [Cell(tag=comparison.tag), *map(comparison.brief, names)]
            rows.append(Row(Cell(label + " (yours)" * own, missed), cells, own))
    headers = [f"For {CASES:,} {setting.words.people}", "Verdict", *names.values()]
    return Table("Other choices", headers, rows)
