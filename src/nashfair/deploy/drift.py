"""What the training rows were like, to tell when new cases are not like them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints
from nashfair.cases.reader import TableReader
from nashfair.errors import counted
from nashfair.messages import Message, warning
from nashfair.privacy import FEWEST_ROWS
from nashfair.scores.features import Encoding
from nashfair.tables.table import Table
from nashfair.tables.text import name_among

#: Shares that differ by this much, beyond what chance explains, are far apart.
_FAR_SCORES, _FAR_RATE = 0.15, 0.05
#: The usual readings of the population stability index.
MODERATE_SHIFT, MAJOR_SHIFT = 0.1, 0.25
DRIFTING = ("moderate", "major")
#: A decile with this share of the rows is a common value.
_COMMON = 0.05
#: The score's name among those of the inputs.
SCORE = "score"


class Binnable(NamedTuple):
    """A column as numbers. A category is its level, and one that has none is NaN."""

    name: str
    values: Floats
    #: Empty for a column of numbers.
    labels: Sequence[str] = ()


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

    @classmethod
    def of(cls, column: Binnable, share: Floats) -> "Bins":
        """Deciles, with a bin of its own for each value that is common, or else categories."""
        values, known = column.values, ~np.isnan(column.values)
        edges = np.arange(len(column.labels) - 1.0)
        if not column.labels and known.sum() >= FEWEST_ROWS:
            edges = np.unique(_deciles(values[known], share[known])[1:-1])
            common = [k for k in edges if (values == k).sum() >= FEWEST_ROWS]
            common = [k for k in common if share[values == k].sum() >= _COMMON]
            edges = np.union1d(edges, np.nextafter(common, -np.inf))
        return cls(edges, np.bincount(_places(values, edges), share, len(edges) + 2).astype(float))

    def places(self, values: Floats) -> Ints:
        return _places(values, self.edges)

    def shift(self, counts: Floats, rows: int, alarms: float) -> Shift:
        """From the `rows` training rows, to `counts` that add up to an effective number of cases.

        Half a case in each bin keeps the index finite. `alarms` is its share of the false alarms.
        """
        from scipy.special import chdtri

        both = np.array([self.shares * rows, counts])
        both = both[:, both.any(axis=0)] + 0.5
        before, after = both / both.sum(axis=1, keepdims=True)
        index = float((after - before) @ np.log(after / before))
        usual, most = chdtri(max(len(after) - 1, 1), [0.05, alarms])
        # Chance is ruled out by the G-test, since with small bins the index has a heavier tail.
        alike = np.outer(both.sum(axis=1), both.sum(axis=0)) / both.sum()
        is_clear = 2 * (both * np.log(both / alike)).sum() > most
        grade = "major" if index >= MAJOR_SHIFT else "moderate"
        status = "stable" if index < MODERATE_SHIFT else grade if is_clear else "unclear"
        return Shift(index, float(usual * (1 / rows + 1 / counts.sum())), status)

    def restored(self, column: Binnable, weight: Floats) -> Floats:
        """The values in the same order, but spread over the bins as the training rows were."""
        values, order = column.values, np.argsort(column.values, kind="stable")
        rank = np.empty(len(values))
        rank[order] = (weight[order].cumsum() - weight[order] / 2) / weight.sum()
        now, then = self.places(values), np.searchsorted(self.shares.cumsum()[:-1], rank)
        edges = self.edges if len(self.edges) else np.zeros(1)
        typical = np.r_[edges[0], (edges[1:] + edges[:-1]) / 2, np.nextafter(edges[-1], np.inf)]
        if column.labels:
            typical = np.arange(len(typical), dtype=float)
        typical = np.r_[typical[: len(self.edges) + 1], np.nan]
        for place in np.unique(now):
            typical[place] = np.quantile(values[now == place], 0.5, method="lower")
        return np.where(now == then, values, typical[then])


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
    #: Of the score. An older rule has just its deciles.
    score: Bins | None = None
    #: Of the columns of the utilities, requirements and groups, with the labels of those that have.
    others: dict[str, Bins] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, score: Floats, chance: Floats, weight: Floats, inputs: Iterable[Binnable]
    ) -> "Seen":
        share = weight / weight.sum()
        scores, rows = _deciles(score, share), round(1 / float(share @ share))
        below, own = _at_or_below(score, scores, share), Bins.of(Binnable(SCORE, score), share)
        bins = {column.name: Bins.of(column, share) for column in inputs}
        return cls(rows, float(chance @ share), scores, below, bins, own)

    def with_others(self, reader: TableReader, training: Table, weight: Floats) -> "Seen":
        """With the other columns that the rule reads, and those of the groups."""
        names, groups = unscored_columns(reader), reader.columns.groups
        numbers = [name for name, form in reader.source.formats.items() if form.kind == "number"]
        labelled = [name for name in names if name in groups or name not in numbers]
        columns = other_columns(training, names, labelled)
        encoding, share = Encoding.fit(columns[labelled]), weight / weight.sum()
        others = {column.name: Bins.of(column, share) for column in binnable(columns, encoding)}
        return replace(self, others=others, labels=encoding.categories)

    @property
    def score_bins(self) -> Bins:
        edges, first = np.unique(self.scores[1:-1], return_index=True)
        return self.score or Bins(edges, np.diff([0, *self.shares[1:-1][first], 1, 1]))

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
                f"The rule approves {granted.mean():.1%} of these cases, and {self.grant_rate:.1%} "
                "of the training rows, so what the study found may not hold here."
            )


def unscored_columns(reader: TableReader) -> list[str]:
    """Those of the utilities, the requirements and the groups, unless they are inputs."""
    groups, named = reader.columns.groups, {*reader.utilities.wanted, *reader.requirements.wanted}
    read = (k for k in sorted(reader.source.formats) if name_among(k, named))
    names = (*(name for name in read if not name_among(name, groups)), *groups)
    return [name for name in names if not name_among(name, reader.columns.inputs)]


def other_columns(table: Table, names: Iterable[str], labelled: Collection[str]) -> pd.DataFrame:
    """As they are, since only a model's inputs are checked and filled in."""
    columns: dict[str, Any] = {}
    for name in names:
        if name in labelled:
            codes, keys, _ = table.labels(name)
            columns[name] = pd.Categorical(keys)[codes]
        else:
            values = table.numbers(name, finite=False)
            columns[name] = np.where(np.isinf(values), np.nan, values)
    return pd.DataFrame(columns, copy=False)


