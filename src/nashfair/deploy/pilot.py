"""A pilot: today's decisions stand, but for a random sample of the swap-ins, which is approved.

A swap-in is refused today and approved by the rule, and a swap-out is the reverse. Once the loans
have ended, the rule is judged by counting.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.cases.decisions import read_decisions
from nashfair.cases.reader import TableReader
from nashfair.deploy.cap import Cap
from nashfair.errors import InputError, counted, listing
from nashfair.intervals import Interval, Z, cases_worth
from nashfair.measures.limits import resamples_of
from nashfair.measures.pairs import TAIL
from nashfair.measures.record import Record
from nashfair.measures.sums import parties_gains, worth
from nashfair.messages import Message, note, warning
from nashfair.privacy import FEWEST_ROWS, coarse
from nashfair.rules.lots import lots
from nashfair.tables.table import Table
from nashfair.welfare.stakes import Gains

#: The added columns: whether a case is one of the pilot's loans, and what the rule would decide.
PILOT, PROPOSED = "pilot", "proposed"
ADOPT, DO_NOT_ADOPT, UNCLEAR = "adopt", "do not adopt", "unclear"
#: Loans are too young to judge while more than this share of them have no outcome.
_MOST_RUNNING = 0.1
#: The normal quantile of four in five, which is how likely the further loans are to settle it.
_LIKELY = 0.8416
#: Nothing is promised of a pilot that would have to grow by more than this factor.
_MOST_GROWTH = 100
_DEFAULTS = Gains(np.zeros(()), np.ones(()))


@dataclass(frozen=True, eq=False)
class Run:
    """A pilot on one table of new cases."""

    reader: TableReader
    table: Table
    share: float
    #: 1 or 0, and NaN for a case that has no decision.
    today: Floats

    @classmethod
    def of(cls, reader: TableReader, table: Table, share: float, cap: Cap, *, refer: bool) -> "Run":
        if isinstance(share, bool) or not (isinstance(share, Real) and 0 <= share <= 1):
            raise InputError(
                f"--pilot is the share of the swap-ins to approve, from 0 to 1, not {share!r}. "
                "Write 20% as 0.2."
            )
        if cap != Cap():
            raise InputError(
                "A cap keeps the best cases, and a pilot's loans must be a random sample. Leave "
                "out --max-grants and --max-amount, and lower --pilot to lend less."
            )
        if (decision := reader.columns.decision) is None:
            raise InputError(
                "--pilot needs today's decisions, and this rule's study names no column of them. "
                "Add `decision` to the study, and make the rule anew with `nashfair report`."
            )
        yes, no = (listing([repr(k) for k in own]) for own in (decision.granted, decision.refused))
        remedy = f"Give today's decision on each case: {yes} to approve, and {no} to refuse."
        for name in table.lacking([decision.column]):
            raise InputError(
                f"--pilot needs the column {name!r}, which {table.source.path} lacks. {remedy}"
            )
        granted, refused = read_decisions(table, decision)
        if (neither := ~(granted | refused)).all() or (neither.any() and not refer):
            remedy += " Or pass --refer to leave these rows undecided." * (not neither.all())
            table.refuse(decision.column, neither, "not one of today's decisions", remedy)
        return cls(reader, table, share, np.where(neither, np.nan, granted))

    def applied(
        self, added: pd.DataFrame, usable: Table, seed: int
    ) -> tuple[pd.DataFrame, list[Message]]:
        """The rule's `added` columns, made true of what happens. It decided the `usable` rows."""
        today, proposed = self.today, added["decision"].to_numpy(float, na_value=np.nan)
        swap_in, drawn = (today == 0) & (proposed == 1), np.zeros(len(today), dtype=bool)
        if swap_in.any():  # with another seed than the rule's own lots and a cap's
            keys = self.reader.keys(usable, None, swap_in[~np.isnan(proposed)])
            drawn[swap_in] = lots(keys, seed + 2) < self.share
        reasons = {
            "approved in the pilot: only the rule approves it, and it was drawn": drawn,
            "refused: today's decision is kept, since it was not drawn for the pilot": swap_in,
            "refused: today's decision is kept": today == 0,
            "approved: today's decision is kept": today == 1,
        }
        decision = today + drawn
        flags = {"decision": decision, "baseline": today, "overruled": decision - today}
        flags |= {PILOT: decision - today, PROPOSED: proposed}
        # Every refusal is today's, so neither the rule's reasons nor its required score is why.
        untrue = added.filter(regex="^(reason|required)_")
        added = added.assign(
            reason=np.select([*reasons.values()], [*reasons], "today's decision is not given"),
            grant_chance=today + self.share * swap_in,
            **{name: untrue[name].iloc[:0] for name in untrue.columns},
            **{name: pd.Series(each).astype("Int64") for name, each in flags.items()},
        )
        said = [
            note(
                f"{counted(int((today >= 0).sum()), 'case')} decided as today, but for the pilot: "
                f"{drawn.sum():,} approved, of {counted(int(swap_in.sum()), 'swap-in')}. Every "
                "refusal is today's, so give today's reasons for it."
            )
        ]
        if (blank := np.isnan(today)).any():
            count, rows = counted(int(blank.sum()), "case"), self.table.named(blank)
            said.append(warning(f"{count} referred, in {rows}: today's decision is not given."))
        return added, said


