"""Calibrated equalized odds as an estimator, after scikit-learn and fairlearn."""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nashfair.arrays import Floats, Ints
from nashfair.estimators.arguments import Given
from nashfair.estimators.base import PostProcessor, routed
from nashfair.rules.lots import lots
from nashfair.rules.policy import Policy
from nashfair.rules.settings import Cost, Settings
from nashfair.scores.scale import Scale


@dataclass(eq=False, repr=False)
class CalibratedEqualizedOdds(PostProcessor):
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
        Seeds the lots. With an int, a lot follows the case's `case_id` or, without one, its
        score, its group and its occurrence among equal rows.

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

    cost: Cost = "weighted"
    _: KW_ONLY
    cutoff: float = 0.5
    random_state: int | np.random.Generator | None = None

    __module__ = "nashfair"  # the name that pickles hold
    __metadata_request__predict = routed("sensitive_features", "case_id")
    __metadata_request__predict_proba = routed("sensitive_features", "case_id")
    __metadata_request__fit = __metadata_request__score = routed(
        "sensitive_features", "sample_weight"
    )
    _reads_utilities = False

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sensitive_features: Any,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        given = Given(X, sensitive_features, sample_weight=sample_weight)
        names = self._fit(
            "calibrated_eq_odds", Settings(cost=self.cost, small_group=0), given, y
        ).groups
        rule = self.rule_
        self.base_rates_, self.mix_rates_, self.unclipped_mix_rates_ = (
            dict(zip(names, rates.tolist(), strict=True))
            for rates in (rule.base_rates, rule.mix_rates, rule.unclipped_mix_rates)
        )
        if shortfall := rule.shortfall(names):
            warnings.warn(shortfall, stacklevel=2)
        return self

    def predict_proba(
        self, X: ArrayLike, *, sensitive_features: Any, case_id: ArrayLike | None = None
    ) -> Floats:
        """The mixed scores, as a column for the bad outcome and one for the good."""
        given = Given(X, sensitive_features, case_id=case_id)
        batch = self._policy.batch(given)
        keys = self.policy_.reader.keys(given, batch, np.ones(len(batch), dtype=bool))
        mixed = self.rule_.mixed(batch, lots(keys, self._seed(given)))
        return np.column_stack([1 - mixed, mixed])

    def predict(
        self, X: ArrayLike, *, sensitive_features: Any, case_id: ArrayLike | None = None
    ) -> Ints:
        """1 to grant and 0 to refuse."""
        return self._predict(Given(X, sensitive_features, case_id=case_id))

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sensitive_features: Any = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """The accuracy that the decisions have on average over the lots."""
        return self._score(Given(X, sensitive_features, sample_weight=sample_weight), y)

    @property
    def _policy(self) -> Policy[Given]:
        """The mix rates do not depend on the cut-off, so that can be changed without a new fit."""
        fitted, scale = super()._policy, Scale("probability", cutoff=self.cutoff)
        rule = replace(self.rule_, cutoff=scale.boundary)
        return replace(fitted, scorer=replace(fitted.scorer, scale=scale), rule=rule)
