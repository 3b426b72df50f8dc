"""Auditing a log of decisions against the rule that made them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from nashfair.arrays import Ints
from nashfair.cases.record import Cases
from nashfair.deploy.breaches import Asked
from nashfair.deploy.drift import MAJOR_SHIFT, SCORE, binnable
from nashfair.deploy.log import WHOLE, Log
from nashfair.deploy.pilot import PROPOSED, Counted, Pilot
from nashfair.deploy.storing import StoredRule
from nashfair.errors import listing
from nashfair.intervals import Interval
from nashfair.measures.hiding import left_out
from nashfair.measures.limits import SHOWN_AT_ONCE, intervals_of, measured, overall
from nashfair.measures.pairs import TAIL, widened
from nashfair.measures.record import EVERYONE, OVERRIDDEN, RECORDED, Record
from nashfair.measures.resampling import LEVEL
from nashfair.measures.sums import by_group
from nashfair.messages import Message, warning
from nashfair.privacy import FEWEST_ROWS
from nashfair.rules.batch import Batch
from nashfair.rules.limits import BadGrantShare, Limit, Limits
from nashfair.rules.optimal.rule import OptimalRule
from nashfair.rules.settings import Settings
from nashfair.welfare.lending import loans_of

#: The most often that a rule that keeps its limits is called broken, anywhere in a log.
_FALSE_ALARMS = 0.05
_OF_OUTCOMES = ("bad_grant_share", "fpr_gap", "fnr_gap")
_PROFIT = "profit_per_case"
_COLUMNS = "period check attribute limit estimate low high status group n chance note".split()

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

    @property
    def broken(self) -> bool:
        """Whether a limit is, in the whole log or in a period."""
        of_limits = self.table["check"].isin(self.limits.given)
        return bool((self.table["status"][of_limits] == "broken").any())


def monitor(rule: StoredRule, read: Log) -> Monitored:
    log, periods, pilot = read
    pa.default_memory_pool().release_unused()  # the room of the log's text, which NumPy can now use
    asked = rule.asked or Asked(getattr(rule.rule, "limits", Limits()), Settings.small_group)
    withheld = np.zeros(len(log), dtype=bool)
    for places in periods.values():  # a period is a group too
        withheld[places] = log.people(places) < FEWEST_ROWS
    log = replace(log, withheld=withheld)
    # Half of the false alarms go to the whole log, and the periods share the rest.
    whole = _Period(rule, asked, log, pilot, log, _FALSE_ALARMS / (2 if periods else 1))
    verdict = list(whole.counted.rows()) if whole.counted else []
    rows = [{"period": WHOLE} | row for row in (*verdict, *whole.rows(), *_not_stored(rule))]
    for name, places in periods.items():
        part = _Period(rule, asked, log, pilot, log.take(places), whole.alarms / len(periods))
        rows += [{"period": name} | row for row in part.rows()]
    found = pd.DataFrame(rows, columns=_COLUMNS).astype({"n": "Int64"})
    messages = [*log.messages, *left_out(log.people(~log.counted))]
    if whole.counted and (obstacle := whole.counted.obstacle):
        messages.append(warning(f"The pilot has no verdict: {obstacle}."))
    return Monitored(found, messages, asked.limits)


@dataclass(frozen=True, eq=False)
class _Period:
    rule: StoredRule
    asked: Asked
    log: Cases
    pilot: Pilot | None
    #: The log, or this period's part of it.
    record: Record
    #: Its share of the false alarms.
    alarms: float

    def rows(self) -> Iterator[Row]:
        table = measured(self.record, self.asked.small_group, SHOWN_AT_ONCE)
        judged = PROPOSED if self.pilot else RECORDED
        logged, overridden = (table[table["method"] == name] for name in (judged, OVERRIDDEN))
        for limit in self.asked.limits:
            yield from self._limit(limit, logged)
        yield from ({"check": "approval_rate"} | row for row, _ in self._shares(logged))
        for row, (granted, refused) in self._shares(overridden):
            remark = f"{granted:,} granted and {refused:,} refused against the rule"
            yield row | {"check": "overrides", "note": remark}
        yield from self._drift()
        yield from self._results()

    @cached_property
    def counted(self) -> Counted | None:
        return self.pilot and Counted(self.record, self.pilot.take(self.record.places))

    @property
    def _batch(self) -> Batch:
        assert self.record.batch is not None
        return self.record.batch

    @cached_property
    def _tail(self) -> float:
        """The chance with which one check's interval is passed at one end."""
        limits = [limit for limit in self.asked.limits if not self._obstacle(limit)]
        checks = sum(len(self.record.attributes) if k.on_groups else 1 for k in limits)
        return min(self.alarms / max(checks, 1), TAIL)

    def _obstacle(self, limit: Limit) -> str | None:
        """Why the log can't show whether the limit is kept."""
        if limit.metric not in (*SHOWN_AT_ONCE, *_OF_OUTCOMES):
            return "it compares with another rule, whose results no log shows"
        if limit.on_groups and not self.log.columns.groups:
            return f"the log lacks the groups ({listing(self.rule.reader.columns.groups)})"
        if limit.metric in _OF_OUTCOMES and not self.record.has_outcome.any():
            return f"the log has no outcomes ({self.rule.outcome.column})"
        if limit.on_errors and self.record.selective:
            return "it needs the outcomes of refused cases"
        if limit.metric in _OF_OUTCOMES and self.counted and self.counted.obstacle:
            return "it needs the outcomes of the pilot's loans"
        return None

    def _limit(self, limit: Limit, table: pd.DataFrame) -> Iterator[Row]:
        record = self.record
        row = {"check": limit.key, "limit": limit.value, "n": len(record)}
        if obstacle := self._obstacle(limit):
            yield row | {"note": obstacle}
            return
        unknown = {a.name: int(a.unknown[a.of_cell[record.cell]].sum()) for a in record.attributes}
        for attribute, interval in intervals_of(limit, table, record.attributes, self._tail):
            if self.counted and isinstance(limit, BadGrantShare):
                interval = Interval(*widened(np.array(self.counted.default_rate()), self._tail))
            status, blank = limit.status(interval), unknown.get(attribute, 0)
            remark = f"{blank:,} of {len(record):,} cases are of no known group" * bool(blank)
            yield (
                row
                | interval._asdict()
                | {"attribute": attribute or None, "status": status, "n": len(record) - blank}
                | {"note": remark or (None if status else "too few cases show it")}
            )

    def _shares(self, table: pd.DataFrame) -> Iterator[tuple[Row, Ints]]:
        """For everyone and each group, with its overrides that approve and that refuse."""
        record, rates = self.record, table[table["metric"] == "selection_rate"]
        granted, overridden = record.decisions[RECORDED], record.decisions[OVERRIDDEN]
        kinds = (None, overridden & granted, overridden & ~granted)
        by_cell = np.transpose([np.bincount(record.cell, each, record.cells) for each in kinds])
        for place, attribute in enumerate(record.attributes):
            levels = rates[LEVEL][rates["attribute"] == attribute.name].to_numpy()
            counts = by_group(by_cell, attribute).astype(int)
            for group, level, n in zip([EVERYONE, *attribute.groups], levels, counts, strict=True):
                if not place if group == EVERYONE else n[0] and self.log.columns.groups:
                    name = None if group == EVERYONE else attribute.name
                    row = {"attribute": name, "group": group, "n": n[0]}
                    yield row | Interval(*level)._asdict(), n[1:]

    def _drift(self) -> Iterator[Row]:
        seen, places = self.rule.training_rows, self.record.places
        score = self.rule.scorer.scale.oriented(self._batch.oriented)
        columns = [(SCORE, seen.score_bins, score)]
        if seen.inputs:
            inputs = self.log.inputs if places is None else self.log.inputs.iloc[places]
            columns += [
                (f"{name} (input)" if name == SCORE else name, seen.inputs[name], values)
                for name, values, _ in binnable(inputs, self.rule.scorer.encoding)
                if name in seen.inputs
            ]
        for name, bins, each in columns:
            row = {"check": "drift", "attribute": name, "limit": MAJOR_SHIFT, "n": len(score)}
            yield row | bins.shift(each, self.record.weight, seen.rows)._asdict()

    def _results(self) -> Iterator[Row]:
        """Of the grants that have an outcome, against what the rule expected of those same ones."""
        granted, rule = self.record.decisions[RECORDED], self.rule.rule
        ended = granted & self.record.has_outcome & self.record.counted
        checks = ["defaults", "profit"][: 1 + bool(loans_of(self._batch.stakes))]
        if not ended.any():
            remark = f"no grant has an outcome ({self.rule.outcome.column})"
            if (granted & self.record.has_outcome).any():
                remark = f"the outcomes of under {FEWEST_ROWS} people are not shown"
            yield from ({"check": check, "note": remark} for check in checks)
            return
        record = self.record.take(ended)
        batch = record.batch or self._batch
        if isinstance(rule, OptimalRule) and rule.recalibration:
            batch = replace(batch, probability=rule.recalibration(batch.probability, batch.group))
        record = replace(record.ungrouped(), batch=batch, decisions={RECORDED: granted[ended]})
        table = measured(record, 0, [_PROFIT])
        for check, metric in zip(checks, ("bad_grant_share", _PROFIT), strict=False):
            interval, gain = overall(table, metric, self._tail), metric == _PROFIT
            expected = 1 - float(np.average(batch.probability, weights=record.weight))
            if gain:
                expected = overall(table, f"expected_{metric}", TAIL).estimate
            yield interval._asdict() | {
                "check": check,
                "limit": expected,
                "status": (_AtLeast if gain else _AtMost)(expected).status(interval),
                "n": len(record),
                "note": f"{len(record) / granted.sum():.0%} of grants have an outcome",
            }


def _not_stored(rule: StoredRule) -> Iterator[Row]:
    """The checks that a rule of format 1 has nothing to compare with."""
    remark = "a rule of format 1 does not store {}. Make it anew with `nashfair report`"
    if rule.asked is None and not isinstance(rule.rule, OptimalRule):
        yield {"check": "limits", "note": remark.format("them")}
    if not (rule.training_rows.inputs or rule.reader.columns.score):
        for name in rule.reader.columns.inputs:
            yield {"check": "drift", "attribute": name, "note": remark.format("the inputs' spread")}
