"""The tables of our extension. Every difference is taken within a replicate."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nashfair.intervals import mean_interval
from nashfair.paper.bargaining.experiment import Settlement
from nashfair.paper.bargaining.measures import Measures

POLICIES = ("svm", "nwp", "lookahead", "bargain", "most_income")
#: Each has some of what `bargain` has: a choice of rate, a rate for each person, or foresight.
PARTS = ("flat", "one_epoch", "lookahead")

_Row = tuple[Any, ...]
_COLUMNS = ["policy", "metric", "group", "mean", "ci_low", "ci_high"]


def tabulate(
    shards: Sequence[Any], settled: Settlement, groups: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """Every table, from each shard's result of `simulate_worlds`."""
    kept, default = _joined(shards), next(iter(settled.agreements))
    outcomes, loans = kept["outcomes"][default], kept["loans"][default]
    loan_rows = [row for policy in ("svm", "bargain") for row in _rows(policy, loans[policy])]
    return {
        "policies": _policy_table(outcomes, groups),
        "parts": _parts_table(outcomes),
        "worlds": _worlds_table(kept["outcomes"]),
        "loans": pd.DataFrame(loan_rows, columns=_COLUMNS).rename(columns={"group": "step"}),
        "people": pd.DataFrame(list(_rows("bargain", kept["prospects"])), columns=_COLUMNS),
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
    rows: list[_Row] = []
    for policy in POLICIES:
        rows += _rows(
            policy, _with_changes(runs[policy], runs["svm"]) | _gaps(runs[policy], groups)
        )
    return pd.DataFrame(rows, columns=_COLUMNS)


def _parts_table(runs: Mapping[str, Measures]) -> pd.DataFrame:
    """The simpler policies against the SVM, and the lead that `bargain` has over each."""
    rows: list[_Row] = []
    for policy in PARTS:
        lead = _differences(runs["bargain"], runs[policy], "lead")
        rows += _rows(policy, _with_changes(runs[policy], runs["svm"]) | lead)
    return pd.DataFrame(rows, columns=_COLUMNS)


def _worlds_table(worlds: Mapping[str, Mapping[str, Measures]]) -> pd.DataFrame:
    rows = [
        (world, *row)
        for world, runs in worlds.items()
        for policy in ("svm", "bargain")
        for row in _rows(policy, _with_changes(runs[policy], runs["svm"]))
    ]
    return pd.DataFrame(rows, columns=["world", *_COLUMNS])


def _with_changes(measures: Measures, svm: Measures) -> Measures:
    return measures | _differences(measures, svm, "change")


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


def _rows(policy: str, measures: Measures) -> Iterator[_Row]:
    for (metric, group), values in measures.items():
        yield policy, metric, group, *mean_interval(values[~np.isnan(values)])
