"""Intervals for every method and group, and for each one's change from the baseline.

Test sets overlap, so what is resampled is the case, with all the splits that tested it. Fitted
rules are held fixed. Every metric is a ratio of sums, so a resample is one matrix product.

A few cases that all went well say little of a rare large loss, and a plain bootstrap can't draw
one. So the cases get exponential weights, and each end of an interval has one more case, with the
worst or the best result that a case could have had. That is Gaffke's bound; for a rate it is
Clopper and Pearson's.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.randomness import Stream
from nashfair.studies.fit.drawing import shuffled_rank
from nashfair.studies.fit.split import Split
from nashfair.studies.judge.measures import Ledger, fractions, worth
from nashfair.studies.read.cases import Cases
from nashfair.studies.read.labels import EVERYONE
from nashfair.welfare.stakes import Gains

#: A larger group is dealt at random into this many buckets, and the buckets are resampled.
_MOST_BUCKETS = 5_000
#: The most buckets of all groups together, which bounds memory if there are hundreds of groups.
_ALL_BUCKETS = 100_000


class _Extra(NamedTuple):
    """The one more case of a group."""

    #: How many splits it counts in, and the least and most that it adds to each metric's top.
    times: float
    ends: dict[str, tuple[float, float]]

    @classmethod
    def among(cls, times: Ints, rows: Ints, gains: Mapping[str, Gains]) -> "_Extra":
        """`times` counts each case's tests or, with a sign, the grants that it won or lost."""
        rows = rows[times[rows] != 0]
        counts, ends = times[rows].astype(float), {}
        for name, both in gains.items():
            values = [np.sign(counts) * np.broadcast_to(g, len(times))[rows] for g in both]
            ends[name] = ends[f"expected_{name}"] = (
                min(v.min(initial=0) for v in values),
                max(v.max(initial=0) for v in values),
            )
        return cls(float(divide(counts @ counts, np.abs(counts).sum(), empty=0)), ends)


def bootstrap(
    cases: Cases,
    decided: Iterable[tuple[Split, Mapping[str, Bools]]],
    resamples: int,
    seed: int,
) -> pd.DataFrame:
    """`decided` has each split's decisions on its test rows by method, the baseline first."""
    rng, group = Stream.BOOTSTRAP.generator(seed), cases.groups.codes
    most = min(_MOST_BUCKETS, _ALL_BUCKETS // len(cases.groups.names))
    edges = np.r_[0, np.minimum(np.bincount(group), most).cumsum()]
    bucket = edges[group] + shuffled_rank(group, rng) % most

    totals, selective, tests = np.zeros(()), False, np.zeros(len(cases), dtype=np.int32)
    won: dict[str, Ints] = {}
    for split, granted in decided:
        ledger, baseline = Ledger(split), next(iter(granted.values()))
        sums = [ledger.sums(each, bucket[split.test], edges[-1]) for each in granted.values()]
        totals = totals + np.array([list(method.values()) for method in sums])
        selective |= split.selective
        tests += split.test
        for name, each in granted.items():
            won.setdefault(name, np.zeros_like(tests))[split.test] += each.view(np.int8) - baseline
    gains = worth(split.batch)

    def table(name: str, drawn: Floats, rows: Ints) -> pd.DataFrame:
        by_name = dict(zip(sums[0], drawn.swapaxes(0, 1), strict=True))
        found = fractions(by_name, selective=selective)
        keys = pd.MultiIndex.from_product([list(won), [name], list(found)])
        level = _Extra.among(tests, rows, gains)
        changes = [_Extra.among(times, rows, gains) for times in won.values()]
        weight = np.r_[0, rng.standard_exponential(resamples)]
        columns = _intervals(found, level, changes, weight)
        return keys.to_frame(index=False, name=["method", "group", "metric"]).assign(**columns)

    tables, everyone = [], np.zeros(())
    for code, name in enumerate(cases.groups.names):
        own = totals[..., edges[code] : edges[code + 1]]
        own = own[..., own.any(axis=(0, 1))]  # a case that no split tested is not in the sample
        weights = rng.standard_exponential((resamples + 1, own.shape[-1]))
        weights[0] = 1  # the sample itself
        drawn = own @ weights.T
        tables.append(table(name, drawn, np.flatnonzero(group == code)))
        everyone = everyone + drawn
    return pd.concat([table(EVERYONE, everyone, np.arange(len(cases))), *tables], ignore_index=True)


def _intervals(
    found: Mapping[str, tuple[Floats, Floats]], level: _Extra, changes: list[_Extra], weight: Floats
) -> dict[str, Floats]:
    """`found` has each metric by method and resample, and `weight` is the one more case's."""
    top, bottom = (np.stack(parts, axis=1) for parts in zip(*found.values(), strict=True))
    value, rates = divide(top, bottom), {"combined_error": (0, 2)}
    rates |= {"newly_granted": (0, 0), "newly_refused": (0, 0)}
    level_ends = [[level.ends.get(name, rates.get(name, (0, 1))) for name in found]]
    change_ends = [[extra.ends.get(name, (-1, 1)) for name in found] for extra in changes]
    change_times = np.array([extra.times for extra in changes])[:, None, None]

    columns = {}
    for names, values, ends, added in (
        (("estimate", "ci_low", "ci_high"), value, level_ends, level.times * weight),
        (
            ("change", "change_low", "change_high"),
            value - value[:1],
            change_ends,
            change_times * weight,
        ),
    ):
        share = divide(added, bottom + added)
        columns[names[0]] = values[..., 0].ravel()
        for name, end, quantile in zip(
            names[1:], np.moveaxis(np.array(ends), -1, 0), (0.025, 0.975), strict=True
        ):
            mixed = values + share * (end[..., None] - values)
            columns[name] = np.quantile(mixed[..., 1:], quantile, axis=-1).ravel()
    return columns
