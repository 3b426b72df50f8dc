"""What the estimators share: a policy whose cases come as Python arguments."""

from collections.abc import Hashable
from copy import deepcopy
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from nashfair.arrays import Bools, Floats, Ints
from nashfair.errors import InputError
from nashfair.estimators import arguments, pickling
from nashfair.estimators.arguments import ArgumentReader, Given, sample_weights
from nashfair.estimators.classifier import Classifier
from nashfair.rules.batch import Training
from nashfair.rules.methods import fit_rule
from nashfair.rules.policy import Policy
from nashfair.rules.settings import Settings
from nashfair.scores.scale import Scale
from nashfair.scores.scorer import Scorer, fit_scorer

ROUTING = (
    "Inside scikit-learn's tools, first call sklearn.set_config(enable_metadata_routing=True), "
    "so that they pass it on."
)


def routed(*names: str) -> dict[str, bool]:
    """Asks scikit-learn's tools to pass these arguments on, with each fold's rows."""
    return dict.fromkeys(names, True)


def _drawn(random_state: int | np.random.Generator | None) -> int:
    return int(np.random.default_rng(random_state).integers(2**63))


class PostProcessor(ClassifierMixin, BaseEstimator):
    """A fit sets `policy_` last, so a refit that fails leaves the last fit whole."""

    policy_: Policy[Given]
    #: Subclasses that take these as parameters override them.
    estimator: Any = None
    prefit = False
    cutoff: float | None = None
    random_state: int | np.random.Generator | None = 0
    #: Seeds the lots that follow a `case_id`, unless `random_state` is a whole number.
    _id_seed = 0
    _reads_utilities: ClassVar[bool] = True
    _needs_outcomes: ClassVar[bool] = True

    @property
    def rule_(self) -> Any:
        return self.policy_.rule

    @property
    def classes_(self) -> Ints:
        check_is_fitted(self, "policy_")
        return np.arange(2)

    @property
    def n_features_in_(self) -> int:
        """That of the wrapped estimator. With none, X is one column."""
        check_is_fitted(self, "policy_")
        return 1 if self.estimator_ is None else int(self.estimator_.n_features_in_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return pickling.dumped(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(pickling.loaded(state))

    def _fit(
        self,
        method: str,
        settings: Settings,
        given: Given,
        y: ArrayLike | None,
        *,
        grouped: bool = True,
        compare: str = "intersections",
    ) -> Training:
        scorer, score, good = self._fit_scorer(given, y)
        group, names = np.zeros(len(score), dtype=int), list[Hashable]()
        if grouped or given.sensitive_features is not None:
            group, names = arguments.group_codes(given.sensitive_features)
        columns = arguments.column_names(given.sensitive_features)
        names, attributes = arguments.compared(names, columns, compare)
        reader = ArgumentReader(names, columns, self._reads_utilities, given.standing is not None)
        training = Training(
            reader.scored(given, scorer.scale.read(score), group),
            np.full(len(score), y is not None),
            good,
            names or [None],
            scorer.scale.boundary,
            selective=y is None,
            sample_weight=sample_weights(given, len(score)),
            attributes=attributes,
        )
        rules = (fit_rule(name, training, settings) for name in (method, "baseline"))
        self.policy_ = Policy(method, reader, scorer, *rules)
        self.estimator_ = getattr(scorer.model, "estimator", None)
        self._id_seed = 0 if self.random_state is None else _drawn(deepcopy(self.random_state))
        return training

    def _fit_scorer(self, given: Given, y: ArrayLike | None) -> tuple[Scorer, Floats, Bools]:
        """The scorer, the score of each row, and the outcomes that there are."""
        if self.prefit not in (True, False):
            raise InputError(f"prefit must be True or False, not {self.prefit!r}.")
        classifier = Classifier(self.estimator)
        if self.cutoff is not None:
            arguments.require_cutoff(self.cutoff, probability=classifier.kind == "probability")
        learner = None if self.estimator is None or self.prefit else classifier
        scale = Scale(classifier.kind, cutoff=self.cutoff)
        if y is not None:
            weight = sample_weights(given, len(good := arguments.outcomes(y)))
            return *fit_scorer(scale, given.X, good, classifier, learner, weight), good
        if self._needs_outcomes or learner or scale.kind == "margin":
            raise InputError("y is missing. Give each row's outcome, 1 for good and 0 for bad.")
        return Scorer(classifier, scale), classifier(given.X), np.zeros(0, dtype=bool)

    @property
    def _policy(self) -> Policy[Given]:
        check_is_fitted(self, "policy_")
        return self.policy_

    def _seed(self, given: Given) -> int:
        """With neither a whole number as `random_state` nor a `case_id`, each call draws anew."""
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        if given.case_id is not None:
            return self._id_seed
        return _drawn(self.random_state)

    def _predict(self, given: Given) -> Ints:
        return self._policy.decide(given, self._seed(given)).astype(int)

    def _explain(self, given: Given) -> pd.DataFrame:
        index = given.X.index if isinstance(given.X, pd.Series | pd.DataFrame) else None
        columns = self._policy.explain(given, self._policy.batch(given), self._seed(given))
        return pd.DataFrame(columns, index=index)

    def _score(self, given: Given, y: ArrayLike) -> float:
        """Accuracy, with a case that goes to a lot counted by its chance."""
        try:
            chance = self._policy.rule.chance(self._policy.batch(given))
            good = arguments.outcomes(y)
        except InputError as error:
            alone = given.sensitive_features is None and given.utilities is None
            raise InputError(f"{error} {ROUTING}" if alone else error) from None
        arguments.require_rows(len(chance), y=good)
        right = np.where(good, chance, 1 - chance)
        return float(np.average(right, weights=sample_weights(given, len(good))))
