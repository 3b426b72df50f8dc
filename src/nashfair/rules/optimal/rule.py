"""The fitted rules: by the price of what a grant uses up, or by cut-offs on the score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nashfair.arrays import Bools, Floats, blocks
from nashfair.errors import listing
from nashfair.rules.batch import Batch
from nashfair.rules.confidence import Assurance
from nashfair.rules.constraints import INSTITUTION, SUBJECT
from nashfair.rules.limits import Limits
from nashfair.rules.optimal.recalibration import Recalibration
from nashfair.rules.optimal.terms import Terms
from nashfair.rules.rule import Ranking, reasons
from nashfair.rules.safest import DECIMALS, SafestFirstRule
from nashfair.rules.settings import Objective

#: A fit warns if its value is further than this share from the bound.
_NEAR = 0.01
_REASONS = (
    "granted: its welfare exceeds the price of the limits",
    "granted by lot: it is at the margin",
    "granted by lot: its whole group is decided at random, whatever the score",
    "refused: its probability is below the one required",
    "refused by lot: it is at the margin",
    "refused by lot: its whole group is decided at random, whatever the score",
    "refused: its probability is too low to enter its group's random draw",
    "refused: its stakes are too small at any probability",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class _BestRule(Ranking):
    """Arrays have a row for each intersection of groups or, if none is read, one in all."""

    objective: Objective
    limits: Limits
    #: ū.
    unit: float
    #: None if p is taken as given.
    recalibration: Recalibration | None
    #: The groups that have too few training rows for the group limits to bind them.
    unbound: list[str]
    #: The mean of d v on the training rows, and what no rule can exceed.
    value: float
    bound: float
    #: How much the value would rise for each unit that a limit is loosened.
    prices: dict[str, float]
    #: None if no limit was given a margin for new cases.
    assurance: Assurance | None = None

    def calibrated(self, batch: Batch) -> Floats:
        return self._recalibrated(batch.probability, batch)

    def shortfall(self, groups: Sequence[object]) -> str | None:
        return " ".join(self._doubts()) or None

    def _doubts(self) -> Iterator[str]:
        if self.unbound:
            names = listing([repr(name) for name in self.unbound])
            yield (
                f"The fairness limits do not cover {names}, with fewer training rows than "
                "`small_group`. Nothing keeps such a group level with the others."
            )
        if self.assurance and (doubt := self.assurance.shortfall(self.limits, "the best rule")):
            yield doubt

    def _recalibrated(self, p: Floats, batch: Batch) -> Floats:
        return self.recalibration(p, batch.group) if self.recalibration else p

    def _terms(self, batch: Batch) -> Terms:
        p, lends = self.calibrated(batch), self.limits.amount_per_case is not None
        return Terms.of(batch, p, self.objective.aversion, self.unit, lends=lends)

    def _worth(self, terms: Terms) -> dict[str, Floats]:
        parts, share = (
            (terms.value(INSTITUTION), terms.value(SUBJECT)),
            self.objective.institution_weight,
        )
        return {
            "calibrated_probability": terms.p,
            "institution_gain": parts[0],
            "subject_gain": parts[1],
            "welfare": share * parts[0] + (1 - share) * parts[1],
        }

    def _required(self, calibrated: Floats, batch: Batch) -> Floats:
        """The probability at which the calibrated one is this, and the risk is low enough."""
        least = 0 if self.screen.max_risk is None else 1 - self.screen.max_risk
        required = np.maximum(calibrated, least)
        if self.recalibration:
            required = self.recalibration.inverse(required, batch.group)
        return np.maximum(required, least)


@dataclass(frozen=True, eq=False, kw_only=True)
class CutoffRule(SafestFirstRule, _BestRule):
    #: The lowest score that is approved, with its better side up, and the probability there.
    cutoffs: Floats
    probabilities: Floats

    @property
    def uses_group(self) -> bool:
        return (
            max(len(self.cutoffs), len(self.recalibration.slopes) if self.recalibration else 1) > 1
        )

    def on_one_score(self, batch: Batch) -> tuple[Self, None]:
        return replace(self, cutoffs=self.probabilities), None

    def score(self, batch: Batch) -> Floats:
        return batch.oriented.round(DECIMALS)

    def cutoff(self, batch: Batch) -> Floats:
        return _of_group(self.cutoffs, batch)

    def explain(self, batch: Batch, granted: Bools, baseline: Bools) -> dict[str, Any]:
        gains, needed = self.screen.gains(batch), np.zeros(len(batch))
        if gains is not None:  # clear of rounding, so that a case with just this p passes
            needed = needed + np.where(gains.up < 0, np.nan, gains.reluctance() + 1e-9)
        required = np.maximum(self._required(needed, batch), _of_group(self.probabilities, batch))
        required = np.where(granted, np.fmin(required, batch.probability), required)
        columns = {"price": np.full(len(batch), np.nan)}  # a cut-off puts none on an approval
        columns["required_probability"] = np.where(required <= 1, required, np.nan)
        return self._worth(self._terms(batch)) | columns | self._decided(batch, granted)


def _of_group(values: Floats, batch: Batch) -> Floats:
    return values[0, ...] if (values == values[0]).all() else values.take(batch.group)


@dataclass(frozen=True, eq=False, kw_only=True)
class OptimalRule(_BestRule):
    #: A few columns, each with coefficients on B, S, 1, the amount and p, and their weights.
    columns: Floats
    shares: Floats
    mean_p: Floats
    #: A column grants where its sum exceeds this.
    noise: float

    @property
    def uses_group(self) -> bool:
        return self.limits.on_groups

    def merit(self, batch: Batch) -> Floats:
        terms = self._terms(batch)
        return sum(
            share * (start + slope * terms.p) for share, start, slope in self._lines(batch, terms)
        )  # type: ignore[return-value]

    def chance_without_bar(self, batch: Batch) -> Floats:
        chance = np.empty(len(batch))
        for rows in blocks(len(batch)):
            part = batch.take(rows)
            terms = self._terms(part)
            chance[rows] = self._chance(self._lines(part, terms), terms.p)
        return chance

    def explanation_without_bar(
        self, batch: Batch, granted: Bools, baseline: Bools
    ) -> dict[str, Any]:
        terms = self._terms(batch)
        lines = list(self._lines(batch, terms))
        chance = self._chance(lines, terms.p)
        at_best = self._chance(lines, self._recalibrated(np.ones(len(batch)), batch))
        with np.errstate(divide="ignore", invalid="ignore"):
            # Clear of the noise, so that a case with just this p is granted.
            needs = [
                np.where((share > 0) & (slope > 0), (1.5 * self.noise - start) / slope, 0)
                for share, start, slope in lines
            ]
        required = np.max(np.broadcast_arrays(*needs, terms.p * 0), axis=0).clip(0, 1)
        required, chance = self._required(required, batch), chance * self.passes(batch)
        required = np.where(chance == 1, np.minimum(required, batch.probability), required)

        by_lot = np.where(granted, 1, 4) + (at_best < 1)
        refusal = np.select([at_best == 1, at_best > 0], [3, 6], 7)
        worth = self._worth(terms)
        return worth | {
            "price": worth["welfare"] - self.merit(batch),
            "required_probability": np.where(at_best == 1, required, np.nan),
            "grant_chance": chance,
            "reason": reasons(_REASONS, np.select([chance == 1, chance > 0], [0, by_lot], refusal)),
        }

    def _doubts(self) -> Iterator[str]:
        yield from super()._doubts()
        if (lost := self.bound - self.value) > _NEAR * max(abs(self.bound), 1e-9):
            yield (
                f"The best rule's welfare is {lost / max(abs(self.bound), lost):.0%} short of the "
                "bound, since it never lets a better score hurt. Looser error limits avoid that."
            )

    def _lines(self, batch: Batch, terms: Terms) -> Iterator[tuple[Floats, Floats, Floats]]:
        """For each column of a case's group: its weight, and its sum's start and slope in p."""
        mean_p = _of_group(self.mean_p, batch)
        for share, column in zip(self.shares.T, self.columns.transpose(1, 2, 0), strict=True):
            yield (
                _of_group(share, batch),
                *terms.line([_of_group(k, batch) for k in column], mean_p),
            )

    def _chance(self, lines: Any, p: Floats) -> Floats:
        total: Any = sum(share * (start + slope * p > self.noise) for share, start, slope in lines)
        return np.where(total > 1 - 1e-9, 1.0, total)
