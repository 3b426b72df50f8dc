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
from nashfair.studies.judge.parity import Draws, gap_draws, impact_draws
from nashfair.studies.read.cases import Cases
from nashfair.studies.read.labels import EVERYONE
from nashfair.welfare.stakes import Gains

#: A larger group is dealt at random into this many buckets, and the buckets are resampled.
_MOST_BUCKETS = 5_000
#: The most buckets of all groups together, which bounds memory if there are hundreds of groups.
_ALL_BUCKETS = 100_000
#: What one case can add to a rate, if not 0 or 1. The last two are changes already.
_SPANS = {"combined_error": (0, 2), "newly_granted": (0, 0), "newly_refused": (0, 0)}
#: The rates that are compared between groups, and the metric that each comparison gives.
_COMPARED = {
    "selection_rate": ("impact_ratio", impact_draws),
    "fpr": ("fpr_gap", gap_draws),
    "fnr": ("fnr_gap", gap_draws),
}

LEVEL, CHANGE = ["estimate", "ci_low", "ci_high"], ["change", "change_low", "change_high"]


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
    least: float = 0,
) -> pd.DataFrame:
    """`decided` has each split's decisions on its test rows by method, the baseline first.

    A group's rate is compared with the others' if it rests on `least` test rows a split.
    """
    rng, group = Stream.BOOTSTRAP.generator(seed), cases.groups.codes
    most = min(_MOST_BUCKETS, _ALL_BUCKETS // len(cases.groups.names))
    edges = np.r_[0, np.minimum(np.bincount(group), most).cumsum()]
    bucket = edges[group] + shuffled_rank(group, rng) % most

    totals, selective, tests = np.zeros(()), False, np.zeros(len(cases), dtype=np.int32)
    won: dict[str, Ints] = {}
    splits = 0
    for split, granted in decided:
        ledger, splits = Ledger(split, baseline := next(iter(granted.values()))), splits + 1
        sums = [ledger.sums(each, bucket[split.test], edges[-1]) for each in granted.values()]
        totals = totals + np.array([list(method.values()) for method in sums])
        selective |= split.selective
        tests += split.test
        for name, each in granted.items():
            won.setdefault(name, np.zeros_like(tests))[split.test] += each.view(np.int8) - baseline
    gains = worth(split.batch)

    rates: list[Floats] = []
    counts: list[Floats] = []

    def table(name: str, drawn: Floats, rows: Ints) -> pd.DataFrame:
        found = fractions(
            dict(zip(sums[0], drawn.swapaxes(0, 1), strict=True)), selective=selective
        )
        extras = [_Extra.among(times, rows, gains) for times in (tests, *won.values())]
        level, change = _draws(found, extras, np.r_[0, rng.standard_exponential(resamples)])
        rates.append(np.array(level)[:, :, [list(found).index(rate) for rate in _COMPARED]])
        counts.append(np.array([found[rate][1][0, 0] for rate in _COMPARED]))
        return _table({"method": list(won), "group": [name], "metric": list(found)}, level, change)

    tables, everyone = [], np.zeros(())
    for code, name in enumerate(cases.groups.names):
        own = totals[..., edges[code] : edges[code + 1]]
        own = own[..., own.any(axis=(0, 1))]  # a case that no split tested is not in the sample
        weights = rng.standard_exponential((resamples + 1, own.shape[-1]))
        weights[0] = 1  # the sample itself
        drawn = own @ weights.T
        tables.append(table(name, drawn, np.flatnonzero(group == code)))
        everyone = everyone + drawn

    by_rate, judged = np.transpose(rates, (3, 1, 0, 2, 4)), np.transpose(counts) >= least * splits
    for (metric, compare), rate, among in zip(_COMPARED.values(), by_rate, judged, strict=True):
        level = compare(Draws(*rate), among)
        names = [EVERYONE, *cases.groups.names][: len(level.value)]
        keys = {"group": names, "method": list(won), "metric": [metric]}
        tables.append(_table(keys, level, Draws(*[level.value - level.value[:, :1]] * 3)))
    return pd.concat([table(EVERYONE, everyone, np.arange(len(cases))), *tables], ignore_index=True)


def _draws(
    found: Mapping[str, tuple[Floats, Floats]], extras: list[_Extra], weight: Floats
) -> tuple[Draws, Draws]:
    """Each metric's level and its change, by method, metric and resample.

    `extras` has the one more case of the levels, then that of each method's change.
    """
    top, bottom = (np.stack(parts, axis=1) for parts in zip(*found.values(), strict=True))

    def widened(values: Floats, cases: list[_Extra], usual: Mapping[str, tuple[int, int]]) -> Draws:
        ends = np.array([[case.ends.get(name, usual[name]) for name in found] for case in cases])
        added = np.array([case.times for case in cases])[:, None, None] * weight
        share = divide(added, bottom + added)
        return Draws(values, *(values + share * (ends[..., [k]] - values) for k in (0, 1)))

    value, spans = divide(top, bottom), dict.fromkeys(found, (0, 1)) | _SPANS
    change = widened(value - value[:1], extras[1:], dict.fromkeys(found, (-1, 1)))
    return widened(value, extras[:1], spans), change


def _table(keys: dict[str, list[str]], level: Draws, change: Draws) -> pd.DataFrame:
    """The draws' first axes are those of `keys`."""
    table = pd.MultiIndex.from_product(list(keys.values()), names=list(keys)).to_frame(index=False)
    for (middle, low, high), draws in zip((LEVEL, CHANGE), (level, change), strict=True):
        table[middle] = draws.value[..., 0].ravel()
        table[low] = np.quantile(draws.low[..., 1:], 0.025, axis=-1).ravel()
        table[high] = np.quantile(draws.high[..., 1:], 0.975, axis=-1).ravel()
    return table
