"""From a score to p, the probability of the good outcome, and ε, the distance of Eq. 4."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from nashfair.arrays import Floats

Kind = Literal["probability", "margin", "rank"]

#: How far below 0 ε is put for a refused case that rounding or a tie would leave at 0.
_JUST_REFUSED = -1e-12


class Scores(NamedTuple):
    """The classifier's word on each case. The baseline grants where ε ≥ 0."""

    probability: Floats
    epsilon: Floats
    #: p at the user's own cut-off, if there is one.
    cutoff: float | None = None


@dataclass(frozen=True)
class Scale:
    """How to read a score.

    `cutoff` is the first value of the score's high side. `calibration` maps a margin or a
    rank, turned so that higher is better, to p.
    """

    kind: Kind
    higher_is: Literal["better", "worse"] = "better"
    cutoff: float | None = None
    calibration: Callable[[Floats], Floats] | None = None

    def turned(self, score: Floats) -> Floats:
        """The score with its better side up."""
        if self.higher_is == "better":
            return score
        return 1 - score if self.kind == "probability" else -score

    def probability(self, score: Floats) -> Floats:
        turned = self.turned(score)
        return self.calibration(turned) if self.calibration else turned

    def read(self, score: Floats) -> Scores:
        p = self.probability(score)
        if self.cutoff is None:
            return Scores(p, np.tanh(self.turned(score)) if self.kind == "margin" else 2 * p - 1)

        cutoff = np.array([self.cutoff], dtype=float)
        p_cutoff = self.probability(cutoff)
        if self.kind == "margin":
            epsilon = np.tanh(self.turned(score) - self.turned(cutoff))
        else:
            epsilon = np.tanh((logit(p) - logit(p_cutoff)) / 2)
        granted = (score >= self.cutoff) == (self.higher_is == "better")
        epsilon = np.where(granted, np.maximum(epsilon, 0), np.minimum(epsilon, _JUST_REFUSED))
        return Scores(p, epsilon, float(p_cutoff[0]))


def logit(p: Floats) -> Floats:
    """Log odds, kept finite at 0 and 1."""
    p = np.clip(p, 1e-15, 1 - 1e-15)
    return np.log(p / (1 - p))
