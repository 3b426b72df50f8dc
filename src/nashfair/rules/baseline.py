"""Today's rule: the decisions that were recorded, or else the score at its cut-off."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.rules.batch import Batch, Training
from nashfair.rules.capacity import within_budget
from nashfair.rules.rule import Ranking, Rule, reasons
from nashfair.rules.settings import Settings

#: A distance from the cut-off that nothing in a simulation moves a person across.
_FAR = 1e6


@dataclass(frozen=True, eq=False)
class BaselineRule(Ranking):
    @property
    def uses_group(self) -> bool:
        return False

    def on_one_score(self, batch: Batch) -> tuple[Self, Floats | None]:
        if batch.champion is None:
            return self, None
        return self, np.arctanh(batch.champion.epsilon.clip(1e-9 - 1, 1 - 1e-9))

    def calibrated(self, batch: Batch) -> Floats:
        return batch.by_todays_score.probability

    def risk(self, batch: Batch, calibrated: Floats) -> Floats:
        return 1 - calibrated

    def merit(self, batch: Batch) -> Floats:
        return batch.by_todays_score.epsilon

    def tiebreak(self, batch: Batch) -> Floats:
        return batch.by_todays_score.oriented

    def chance_without_bar(self, batch: Batch) -> Floats:
        return 1.0 * (self.merit(batch) >= 0)

    def explanation_without_bar(
        self, batch: Batch, granted: Bools, baseline: Bools
    ) -> dict[str, Any]:
        return {"reason": reasons(["the classifier alone decides"], np.zeros_like(granted))}


@dataclass(frozen=True, eq=False)
class RecordedRule(Rule):
    """No budget and no requirement changes what was decided. It can't decide a new case."""

    def on_one_score(self, batch: Batch) -> tuple[Rule, Floats]:
        return BaselineRule(), _FAR * (2 * self.chance(batch) - 1)

    def chance(self, batch: Batch) -> Floats:
        assert batch.recorded is not None
        return 1.0 * batch.recorded


def fit_cutoff(training: Training, settings: Settings) -> BaselineRule:
    return BaselineRule()


def today(training: Training, settings: Settings) -> Rule:
    if training.applicants.recorded is not None:
        return RecordedRule()
    return within_budget(BaselineRule(), training, settings.todays_limits or settings.limits)


def fit_baseline(training: Training, settings: Settings) -> Rule:
    return today(training, settings).anonymised(training.applicants)
