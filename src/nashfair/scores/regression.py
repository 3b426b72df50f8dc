"""Logistic regression, which is what lenders use."""

from dataclasses import dataclass

import pandas as pd

from nashfair.arrays import Bools
from nashfair.scores.features import Encoding, LinearMargin
from nashfair.scores.scorer import Learner, Model


@dataclass(frozen=True)
class Logistic(Learner):
    """With a ridge of strength 1 on the standardised features. Its margin is the log odds."""

    def fit(self, inputs: pd.DataFrame, good: Bools) -> Model:
        from sklearn.linear_model import LogisticRegression

        encoding = Encoding.fit(inputs)
        found = LogisticRegression(solver="newton-cg", tol=1e-8).fit(encoding.matrix(inputs), good)
        return LinearMargin(encoding, found.coef_[0], float(found.intercept_[0]))
