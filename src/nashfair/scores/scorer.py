"""The one way from a case's inputs to its scores: for SVMs, users' scores and their estimators."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from nashfair.arrays import Bools, Floats, Ints, take_any
from nashfair.errors import InputError
from nashfair.scores.calibration import calibrated
from nashfair.scores.features import Encoding
from nashfair.scores.points import Additive
from nashfair.scores.scale import Scale, Scores

Model = Callable[[Any], Floats]
#: For each fold, the rows to train on and the rows to score.
Folds = Sequence[tuple[Ints, Ints]]

_FOLDS = 5


class Learner(Protocol):
    """A model that has yet to be trained."""

    def fit(self, inputs: Any, good: Bools, weight: Floats | None = None) -> Model: ...

    def out_of_fold(
        self, inputs: Any, good: Bools, folds: Folds, weight: Floats | None = None
    ) -> Floats:
        """Each row's score under a model that was trained without it."""
        score = np.empty(len(good))
        for train, held_out in folds:
            model = self.fit(inputs.iloc[train], good[train], take_any(weight, train))
            score[held_out] = model(inputs.iloc[held_out])
        return score


@dataclass(frozen=True)
class GivenScore:
    """The model of a study whose one input is the user's own score."""

    def __call__(self, inputs: Any) -> Floats:
        return inputs.iloc[:, 0].to_numpy()


@dataclass(frozen=True, eq=False)
class Scorer:
    model: Model
    scale: Scale

    def __call__(self, inputs: Any) -> Scores:
        return self.scale.read(self.model(inputs))

    def points(self, inputs: Any) -> Floats | None:
        """What each input adds to each case's score, if the score is such a sum."""
        return self.model.points(inputs) if isinstance(self.model, Additive) else None

    @property
    def encoding(self) -> Encoding:
        """How the model sees its features. A given score has none."""
        return getattr(self.model, "encoding", Encoding({}, {}))


def fit_scorer(
    scale: Scale,
    inputs: Any,
    good: Bools,
    model: Model,
    learner: Learner | None = None,
    weight: Floats | None = None,
    person: Ints | None = None,
) -> tuple[Scorer, Floats]:
    """Calibrate `model`, or the one that `learner` trains, and give these rows' scores.

    A model flatters the rows that it was trained on, so theirs are out of fold. Each row counts by
    its `weight`. The rows of one `person` are in one fold.
    """
    if learner is None:
        score = model(inputs)
    else:
        folds = _folds(good) if person is None else _folds_of_people(good, person)
        model = learner.fit(inputs, good, weight)
        score = learner.out_of_fold(inputs, good, folds, weight)
    if len(score) != len(good):
        raise InputError(f"Unequal lengths: X has {len(score)} rows and y has {len(good)}.")
    return Scorer(model, calibrated(scale, score, good, weight)), score


def _folds(good: Bools) -> Folds:
    from sklearn.model_selection import StratifiedKFold

    rarer = int(min(good.sum(), (~good).sum()))
    if rarer < 2:
        raise InputError(
            "Scoring rows out of fold takes at least two training rows of each outcome. Add rows."
        )
    return list(StratifiedKFold(min(_FOLDS, rarer), shuffle=True, random_state=0).split(good, good))


def _folds_of_people(good: Bools, person: Ints) -> Folds:
    _, first, person = np.unique(person, return_index=True, return_inverse=True)
    held_out = (np.isin(person, people) for _, people in _folds(good[first]))
    return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out]
