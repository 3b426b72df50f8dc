"""From a score to p, the probability of the good outcome, and ε, the distance of Eq. 4."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from nashfair.arrays import Bools, Floats

Kind = Literal["probability", "margin", "rank"]

#: How far below 0 ε is put for a refused case that rounding or a tie would leave at 0.
_JUST_REFUSED = -1e-12
#: How far p is kept from 0 and 1, where its odds are not finite.
_EDGE = 1e-15


class Scores(NamedTuple):
    """The classifier's word on each case. The baseline grants where ε ≥ 0."""

    probability: Floats
    epsilon: Floats
    #: The score itself with its better side up, which orders cases that p and ε leave tied.
    oriented: Floats


@runtime_checkable
class Calibration(Protocol):
    def __call__(self, oriented: Floats, /) -> Floats: ...
    def inverse(self, p: Floats) -> Floats: ...


@dataclass(frozen=True)
class Scale:
    """How to read a score.

    `cutoff` is the first value of the score's high side. `calibration` maps a margin or a
    rank, turned so that higher is better, to p.
    """

    kind: Kind
    higher_is: Literal["better", "worse"] = "better"
    cutoff: float | None = None
    calibration: Calibration | None = None
    #: Everyone's odds of a bad outcome are raised by this, to allow for the refused.
    odds_factor: float = 1

    def oriented(self, score: Floats) -> Floats:
        """The score with its better side up."""
        score = np.asarray(score, dtype=float)
        if self.higher_is == "better":
            return score
        return 1 - score if self.kind == "probability" else -score

    def probability(self, oriented: Floats) -> Floats:
        p = self.calibration(oriented) if self.calibration else oriented
        return riskier(p, self.odds_factor)

    def score_at(self, p: Floats) -> Floats:
        """The worst score that has at least this probability, or NaN if there is no such."""
        with np.errstate(divide="ignore", invalid="ignore"):
            p = riskier(p, 1 / self.odds_factor)
            oriented = self.calibration.inverse(p) if self.calibration else p
        return self.oriented(np.where(np.isfinite(oriented), oriented, np.nan))

    @property
    def boundary(self) -> float:
        """p_c: the probability at which the baseline turns from refusing to granting."""
        if self.cutoff is None and self.kind != "margin":
            return 1 / (1 + self.odds_factor)
        return float(self.probability(self.oriented(np.array([self.cutoff or 0.0])))[0])

    def grants(self, score: Floats) -> Bools:
        """The scores on the better side of `cutoff`."""
        # Compared at the precision of the coarser of the two, in which 0.65 is still 0.65.
        coarser = min(score.dtype, np.result_type(self.cutoff, 0.0))
        high = score.astype(coarser, copy=False) >= coarser.type(self.cutoff)
        return high == (self.higher_is == "better")

    def read(self, score: Floats) -> Scores:
        oriented = self.oriented(score)
        p = self.probability(oriented)
        if self.cutoff is None and self.kind == "margin":
            return Scores(p, np.tanh(oriented), oriented)
        if self.cutoff is None:
            return Scores(p, 2 * replace(self, odds_factor=1).probability(oriented) - 1, oriented)

        if self.kind == "margin":
            epsilon = np.tanh(oriented - self.oriented(np.array(self.cutoff)))
        else:
            epsilon = _distance(p, self.boundary)
        granted = self.grants(score)
        astray = np.flatnonzero((granted & (epsilon < 0)) | (~granted & (epsilon > _JUST_REFUSED)))
        epsilon.put(astray, np.where(granted.take(astray), 0, _JUST_REFUSED))
        return Scores(p, epsilon, oriented)


def riskier(p: Floats, factor: float) -> Floats:
    """The chance of a good outcome, if the odds of a bad one are so many times those of `p`.

    >>> riskier(np.array([0.75, 1]), 3).tolist()
    [0.5, 1.0]
    """
    return p if factor == 1 else p / (p + factor * (1 - p))


def _distance(p: Floats, boundary: float) -> Floats:
    """tanh((logit p − logit p_c) / 2), multiplied out so that it takes no logarithm."""
    p, boundary = np.clip(p, _EDGE, 1 - _EDGE), min(max(boundary, _EDGE), 1 - _EDGE)
    return (p - boundary) / (p * (1 - boundary) + (1 - p) * boundary)


def logit(p: Floats) -> Floats:
    """Log odds, kept finite at 0 and 1."""
    p = np.clip(p, _EDGE, 1 - _EDGE)
    return np.log(p / (1 - p))


def expit(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -700)))
