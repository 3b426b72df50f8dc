"""Auditing a log of decisions against the rule that made them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from nashfair.arrays import Bools, Ints
from nashfair.deploy.breaches import Asked, with_error_of_fit
from nashfair.deploy.causes import IN_STUDY, PARTS, Causes, changes
from nashfair.deploy.drift import DRIFTING, unscored_columns
from nashfair.deploy.log import WHOLE, Log
from nashfair.deploy.pilot import PROPOSED, Counted, running
from nashfair.deploy.storing import StoredRule
from nashfair.deploy.watching import Watch
from nashfair.errors import listing
from nashfair.intervals import Interval, cases_worth
from nashfair.measures.hiding import left_out
from nashfair.measures.limits import SHOWN_AT_ONCE, compared_rates, intervals_of, measured, overall
from nashfair.measures.pairs import TAIL, widened
from nashfair.measures.record import EVERYONE, OVERRIDDEN, RECORDED, Record
from nashfair.measures.resampling import LEVEL
from nashfair.measures.sums import by_group
from nashfair.messages import Message, warning
from nashfair.privacy import FEWEST_ROWS
from nashfair.rules.batch import Attribute
from nashfair.rules.limits import BadGrantShare, Limit, Limits, Status
from nashfair.rules.settings import Settings

#: The most often that a rule that keeps its limits is called broken, anywhere in a log.
_FALSE_ALARMS = 0.05
_OF_OUTCOMES = ("bad_grant_share", "fpr_gap", "fnr_gap")
_PROFIT = "profit_per_case"
_COLUMNS = [
    *"period check attribute limit estimate low high status group n chance note".split(),
    *("lowest", "lowest_rate", "highest", "highest_rate", IN_STUDY, *PARTS, "moved", "effect"),
]
_LACKING = "the log lacks that column"

Row = dict[str, Any]


class _AtMost(Limit):
    """What the rule expected, judged as a limit is."""

    def __post_init__(self) -> None:
        """It can be any number."""


class _AtLeast(_AtMost):
    is_floor = True


class Monitored(NamedTuple):
    #: monitor.csv.
    table: pd.DataFrame
    #: What was skipped in reading the log, or must be checked.
    messages: list[Message]
    limits: Limits
    rule: StoredRule
    #: The overrides' rows in the log, and whether a cap refused any case.
    overridden: Ints
    capped: bool

    @property
    def lends(self) -> bool:
        return self.rule.reader.utilities.lending is not None

    @property
    def broken(self) -> bool:
        """Whether a limit is, in the whole log or in a period."""
        of_limits = self.table["check"].isin(self.limits.given)
        return bool((self.table["status"][of_limits] == "broken").any())


def monitor(rule: StoredRule, log: Log) -> Monitored:
    pa.default_memory_pool().release_unused()  # the room of the log's text, which NumPy can now use
    asked = rule.asked or Asked(getattr(rule.rule, "limits", Limits()), Settings.small_group)
    cases, withheld = log.cases, np.zeros(len(log.cases), dtype=bool)
    for places in log.periods.values():  # a period is a group too
        withheld[places] = cases.people(places) < FEWEST_ROWS
    if log.pilot:
        withheld |= Counted(cases, log.pilot).few
    log = log._replace(cases=(cases := replace(cases, withheld=withheld)))
    changed = cache(
        partial(changes, cases, log.periods.values(), cases.decisions[OVERRIDDEN] | log.capped)
    )
    # Half of the false alarms go to the whole log, and the periods share the rest.
    alarms = _FALSE_ALARMS / (2 if log.periods else 1)
    whole = _Period(rule, asked, log, Watch(rule, log), changed, cases, alarms)

    def period(name: str) -> _Period:
        if name == WHOLE:
            return whole
        return replace(
            whole, record=cases.take(log.periods[name]), alarms=alarms / len(log.periods)
        )

    verdict = whole.counted.rows() if whole.counted else ()
    rows = [{"period": WHOLE} | row for row in (*verdict, *whole.rows(), *_not_shown(rule, log))]
    rows += [{"period": name} | row for name in log.periods for row in period(name).rows()]
    drifting = [row for row in rows if row.get("status") in DRIFTING]
    # Each column's effect is worked out once: for the whole log, or else where it drifts most.
    drifting.sort(key=lambda row: (row["period"] == WHOLE, row["estimate"]))
    for name, row in {row["attribute"]: row for row in drifting}.items():
        row["effect"] = period(row["period"]).effect(name)
    found = pd.DataFrame(rows, columns=_COLUMNS).astype({"n": "Int64"})
    messages = [*cases.messages, *left_out(cases.people(~cases.counted))]
    if whole.counted and (obstacle := whole.counted.obstacle):
        messages.append(warning(f"The pilot has no verdict: {obstacle}."))
    overridden = np.unique(cases.rows[cases.decisions[OVERRIDDEN]])
    return Monitored(found, messages, asked.limits, rule, overridden, bool(log.capped.any()))


@dataclass(frozen=True, eq=False)
class _Period:
    rule: StoredRule
    asked: Asked
    log: Log
    watch: Watch
    #: By metric, the log's cases that count as overridden or capped.
    changed: Callable[[str], Bools]
    #: The log's cases, or this period's part of them.
    record: Record
    #: Its share of the false alarms.
    alarms: float

    def rows(self) -> Iterator[Row]:
        table = measured(self.record, self.asked.small_group, SHOWN_AT_ONCE)
        logged, overridden = (table[table["method"] == name] for name in (self._judged, OVERRIDDEN))
        for limit in self.asked.limits:
            yield from self._limit(limit, logged)
        yield from ({"check": "approval_rate"} | row for row, _ in self._shares(logged))
        for row, (granted, refused) in self._shares(overridden):
            remark = f"{granted:,} approved and {refused:,} refused against the "
            yield row | {
                "check": "overrides",
                "note": remark + ("pilot" if self.counted else "rule"),
            }
        yield from self.watch.rows(self.record)
        yield from self._results()

    def effect(self, name: str) -> float:
        """Of a column's drift, on the rule's approval rate."""
        columns = self.rule.reader.columns
        if name in columns.groups and name not in columns.inputs and self.rule.profile:
            return self._causes("selection_rate").effect_of_mix()
        return self.watch.effect(name, self.record)

    @cached_property
    def counted(self) -> Counted | None:
        return self.log.pilot and Counted(self.record, self.log.pilot.take(self.record.places))

    @property
    def _judged(self) -> str:
        return PROPOSED if self.log.pilot else RECORDED

    @cached_property
    def _tail(self) -> float:
        """The chance with which one check's interval is passed at one end."""
        limits = [limit for limit in self.asked.limits if not self._obstacle(limit)]
        checks = sum(len(self.record.attributes) if k.on_groups else 1 for k in limits)
        return min(self.alarms / max(checks, 1), TAIL)

    @cached_property
    def _running(self) -> str | None:
        return running(self.record, self.record.decisions[RECORDED], "the approved")

    def _obstacle(self, limit: Limit) -> str | None:
        """Why the log can't show whether the limit is kept."""
        if limit.metric not in (*SHOWN_AT_ONCE, *_OF_OUTCOMES):
            return "it compares with another rule, whose results no log shows"
        if limit.on_groups and not self.log.cases.columns.groups:
            return f"the log lacks the groups ({listing(self.rule.reader.columns.groups)})"
        if limit.metric in _OF_OUTCOMES and not self.record.has_outcome.any():
            return f"the log has no outcomes ({self.rule.outcome.column})"
        if limit.on_errors and self.record.selective:
            return "it needs the outcomes of refused cases"
        if limit.metric in _OF_OUTCOMES and self.counted and self.counted.obstacle:
            return "it needs the outcomes of the pilot's loans"
        return None

    def _limit(self, limit: Limit, table: pd.DataFrame) -> Iterator[Row]:
        record, fitted_on = self.record, self.rule.training_rows.rows
        row = {"check": limit.key, "limit": limit.value, "n": len(record)}
        if obstacle := self._obstacle(limit):
            yield row | {"note": obstacle}
            return
        young = None
        if limit.metric in _OF_OUTCOMES:
            young = self._running or (self.counted.running if self.counted else None)
        sizes, attributes = np.bincount(record.cell, minlength=record.cells), record.attributes
        for name, interval in intervals_of(limit, table, attributes, self._tail):
            if self.counted and isinstance(limit, BadGrantShare):
                interval = Interval(*widened(np.array(self.counted.default_rate()), self._tail))
            cases = cases_worth(record.weight, record.person, len(record))
            interval = with_error_of_fit(limit, interval, cases, fitted_on)
            attribute = next(each for each in attributes if each.name == name) if name else None
            blank = int(sizes @ attribute.unknown[attribute.of_cell]) if attribute else 0
            status = limit.status(interval)
            remark = f"{blank:,} of {len(record):,} cases are of no known group" * bool(blank)
            yield (
                row
                | interval._asdict()
                | {"attribute": name or None, "status": None if young else status}
                | {"n": len(record) - blank}
                | {"note": young or remark or (None if status else "too few cases show it")}
                | (self._explained(limit, table, attribute, status) if status else {})
            )
        for name in self.rule.reader.columns.groups * limit.on_groups:
            if name not in self.log.cases.columns.groups:
                yield row | {"attribute": name, "note": _LACKING}

    def _explained(
        self, limit: Limit, table: pd.DataFrame, attribute: Attribute | None, status: Status
    ) -> Row:
        """The groups at the two ends, and the causes of the change since the study."""
        row: Row = {}
        groups = np.zeros(1, dtype=int)
        if attribute:
            rates = compared_rates(limit, table, attribute).sort_values("estimate", kind="stable")
            groups = np.array([attribute.groups.index(group) for group in rates["group"]])
            for end, own in (("lowest", rates.iloc[0]), ("highest", rates.iloc[-1])):
                row |= {end: own["group"], f"{end}_rate": own["estimate"]}
        if not self.rule.profile or (self.counted and limit.metric in _OF_OUTCOMES):
            return row
        causes = self._causes(limit.metric)
        row |= causes.split(limit, attribute, groups)
        if status == "broken":
            moved = causes.moved(attribute, groups[[0, -1]], self.rule.training_rows.rows)
            row["moved"] = ", ".join(moved) or None
        return row

    def _causes(self, metric: str) -> Causes:
        rule, record, decided = self.rule, self.record, self.record.decisions[self._judged]
        assert rule.profile
        changed = self.changed(metric)[slice(None) if record.places is None else record.places]
        ruled, groups = decided if self.counted else decided ^ changed, rule.reader.columns.groups
        return Causes(rule.policy, rule.profile, groups, self.log.cases, record, decided, ruled)

    def _shares(self, table: pd.DataFrame) -> Iterator[tuple[Row, Ints]]:
        """For everyone and each group, with its overrides that approve and that refuse."""
        record, rates = self.record, table[table["metric"] == "selection_rate"]
        granted, overridden = record.decisions[RECORDED], record.decisions[OVERRIDDEN]
        kinds = (slice(None), overridden & granted, overridden & ~granted)
        by_cell = np.transpose([np.bincount(record.cell[k], minlength=record.cells) for k in kinds])
        for place, attribute in enumerate(record.attributes):
            levels = rates[LEVEL][rates["attribute"] == attribute.name].to_numpy()
            counts = by_group(by_cell, attribute).astype(int)
            for group, level, n in zip([EVERYONE, *attribute.groups], levels, counts, strict=True):
                if not place if group == EVERYONE else n[0] and self.log.cases.columns.groups:
                    name = None if group == EVERYONE else attribute.name
                    row = {"attribute": name, "group": group, "n": n[0]}
                    yield row | Interval(*level)._asdict(), n[1:]

    def _results(self) -> Iterator[Row]:
        """Of the approved that have an outcome, against what the rule expected of those."""
        granted = self.record.decisions[RECORDED]
        ended = granted & self.record.has_outcome & self.record.counted
        checks = ["defaults", "profit"][: 1 + bool(self.rule.reader.utilities.lending)]
        if not ended.any():
            remark = f"no approved case has an outcome ({self.rule.outcome.column})"
            if (granted & self.record.has_outcome).any():
                remark = f"the outcomes of under {FEWEST_ROWS} people are not shown"
            yield from ({"check": check, "note": remark} for check in checks)
            return
        record = self.record.take(ended)
        assert record.batch is not None
        batch = replace(record.batch, probability=self.rule.rule.calibrated(record.batch))
        record = replace(record.ungrouped(), batch=batch, decisions={RECORDED: granted[ended]})
        table = measured(record, 0, [_PROFIT])
        for check, metric in zip(checks, ("bad_grant_share", _PROFIT), strict=False):
            interval, gain = overall(table, metric, self._tail), metric == _PROFIT
            expected = 1 - float(np.average(batch.probability, weights=record.weight))
            if gain:
                expected = overall(table, f"expected_{metric}", TAIL).estimate
            status = (_AtLeast if gain else _AtMost)(expected).status(interval)
            known = f"{len(record) / granted.sum():.0%} of the approved have an outcome"
            yield interval._asdict() | {
                "check": check,
                "limit": expected,
                "status": None if self._running else status,
                "n": len(record),
                "note": self._running or known,
            }


def _not_shown(rule: StoredRule, log: Log) -> Iterator[Row]:
    """The checks for which an older rule stores nothing, or the log lacks a column."""
    remark = "a rule of format 1 does not store {}. Make it anew with `nashfair report`"
    if rule.asked is None and not hasattr(rule.rule, "limits"):
        yield {"check": "limits", "note": remark.format("them")}
    if not (rule.training_rows.inputs or rule.reader.columns.score):
        for name in rule.reader.columns.inputs:
            yield {"check": "drift", "attribute": name, "note": remark.format("the inputs' spread")}
    remark = "this rule.json is too old to store their spread. Make it anew with `nashfair report`"
    for name in unscored_columns(rule.reader):
        if name not in log.others:
            lacking = name in rule.training_rows.others
            yield {"check": "drift", "attribute": name, "note": _LACKING if lacking else remark}
