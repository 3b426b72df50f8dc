"""The classifier of an estimator: the user's own, or probabilities as given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict

from nashfair.arrays import Bools, Floats
from nashfair.errors import InputError
from nashfair.estimators import arguments
from nashfair.scores.scale import Kind
from nashfair.scores.scorer import Folds, Learner


@dataclass(frozen=True, eq=False)
class Classifier(Learner):
    #: None if X holds the probabilities.
    estimator: Any

    @property
    def kind(self) -> Kind:
        by_margin = self.estimator is not None and not hasattr(self.estimator, "predict_proba")
        return "margin" if by_margin else "probability"

    def fit(self, inputs: Any, good: Bools, weight: Floats | None = None) -> "Classifier":
        """A user's estimator may take no weights, so it is given none."""
        arguments.require_rows(np.shape(inputs)[0], y=good)
        return Classifier(clone(self.estimator).fit(inputs, good.astype(int)))

    def out_of_fold(
        self, inputs: Any, good: Bools, folds: Folds, weight: Floats | None = None
    ) -> Floats:
        y = good.astype(int)
        return self._score(cross_val_predict(self.estimator, inputs, y, cv=folds, method=self._how))

    def __call__(self, X: Any) -> Floats:
        if self.estimator is None:
            return arguments.probabilities(X)
        if (classes := np.asarray(getattr(self.estimator, "classes_", [0, 1])).tolist()) != [0, 1]:
            raise InputError(
                f"The estimator's classes are {classes}. Fit it on 1 for the good outcome and 0 "
                "for the bad, or pass its probability of the good outcome as X, with no estimator."
            )
        return self._score(getattr(self.estimator, self._how)(X))

    @property
    def _how(self) -> str:
        return "predict_proba" if self.kind == "probability" else "decision_function"

    def _score(self, output: Floats) -> Floats:
        if self.kind == "probability":
            return arguments.probabilities(output[:, 1])
        arguments.require_scores(output)
        return arguments.floats(output)
