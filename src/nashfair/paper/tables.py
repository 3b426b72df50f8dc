"""Tables of the simulation. Each metric is computed within a replicate, then averaged."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from nashfair.arrays import Floats
from nashfair.errors import InputError
from nashfair.intervals import by_epoch, mean_interval
from nashfair.paper.claims import mean_over_epochs
from nashfair.paper.runs import Runs
from nashfair.simulation.metrics import bin_edges

_CHANGES = ("mean_weight", "weight_gini", "weight_ratio", "log_nwp", "income_gini", "income_ratio")
_OF_GROUPS = {
    "group_weight": "mean_weight",
    "group_income": "mean_income",
    "group_welfare": "welfare",
}


def _metric_table(runs: Runs, metrics: Sequence[str], *, since_start: bool = False) -> pd.DataFrame:
    rows = []
    for policy in runs.policies:
        for metric in metrics:
            values = runs(policy, metric)
            if since_start:
                values, metric = values - values[:, :1], f"{metric}_change"
            rows += [{"policy": policy, "metric": metric, **row} for row in by_epoch(values)]
    table = pd.DataFrame(rows)
    return table[["policy", "epoch", *table.columns.drop(["policy", "epoch"])]]


def simulation_table(paper: Runs, own: Mapping[str, Runs]) -> pd.DataFrame:
    """The paper's policies, then the user's own without the SVM that ran beside each."""
    metrics = [name for name in paper.metrics if not name.startswith("group_")]
    tables = [_metric_table(paper, metrics)]
    tables += [_metric_table(runs, metrics).query("policy != 'svm'") for runs in own.values()]
    return pd.concat(tables).drop(columns=["run_low", "run_high"])


def product_table(runs: Runs) -> pd.DataFrame:
    """Figure 2: log NWP, and how far its two parts have moved since the start."""
    parts = _metric_table(runs, ["log_nwp_weights", "log_nwp_utilities"], since_start=True)
    return pd.concat([_metric_table(runs, ["log_nwp"]), parts])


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


def tradeoff_table(runs: Runs, groups: Sequence[str]) -> pd.DataFrame:
    """Where each policy stands after the last epoch. NWP's runs are named "nwp W STRENGTH"."""
    rows = []
    for name in runs.policies:
        policy, *point = name.split()
        weight, strength = map(float, point) if point else (np.nan, np.nan)
        for metric in runs.metrics:
            values, group = runs(name, metric)[:, -1], "all"
            if metric == "group_welfare":
                values, group = values[:, -1], groups[-1]
            elif metric == "income_ratio":
                group = f"{groups[-1]} over {groups[0]}"
            rows.append((policy, weight, strength, metric, group, *mean_interval(values)))
        start = mean_interval(runs(name, "income_ratio")[:, 0])
        rows.append((policy, weight, strength, "income_ratio_at_start", group, *start))
    keys = ["policy", "institution_weight", "strength", "metric", "group"]
    return pd.DataFrame(rows, columns=[*keys, "mean", "ci_low", "ci_high"])


def controls_table(main: Runs, controls: Mapping[str, Runs]) -> pd.DataFrame:
    """The SVM and the whole of NWP, then NWP in each control."""
    compared = [("svm", main, "svm"), ("nwp", main, "nwp")]
    compared += [(name, runs, "nwp") for name, runs in controls.items()]
    return pd.DataFrame(
        [
            (name, metric, *mean_interval(values[~np.isnan(values)]))
            for name, runs, policy in compared
            for metric, values in _quantities(runs, policy).items()
        ],
        columns=["control", "metric", "mean", "ci_low", "ci_high"],
    )


def _quantities(runs: Runs, policy: str) -> dict[str, Floats]:
    changes = {f"{name}_change": np.diff(runs(policy, name)[:, [0, -1]])[:, 0] for name in _CHANGES}
    return changes | {
        "accuracy": mean_over_epochs(runs(policy, "accuracy")),
        "decisions_changed": mean_over_epochs(runs(policy, "overruled")),
    }


def policies_table(policies: Mapping[str, Runs], groups: Sequence[str]) -> pd.DataFrame:
    """Each user's policy against the SVM, over the replicates in which both define a metric."""
    if not policies:
        raise InputError("There is no policy to compare. Name yours under `simulation.policies`.")
    rows = []
    for policy, runs in policies.items():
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


#: Each table by its file's name, from the paper's runs, any others, and the names of the groups.
TABLES: dict[str, Callable[[Runs, Mapping[str, Runs], Sequence[str]], pd.DataFrame]] = {
    "simulation": lambda runs, others, _: simulation_table(runs, others),
    "controls": lambda runs, others, _: controls_table(runs, others),
    "policies": lambda _, others, groups: policies_table(others, groups),
    "figure1": lambda runs, _, groups: distribution_table(runs, groups),
    "figure2": lambda runs, *_: product_table(runs),
    "figure3": lambda runs, *_: _metric_table(runs, ["combined_error", "fpr", "fnr"]),
    "tradeoff": lambda runs, _, groups: tradeoff_table(runs, groups),
}
