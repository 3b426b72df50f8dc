"""One row a method: everyone's results and the largest gap, averaged over the splits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nashfair.scores.rates import largest_gap
from nashfair.studies.read.cases import Cases
from nashfair.studies.read.labels import EVERYONE


def small_groups(cases: Cases, test_share: float, least: float) -> list[str]:
    """Groups with too few test rows of one outcome for their error rates to be judged."""
    names = cases.groups.names
    by_outcome = np.bincount(cases.strata, minlength=3 * len(names)).reshape(-1, 3)[:, 1:]
    tested = test_share * by_outcome.min(axis=1)
    return [name for name, count in zip(names, tested, strict=True) if count < least]


def overview(metrics: pd.DataFrame, small: Sequence[str]) -> pd.DataFrame:
    """Small groups stay out of the gap, unless that would leave fewer than two."""
    everyone = metrics["group"] == EVERYONE
    judged = metrics[~everyone & ~metrics["group"].isin(small)]
    if judged["group"].nunique() < 2:
        judged = metrics[~everyone]
    gaps = pd.Series(
        {
            key: float(largest_gap(rows["fpr"].to_numpy(), rows["fnr"].to_numpy()))
            for key, rows in judged.groupby(["method", "split"])
        }
    ).groupby(level=0)
    means = metrics[everyone].drop(columns=["split", "group"]).groupby("method", sort=False).mean()
    return means.assign(gap=gaps.mean(), gap_low=gaps.min(), gap_high=gaps.max()).reset_index()
