"""Intervals for every method and group, and for each one's change from the baseline.

Test sets overlap, so what is resampled is the case, or the person, with all the splits that tested
it. Fitted rules are held fixed. Every metric is a ratio of sums, so a resample is one matrix
product.

A few cases that all went well say little of a rare large loss, and a plain bootstrap can't draw
one. So the cases get exponential weights, and each end of an interval has one more case, with the
worst or the best result that a case could have had. That is Gaffke's bound; for a rate it is
Clopper and Pearson's. With sampling weights, that case weighs Σw² / Σw, as one of Kish's effective
number of cases does.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, divide, take
from nashfair.measures import pairs, sums
from nashfair.measures.record import EVERYONE, Record
from nashfair.measures.sums import COUNTED_BY, Ledger, Tally, Worth, fractions
from nashfair.randomness import Stream, shuffled_rank
from nashfair.rules.batch import Attribute, Batch
from nashfair.welfare.stakes import Gains

#: A larger group is dealt at random into this many buckets, and the buckets are resampled.
_MOST_BUCKETS = 5_000
#: The most buckets of all groups together, which bounds memory if there are hundreds of groups.
_ALL_BUCKETS = 100_000
#: The most weights that are kept for the next bootstrap, rather than drawn again.
_KEPT_WEIGHTS = 12_000_000
#: What one case can add to a rate, if not 0 or 1. The last two are changes already.
_SPANS = {"combined_error": (0, 2), "newly_granted": (0, 0), "newly_refused": (0, 0)}

LEVEL, CHANGE = ["estimate", "ci_low", "ci_high"], ["change", "change_low", "change_high"]

#: An attribute and one of its groups.
_Group = tuple[str, str]
_EVERYONE = "", EVERYONE


class _Draws(NamedTuple):
    """A metric by resample, the sample itself first: as it is, and for each end of its interval."""

    value: Floats
    low: Floats
    high: Floats

    def interval(self) -> Floats:
        """A row for each value of the first axes, with the estimate and the two ends."""
        low, high = (
            np.quantile(end[..., 1:], q, axis=-1)
            for end, q in ((self.low, 0.025), (self.high, 0.975))
        )
        return np.column_stack([self.value[..., 0].ravel(), low.ravel(), high.ravel()])


class Resamples:
    """The weights of the cases in each resample, which all the intervals of a study share."""

    def __init__(
        self, cases: Record, tests: Ints, count: int, seed: int, buckets: int = _MOST_BUCKETS
    ) -> None:
        """`tests` counts the splits that test each case. A row is one case, with no count."""
        assert cases.count is None
        self.cases, self.tests, self._count, self._seed = cases, tests, count, seed
        self._most = min(buckets, _ALL_BUCKETS // cases.cells)
        self.bucket, self.edges, _ = self._dealt()
        #: A case that no split tested is not in the sample.
        self._used = np.bincount(self.bucket, tests, self.edges[-1]) > 0

    def __iter__(self) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Each intersection's buckets, their weights, and the one more case's; then everyone's."""
        small = self._used.sum() * self._count <= _KEPT_WEIGHTS
        return iter(self._kept) if small else self._drawn()

    @cached_property
    def _kept(self) -> list[tuple[Ints, Floats, Floats]]:
        return list(self._drawn())

    def _dealt(self) -> tuple[Ints, Ints, np.random.Generator]:
        rng, group = Stream.BOOTSTRAP.generator(self._seed), self.cases.cell
        most = self._most
        if (person := self.cases.person) is None:
            sizes, rank = np.bincount(group, minlength=self.cases.cells), shuffled_rank(group, rng)
        else:  # a person has the same place in each group that they are in
            sizes, rank = (
                np.full(self.cases.cells, person.max() + 1),
                rng.permutation(person.max() + 1)[person],
            )
        edges = np.r_[0, np.minimum(sizes, most).cumsum()]
        return edges[group] + rank % most, edges, rng

    def _drawn(self) -> Iterator[tuple[Ints, Floats, Floats]]:
        rng, by_person = self._dealt()[2], None
        if self.cases.person is not None:
            by_person = rng.standard_exponential((self._count + 1, self.edges[1]))
        for start, stop in (*zip(self.edges, self.edges[1:], strict=False), (0, 0)):
            buckets = start + np.flatnonzero(self._used[start:stop])
            if by_person is None:
                weights = rng.standard_exponential((self._count + 1, len(buckets)))
            else:
                weights = by_person[:, buckets - start]
            weights[0] = 1  # the sample itself
            yield buckets, weights, np.r_[0, rng.standard_exponential(self._count)]


