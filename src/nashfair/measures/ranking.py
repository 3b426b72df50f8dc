"""How well a score tells good outcomes from bad, and how well it predicts their rates."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, divide, members
from nashfair.intervals import Interval, Z
from nashfair.measures.record import EVERYONE, Record
from nashfair.privacy import FEWEST_ROWS
from nashfair.rules.batch import Attribute

_TENTHS = 10
_FIGURES = ["gini", "gini_low", "gini_high", "ks", "predicted", "observed"]


class Forecast(NamedTuple):
    """What a score says of each case in a sample."""

    #: Of a good outcome.
    probability: Floats
    #: The score with its better side up. It tells apart cases that a calibration leaves tied.
    oriented: Floats


def gini(samples: Iterable[Record]) -> Interval:
    """Of their own score, as a mean over samples of one record: 0 for chance, and 1 at best."""
    pool = None
    for sample in samples:
        assert sample.batch
        assert sample.whole
        pool = pool or _Pool(sample.whole)
        pool.add(sample, Forecast(sample.batch.probability, sample.batch.oriented))
    assert pool
    return pool.gini(0)


class Quality:
    """One score on the cases with an outcome in samples of one record, for everyone and by group.

    Samples are added one by one, so that only one is in memory.
    """

    def __init__(self, whole: Record) -> None:
        self._everyone = _Pool(whole)
        self._pools = [(each, _Pool(whole, each)) for each in whole.attributes]

    def add(self, sample: Record, forecast: Forecast) -> None:
        for pool in (self._everyone, *(pool for _, pool in self._pools)):
            pool.add(sample, forecast)

    def figures(self, least: float) -> pd.DataFrame:
        """A group needs `least` cases a sample, and that many of each outcome for an interval."""
        everyone, rows = self._everyone.figures(0, 0), []
        for attribute, pool in self._pools:
            rows.append([attribute.name, EVERYONE, *everyone])
            for k, group in enumerate(attribute.groups):
                rows.append([attribute.name, group, *pool.figures(k, least)])
        return pd.DataFrame(rows, columns=["attribute", "group", *_FIGURES])

    def tenths(self, least: float) -> pd.DataFrame:
        """Each group's own, the safest first. A group or a tenth that can't be shown has no row.

        The tenths of a group that is nearly everyone would, beside everyone's, expose the rest.
        """
        everyone, people, rows = list(self._everyone.tenths(0)), self._everyone.people(0), []
        for attribute, pool in self._pools:
            rows += [(attribute.name, EVERYONE, *tenth) for tenth in everyone]
            for k, group in enumerate(attribute.groups):
                fewer = min(pool.people(k), people - pool.people(k))
                if pool.is_shown(k, least) and fewer >= _TENTHS * FEWEST_ROWS:
                    rows += [(attribute.name, group, *tenth) for tenth in pool.tenths(k)]
        return pd.DataFrame(rows, columns=["attribute", "group", "tenth", "predicted", "observed"])


class _Pool:
    """The sums over samples for each group of one attribute or, with none, for everyone."""

    def __init__(self, whole: Record, attribute: Attribute | None = None) -> None:
        self._whole, self._attribute = whole, attribute
        groups = len(attribute.groups) if attribute else 1
        self._group = attribute.of_cell[whole.cell] if attribute else np.zeros(len(whole), int)
        self._members = members(self._group, groups)
        self._hidden, self._samples = np.zeros(groups, dtype=bool), 0
        #: By group: the area and the KS statistic of each sample that has both outcomes.
        self._separations: list[list[tuple[float, float]]] = [[] for _ in range(groups)]
        #: By group: its bad and its good rows; and by tenth, its cases and their bad outcomes as
        #: predicted and as observed.
        self._outcomes, self._sums = np.zeros((groups, 2)), np.zeros((groups, 3, _TENTHS))
        #: By case: its influence on the areas, and a bit for each tenth that it has been in.
        self._influence, self._bits = np.zeros(len(whole)), np.zeros(len(whole), dtype=np.int16)

    def add(self, sample: Record, forecast: Forecast) -> None:
        assert sample.places is not None
        mass = np.ones(len(sample)) if sample.mass is None else sample.mass
        used = np.flatnonzero(sample.has_outcome & sample.counted & (mass > 0))
        self._samples += 1
        if self._attribute:
            self._hidden |= sample.hidden.groups[self._attribute.name][1:]
        for k, among in enumerate(members(self._group[sample.places[used]], len(self._members))):
            if not len(rows := used[among]):
                continue
            places, good, weight = sample.places[rows], sample.good[rows], mass[rows]
            level = np.unique(forecast.oriented[rows], return_inverse=True)[1]
            tenth, risk = _tenth(level, weight), 1 - forecast.probability[rows]
            self._bits[places] |= 1 << tenth
            self._sums[k] += [np.bincount(tenth, weight * x, _TENTHS) for x in (1, risk, ~good)]
            self._outcomes[k] += np.bincount(good, minlength=2)
            if good.any() and not good.all():
                area, ks, influence = _separation(level, good, weight)
                self._separations[k].append((area, ks))
                self._influence[places] += influence

    def people(self, group: int, tenths: Iterable[int] = range(_TENTHS)) -> int:
        """How many different people of the group have been in any of these tenths."""
        rows, bits = self._members[group], sum(1 << int(tenth) for tenth in tenths)
        return self._whole.people(rows[self._bits[rows] & bits > 0])

    def is_shown(self, group: int, least: float) -> bool:
        enough = self._outcomes[group].sum() >= least * self._samples
        return bool(enough and not self._hidden[group] and self.people(group) >= FEWEST_ROWS)

    def gini(self, group: int) -> Interval:
        """The interval is DeLong's, with each person's influence summed over the samples."""
        if not (areas := [area for area, _ in self._separations[group]]):
            return Interval(np.nan, np.nan, np.nan)
        rows, person = self._members[group], self._whole.person
        influence = self._influence[rows]
        if person is not None:
            unit = np.unique(person[rows], return_inverse=True)[1]
            influence = np.bincount(unit, influence).astype(float)
        area, half = float(np.mean(areas)), Z * float(np.linalg.norm(influence)) / len(areas)
        return Interval(2 * area - 1, max(2 * (area - half) - 1, -1), min(2 * (area + half) - 1, 1))

    def figures(self, group: int, least: float) -> list[float]:
        if not self.is_shown(group, least):
            return [np.nan] * len(_FIGURES)
        cases, *bad = self._sums[group].sum(axis=1)
        rates, rows = list(divide(bad, cases)), self._members[group]
        rows = rows[self._bits[rows] > 0]
        good = self._whole.good[rows]
        # Otherwise the figures would give away where in the order those few people stand.
        rarer = min(self._whole.people(rows[good]), self._whole.people(rows[~good]))
        if rarer < FEWEST_ROWS or not self._separations[group]:
            return [*[np.nan] * 4, *rates]
        estimate, low, high = self.gini(group)
        if self._outcomes[group].min() < least * self._samples:
            low = high = np.nan
        ks = float(np.mean([ks for _, ks in self._separations[group]]))
        return [estimate, low, high, ks, *rates]

    def tenths(self, group: int) -> Iterator[tuple[int, float, float]]:
        """Not those of a few people, nor the next smallest if the total would give them back."""
        cases, predicted, observed = self._sums[group]
        people = {tenth: self.people(group, [tenth]) for tenth in np.flatnonzero(cases).tolist()}
        left_out = [tenth for tenth in people if people[tenth] < FEWEST_ROWS]
        if 0 < self.people(group, left_out) < FEWEST_ROWS:
            left_out = sorted(people, key=people.__getitem__)[: len(left_out) + 1]
        for tenth in sorted(people.keys() - left_out):
            yield tenth + 1, predicted[tenth] / cases[tenth], observed[tenth] / cases[tenth]


def _tenth(level: Ints, weight: Floats) -> Ints:
    """From 0 for the safest. Equal scores stay together, in the tenth that has their middle."""
    mass = np.bincount(level, weight)
    safer = 1 - (mass.cumsum() - mass / 2) / mass.sum()
    return (_TENTHS * safer).round(9).astype(np.int16).clip(0, _TENTHS - 1)[level]


def _separation(level: Ints, good: Bools, weight: Floats) -> tuple[float, float, Floats]:
    """The chance that a good case outranks a bad one, KS, and each case's influence on the chance.

    `level` numbers the different scores, from the worst.
    """
    share = weight / np.where(good, weight @ good, weight @ ~good)
    goods, bads = (np.bincount(level, share * rows) for rows in (good, ~good))
    right = np.where(
        good, (bads.cumsum() - bads / 2)[level], 1 - (goods.cumsum() - goods / 2)[level]
    )
    area = float((share * good) @ right)
    return area, float(np.abs((bads - goods).cumsum()).max()), share * (right - area)
