"""Tables of a simulation: each metric is computed within a replicate, then averaged."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from nashfair.arrays import Floats
from nashfair.intervals import mean_interval
from nashfair.simulation.metrics import bin_edges
from nashfair.simulation.runs import Runs


def by_epoch(values: Floats) -> Iterator[dict[str, float]]:
    """For each epoch: the mean, its 95% interval, and the range of the middle 80% of runs."""
    for epoch, column in enumerate(values.T):
        if (defined := column[~np.isnan(column)]).size:
            mean, low, high = mean_interval(defined)
            run_low, run_high = np.quantile(defined, [0.1, 0.9])
            yield {
                "epoch": epoch,
                "mean": mean,
                "ci_low": low,
                "ci_high": high,
                "run_low": run_low,
                "run_high": run_high,
            }


def metric_table(runs: Runs, metrics: Sequence[str], *, since_start: bool = False) -> pd.DataFrame:
    rows = []
    for policy in runs.policies:
        for metric in metrics:
            values = runs(policy, metric)
            if since_start:
                values, metric = values - values[:, :1], f"{metric}_change"
            rows += [{"policy": policy, "metric": metric, **row} for row in by_epoch(values)]
    table = pd.DataFrame(rows)
    return table[["policy", "epoch", *table.columns.drop(["policy", "epoch"])]]


def simulation_table(runs: Runs) -> pd.DataFrame:
    metrics = [name for name in runs.metrics if not name.startswith("group_")]
    return metric_table(runs, metrics).drop(columns=["run_low", "run_high"])


def product_table(runs: Runs) -> pd.DataFrame:
    """Figure 2: log NWP, and how far its two parts have moved since the start."""
    parts = metric_table(runs, ["log_nwp_weights", "log_nwp_utilities"], since_start=True)
    return pd.concat([metric_table(runs, ["log_nwp"]), parts])


def error_table(runs: Runs) -> pd.DataFrame:
    """Figure 3: combined error, and its two parts."""
    return metric_table(runs, ["combined_error", "fpr", "fnr"])


def distribution_table(runs: Runs, groups: Sequence[str]) -> pd.DataFrame:
    """Figure 1: the share of each group in each bin of weight and of income, under NWP."""
    counts, edges, tables = runs.histograms("nwp"), bin_edges(), []
    for quantity, by_time in zip(("weight", "income"), counts, strict=True):
        used = np.flatnonzero(by_time.any(axis=(0, 1)))
        bins = np.arange(used[0], used[-1] + 1)
        means = runs("nwp", f"group_{quantity}").mean(axis=0)
        for epoch, by_group in zip((0, len(means) - 1), by_time, strict=True):
            for group, people, mean in zip(groups, by_group, means[epoch], strict=True):
                columns = {"quantity": quantity, "group": group, "epoch": epoch, "mean": mean}
                columns |= {"bin_low": edges[bins], "bin_high": edges[bins + 1]}
                tables.append(pd.DataFrame({**columns, "share": people[bins] / people.sum()}))
    return pd.concat(tables)
