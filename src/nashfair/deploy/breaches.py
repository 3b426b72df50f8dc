"""Whether some decided cases keep to the limits of the study that made the rule."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Ints
from nashfair.cases.cases import Cases
from nashfair.cases.groups import EVERYONE, Groups, read_groups
from nashfair.cases.reader import TableReader
from nashfair.errors import InputError, listing
from nashfair.intervals import Interval
from nashfair.measures.pairs import TAIL, highest_ratios, lowest_gap, widened
from nashfair.measures.resampling import LEVEL, Resamples, bootstrap
from nashfair.measures.selective import is_selective
from nashfair.measures.sums import Ledger, Sample, Worth, worth
from nashfair.messages import Message, caution, note, warning
from nashfair.rules.batch import Attribute, Batch
from nashfair.rules.limits import Limit, Limits, Status
from nashfair.tables.table import Table
from nashfair.tables.text import fold

#: The metrics that decisions show at once, with no outcome.
OF_DECISIONS = ("selection_rate", "lent_per_case", "impact_ratio")
#: Fewer buckets than a study has, since each period of a log is resampled apart.
_RESAMPLES, _BUCKETS = 1_000, 1_000
#: The rate that each limit on groups compares.
_COMPARED = {"impact_ratio": "selection_rate", "fpr_gap": "fpr", "fnr_gap": "fnr"}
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
        if not (limits := [limit for limit in self.limits if limit.metric in OF_DECISIONS]):
            return
        groups = one_group(reader, len(table))
        try:
            if any(limit.on_groups for limit in limits):
                groups = read_groups(table, reader.columns.groups)
        except InputError as error:
            own = (name for name in reader.source.formats if fold(name) in reader.group_columns)
            absent = listing([repr(name) for name in own if not table.has(name)])
            cause = f"{table.source.path} has no column {absent}." if absent else error
            yield note(f"The limits on groups were not checked. {cause}")
        sample = sample_of(reader, batch, groups, granted)
        tally = Ledger(sample, granted, money(OF_DECISIONS)).tally({"rule": granted})
        estimates = tally.overview(self.small_group).iloc[0]
        exact = (limit.status(Interval(*[estimates[limit.metric]] * 3)) for limit in limits)
        if "broken" not in exact:  # then no interval is needed
            return
        found = measured(sample, {"rule": granted}, self.small_group, OF_DECISIONS)
        for limit in limits:
            for attribute, interval in intervals_of(limit, found, sample.cases.attributes):
                if limit.status(interval) == "broken":
                    before = _IN_THE_STUDY.get(self.statuses.get(limit.key) or "")
                    yield warning(
                        f"These decisions break {named(limit, attribute)}: they come to "
                        f"{figures(interval)}."
                        + f" On its study's test rows the rule {before}."
                        * bool(before)
                    )


def one_group(reader: TableReader, rows: int) -> Groups:
    width = len(reader.columns.groups)
    return Groups(np.zeros(rows, dtype=np.intp), [("",) * width], [""], [{"": ""}] * width)


def sample_of(
    reader: TableReader,
    batch: Batch,
    groups: Groups,
    granted: Bools,
    outcomes: tuple[Bools, Bools] | None = None,
    person: Ints | None = None,
) -> Sample:
    """`outcomes` has the rows with an outcome, and those with the good one."""
    every = np.ones(len(batch), dtype=bool)
    known, good = outcomes or (~every, ~every)
    rows = np.arange(len(batch))
    cases = Cases(reader.source, reader.columns, rows, known, good, groups, pd.DataFrame(), ())
    batch = replace(batch, group=groups.codes, points=None)
    return Sample(replace(cases, person=person), batch, every, is_selective(granted, known, None))


def money(metrics: Collection[str]) -> Worth:
    """Of the metrics that are no rates, only these, since each costs a pass over the rows."""
    return lambda batch: (each for each in worth(batch) if each[0] in metrics)


def measured(
    sample: Sample, decided: Mapping[str, Bools], least: float, metrics: Collection[str]
) -> pd.DataFrame:
    """The metrics of each set of decisions, by attribute and group, with their 95% intervals."""
    resamples = Resamples(sample.cases, 1 * sample.rows, _RESAMPLES, seed=0, buckets=_BUCKETS)
    [found] = bootstrap(resamples, [(sample, decided)], least, worth=money(metrics)).values()
    return found


def overall(found: pd.DataFrame, metric: str, tail: float) -> Interval:
    """Everyone's, with the chance `tail` of being passed at each end."""
    own = found[(found["metric"] == metric) & (found["group"] == EVERYONE)]
    estimate, low, high = widened(own[LEVEL].to_numpy(float)[0], tail).tolist()
    if metric.endswith("profit_per_case"):
        return Interval(estimate, low, high)
    return Interval(estimate, max(low, 0), high if metric == "lent_per_case" else min(high, 1))


def intervals_of(
    limit: Limit, found: pd.DataFrame, attributes: list[Attribute], tail: float = TAIL
) -> Iterator[tuple[str, Interval]]:
    """One for each attribute if it is a limit on groups, and otherwise one with no attribute.

    The end that could show a limit on groups to be broken is that of the worst pair.
    """
    if not limit.on_groups:
        yield "", overall(found, limit.metric, tail)
        return
    for attribute in attributes:
        own = found[found["attribute"] == attribute.name]
        interval = overall(own, limit.metric, tail)
        compared = own["group"].isin(np.compress(~attribute.unknown, attribute.groups))
        rates = own[compared & (own["metric"] == _COMPARED[limit.metric])].dropna(subset=LEVEL)
        if len(rates) > 1 and not np.isnan(interval.estimate):
            ends = rates[LEVEL].to_numpy(float).T
            if limit.is_floor:
                interval = interval._replace(high=float(highest_ratios(ends, tail).min()))
            else:
                interval = interval._replace(low=lowest_gap(ends, tail))
        yield attribute.name, interval


def named(limit: Limit, attribute: str) -> str:
    return f"{limit} by {attribute}" if attribute else str(limit)


def figures(interval: Interval) -> str:
    """
    >>> figures(Interval(3122.4, 2964.2, 3284.9)), figures(Interval(0.40912, 0.364, 0.4581))
    ('3,122 (2,964 to 3,285)', '0.409 (0.364 to 0.458)')
    """
    return "{} ({} to {})".format(*map(figure, interval))


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
