"""The fitted rule: the score with some inputs turned down, and one bar for everyone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.rules.batch import Batch, Training
from nashfair.rules.confidence import Assurance
from nashfair.rules.constraints import AMOUNT
from nashfair.rules.limits import Limits
from nashfair.rules.optimal.terms import Terms, welfare
from nashfair.rules.rule import Ranking, reasons
from nashfair.rules.safest import DECIMALS, SafestFirstRule, just_past
from nashfair.rules.settings import Objective
from nashfair.scores.scale import expit

_REASONS = (
    "refused: an approval would be worth less than the rule requires",
    "granted: the approval is worth more than the rule requires",
    "refused by lot: it is at the margin",
    "granted by lot: it is at the margin",
)
#: What a grant uses is never less than this share of an average one, so that merit is finite.
LEAST_USE = 1e-9


@dataclass(frozen=True, eq=False)
class ReweightedRule(Ranking):
    """A case's merit is v(p′) for what its grant uses up, where p′ = σ(c + Σ α_j T_j)."""

    #: α, from 0 to 1, in the order of the batch's points.
    weights: dict[str, float]
    #: The inputs that are made from a group's column. The rule does not read them.
    unread: tuple[str, ...]
    #: c, and the log odds of a good outcome that one point is worth.
    intercept: float
    per_point: float
    #: The institution's weight is above the study's where `profit_share` needs that.
    objective: Objective
    limits: Limits
    #: ū, the mean of p and the mean amount on the training rows.
    unit: float
    mean_p: float
    mean_amount: float
    #: How much of what a grant uses up goes by its amount. The rest is the same for every grant.
    by_amount: float
    #: The least merit that is granted, unless the capacities set a `bar`.
    price: float = 0
    assurance: Assurance | None = None
    #: What the fit has to say, if it found no rule within the limits and this is the nearest.
    missed: str | None = None
    #: c for the score at full weight, if it is not `intercept`.
    full_intercept: float | None = None

    @property
    def uses_group(self) -> bool:
        return False

    @property
    def blind(self) -> bool:
        return True

    @property
    def least_price(self) -> float:
        """An approval must be worth something, but a cut-off can lie anywhere."""
        return -1e6 if self.safest_first else 0

    def input_weights(self) -> dict[str, float]:
        return dict.fromkeys(self.unread, np.nan) | self.weights

    def on_one_score(self, batch: Batch) -> tuple[Self, Floats]:
        score = self.log_odds(batch, [*self.weights.values()]) / abs(self.per_point)
        return replace(self, weights={"score": 1}, per_point=abs(self.per_point)), score

    def calibrated(self, batch: Batch) -> Floats:
        """p, from the inputs that are read, at their full weight."""
        intercept = self.intercept if self.full_intercept is None else self.full_intercept
        return expit(intercept + self.log_odds(batch, [1] * len(self.weights)))

    def risk(self, batch: Batch, calibrated: Floats) -> Floats:
        return 1 - calibrated if self.unread else super().risk(batch, calibrated)

    def probability(self, batch: Batch) -> Floats:
        """p′."""
        return expit(self.intercept + self.log_odds(batch, list(self.weights.values())))

    def merit(self, batch: Batch) -> Floats:
        lends = self.limits.amount_per_case is not None
        p, aversion = self.probability(batch), self.objective.aversion
        terms = Terms.of(batch, p, aversion, self.unit, lends=lends)
        start, slope = terms.line(welfare(self.objective), self.mean_p)
        return (start + slope * p) / self.use(terms.start[AMOUNT])

    def use(self, amount: Floats) -> Floats:
        return np.maximum(1 + self.by_amount * (amount / self.mean_amount - 1), LEAST_USE)

    def tiebreak(self, batch: Batch) -> Floats:
        """The order of p, but for the inputs that are not read."""
        return self.log_odds(batch, [1] * len(self.weights)).round(9)

    def chance_without_bar(self, batch: Batch) -> Floats:
        return 1.0 * (self.merit(batch) > self.price)

    def explain(self, batch: Batch, granted: Bools, baseline: Bools) -> dict[str, Any]:
        chance = self.chance(batch)
        return {
            "reweighted_probability": self.probability(batch),
            "merit": self.merit(batch),
            "price": np.full(len(batch), self.bar.merit if self.bar else self.price),
            # What a case needs depends on which of its inputs would be better.
            "required_probability": np.full(len(batch), np.nan),
            "grant_chance": chance,
            "reason": reasons(_REASONS, granted + 2 * (chance % 1 > 0)),
        }

    def shortfall(self, groups: Sequence[object]) -> str | None:
        if self.missed or not self.assurance:
            return self.missed
        return self.assurance.shortfall(self.limits, "the reweighted score")

    def log_odds(self, batch: Batch, weights: Sequence[float]) -> Floats:
        """The weighted points, added input by input so that a case has one sum in any batch."""
        assert batch.points is not None
        terms = (weight * points for weight, points in zip(weights, batch.points.T, strict=True))
        return self.per_point * sum(terms, np.zeros(len(batch)))


@dataclass(frozen=True, eq=False)
class ReweightedCutoffRule(SafestFirstRule, ReweightedRule):
    """Its score is the log odds of p′ less c, and its cut-off is `price`."""

    def score(self, batch: Batch) -> Floats:
        return self.log_odds(batch, list(self.weights.values())).round(DECIMALS)

    def cutoff(self, batch: Batch) -> Floats:
        return np.array(self.price)

    def moved(self, training: Training, use: Floats, room: float) -> Self:
        """It never ends inside a tie."""
        levels, level = np.unique(-self.score(training.applicants), return_inverse=True)
        fitting = int((np.bincount(level, use).cumsum() <= room * (1 + 1e-9)).sum())
        ends = [-levels[k] if 0 <= k < len(levels) else None for k in (fitting - 1, fitting)]
        return replace(self, price=just_past(*ends))

    def explain(self, batch: Batch, granted: Bools, baseline: Bools) -> dict[str, Any]:
        return {
            "calibrated_probability": self.calibrated(batch),
            **dict.fromkeys(("reweighted_probability", "merit"), self.probability(batch)),
            "price": expit(np.full(len(batch), self.intercept + self.price)),
            "required_probability": np.full(len(batch), np.nan),
            **self._decided(batch, granted),
        }
