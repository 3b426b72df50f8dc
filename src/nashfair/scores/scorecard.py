"""A scorecard: boosted trees of one input each, which add up to a table of steps an input."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, take_any
from nashfair.errors import InputError, suggestion
from nashfair.privacy import coarse, run_starts
from nashfair.scores.features import SHOWN, Encoding, Number
from nashfair.scores.models import rounded
from nashfair.scores.points import Additive
from nashfair.scores.scorer import Learner

Direction = Literal["increasing", "decreasing", "free"]

#: The most bins of a number, and the most categories that scikit-learn's trees tell apart.
_MOST_BINS, _MOST_CATEGORIES = 100, 255
#: Trees for each root of the number of rows, since more rows support more steps.
_TREES, _MOST_TREES = 3, 500
_LEAVES = 3
_SIGNS = {"increasing": 1, "decreasing": -1, "free": 0}


@dataclass(frozen=True, eq=False)
class Steps:
    """An input's table. A category has no `edges`, and points for each of its levels."""

    #: The value at which each step but the first begins.
    edges: Floats
    #: For each step, and then for each code.
    points: Floats


@dataclass(frozen=True, eq=False)
class ScorecardMargin(Additive):
    encoding: Encoding
    tables: dict[str, Steps]
    intercept: float

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.tables)

    def points(self, inputs: pd.DataFrame) -> Floats:
        points = np.empty((len(inputs), len(self.tables)), order="F")
        for place, (name, table) in enumerate(self.tables.items()):
            line = _lines(self.encoding, name, table.edges, inputs[name])
            points[:, place] = np.r_[table.points, 0][line]
        return points

    def score(self, points: Floats) -> Floats:
        return rounded(points.sum(axis=1) + self.intercept)

    def without(self, names: Collection[str]) -> Self:
        tables = {name: table for name, table in self.tables.items() if name not in names}
        return replace(self, encoding=self.encoding.without(names), tables=tables)

    def table(self) -> pd.DataFrame:
        """A row for each step of a number, `from` one value to `below` another, or for a level."""
        rows: list[dict[str, object]] = []
        for name, table in self.tables.items():
            if number := self.encoding.numbers.get(name):
                ends = pairwise([np.nan, *table.edges, np.nan])
                lines: list[dict[str, object]] = [
                    {"from": low, "below": high} for low, high in ends
                ]
                lines += [{"level": f"{code:.12g}"} for code in number.codes]
            else:
                lines = [{"level": SHOWN.get(k, k)} for k in self.encoding.categories[name]]
            pairs = zip(lines, table.points, strict=True)
            rows += [{"input": name, **line, "points": points} for line, points in pairs]
        return pd.DataFrame(rows, columns=["input", "from", "below", "level", "points"])


@dataclass(frozen=True)
class Scorecard(Learner):
    """Its margin is the log odds."""

    #: How a number's points may move as it rises, if not only as its rank correlation says.
    monotone: dict[str, Direction] = field(default_factory=dict)

    def fit(
        self, inputs: pd.DataFrame, good: Bools, weight: Floats | None = None
    ) -> ScorecardMargin:
        encoding = Encoding.fit(inputs, weight)
        self._require_numbers(encoding)
        inputs = encoding.blended(inputs)
        edges: dict[str, Floats] = dict.fromkeys(encoding.widths, np.zeros(0))
        lines, columns, signs = {}, [], {name: _SIGNS[way] for name, way in self.monotone.items()}
        for name in edges:
            if number := encoding.numbers.get(name):
                values = inputs[name].to_numpy(float)
                edges[name] = _edges(number, values)
                if name not in signs:
                    signs[name] = _trend(number, values, good, weight)
            lines[name] = _lines(encoding, name, edges[name], inputs[name])
            columns += self._columns(name, encoding, edges[name], lines[name], signs.get(name))

        intercept, points = _boosted(columns, lines, good, weight)
        tables = {}
        for name, own in points.items():
            mean = float(np.average(own[lines[name]], weights=weight))
            intercept += mean
            tables[name] = _joined(edges[name], own[:-1] - mean)
        return ScorecardMargin(encoding, tables, intercept)

    def _require_numbers(self, encoding: Encoding) -> None:
        for name in self.monotone.keys() - encoding.numbers.keys():
            if name in encoding.categories:
                raise InputError(
                    f"`monotone` names {name!r}, whose categories have no order. Remove it from "
                    "`monotone`, or make a number of it under `columns`."
                )
            hint = suggestion(name, encoding.numbers)
            raise InputError(f"`monotone` names {name!r}, which is not among `features`. {hint}")

    def _columns(
        self, name: str, encoding: Encoding, edges: Floats, line: Ints, sign: int | None
    ) -> "list[_Column]":
        if name in encoding.categories:
            rows = np.bincount(line[line >= 0], minlength=len(encoding.categories[name]))
            place = np.argsort(np.argsort(-rows, kind="stable"))
            return [_Column(name, np.r_[np.minimum(place, _MOST_CATEGORIES - 1), np.nan], None)]
        number, bins = encoding.numbers[name], np.arange(len(edges) + 1)
        middle = np.searchsorted(edges, number.median, side="right")
        amount = np.r_[bins, [middle] * len(number.codes), np.nan]
        code = np.r_[0 * bins, 1 + np.arange(len(number.codes)), np.nan]
        return [_Column(name, amount, sign), *[_Column(name, code, None)] * bool(number.codes)]


