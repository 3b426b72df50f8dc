"""The paper's classifier H: a support vector machine on standardised and one-hot features."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

from nashfair.arrays import Bools, Floats
from nashfair.errors import InputError
from nashfair.scores.scale import Scale

_FOLDS = 5


@dataclass(frozen=True)
class Svm:
    kernel: Literal["linear", "rbf"]
    C: float
    #: The width of the kernel `rbf`; a linear kernel has none.
    gamma: float | None
    max_iterations: int
    #: `balanced` makes both outcomes count equally, however rare one is. It is not the paper's.
    class_weight: Literal["none", "balanced"] = "none"

    @property
    def scale(self) -> Scale:
        """A balanced SVM's boundary is not at p = 0.5, so comparators get it as their cut-off."""
        return Scale("margin", cutoff=0.0 if self.class_weight == "balanced" else None)

    def fit(self, features: pd.DataFrame, good: Bools) -> Pipeline:
        return self._converged(self._pipeline(features).fit, features, good)

    def held_out_margins(self, features: pd.DataFrame, good: Bools) -> Floats:
        return self._converged(out_of_fold, self._pipeline(features), features, good)

    def _pipeline(self, features: pd.DataFrame) -> Pipeline:
        numeric = features.select_dtypes("number").columns
        standardise = make_pipeline(
            SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
        )
        one_hot = OneHotEncoder(handle_unknown="ignore")
        encode = ColumnTransformer(
            [
                ("numbers", standardise, list(numeric)),
                ("categories", one_hot, list(features.columns.drop(numeric))),
            ]
        )
        weights = "balanced" if self.class_weight == "balanced" else None
        shared = {"C": self.C, "max_iter": self.max_iterations, "class_weight": weights}
        if self.kernel == "rbf":
            return make_pipeline(encode, SVC(gamma=self.gamma, **shared))
        # The problem is convex: the random state orders the solver's steps and nothing more.
        return make_pipeline(encode, LinearSVC(loss="hinge", random_state=0, **shared))

    def _converged(self, fit: Any, *arguments: Any) -> Any:
        with warnings.catch_warnings(action="error", category=ConvergenceWarning):
            try:
                return fit(*arguments)
            except ConvergenceWarning:
                raise InputError(
                    f"The SVM did not converge in {self.max_iterations:,} iterations. "
                    "Raise svm.max_iterations or lower svm.C."
                ) from None


def out_of_fold(
    estimator: Any, features: Any, good: Bools, method: str = "decision_function"
) -> Floats:
    """Each row's score under a copy of the estimator that was fitted without it."""
    rarer = int(min(good.sum(), (~good).sum()))
    if rarer < 2:
        raise InputError(
            "Scoring rows out of fold takes at least two training rows of each outcome. Add rows."
        )
    folds = StratifiedKFold(min(_FOLDS, rarer), shuffle=True, random_state=0)
    return cross_val_predict(estimator, features, good.astype(int), cv=folds, method=method)
