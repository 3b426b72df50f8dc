"""Calibrated equalized odds as an estimator, after scikit-learn and fairlearn."""

import warnings
import zlib
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from nashfair.arrays import Floats, Ints
from nashfair.policies import arguments
from nashfair.policies.pleiss import Cost, fit_pleiss


class CalibratedEqualizedOdds(BaseEstimator):
    """Equalises one cost across groups and keeps scores calibrated (Pleiss et al. 2017).

    X is the probability of the good outcome. In each group but the costliest, a random share of
    cases gets the group's base rate for its score.

    Parameters
    ----------
    cost : {"weighted", "fpr", "fnr"}
        The generalised error rate to equalise.
    cutoff : float
        The lowest probability that is granted.
    random_state : int, numpy.random.Generator or None
        Seeds the draw of the cases. With an int, equal scores give equal answers and other
        scores get other lots. To decide one case at a time on a coarse score, pass a Generator.

    Attributes
    ----------
    mix_rates_, unclipped_mix_rates_, base_rates_ : dict
        By group. `fit` warns if a mix rate had to be clipped, since parity is then out of reach.

    Examples
    --------
    >>> p, y = [0.1, 0.9, 0.3, 0.7], [0, 1, 0, 1]
    >>> pleiss = CalibratedEqualizedOdds().fit(p, y, sensitive_features=["a", "a", "b", "b"])
    >>> {group: round(rate, 6) for group, rate in pleiss.mix_rates_.items()}
    {'a': 0.5, 'b': 0.0}
    """

    def __init__(
        self,
        cost: Cost = "weighted",
        *,
        cutoff: float = 0.5,
        random_state: int | np.random.Generator | None = None,
    ) -> None:
        self.cost = cost
        self.cutoff = cutoff
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, *, sensitive_features: Any) -> Self:
        arguments.require_cutoff(self.cutoff, probability=True)
        p, good = arguments.probabilities(X), arguments.outcomes(y)
        group, names = arguments.group_codes(sensitive_features)
        arguments.require_rows(len(p), y=good, sensitive_features=group)
        rule = self.rule_ = fit_pleiss(p, good, group, names, self.cost, self.cutoff)
        self.base_rates_, self.mix_rates_, self.unclipped_mix_rates_ = (
            dict(zip(names, rates.tolist(), strict=True))
            for rates in (rule.base_rates, rule.mix_rates, rule.unclipped_mix_rates)
        )
        self.group_columns_ = arguments.column_names(sensitive_features)
        if shortfall := rule.shortfall(names):
            warnings.warn(shortfall, stacklevel=2)
        return self

    def predict_proba(self, X: ArrayLike, *, sensitive_features: Any) -> Floats:
        """The mixed scores, as a column for the bad outcome and one for the good."""
        mixed = self._mixed(X, sensitive_features)
        return np.column_stack([1 - mixed, mixed])

    def predict(self, X: ArrayLike, *, sensitive_features: Any) -> Ints:
        """1 to grant and 0 to refuse."""
        return (self._mixed(X, sensitive_features) >= self.cutoff).astype(int)

    def _mixed(self, X: ArrayLike, sensitive_features: Any) -> Floats:
        check_is_fitted(self, "rule_")
        p = arguments.probabilities(X)
        group = arguments.known_group_codes(
            sensitive_features, list(self.mix_rates_), self.group_columns_
        )
        arguments.require_rows(len(p), sensitive_features=group)
        seed: Any = self.random_state
        if isinstance(seed, Integral):  # alone, it would give every call's first row the same lot
            seed = [seed, zlib.crc32(p.data)]
        return self.rule_.mixed(p, group, np.random.default_rng(seed).random(len(p)))
