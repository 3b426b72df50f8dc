"""How much of a rule's gain rests on those whom today refuses, and the pilot that would tell."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nashfair.arrays import Floats
from nashfair.intervals import Z
from nashfair.measures.sums import worth
from nashfair.privacy import FEWEST_ROWS
from nashfair.report.findings import Pilot
from nashfair.scores.scale import riskier
from nashfair.study.trials import Splits, Trial

#: A break-even is looked for between these values of `refused_risk`.
LOWEST, HIGHEST = 0.25, 100
#: A pilot finds the odds of a bad outcome to within this factor.
_PRECISION = 1.25


class Unseen(NamedTuple):
    """The test rows of all splits that have no outcome, and on which a rule and today differ."""

    #: By the score, with no allowance for the refused.
    p: Floats
    #: Each one's share of all cases, which is negative if the rule refuses it.
    share: Floats
    #: What the institution gains by an approval that goes well, and by one that goes badly.
    up: Floats
    down: Floats
    #: How many people the rule would newly approve.
    swap_ins: int

    @classmethod
    def of(cls, splits: Splits, trials: Sequence[Trial], method: str, metric: str) -> Self | None:
        """None if they are so few that the change by risk would give their stakes away."""
        parts, cases = [], 0.0
        swapped, differ = np.zeros((2, len(splits.cases)), dtype=bool)
        for split, trial in zip(splits, trials, strict=True):
            sample, p = split.sample, split.chance_at(1)[split.test]
            weight = sample.counted * sample.weights
            change = 1 * trial.granted[method] - trial.granted[split.baseline]
            share = weight * change * split.unseen[split.test]
            gains = dict(worth(split.testing))[metric]
            parts.append(np.array(np.broadcast_arrays(p, share, *gains))[:, share != 0])
            swapped[split.test] |= share > 0
            differ[split.test] |= share != 0
            cases += weight.sum()
        if 0 < splits.cases.people(differ) < FEWEST_ROWS:
            return None
        p, share, up, down = np.hstack(parts)
        return cls(p, share / cases, up, down, splits.cases.people(swapped))

    def gains(self, risk: float) -> Floats:
        return self.down + riskier(self.p, risk) * (self.up - self.down)

    def change(self, risk: float, known: tuple[float, float]) -> float:
        """In the institution's gain per case. `known` is another risk, with the change there."""
        return known[1] + float(self.share @ (self.gains(risk) - self.gains(known[0])))

    def break_even(self, known: tuple[float, float]) -> float:
        """The risk at which the change is 0, or NaN."""
        from scipy.optimize import brentq

        risks = np.geomspace(LOWEST, HIGHEST, 25)
        gains = np.array([self.change(risk, known) for risk in risks]) > 0
        if not len(crossings := np.flatnonzero(np.diff(gains))):
            return math.nan
        return brentq(self.change, *risks[crossings[0] :][:2], args=(known,))

    def pilot(self, middle: float, ends: Sequence[float]) -> Pilot | None:
        if self.swap_ins < FEWEST_ROWS:
            return None
        share, good = self.share.clip(0), riskier(self.p, middle)
        if not (spread := np.average(good * (1 - good), weights=share)):
            return None
        loans = math.ceil((Z / math.log(_PRECISION)) ** 2 / spread)
        earned = [loans * float(np.average(self.gains(risk), weights=share)) for risk in ends]
        return Pilot(loans, math.ceil(loans / share.sum()), *earned)
