"""A method's results on test rows. Each is a ratio of sums, so any set of rows can be pooled."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.scores.rates import Confusion
from nashfair.studies.folds import Fold
from nashfair.studies.labels import EVERYONE
from nashfair.welfare.stakes import Gains

#: Needs outcomes on both sides of the decision, so is undefined if only grants have them.
ERROR_METRICS = ("accuracy", "fpr", "fnr", "combined_error")


class Ledger:
    """What granting each test row would add to each sum."""

    def __init__(self, fold: Fold) -> None:
        test, batch = fold.split.test, fold.testing
        good = fold.cases.good[test]
        bad = fold.cases.labelled[test] & ~good
        p, stakes, refused = batch.probability, batch.stakes, batch.epsilon < 0
        self._fixed = {"n": np.ones(len(batch)), "good": good, "bad": bad, "baseline": ~refused}
        self._if_granted: dict[str, NDArray[Any]] = {
            "granted": np.ones(len(batch)),
            "granted_good": good,
            "granted_bad": bad,
            "newly_granted": refused,
        }
        # K puts a bank's gain on one loan on the scale of one borrower's income.
        worth = {
            "subject_welfare": stakes.subject_gains,
            "institution_welfare": [stakes.shared_by * g for g in stakes.institution_gains],
        }
        if loans := fold.valuation.loans:
            amount = self._if_granted["amount_lent"] = loans.amount[test]
            worth["profit"] = [loans.terms.interest * amount, -loans.terms.loss * amount]
        for name, (up, down) in worth.items():
            self._if_granted[name] = good * up + bad * down
            self._if_granted[f"expected_{name}"] = Gains(up, down).expected(p)

    def sums(self, granted: Bools, bucket: Ints, buckets: int) -> dict[str, Floats]:
        """The sums within each bucket of rows."""
        fixed: dict[str, Any] = {
            name: np.bincount(bucket, values, buckets) for name, values in self._fixed.items()
        }
        rows = np.flatnonzero(granted)
        return fixed | {
            name: np.bincount(bucket[rows], values[rows], buckets).astype(float)
            for name, values in self._if_granted.items()
        }


def ratios(sums: Mapping[str, Floats], *, selective: bool) -> dict[str, Floats]:
    """The metrics. Realised ones are over rows with an outcome, and the others over all rows."""
    n, labelled = sums["n"], sums["good"] + sums["bad"]
    good, bad = sums["granted_good"], sums["granted_bad"]
    counts = Confusion(good, bad, sums["good"] - good, sums["bad"] - bad)
    kept = sums["granted"] - sums["newly_granted"]
    found = {
        "accuracy": counts.accuracy,
        "selection_rate": divide(sums["granted"], n),
        "fpr": counts.fpr,
        "fnr": counts.fnr,
        "combined_error": counts.combined_error,
        "newly_granted": divide(sums["newly_granted"], n),
        "newly_refused": divide(sums["baseline"] - kept, n),
        "bad_grant_share": divide(bad, good + bad),
    }
    for name in ("subject_welfare", "institution_welfare"):
        found[name] = divide(sums[name], labelled)
        found[f"expected_{name}"] = divide(sums[f"expected_{name}"], n)
    if "profit" in sums:
        found["lent_per_case"] = divide(sums["amount_lent"], n)
        found["profit_per_case"] = divide(sums["profit"], labelled)
        found["expected_profit_per_case"] = divide(sums["expected_profit"], n)
    return found | {name: n * np.nan for name in ERROR_METRICS if selective}


def by_group(fold: Fold, ledger: Ledger, method: object, granted: Bools) -> pd.DataFrame:
    """A row for everyone and then one for each group."""
    sums = ledger.sums(granted, fold.testing.group, len(fold.cases.groups.names))
    sums = {name: np.r_[values.sum(), values] for name, values in sums.items()}
    columns: dict[str, Any] = {
        "split": fold.split.number,
        "method": method,
        "group": [EVERYONE, *fold.cases.groups.names],
        "n": sums["n"].astype(int),
        **ratios(sums, selective=fold.selective),
        **{name: sums[name] for name in ("amount_lent", "profit") if name in sums},
        "n_good": sums["good"].astype(int),
        "n_bad": sums["bad"].astype(int),
    }
    return pd.DataFrame(columns)
