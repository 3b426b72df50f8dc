"""What monitoring found, why, and what to do: in sentences, and as a page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from nashfair.deploy.causes import PARTS
from nashfair.deploy.drift import DRIFTING, SCORE
from nashfair.deploy.log import WHOLE
from nashfair.deploy.monitoring import Monitored
from nashfair.deploy.pilot import ADOPT, DO_NOT_ADOPT, PILOT, UNCLEAR
from nashfair.display.rendering import Picture, fixed, percent, rendered
from nashfair.display.tables import Cell, Row, Table, Tag
from nashfair.errors import counted, listing
from nashfair.intervals import Interval
from nashfair.measures.record import EVERYONE
from nashfair.report.amounts import CASES, gain_points, in_currency, money, points, rate
from nashfair.report.limits import STATUSES, written
from nashfair.report.words import OF_LOANS, Words, capital, joined
from nashfair.rules.limits import AmountPerCase, FnrGap, FprGap, ImpactRatio, Limit

_TAGS: dict[Any, Tag] = {
    **STATUSES,
    "stable": Tag("Stable", "supported"),
    "moderate": Tag("Moderate", "assumed"),
    "major": Tag("Major", "contradicted"),
    UNCLEAR: Tag("Unclear"),
    ADOPT: Tag("Adopt", "supported"),
    DO_NOT_ADOPT: Tag("Do not adopt", "contradicted"),
}
_AS_EXPECTED: dict[Any, Tag] = {
    "met": Tag("As expected", "supported"),
    "near": Tag("Within chance"),
    "broken": Tag("Worse than expected", "contradicted"),
    None: Tag("Too early"),
}
_REFIT = (
    "Refit the rule on newer rows: add them to the study's table, and run "
    "`nashfair report study.yaml` with your own config's name."
)
_MOST_DRIFTING, _MOST_LINES = 3, 6
#: A part is worth a step if it is this share of all that moved a limit's value the wrong way.
_MATERIAL = 0.25
#: A smaller change in the approval rate is told as none.
_NO_EFFECT = 0.001


class Finding(NamedTuple):
    tag: Tag
    title: str
    sentences: Sequence[str]
    steps: Sequence[str] = ()
    table: Table | None = None


class _Check(NamedTuple):
    """The rows of monitor.csv with one check, attribute and group. A blank is None."""

    whole: Any
    periods: list[Any]

    def having(self, *statuses: str) -> list[Any]:
        return [row for row in (self.whole, *self.periods) if row.status in statuses]

    def when(self, opening: str, *statuses: str | None) -> list[str]:
        periods = [row.period for row in self.periods if row.status in statuses]
        return [f"{opening} in {joined(periods, most=12)}."] if periods else []


@dataclass(frozen=True, eq=False)
class Account:
    found: Monitored
    #: Of the log.
    name: str

    @cached_property
    def headline(self) -> str:
        broken = [row for check in self._of_limits for row in check.having("broken")]
        if pilot := self._whole(PILOT):
            said = {None: "has no verdict yet", UNCLEAR: "is not clear yet"}.get(pilot.status)
            said = said or f"says: {pilot.status} the rule"
            return f"The pilot {said}" + ". The rule would break a limit" * bool(broken)
        if broken:
            periods = {row.period for row in broken}
            named = [each for each in self.found.table["period"].unique()[1:] if each in periods]
            when = f" in {joined(named, most=3)}" if named else ""
            several = len({row.check for row in broken})
            return ("A limit is" if several == 1 else f"{several} limits are") + f" broken{when}"
        statuses = {check.whole.status for check in self._of_limits}
        said = "Every limit is met" if statuses == {"met"} else "No limit is clearly broken"
        said = said if any(statuses) else "No limit is checked"
        if any(check.having("broken") for check in self._named("defaults", "profit")):
            return f"{said}, but results are worse than expected"
        return said + f", but the {self._words.people} have changed" * bool(self._drifting)

    @property
    def scope(self) -> str:
        [check] = [each for each in self._named("approval_rate") if each.whole.group == EVERYONE]
        cases, periods = check.whole.n, [row.period for row in check.periods]
        said = (
            f"{self.name} has {cases:,} {self._words.subject if cases == 1 else self._words.people}"
        )
        if len(periods) > 1:
            said += f" in {len(periods)} periods, from {periods[0]} to {periods[-1]}"
        were = "would be {} by the rule" if self._whole(PILOT) else "were {}"
        share = percent(check.whole.estimate)
        return f"{said}. Of them, {share} {were.format(self._words.is_granted)}."

    @cached_property
    def findings(self) -> list[Finding]:
        """The pilot, then the limits with the broken ones first, and then the rest."""
        limits = [self._limit(each) for each in self._of_limits if each.whole.estimate is not None]
        limits.sort(key=lambda finding: finding.tag != _TAGS["broken"])
        rest = self._overrides(), self._drift(), *self._results(), *self._unchecked()
        return [*self._pilot(), *limits, *rest]

    def page(self, checksums: dict[str, str], config: dict[str, Any]) -> str:
        return rendered(
            __package__,
            "monitor.html.j2",
            account=self,
            messages=self.found.messages,
            pictures=dict(self._pictures()) if self._has_periods else {},
            tables=[table for table in self._tables() if table.rows],
            checksums=checksums,
            config=config,
        )

    @cached_property
    def _words(self) -> Words:
        usual: dict[str, Any] = {"grant": "approve"} | (OF_LOANS if self.found.lends else {})
        usual |= self.found.rule.words
        return Words(**usual)

    @cached_property
    def _checks(self) -> list[_Check]:
        table, rows = self.found.table, dict[Any, list[Any]]()
        for row in table.astype(object).where(table.notna(), None).itertuples():
            rows.setdefault((row.check, row.attribute, row.group), []).append(row)
        return [_Check(whole, rest) for whole, *rest in rows.values() if whole.period == WHOLE]

    def _named(self, *names: str) -> list[_Check]:
        return [check for check in self._checks if check.whole.check in names]

    def _whole(self, name: str) -> Any:
        return next((check.whole for check in self._named(name)), None)

    @property
    def _has_periods(self) -> bool:
        return any(check.periods for check in self._checks)

    @cached_property
    def _limits(self) -> dict[str, Limit]:
        return {limit.key: limit for limit in self.found.limits}

    @property
    def _of_limits(self) -> list[_Check]:
        return self._named(*self._limits)

    def _money(self, value: float, signed: bool = False) -> str:
        return money(value, self.found.rule.currency, signed)

    def _written(self, check: str, value: float) -> str:
        if (limit := self._limits.get(check)) is None:
            return self._money(value) if check == "profit" else percent(value)
        currency = self.found.rule.currency if isinstance(limit, AmountPerCase) else None
        return in_currency(written(limit, value), currency)

    def _cell(self, row: Any) -> Cell:
        if row.estimate is None:
            return Cell("–")
        estimate, low, high = (self._written(row.check, each) for each in _interval(row))
        return Cell(estimate, f"{low} to {high}" * (row.low is not None))

    def _title(self, row: Any) -> str:
        """What a check is of."""
        words = self._words
        if row.check == "drift":
            kind = "the mix of" if row.attribute in self.found.rule.reader.columns.groups else ""
            return "the score" if row.attribute == SCORE else f"{kind} “{row.attribute}”".strip()
        names = {
            "defaults": "the default rate" if self.found.lends else f"the share {words.with_bad}",
            "profit": "the profit per loan",
            "overrides": "overrides",
        }
        name = words.limited(row.check) if row.check in self._limits else names.get(row.check)
        return (name or f"the {row.check}") + f", by {row.attribute}" * bool(row.attribute)

    def _pilot(self) -> Iterator[Finding]:
        if (row := self._whole(PILOT)) is None:
            return
        title, words, lends = (
            "The rule in place of today's decisions",
            self._words,
            self.found.lends,
        )
        if row.estimate is None:
            yield Finding(Tag("No verdict"), title, [f"{capital(row.note)}."])
            return
        ins, outs, defaults, welfare = map(
            self._whole,
            ("swap_in_defaults", "swap_out_defaults", "pilot_defaults", "pilot_welfare"),
        )
        estimate, low, high = (self._money(CASES * each, signed=True) for each in _interval(row))
        gain = "profit" if lends else f"the gain of {words.institution}"
        sentences = [
            f"The rule changes {gain} by {estimate} ({low} to {high}) for each {CASES:,} "
            f"{words.people}. That is counted from the outcomes of {row.n:,} that the pilot "
            f"{words.is_granted} at random. The verdict goes by this change alone.",
            f"It changes {self._title(self._whole('defaults'))} by "
            f"{_ranged(points(_interval(defaults)))}, and the gain of {words.people} by "
            f"{_ranged(gain_points(_interval(welfare)))}{' of their income' * lends}.",
        ]
        steps = {
            ADOPT: "Decide without `--pilot`, by this same rule.json. The verdict does not hold "
            "for a refitted rule.",
            DO_NOT_ADOPT: "End the pilot, and keep today's decisions.",
        }
        if self.found.broken:
            steps[ADOPT] = "Look into the broken limit first. A refitted rule needs a new pilot."
        rows = [
            Row(Cell(name, meaning), [Cell(f"{each.n:,}", each.note), self._cell(each)])
            for name, meaning, each in (
                ("Swap-ins", f"{words.is_refused} today, {words.is_granted} by the rule", ins),
                ("Swap-outs", f"{words.is_granted} today, {words.is_refused} by the rule", outs),
            )
        ]
        headers = ["Where they differ", capital(words.people), capital(words.with_bad)]
        step = steps.get(row.status) or f"{capital(row.note)}."
        yield Finding(_TAGS[row.status], title, sentences, [step], Table(title, headers, rows))

    def _limit(self, check: _Check) -> Finding:
        """It tells of the whole log, or else of the worst of the few periods that break it."""
        row, limit, words = check.whole, self._limits[check.whole.check], self._words
        sign = -1 if limit.is_floor else 1
        periods = [each for each in check.periods if each.status == "broken"]
        if row.status != "broken" or 2 * len(periods) < len(check.periods):
            row = max(periods, key=lambda each: sign * each.estimate, default=row)
        title = capital(words.limit(limit)) + f", by {row.attribute}" * bool(row.attribute)
        if isinstance(limit, AmountPerCase):
            most = f"{limit.value:,.10g}"
            title = title.replace(most, in_currency(most, self.found.rule.currency), 1)
        where, value = _where(row), _ranged(self._cell(row))
        said = f"{where}, {words.limited(limit.key)} is {value}."
        if row.lowest is not None:
            low, high = (
                f"{percent(own)} of “{group}”"
                for group, own in ((row.lowest, row.lowest_rate), (row.highest, row.highest_rate))
            )
            verb = {FprGap.key: words.bad_granted, FnrGap.key: words.good_refused}.get(limit.key)
            would = "would be" if self._whole(PILOT) else "were"
            said = f"{where}, {low} {would} {verb or words.is_granted}, against {high}. "
            said += f"That is a {'ratio' if isinstance(limit, ImpactRatio) else 'gap'} of {value}."
        sentences = [said, *check.when("It is broken", "broken")]
        if row is not check.whole:
            sentences.append(f"Over the whole log it is {_ranged(self._cell(check.whole))}.")
        sentences += ["That miss may be chance."] * (row.status == "near")
        sentences += [f"{capital(row.note)}."] if row.note else []
        if row.status != "broken":
            return Finding(_TAGS[row.status], title, [" ".join(sentences)])
        why, steps = self._cause(row, limit, sign)
        return Finding(_TAGS["broken"], title, [" ".join(sentences), why], steps)

    def _cause(self, row: Any, limit: Limit, sign: int) -> tuple[str, list[str]]:
        if row.in_study is None:
            older = self.found.rule.profile is None
            why = "This rule.json is too old to show why." if older else "The log can't show why."
            return why, [*self._review(), _REFIT]
        cap, people = self.found.capped, self._words.people
        names = (
            "overrides" + " and the cap" * cap,
            "the mix of groups",
            f"the {people} within groups",
        )
        sizes = [getattr(row, part) for part in PARTS]

        def change(size: float) -> str:
            if isinstance(limit, AmountPerCase):
                return self._money(size, signed=True)
            return f"{fixed(100 * size, 1, signed=True)} points"

        order = sorted(zip(sizes, names, strict=True), key=lambda part: -sign * part[0])
        why = f"Why: in the study it was {self._written(row.check, row.in_study)}"
        why += ", which missed the limit too" * (not limit.keeps(row.in_study))
        why += f". Of the change since, {joined([f'{change(k)} come from {n}' for k, n in order])}."
        adverse = [max(sign * size, 0) for size in sizes]
        overrides, mix, applicants = (each > _MATERIAL * sum(adverse) for each in adverse)
        if applicants and row.moved:
            why += f" What moved the score the most: {row.moved}."
        elif applicants:
            why += " No input of the score has clearly moved."
            drifting = [
                self._title(each) for each in self._drifting if abs(each.effect or 0) >= _NO_EFFECT
            ]
            why += f" But there is drift in {joined(drifting, 3)}." * bool(drifting)
        if limit.metric not in ("selection_rate", "lent_per_case", "impact_ratio"):
            why += f" The part of the {people} includes how their cases turned out."
        steps = self._review() * overrides + ["Raise or remove the cap."] * (overrides and cap)
        if not limit.keeps(row.in_study) and not (mix or applicants):
            steps.append("Choose a rule that the study's report shows to meet this limit.")
        return why, steps + [_REFIT] * (mix or applicants or not steps)

    def _review(self) -> list[str]:
        rows = self.found.overridden
        said = (
            f"Review the {counted(len(rows), 'override')}, in rows {listing(rows)}. They are the "
        )
        return [f"{said}rows whose decision is not what `nashfair decide` gave."] * bool(len(rows))

    def _overrides(self) -> Finding:
        everyone, *groups = (check.whole for check in self._named("overrides"))
        if not everyone.estimate:
            return Finding(Tag("None", "supported"), "Overrides", ["No decision was overridden."])
        said = f"{percent(everyone.estimate)} of the decisions are overrides: {everyone.note}."
        groups.sort(key=lambda row: -row.estimate)
        shares = [f"{percent(row.estimate)} of “{row.group}”" for row in groups if row.estimate]
        said += f" They are {joined(shares, most=4)}." * bool(shares)
        return Finding(Tag("To review", "assumed"), "Overrides", [said], self._review())

    @cached_property
    def _drifting(self) -> list[Any]:
        """For each column that drifts, the row that has its effect, with the largest first."""
        found = [rows for check in self._named("drift") if (rows := check.having(*DRIFTING))]
        rows = [next((row for row in each if row.effect is not None), each[0]) for each in found]
        return sorted(rows, key=lambda row: (row.effect is None, -abs(row.effect or 0)))

    def _drift(self) -> Finding:
        checks = {check.whole.attribute: check for check in self._named("drift")}
        title, words = f"Drift from the study's {self._words.people}", self._words
        if not (drifting := self._drifting):
            names = [self._title(k.whole) for k in checks.values() if k.whole.estimate is not None]
            said = f"There is no clear drift in {joined(names, most=4)}."
            return Finding(Tag("None clear", "supported"), title, [said])
        sentences = []
        for row in drifting[:_MOST_DRIFTING]:
            said = f"{_where(row)}, {self._title(row)} has a {row.status} shift"
            if row.effect is not None and abs(row.effect) < _NO_EFFECT:
                said += f", which hardly moves the share {words.is_granted}"
            elif row.effect is not None:
                said += f", which moves the share {words.is_granted} by about "
                said += f"{fixed(100 * row.effect, 1, signed=True)} points"
            check = checks[row.attribute]
            when = check.when(" It drifts", *DRIFTING) * (len(check.having(*DRIFTING)) > 1)
            sentences.append("".join([f"{said}.", *when]))
        if rest := [self._title(row) for row in drifting[_MOST_DRIFTING:]]:
            sentences.append(f"There is also drift in {joined(rest)}.")
        major = any(check.having("major") for check in checks.values())
        step = "Check that these columns have the same meaning and units as in the study. If so, "
        step += "refit on newer rows." if major or self.found.broken else "go on watching them."
        return Finding(_TAGS["major" if major else "moderate"], title, sentences, [step])

    def _results(self) -> Iterator[Finding]:
        for check in self._named("defaults", "profit"):
            if (row := check.whole).estimate is None:
                continue
            said = [
                f"Of the {row.n:,} {self._words.is_granted} with an outcome, it is "
                f"{_ranged(self._cell(row))}, and the rule expected "
                f"{self._written(row.check, row.limit)}.",
                *check.when("It is clearly worse than expected", "broken"),
                *[f"{capital(row.note)}."] * (row.status is None),
                *check.when("It is as expected", "met", "near") * (row.status is None),
                *check.when("It is too early to tell", None) * (row.status is not None),
            ]
            worse = bool(check.having("broken"))
            tag = _AS_EXPECTED["broken" if worse else row.status]
            yield Finding(tag, capital(self._title(row)), [" ".join(said)], [_REFIT] * worse)

    def _unchecked(self) -> Iterator[Finding]:
        by_cause = dict[str, list[str]]()
        for row, _ in self._checks:
            if row.estimate is None and row.note and not row.check.startswith((PILOT, "swap")):
                name = "drift in " * (row.check == "drift") + self._title(row)
                by_cause.setdefault(row.note, []).append(name)
        if said := [f"{capital(joined(names))}: {cause}." for cause, names in by_cause.items()]:
            yield Finding(_TAGS[None], "What this log does not show", said)

    def _tables(self) -> Iterator[Table]:
        words, rows = self._words, list[Row]()
        for check, overrides in zip(*map(self._named, ("approval_rate", "overrides")), strict=True):
            row = check.whole
            name = Cell("Everyone") if row.attribute is None else Cell(row.group, row.attribute)
            shares = (rate(_interval(each)) for each in (row, overrides.whole))
            rows.append(Row(name, [Cell(f"{row.n:,}"), *shares]))
        headers = ["Group", capital(words.people), capital(words.is_granted), "Overrides"]
        yield Table("Each group", headers, rows)

        results = [*self._of_limits, *self._named("defaults", "profit")]
        for check in (each for each in results if each.whole.estimate is not None):
            tags = _TAGS if check.whole.check in self._limits else _AS_EXPECTED
            rows = [
                Row(
                    Cell(row.period, row.note or ""),
                    [self._cell(row), Cell(tag=tags[row.status])],
                )
                for row in check.periods
            ]
            title = f"{capital(self._title(check.whole))}, in each period"
            yield Table(title, ["Period", "Found", "Status"], rows)

        rows = []
        for check in (each for each in self._named("drift") if each.whole.estimate is not None):
            row, when = check.whole, "".join(check.when("Drifts", *DRIFTING))
            cells = [Cell(fixed(row.estimate, 2)), Cell(tag=_TAGS[row.status])]
            rows.append(Row(Cell(capital(self._title(row)), when), cells))
        yield Table("Drift in each column", ["Column", "Stability index", "Whole log"], rows)

    def _pictures(self) -> Iterator[tuple[str, Picture]]:
        from nashfair.report import trends  # Matplotlib is slow to import

        table = self.found.table
        periods = [period for period in table["period"].unique() if period != WHOLE]

        def series(check: _Check) -> pd.DataFrame:
            rows = table.loc[[row.Index for row in check.periods]]
            return rows.set_index("period").reindex(periods)

        by_attribute = dict[str | None, list[_Check]]()
        for check in sorted(self._named("approval_rate"), key=lambda check: check.whole.estimate):
            if check.whole.low is not None:  # or it is too small to judge
                by_attribute.setdefault(check.whole.attribute, []).append(check)
        share = f"Share {self._words.is_granted}"
        for name in [name for name in by_attribute if name] or by_attribute:
            groups, title = by_attribute[name], share + f", by {name}" * bool(name)
            if len(groups) > _MOST_LINES:
                del groups[_MOST_LINES // 2 : -_MOST_LINES // 2]
                title += ": the lowest and the highest"
            lines = {check.whole.group: series(check) for check in groups}
            yield title, trends.by_group(title, lines)
        overrides = [check for check in self._named("overrides")[:1] if check.whole.estimate]
        for check in (*self._of_limits, *self._named("defaults", "profit"), *overrides):
            if (row := check.whole).estimate is not None:
                unit, title = None, capital(self._title(row))
                if row.check in ("profit", AmountPerCase.key):
                    unit = self.found.rule.currency or "Money"
                is_limit = row.check in self._limits
                yield title, trends.level(title, series(check), unit, is_limit=is_limit)
        drift = {check.whole.attribute: check for check in self._named("drift")}
        most = self._drifting[:_MOST_DRIFTING] or [drift[SCORE].whole]
        lines = {capital(self._title(row)): series(drift[row.attribute]) for row in most}
        yield "Drift", trends.drift("Drift", lines)


def _interval(row: Any) -> Interval:
    return Interval(*(float("nan") if k is None else k for k in (row.estimate, row.low, row.high)))


def _ranged(cell: Cell) -> str:
    return cell.text + f" ({cell.small})" * bool(cell.small)


def _where(row: Any) -> str:
    return "Over the whole log" if row.period == WHOLE else f"In {row.period}"
