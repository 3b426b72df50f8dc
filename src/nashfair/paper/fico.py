"""Liu et al. (2018), "Delayed Impact of Fair Machine Learning": what lending does to scores."""

import numpy as np
import pandas as pd

from nashfair.arrays import Floats
from nashfair.estimators.optimal import OptimalPostProcessor
from nashfair.rules.limits import Limits
from nashfair.welfare.stakes import Cells
from nashfair.welfare.utilities import Utilities

#: Each policy's institution weight and limits. The first three are the paper's.
#: The rows are a whole population, so they need no margin for new cases.
POLICIES = {
    "max_profit": (1, Limits()),
    "demographic_parity": (1, Limits(impact_ratio=1, confidence=None)),
    "equal_opportunity": (1, Limits(fnr_gap=0, confidence=None)),
    "nwp_optimal": (0, Limits(profit_share=0.99)),
}

_LOWEST, _HIGHEST = 300, 850
#: The per cent of people in each band of 50 points, from the lowest score up.
_BANDS = (2.1, 4.2, 5.4, 6.5, 7.9, 9.6, 12.0, 13.8, 17.0, 15.8, 5.7)
#: What a repaid loan and a default bring the bank, and the borrower's score.
_PROFIT, _LOSS = 1, -4
_RISE, _FALL = 75, -150

_MEASURES = ["selection_rate", "score_change", "profit"]


def applicants(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `datasets.fico`, with their score and what a loan is expected to bring."""
    edges = np.linspace(_LOWEST, _HIGHEST, len(_BANDS) + 1)
    score, p = np.interp(table["percentile"], np.cumsum([0, *_BANDS]), edges), table["repaid"]
    # As in the authors' code, it is the expected score that is clipped, not each outcome's.
    expected = np.clip(score + p * _RISE + (1 - p) * _FALL, _LOWEST, _HIGHEST)
    return table.assign(
        score=score, score_change=expected - score, profit=p * _PROFIT + (1 - p) * _LOSS
    )


def policy_outcomes(rows: pd.DataFrame) -> pd.DataFrame:
    """What each policy brings each group and `all`, as means over applicants, granted or not."""
    found = []
    for policy, (weight, limits) in POLICIES.items():
        totals = _totals(rows, _chance(rows, weight, limits))
        by_group = totals.groupby(rows["group"]).sum()
        by_group.loc["all"] = totals.sum()
        means = by_group[_MEASURES].div(by_group["people"], axis=0)
        found.append(means.reset_index().assign(policy=policy))
    return pd.concat(found, ignore_index=True)[["policy", "group", *_MEASURES]]


def cutoff_outcomes(rows: pd.DataFrame) -> pd.DataFrame:
    """The same for every cut-off in each group, from granting no one to granting everyone."""
    found = []
    for group, members in rows.sort_values("score", ascending=False).groupby("group"):
        totals = _totals(members, np.ones(len(members)))
        steps = np.vstack([np.zeros(len(_MEASURES)), totals[_MEASURES]])
        means = pd.DataFrame(steps.cumsum(axis=0) / totals["people"].sum(), columns=_MEASURES)
        found.append(means.assign(policy="cutoff", group=str(group)))
    return pd.concat(found, ignore_index=True)[["policy", "group", *_MEASURES]]


def _chance(rows: pd.DataFrame, institution_weight: float, limits: Limits) -> Floats:
    now, then = rows["score"].to_numpy(), (rows["score"] + rows["score_change"]).to_numpy()
    # The objective takes logarithms, which turns the bank's cells back into money.
    subject, bank = Cells(then, then, now, now), Cells(*np.exp([_PROFIT, _LOSS, 0, 0]))
    utilities = Utilities(subject._asdict(), bank._asdict())
    p, group = rows["repaid"], rows["group"]
    best = OptimalPostProcessor(limits=limits, institution_weight=institution_weight)
    best.fit(p, sensitive_features=group, utilities=utilities, sample_weight=rows["people"])
    return best.predict_proba(p, sensitive_features=group, utilities=utilities)[:, 1]


def _totals(rows: pd.DataFrame, chance: Floats) -> pd.DataFrame:
    """Each measure, summed over the people that a row stands for."""
    each = rows.assign(selection_rate=1)[_MEASURES]
    return each.mul(chance * rows["people"], axis=0).assign(people=rows["people"])
