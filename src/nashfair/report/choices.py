"""The other values of each limit, for a reader to move through."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from nashfair.display.tables import Cell, Row, Table, Tag
from nashfair.report.amounts import CASES
from nashfair.report.comparison import Comparison, metric_names
from nashfair.report.findings import Findings, Option, Setting
from nashfair.report.limits import came_to, in_words
from nashfair.report.words import capital
from nashfair.rules.limits import AmountPerCase, Gap, Limit, NoGroupWorseOff, SafestFirst


class Choice(NamedTuple):
    """One value of a limit in the chooser."""

    label: str
    own: bool
    asked: str
    came_to: str
    #: None if the limits conflict.
    comparison: Comparison | None


def by_limit(findings: Findings) -> dict[str, list[Choice]]:
    """By what each limit is on."""
    setting = findings.setting

    def choice(option: Option) -> Choice:
        limit, own, result = option
        if result is None:
            return Choice(_label(limit), own, in_words(limit, setting), "", None)
        found = came_to(limit, result, setting), Comparison(result, setting)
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
        for label, own, *_, comparison in each:
            if comparison is None:
                cells = [Cell(tag=Tag("Limits conflict")), *[Cell("–")] * len(names)]
            else:
                cells = [Cell(tag=comparison.tag), *map(comparison.brief, names)]
            rows.append(Row(Cell(label + " (yours)" * own), cells, own))
    headers = [f"For {CASES:,} {setting.words.people}", "Verdict", *names.values()]
    return Table("Other choices", headers, rows)
