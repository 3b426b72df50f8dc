"""Why a case was refused: the factors in which it falls furthest short of those only just granted.

A factor's shortfall is the rise in the case's merit if that factor alone were typical of them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nashfair.arrays import BLOCK, Bools, Floats, Ints, blocks
from nashfair.cases.reader import TableReader
from nashfair.privacy import FEWEST_ROWS, coarse
from nashfair.rules.batch import Batch
from nashfair.rules.rule import NO_CAPACITY, Rule
from nashfair.scores.points import Additive
from nashfair.scores.scorer import Scorer
from nashfair.tables.expressions import Evaluator
from nashfair.tables.table import Table
from nashfair.tables.text import fold, name_among

MOST_REASONS = 4
LOST_LOT = "lost a random draw"
#: The one factor of a model whose inputs can't be told apart.
_WHOLE_SCORE = "the score"
#: The share of the grants, nearest the bar, that say what is typical.
_NEAREST = 0.1
#: The lowest price is looked for on at most so many of them.
_PRICED = 1_000
_ROUNDING = 1e-12
_DIRECTIONS = ("", ": too low", ": too high", ": not given")
_NONE, _LOW, _HIGH, _NOT_GIVEN = range(4)


@dataclass(frozen=True)
class Factor:
    """What is typical of one column, in each place where the rule reads it."""

    #: What an applicant reads.
    words: str
    #: In the score: its mean points and, if it is a number, a value that earns at least as many.
    points: float | None = None
    enough: float | None = None
    #: In the stakes: its median, or its commonest label.
    value: float | str | None = None
    #: As the group: the place of the one with the lowest price.
    group: int | None = None


@dataclass(frozen=True, eq=False)
class Appraisal:
    """Some cases before a rule that ranks them."""

    reader: TableReader
    scorer: Scorer
    rule: Rule
    table: Table
    batch: Batch
    inputs: pd.DataFrame

    def take(self, rows: Ints) -> "Appraisal":
        table, batch = self.table.take(rows), self.batch.take(rows)
        return replace(self, table=table, batch=batch, inputs=self.inputs.iloc[rows])

    def factors(self, words: Mapping[str, str], weight: Floats) -> dict[str, Factor]:
        """These are the training rows, and `words` is the study's key `reasons`."""
        weight = weight * self.rule.chance(self.batch)
        rows = _nearest_the_bar(self._merit, weight)
        near, weight = self.take(rows), weight[rows] if weight[rows].any() else np.ones(len(rows))
        found: dict[str, dict[str, Any]] = {}
        group = " & ".join(self.reader.columns.groups)
        for name, typical in (
            *near._typical_inputs(weight),
            *near._typical_stakes(weight, words),
            (group, {"group": near._cheapest_group()} if self.rule.uses_group else {}),
        ):
            found.setdefault(name_among(name, found) or name, {}).update(typical)

        def said(name: str) -> str:
            parts = self.reader.columns.groups if name == group else [name]
            return " & ".join(words.get(name_among(part, words) or part, part) for part in parts)

        return {name: Factor(said(name), **typical) for name, typical in found.items() if typical}

    def ranked(self, factors: Mapping[str, Factor]) -> tuple[Ints, Ints]:
        """A row for each case, with the places of its reasons or -1, and with their directions."""
        found = [self._shortfall(name, factor) for name, factor in factors.items()]
        shortfall, direction = map(np.column_stack, zip(*found, strict=True))
        order = np.argsort(-shortfall, axis=1, kind="stable")[:, :MOST_REASONS]
        short = np.take_along_axis(shortfall, order, axis=1) > 0
        return np.where(short, order, -1), np.take_along_axis(direction, order, axis=1)

    @cached_property
    def _merit(self) -> Floats:
        return self.rule.merit(self.batch)

    @cached_property
    def _points(self) -> Floats:
        """A score that is no sum has itself as its one term."""
        points = self.scorer.points(self.inputs)
        return (
            self.scorer.scale.oriented(self.batch.oriented)[:, None] if points is None else points
        )

    @property
    def _terms(self) -> tuple[str, ...]:
        model = self.scorer.model
        return (
            model.names
            if isinstance(model, Additive)
            else (self.reader.columns.score or _WHOLE_SCORE,)
        )

    def _numbers(self, name: str) -> Floats | None:
        """The values of an input that has a direction, which a part of a user's score has not."""
        if number := self.scorer.encoding.numbers.get(name):
            values = self.inputs[name].to_numpy(float)
            return np.where(np.isin(values, number.codes), np.inf, values)
        return self._points[:, 0] if name == self.reader.columns.score else None

    def _typical_inputs(self, weight: Floats) -> Iterator[tuple[str, dict[str, float | None]]]:
        for name, points in zip(self._terms, self._points.T, strict=True):
            mean, enough = float(points[0] + np.average(points - points[0], weights=weight)), None
            if name == self.reader.columns.score:
                enough = mean
            elif (values := self._numbers(name)) is not None:
                enough = _median(np.where(points >= mean, values, np.nan), weight)
            yield name, {"points": mean, "enough": enough}

    def _typical_stakes(
        self, weight: Floats, words: Mapping[str, str]
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        """A derived column gives way to those that it is made from, unless it is known by name."""
        reader, table = self.reader, self.table
        terms, derived, evaluator = reader.utilities.terms, reader.source.derived, Evaluator(table)
        named = [*reader.columns.inputs, *reader.columns.groups, *words]
        waiting, done = list(reader.utilities.expressions.values()), set[str]()
        while waiting:
            for name in evaluator.names(waiting.pop(0)):
                if fold(name) in done:
                    continue
                done.add(fold(name))
                if name in terms:
                    waiting.append(terms[name])
                elif (own := name_among(name, derived)) and not name_among(name, named):
                    waiting.append(derived[own])
                else:
                    value = _typical_value(table, name, weight)
                    yield name, {} if value is None else {"value": value}

    def _cheapest_group(self) -> int:
        some = self.batch.take(np.argsort(self._merit)[:: 1 + len(self.batch) // _PRICED])
        merits = (
            self.rule.merit(replace(some, group=np.full(len(some), group))).mean()
            for group in range(len(self.reader.groups))
        )
        return int(np.argmax(list(merits)))

    @np.errstate(all="ignore")  # stakes that are undefined at the typical value are no reason
    def _shortfall(self, name: str, factor: Factor) -> tuple[Floats, Ints]:
        batch, direction = self.batch, np.full(len(self.batch), _NONE)
        if factor.points is not None:
            batch = self._rescored(self._terms.index(name), factor.points)
            if factor.enough is not None:
                direction = _direction(self._numbers(name), factor.enough)
        by_score = rise = self.rule.merit(batch) - self._merit if batch is not self.batch else 0.0
        if factor.value is not None:
            batch = self.reader.repriced(self.table, batch, name, factor.value)
        if factor.group is not None:
            batch = replace(batch, group=np.full(len(batch), factor.group))
        if factor.value is not None or factor.group is not None:
            rise = self.rule.merit(batch) - self._merit
        if isinstance(factor.value, float):
            by_stakes = _direction(self.table.numbers(name, finite=False), factor.value)
            direction = np.where(by_score >= rise / 2, direction, by_stakes)

        # Equal merits go by score, so a better one can turn a decision with no rise in merit.
        shortfall = np.where(rise > _ROUNDING, rise, 0)
        if (
            tied := np.flatnonzero(
                (np.abs(rise) <= _ROUNDING) & (batch.oriented > self.batch.oriented)
            )
        ).size:
            turns = self.rule.chance(batch.take(tied)) > self.rule.chance(self.batch.take(tied))
            shortfall[tied] = _ROUNDING * turns
        return shortfall, direction

    def _rescored(self, term: int, typical: float) -> Batch:
        points, model = self._points.copy(), self.scorer.model
        points[:, term] = typical
        if not isinstance(model, Additive):
            return replace(self.batch, **self.scorer.scale.read(points[:, 0])._asdict())
        scores = self.scorer.scale.read(model.score(points))
        return replace(self.batch, **scores._asdict(), points=points)


def reason_columns(
    cases: Appraisal, factors: Mapping[str, Factor], refused: Bools, capped: Bools, drawn: Bools
) -> dict[str, Any]:
    """`reason_1` and those after it. A case that met a cap or lost a draw is told that first."""
    sentences = [factor.words + end for factor in factors.values() for end in _DIRECTIONS]
    codes = np.full((len(refused), MOST_REASONS), -1, dtype=np.int32)
    for rows in _in_blocks(refused):
        place, direction = cases.take(rows).ranked(factors)
        codes[rows, : place.shape[1]] = np.where(
            place < 0, -1, len(_DIRECTIONS) * place + direction
        )
    for sentence, told in ((LOST_LOT, refused & drawn & ~capped), (NO_CAPACITY, capped)):
        codes[told, 1:], codes[told, 0] = codes[told, :-1], len(sentences)
        sentences.append(sentence)
    said = pd.array(sentences, dtype="str")
    return {f"reason_{k + 1}": said.take(each, allow_fill=True) for k, each in enumerate(codes.T)}


def reason_counts(cases: Appraisal, factors: Mapping[str, Factor], weight: Floats) -> pd.DataFrame:
    """For each factor, the shares of the refusals in which it is the first reason, and any."""
    weight, counts = weight * (1 - cases.rule.chance(cases.batch)), np.zeros((2, len(factors) + 1))
    for rows in _in_blocks(weight > 0):
        for rank, place in enumerate(cases.take(rows).ranked(factors)[0].T):
            counts[min(rank, 1)] += np.bincount(place + 1, weight[rows], len(factors) + 1)
    first, among = counts[:, 1:].cumsum(axis=0) / (weight.sum() or np.nan)
    columns = {
        "factor": list(factors),
        "words": [factor.words for factor in factors.values()],
        "is_group": [
            factor.group is not None or cases.reader.reads_group([name])
            for name, factor in factors.items()
        ],
        "first_reason": first,
        "any_reason": among,
    }
    return pd.DataFrame(columns).sort_values(
        ["first_reason", "any_reason"], ascending=False, ignore_index=True
    )


def _in_blocks(chosen: Bools) -> Iterator[Ints]:
    rows = np.flatnonzero(chosen)
    return (rows[block] for block in blocks(len(rows), 4 * BLOCK))


def _nearest_the_bar(merit: Floats, granted: Floats) -> Ints:
    """The lowest tenth of the grants, and never so few rows that their mean is one person's."""
    rows = np.flatnonzero(granted)
    if len(rows) < FEWEST_ROWS:
        return np.argsort(merit)[-FEWEST_ROWS:]
    edge = np.quantile(merit[rows], _NEAREST, weights=granted[rows], method="inverted_cdf")
    return rows[merit[rows] <= max(edge, np.sort(merit[rows])[FEWEST_ROWS - 1])]


def _typical_value(table: Table, name: str, weight: Floats) -> float | str | None:
    form = table.formats.get(name_among(name, table.formats) or name)
    if form and form.kind == "number":
        return _median(table.numbers(name, finite=False), weight)
    labels = table.labels(name)
    commonest = np.bincount(labels.codes, weight).argmax()
    return labels.names[commonest] if (labels.codes == commonest).sum() >= FEWEST_ROWS else None


def _median(values: Floats, weight: Floats) -> float | None:
    """Rounded, if it is the value of only a few rows."""
    if not (known := np.isfinite(values) & (weight > 0)).any():
        return None
    values = values[known]
    median = float(np.quantile(values, 0.5, weights=weight[known], method="inverted_cdf"))
    if (values == median).sum() >= FEWEST_ROWS:
        return median
    return coarse(median, float(np.median(np.abs(values - median))) or abs(median))


def _direction(values: Any, typical: float) -> Ints:
    """An infinite value is a code, which is neither high nor low."""
    kinds = [np.isnan(values), np.isinf(values), values < typical, values > typical]
    return np.select(kinds, [_NOT_GIVEN, _NONE, _LOW, _HIGH], _NONE)
