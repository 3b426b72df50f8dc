"""What refuses a case whatever its rank: a requirement, a high risk or an unaffordable loan."""

from dataclasses import dataclass

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.rules.batch import Batch
from nashfair.rules.settings import Settings
from nashfair.welfare.aversion import subject_gains
from nashfair.welfare.stakes import Gains

#: The `max_risk` of a safest-first rule, unless one is set.
USUAL_MAX_RISK = 0.5
FAILS_REQUIREMENT = "refused: it fails a requirement"
TOO_RISKY = "refused: its risk is above the highest that is allowed"
UNAFFORDABLE = "refused: the applicant is expected to lose by it"


@dataclass(frozen=True)
class Screen:
    #: The highest chance of a bad outcome that passes.
    max_risk: float | None = None
    #: If a case must be expected to gain by an approval, the η and ū by which that is valued.
    aversion: float | None = None
    unit: float = 1

    @classmethod
    def of(cls, settings: Settings, unit: float) -> "Screen":
        """For the methods that `safest_first` shapes."""
        limits = settings.limits
        if not limits.safest_first:
            return cls(limits.max_risk)
        max_risk = USUAL_MAX_RISK if limits.max_risk is None else limits.max_risk
        return cls(max_risk, settings.objective.aversion if settings.spares_losers else None, unit)

    def passes(self, batch: Batch, p: Floats, risk: Floats) -> Bools:
        """`p` is the calibrated probability."""
        passes = self.is_safe(risk) & self.is_affordable(batch, p)
        return passes if batch.eligible is None else passes & batch.eligible

    @property
    def most_risk(self) -> float:
        return np.inf if self.max_risk is None else self.max_risk + 1e-12

    def is_safe(self, risk: Floats) -> Bools:
        return risk <= self.most_risk

    def is_affordable(self, batch: Batch, p: Floats) -> Bools:
        """S ≥ 0."""
        gains = self.gains(batch)
        return np.ones(len(p), dtype=bool) if gains is None else gains.expected(p) >= 0

    def gains(self, batch: Batch) -> Gains | None:
        if self.aversion is None:
            return None
        return subject_gains(batch.stakes, self.aversion, self.unit)
