"""The trade-off between the bank and its borrowers, over w_inst and strength."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nashfair.intervals import mean_interval
from nashfair.simulation.runs import Runs
from nashfair.welfare.settings import NashSettings

METRICS = ("profit", "welfare", "group_welfare", "income_ratio")


def grid_name(settings: NashSettings) -> str:
    return f"nwp {settings.institution_weight} {settings.strength}"


def tradeoff_table(runs: Runs, groups: Sequence[str]) -> pd.DataFrame:
    """Where each policy stands after the last epoch. NWP's runs go by their `grid_name`."""
    rows = []
    for name in runs.policies:
        policy, *point = name.split()
        weight, strength = map(float, point) if point else (np.nan, np.nan)
        for metric in METRICS:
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
