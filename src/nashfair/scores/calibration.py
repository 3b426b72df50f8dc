"""Fitting the map from a margin or a rank to a probability."""

from dataclasses import dataclass, replace

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.scores.scale import Scale, expit, logit


@dataclass(frozen=True)
class Sigmoid:
    slope: float
    intercept: float

    def __call__(self, margin: Floats) -> Floats:
        return expit(self.slope * margin + self.intercept)


@dataclass(frozen=True, eq=False)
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
    """Platt scaling, with his smoothed targets, which keep the fit finite on separable data.

    The slope is never negative, so a better score never has a lower p.
    """
    from sklearn.linear_model import LogisticRegression

    goods, bads = good.sum(), (~good).sum()
    target = np.where(good, (goods + 1) / (goods + 2), 1 / (bads + 2))
    centre, spread = margin.mean(), np.ptp(margin) and margin.std()
    standard = (margin - centre) / (spread or np.inf)
    if standard @ target <= 0:
        return Sigmoid(0.0, float(logit(target.mean())))
    model = LogisticRegression(C=1e9, solver="newton-cholesky", tol=1e-8).fit(
        np.tile(standard, 2)[:, None],
        np.repeat([1, 0], len(margin)),
        sample_weight=np.concatenate([target, 1 - target]),
    )
    slope = float(model.coef_[0, 0] / spread)
    return Sigmoid(slope, float(model.intercept_[0] - slope * centre))


def isotonic(rank: Floats, good: Bools) -> Staircase:
    """Isotonic regression. One contrary pseudo-case at each end keeps p inside (0, 1).

    Past the ends, where a lender's refusals lie, p follows the slope of a logistic fit. Level
    ends would make the worst applicant look as good as the last one accepted.
    """
    from sklearn.isotonic import IsotonicRegression

    model = IsotonicRegression().fit(np.r_[rank, rank.min(), rank.max()], np.r_[good, 1.0, 0.0])
    return Staircase(model.X_thresholds_, model.y_thresholds_, platt(rank, good).slope)


def calibrated(scale: Scale, score: Floats, good: Bools) -> Scale:
    """The scale with its calibration fitted on these rows. A probability is taken as given."""
    if scale.kind == "probability":
        return scale
    turned = scale.turned(score)
    fitted = platt(turned, good) if scale.kind == "margin" else isotonic(turned, good)
    return replace(scale, calibration=fitted)
