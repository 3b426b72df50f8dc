"""Whether some decided cases keep to the limits of the study that made the rule."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from nashfair.arrays import Bools
from nashfair.cases.reader import TableReader
from nashfair.cases.record import read_record
from nashfair.errors import InputError, listing
from nashfair.measures.limits import SHOWN_AT_ONCE, intervals_of, measured
from nashfair.measures.sums import Ledger, only
from nashfair.messages import Message, caution, note, warning
from nashfair.rules.batch import Batch
from nashfair.rules.limits import Limit, Limits, Status
from nashfair.tables.table import Table
from nashfair.tables.text import fold

_IN_THE_STUDY = {"met": "met it", "near": "narrowly missed it", "broken": "broke it too"}


@dataclass(frozen=True, eq=False)
class Asked:
    """A study's limits, whether or not its method heeds them."""

    limits: Limits
    small_group: float
    #: By key, how each came out on the study's test rows. None if it could not be measured.
    statuses: dict[str, Status | None] = field(default_factory=dict)

    def messages(
        self, reader: TableReader, table: Table, batch: Batch, granted: Bools
    ) -> Iterator[Message]:
        for limit in self.limits:
            if self.statuses.get(limit.key) == "broken":
                yield caution(f"This rule broke {limit} on its study's test rows.")
        if not (limits := [limit for limit in self.limits if limit.metric in SHOWN_AT_ONCE]):
            return
        # Each row is one case here, since each takes its share of the budget.
        bare = replace(reader.columns, outcome=None, decision=None, person=None, weight=None)
        ungrouped = replace(bare, groups=(), unknown=())
        try:
            grouped = any(limit.on_groups for limit in limits)
            record = read_record(table, bare if grouped else ungrouped, repeated=True)
        except InputError as error:
            own = (name for name in reader.source.formats if fold(name) in reader.group_columns)
            absent = listing([repr(name) for name in own if not table.has(name)])
            cause = f"{table.source.path} has no column {absent}." if absent else error
            yield note(f"The limits on groups were not checked. {cause}")
            record = read_record(table, ungrouped, repeated=True)
        record = replace(record, batch=batch, decisions={"rule": granted})
        tally = Ledger(record, granted, only(*SHOWN_AT_ONCE)).tally(record.decisions)
        estimates = tally.overview(self.small_group).iloc[0]
        if all(limit.keeps(estimates[limit.metric]) for limit in limits):  # no interval is needed
            return
        intervals = measured(record, self.small_group, SHOWN_AT_ONCE)
        for limit in limits:
            for attribute, interval in intervals_of(limit, intervals, record.attributes):
                if limit.status(interval) == "broken":
                    before = _IN_THE_STUDY.get(self.statuses.get(limit.key) or "")
                    yield warning(
                        f"These decisions break {named(limit, attribute)}: they come to "
                        f"{interval}."
                        + f" On its study's test rows the rule {before}."
                        * bool(before)
                    )


def named(limit: Limit, attribute: str) -> str:
    return f"{limit} by {attribute}" if attribute else str(limit)
