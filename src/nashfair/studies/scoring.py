"""Fitting a study's classifier, or calibrating the user's own score, on training rows."""

from dataclasses import dataclass

import pandas as pd
from sklearn.pipeline import Pipeline

from nashfair.arrays import Bools
from nashfair.scores.calibration import calibrated
from nashfair.scores.scale import Scale, Scores
from nashfair.scores.svm import Svm
from nashfair.studies.cases import Cases
from nashfair.studies.folds import ScoredSplit


@dataclass(frozen=True)
class Scorer:
    model: Pipeline | None
    scale: Scale

    def __call__(self, inputs: pd.DataFrame) -> Scores:
        if self.model is None:
            return self.scale.read(inputs.iloc[:, 0].to_numpy())
        return self.scale.read(self.model.decision_function(inputs))


def fit_scorer(cases: Cases, train: Bools, svm: Svm | None) -> Scorer:
    """Fit on the training rows that have an outcome. A user's own score needs no `svm`."""
    rows = train & cases.labelled
    inputs, good = cases.inputs[rows], cases.good[rows]
    if (scale := cases.columns.scale) is not None:
        return Scorer(None, calibrated(scale, inputs.iloc[:, 0].to_numpy(), good))
    assert svm is not None
    held_out = svm.held_out_margins(inputs, good)
    return Scorer(svm.fit(inputs, good), calibrated(svm.scale, held_out, good))


def score_split(cases: Cases, number: int, test: Bools, svm: Svm | None) -> ScoredSplit:
    return ScoredSplit(number, test, fit_scorer(cases, ~test, svm)(cases.inputs))
