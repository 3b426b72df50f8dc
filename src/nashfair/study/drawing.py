"""Drawing a split's test rows, and scoring every case by what the other rows teach."""

from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.cases.inputs import given_model
from nashfair.cases.record import Cases
from nashfair.randomness import Stream, shuffled_rank
from nashfair.scores.models import Svm
from nashfair.scores.scale import Scale
from nashfair.scores.scorer import Learner, Scorer, fit_scorer


def held_out(cases: Cases, number: int, test_share: float, seed: int) -> Bools:
    """The test rows of the split with this number. A person's rows go where their first does."""
    if cases.later:
        return cases.in_later_file
    if cases.person is None:
        return draw_split(cases.strata, test_share, seed, number)
    _, first = np.unique(cases.person, return_index=True)
    return draw_split(cases.strata[first], test_share, seed, number)[cases.person]


def draw_split(strata: Ints, test_share: float, seed: int, index: int) -> Bools:
    """Which rows are test rows. A split depends on its index, not on how many there are.

    Every stratum keeps a training row, so the test rows have no group that the fit has not seen.
    """
    rng = Stream.SPLIT.generator(seed, index)
    sizes = np.bincount(strata)
    quota = np.floor(test_share * sizes).astype(int)
    owed = np.where(quota < sizes - 1, test_share * sizes - quota, -1)
    places = int(np.ceil(round(test_share * len(strata), 6))) - quota.sum()
    neediest = np.lexsort((rng.random(len(sizes)), -owed))[:places]
    quota[neediest] += owed[neediest] >= 0
    return shuffled_rank(strata, rng) < quota[strata]


class Scored(NamedTuple):
    """A split's scorer, which saw no test row. The last fit, for new cases, has no test rows."""

    number: int
    test: Bools
    scorer: Scorer
    #: Of every row, from a model that was not trained on that row.
    score: Floats
    #: The name of today's rule.
    baseline: str
    #: Today's score, if this one challenges it.
    champion: "Scored | None" = None


def score_split(cases: Cases, number: int, test: Bools, learner: Learner | None) -> Scored:
    """A user's own score needs no `learner`."""
    train, scale = ~test & cases.has_outcome, cases.columns.scale or Scale("margin")
    score, person = np.empty(len(cases)), None if cases.person is None else cases.person[train]
    inputs, weight = cases.inputs[train], cases.weight_of(train)
    model = given_model(cases.columns, inputs, weight)
    scorer, score[train] = fit_scorer(
        scale, inputs, cases.good[train], model, learner, weight, person
    )
    if not train.all():
        score[~train] = scorer.model(cases.inputs[~train])
    if cases.columns.champion:
        champion = score_split(cases.by_todays_score, number, test, None)
        return Scored(number, test, scorer, score, "baseline", champion)
    is_today = isinstance(learner, Svm) and not cases.columns.decision
    return Scored(number, test, scorer, score, "svm" if is_today else "baseline")
