"""The tables of our extension. Every difference is taken within a replicate."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nashfair.intervals import mean_interval
from nashfair.paper.bargaining.experiment import Settlement
from nashfair.paper.bargaining.measures import Measures

POLICIES = ("svm", "nwp", "lookahead", "bargain", "most_income")
#: Each has some of what `bargain` has: a choice of rate, a rate for each person, or foresight.
PARTS = ("flat", "one_epoch", "lookahead")


def tabulate(
    shards: Sequence[Any], settled: Settlement, groups: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """Every table, from each shard's result of `simulate_worlds`."""
    kept, default = _joined(shards), next(iter(settled.agreements))
    outcomes, loans = kept["outcomes"][default], kept["loans"][default]
    by_step = _table({policy: loans[policy] for policy in ("svm", "bargain")})
    return {
        "policies": _policy_table(outcomes, groups),
        "parts": _parts_table(outcomes),
        "worlds": _worlds_table(kept["outcomes"]),
        "loans": by_step.rename(columns={"group": "step"}),
        "people": _table({"bargain": kept["prospects"]}),
        "choice": pd.DataFrame(
            {"world": world, "policy": policy, **row}
            for world, by_policy in settled.agreements.items()
            for policy, agreement in by_policy.items()
            for row in agreement.candidates
        ),
    }


def _joined(shards: Sequence[Any]) -> Any:
    """The shards' arrays end to end, however deep in dicts they lie."""
    if isinstance(shards[0], dict):
        return {key: _joined([shard[key] for shard in shards]) for key in shards[0]}
    return np.concatenate(shards)


def _policy_table(runs: Mapping[str, Measures], groups: Sequence[str]) -> pd.DataFrame:
    """Where each policy stands, how that differs from the SVM, and the gap that it leaves."""
    gaps = {policy: _gaps(runs[policy], groups) for policy in POLICIES}
    return _table({policy: _with_changes(runs, policy) | gaps[policy] for policy in POLICIES})


def _parts_table(runs: Mapping[str, Measures]) -> pd.DataFrame:
    """The simpler policies against the SVM, and the lead that `bargain` has over each."""
    leads = {policy: _differences(runs["bargain"], runs[policy], "lead") for policy in PARTS}
    return _table({policy: _with_changes(runs, policy) | leads[policy] for policy in PARTS})


def _worlds_table(worlds: Mapping[str, Mapping[str, Measures]]) -> pd.DataFrame:
    tables = {
        world: _table({policy: _with_changes(runs, policy) for policy in ("svm", "bargain")})
        for world, runs in worlds.items()
    }
    return pd.concat(tables, names=["world"]).reset_index(level=0)


def _with_changes(runs: Mapping[str, Measures], policy: str) -> Measures:
    return runs[policy] | _differences(runs[policy], runs["svm"], "change")


def _differences(measures: Measures, others: Measures, suffix: str) -> Measures:
    return {
        (f"{metric}_{suffix}", group): values - others[metric, group]
        for (metric, group), values in measures.items()
    }


def _gaps(measures: Measures, groups: Sequence[str]) -> Measures:
    """How far each group's mean income is below that of the group with the highest."""
    incomes = {group: measures["mean_income", group] for group in groups}
    highest = max(incomes.values(), key=np.mean)
    return {("income_gap", group): highest - income for group, income in incomes.items()}


def _table(by_policy: Mapping[str, Measures]) -> pd.DataFrame:
    rows = [
        (policy, metric, group, *mean_interval(values[~np.isnan(values)]))
        for policy, measures in by_policy.items()
        for (metric, group), values in measures.items()
    ]
    return pd.DataFrame(rows, columns=["policy", "metric", "group", "mean", "ci_low", "ci_high"])
