"""A method's results on test rows. Each is a ratio of sums, so any set of rows can be pooled."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.policies.batch import Batch
from nashfair.studies.fit.split import Split
from nashfair.studies.judge.parity import impact_ratios
from nashfair.studies.read.labels import EVERYONE
from nashfair.welfare.aversion import institution_gains
from nashfair.welfare.lending import loans_of
from nashfair.welfare.stakes import Gains

#: Needs outcomes on both sides of the decision, so is undefined if only grants have them.
ERROR_METRICS = ("accuracy", "fpr", "fnr", "combined_error")
_TOTALS = {"lent_per_case": "amount_lent", "profit_per_case": "profit"}


def worth(batch: Batch) -> dict[str, Gains]:
    """What a grant adds to each of the metrics that are no rates, by its outcome."""
    stakes = batch.stakes
    found = {
        "subject_welfare": stakes.subject_gains,
        "institution_welfare": institution_gains(stakes),
    }
    if loans := loans_of(stakes):
        found["lent_per_case"] = Gains(loans.amount, loans.amount)
        found["profit_per_case"] = Gains(
            loans.terms.interest * loans.amount, -loans.terms.loss * loans.amount
        )
    return found


class Ledger:
    """What granting each test row would add to each sum."""

    def __init__(self, split: Split, baseline: Bools) -> None:
        self._split = split
        batch, good = split.testing, split.cases.good[split.test]
        bad, refused = split.cases.labelled[split.test] & ~good, ~baseline
        self._fixed = {"n": np.ones(len(batch)), "good": good, "bad": bad, "baseline": ~refused}
        self._if_granted: dict[str, NDArray[Any]] = {
            "granted": np.ones(len(batch)),
            "granted_good": good,
            "granted_bad": bad,
            "newly_granted": refused,
        }
        for name, gains in worth(batch).items():
            if name == "lent_per_case":
                self._if_granted[name] = gains.up
            else:
                self._if_granted[name] = good * gains.up + bad * gains.down
                self._if_granted[f"expected_{name}"] = gains.expected(batch.probability)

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

    def by_group(self, method: str, granted: Bools, least: float) -> pd.DataFrame:
        """A row for everyone and then one for each group. A group is judged from `least` rows."""
        split, names = self._split, self._split.cases.groups.names
        sums = self.sums(granted, split.testing.group, len(names))
        sums = {name: np.r_[values.sum(), values] for name, values in sums.items()}
        found = {
            k: divide(*parts) for k, parts in fractions(sums, selective=split.selective).items()
        }
        columns: dict[str, Any] = {
            "split": split.number,
            "method": method,
            "group": [EVERYONE, *names],
            "n": sums["n"].astype(int),
            **found,
            **{total: sums[name] for name, total in _TOTALS.items() if name in sums},
            "n_good": sums["good"].astype(int),
            "n_bad": sums["bad"].astype(int),
            "impact_ratio": impact_ratios(found["selection_rate"][1:], sums["n"][1:] >= least),
        }
        return pd.DataFrame(columns)


def fractions(sums: Mapping[str, Floats], *, selective: bool) -> dict[str, tuple[Floats, Floats]]:
    """Each metric's top and bottom. Realised ones are over the rows that have an outcome."""
    n, good, bad = sums["n"], sums["good"], sums["bad"]
    granted_good, granted_bad = sums["granted_good"], sums["granted_bad"]
    fpr, fnr, rarer = (granted_bad, bad), (good - granted_good, good), np.minimum(good, bad)
    found = {
        "accuracy": (granted_good + bad - granted_bad, good + bad),
        "selection_rate": (sums["granted"], n),
        "fpr": fpr,
        "fnr": fnr,
        "combined_error": (rarer * (divide(*fpr) + divide(*fnr)), rarer),
        "newly_granted": (sums["newly_granted"], n),
        "newly_refused": (sums["baseline"] - sums["granted"] + sums["newly_granted"], n),
        "bad_grant_share": (granted_bad, granted_good + granted_bad),
    }
    for name in ("subject_welfare", "institution_welfare", "lent_per_case", "profit_per_case"):
        if (expected := f"expected_{name}") in sums:
            found |= {name: (sums[name], good + bad), expected: (sums[expected], n)}
        elif name in sums:
            found[name] = (sums[name], n)
    return found | {name: (n * np.nan, n) for name in ERROR_METRICS if selective}
