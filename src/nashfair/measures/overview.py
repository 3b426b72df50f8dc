"""One row a method: everyone's results and the largest gap, averaged over the splits."""

import numpy as np
import pandas as pd

from nashfair.cases.labels import EVERYONE
from nashfair.scores.rates import largest_gap

#: The column of `metrics.csv` that counts the cases below each rate's line.
COUNTS = {"selection_rate": "n", "fpr": "n_bad", "fnr": "n_good"}


def too_few(metrics: pd.DataFrame, least: float) -> dict[str, list[str]]:
    """For each rate, the groups with too few test rows in a split for that rate to be judged."""
    groups = metrics[metrics["group"] != EVERYONE].groupby("group", sort=False)
    sizes = groups[list(COUNTS.values())].mean()
    return {rate: sizes.index[sizes[count] < least].tolist() for rate, count in COUNTS.items()}


def overview(metrics: pd.DataFrame, least: float) -> pd.DataFrame:
    """A rate with too few rows stays out of the gap, unless that leaves nothing to compare."""
    everyone, small = metrics["group"] == EVERYONE, too_few(metrics, least)
    rates = metrics[~everyone].pivot(
        index=["method", "split"], columns="group", values=["fpr", "fnr"]
    )
    judged = [rates[rate].drop(columns=small[rate]) for rate in ("fpr", "fnr")]
    if max(each.shape[1] for each in judged) < 2:
        judged = [rates["fpr"], rates["fnr"]]
    fpr, fnr = (np.c_[each, np.full(len(each), np.nan)] for each in judged)
    gaps = pd.Series(largest_gap(fpr, fnr), rates.index).groupby(level=0)
    means = metrics[everyone].drop(columns=["split", "group"]).groupby("method", sort=False).mean()
    return means.assign(gap=gaps.mean(), gap_low=gaps.min(), gap_high=gaps.max()).reset_index()
