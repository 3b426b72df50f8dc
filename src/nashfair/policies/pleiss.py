"""Calibrated equalized odds (Pleiss et al. 2017, "On Fairness and Calibration")."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal, get_args

import numpy as np

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.errors import InputError, listing, suggestion

Cost = Literal["weighted", "fpr", "fnr"]


@dataclass(frozen=True, eq=False)
class PleissRule:
    """In each group, a random share of cases has its score replaced by the group's base rate."""

    base_rates: Floats
    #: The shares that would equalise costs. Outside [0, 1], parity is out of reach.
    unclipped_mix_rates: Floats
    #: p at the user's own cut-off, if there is one.
    cutoff: float | None

    @property
    def mix_rates(self) -> Floats:
        return np.clip(self.unclipped_mix_rates, 0, 1)

    def shortfall(self, names: Sequence[object]) -> str | None:
        """A warning that names the groups for which parity is out of reach, if there are any."""
        clipped = self.unclipped_mix_rates != self.mix_rates
        if not clipped.any():
            return None
        return (
            "Calibrated equalized odds cannot reach parity for group "
            f"{_named(names, clipped)}: the mix rate was clipped to [0, 1]."
        )

    def mixed(self, p: Floats, group: Ints, lottery: Floats) -> Floats:
        return np.where(lottery < self.mix_rates[group], self.base_rates[group], p)

    def chance(self, p: Floats, epsilon: Floats, group: Ints) -> Floats:
        """The probability of a grant."""
        kept, replaced = self._grants(p, epsilon, group)
        return kept + self.mix_rates[group] * (1.0 * replaced - kept)

    def decide(self, p: Floats, epsilon: Floats, group: Ints, lottery: Floats) -> Bools:
        kept, replaced = self._grants(p, epsilon, group)
        mixed = lottery < self.mix_rates[group]
        return (mixed & replaced) | (~mixed & kept)

    def _grants(self, p: Floats, epsilon: Floats, group: Ints) -> tuple[Bools, Bools]:
        """The decision if a case keeps its score, and if it gets the base rate."""
        if self.cutoff is None:
            return p >= 0.5, (self.base_rates >= 0.5)[group]
        # ε knows on which side of the user's rule a score that ties with the cut-off falls.
        return epsilon >= 0, (self.base_rates >= self.cutoff)[group]


def fit_pleiss(
    p: Floats, good: Bools, group: Ints, names: Sequence[object], cost: Cost, cutoff: float | None
) -> PleissRule:
    if cost not in get_args(Cost):
        raise InputError(f"Unknown cost {cost!r}. {suggestion(str(cost), get_args(Cost))}")
    cell = 2 * group + good
    cases = np.bincount(cell, minlength=2 * len(names)).reshape(-1, 2)
    require_both_outcomes(cases, names)
    mean_p = np.bincount(cell, p, cases.size).reshape(-1, 2) / cases
    base = cases[:, 1] / cases.sum(axis=1)

    fp_weight, fn_weight = {"weighted": (1 - base, base), "fpr": (1, 0), "fnr": (0, 1)}[cost]
    own = fp_weight * mean_p[:, 0] + fn_weight * (1 - mean_p[:, 1])
    trivial = fp_weight * base + fn_weight * (1 - base)
    shares = divide(own.max() - own, trivial - own, empty=np.inf)
    return PleissRule(base, np.where(own == own.max(), 0.0, shares), cutoff)


def require_both_outcomes(cases: Ints, names: Sequence[object]) -> None:
    """Refuse counts, a row a group and a column an outcome, that leave an error rate undefined."""
    if (lacking := (cases == 0).any(axis=1)).any():
        raise InputError(
            "Equalizing odds takes training rows of both outcomes in every group, and group "
            f"{_named(names, lacking)} lacks one. Merge it or leave it out."
        )


def _named(names: Sequence[object], chosen: Bools) -> str:
    return listing([repr(name) for name in compress(names, chosen)])
