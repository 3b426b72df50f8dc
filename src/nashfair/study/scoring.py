"""Training a study's classifier, or calibrating the user's own score, on training rows."""

from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.cases.cases import Cases
from nashfair.scores.models import Svm
from nashfair.scores.scale import Scale
from nashfair.scores.scorer import GivenScore, Learner, Scorer, fit_scorer


class Scored(NamedTuple):
    """A split's scorer, which saw no test row. The last fit, for new cases, has no test rows."""

    number: int
    test: Bools
    scorer: Scorer
    #: Of every row, from a model that was not trained on that row.
    score: Floats
    #: The name of the method that follows this score.
    baseline: str


def score_split(cases: Cases, number: int, test: Bools, learner: Learner | None) -> Scored:
    """A user's own score needs no `learner`."""
    train, scale = ~test & cases.labelled, cases.columns.scale or Scale("margin")
    score = np.empty(len(cases))
    scorer, score[train] = fit_scorer(
        scale, cases.inputs[train], cases.good[train], GivenScore(), learner
    )
    if not train.all():
        score[~train] = scorer.model(cases.inputs[~train])
    return Scored(number, test, scorer, score, "svm" if isinstance(learner, Svm) else "baseline")
