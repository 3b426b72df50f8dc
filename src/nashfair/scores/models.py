"""The models that a study trains: logistic regression, and the paper's SVM, H."""

import warnings
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats
from nashfair.errors import InputError
from nashfair.keys import Count, Positive
from nashfair.scores.features import Encoding
from nashfair.scores.points import Additive
from nashfair.scores.scorer import Learner, Model

#: A tolerance and the iterations that it is given. Ill-conditioned tables need the second.
_ATTEMPTS = ((1e-7, 1_000_000), (1e-4, 2**31 - 1))
#: With discrete features, many margins are exactly 0 or exactly equal. Solvers go well past the
#: decimals that are kept, so that their noise neither decides those cases nor orders them.
DECIMALS = 4


def rounded(margin: Any) -> Floats:
    return margin.round(DECIMALS) + 0.0  # and not −0.0


@dataclass(frozen=True, eq=False)
class LinearMargin(Additive):
    encoding: Encoding
    weights: Floats
    intercept: float
    #: The mean of an input's term on the training rows, or 0 if it is not here.
    means: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls, machine: Any, encoding: Encoding, inputs: pd.DataFrame, weight: Floats | None
    ) -> Self:
        """From a linear model of scikit-learn, and the rows that it was fitted on."""
        model = cls(encoding, machine.coef_[0], float(machine.intercept_[0]))
        means = np.average(model.points(inputs), axis=0, weights=weight).tolist()
        return replace(model, means=dict(zip(model.names, means, strict=True)))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.encoding.widths)

    def points(self, inputs: pd.DataFrame) -> Floats:
        names = self.names
        points = np.empty((len(inputs), len(names)), order="F")
        for place, (column, value) in enumerate(self.encoding.entries(inputs)):
            points[:, place] = self.weights[column] * value - self.means.get(names[place], 0)
        return points

    def score(self, points: Floats) -> Floats:
        return rounded(points.sum(axis=1) + (self.intercept + sum(self.means.values())))

    def without(self, names: Collection[str]) -> Self:
        widths = self.encoding.widths
        kept = np.repeat([name not in names for name in widths], list(widths.values()))
        means = {name: mean for name, mean in self.means.items() if name not in names}
        intercept = self.intercept + sum(self.means.get(name, 0) for name in names)
        return type(self)(self.encoding.without(names), self.weights[kept], intercept, means)


@dataclass(frozen=True, eq=False)
class KernelMargin:
    encoding: Encoding
    machine: Any

    def __call__(self, features: pd.DataFrame) -> Floats:
        return rounded(self.machine.decision_function(self.encoding.matrix(features)))


@dataclass(frozen=True)
class Logistic(Learner):
    """With a ridge of strength 1 on the standardised features. Its margin is the log odds."""

    def fit(self, inputs: pd.DataFrame, good: Bools, weight: Floats | None = None) -> Model:
        from sklearn.linear_model import LogisticRegression

        encoding = Encoding.fit(inputs, weight)
        matrix = encoding.matrix(encoding.blended(inputs))
        if matrix.shape == inputs.shape:  # it has no gaps, and dense products are quicker
            matrix = matrix.toarray()
        found = LogisticRegression(solver="newton-cg", tol=1e-8).fit(matrix, good, weight)
        return LinearMargin.of(found, encoding, inputs, weight)


@dataclass(frozen=True)
class Svm(Learner):
    #: The SVM's kernel.
    kernel: Literal["linear", "rbf"] = "linear"
    #: The penalty on hinge loss.
    C: Positive = 1.0
    #: The width of `rbf`.
    gamma: Positive = 0.5
    #: Not converging by then is an error.
    max_iterations: Count = 10_000_000
    #: `balanced` counts both outcomes equally, for when the SVM approves everyone.
    class_weight: Literal["none", "balanced"] = "none"

    @property
    def effective(self) -> "Svm":
        """Without a `gamma` that has no effect, so that changing it re-runs nothing."""
        return self if self.kernel == "rbf" else replace(self, gamma=Svm.gamma)

    def fit(self, inputs: pd.DataFrame, good: Bools, weight: Floats | None = None) -> Model:
        from sklearn.svm import SVC, LinearSVC

        encoding = Encoding.fit(inputs, weight)
        # The problem is convex: the random state orders the solver's steps and nothing more.
        machine = SVC(gamma=self.gamma) if self.kernel == "rbf" else LinearSVC(loss="hinge")
        machine.set_params(C=self.C, random_state=0)
        if self.class_weight == "balanced":
            sizes = np.bincount(good, weight)
            machine.set_params(class_weight=dict(enumerate(sizes.sum() / (2 * sizes))))
        self._converge(machine, encoding.matrix(encoding.blended(inputs)), good, weight)
        if self.kernel == "rbf":
            return KernelMargin(encoding, machine)
        return LinearMargin.of(machine, encoding, inputs, weight)

    def _converge(self, machine: Any, matrix: Any, good: Bools, weight: Floats | None) -> None:
        from sklearn.exceptions import ConvergenceWarning

        for tolerance, most in _ATTEMPTS:
            machine.set_params(tol=tolerance, max_iter=min(most, self.max_iterations))
            with (
                warnings.catch_warnings(action="error", category=ConvergenceWarning),
                suppress(ConvergenceWarning),
            ):
                machine.fit(matrix, good, weight)
                return
        raise InputError(
            f"The SVM did not converge in {self.max_iterations:,} iterations. "
            "Raise svm.max_iterations or lower svm.C."
        )
