"""A user's own policy against the SVM, replicate by replicate."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from nashfair.arrays import Floats
from nashfair.intervals import mean_interval
from nashfair.simulation.runs import Runs

_OF_GROUPS = {
    "group_weight": "mean_weight",
    "group_income": "mean_income",
    "group_welfare": "welfare",
}


def differences_table(runs: Runs, policy: str, groups: Sequence[str]) -> pd.DataFrame:
    """Each metric by epoch, over the replicates in which both policies define it."""
    rows = []
    for metric, group, pair in _pairs(runs, policy, groups):
        for epoch, both in enumerate(pair.transpose(2, 0, 1)):
            own, svm = both[:, ~np.isnan(both).any(axis=0)]
            if epoch and own.size:
                means = own.mean(), svm.mean()
                rows.append((policy, epoch, metric, group, *means, *mean_interval(own - svm)))
    keys = ["policy", "epoch", "metric", "group"]
    return pd.DataFrame(rows, columns=[*keys, "mean", "svm", "difference", "ci_low", "ci_high"])


def _pairs(runs: Runs, policy: str, groups: Sequence[str]) -> Iterator[tuple[str, str, Floats]]:
    """Each metric and group, with its values by (policy, SVM), replicate and epoch."""
    for metric in runs.metrics:
        pair = np.array([runs(policy, metric), runs("svm", metric)])
        if metric in _OF_GROUPS:
            yield from ((_OF_GROUPS[metric], name, pair[..., g]) for g, name in enumerate(groups))
        else:
            yield metric, "all", pair
