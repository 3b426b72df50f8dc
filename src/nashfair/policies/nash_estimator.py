"""NWP as an estimator, after scikit-learn and fairlearn."""

from dataclasses import fields
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from nashfair.arrays import Ints
from nashfair.errors import InputError
from nashfair.policies import arguments
from nashfair.policies.balance import Search, fit_balanced
from nashfair.policies.batch import Batch
from nashfair.policies.classifier import fit_classifier
from nashfair.policies.nash import fit_nash
from nashfair.scores.rates import Confusion
from nashfair.scores.scale import Scores
from nashfair.welfare.settings import Goal, NashSettings, Reading
from nashfair.welfare.utilities import Utilities, positive


class NashWelfarePostProcessor(BaseEstimator):
    """Lets the joint welfare of institution and subject overrule a classifier (Eq. 2 to 5).

    Parameters
    ----------
    estimator : classifier or None
        With None, X is the probability of the good outcome. Otherwise X holds features, and the
        score is the estimator's `predict_proba` or, failing that, its Platt-scaled margin. The
        weights are learnt on out-of-fold scores, which takes five more fits.
    strength : float
        λ. At 0 the classifier decides, at 1 welfare does.
    institution_weight : float
        w_inst, in (0, 1]. At 1 the subject does not count.
    epochs : int
        M, how often τ is applied to the decisions on the training rows.
    goal : {"mixed", "fairness", "welfare", "profit"}
        Which halves of τ run. `profit` runs none and sets λ and w_inst to 1.
    reading : {"expected", "deltas"}
        The reading of Eq. 2 and 3.
    group_blind : bool
        Keep every group weight at 1. No `sensitive_features` are then needed.
    balanced : bool
        Use strength 1 and search for the group weights with the smallest error-rate gap.
    cutoff : float or None
        The lowest probability, or margin, that the classifier alone grants.
    prefit : bool
        Use the estimator as it is. Give `fit` rows that it was not trained on. For `clone` to keep
        its fit, wrap it in scikit-learn's `FrozenEstimator`.
    fairness_rate, welfare_rate, pseudo_cases, weight_limit : float
        η_f, η_w, the shrinkage of groups' error rates, and the largest group weight.

    Attributes
    ----------
    group_weights_ : dict
        G of each group.
    remaining_gap_ : float
        If `balanced`, the largest gap in FPR or FNR that is left on the training rows.

    Examples
    --------
    >>> from nashfair import NashWelfarePostProcessor, Utilities
    >>> refused = {"refused_good": 1, "refused_bad": 1}
    >>> utilities = Utilities(
    ...     subject={"granted_good": 1.5, "granted_bad": 0.95, **refused},
    ...     institution={"granted_good": 1.09, "granted_bad": 0.85, **refused},
    ... )
    >>> p, y, groups = [0.1, 0.45, 0.45, 0.9], [0, 1, 0, 1], ["a", "a", "b", "b"]
    >>> post = NashWelfarePostProcessor().fit(p, y, sensitive_features=groups, utilities=utilities)
    >>> post.predict(p, sensitive_features=groups, utilities=utilities).tolist()
    [0, 1, 1, 1]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        strength: float = NashSettings.strength,
        institution_weight: float = NashSettings.institution_weight,
        epochs: int = 1,
        goal: Goal = NashSettings.goal,
        reading: Reading = NashSettings.reading,
        group_blind: bool = NashSettings.group_blind,
        balanced: bool = False,
        cutoff: float | None = None,
        prefit: bool = False,
        fairness_rate: float = NashSettings.fairness_rate,
        welfare_rate: float = NashSettings.welfare_rate,
        pseudo_cases: float = NashSettings.pseudo_cases,
        weight_limit: float = NashSettings.weight_limit,
    ) -> None:
        self.estimator = estimator
        self.strength = strength
        self.institution_weight = institution_weight
        self.epochs = epochs
        self.goal = goal
        self.reading = reading
        self.group_blind = group_blind
        self.balanced = balanced
        self.cutoff = cutoff
        self.prefit = prefit
        self.fairness_rate = fairness_rate
        self.welfare_rate = welfare_rate
        self.pseudo_cases = pseudo_cases
        self.weight_limit = weight_limit

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        *,
        sensitive_features: Any = None,
        utilities: Utilities,
        standing: ArrayLike | None = None,
    ) -> Self:
        """Learn the weights. `y` is 1 for the good outcome; `standing` is income or the like."""
        settings = self._settings()
        good = arguments.outcomes(y)
        names: list[Any]
        if self.group_blind and sensitive_features is None:
            group, names = np.zeros(len(good), dtype=int), []
        else:
            group, names = arguments.group_codes(sensitive_features)
        classifier, score = fit_classifier(self.estimator, X, good, self.cutoff, prefit=self.prefit)
        batch = _batch(classifier.scale.read(score), group, utilities, standing)

        # Attributes are set only from here on, so a refit that fails leaves the last fit whole.
        groups = max(len(names), 1)
        if self.balanced:
            self.rule_ = fit_balanced(batch, good, groups, settings, self.epochs, Search())
            counts = Confusion.tally(self.rule_.decide(batch), good, group, groups)
            self.remaining_gap_ = float(counts.gap)
        else:
            self.rule_ = fit_nash(batch, good, groups, settings, self.epochs)
            self.__dict__.pop("remaining_gap_", None)
        self.classifier_, self.estimator_ = classifier, classifier.estimator
        self.group_weights_ = dict(zip(names, self.rule_.group_weights.tolist(), strict=False))
        self.group_columns_ = arguments.column_names(sensitive_features)
        self.uses_standing_ = standing is not None
        return self

    def predict(
        self,
        X: Any,
        *,
        sensitive_features: Any = None,
        utilities: Utilities,
        standing: ArrayLike | None = None,
    ) -> Ints:
        """1 to grant and 0 to refuse. A case's decision does not depend on the other rows."""
        batch = self._new_batch(X, sensitive_features, utilities, standing)
        return self.rule_.decide(batch).astype(int)

    def explain(
        self,
        X: Any,
        *,
        sensitive_features: Any = None,
        utilities: Utilities,
        standing: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """A row a case, with every quantity from its score to its decision."""
        batch = self._new_batch(X, sensitive_features, utilities, standing)
        index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
        return pd.DataFrame(self.rule_.explain(batch), index=index)

    def _settings(self) -> NashSettings:
        if not isinstance(self.epochs, Integral) or self.epochs < 0:
            raise InputError(f"epochs must be a whole number of 0 or more, not {self.epochs!r}.")
        for name in ("group_blind", "balanced", "prefit"):
            if (value := getattr(self, name)) not in (True, False):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        if self.balanced and self.group_blind:
            raise InputError("balanced sets group weights and group_blind forbids them. Pick one.")
        return NashSettings(**{f.name: getattr(self, f.name) for f in fields(NashSettings)})

    def _new_batch(
        self, X: Any, sensitive_features: Any, utilities: Utilities, standing: ArrayLike | None
    ) -> Batch:
        check_is_fitted(self, "rule_")
        if self.uses_standing_ != (standing is not None):
            raise InputError("Give standing both to fit and to predict or explain, or to neither.")
        score = self.classifier_.score(X)
        if self.rule_.settings.group_blind:
            group = np.zeros(len(score), dtype=int)
        else:
            group = arguments.known_group_codes(
                sensitive_features, list(self.group_weights_), self.group_columns_
            )
        return _batch(self.classifier_.scale.read(score), group, utilities, standing)


def _batch(scores: Scores, group: Ints, utilities: Utilities, standing: ArrayLike | None) -> Batch:
    if not isinstance(utilities, Utilities):
        raise InputError("utilities must be a Utilities(subject=..., institution=...).")
    p, epsilon, _ = scores
    standings = None if standing is None else positive("standing", standing)
    if standings is not None and not standings.ndim:
        standings = np.full(len(p), standings)
    arguments.require_rows(len(p), sensitive_features=group, standing=standings)
    return Batch(p, epsilon, group, utilities.stakes(len(p)), standings)
