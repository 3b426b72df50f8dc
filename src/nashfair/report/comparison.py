"""Today against proposed: the verdict as a sentence, its price, and the table behind both."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from nashfair.display.rendering import percent
from nashfair.display.tables import Cell, Row, Table, Tag
from nashfair.report.amounts import CASES, Total, points
from nashfair.report.findings import Loss, Measures, Result, Setting
from nashfair.report.words import capital, joined, quoted
from nashfair.rules.methods import METHODS

#: The most groups in the table.
_MOST_GROUPS = 6

VERDICTS = {
    "adopt": Tag("Adopt", "supported"),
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
    def __init__(self, result: Result, setting: Setting, losses: Sequence[Loss] = ()) -> None:
        self.result, self._losses = result, losses
        self._setting, self._words = setting, setting.words
        self._measures = Measures(result.intervals, setting)

    def total(self, metric: str) -> Total:
        setting = self._setting
        new, old = (self._measures(name, metric) for name in (setting.method, setting.baseline))
        return Total(metric, new, old, setting)

    @property
    def tag(self) -> Tag:
        return VERDICTS[self.result.verdict]

    @property
    def verdict(self) -> str:
        """In one sentence."""
        setting, words = self._setting, self._words
        if self.result.verdict == "misses limits":
            return f"Do not adopt this rule as it stands: {self._misses}."
        if setting.method == setting.baseline:
            return "The rule under study is today's own, so nothing changes."
        if self.result.verdict == "no clear gain":
            sides = f"{setting.gainers} or for {words.institution}"
            return f"This rule brings no clear gain, for {sides}."
        if self.result.verdict == "trade-off":
            return f"This rule is a trade-off: {self._effects}."
        if not any(total.new.direction for total in self._parties):
            return f"Adopt this rule: unlike today's, it {self._mended}, at no clear cost."
        return f"Adopt this rule: {self._effects}."

    @property
    def _parties(self) -> tuple[Total, Total]:
        return self.total("subject_welfare"), self.total(self._setting.earned)

    @property
    def _effects(self) -> str:
        """On the two parties, the better first."""
        people, earned = self._parties
        setting, sized = self._setting, not self.result.exposes
        clauses = [_fares(setting.gainers, people, "", sized=sized)]
        if setting.lends:
            clauses.append(_profit(earned, sized=sized))
        else:
            clauses.append(_fares(self._words.institution, earned, "s", sized=sized))
        if earned.new.direction > people.new.direction:
            clauses.reverse()
        losers = sum(total.new.direction < 0 for total in (people, earned))
        first, second = clauses
        second = second.removesuffix(" than today") if first.endswith(" than today") else second
        return f"{first}, {'but' if losers == 1 else 'and'} {second}"

    @property
    def _mended(self) -> str:
        """Of the limits that the baseline breaks, if there are any."""
        statuses = self.result.statuses[self._setting.baseline]
        broken = [key for key, status in statuses.items() if status == "broken"]
        return f"does not break your {self._words.limits_on(broken)}" if broken else ""

    @property
    def _misses(self) -> str:
        statuses = self.result.statuses[self._setting.method]
        on_groups = {limit.key for limit in self.result.limits if limit.on_groups}
        found = {
            "breaks": [key for key, status in statuses.items() if status == "broken"],
            "narrowly misses": [
                key for key in statuses if key in on_groups and statuses[key] == "near"
            ],
            "can't be checked against": [k for k in statuses if k in on_groups and not statuses[k]],
        }
        parts = [f"{how} your {self._words.limits_on(keys)}" for how, keys in found.items() if keys]
        return f"it {joined(parts)}" if parts else "its fit found no way to keep your limits"

    @property
    def grounds(self) -> str:
        """What else the verdict rests on: the cause of a loss, or a limit that is mended."""
        sentences = list(map(self._cause, self._losses))
        if self.result.verdict == "misses limits":
            if self._setting.method != self._setting.baseline:
                sentences.insert(0, f"Under it, {self._effects}.")
        elif self._mended and any(total.new.direction for total in self._parties):
            sentences.append(f"Unlike today's rule, it {self._mended}.")
        return " ".join(sentences)

    @property
    def price(self) -> str:
        """What comes with the rule and might be overlooked, if anything does."""
        costs = list(self._costs())
        return joined(costs) if costs else ""

    def _cause(self, loss: Loss) -> str:
        words = self._words
        who = self._setting.gainers if loss.metric == "subject_welfare" else words.institution
        if loss.limits:
            cause = f"your {words.limits_on([limit.key for limit in loss.limits])}"
        elif METHODS[self._setting.method].weighs:
            cause = f"the weight that the study gives to {words.institution}"
        else:
            cause = "what this method aims at"
        return f"The loss for {who} comes from {cause}."

    def _costs(self) -> Iterator[str]:
        setting, words = self._setting, self._words
        if (granted := self.total("selection_rate")).new.direction < 0:
            yield f"{granted.size} fewer are {words.is_granted}"
        if not self.result.exposes:
            if setting.lends and (lent := self.total("lent_per_case")).new.direction > 0:
                yield f"{lent.size} more money is lent"
            bad = self.total("bad_grants_per_case")
            if bad.new.change.estimate > 0 and bad.before != bad.after:
                what = "defaults" if setting.lends else f"those {words.is_granted} {words.with_bad}"
                rise = "rise" if bad.new.direction else "may rise"
                yield f"{what} {rise} from {bad.before} to {bad.after} per {CASES:,} {words.people}"
            earned = self.total(setting.earned)
            lower = earned.new.change.estimate < 0 and earned.before != earned.after
            if setting.lends and lower and not earned.new.direction:
                yield f"profit may fall from {earned.before} to {earned.after}"
        welfare = {g: self._measures(setting.method, "subject_welfare", g) for g in setting.sizes}
        if losing := [group for group, each in welfare.items() if each.direction < 0]:
            several = len(losing) > 1
            yield f"the group{'s' * several} {quoted(losing, 2)} lose{'s' * (not several)}"

    @cached_property
    def groups(self) -> list[str]:
        """All if they are few, or else each attribute's extremes, and then the largest."""
        setting, table = self._setting, self._setting.titled(self.result.intervals)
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
        setting, words = self._setting, self._words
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
        return Row(Cell(name, bold=metric in ("subject_welfare", self._setting.earned)), cells)

    def brief(self, metric: str) -> Cell:
        """The proposed rule's figure, over its change."""
        _, after, change, _ = self._row(metric, "").cells
        return after._replace(small=change.text, bold=change.bold)

    def _group_row(self, group: str) -> Row:
        setting = self._setting
        old, new = (
            self._measures(name, "selection_rate", group)
            for name in (setting.baseline, setting.method)
        )
        levels = [Cell(percent(each.level.estimate)) for each in (old, new)]
        return Row(group_name(group, setting), [*levels, *_apart(points(new.change))])


def _apart(change: Cell) -> tuple[Cell, Cell]:
    """With its interval in a column of its own."""
    return change._replace(small=""), Cell(small=change.small)


def _fares(who: str, gain: Total, ending: str, *, sized: bool) -> str:
    """`ending` is that of a verb whose subject is `who`."""
    if not gain.new.direction:
        return f"{who} see{ending} no clear change"
    size, way = f"{gain.size} " * sized, "more" if gain.new.direction > 0 else "less"
    return f"{who} gain{ending} {size}{way} than today"


def _profit(profit: Total, *, sized: bool) -> str:
    if not profit.new.direction:
        return "profit shows no clear change"
    size = (
        f" by {profit.size}" if profit.is_relative else f" from {profit.before} to {profit.after}"
    )
    return f"profit {'rises' if profit.new.direction > 0 else 'falls'}{size * sized}"
