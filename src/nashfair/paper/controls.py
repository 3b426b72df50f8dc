"""What each part of NWP causes: the same quantities with parts switched off."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from nashfair.arrays import Floats
from nashfair.intervals import mean_interval
from nashfair.paper.claims import mean_over_epochs
from nashfair.simulation.runs import Runs

_CHANGES = ("mean_weight", "weight_gini", "weight_ratio", "log_nwp", "income_gini", "income_ratio")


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