class _AddedCase:
    """The one more case of each intersection, in a level or in a rule's change."""

    def __init__(self, times: Ints, cases: Record) -> None:
        """`times` counts each case's tests or, with a sign, the grants that it won or lost."""
        self._rows = np.flatnonzero(times)
        self._cell, cells = cases.cell[self._rows], cases.cells
        counts = np.abs(times[self._rows], dtype=float)
        if cases.weight is not None:
            counts *= cases.weight[self._rows]
        self._good, self._bad = _weight_by_outcome(cases)
        self._sign = np.sign(times[self._rows])
        together = counts
        if cases.person is not None:  # it is one more person, with all their rows
            own = np.unique(cases.person[self._rows] * cells + self._cell, return_inverse=True)[1]
            together = np.bincount(own, counts)[own]
        self._times = [np.bincount(self._cell, x, cells) for x in (counts * together, counts)]
        self._ends: dict[str, Floats] = {}

    def allow_for(self, name: str, gains: Gains, counted: Bools) -> None:
        ends = np.zeros((2, len(self._times[0])))
        for gain, weight in zip(gains, (self._good, self._bad), strict=True):
            values = weight * self._sign * take(gain, self._rows) * counted[self._rows]
            np.minimum.at(ends[0], self._cell, values)
            np.maximum.at(ends[1], self._cell, values)
        self._ends[name] = self._ends[f"expected_{name}"] = ends

    def weights(self, metrics: Iterable[str], cells: Bools) -> Floats:
        """In each metric: its sampling weight, times the number of splits that it counts in."""
        own = {"fnr": self._good, "fpr": self._bad}
        usual = divide(*(each[cells].sum() for each in self._times), empty=0)
        return usual * np.array([own.get(metric, 1) for metric in metrics])

    def ends(self, metric: str, cells: Bools, usual: tuple[int, int]) -> tuple[float, float]:
        """The least and the most that it adds to the metric's top."""
        if metric not in self._ends:
            return usual
        return self._ends[metric][0, cells].min(), self._ends[metric][1, cells].max()


def _weight_by_outcome(cases: Record) -> Floats:
    """What one more good case and one more bad case weigh, beside one of any outcome.

    They differ in an undersampled table. A rare outcome is drawn toward the usual weight.
    """
    if (weight := cases.weight) is None:
        return np.ones(2)
    weight = weight * weight.sum() / (weight @ weight)
    parts = (np.r_[1, weight[rows]] for rows in (cases.good, cases.bad))
    return np.array([own @ own / own.sum() for own in parts])


class _Totals(NamedTuple):
    """What some rules' decisions come to over all splits."""

    #: By rule, by the name of a sum, and by bucket.
    sums: Floats
    names: list[str]
    #: By rule, the number of splits that approve each case.
    grants: dict[str, Ints]
    #: Of the first rule, without weights, for the number of cases that each rate rests on.
    tally: Tally
    #: The last split's scores and stakes of all cases, and the cases that every split counts.
    batch: Batch | None
    counted: Bools


def bootstrap(
    resamples: Resamples,
    decided: Iterable[tuple[Record, Mapping[str, Bools]]],
    least: float = 0,
    against: Collection[str] = (),
    worth: Worth = sums.worth,
) -> dict[str, pd.DataFrame]:
    """Tables of intervals, by the rule that their changes are from.

    `decided` has each split's test rows with their decisions by rule. The first rule is the
    baseline, and its table has every group. The tables of the rules `against` have everyone alone.
    What rests on under `least` test rows a split has no interval, and is not compared.
    """
    totals = _totals(resamples, decided, worth)
    rules = list(totals.grants)
    tables, rates = _intervals(resamples, totals, [rules[0], *against], worth)
    parts = []
    for attribute in totals.tally.attributes:
        keys = [(attribute.name, group) for group in attribute.groups]
        compared = totals.tally.compared(attribute, least)
        rows = [tables[rules[0]][key] for key in (_EVERYONE, *keys)]
        rows += _between([rates[key] for key in keys], rules, attribute, compared)
        hidden = totals.tally.hidden[attribute.name][1:]
        parts.append(_withheld(pd.concat(rows, ignore_index=True), attribute, compared, hidden))
    everyone = {rule: by_group[_EVERYONE] for rule, by_group in tables.items()}
    return everyone | {rules[0]: pd.concat(parts, ignore_index=True)}


