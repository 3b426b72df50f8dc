"""Why a case was refused: the requirements that it fails, and the factors in which it falls short.

A factor is measured against the cases that were only just approved. Under a safest-first rule it
counts by the points that it loses, and otherwise by the rise in merit if it alone were typical.
deploy/export.py says the first of these in SQL too.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import BLOCK, Bools, Floats, Ints, blocks
from nashfair.cases.reader import TableReader
from nashfair.errors import RowError
from nashfair.privacy import FEWEST_ROWS, coarse
from nashfair.rules.batch import Batch
from nashfair.rules.rule import NO_CAPACITY, Rule
from nashfair.scores.features import BLANK
from nashfair.scores.points import Additive
from nashfair.scores.scorer import Scorer
from nashfair.tables.expressions import Evaluator, mentioned
from nashfair.tables.table import Table
from nashfair.tables.text import fold, name_among
from nashfair.welfare.lending import loans_of

MOST_REASONS = 4
LOST_LOT = "lost a random draw"
LOAN_TOO_LARGE = "Loan too large for the income"
#: For a case that falls short in no one factor.
NO_BENEFIT, TOO_RISKY = "Too little expected benefit", "Risk too high"
DIRECTIONS = ("", ": too low", ": too high", ": not given")
NONE, LOW, HIGH, NOT_GIVEN = range(4)
#: The weights of the reasons that come before all factors, and after them.
FIRST, LAST = 1e30, 1e-30
#: Lost points are compared to so many decimals, so that a database finds the same ties.
DECIMALS = 9
#: The one factor of a model whose inputs can't be told apart.
_WHOLE_SCORE = "the score"
#: The share of the grants, nearest the bar, that say what is typical.
_NEAREST = 0.1
#: The lowest price is looked for on at most so many of them, and a direction is tried on so many.
_PRICED, _TRIED = 1_000, 20_000
#: A direction is tried at these shares of the way to the typical value.
_WAY = (0.01, 0.5, 1)
_ROUNDING = 1e-12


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
    #: False if it is never called too low or too high, since that would mislead some cases.
    directed: bool = True


class _Reason(NamedTuple):
    """One that cases may be given. The heaviest come first, and one with no weight is not given."""

    factor: str
    weight: Floats
    sentences: Sequence[str]
    #: Each case's sentence.
    which: Ints | int = 0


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
        group, reader = " & ".join(self.reader.columns.groups), self.reader
        for name, typical in (
            *near._typical_inputs(weight),
            *(() if self.rule.safest_first else near._typical_stakes(weight, words)),
            *[(group, {"group": near._cheapest_group()})] * self.rule.uses_group,
            *((name, {}) for each in reader.requirements.needs(reader.source) for name in each),
        ):
            found.setdefault(name_among(name, found) or name, {}).update(typical)

        def said(name: str) -> str:
            parts = self.reader.columns.groups if name == group else [name]
            return " & ".join(words.get(name_among(part, words) or part, part) for part in parts)

        factors = {name: Factor(said(name), **typical) for name, typical in found.items()}
        if not self.rule.safest_first:
            return factors
        some = self.take(np.arange(0, len(self.batch), 1 + len(self.batch) // _TRIED))
        return {k: replace(f, directed=some._always_helps(k, f)) for k, f in factors.items()}

    def reasons(self, factors: Mapping[str, Factor]) -> list[_Reason]:
        """All that these cases may be told, in the order in which equal weights are given."""
        found = list(self._failed_requirements(factors))
        if not factors:
            return found
        rule, batch, p = self.rule, self.batch, self.rule.calibrated(self.batch)
        risky, losing = ~rule.screen.is_safe(rule.risk(batch, p)), self._losing(p)
        too_large = losing & _a_small_loan_gains(batch, p)
        # A case that passes the screen and is still refused met the bar, or a cap.
        below = (rule.unscreened_chance(batch) < 1) | rule.passes(batch)
        for name, factor in factors.items():
            if rule.safest_first:
                kept = np.where(below, rule.input_weights().get(name, 1), 1)
                weight = kept * self._lost(name, factor) * (below | risky | (losing & ~too_large))
            else:
                weight = below * self._shortfall(name, factor)
                weight = np.where(risky, self._lost(name, factor), weight)
            found += self._of_factor(name, factor, weight)
        found += self._of_group(factors)
        found.append(_Reason(LOAN_TOO_LARGE, LAST * too_large, [LOAN_TOO_LARGE]))
        untold = ~np.any([reason.weight > 0 for reason in found], axis=0)
        untold &= rule.chance(batch) == 0
        by_risk = ~losing & (risky | rule.safest_first)
        for sentence, told in ((TOO_RISKY, untold & by_risk), (NO_BENEFIT, untold & ~by_risk)):
            found.append(_Reason(sentence, LAST * told, [sentence]))
        return found

    def _failed_requirements(self, factors: Mapping[str, Factor]) -> Iterator[_Reason]:
        """One that can't be worked out names its blank columns, if it has any."""
        requirements = self.reader.requirements
        needs = requirements.needs(self.reader.source)
        for (words, met), names in zip(
            requirements.evaluate(self.table).items(), needs, strict=True
        ):
            blanks = [np.isnan(met) & self.table.blank(name) for name in names]
            yield _Reason(words, FIRST * ((met != 1) & ~np.any(blanks, axis=0)), [words])
            for name, blank in zip(names, blanks, strict=True):
                yield _Reason(words, FIRST * blank, [not_given(name, factors)])

    def _of_factor(self, name: str, factor: Factor, weight: Floats) -> Iterator[_Reason]:
        """A bought score's own reasons take its place, where it has any."""
        columns, own = self.reader.columns, weight
        for column in columns.reasons if name == columns.score else ():
            codes, cells = pd.factorize(self.table.column(column).str.strip(" "))
            given = ~self.table.blank(column)
            yield _Reason(name, weight * given, cells.str.removesuffix(".0").tolist(), codes)
            own = own * ~given
        sentences = [factor.words + end for end in DIRECTIONS]
        yield _Reason(name, own, sentences, self._directions(name, factor, own > 0))

    def _of_group(self, factors: Mapping[str, Factor]) -> Iterator[_Reason]:
        """Under a safest-first rule, for a case that would be approved in the cheapest group."""
        for name, factor in factors.items():
            if factor.group is not None and self.rule.safest_first:
                favoured = replace(self.batch, group=np.full(len(self.batch), factor.group))
                turns = self.rule.chance(favoured) > self.rule.chance(self.batch)
                yield _Reason(name, LAST * turns, [factor.words])

    def _losing(self, p: Floats) -> Bools:
        """A case that fails a requirement need not have stakes that can be worked out."""
        losing = ~self.rule.screen.is_affordable(self.batch, p)
        if self.batch.eligible is None:
            return losing
        return losing & self.reader.utilities.can_value(self.table)

    def _lost(self, name: str, factor: Factor) -> Floats:
        """An input's points below the typical. A score that is one whole is always short."""
        if factor.points is None or not isinstance(self.scorer.model, Additive):
            return np.full(len(self.batch), float(factor.points is not None))
        lost = factor.points - self._points[:, self._terms.index(name)]
        return (self._sign * lost).round(DECIMALS)

    def _directions(self, name: str, factor: Factor, told: Bools) -> Ints:
        """A safest-first rule's were tried in its fit. Another's are tried on each case."""
        found, values = np.full(len(told), NONE), self._values(name, factor)
        if values is None:
            blank = name in self.inputs and (self.inputs[name] == BLANK).to_numpy()
            return np.where(blank, NOT_GIVEN, found)
        if self.rule.safest_first and name == self.reader.columns.score:
            return np.full(len(told), LOW if self._sign > 0 else HIGH)
        for typical in (factor.value, factor.enough):
            if factor.directed and isinstance(typical, float):
                rows = np.flatnonzero(told & (found == NONE) & _differs(values, typical))
                if rows.size and not self.rule.safest_first:
                    rows = rows[self.take(rows)._helped(name, values[rows], typical)]
                found[rows] = np.where(values[rows] < typical, LOW, HIGH)
        return np.where(np.isnan(values), NOT_GIVEN, found)

    def _always_helps(self, name: str, factor: Factor) -> bool:
        values = self._values(name, factor)
        if values is None or factor.enough is None or name == self.reader.columns.score:
            return True
        rows = np.flatnonzero((self._lost(name, factor) > 0) & _differs(values, factor.enough))
        return not rows.size or all(self.take(rows)._helped(name, values[rows], factor.enough))

    def _helped(self, name: str, values: Floats, typical: float) -> Bools:
        """Whether a move to this value brings each case nearer, and nowhere sets it back."""
        rule, own, others = self.rule, self.batch, [term != name for term in self._terms]
        passes, p = rule.passes(own), rule.calibrated(own)
        helped = np.ones(len(own), dtype=bool)
        for share in _WAY:
            moved = self._moved(name, values, values + share * (typical - values))
            rise = rule.merit(moved) - self._merit
            helped &= rise >= -_ROUNDING
            helped &= np.where(passes, rule.passes(moved), rule.calibrated(moved) >= p - _ROUNDING)
            if moved.points is not None:
                helped &= (self._sign * (moved.points - self._points) >= 0)[:, others].all(axis=1)
        safe = rule.screen.is_safe(rule.risk(own, p))
        return helped & ((moved.oriented > own.oriented) | (safe & (rise > _ROUNDING)))

    def _moved(self, name: str, own: Floats, values: Floats) -> Batch:
        """With all that is made from the column. A case that would be referred keeps its own."""
        reader = replace(self.reader, source=replace(self.reader.source, id=None), blind=True)
        try:
            table = self.table.replaced(name, values)
            return reader.batch(table, self.scorer, grouped=self.rule.uses_group)
        except RowError as error:
            return self._moved(name, own, np.where(np.isin(table.rows, error.rows), own, values))

    @property
    def _sign(self) -> int:
        return 1 if self.scorer.scale.higher_is == "better" else -1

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

    def _values(self, name: str, factor: Factor) -> Floats | None:
        if (values := self._numbers(name)) is None and isinstance(factor.value, float):
            return self.table.numbers(name, finite=False)
        return values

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
                elif (value := _typical_value(table, name, weight)) is not None:
                    yield name, {"value": value}

    def _cheapest_group(self) -> int:
        some = self.batch.take(np.argsort(self._merit)[:: 1 + len(self.batch) // _PRICED])
        merits = (
            self.rule.merit(replace(some, group=np.full(len(some), group))).mean()
            for group in range(len(self.reader.groups))
        )
        return int(np.argmax(list(merits)))

    @np.errstate(all="ignore")  # stakes that are undefined at the typical value are no reason
    def _shortfall(self, name: str, factor: Factor) -> Floats:
        batch = self.batch
        if factor.points is not None:
            batch = self._rescored(self._terms.index(name), factor.points)
        if factor.value is not None:
            batch = self.reader.repriced(self.table, batch, name, factor.value)
        if factor.group is not None:
            batch = replace(batch, group=np.full(len(batch), factor.group))
        rise = self.rule.merit(batch) - self._merit

        # Equal merits go by score, so a better one can turn a decision with no rise in merit.
        shortfall = np.where(rise > _ROUNDING, rise, 0)
        if (
            tied := np.flatnonzero(
                (np.abs(rise) <= _ROUNDING) & (batch.oriented > self.batch.oriented)
            )
        ).size:
            turns = self.rule.chance(batch.take(tied)) > self.rule.chance(self.batch.take(tied))
            shortfall[tied] = _ROUNDING * turns
        return shortfall

    def _rescored(self, term: int, typical: float) -> Batch:
        points, model = self._points.copy(), self.scorer.model
        points[:, term] = typical
        if not isinstance(model, Additive):
            return replace(self.batch, **self.scorer.scale.read(points[:, 0])._asdict())
        scores = self.scorer.scale.read(model.score(points))
        return replace(self.batch, **scores._asdict(), points=points)


def not_given(name: str, factors: Mapping[str, Factor]) -> str:
    own = name_among(name, factors)
    return (factors[own].words if own else name) + DIRECTIONS[NOT_GIVEN]


def reason_columns(
    cases: Appraisal, factors: Mapping[str, Factor], refused: Bools, capped: Bools, drawn: Bools
) -> dict[str, Any]:
    """`reason_1` and those after it. A case that met a cap or lost a draw is told that first."""
    sentences = {LOST_LOT: 0, NO_CAPACITY: 1}
    codes = np.full((len(refused), MOST_REASONS), -1, dtype=np.int32)
    for rows in _in_blocks(refused):
        codes[rows] = _chosen(cases.take(rows).reasons(factors), factors, sentences)[1]
    for code, told in enumerate((refused & drawn & ~capped, capped)):
        codes[told, 1:], codes[told, 0] = codes[told, :-1], code
    said = pd.array(list(sentences), dtype="str")
    return {f"reason_{k + 1}": said.take(each, allow_fill=True) for k, each in enumerate(codes.T)}


def reason_counts(cases: Appraisal, factors: Mapping[str, Factor], weight: Floats) -> pd.DataFrame:
    """For each factor or requirement, the shares of the refusals that give it first, and at all."""
    reader, weight = cases.reader, weight * (1 - cases.rule.chance(cases.batch))
    plain = {name: replace(factor, directed=False) for name, factor in factors.items()}
    counts = {k: np.zeros(2) for k, f in factors.items() if f != Factor(f.words)}
    for rows in _in_blocks(weight > 0):
        reasons = cases.take(rows).reasons(plain)
        places = _chosen(reasons, factors, {})[0]
        for name in dict.fromkeys(
            reasons[place].factor for place in np.unique(places[places >= 0])
        ):
            told = np.array([*(reason.factor == name for reason in reasons), False])[places]
            counts[name] = counts.get(name, 0) + weight[rows] @ np.c_[told[:, 0], told.any(axis=1)]

    def is_group(name: str) -> bool:
        if name in factors:
            return factors[name].group is not None or reader.reads_group([name])
        return reader.reads_group(mentioned(reader.requirements.conditions.get(name, "")))

    first, among = np.transpose(list(counts.values())) / (weight.sum() or np.nan)
    columns = {
        "factor": list(counts),
        "words": [factors[name].words if name in factors else name for name in counts],
        "is_group": list(map(is_group, counts)),
        "first_reason": first,
        "any_reason": among,
    }
    return pd.DataFrame(columns).sort_values(
        ["first_reason", "any_reason"], ascending=False, ignore_index=True
    )


def _chosen(
    reasons: Sequence[_Reason], factors: Mapping[str, Factor], sentences: dict[str, int]
) -> tuple[Ints, Ints]:
    """A row for each case: the places of its reasons or -1, and their numbers in `sentences`.

    No sentence is given twice. The group comes late, but is never crowded out.
    """
    weight = np.column_stack([reason.weight for reason in reasons])
    rows, code = np.arange(len(weight)), np.empty(weight.shape, dtype=np.int32)
    for place, reason in enumerate(reasons):
        numbers = [sentences.setdefault(each, len(sentences)) for each in reason.sentences]
        code[:, place] = np.take(numbers, reason.which)
    group = np.array([r.factor in factors and factors[r.factor].group is not None for r in reasons])
    places = np.empty((len(weight), MOST_REASONS), dtype=np.intp)
    for rank in range(MOST_REASONS):
        if rank == MOST_REASONS - 1:
            weight[group & (weight == LAST)] = FIRST
        best = weight.argmax(axis=1)
        places[:, rank] = np.where(weight[rows, best] > 0, best, -1)
        weight[code == code[rows, best, None]] = 0
    return places, np.where(places < 0, -1, np.take_along_axis(code, places, axis=1))


def _a_small_loan_gains(batch: Batch, p: Floats) -> Bools:
    if (loans := loans_of(batch.stakes)) is None:
        return np.zeros(len(p), dtype=bool)
    return p * loans.terms.gain > (1 - p) * loans.terms.harm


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


def _differs(values: Floats, typical: float) -> Bools:
    """An infinite value is a code, which is neither high nor low."""
    return np.isfinite(values) & (values != typical)
