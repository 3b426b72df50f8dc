"""A method's results on test rows. Each is a ratio of sums, so any set of rows can be pooled."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.cases.cases import Cases
from nashfair.cases.labels import EVERYONE
from nashfair.measures.parity import impact_ratios
from nashfair.rules.batch import Batch
from nashfair.study.split import Split
from nashfair.welfare.aversion import institution_gains
from nashfair.welfare.lending import loans_of
from nashfair.welfare.stakes import Gains

#: Needs outcomes on both sides of the decision, so is undefined if only grants have them.
ERROR_METRICS = ("accuracy", "fpr", "fnr", "combined_error")
_LENT = "lent_per_case"
_TOTALS = {_LENT: "amount_lent", "profit_per_case": "profit"}


#: What a grant adds to each of the metrics that are no rates, by its outcome.
Worth = Callable[[Batch], Iterable[tuple[str, Gains]]]


def worth(batch: Batch) -> Iterator[tuple[str, Gains]]:
    yield "subject_welfare", batch.stakes.subject_gains
    yield "institution_welfare", institution_gains(batch.stakes)
    if loans := loans_of(batch.stakes):
        amount, terms = loans.amount, loans.terms
        yield _LENT, Gains(amount, amount)
        yield "profit_per_case", Gains(terms.interest * amount, -terms.loss * amount)


def basis(cases: Cases) -> str:
    """What a metric's name starts with: if an outcome is missing, expected values stand in."""
    return "" if cases.labelled.all() else "expected_"


class Ledger:
    """What each test row counts for, and what granting it would add to each sum."""

    def __init__(self, split: Split, baseline: Bools, worth: Worth = worth) -> None:
        self._split, batch, good = split, split.testing, split.cases.good[split.test]
        bad, each = split.cases.labelled[split.test] & ~good, np.ones(len(batch))
        self._fixed = {"n": each, "good": good, "bad": bad, "baseline": baseline}
        added = {
            "granted": each,
            "granted_good": good,
            "granted_bad": bad,
            "newly_granted": ~baseline,
        }
        for name, gains in worth(batch):
            if name == _LENT:
                added[name] = gains.up
            else:
                added[name] = good * gains.up + bad * gains.down
                added[f"expected_{name}"] = gains.expected(batch.probability)
        self.names = [*self._fixed, *added]
        self._if_granted = list(added.values())

    def sums(self, decisions: Iterable[Bools], bucket: Ints, buckets: int) -> Floats:
        """By set of decisions, name and bucket of rows."""
        fixed, found = [np.bincount(bucket, each, buckets) for each in self._fixed.values()], []
        for rows in map(np.flatnonzero, decisions):
            own = bucket[rows]
            found.append([*fixed, *(np.bincount(own, v[rows], buckets) for v in self._if_granted)])
        return np.array(found, dtype=float)

    def by_group(self, method: str, granted: Bools, least: float) -> pd.DataFrame:
        """A row for everyone and then one for each group. A group is judged from `least` rows."""
        split, names = self._split, self._split.cases.groups.names
        [by_name] = self.sums([granted], split.testing.group, len(names))
        sums = {k: np.r_[each.sum(), each] for k, each in zip(self.names, by_name, strict=True)}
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
    for name in sums:
        if (expected := f"expected_{name}") in sums:
            found |= {name: (sums[name], good + bad), expected: (sums[expected], n)}
        elif name == _LENT:
            found[name] = (sums[name], n)
    return found | {name: (n * np.nan, n) for name in ERROR_METRICS if selective}
