"""Whether some decided cases keep to the limits of the study that made the rule."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from nashfair.arrays import Bools
from nashfair.cases.reader import TableReader
from nashfair.cases.record import read_record
from nashfair.errors import InputError, listing
from nashfair.intervals import Interval
from nashfair.measures.limits import SHOWN_AT_ONCE, intervals_of, measured
from nashfair.measures.sums import Ledger, only
from nashfair.messages import Message, caution, note, warning
from nashfair.rules.batch import Batch
from nashfair.rules.limits import Limit, Limits, Status
from nashfair.tables.table import Table

_IN_THE_STUDY = {"met": "met it", "near": "narrowly missed it", "broken": "broke it too"}


@dataclass(frozen=True, eq=False)
class Asked:
    """A study's limits, whether or not its method heeds them."""

    limits: Limits
    small_group: float
    #: By key, how each came out on the study's test rows. None if it could not be measured.
    statuses: dict[str, Status | None] = field(default_factory=dict)

    def messages(
        self, reader: TableReader, table: Table, batch: Batch, granted: Bools, rows: int
    ) -> Iterator[Message]:
        """The rule was fitted on so many `rows`."""
        for limit in self.limits:
            if self.statuses.get(limit.key) == "broken":
                yield caution(f"This rule broke {limit} on its study's test rows.")
        if not (limits := [limit for limit in self.limits if limit.metric in SHOWN_AT_ONCE]):
            return
        # Each row is one case here, since each takes its share of the budget.
        bare = replace(reader.columns, outcome=None, decision=None, person=None, weight=None)
        groups = bare.groups if any(limit.on_groups for limit in limits) else ()
        if lacking := table.lacking(groups):
            absent = listing([repr(name) for name in lacking])
            groups = tuple(name for name in groups if not table.lacking([name]))
            which = f"groups other than {listing(groups)}" if groups else "groups"
            cause = f"{table.source.path} has no column {absent}"
            yield note(f"The limits on {which} were not checked. {cause}.")
        try:
            record = read_record(table, replace(bare, groups=groups), repeated=True)
        except InputError as error:
            yield note(f"The limits on groups were not checked. {error}")
            record = read_record(table, replace(bare, groups=()), repeated=True)
        record = replace(record, batch=batch, decisions={"rule": granted})
        tally = Ledger(record, granted, only(*SHOWN_AT_ONCE)).tally(record.decisions)
        estimates = tally.overview(self.small_group).iloc[0]
        if all(limit.keeps(estimates[limit.metric]) for limit in limits):  # no interval is needed
            return
        intervals = measured(record, self.small_group, SHOWN_AT_ONCE)
        for limit in limits:
            for attribute, interval in intervals_of(limit, intervals, record.attributes):
                interval = with_error_of_fit(limit, interval, len(table), rows)
                if limit.status(interval) == "broken":
                    before = _IN_THE_STUDY.get(self.statuses.get(limit.key) or "")
                    yield warning(
                        f"These decisions break {named(limit, attribute)}: they come to "
                        f"{interval}."
                        + f" On its study's test rows the rule {before}."
                        * bool(before)
                    )


def with_error_of_fit(limit: Limit, interval: Interval, cases: float, rows: int) -> Interval:
    """A limit on everyone is fitted to hold on average, on `rows` that were a sample too.

    Their error is that of these `cases`, scaled to their number.
    """
    factor = 1 if limit.on_groups else math.sqrt(1 + cases / rows)
    estimate, low, high = (interval.estimate + factor * (k - interval.estimate) for k in interval)
    return Interval(
        estimate, max(low, 0), high if limit.metric == "lent_per_case" else min(high, 1)
    )


def named(limit: Limit, attribute: str) -> str:
    return f"{limit} by {attribute}" if attribute else str(limit)
