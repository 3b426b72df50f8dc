"""What a study hands to its figures and its page."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from nashfair.deploy.storing import StoredRule
from nashfair.display.looks import LOOKS
from nashfair.intervals import Interval
from nashfair.measures.record import EVERYONE
from nashfair.measures.refused import RefusedRisk
from nashfair.measures.resampling import CHANGE, LEVEL
from nashfair.messages import Message
from nashfair.report.audit import Audited
from nashfair.report.words import Words
from nashfair.rules.limits import Limit, Limits, Status

#: The columns that tell a table's rows apart, once its groups have their titles.
_KEYS = ["grant_rate", "method", "policy", "epoch", "metric", "score", "tenth", "group"]
_KEYS += ["check", "requirement"]


@dataclass(frozen=True)
class Setting:
    """What any figure may need to know besides its table."""

    words: Words
    #: Whether the cases are loans, and the unit of their amounts.
    lends: bool
    currency: str | None
    baseline: str
    #: Whether the baseline is the recorded decisions.
    recorded: bool
    #: The method that the report is about.
    method: str
    #: Under one method of each set that decides alike, the others of the set.
    alike: Mapping[str, Sequence[str]]
    #: Those among the keys of `alike` that could be chosen in place of `method`.
    contenders: Sequence[str]
    #: By attribute and group, the group's name on the page.
    titles: Mapping[tuple[str, str], str]
    #: Rows by group.
    sizes: dict[str, int]
    #: For each rate, the groups too small for it to be judged.
    too_few: dict[str, list[str]]
    #: The groups that stand for "not known".
    unknown: Collection[str]

    def name(self, method: str) -> str:
        if method in (self.baseline, self.method):
            return "Today" if method == self.baseline else "Proposed"
        return self.words.method(method, lends=self.lends)

    @property
    def labels(self) -> dict[str, str]:
        """For a legend: each method's name here, by its usual label."""
        return {LOOKS[method].label: self.name(method) for method in self.alike}

    @property
    def gainers(self) -> str:
        """Those who are decided on, where the page speaks of their gain."""
        return "borrowers" if self.lends else self.words.people

    @property
    def earned(self) -> str:
        """The metric of the institution's gain."""
        return "profit_per_case" if self.lends else "institution_welfare"

    def titled(self, table: pd.DataFrame) -> pd.DataFrame:
        """With the groups' titles, and everyone once."""
        if "attribute" not in table:
            return table
        pairs = zip(table["attribute"].tolist(), table["group"].tolist(), strict=True)
        table = table.assign(group=[self.titles.get(pair, pair[1]) for pair in pairs])
        keys = table.filter(_KEYS)
        return table[~keys.duplicated()]


class Measure(NamedTuple):
    level: Interval
    #: From the baseline, or from the method that its table is against.
    change: Interval

    @property
    def direction(self) -> int:
        """1 or −1 if the change is clear, with no 0 in its interval, and otherwise 0."""
        return int(self.change.low > 0) - int(self.change.high < 0)


class Measures:
    """A table of intervals, for looking up."""

    def __init__(self, table: pd.DataFrame, setting: Setting) -> None:
        """Of everyone's rows under several attributes, the lowest impact ratio's is kept."""
        table = table.sort_values("estimate", ascending=False, na_position="first")
        columns = (table[name].tolist() for name in ("method", "metric", "attribute", "group"))
        keys = [
            (method, metric, setting.titles.get((attribute, group), group))
            for method, metric, attribute, group in zip(*columns, strict=True)
        ]
        self._rows = dict(zip(keys, table[LEVEL + CHANGE].to_numpy().tolist(), strict=True))

    def __call__(self, method: str, metric: str, group: str = EVERYONE) -> Measure:
        row = self._rows[method, metric, group]
        return Measure(Interval(*row[:3]), Interval(*row[3:]))


class Doubt(NamedTuple):
    """The chance that a rule's limits on groups hold is too low to adopt it."""

    chance: float
    #: None if more rows would not settle it.
    more_rows: int | None


class Pilot(NamedTuple):
    """How many swap-ins to approve at random, and how many applicants it takes to meet them."""

    loans: int
    applicants: int
    #: What the institution gains on them, at the lowest `refused_risk` and at the highest.
    at_best: float
    at_worst: float


