"""Logistic regression on one variable, which never gives a higher value a lower probability."""

from dataclasses import dataclass

import numpy as np

from nashfair.arrays import Floats
from nashfair.scores.scale import expit, logit

_MOST_STEPS = 100


@dataclass(frozen=True)
class Sigmoid:
    slope: float
    intercept: float

    def __call__(self, margin: Floats) -> Floats:
        return expit(self.slope * margin + self.intercept)

    def inverse(self, p: Floats) -> Floats:
        return (logit(p) - self.intercept) / self.slope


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
