"""What the decisions of one record come to, beside the limits of a study."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from nashfair.intervals import Interval
from nashfair.measures.pairs import TAIL, highest_ratios, lowest_gap, widened
from nashfair.measures.record import EVERYONE, Record
from nashfair.measures.resampling import LEVEL, Resamples, bootstrap
from nashfair.measures.sums import only
from nashfair.rules.batch import Attribute
from nashfair.rules.limits import Limit

#: The limits' metrics that decisions show at once, with no outcome.
SHOWN_AT_ONCE = ("selection_rate", "lent_per_case", "impact_ratio")
#: Fewer buckets than a study has, since each period of a log is resampled apart.
_RESAMPLES, _BUCKETS = 1_000, 1_000
#: The rate that each limit on groups compares.
_COMPARED = {"impact_ratio": "selection_rate", "fpr_gap": "fpr", "fnr_gap": "fnr"}


def resamples_of(record: Record) -> Resamples:
    return Resamples(record, np.ones(len(record), dtype=int), _RESAMPLES, 0, _BUCKETS)


def measured(record: Record, least: float, money: Collection[str]) -> pd.DataFrame:
    """The metrics of each set of decisions, by attribute and group, with their 95% intervals."""
    resamples = resamples_of(record)
    [table] = bootstrap(resamples, [(record, record.decisions)], least, worth=only(*money)).values()
    return table


def overall(table: pd.DataFrame, metric: str, tail: float) -> Interval:
    """Everyone's, with the chance `tail` of being passed at each end."""
    rows = table[(table["metric"] == metric) & (table["group"] == EVERYONE)]
    estimate, low, high = widened(rows[LEVEL].to_numpy(float)[0], tail).tolist()
    if metric.endswith("profit_per_case"):
        return Interval(estimate, low, high)
    return Interval(estimate, max(low, 0), high if metric == "lent_per_case" else min(high, 1))


def compared_rates(limit: Limit, table: pd.DataFrame, attribute: Attribute) -> pd.DataFrame:
    """The table's rows with the rates that a limit on groups compares."""
    rows = table[table["attribute"] == attribute.name]
    known = rows["group"].isin(np.compress(~attribute.unknown, attribute.groups))
    return rows[known & (rows["metric"] == _COMPARED[limit.metric])].dropna(subset=LEVEL)


def intervals_of(
    limit: Limit, table: pd.DataFrame, attributes: Sequence[Attribute], tail: float = TAIL
) -> Iterator[tuple[str, Interval]]:
    """One for each attribute if it is a limit on groups, and otherwise one with no attribute.

    The end that could show a limit on groups to be broken is that of the worst pair.
    """
    if not limit.on_groups:
        yield "", overall(table, limit.metric, tail)
        return
    for attribute in attributes:
        interval = overall(table[table["attribute"] == attribute.name], limit.metric, tail)
        rates = compared_rates(limit, table, attribute)
        if len(rates) > 1 and not np.isnan(interval.estimate):
            ends = rates[LEVEL].to_numpy(float).T
            if limit.is_floor:
                interval = interval._replace(high=float(highest_ratios(ends, tail).min()))
            else:
                interval = interval._replace(low=lowest_gap(ends, tail))
        yield attribute.name, interval