class Pilot(NamedTuple):
    """What a pilot's log says of each case."""

    today: Bools
    #: One over the chance with which it was drawn, and 0 if it was not. Batches may differ in that.
    drawn: Floats
    #: A number for each set of cases that are resampled together, if there are such sets.
    unit: Ints | None

    def take(self, places: Ints | None) -> "Pilot":
        rows = slice(None) if places is None else places
        unit = None if self.unit is None else self.unit[rows]
        return Pilot(self.today[rows], self.drawn[rows], unit)


class _Set(NamedTuple):
    """Some cases, and the weight with which each is among the loans that stand for them."""

    cases: Bools
    loans: Floats


@dataclass(frozen=True, eq=False)
class Counted:
    """The rule beside today. An array of draws has the value and its two ends, by resample."""

    record: Record
    pilot: Pilot

    def rows(self) -> Iterator[dict[str, Any]]:
        """Those of monitor.csv."""
        assert self.record.batch is not None
        both, ins, outs = self._sets
        row: dict[str, Any] = {"check": PILOT, "limit": 0, "n": int(self._ended(ins).sum())}
        if remark := self.obstacle:
            yield row | {"note": remark}
            return
        gains = dict(worth(self.record.batch))
        welfare, profit = (self._change(gains[name]) for name in parties_gains(gains))
        yield row | profit._asdict() | self._verdict(profit, row["n"])
        yield row | welfare._asdict() | {"check": "pilot_welfare", "limit": None}
        shared = self._mean(both, _DEFAULTS)[0]
        change = self._defaults(shared, ins) - self._defaults(shared, outs)[[0, 2, 1]]
        yield row | _interval(change)._asdict() | {"check": "pilot_defaults", "limit": None}
        for name, each in (("swap_in_defaults", ins), ("swap_out_defaults", outs)):
            ended, found = self._ended(each), _interval(self._mean(each, _DEFAULTS))
            yield {"check": name, "n": int(each.cases.sum())} | (
                found._asdict() | {"note": f"{ended.sum():,} have an outcome"}
                if self._is_known(each)
                else {"note": f"under {FEWEST_ROWS} of them have an outcome"}
            )

    @property
    def obstacle(self) -> str | None:
        """Why there is nothing to count, with the remedy."""
        _, ins, _ = self._sets
        if not ins.cases.any():
            return "the rule approves no case that today refuses, so it needs no pilot"
        if not (loans := int(np.count_nonzero(ins.loans))):
            return "no swap-in was drawn. Decide more cases, or raise `--pilot`"
        if self._is_known(ins):
            return None
        some = f"under {FEWEST_ROWS}" if (ins.loans * self.record.has_outcome).any() else "none"
        return (
            f"{some} of the pilot's {counted(loans, 'loan')} have an outcome yet. Add the "
            "outcomes to the log once the loans have ended, and monitor it again"
        )

    @property
    def few(self) -> Bools:
        """The loans of a set with a few outcomes, which a total less the others would give away."""
        few = [self._ended(each) & (not self._is_known(each)) for each in self._sets]
        return np.logical_or.reduce(few)

    def default_rate(self) -> Interval:
        """Of all that the rule would approve."""
        both, ins, _ = self._sets
        return _interval(self._defaults(self._mean(both, _DEFAULTS), ins))

    @property
    def running(self) -> str | None:
        """What to say if the loans are too young."""
        names = "the pilot's loans", "the swap-outs"
        for name, each in zip(names, self._sets[1:], strict=True):
            made = (each.loans > 0) & self.record.counted
            if self.record.people(made) >= FEWEST_ROWS and (
                said := running(self.record, made, name)
            ):
                return said
        return None

    def _verdict(self, change: Interval, loans: int) -> dict[str, str]:
        if remark := self.running:
            remedy = "Wait, or keep only the older applications with `--where`"
            return {"status": UNCLEAR, "note": f"{remark}. {remedy}"}
        if change.low > 0 or change.high < 0:
            return {"status": ADOPT if change.low > 0 else DO_NOT_ADOPT}
        reach = change.estimate - (change.low if change.estimate > 0 else change.high)
        growth = float(divide(reach * (Z + _LIKELY) / Z, change.estimate, empty=math.inf)) ** 2
        remark = "the change is too near 0 for a longer pilot to be likely to settle it"
        if growth <= _MOST_GROWTH:
            further = loans * (growth - 1)
            further = coarse(further, max(further, 10), math.ceil)
            remark = f"about {further:,.0f} further loans would be likely to settle it"
        return {"status": UNCLEAR, "note": remark}

    @cached_property
    def _sets(self) -> tuple[_Set, _Set, _Set]:
        """Those that both approve, the swap-ins and the swap-outs."""
        today, proposed = self.pilot.today, self.record.decisions[PROPOSED]
        both, ins, outs = today & proposed, ~today & proposed, today & ~proposed
        return _Set(both, 1.0 * both), _Set(ins, ins * self.pilot.drawn), _Set(outs, 1.0 * outs)

    def _ended(self, some: _Set) -> Bools:
        return (some.loans > 0) & self.record.has_outcome & self.record.counted

    def _is_known(self, some: _Set) -> bool:
        return self.record.people(self._ended(some)) >= FEWEST_ROWS

    @cached_property
    def _resamples(self) -> tuple[Ints, Ints, Floats, list[Floats]]:
        """Each case's bucket, the buckets in use, their weights, and those of two more cases."""
        resamples = resamples_of(replace(self.record.ungrouped(), person=self.pilot.unit))
        (used, weights, one), (_, _, other) = resamples
        return resamples.bucket, used, weights, [one, other]

    def _sum(self, values: Floats | Bools) -> Floats:
        bucket, used, weights, _ = self._resamples
        return weights @ np.bincount(bucket, self.record.weights * values)[used]

    def _mean(self, some: _Set, gains: Gains) -> Floats:
        """As in a study, each end has one more loan, with the worst or the best result possible.

        The outcomes of a few people are not read, and the ends then allow for any.
        """
        record, results = self.record, np.broadcast_arrays(*gains, some.cases)[:2]
        ends = np.sort(results, axis=0)[:, some.cases]
        if not self._is_known(some):
            assert record.batch is not None
            expected = gains.expected(record.batch.probability)[some.cases]
            weight = record.weights[some.cases]
            return divide(np.vstack([expected, ends]) @ weight, weight.sum(), empty=0)[:, None]
        loans = some.loans * self._ended(some)
        top, bottom = self._sum(loans * gains.expected(1.0 * record.good)), self._sum(loans)
        one = bottom[0] / cases_worth(loans * record.weights, self.pilot.unit, len(record))
        more = one * self._resamples[3][some is self._sets[1]]
        widened = ((top + more * end) / (bottom + more) for end in (ends.min(), ends.max()))
        return np.array([top / bottom, *widened])

    def _change(self, gains: Gains) -> Interval:
        """For each applicant."""
        won, lost = (self._sum(each.cases) * self._mean(each, gains) for each in self._sets[1:])
        return _interval((won - lost[[0, 2, 1]]) / self._sum(np.ones(len(self.record))))

    def _defaults(self, shared: Floats, swapped: _Set) -> Floats:
        """The default rate of these and of those that both approve, whose own rate is `shared`."""
        both, own = self._sum(self._sets[0].cases), self._sum(swapped.cases)
        return divide(both * shared + own * self._mean(swapped, _DEFAULTS), both + own)


def running(record: Record, loans: Bools, name: str) -> str | None:
    """What to say if many of these loans have not ended."""
    if loans.any() and (share := 1 - record.has_outcome[loans].mean()) > _MOST_RUNNING:
        return (
            f"{share:.0%} of {name} have no outcome yet, and those that end first are not typical"
        )
    return None


def _interval(draws: Floats) -> Interval:
    """The first resample is the sample itself."""
    value, low, high = np.broadcast_to(draws, (3, max(draws.shape[1], 2)))
    ends = np.quantile(low[1:], TAIL), np.quantile(high[1:], 1 - TAIL)
    return Interval(*map(float, (value[0], *ends)))