class Tightened(NamedTuple):
    """Today's score is held to the budget or to the screen."""

    #: The share that it approves at its cut-off alone.
    own: float
    by_budget: bool


class Result(NamedTuple):
    """The study's method against the baseline, under one set of limits."""

    limits: Limits
    #: The keys of those whose values are today's.
    as_today: Collection[str]
    verdict: str
    intervals: pd.DataFrame
    #: By method and by the limit's key: what it came to on the test rows, and its status.
    measured: Mapping[str, Mapping[str, Interval]]
    statuses: Mapping[str, Mapping[str, Status | None]]
    #: Whether the totals of money and outcomes, or their changes, would expose a few people.
    exposes: bool
    uses_group: bool
    #: Whether its score clearly ranks cases better than chance.
    ranks: bool
    doubt: Doubt | None
    #: The method's statuses at each end of `refused_risk`, if that is a range.
    ends: Sequence[Mapping[str, Status | None]]


class Option(NamedTuple):
    """The study with one limit at this value."""

    limit: Limit
    own: bool
    #: None if no rule was found that keeps the limits together.
    result: Result | None


class Loss(NamedTuple):
    """A party clearly loses against the baseline."""

    #: The metric of its gain.
    metric: str
    #: The limits that cause the loss. With none, the method's own values do.
    limits: list[Limit]


class Span(NamedTuple):
    """The verdict holds while `term`, a value judgement, is from `low` to `high`."""

    term: str
    tried: list[float]
    low: float
    high: float
    #: The verdicts at the next values that were tried.
    beyond: Mapping[float, str]
    #: The values at which people clearly gain, and those at which they clearly lose.
    better: list[float]
    worse: list[float]


@dataclass(frozen=True, eq=False)
class Findings:
    name: str
    setting: Setting
    #: The study's keys with the defaults filled in, and the value judgements among the defaults.
    config: Mapping[str, Any]
    assumed: Sequence[str]
    #: Each by the name of its CSV file.
    tables: Mapping[str, pd.DataFrame]
    audit: Audited | None
    result: Result
    options: Sequence[Option]
    #: Everyone's metrics under each method, as changes from the study's own.
    rivals: pd.DataFrame
    #: The weight that the blind rule gives each input, over the splits.
    weights: pd.DataFrame
    #: By method, a sentence on why it was not fitted, or on where it falls short.
    shortfalls: Mapping[str, str]
    losses: Sequence[Loss]
    spans: Sequence[Span]
    #: For each method that nears parity in a way that helps no one, the rest of a sentence.
    levelling: Mapping[str, str]
    #: None if no outcome is assumed. The break-even is NaN if there is none.
    refused_risk: RefusedRisk | None
    break_even: float
    #: At each end of that range, if it is one.
    verdicts: Sequence[str]
    pilot: Pilot | None
    #: Whether the table has only cases that were approved.
    booked_only: bool
    #: As it decides new cases, and the share of its approvals that are expected to lose money.
    rule: StoredRule
    losing_share: float
    #: p_c on the first split, and whether outcomes are known only for grants.
    boundary: float
    selective: bool
    tightened: Tightened | None
    #: The ways in which a group's column reaches the decisions of the study's method.
    uses_of_groups: Sequence[str]
    #: On the study, and on the cases of `apply_to`.
    messages: Sequence[Message]
    on_new_cases: Sequence[Message]
    #: Why there is no rule.json, if there is none.
    no_rule: str | None
    #: How each column was read, and each file's SHA-256.
    formats: Mapping[str, str]
    checksums: Mapping[str, str]

    @cached_property
    def measures(self) -> Measures:
        """Of every method, at its own grant rate."""
        return Measures(self.result.intervals, self.setting)

    @cached_property
    def against_proposed(self) -> Measures:
        return Measures(self.rivals.assign(attribute=""), self.setting)

    @cached_property
    def summary(self) -> dict[str, dict[str, Any]]:
        return {row["method"]: row for row in self.rows("summary")}

    def rows(self, table: str) -> list[dict[Any, Any]]:
        """None of a table that the study lacks."""
        return self.tables[table].to_dict("records") if table in self.tables else []
