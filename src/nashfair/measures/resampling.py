"""Intervals for every method and group, and for each one's change from the baseline.

Test sets overlap, so what is resampled is the case, with all the splits that tested it. Fitted
rules are held fixed. Every metric is a ratio of sums, so a resample is one matrix product.

A few cases that all went well say little of a rare large loss, and a plain bootstrap can't draw
one. So the cases get exponential weights, and each end of an interval has one more case, with the
worst or the best result that a case could have had. That is Gaffke's bound; for a rate it is
Clopper and Pearson's.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, divide, take
from nashfair.cases.cases import Cases
from nashfair.cases.labels import EVERYONE
from nashfair.measures.parity import Resampled, gap_draws, impact_draws
from nashfair.measures.sums import Ledger, Worth, fractions, worth
from nashfair.randomness import Stream
from nashfair.study.drawing import shuffled_rank
from nashfair.study.split import Split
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


class _Extra:
    """The one more case of everyone and then of each group, in a level or in a method's change."""

    def __init__(self, times: Ints, cases: Cases) -> None:
        """`times` counts each case's tests or, with a sign, the grants that it won or lost."""
        self._rows = np.flatnonzero(times)
        self._group, self._size = cases.groups.codes[self._rows], len(cases.groups.names)
        counts = times[self._rows].astype(float)
        self._sign = np.sign(counts)
        top, bottom = (np.bincount(self._group, x, self._size) for x in (counts**2, abs(counts)))
        #: How many splits it counts in.
        self.times = divide(np.r_[top.sum(), top], np.r_[bottom.sum(), bottom], empty=0)
        #: The least and the most that it adds to a metric's top.
        self.ends: dict[str, Floats] = {}

    def allow_for(self, name: str, gains: Gains) -> None:
        ends = np.zeros((2, self._size))
        for gain in gains:
            values = self._sign * take(gain, self._rows)
            np.minimum.at(ends[0], self._group, values)
            np.maximum.at(ends[1], self._group, values)
        everyone = [ends[0].min(), ends[1].max()]
        self.ends[name] = self.ends[f"expected_{name}"] = np.vstack([everyone, ends.T])


def bootstrap(
    cases: Cases,
    decided: Iterable[tuple[Split, Mapping[str, Bools]]],
    resamples: int,
    seed: int,
    least: float = 0,
    worth: Worth = worth,
) -> pd.DataFrame:
    """`decided` has each split's decisions on its test rows by method, the baseline first.

    What rests on under `least` test rows a split has no interval, and is not compared.
    """
    rng, group = Stream.BOOTSTRAP.generator(seed), cases.groups.codes
    most = min(_MOST_BUCKETS, _ALL_BUCKETS // len(cases.groups.names))
    edges = np.r_[0, np.minimum(np.bincount(group), most).cumsum()]
    bucket = edges[group] + shuffled_rank(group, rng) % most

    totals, selective, tests = np.zeros(()), False, np.zeros(len(cases), dtype=np.int32)
    won: dict[str, Ints] = {}
    splits = 0
    for split, granted in decided:
        baseline = next(iter(granted.values()))
        ledger, splits = Ledger(split, baseline, worth), splits + 1
        totals = totals + ledger.sums(granted.values(), bucket[split.test], edges[-1])
        selective |= split.selective
        tests += split.test
        for name, each in granted.items():
            won.setdefault(name, np.zeros_like(tests))[split.test] += each.view(np.int8) - baseline
    sums = ledger.names
    del ledger
    extras = [_Extra(times, cases) for times in (tests, *won.values())]
    for name, gains in worth(split.batch):
        for extra in extras:
            extra.allow_for(name, gains)

    rates: list[Floats] = []
    counts: list[Floats] = []

    def table(place: int, drawn: Floats) -> pd.DataFrame:
        found = fractions(dict(zip(sums, drawn.swapaxes(0, 1), strict=True)), selective=selective)
        level, change = _draws(found, extras, place, np.r_[0, rng.standard_exponential(resamples)])
        rates.append(np.array(level)[:, :, [list(found).index(rate) for rate in _COMPARED]])
        counts.append(np.array([found[rate][1][0, 0] for rate in _COMPARED]))
        keys = {"method": list(won), "group": [names[place]], "metric": list(found)}
        return _table(keys, level, change)

    names, tables, everyone = [EVERYONE, *cases.groups.names], [], np.zeros(())
    for code in range(len(cases.groups.names)):
        own = totals[..., edges[code] : edges[code + 1]]
        own = own[..., own.any(axis=(0, 1))]  # a case that no split tested is not in the sample
        weights = rng.standard_exponential((resamples + 1, own.shape[-1]))
        weights[0] = 1  # the sample itself
        drawn = own @ weights.T
        tables.append(table(code + 1, drawn))
        everyone = everyone + drawn

    by_rate, judged = np.transpose(rates, (3, 1, 0, 2, 4)), np.transpose(counts) >= least * splits
    for (metric, compare), rate, among in zip(_COMPARED.values(), by_rate, judged, strict=True):
        level = compare(Resampled(*rate), among)
        keys = {"group": names[: len(level.value)], "method": list(won), "metric": [metric]}
        tables.append(_table(keys, level, Resampled(*[level.value - level.value[:, :1]] * 3)))
    found = pd.concat([table(0, everyone), *tables], ignore_index=True)
    for rate, among in zip(_COMPARED, judged, strict=True):
        few = found["group"].isin(np.array(cases.groups.names)[~among])
        few &= (found["metric"] == rate) | (rate == "selection_rate")
        found.loc[few, [*LEVEL[1:], *CHANGE[1:]]] = np.nan
    return found


def _draws(
    found: Mapping[str, tuple[Floats, Floats]], extras: list[_Extra], place: int, weight: Floats
) -> tuple[Resampled, Resampled]:
    """Each metric's level and its change, by method, metric and resample.

    `extras` has the one more case of the levels, then that of each method's change.
    """
    top, bottom = (np.stack(parts, axis=1) for parts in zip(*found.values(), strict=True))

    def widened(
        values: Floats, cases: list[_Extra], usual: Mapping[str, tuple[int, int]]
    ) -> Resampled:
        ends = np.array(
            [
                [case.ends[name][place] if name in case.ends else usual[name] for name in found]
                for case in cases
            ]
        )
        added = np.array([case.times[place] for case in cases])[:, None, None] * weight
        share = divide(added, bottom + added)
        return Resampled(values, *(values + share * (ends[..., [k]] - values) for k in (0, 1)))

    value, spans = divide(top, bottom), dict.fromkeys(found, (0, 1)) | _SPANS
    change = widened(value - value[:1], extras[1:], dict.fromkeys(found, (-1, 1)))
    return widened(value, extras[:1], spans), change


def _table(keys: dict[str, list[str]], level: Resampled, change: Resampled) -> pd.DataFrame:
    """The draws' first axes are those of `keys`."""
    table = pd.MultiIndex.from_product(list(keys.values()), names=list(keys)).to_frame(index=False)
    for (middle, low, high), draws in zip((LEVEL, CHANGE), (level, change), strict=True):
        table[middle] = draws.value[..., 0].ravel()
        table[low] = np.quantile(draws.low[..., 1:], 0.025, axis=-1).ravel()
        table[high] = np.quantile(draws.high[..., 1:], 0.975, axis=-1).ravel()
    return table
