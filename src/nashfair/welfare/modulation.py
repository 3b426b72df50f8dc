"""Eq. 4: the modulating function φ, by which welfare can overrule the classifier."""

from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, divide
from nashfair.welfare import product
from nashfair.welfare.settings import NashSettings
from nashfair.welfare.stakes import Stakes


class Appraisal(NamedTuple):
    u_decision: Floats
    #: û: U_decision on a scale of −1 to 1.
    u_scaled: Floats
    phi: Floats
    granted: Bools


def phi(epsilon: Floats, u_scaled: Floats, strength: float) -> Floats:
    """Eq. 4: φ = (1 − λ) ε + λ (1 − |ε|) û."""
    return (1 - strength) * epsilon + strength * (1 - np.abs(epsilon)) * u_scaled


def merit(epsilon: Floats, u_scaled: Floats, strength: float) -> Floats:
    """φ over the sum of its two weights: a mean of ε and û with φ's sign, that rises with both.

    φ itself is no order of merit, since above a strength of 0.5 it falls as ε nears 1.
    """
    if strength == 1:
        return u_scaled
    return phi(epsilon, u_scaled, strength) / (1 - strength * np.abs(epsilon))


def reach(strength: float) -> float:
    """The distance artanh |ε| beyond which welfare cannot overrule the classifier."""
    return np.inf if strength == 1 else float(np.arctanh(strength))


def weight_in_use(weight: Floats, mean_weight: Floats | float, settings: NashSettings) -> Floats:
    """The subject's weight as the reading takes it: w_i / w̄ as an exponent, w_i as a factor."""
    return weight / mean_weight if settings.reading == "expected" else weight


def appraise(
    p: Floats,
    epsilon: Floats,
    stakes: Stakes,
    weight: Floats,
    institution_weight: Floats | float,
    settings: NashSettings,
) -> Appraisal:
    """Eq. 2 to 4 for each case. `weight` comes from `weight_in_use`."""
    if settings.reading == "expected":
        gains = product.joint_gains(stakes, weight, institution_weight)
        u_decision, most = product.expected_utility(gains, p)
    else:
        cells = product.factor_cells(stakes, weight, institution_weight)
        u_decision, most = product.delta_utility(cells)
    strength = settings.goal_strength
    u_scaled = divide(u_decision, most, empty=0)
    modulated = phi(epsilon, u_scaled, strength)
    if strength == 1:  # φ would be 0 wherever |ε| = 1
        granted = u_decision >= 0
    else:  # at |ε| = λ, φ can be exactly 0, and the classifier keeps that tie
        granted = (epsilon >= strength) | ((modulated >= 0) & (epsilon > -strength))
    return Appraisal(u_decision, u_scaled, modulated, granted)
