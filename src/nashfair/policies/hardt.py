"""Equalized odds (Hardt et al. 2016), fitted by fairlearn and kept as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.policies.pleiss import require_both_outcomes

#: Bounds the time and memory that an extreme cut-off can cost; see `_padding`.
_MOST_PADDING = 500_000


@dataclass(frozen=True, eq=False)
class HardtRule:
    """A group's chance of a grant is `floor`, plus a `step` for each of two `thresholds` passed."""

    floor: Floats
    thresholds: Floats
    steps: Floats

    def chance(self, p: Floats, epsilon: Floats, group: Ints) -> Floats:
        """The probability of a grant."""
        first, second = (self.steps[k][group] * (p > self.thresholds[k][group]) for k in (0, 1))
        return self.floor[group] + first + second

    def decide(self, p: Floats, epsilon: Floats, group: Ints, lottery: Floats) -> Bools:
        return lottery < self.chance(p, epsilon, group)


def fit_hardt(
    p: Floats, good: Bools, group: Ints, names: Sequence[object], cutoff: float | None
) -> HardtRule:
    """fairlearn's `ThresholdOptimizer`, with the two errors priced as the cut-off prices them."""
    # Imported here so that jobs that only apply the rule do not wait for fairlearn.
    from fairlearn.postprocessing import ThresholdOptimizer
    from sklearn.base import BaseEstimator

    class GivenScore(BaseEstimator):
        def fit(self, X: Floats, y: Any) -> "GivenScore":
            self.fitted_ = True
            return self

        def predict(self, X: Floats) -> Floats:
            return X[:, 0]

    groups = len(names)
    require_both_outcomes(np.bincount(2 * group + good, minlength=2 * groups).reshape(-1, 2), names)
    padding = _padding(good, cutoff)
    optimizer = ThresholdOptimizer(
        estimator=GivenScore(), constraints="equalized_odds", predict_method="predict"
    ).fit(
        np.r_[p, padding][:, None],
        np.r_[good, padding].astype(int),
        sensitive_features=np.r_[group, np.full(len(padding), groups)],
    )
    fitted = [optimizer.interpolated_thresholder_.interpolation_dict[g] for g in range(groups)]
    return HardtRule(
        floor=np.array([g.p_ignore * g.prediction_constant for g in fitted]),
        thresholds=np.array([(g.operation0.threshold, g.operation1.threshold) for g in fitted]).T,
        steps=np.array([((1 - g.p_ignore) * g.p0, (1 - g.p_ignore) * g.p1) for g in fitted]).T,
    )


def _padding(good: Bools, cutoff: float | None) -> Floats:
    """Outcomes for an extra, perfectly scored group that turns accuracy into the cut-off's cost.

    A cut-off c says that a bad grant costs c / (1 − c) wrong refusals. fairlearn takes no such
    weights, but its objective uses the class totals. A perfect group moves those totals and
    never constrains the other groups' rates.
    """
    if cutoff is None or cutoff == 0.5:
        return np.empty(0)
    odds = float(np.clip(cutoff, 1e-9, 1 - 1e-9))
    odds /= 1 - odds
    extra = ((~good).sum() * (odds - 1), good.sum() * (1 / odds - 1))
    return np.repeat([0.0, 1.0], np.clip(np.rint(extra), 1, _MOST_PADDING).astype(int))