class _Column(NamedTuple):
    """What the trees see of an input. A number with codes has one column for them."""

    name: str
    #: For each line of the input's table, and last for a label that has none.
    values: Floats
    #: The direction that a number is held to, 0 if it is free, and None for categories.
    sign: int | None


def _boosted(
    columns: list[_Column], lines: dict[str, Ints], good: Bools, weight: Floats | None
) -> tuple[float, dict[str, Floats]]:
    """The log odds of one case, and what each line of each input's table changes in them."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    matrix = np.column_stack([column.values[lines[column.name]] for column in columns])
    cases = len(good) if weight is None else weight.sum()
    trees = HistGradientBoostingClassifier(
        max_iter=min(round(_TREES * np.sqrt(cases)), _MOST_TREES),
        max_leaf_nodes=_LEAVES,
        interaction_cst="no_interactions",
        categorical_features=[column.sign is None for column in columns],
        monotonic_cst=[column.sign or 0 for column in columns],
        early_stopping=False,
        random_state=0,
    )
    points: dict[str, Floats] = {}
    with threadpool_limits(1):  # splits already run side by side
        first = float(trees.fit(matrix, good, weight).decision_function(matrix[:1])[0])
        for place, column in enumerate(columns):
            varied = matrix[:1].repeat(len(column.values), axis=0)
            varied[:, place] = column.values
            change = trees.decision_function(varied) - first
            points[column.name] = points.get(column.name, 0) + change
    return first, points


def _trend(number: Number, values: Floats, good: Bools, weight: Floats | None) -> int:
    """The sign of the amounts' rank correlation with the good outcome, and 1 if there is none."""
    amounts = ~np.isnan(values) & ~np.isin(values, number.codes)
    level, weight = np.unique(values[amounts], return_inverse=True)[1], take_any(weight, amounts)
    cases = np.bincount(level, weight)
    goods = np.bincount(level, good[amounts] * (1 if weight is None else weight))
    from_middle = cases.cumsum() - cases / 2 - cases.sum() / 2
    return -1 if goods @ from_middle < 0 else 1


def _edges(number: Number, values: Floats) -> Floats:
    """Round numbers with some rows between them, so that none is one row's value."""
    starts = run_starts(number.filled(values[~np.isin(values, number.codes)]))
    starts = starts[:: -(-len(starts) // _MOST_BINS)]
    pairs = zip(starts[1:], np.diff(starts), strict=True)
    return np.array([coarse(start, width, np.floor) for start, width in pairs], dtype=float)


def _lines(encoding: Encoding, name: str, edges: Floats, column: pd.Series) -> Ints:
    """Each case's line in the input's table, or -1 for a label that has none."""
    if name in encoding.categories:
        return encoding.levels(name, column)
    number, values = encoding.numbers[name], column.to_numpy(float)
    code, step = number.coded(values), np.searchsorted(edges, number.filled(values), side="right")
    return np.where(code, len(edges) + code, step)


def _joined(edges: Floats, points: Floats) -> Steps:
    """Neighbouring bins with the same points are one step."""
    points = points.round(6)
    differs = np.diff(points[: len(edges) + 1]) != 0
    return Steps(edges[differs], np.delete(points, 1 + np.flatnonzero(~differs)))