def _totals(
    resamples: Resamples, decided: Iterable[tuple[Record, Mapping[str, Bools]]], worth: Worth
) -> _Totals:
    total, tallies, counted = np.zeros(()), [], np.ones(len(resamples.cases), dtype=bool)
    grants: dict[str, Ints] = defaultdict(lambda: np.zeros_like(resamples.tests))
    for sample, granted in decided:
        is_all = len(sample) == len(resamples.cases)
        rows, whole = (slice(None), sample) if is_all else (sample.places, sample.whole or sample)
        ledger = Ledger(sample, next(iter(granted.values())), worth)
        total = total + ledger.sums(granted.values(), resamples.bucket[rows], resamples.edges[-1])
        tallies.append(ledger.counts())
        counted[rows] &= sample.counted
        for rule, each in granted.items():
            grants[rule][rows] += each
    return _Totals(total, ledger.names, grants, Tally.pooled(tallies), whole.batch, counted)


def _intervals(
    resamples: Resamples, totals: _Totals, references: Sequence[str], worth: Worth
) -> tuple[dict[str, dict[_Group, pd.DataFrame]], dict[_Group, dict[str, _Draws]]]:
    """By reference and group, the table of intervals. And by group, the draws of its rates."""
    cases, grants, rules = resamples.cases, totals.grants, list(totals.grants)
    tested = _AddedCase(resamples.tests, cases)
    changed = {
        k: [_AddedCase(each - grants[k], cases) for each in grants.values()] for k in references
    }
    for name, gains in worth(totals.batch) if totals.batch else ():
        for added in chain([tested], *changed.values()):
            added.allow_for(name, gains, totals.counted)

    tables: dict[str, dict[_Group, pd.DataFrame]] = {rule: {} for rule in references}
    rates = {}
    for key, cells, drawn, weight in _groups(resamples, totals.sums):
        named = dict(zip(totals.names, drawn.swapaxes(0, 1), strict=True))
        parts = fractions(named, selective=totals.tally.selective)
        top, bottom = (np.stack(each, axis=1) for each in zip(*parts.values(), strict=True))
        value, metrics = divide(top, bottom), list(parts)
        spans = {metric: _SPANS.get(metric, (0, 1)) for metric in metrics}
        level = _widened(value, bottom, [tested], spans, cells, weight)
        rates[key] = {
            k: _Draws(*(each[:, metrics.index(k)].copy() for each in level)) for k in COUNTED_BY
        }
        keys, ends = {"method": rules, "group": [key[1]], "metric": metrics}, level.interval()
        for reference in references if key == _EVERYONE else references[:1]:
            change, spans = value - value[rules.index(reference)], dict.fromkeys(metrics, (-1, 1))
            draws = _widened(change, bottom, changed[reference], spans, cells, weight)
            tables[reference][key] = _table(keys, ends, draws.interval())
    return tables, rates


def _groups(resamples: Resamples, totals: Floats) -> Iterator[tuple[_Group, Bools, Floats, Floats]]:
    """Each group as soon as its sums are whole, and everyone last, so that few are in memory.

    A group comes with its attribute's name, its intersections, its sums by rule, name and resample,
    and the weights of its one more case.
    """
    attributes, cells = resamples.cases.attributes, len(resamples.edges) - 1
    pending: dict[_Group, Floats] = defaultdict(lambda: np.zeros(()))
    for cell, (buckets, weights, extra) in enumerate(resamples):
        if cell == cells:
            yield _EVERYONE, np.ones(cells, dtype=bool), pending[_EVERYONE], extra
            return
        drawn = np.tensordot(totals[..., buckets], weights, (2, 1))
        pending[_EVERYONE] = pending[_EVERYONE] + drawn
        for name, groups, of_cell, _ in attributes:
            key, members = (name, groups[of_cell[cell]]), of_cell == of_cell[cell]
            pending[key] = pending[key] + drawn
            if not members[cell + 1 :].any():
                yield key, members, pending.pop(key), extra


def _widened(
    values: Floats,
    bottom: Floats,
    extras: Sequence[_AddedCase],
    spans: Mapping[str, tuple[int, int]],
    cells: Bools,
    weight: Floats,
) -> _Draws:
    """The `values` by rule, metric and resample, with each rule's one more case at either end."""
    ends = np.array([[extra.ends(k, cells, span) for k, span in spans.items()] for extra in extras])
    added = np.array([extra.weights(spans, cells) for extra in extras])[..., None] * weight
    share = divide(added, bottom + added)
    return _Draws(values, *(values + share * (ends[..., [k]] - values) for k in (0, 1)))


