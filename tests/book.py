"""A made-up loan book, and the studies of it that several test files share."""

import numpy as np
import pandas as pd

from nashfair.cases.columns import Columns, Outcome
from nashfair.cases.utilities import LoanColumns, StudyUtilities
from nashfair.rules.settings import Settings
from nashfair.scores.models import Svm
from nashfair.scores.scale import Scale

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
SVM = Svm("linear", 1, None, 10**7)


def loans(*terms):
    return StudyUtilities(LoanColumns("amount", "income", *terms))


ALL = [*METHODS, "nwp_optimal", "most_profit"]
