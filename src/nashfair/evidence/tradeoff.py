"""The trade-off between the bank and its borrowers, over w_inst and strength."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nashfair.intervals import mean_interval
from nashfair.simulation.lenders import Lender
from nashfair.simulation.runs import Runs

METRICS = ("profit", "welfare", "group_welfare", "income_ratio")


def swept(
    lenders: Mapping[str, Lender], institution_weights: Sequence[float], strengths: Sequence[float]
) -> dict[str, Lender]:
    """The other policies, the one that serves borrowers alone, and NWP at each grid point."""
    nash = lenders["nwp"].settings.adjustable()
    others = {name: lender for name, lender in lenders.items() if name != "nwp"}
    grid = {
        f"nwp {weight} {strength}": Lender(
            "nwp", replace(nash, institution_weight=weight, strength=strength)
        )
        for strength in strengths
        for weight in institution_weights
    }
    return {**others, "borrower": Lender("borrower", nash), **grid}


def tradeoff_table(runs: Runs, groups: Sequence[str]) -> pd.DataFrame:
    """Where each policy of `swept` stands after the last epoch."""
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
