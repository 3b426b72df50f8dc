"""Fitting the map from a margin or a rank to a probability."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from nashfair.arrays import Bools, Floats
from nashfair.scores.scale import Scale, logit


@dataclass(frozen=True)
class Sigmoid:
    slope: float
    intercept: float

    def __call__(self, margin: Floats) -> Floats:
        return expit(self.slope * margin + self.intercept)


@dataclass(frozen=True)
class Staircase:
    scores: Floats
    probabilities: Floats
    #: How the log odds go on past either end, per unit of rank.
    slope: float

    def __call__(self, rank: Floats) -> Floats:
        p = np.interp(rank, self.scores, self.probabilities)
        beyond = rank - rank.clip(self.scores[0], self.scores[-1])
        return np.where(beyond == 0, p, expit(logit(p) + self.slope * beyond))


def platt(margin: Floats, good: Bools) -> Sigmoid:
    """Platt scaling, with his smoothed targets, which keep the fit finite on separable data."""
    goods, bads = good.sum(), (~good).sum()
    target = np.where(good, (goods + 1) / (goods + 2), 1 / (bads + 2))
    centre = margin.mean()
    # Heavy weights leave the default penalty faint: just enough to stop a constant SVM's rounding
    # noise from being read as a signal.
    model = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(
        np.tile(margin - centre, 2)[:, None],
        np.repeat([1, 0], len(margin)),
        sample_weight=1e3 * np.concatenate([target, 1 - target]),
    )
    slope = float(model.coef_[0, 0])
    return Sigmoid(slope, float(model.intercept_[0] - slope * centre))


def isotonic(rank: Floats, good: Bools) -> Staircase:
    """Isotonic regression. One contrary pseudo-case at each end keeps p inside (0, 1).

    Past the ends, where a lender's refusals lie, p follows the slope of a logistic fit. Level
    ends would make the worst applicant look as good as the last one accepted.
    """
    spread = rank.std() or 1
    slope = max(0, platt(rank / spread, good).slope / spread)
    model = IsotonicRegression().fit(np.r_[rank, rank.min(), rank.max()], np.r_[good, 1.0, 0.0])
    return Staircase(model.X_thresholds_, model.y_thresholds_, slope)


def calibrated(scale: Scale, score: Floats, good: Bools) -> Scale:
    """The scale with its calibration fitted on these rows. A probability is taken as given."""
    if scale.kind == "probability":
        return scale
    turned = scale.turned(score)
    fitted = platt(turned, good) if scale.kind == "margin" else isotonic(turned, good)
    return replace(scale, calibration=fitted)
