"""Bootstrap intervals for every method and group, and for each one's change from the baseline.

Test sets overlap, so what is resampled is the case, with all the splits that tested it. Fitted
rules are held fixed. Every metric is a ratio of sums, so a resample is one matrix product.
"""

import warnings
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats
from nashfair.randomness import Stream
from nashfair.studies.cases import Cases
from nashfair.studies.folds import Fold
from nashfair.studies.labels import EVERYONE
from nashfair.studies.measures import Ledger, ratios
from nashfair.studies.splits import shuffled_rank

#: A larger group is dealt at random into this many buckets, and the buckets are resampled.
_MOST_BUCKETS = 5_000
#: The most buckets of all groups together, which bounds memory if there are hundreds of groups.
_ALL_BUCKETS = 100_000


def bootstrap(
    cases: Cases,
    decided: Iterable[tuple[Fold, Mapping[str, Bools]]],
    resamples: int,
    seed: int,
) -> pd.DataFrame:
    """`decided` has each split's decisions on its test rows by method, the baseline first."""
    rng, group = Stream.BOOTSTRAP.generator(seed), cases.groups.codes
    most = min(_MOST_BUCKETS, _ALL_BUCKETS // len(cases.groups.names))
    edges = np.r_[0, np.minimum(np.bincount(group), most).cumsum()]
    bucket = edges[group] + shuffled_rank(group, rng) % most

    totals, selective = np.zeros(()), False
    for fold, granted in decided:
        ledger, tested = Ledger(fold), bucket[fold.split.test]
        sums = [ledger.sums(decisions, tested, edges[-1]) for decisions in granted.values()]
        totals = totals + np.array([list(method.values()) for method in sums])
        selective |= fold.selective

    def table(name: str, drawn: Floats) -> pd.DataFrame:
        found = ratios(dict(zip(sums[0], drawn.swapaxes(0, 1), strict=True)), selective=selective)
        return _intervals(found, list(granted), name)

    tables, everyone = [], np.zeros(())
    for name, start, stop in zip(cases.groups.names, edges, edges[1:], strict=False):
        own = totals[..., start:stop]
        own = own[..., own.any(axis=(0, 1))]  # a case that no split tested is not in the sample
        drawn = own @ _counts(own.shape[-1], resamples, rng).T
        tables.append(table(name, drawn))
        everyone = everyone + drawn
    return pd.concat([table(EVERYONE, everyone), *tables], ignore_index=True)


def _counts(size: int, resamples: int, rng: np.random.Generator) -> Floats:
    """How often each bucket is in each resample. The first row is the sample itself."""
    counts = np.ones((resamples + 1, size))
    for row in counts[1:] if size else ():
        row[:] = np.bincount(rng.integers(size, size=size), minlength=size)
    return counts


def _intervals(found: Mapping[str, Floats], methods: list[str], group: str) -> pd.DataFrame:
    """`found` has each metric by method and resample."""
    level = np.stack(list(found.values()), axis=1)
    keys = pd.MultiIndex.from_product([methods, [group], list(found)])
    table = keys.to_frame(index=False, name=["method", "group", "metric"])
    for names, values in (
        (["estimate", "ci_low", "ci_high"], level),
        (["change", "change_low", "change_high"], level - level[:1]),
    ):
        with warnings.catch_warnings(action="ignore"):  # an undefined rate has no interval
            bounds = np.nanquantile(values[..., 1:], [0.025, 0.975], axis=-1)
        table[names] = np.stack([values[..., 0], *bounds], axis=-1).reshape(-1, 3)
    return table
