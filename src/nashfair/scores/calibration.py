"""The map from a margin or a rank to a probability, which never falls as the score improves."""

from dataclasses import dataclass, replace

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.privacy import run_starts
from nashfair.scores.scale import Scale, expit, logit

_MOST_STEPS = 100


@dataclass(frozen=True)
class Sigmoid:
    slope: float
    intercept: float

    def __call__(self, margin: Floats) -> Floats:
        return expit(self.slope * margin + self.intercept)

    def inverse(self, p: Floats) -> Floats:
        return (logit(p) - self.intercept) / self.slope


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

    def inverse(self, p: Floats) -> Floats:
        """Backwards, so that a level stretch gives its lowest score."""
        inside = p.clip(self.probabilities[0], self.probabilities[-1])
        rank = np.interp(-inside, -self.probabilities[::-1], self.scores[::-1])
        end = np.where(p > inside, self.scores[-1], self.scores[0])
        return np.where(p == inside, rank, end + (logit(p) - logit(inside)) / self.slope)


def fit_sigmoid(
    x: Floats, target: Floats, weight: Floats, prior: Sigmoid, ridge: float, least_slope: float
) -> Sigmoid:
    """Minimise the summed log loss, plus `ridge` times half the squared distance from `prior`."""
    centre = np.array([prior.slope, prior.intercept])

    def derivatives(at: Floats) -> tuple[Floats, Floats]:
        p = expit(at[0] * x + at[1])
        miss, curve = weight * (p - target), weight * p * (1 - p)
        moment = curve * x
        second = np.array([[moment @ x, moment.sum()], [moment.sum(), curve.sum()]])
        return np.array([miss @ x, miss.sum()]) + ridge * (at - centre), second + ridge * np.eye(2)

    def newton(at: Floats, free: slice) -> Floats:
        first, second = derivatives(at)
        for _ in range(_MOST_STEPS):
            step, steepness = np.zeros(2), np.linalg.norm(first[free])
            step[free] = np.linalg.solve(second[free, free], first[free])
            while np.abs(step).max() > 1e-7:
                first, second = derivatives(at - step)
                if np.linalg.norm(first[free]) < steepness:
                    break
                step /= 2
            at = at - step
            if np.abs(step).max() <= 1e-7:
                break
        return at

    found = newton(np.zeros(2), slice(0, 2))
    if found[0] < least_slope:
        found = newton(np.array([least_slope, 0]), slice(1, 2))
    return Sigmoid(*found.tolist())


def platt(margin: Floats, good: Bools, weight: Floats | None = None) -> Sigmoid:
    """Platt scaling, with his smoothed targets, which keep the fit finite on separable data."""
    weight = np.ones(len(good)) if weight is None else weight
    goods, bads = weight @ good, weight @ ~good
    target = np.where(good, (goods + 1) / (goods + 2), 1 / (bads + 2))
    centre, width = margin.mean(), np.ptp(margin)
    spread = width * (margin / width).std() if width else np.inf  # a square could overflow
    line = fit_sigmoid((margin - centre) / spread, target, weight, Sigmoid(0, 0), 1e-12, 0)
    slope = float(line.slope / spread)
    return Sigmoid(slope, float(line.intercept - slope * centre))


def isotonic(rank: Floats, good: Bools, weight: Floats | None = None) -> Staircase:
    """Isotonic regression. One contrary pseudo-case at each end keeps p inside (0, 1).

    Past the ends, where a lender's refusals lie, p follows the slope of a logistic fit. Level
    ends would make the worst applicant look as good as the last one accepted.

    It is fitted on the means of short runs of rows, so that no step is one row's score or outcome.
    """
    from scipy.optimize import isotonic_regression

    starts = run_starts(rank)
    run = np.searchsorted(starts, rank, side="right") - 1
    levels = starts + np.bincount(run, rank - starts[run]) / np.bincount(run)
    cases, goods = (
        np.bincount(run, weight),
        np.bincount(run, good if weight is None else weight * good),
    )
    goods[0] += 1
    np.add.at(cases, [0, -1], 1)
    steps = isotonic_regression(goods / cases, weights=cases)
    ends = np.unique(np.r_[steps.blocks[:-1], steps.blocks[1:] - 1])
    return Staircase(levels[ends], steps.x[ends], platt(rank, good, weight).slope)


def calibrated(scale: Scale, score: Floats, good: Bools, weight: Floats | None = None) -> Scale:
    """The scale with its calibration fitted on these rows. A probability is taken as given."""
    if scale.kind == "probability":
        return scale
    fit = platt if scale.kind == "margin" else isotonic
    return replace(scale, calibration=fit(scale.oriented(score), good, weight))
