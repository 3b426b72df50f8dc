"""The classifier alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.rules.batch import Batch, Training
from nashfair.rules.rule import Ranking, reasons
from nashfair.rules.settings import Settings


@dataclass(frozen=True, eq=False)
class BaselineRule(Ranking):
    @property
    def uses_group(self) -> bool:
        return False

    def merit(self, batch: Batch) -> Floats:
        return batch.epsilon

    def chance_without_bar(self, batch: Batch) -> Floats:
        return 1.0 * (batch.epsilon >= 0)

    def explanation_without_bar(
        self, batch: Batch, granted: Bools, baseline: Bools
    ) -> dict[str, Any]:
        return {"reason": reasons(["the classifier alone decides"], np.zeros_like(granted))}


def fit_baseline(training: Training, settings: Settings) -> BaselineRule:
    return BaselineRule()