def _between(
    groups: Sequence[Mapping[str, _Draws]],
    rules: list[str],
    attribute: Attribute,
    compared: Mapping[str, Bools],
) -> Iterator[pd.DataFrame]:
    """The impact ratios, and the gaps in the two error rates."""
    for rate, metric in (
        ("selection_rate", "impact_ratio"),
        ("fpr", "fpr_gap"),
        ("fnr", "fnr_gap"),
    ):
        rates = _Draws(*np.stack([group[rate] for group in groups], axis=1))
        among, ratio = compared[rate], metric == "impact_ratio"
        level = _ratios(rates, among, attribute.unknown) if ratio else _gap(rates, among)
        names = [EVERYONE, *attribute.groups][: len(level.value)]
        change = _Draws(*[level.value - level.value[:, :1]] * 3)
        keys = {"group": names, "method": rules, "metric": [metric]}
        ends = level.interval().reshape(len(names), len(rules), 3)
        if among.sum() > 2:  # the worst pair is then chosen, and partly by chance
            by_rule = rates.interval().reshape(len(among), len(rules), 3)[among].transpose(1, 2, 0)
            if ratio:
                highs = np.transpose([pairs.highest_ratios(each) for each in by_rule])
                ends[np.r_[True, among], :, 2] = np.vstack([highs.min(axis=0), highs])
            else:
                ends[0, :, 1] = [pairs.lowest_gap(each) for each in by_rule]
            ends[np.isnan(ends[..., 0])] = np.nan
        yield _table(keys, ends.reshape(-1, 3), change.interval())


def _ratios(rate: _Draws, compared: Bools, unknown: Bools) -> _Draws:
    """Each end sets a group's rate at one extreme against the highest at the other."""
    ends = []
    for own, other in ((rate.low, rate.high), (rate.high, rate.low)):
        highest = np.fmax.reduce(other[compared], initial=np.nan)
        ratios = np.where(other == highest, 1, divide(own, highest))
        ratios[compared] = np.minimum(ratios[compared], 1)
        ends.append(
            np.concatenate([np.fmin.reduce(ratios[compared], initial=np.nan)[None], ratios])
        )
    value = sums.impact_ratios(rate.value, compared, unknown)
    return _Draws(value, *(end + 0 * value for end in ends))


def _gap(rate: _Draws, compared: Bools) -> _Draws:
    low, high = (each[compared] if compared.sum() > 1 else each * np.nan for each in rate[1:])
    ends = np.maximum(low.max(0) - high.min(0), 0), high.max(0) - low.min(0)
    return _Draws(*(each[None] for each in (sums.gap(rate.value, compared), *ends)))


def _table(keys: dict[str, list[str]], level: Floats, change: Floats) -> pd.DataFrame:
    """The intervals' rows run through every combination of the `keys`."""
    grids = np.meshgrid(*(np.array(each, dtype=object) for each in keys.values()), indexing="ij")
    columns = {name: grid.ravel() for name, grid in zip(keys, grids, strict=True)}
    return pd.DataFrame(columns | dict(zip(LEVEL + CHANGE, np.c_[level, change].T, strict=True)))


def _withheld(
    table: pd.DataFrame, attribute: Attribute, compared: Mapping[str, Bools], hidden: Bools
) -> pd.DataFrame:
    """Without the intervals that rest on too few cases, or the figures that would expose one."""
    groups = np.array(attribute.groups)
    for rate, among in compared.items():
        if len(small := groups[~among & ~attribute.unknown]):
            few = (table["metric"] == rate) | (rate == "selection_rate")
            table.loc[few & table["group"].isin(small), [*LEVEL[1:], *CHANGE[1:]]] = np.nan
    if len(tiny := groups[hidden]):
        exposed = table["group"].isin(tiny) & ~table["metric"].isin(sums.OF_DECISIONS)
        table.loc[exposed, LEVEL + CHANGE] = np.nan
    return table.assign(attribute=attribute.name)


def spanned(middle: pd.DataFrame, ends: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The estimates of the middle, each with an interval over those of both ends."""
    columns = {}
    for estimate, low, high in (LEVEL, CHANGE):
        columns[low] = np.min([middle[estimate], *(end[low] for end in ends)], axis=0)
        columns[high] = np.max([middle[estimate], *(end[high] for end in ends)], axis=0)
    return middle.assign(**columns)
