"""Eq. 1 to 3: the Nash Welfare Product, and what a decision adds to it.

The product overflows at about a hundred people, so all of it is in logs. A decision's welfare
has two readings. In `expected`, weights are exponents and outcomes count by their probability.
In `deltas`, weights are factors and the two decisions' spreads are compared.
"""

from typing import NamedTuple

import numpy as np

from nashfair.arrays import Floats
from nashfair.welfare.stakes import Cells, Gains, Stakes

#: So many factors are multiplied before a logarithm is taken.
_FACTORS_AT_ONCE = 25


class LogProduct(NamedTuple):
    """ln NWP, as the sum of the part due to weights and the part due to utilities."""

    weights: Floats
    utilities: Floats

    @property
    def total(self) -> Floats:
        return self.weights + self.utilities


def log_product(weight: Floats, utility: Floats) -> LogProduct:
    """Eq. 1: ln Π w_i U_i over the last axis."""
    return LogProduct(_sum_of_logs(weight), _sum_of_logs(utility))


def _sum_of_logs(factors: Floats) -> Floats:
    """One logarithm for each run of factors, or one a factor where a run leaves a float's range."""
    starts = np.arange(0, factors.shape[-1], _FACTORS_AT_ONCE)
    with np.errstate(all="ignore"):
        logs = np.log(np.multiply.reduceat(factors, starts, axis=-1, dtype=float))
    if not (in_range := np.abs(logs) < 700).all():
        logs = np.where(in_range, logs, np.add.reduceat(np.log(factors), starts, axis=-1))
    return logs.sum(axis=-1)


def log_joint_product(
    institution_weight: Floats | float, capital: Floats, weight: Floats, utility: Floats
) -> LogProduct:
    """Eq. 2 as printed: ln(w_inst V Π w_i U_i)."""
    subjects = log_product(weight, utility)
    return LogProduct(
        np.log(institution_weight) + subjects.weights, np.log(capital) + subjects.utilities
    )


def exponents(
    stakes: Stakes, weight: Floats, institution_weight: Floats | float
) -> tuple[Floats | float, Floats]:
    """The powers of V and of U in the reading `expected`. `weight` is w_i / w̄."""
    return institution_weight * stakes.shared_by, (1 - institution_weight) * weight


def expected_cells(stakes: Stakes, weight: Floats, institution_weight: Floats | float) -> Cells:
    """Eq. 2 for one case: NWP_dy = w_inst K ln V_dy + (1 − w_inst) (w_i / w̄) ln U_dy."""
    theirs, own = exponents(stakes, weight, institution_weight)
    pairs = zip(stakes.institution, stakes.subject, strict=True)
    return Cells(*(theirs * np.log(v) + own * np.log(u) for v, u in pairs))


def joint_gains(stakes: Stakes, weight: Floats, institution_weight: Floats | float) -> Gains:
    """NWP_11 − NWP_01 and NWP_10 − NWP_00, without the rounding of subtracting large logs."""
    theirs, own = exponents(stakes, weight, institution_weight)
    pairs = zip(stakes.institution_gains, stakes.subject_gains, strict=True)
    return Gains(*(theirs * v + own * u for v, u in pairs))


def expected_utility(gains: Gains, p: Floats) -> tuple[Floats, Floats]:
    """Eq. 3: U_decision = NWP_1 − NWP_0, and the largest size that it could have."""
    if_good, if_bad = p * gains.up, (1 - p) * gains.down
    return if_good + if_bad, np.abs(if_good) + np.abs(if_bad)


def factor_cells(stakes: Stakes, weight: Floats, institution_weight: Floats | float) -> Cells:
    """Eq. 2 for one case in the reading `deltas`: NWP_dy = w_inst V_dy w_i U_dy."""
    pairs = zip(stakes.institution, stakes.subject, strict=True)
    return Cells(*(institution_weight * v * weight * u for v, u in pairs))


def delta_utility(nwp: Cells) -> tuple[Floats, Floats]:
    """Eq. 3 in the reading `deltas`: ΔNWP_1 − ΔNWP_0, and the largest size that it could have."""
    granting, refusing = nwp.granted_good - nwp.granted_bad, nwp.refused_good - nwp.refused_bad
    return granting - refusing, np.abs(granting) + np.abs(refusing)
