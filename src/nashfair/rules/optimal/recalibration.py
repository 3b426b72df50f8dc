"""The optimum is only as good as p, so p is fitted to the outcomes first."""

from dataclasses import dataclass

import numpy as np

from nashfair.arrays import Floats, Ints, members
from nashfair.rules.batch import Training
from nashfair.scores.calibration import Sigmoid, fit_sigmoid
from nashfair.scores.scale import expit, logit

#: Keeps the order of the scores, even if they say nothing of the outcomes.
_LEAST_SLOPE = 1e-3
#: Keeps one wrong p of 0 or 1 from setting the slope for everyone.
_EDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Recalibration:
    """A straight line in log odds: one for everyone, or one a group."""

    slopes: Floats
    intercepts: Floats

    def __call__(self, p: Floats, group: Ints) -> Floats:
        slope, intercept = self._line(group)
        return expit(slope * _log_odds(p) + intercept)

    def inverse(self, recalibrated: Floats, group: Ints) -> Floats:
        slope, intercept = self._line(group)
        p = expit((logit(recalibrated) - intercept) / slope)
        return np.where(p < _EDGE, 0, p)

    def _line(self, group: Ints) -> tuple[Floats, Floats]:
        place = group if len(self.slopes) > 1 else np.zeros((), dtype=int)
        return self.slopes[place], self.intercepts[place]


def recalibrate(training: Training, by_group: bool) -> Recalibration:
    """A group's line is drawn toward everyone's by a ridge of strength 1.

    The known outcomes would undo the allowance for the refused, so it is made again.
    """
    batch, weight = training.batch, training.weights[training.has_outcome]
    rows = _log_odds(batch.probability), 1.0 * training.good, weight
    # The faint ridge only keeps the fit finite if the outcomes can be separated.
    lines = [pooled := fit_sigmoid(*rows, Sigmoid(1, 0), 1e-9 * weight.sum(), _LEAST_SLOPE)]
    if by_group:
        lines = [
            fit_sigmoid(rows[0][own], rows[1][own], weight[own], pooled, 1, _LEAST_SLOPE)
            for own in members(batch.group, len(training.groups))
        ]
    slopes, intercepts = np.array([(line.slope, line.intercept) for line in lines]).T
    return Recalibration(slopes, intercepts - np.log(training.odds_factor))


def _log_odds(p: Floats) -> Floats:
    return logit(p.clip(_EDGE, 1 - _EDGE))
