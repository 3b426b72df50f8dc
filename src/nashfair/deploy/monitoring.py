"""Auditing a log of decisions against the rule that made them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from nashfair.arrays import Bools
from nashfair.cases.groups import EVERYONE
from nashfair.deploy import breaches
from nashfair.deploy.breaches import OF_DECISIONS, Asked
from nashfair.deploy.drift import MAJOR_SHIFT, SCORE, binnable
from nashfair.deploy.log import WHOLE, Log, Read
from nashfair.deploy.storing import StoredRule
from nashfair.errors import listing
from nashfair.intervals import Interval
from nashfair.measures.pairs import TAIL
from nashfair.measures.resampling import LEVEL
from nashfair.measures.sums import Sample, by_group
from nashfair.messages import Message
from nashfair.rules.limits import Limit, Limits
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


def monitor(rule: StoredRule, read: Read) -> Monitored:
    log, periods, messages = read
    pa.default_memory_pool().release_unused()  # the room of the log's text, which NumPy can now use
    asked = rule.asked or Asked(getattr(rule.rule, "limits", Limits()), Settings.small_group)
    # Half of the false alarms go to the whole log, and the periods share the rest.
    whole = _Period(rule, asked, log, _FALSE_ALARMS / (2 if periods else 1))
    rows = [{"period": WHOLE} | row for row in (*whole.rows(), *_not_stored(rule))]
    for name, own in periods.items():
        part = _Period(rule, asked, log.take(own), whole.alarms / len(periods))
        rows += [{"period": name} | row for row in part.rows()]
    found = pd.DataFrame(rows, columns=_COLUMNS).astype({"n": "Int64"})
    return Monitored(found, messages, asked.limits)


@dataclass(frozen=True, eq=False)
class _Period:
    rule: StoredRule
    asked: Asked
    log: Log
    #: Its share of the false alarms.
    alarms: float

    def rows(self) -> Iterator[Row]:
        decided = {"logged": self.log.granted, "overridden": self.log.overridden}
        found = breaches.measured(self._sample, decided, self.asked.small_group, OF_DECISIONS)
        logged, overridden = (found[found["method"] == name] for name in decided)
        for limit in self.asked.limits:
            yield from self._limit(limit, logged)
        yield from self._overrides(overridden[overridden["metric"] == "selection_rate"])
        yield from self._drift()
        yield from self._results()

    @cached_property
    def _sample(self) -> Sample:
        return self._sampled(self.log)

    def _sampled(self, log: Log) -> Sample:
        reader, known = self.rule.reader, (log.granted, log.outcomes, log.person)
        groups = log.groups or breaches.one_group(reader, len(log))
        return breaches.sample_of(reader, log.batch, groups, *known)

    @cached_property
    def _tail(self) -> float:
        """The chance with which one check's interval is passed at one end."""
        limits = [limit for limit in self.asked.limits if not self._obstacle(limit)]
        checks = sum(len(self._sample.cases.attributes) if k.on_groups else 1 for k in limits)
        return min(self.alarms / max(checks, 1), TAIL)

    def _obstacle(self, limit: Limit) -> str | None:
        """Why the log can't show whether the limit is kept."""
        columns, known = self.rule.reader.columns, self._sample.cases.has_outcome
        if limit.metric not in (*OF_DECISIONS, *_OF_OUTCOMES):
            return "it compares with another rule, whose results no log shows"
        if limit.on_groups and not self.log.groups:
            return f"the log lacks the groups ({listing(columns.groups)})"
        if limit.metric in _OF_OUTCOMES and not known.any():
            return f"the log has no outcomes ({self.rule.outcome.column})"
        if limit.on_errors and self._sample.selective:
            return "it needs the outcomes of refused cases"
        return None

    def _limit(self, limit: Limit, found: pd.DataFrame) -> Iterator[Row]:
        row = {"check": limit.key, "limit": limit.value, "n": len(self.log)}
        if obstacle := self._obstacle(limit):
            yield row | {"note": obstacle}
            return
        attributes = self._sample.cases.attributes
        for attribute, interval in breaches.intervals_of(limit, found, attributes, self._tail):
            status = limit.status(interval)
            remark = None if status else "too few cases show it"
            judged = {"attribute": attribute or None, "status": status, "note": remark}
            yield row | interval._asdict() | judged

    def _overrides(self, shares: pd.DataFrame) -> Iterator[Row]:
        log, cases = self.log, self._sample.cases
        kinds = (None, log.overridden & log.granted, log.overridden & ~log.granted)
        by_cell = np.transpose([np.bincount(cases.groups.codes, each) for each in kinds])
        for place, attribute in enumerate(cases.attributes):
            own = shares[shares["attribute"] == attribute.name].set_index("group")[LEVEL]
            counts = by_group(by_cell, attribute).astype(int)
            groups = zip([EVERYONE, *attribute.groups], counts, strict=True)
            for group, (n, granted, refused) in groups:
                everyone = group == EVERYONE
                if not place if everyone else log.groups:
                    yield Interval(*own.loc[group])._asdict() | {
                        "check": "overrides",
                        "attribute": None if everyone else attribute.name,
                        "group": group,
                        "n": n,
                        "note": f"{granted:,} granted and {refused:,} refused against the rule",
                    }

    def _drift(self) -> Iterator[Row]:
        seen, log = self.rule.training_rows, self.log
        score = self.rule.scorer.scale.oriented(log.batch.oriented)
        columns = [(SCORE, seen.score_bins, score)]
        if seen.inputs:
            columns += [
                (f"{name} (input)" if name == SCORE else name, seen.inputs[name], values)
                for name, values, _ in binnable(log.inputs, self.rule.scorer.encoding)
                if name in seen.inputs
            ]
        for name, bins, each in columns:
            row = {"check": "drift", "attribute": name, "limit": MAJOR_SHIFT, "n": len(score)}
            yield row | bins.shift(each, seen.rows)._asdict()

    def _results(self) -> Iterator[Row]:
        """Of the grants that have an outcome, against what the rule expected of those same ones."""
        ended: Bools = self.log.granted & self._sample.cases.has_outcome
        checks = ["defaults", "profit"][: 1 + bool(loans_of(self.log.batch.stakes))]
        if not ended.any():
            remark = f"no grant has an outcome ({self.rule.outcome.column})"
            yield from ({"check": check, "note": remark} for check in checks)
            return
        bare = replace(self.log, inputs=self.log.inputs[[]], groups=None)
        log, rule = bare.take(np.flatnonzero(ended)), self.rule.rule
        if isinstance(rule, OptimalRule) and rule.recalibration:
            p = rule.recalibration(log.batch.probability, log.batch.group)
            log = replace(log, batch=replace(log.batch, probability=p))
        sample = self._sampled(log)
        found = breaches.measured(sample, {"logged": log.granted}, 0, [_PROFIT])
        for check, metric in zip(checks, ("bad_grant_share", _PROFIT), strict=False):
            interval, gain = breaches.overall(found, metric, self._tail), metric == _PROFIT
            expected = 1 - float(log.batch.probability.mean())
            if gain:
                expected = breaches.overall(found, f"expected_{metric}", TAIL).estimate
            yield interval._asdict() | {
                "check": check,
                "limit": expected,
                "status": (_AtLeast if gain else _AtMost)(expected).status(interval),
                "n": len(log),
                "note": f"{len(log) / self.log.granted.sum():.0%} of grants have an outcome",
            }


def _not_stored(rule: StoredRule) -> Iterator[Row]:
    """The checks that a rule of format 1 has nothing to compare with."""
    remark = "a rule of format 1 does not store {}. Make it anew with `nashfair report`"
    if rule.asked is None and not isinstance(rule.rule, OptimalRule):
        yield {"check": "limits", "note": remark.format("them")}
    if not (rule.training_rows.inputs or rule.reader.columns.score):
        for name in rule.reader.columns.inputs:
            yield {"check": "drift", "attribute": name, "note": remark.format("the inputs' spread")}
