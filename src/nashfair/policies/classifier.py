"""The classifier inside the post-processor: a user's estimator, or probabilities as given."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from nashfair.arrays import Bools, Floats
from nashfair.errors import InputError
from nashfair.policies import arguments
from nashfair.scores.calibration import calibrated
from nashfair.scores.scale import Scale
from nashfair.scores.svm import out_of_fold


@dataclass(frozen=True, eq=False)
class Classifier:
    #: Fitted, or None if X holds the probabilities.
    estimator: Any
    scale: Scale

    def score(self, X: Any) -> Floats:
        if self.estimator is None:
            return arguments.probabilities(X)
        return self.checked(getattr(self.estimator, self.method)(X))

    @property
    def method(self) -> str:
        return "predict_proba" if self.scale.kind == "probability" else "decision_function"

    def checked(self, output: Floats) -> Floats:
        """The score in what `method` returns."""
        if self.scale.kind == "probability":
            return arguments.probabilities(output[:, 1])
        arguments.require_scores(output)
        return output


def fit_classifier(
    estimator: Any, X: Any, good: Bools, cutoff: float | None, *, prefit: bool
) -> tuple[Classifier, Floats]:
    """The classifier, and each row's score from a model that was not trained on that row."""
    trains = estimator is not None and not prefit
    if trains:
        arguments.require_rows(np.shape(X)[0], y=good)
        estimator = clone(estimator).fit(X, good.astype(int))
    if (classes := np.asarray(getattr(estimator, "classes_", [0, 1])).tolist()) != [0, 1]:
        raise InputError(
            f"The estimator's classes are {classes}. Fit it on 1 for the good outcome and 0 for "
            "the bad, or pass its probability of the good outcome as X, with no estimator."
        )
    by_margin = estimator is not None and not hasattr(estimator, "predict_proba")
    if cutoff is not None:
        arguments.require_cutoff(cutoff, probability=not by_margin)
    found = Classifier(estimator, Scale("margin" if by_margin else "probability", cutoff=cutoff))
    score = (
        found.checked(out_of_fold(estimator, X, good, found.method)) if trains else found.score(X)
    )
    arguments.require_rows(len(score), y=good)
    return replace(found, scale=calibrated(found.scale, score, good)), score
