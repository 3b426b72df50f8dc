"""A safest-first rule as SQL: the score, the screen, the cut-off and the reasons of `decide`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np
import pandas as pd
from sqlglot import exp

from nashfair.arrays import Floats
from nashfair.cases.utilities import MOST
from nashfair.deploy import reasons
from nashfair.deploy.query import (
    Query,
    Sql,
    case,
    coalesce,
    every,
    is_infinite,
    is_null,
    real,
    some,
)
from nashfair.deploy.reasons import DIRECTIONS, FIRST, HIGH, LAST, LOW, NOT_GIVEN, Factor
from nashfair.deploy.storing import StoredRule
from nashfair.errors import InputError
from nashfair.rules import safest
from nashfair.rules.optimal import recalibration
from nashfair.rules.optimal.rule import CutoffRule
from nashfair.rules.reweighted.rule import ReweightedCutoffRule
from nashfair.scores import models, points
from nashfair.scores.calibration import Sigmoid, Staircase
from nashfair.scores.features import BLANK, FALSE, RARE, TRUE
from nashfair.scores.models import LinearMargin
from nashfair.scores.points import Additive, GivenParts
from nashfair.scores.scale import logit
from nashfair.scores.scorecard import ScorecardMargin
from nashfair.scores.scorer import GivenScore
from nashfair.tables.text import name_among, spellings

#: A sentence that a case may be told, and its weight. With none, it is not told.
_Reason = tuple[Sql, Sql]
_ZERO, _ONE = real(0), real(1)


def exported(stored: StoredRule, dialect: str, table: str) -> str:
    if not isinstance(stored.rule, CutoffRule | ReweightedCutoffRule):
        raise InputError(
            f"This `{stored.method}` rule is not safest first, so it can't be exported. Fit "
            "`nwp_optimal`, `reweighted` or `most_profit` with `limits: {safest_first: true}`."
        )
    if not isinstance(stored.scorer.model, GivenScore | Additive):
        raise InputError("An `rbf` SVM can't be exported. Use `model: logistic` or `scorecard`.")
    return _Export(stored, Query(stored.reader.source, dialect, table)).sql()


class _Export:
    def __init__(self, stored: StoredRule, query: Query) -> None:
        assert isinstance(stored.rule, CutoffRule | ReweightedCutoffRule)
        self.rule, self.reader, self.factors = stored.rule, stored.reader, stored.factors
        self.model, self.scale = stored.scorer.model, stored.scorer.scale
        self.encoding, self.query, self.let = stored.scorer.encoding, query, query.let

    def sql(self) -> str:
        approved, told = self._approved(self._group), list(self._reasons())
        decision = self.let(
            case((self._referred(), exp.null()), (approved, 1), otherwise=0), "decision"
        )
        told = [(self.let(text, "sentence"), self.let(weight, "weight")) for text, weight in told]
        group, chosen = list(self._of_group()), list[Sql]()
        too_large = self.query.words(reasons.LOAN_TOO_LARGE), _weighing(self._too_large, LAST)
        for rank in range(1, reasons.MOST_REASONS + 1):
            weight = FIRST if rank == reasons.MOST_REASONS else LAST
            late = [(text, _weighing(turns, weight)) for text, turns in group]
            reason = self._heaviest([*told, *late, too_large], chosen)
            if rank == 1:
                words = map(self.query.words, (reasons.NO_BENEFIT, reasons.TOO_RISKY))
                reason = coalesce(reason, case((self._losing, next(words)), otherwise=next(words)))
            chosen.append(self.let(case((decision.eq(0), reason)), "reason"))
        columns = {f"reason_{rank}": each for rank, each in enumerate(chosen, start=1)}
        return self.query.sql({"decision": decision} | columns)

    # The score

    def _input(self, name: str) -> Sql:
        """A number that the score reads. Only a feature may be blank."""
        value = self.query.number(name)
        wrong = is_infinite(value) if self.encoding.widths else is_infinite(value) | is_null(value)
        if name == self.reader.columns.score and self.scale.kind == "probability":
            wrong |= (value < _ZERO) | (value > _ONE)
        self.query.faults[f"{name} can't be scored"] = wrong
        return value

    @cached_property
    def _points(self) -> dict[str, Sql]:
        names = self.model.names if isinstance(self.model, Additive) else ()
        return {name: self.let(self._points_of(name), f"{name} points") for name in names}

    def _points_of(self, name: str) -> Sql:
        model = self.model
        if isinstance(model, GivenParts):
            return self._input(name) - real(model.means[name])
        assert isinstance(model, LinearMargin | ScorecardMargin)
        alone = model.without(set(model.names) - {name})

        def at(values: Sequence[object]) -> Floats:
            return alone.points(pd.DataFrame({name: values}))[:, 0]

        if known := self.encoding.categories.get(name):
            blank, unseen = at([BLANK, RARE])
            labels = np.array(sorted({*known, *TRUE, *FALSE} - {BLANK, RARE}), dtype=object)
            found = at(labels.tolist())
            levels = [
                (self.query.among(name, labels[found == each]), real(each))
                for each in np.unique(found[found != unseen])
            ]
            return case((self.query.is_blank(name), real(blank)), *levels, otherwise=real(unseen))

        number, value = self.encoding.numbers[name], self._input(name)
        filled = _clipped(coalesce(value, real(number.median)), number.lowest, number.highest)
        filled = self.let(filled, f"{name} filled")
        codes = [(value.eq(real(code)), real(at([code])[0])) for code in number.codes]
        if isinstance(alone, LinearMargin):
            standard = (filled - real(number.mean)) / real(number.spread)
            line = real(alone.weights[0]) * standard - real(alone.means.get(name, 0))
            return case(*codes, otherwise=line)
        table = alone.tables[name]
        steps = [(filled < real(edge), real(table.points[k])) for k, edge in enumerate(table.edges)]
        return case(*codes, *steps, otherwise=real(table.points[len(steps)]))

    @cached_property
    def _oriented(self) -> Sql:
        model = self.model
        if isinstance(model, GivenParts):
            score = _rounded(_sum(self._points.values()) + real(model.intercept), points.DECIMALS)
            score = self._expit(score) if model.as_probability else score
        elif isinstance(model, LinearMargin | ScorecardMargin):
            means = sum(model.means.values()) if isinstance(model, LinearMargin) else 0
            score = _sum(self._points.values()) + real(model.intercept + means)
            score = _rounded(score, models.DECIMALS)
        else:
            score = self._input(self.reader.columns.inputs[0])
        if self.scale.higher_is == "worse":
            score = real(self.scale.kind == "probability") - score
        return self.let(score, "score")

    @cached_property
    def _probability(self) -> Sql:
        p, factor = self._on_the_curve(), self.scale.odds_factor
        return p if factor == 1 else self.let(p / (p + real(factor) * (_ONE - p)), "probability")

    def _on_the_curve(self) -> Sql:
        score, curve = self._oriented, self.scale.calibration
        if curve is None:
            return score
        if isinstance(curve, Sigmoid):
            return self._expit(real(curve.slope) * score + real(curve.intercept))
        assert isinstance(curve, Staircase)
        corners = list(zip(curve.scores, curve.probabilities, strict=True))
        below, above = (
            self._expit(real(logit(np.array(p))) + real(curve.slope) * (score - real(x)))
            for x, p in (corners[0], corners[-1])
        )
        lines = [
            (score < real(to), real((q - p) / (to - x)) * (score - real(x)) + real(p))
            for (x, p), (to, q) in pairwise(corners)
        ]
        first, (last, top) = curve.scores[0], corners[-1]
        ends = (score < real(first), below), (score > real(last), above)
        return self.let(case(*ends, *lines, otherwise=real(top)), "probability")

    def _expit(self, log_odds: Sql) -> Sql:
        odds = exp.Exp(this=-_clipped(self.let(log_odds, "log_odds"), -700, 700))
        return self.let(_ONE / (_ONE + odds), "probability")

    # The decision

    @cached_property
    def _group(self) -> Sql:
        """Its place among the rule's groups."""
        if not self.rule.uses_group:
            return 0
        names, source = self.reader.columns.groups, self.reader.source

        def has(name: str, key: str) -> Sql:
            return self.query.among(name, [key] if key else spellings("", *source.missing_in(name)))

        keys = enumerate(self.reader.groups.values())
        group = self.let(case(*((every(map(has, names, key)), k) for k, key in keys)), "group")
        self.query.faults["no such group"] = is_null(group)
        return group

    def _approved(self, group: Sql) -> Sql:
        conditions = self._eligible, ~self._below(group), ~self._risky(group), ~self._loses(group)
        return every(conditions)

    def _flag(self, condition: Sql, name: str) -> Sql:
        """The condition, worked out once, and false where it is unknown."""
        return self.let(case((condition, 1), otherwise=0), name).eq(1)

    def _below(self, group: Sql) -> Sql:
        if isinstance(rule := self.rule, CutoffRule):
            score, cutoff = self._oriented, _of_group(rule.cutoffs, group)
        else:
            score, cutoff = self._log_odds(rule, rule.weights.values()), real(rule.price)
        return self._flag(_rounded(score, safest.DECIMALS) < cutoff, "below_cutoff")

    def _log_odds(self, rule: ReweightedCutoffRule, weights: Iterable[float]) -> Sql:
        terms = zip(weights, self._points.values(), strict=True)
        return real(rule.per_point) * _sum(p if w == 1 else real(w) * p for w, p in terms)

    def _calibrated(self, group: Sql) -> Sql:
        if not isinstance(rule := self.rule, CutoffRule):
            intercept = rule.intercept if rule.full_intercept is None else rule.full_intercept
            return self._expit(real(intercept) + self._log_odds(rule, [1] * len(rule.weights)))
        if (line := rule.recalibration) is None:
            return self._probability
        p = self.let(_clipped(self._probability, recalibration.EDGE, 1 - recalibration.EDGE))
        slope, intercept = (_of_group(each, group) for each in (line.slopes, line.intercepts))
        return self._expit(slope * exp.Ln(this=p / (_ONE - p)) + intercept)

    def _risky(self, group: Sql) -> Sql:
        chances = [self._calibrated(group)]
        if isinstance(self.rule, CutoffRule) or not self.rule.unread:
            chances.append(self._probability)
        most = real(self.rule.screen.most_risk)
        return self._flag(some(_ONE - p > most for p in chances), "too_risky")

    def _loses(self, group: Sql) -> Sql:
        """S < 0. No logarithm is taken of utilities that can't be valued."""
        screen, stakes = self.rule.screen, self._stakes
        if screen.aversion is None:
            return some([])
        if self.reader.utilities.lending:
            amount, income, gain, harm = (
                stakes[f"lending.{k}"] for k in ("amount", "income", "gain", "harm")
            )
            pairs = [(income + gain * amount, income), (income - harm * amount, income)]
        else:
            pairs = [
                (stakes[f"subject.granted_{y}"], stakes[f"subject.refused_{y}"])
                for y in ("good", "bad")
            ]
        power, unit = real(1 - screen.aversion), real(screen.unit)
        up, down = (
            exp.Ln(this=new / old)
            if screen.aversion == 1
            else ((new / unit) ** power - (old / unit) ** power) / power
            for new, old in pairs
        )
        p = self._calibrated(group)
        return self._flag(case((self._valued, p * up + (_ONE - p) * down)) < _ZERO, "loses")

    @cached_property
    def _stakes(self) -> dict[str, Sql]:
        utilities = self.reader.utilities
        return {
            key.removeprefix("utilities."): self.query.value(expression, utilities.terms)
            for key, expression in utilities.expressions.items()
        }

    @cached_property
    def _valued(self) -> Sql:
        stakes, sound = self._stakes, []
        for key, value in stakes.items():
            most = MOST.get(key.rpartition(".")[2])
            ranged = value > _ZERO if most is None else value.between(_ZERO, real(most))
            sound += [ranged & ~is_infinite(value)] * isinstance(value, exp.Column)
        if self.reader.utilities.lending:
            sound.append(
                stakes["lending.harm"] * stakes["lending.amount"] < stakes["lending.income"]
            )
        return self._flag(every(sound), "valued")

    @cached_property
    def _met(self) -> dict[str, Sql]:
        conditions = self.reader.requirements.conditions
        return {words: self.query.value(each, {}) for words, each in conditions.items()}

    @cached_property
    def _eligible(self) -> Sql:
        return self._flag(every(met.neq(_ZERO) for met in self._met.values()), "eligible")

    def _referred(self) -> Sql:
        """Once every column has been read."""
        source, utilities = self.reader.source, self.reader.utilities
        faults = [self._eligible & ~self._valued]
        if utilities.lending and utilities.bank:
            loss = self._stakes["lending.loss"] * self._stakes["lending.amount"]
            faults.append(self._valued & (loss >= real(utilities.bank.capital)))
        if source.id:
            faults.append(self.query.is_blank(source.id))
            if not name_among(source.id, source.derived):
                faults.append(self.query.repeated(source.id))
        return some([*faults, *self.query.faults.values()])

    # The reasons

    @cached_property
    def _losing(self) -> Sql:
        return self._loses(self._group)

    @cached_property
    def _too_large(self) -> Sql:
        if not self.reader.utilities.lending:
            return some([])
        p, gain, harm = (
            self._calibrated(self._group),
            *(self._stakes[f"lending.{k}"] for k in ("gain", "harm")),
        )
        return self._flag(self._losing & (p * gain > (_ONE - p) * harm), "too_large")

    def _reasons(self) -> Iterator[_Reason]:
        """The requirements and the score's inputs."""
        query, needs = self.query, self.reader.requirements.needs(self.reader.source)
        for (words, met), names in zip(self._met.items(), needs, strict=True):
            blanks = [is_null(met) & query.blank(name) for name in names]
            yield (
                query.words(words),
                _weighing(coalesce(met, _ZERO).eq(_ZERO) & ~some(blanks), FIRST),
            )
            for name, blank in zip(names, blanks, strict=True):
                yield query.words(reasons.not_given(name, self.factors)), _weighing(blank, FIRST)

        below = self._below(self._group)
        screened = self._risky(self._group) | (self._losing & ~self._too_large)
        sign = 1 if self.scale.higher_is == "better" else -1
        for name, factor in self.factors.items():
            if factor.points is None:
                continue
            if name == self.reader.columns.score:
                yield from self._of_score(
                    factor.words + DIRECTIONS[LOW if sign > 0 else HIGH], below | screened
                )
                continue
            typical, own = real(factor.points), self._points[name]
            lost = self.let(
                _rounded(typical - own if sign > 0 else own - typical, reasons.DECIMALS),
                f"{name} lost",
            )
            kept = real(self.rule.input_weights().get(name, 1))
            yield (
                self._sentence(name, factor),
                case((below, kept * lost), (screened, lost), otherwise=_ZERO),
            )

    def _heaviest(self, told: Sequence[_Reason], given: Sequence[Sql]) -> Sql:
        """The first sentence of the greatest weight, of those that have not been given."""
        fresh = [
            (case((~text.isin(*given), weight), otherwise=_ZERO) if given else weight, text)
            for text, weight in told
        ]
        greatest = self.query.greatest(_ZERO, *(weight for weight, _ in fresh))
        return case((_ZERO, exp.null()), *fresh, of=greatest)

    def _of_score(self, sentence: str, short: Sql) -> Iterator[_Reason]:
        query, columns = self.query, self.reader.columns.reasons
        for name in columns:
            text = self.let(query.text(name), "text")
            whole = exp.Substring(this=text, start=exp.convert(1), length=exp.Length(this=text) - 2)
            text = case((text.like(query.words("%.0")), whole), otherwise=text)
            yield text, _weighing(short & ~query.blank(name), 1)
        yield query.words(sentence), _weighing(every([short, *map(query.blank, columns)]), 1)

    def _sentence(self, name: str, factor: Factor) -> Sql:
        said = [self.query.words(factor.words + end) for end in DIRECTIONS]
        if (number := self.encoding.numbers.get(name)) is None:
            blank = [(self.query.is_blank(name), said[NOT_GIVEN])] if self.encoding.widths else []
            return case(*blank, otherwise=said[0])
        value = self._input(name)
        ways = [(is_null(value), said[NOT_GIVEN])]
        if factor.directed and factor.enough is not None:
            ways += [(value.eq(real(code)), said[0]) for code in number.codes]
            ways += [
                (value < real(factor.enough), said[LOW]),
                (value > real(factor.enough), said[HIGH]),
            ]
        return case(*ways, otherwise=said[0])

    def _of_group(self) -> Iterator[tuple[Sql, Sql]]:
        """Its words, and whether the most favoured group's rule would approve the case."""
        for factor in self.factors.values():
            if factor.group is not None:
                yield (
                    self.query.words(factor.words),
                    self._flag(self._approved(factor.group), "by_group"),
                )


def _weighing(condition: Sql, weight: float) -> Sql:
    return case((condition, real(weight)), otherwise=_ZERO)


def _of_group(values: Floats, group: Sql) -> Sql:
    """`group` is a column, or one group's place."""
    if len(values) == 1 or isinstance(group, int):
        return real(values[group if len(values) > 1 else 0])
    return case(*((exp.convert(k), real(each)) for k, each in enumerate(values)), of=group)


def _sum(terms: Iterable[Sql]) -> Sql:
    return reduce(lambda a, b: exp.Add(this=a, expression=b), terms)


def _rounded(value: Sql, decimals: int) -> Sql:
    """Databases differ in their ROUND."""
    return exp.Floor(this=value * real(10.0**decimals) + real(0.5)) / real(10.0**decimals)


def _clipped(value: Sql, lowest: float, highest: float) -> Sql:
    low, high = real(lowest), real(highest)
    return case((value < low, low), (value > high, high), otherwise=value)
