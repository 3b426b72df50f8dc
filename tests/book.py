"""A made-up loan book, and the studies of it that several test files share."""

import numpy as np
import pandas as pd

from nashfair import Study
from nashfair.cases.columns import Columns, Outcome
from nashfair.cases.utilities import LoanColumns, StudyUtilities
from nashfair.config.loading import merged
from nashfair.messages import texts
from nashfair.report.words import Words
from nashfair.rules.settings import Settings
from nashfair.scores.models import Svm
from nashfair.scores.scale import Scale
from nashfair.study.checks import messages
from nashfair.study.summary import judge
from nashfair.study.trials import Splits, try_methods

rng = np.random.default_rng(4)
BOOK = pd.DataFrame({"group": rng.choice(["a", "b"], 4000), "income": rng.uniform(20, 90, 4000)})
BOOK["amount"] = BOOK["income"] * rng.uniform(0.1, 1, 4000)
BOOK["risk"] = rng.beta(np.where(BOOK["group"] == "a", 1, 1.5), 5)
BOOK["paid"] = (rng.random(4000) > BOOK["risk"]).astype(int)
SCORED = Columns(
    Outcome("paid", (1,)), ("group",), score="risk", scale=Scale("probability", "worse", 0.2)
)
TRAINED = Columns(SCORED.outcome, ("group",), features=("risk", "amount"))
LENDING = StudyUtilities(LoanColumns("amount", "income", 0.1, 0.5, 0.1, 0.3))
SETTINGS = Settings()
METHODS = ["nwp", "nwp_blind", "nwp_balanced", "calibrated_eq_odds", "eq_odds"]
SVM = Svm("linear", 1, 0.5, 10**7)


def loans(*terms):
    return StudyUtilities(LoanColumns("amount", "income", *terms))


def splits_of(*splits, resamples=200, least=20):
    return Splits(
        splits[0].cases, splits[0].valued, [s.scored for s in splits], 0, resamples, least
    )


def intervals_of(split, granted, resamples, least=0, times=1):
    splits = splits_of(*[split] * times, resamples=resamples, least=least)
    return splits.intervals([granted] * times)[next(iter(granted))]


def judged(split, methods, settings=SETTINGS, resamples=200):
    """The judgement on the last of the methods."""
    trial = try_methods(split, methods, settings, 0)
    return judge(splits_of(split, resamples=resamples), [trial], methods[-1])


def said(split, trials, level):
    return texts(messages(splits_of(split), trials, Words()), level)


#: The keys of a study of BOOK.
KEYS = {
    "outcome": {"column": "paid", "good": 1},
    "groups": ["group"],
    "score": {"column": "risk", "kind": "probability", "higher_is": "worse", "cutoff": 0.2},
    "utilities": {
        "lending": {"amount": "amount", "income": "income", "interest": 0.1, "loss": 0.5}
        | {"gain": 0.1, "harm": 0.3}
    },
    "limits": {"safest_first": False},
    "methods": ["nwp"],
    "splits": 1,
    "resamples": 200,
    "frontier": {"institution_weights": [1], "strengths": [1]},
    "simulation": {"population": 50, "replicates": 2, "epochs": 2},
}


def study_of(table=BOOK, **keys):
    frames = {key: keys.pop(key) for key in ("test", "apply_to") if key in keys}
    return Study(table, **merged(KEYS, keys), **frames)


ALL = [*METHODS, "nwp_optimal", "most_profit"]
