"""What the training rows were like, to tell when new cases are not like them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats
from nashfair.errors import counted
from nashfair.messages import Message, warning
from nashfair.privacy import FEWEST_ROWS
from nashfair.scores.features import Encoding

#: Shares that differ by this much, beyond what chance explains, are far apart.
_FAR_SCORES, _FAR_RATE = 0.15, 0.05
#: The usual readings of the population stability index.
MODERATE_SHIFT, MAJOR_SHIFT = 0.1, 0.25
#: The score's name among those of the inputs.
SCORE = "score"


class Binnable(NamedTuple):
    """An input as numbers. A category is its level, and one that has none is NaN."""

    name: str
    values: Floats
    #: 0 for an input that is a number.
    levels: int


class Shift(NamedTuple):
    #: The population stability index, and what chance alone stays under 95 times in 100.
    estimate: float
    chance: float
    status: str


@dataclass(frozen=True, eq=False)
class Bins:
    """A column's shares of the training rows: up to each edge, past the last, and with no value."""

    edges: Floats
    shares: Floats

    def shift(self, values: Floats, weight: Floats | None, rows: int) -> Shift:
        """From the `rows` training rows. Half a case in each bin keeps the index finite."""
        from scipy.special import chdtri

        size = len(values) if weight is None else weight.sum() ** 2 / (weight @ weight)
        counts = _counts(values, self.edges, weight)
        counts = np.array([self.shares * rows, counts * (size / counts.sum())])
        counts = counts[:, counts.any(axis=0)] + 0.5
        before, after = counts / counts.sum(axis=1, keepdims=True)
        index = float((after - before) @ np.log(after / before))
        chance = float(chdtri(max(len(after) - 1, 1), 0.05)) * (1 / rows + 1 / size)
        grade = "major" if index >= MAJOR_SHIFT else "moderate"
        status = "stable" if index < MODERATE_SHIFT else "unclear" if index <= chance else grade
        return Shift(index, chance, status)


@dataclass(frozen=True, eq=False)
class Seen:
    #: With weights, Kish's effective number.
    rows: int
    grant_rate: float
    #: The scores' low end, deciles and high end, with the share of rows at or below each.
    scores: Floats
    shares: Floats
    #: Of each input, unless the score is the only one.
    inputs: dict[str, Bins] = field(default_factory=dict)

    @classmethod
    def of(
        cls, score: Floats, chance: Floats, weight: Floats, inputs: Iterable[Binnable]
    ) -> "Seen":
        bins, share = {}, weight / weight.sum()
        for name, values, levels in inputs:
            known, edges = ~np.isnan(values), np.arange(levels - 1.0)
            if not levels and known.sum() >= FEWEST_ROWS:
                edges = np.unique(_deciles(values[known], share[known])[1:-1])
            bins[name] = Bins(edges, _counts(values, edges, share))
        scores, rows = _deciles(score, share), round(1 / float(share @ share))
        return cls(rows, float(chance @ share), scores, _at_or_below(score, scores, share), bins)

    @property
    def score_bins(self) -> Bins:
        edges, first = np.unique(self.scores[1:-1], return_index=True)
        return Bins(edges, np.diff([0, *self.shares[1:-1][first], 1, 1]))

    def warnings(self, score: Floats, granted: Bools) -> Iterator[Message]:
        (low, high), middle = self.scores[[0, -1]], self.scores[5]
        noise = np.sqrt(1 / len(score) + 1 / self.rows)
        if (outside := (np.abs(score - (low + high) / 2) > high - low).sum()) > 0:
            yield warning(
                f"The score of {counted(int(outside), 'case')} is far outside the training rows' "
                f"range, {low:.4g} to {high:.4g}. Check the units."
            )
        elif (
            np.abs(_at_or_below(score, self.scores) - self.shares).max() > _FAR_SCORES + 1.4 * noise
        ):
            yield warning(
                f"These scores are far from the training rows': their median is "
                f"{np.median(score):.4g}, against {middle:.4g}. Check the units, or fit anew."
            )
        spread = np.sqrt(max(self.grant_rate * (1 - self.grant_rate), 1 / len(score)))
        if abs(granted.mean() - self.grant_rate) > _FAR_RATE + 3 * spread * noise:
            yield warning(
                f"The rule grants {granted.mean():.1%} of these cases, and {self.grant_rate:.1%} "
                "of the training rows, so what the study found may not hold here."
            )


def binnable(inputs: pd.DataFrame, encoding: Encoding) -> Iterator[Binnable]:
    for name in map(str, inputs):
        if known := encoding.categories.get(name):
            level = encoding.levels(name, inputs[name])
            yield Binnable(name, np.where(level < 0, np.nan, level), len(known))
        elif pd.api.types.is_numeric_dtype(inputs[name]):
            yield Binnable(name, inputs[name].to_numpy(float), 0)


def _deciles(values: Floats, weight: Floats) -> Floats:
    """With both ends. Each is the mean of a few neighbours, since a quantile is one row's value."""
    order, few = np.argsort(values), min(FEWEST_ROWS, len(values))
    below = weight[order].cumsum()
    ranks = np.interp(np.linspace(below[0], below[-1], 11), below, np.linspace(0, 1, len(values)))
    runs = values[
        order[(ranks * (len(values) - few)).round().astype(int)[:, None] + np.arange(few)]
    ]
    return runs[:, 0] + (runs - runs[:, :1]).mean(axis=1)


def _counts(values: Floats, edges: Floats, weight: Floats | None = None) -> Floats:
    place = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    return np.bincount(place, weight, len(edges) + 2).astype(float)


def _at_or_below(score: Floats, levels: Floats, weight: Floats | None = None) -> Floats:
    return np.array([np.average(score <= level, weights=weight) for level in levels])