def binnable(inputs: pd.DataFrame, encoding: Encoding) -> Iterator[Binnable]:
    for name in map(str, inputs):
        if known := encoding.categories.get(name):
            level = encoding.levels(name, inputs[name])
            yield Binnable(name, np.where(level < 0, np.nan, level), known)
        elif pd.api.types.is_numeric_dtype(inputs[name]):
            yield Binnable(name, inputs[name].to_numpy(float))


def _deciles(values: Floats, weight: Floats) -> Floats:
    """With both ends. Each is the mean of a few neighbours, since a quantile is one row's value."""
    order, few = np.argsort(values), min(FEWEST_ROWS, len(values))
    below = weight[order].cumsum()
    ranks = np.interp(np.linspace(below[0], below[-1], 11), below, np.linspace(0, 1, len(values)))
    runs = values[
        order[(ranks * (len(values) - few)).round().astype(int)[:, None] + np.arange(few)]
    ]
    return runs[:, 0] + (runs - runs[:, :1]).mean(axis=1)


def _places(values: Floats, edges: Floats) -> Ints:
    place = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    return place.astype(np.min_scalar_type(len(edges) + 1))


def _at_or_below(score: Floats, levels: Floats, weight: Floats | None = None) -> Floats:
    return np.array([np.average(score <= level, weights=weight) for level in levels])
