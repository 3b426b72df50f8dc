"""Whether some decided cases keep to the limits of the study that made the rule."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from nashfair.arrays import Bools
from nashfair.cases import labels
from nashfair.cases.cases import Cases
from nashfair.cases.reader import TableReader
from nashfair.errors import InputError
from nashfair.intervals import Interval
from nashfair.measures.resampling import LEVEL, Resamples, bootstrap
from nashfair.measures.sums import Ledger, Sample, Worth, worth
from nashfair.messages import Message, caution, note, warning
from nashfair.rules.batch import Batch
from nashfair.rules.limits import Limit, Limits, Status
from nashfair.tables.table import Table
from nashfair.welfare.stakes import Gains

_RESAMPLES = 1_000
#: The metrics that decisions show at once, with no outcome.
_OF_DECISIONS = ("selection_rate", "lent_per_case", "impact_ratio")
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
        if not (limits := [limit for limit in self.limits if limit.metric in _OF_DECISIONS]):
            return
        groups, fault = groups_of(reader, table, wanted=any(limit.on_groups for limit in limits))
        if fault:
            yield note(f"The limits on groups were not checked. {fault}")
        unknown = np.zeros(len(table), dtype=bool)
        cases = Cases(
            table.source, reader.columns, table.rows, unknown, unknown, groups, pd.DataFrame(), ()
        )
        sample = Sample(cases, replace(batch, group=groups.codes), ~unknown)
        tally = Ledger(sample, granted, _lent).tally({"rule": granted})
        estimates = tally.overview(self.small_group).iloc[0]
        exact = (limit.status(Interval(*[estimates[limit.metric]] * 3)) for limit in limits)
        if "broken" not in exact:  # then no interval is needed
            return
        found = measured(sample, granted, self.small_group, _lent)
        for limit in limits:
            for attribute, interval in intervals_of(limit, found):
                if limit.status(interval) == "broken":
                    yield warning(self._breach(limit, attribute, interval))

    def _breach(self, limit: Limit, attribute: str, interval: Interval) -> str:
        estimate, low, high = map(figure, interval)
        before = _IN_THE_STUDY.get(self.statuses.get(limit.key) or "")
        return (
            f"These decisions break {limit}{f' by {attribute}' * bool(attribute)}: they come to "
            f"{estimate} (95% interval {low} to {high})."
            + f" On its study's test rows the rule {before}."
            * bool(before)
        )


def groups_of(reader: TableReader, table: Table, *, wanted: bool) -> tuple[labels.Groups, str]:
    """The table's own groups. If they can't be read, one group for everyone, and the cause."""
    codes, width = np.zeros(len(table), dtype=np.intp), len(reader.columns.groups)
    everyone = labels.Groups(codes, [("",) * width], [""], [{"": ""}] * width)
    try:
        return labels.groups(table, reader.columns.groups) if wanted else everyone, ""
    except InputError as error:
        return everyone, str(error)


def measured(sample: Sample, granted: Bools, least: float, worth: Worth) -> pd.DataFrame:
    """Every metric of these decisions, by attribute and group, with its interval."""
    resamples = Resamples(sample.cases, 1 * sample.rows, _RESAMPLES, seed=0)
    return bootstrap(resamples, [(sample, {"rule": granted})], least, worth=worth)["rule"]


def intervals_of(limit: Limit, found: pd.DataFrame) -> list[tuple[str, Interval]]:
    """One for each attribute if it is a limit on groups, and otherwise one with no attribute."""
    own = found[(found["metric"] == limit.metric) & (found["group"] == labels.EVERYONE)]
    own = own if limit.on_groups else own.head(1).assign(attribute="")
    return [(name, Interval(*ends)) for name, *ends in own[["attribute", *LEVEL]].to_numpy()]


def _lent(batch: Batch) -> Iterator[tuple[str, Gains]]:
    return ((name, gains) for name, gains in worth(batch) if name in _OF_DECISIONS)


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
