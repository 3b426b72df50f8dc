"""Today against proposed, as a table."""

from collections.abc import Sequence
from functools import cached_property

from nashfair.display.rendering import percent
from nashfair.display.tables import Cell, Row, Table, Tag
from nashfair.report.amounts import CASES, Total, points
from nashfair.report.findings import Measures, Result, Setting
from nashfair.report.words import capital

#: The most groups in the table.
_MOST_GROUPS = 6

VERDICTS = {
    "adopt": Tag("Adopt", "supported"),
    "test first": Tag("Test first", "assumed"),
    "trade-off": Tag("Trade-off", "assumed"),
    "no clear gain": Tag("No clear gain"),
    "misses limits": Tag("Misses limits", "contradicted"),
}


def metric_names(setting: Setting) -> dict[str, str]:
    """Everyone's metrics, in the order in which a reader needs them."""
    words = setting.words
    if setting.lends:
        return {
            "selection_rate": capital(words.is_granted),
            "lent_per_case": "Money lent",
            "bad_grants_per_case": "Defaults",
            "profit_per_case": "Profit",
            "borrower_gain_per_case": "Borrowers' gain in money",
            "subject_welfare": "Borrowers' gain against income",
        }
    return {
        "selection_rate": capital(words.is_granted),
        "bad_grants_per_case": f"{capital(words.is_granted)}, {words.with_bad}",
        "subject_welfare": f"Gain for {words.people}",
        "institution_welfare": f"Gain for {words.institution}",
    }


def group_name(group: str, setting: Setting) -> Cell:
    if group in setting.unknown:
        return Cell(group, tag=Tag("not known"))
    return Cell(group, tag=Tag("too small to judge") if is_small(group, setting) else None)


def is_small(group: str, setting: Setting) -> bool:
    return group in setting.too_few["selection_rate"]


class Comparison:
    def __init__(self, result: Result, setting: Setting) -> None:
        self.result, self.setting = result, setting
        self.measures = Measures(result.intervals, setting)

    def total(self, metric: str) -> Total:
        setting = self.setting
        new, old = (self.measures(name, metric) for name in (setting.method, setting.baseline))
        return Total(metric, new, old, setting)

    @property
    def tag(self) -> Tag:
        return VERDICTS[self.result.verdict]

    @cached_property
    def groups(self) -> list[str]:
        """All if they are few, or else each attribute's extremes, and then the largest."""
        setting, table = self.setting, self.setting.titled(self.result.intervals)
        rates = table[(table["metric"] == "selection_rate") & table["group"].isin(setting.sizes)]
        rates = rates[rates["ci_low"].notna() & ~rates["group"].isin(setting.unknown)]
        chosen: list[str] = []
        for method in (setting.method, setting.baseline):
            for _, rows in rates[rates["method"] == method].groupby("attribute", sort=False):
                chosen += rows.sort_values("estimate")["group"].iloc[[0, -1]].tolist()
        chosen += sorted(setting.sizes, key=lambda group: -setting.sizes[group])
        shown = list(dict.fromkeys(chosen))[:_MOST_GROUPS]
        return [group for group in setting.sizes if group in shown]

    def table(self, groups: Sequence[str]) -> Table:
        setting, words = self.setting, self.setting.words
        rows = [self._row(metric, name) for metric, name in metric_names(setting).items()]
        heading = f"Share {words.is_granted}"
        if len(groups) < len(setting.sizes):
            heading += f", in {len(groups)} of {len(setting.sizes):,} groups"
        rows += [Row(Cell(heading)), *map(self._group_row, groups)] if groups else []
        headers = [f"For {CASES:,} {words.people}", "Today", "Proposed", "Change", "95% interval"]
        return Table("Today against proposed", headers, rows)

    def _row(self, metric: str, name: str) -> Row:
        total = self.total(metric)
        if self.result.exposes and metric != "selection_rate":
            return Row(Cell(name), [Cell("–"), Cell("–"), Cell("–"), Cell(small="too few to show")])
        cells = Cell(total.before), Cell(total.after), *_apart(total.change)
        return Row(Cell(name, bold=metric in ("subject_welfare", self.setting.earned)), cells)

    def brief(self, metric: str) -> Cell:
        """The proposed rule's figure, over its change."""
        _, after, change, _ = self._row(metric, "").cells
        return after._replace(small=change.text, bold=change.bold)

    def _group_row(self, group: str) -> Row:
        setting = self.setting
        old, new = (
            self.measures(name, "selection_rate", group)
            for name in (setting.baseline, setting.method)
        )
        levels = [Cell(percent(each.level.estimate)) for each in (old, new)]
        return Row(group_name(group, setting), [*levels, *_apart(points(new.change))])


def _apart(change: Cell) -> tuple[Cell, Cell]:
    """With its interval in a column of its own."""
    return change._replace(small=""), Cell(small=change.small)
