"""The paper's claims, each as a difference between two quantities of the same run."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Floats, divide
from nashfair.paper.verdicts import Condition, judge
from nashfair.simulation.runs import Runs

#: From all runs, the quantity and what it is compared with, one value a replicate.
Pair = Callable[[Runs], tuple[Floats, Floats]]


class Claim(NamedTuple):
    statement: str
    measure: str
    condition: Condition


def _end_and_start(metric: str, scale: Callable[[Floats], Floats] = np.asarray) -> Pair:
    def pair(runs: Runs) -> tuple[Floats, Floats]:
        values = scale(runs("nwp", metric))
        return values[:, -1], values[:, 0]

    return pair


def _against(policy: str, metric: str, summary: Callable[[Floats], Floats]) -> Pair:
    return lambda runs: (summary(runs("nwp", metric)), summary(runs(policy, metric)))


def _smallest_rise(runs: Runs) -> tuple[Floats, Floats]:
    smallest = np.diff(runs("nwp", "log_nwp"), axis=1).min(axis=1)
    return smallest, np.zeros_like(smallest)


def _gap(ratio: Floats) -> Floats:
    return np.abs(np.log(ratio))


def last_epoch(values: Floats) -> Floats:
    return values[:, -1]


def mean_over_epochs(values: Floats) -> Floats:
    """Over the epochs in which the metric is defined."""
    return divide(np.nansum(values, axis=1), np.isfinite(values).sum(axis=1))


_RISES, _FALLS, _NO_WORSE = Condition(">", 0), Condition("<", 0), Condition("<", 0.02)

SIMULATED: dict[str, tuple[Claim, Pair]] = {
    "weights_rise": (
        Claim("Weights rise", "Mean weight, last epoch minus start", _RISES),
        _end_and_start("mean_weight"),
    ),
    "weights_even_out": (
        Claim("Weights even out", "Gini of weights, last epoch minus start", _FALLS),
        _end_and_start("weight_gini"),
    ),
    "weight_gap_closes": (
        Claim(
            "The groups' gap in weight closes",
            "Absolute log ratio of the groups' mean weights, last epoch minus start",
            _FALLS,
        ),
        _end_and_start("weight_ratio", _gap),
    ),
    "nwp_rises": (
        Claim("The product rises in every epoch", "Smallest change in log NWP in an epoch", _RISES),
        _smallest_rise,
    ),
    "utilities_beat_baseline": (
        Claim(
            "Utilities end higher than under the SVM",
            "Log NWP without its weights at the last epoch, NWP minus SVM",
            _RISES,
        ),
        _against("svm", "log_nwp_utilities", last_epoch),
    ),
    "incomes_even_out": (
        Claim("Incomes even out", "Gini of incomes, last epoch minus start", _FALLS),
        _end_and_start("income_gini"),
    ),
    "income_gap_closes": (
        Claim(
            "The groups' gap in income closes",
            "Absolute log ratio of the groups' mean incomes, last epoch minus start",
            _FALLS,
        ),
        _end_and_start("income_ratio", _gap),
    ),
    "accuracy_kept": (
        Claim("Accuracy is kept", "Accuracy over all epochs, NWP minus SVM", Condition(">", -0.01)),
        _against("svm", "accuracy", mean_over_epochs),
    ),
    "error_matches_comparator": (
        Claim(
            "Error is no worse than the comparator's",
            "Combined error over all epochs, NWP minus calibrated equalized odds",
            _NO_WORSE,
        ),
        _against("calibrated_eq_odds", "combined_error", mean_over_epochs),
    ),
}

#: Each claim on COMPAS, and the method that NWP is compared with.
RECIDIVISM: dict[str, tuple[Claim, str]] = {
    "recidivism_matches_comparator": (
        Claim(
            "On COMPAS, error is no worse than the comparator's",
            "Combined error, NWP minus calibrated equalized odds",
            _NO_WORSE,
        ),
        "calibrated_eq_odds",
    ),
    "recidivism_beats_baseline": (
        Claim("On COMPAS, error is below the SVM's", "Combined error, NWP minus SVM", _FALLS),
        "svm",
    ),
}


def claims_table(runs: Runs, errors: pd.DataFrame | None, test_share: float) -> pd.DataFrame:
    """`errors` has a row a split of COMPAS and a column a method. Without it, two claims go."""
    judged = {
        name: (claim, judge(claim.condition, *pair(runs)))
        for name, (claim, pair) in SIMULATED.items()
    }
    if errors is not None:
        # A method that could not be fitted has no column, and leaves its claim inconclusive.
        errors = errors.rename(columns={"baseline": "svm"})
        for name, (claim, rival) in RECIDIVISM.items():
            ours, theirs = errors.reindex(columns=["nwp", rival]).to_numpy().T
            found = judge(claim.condition, ours, theirs, test_share / (1 - test_share))
            judged[name] = claim, found
    return pd.DataFrame(
        {"claim": name, "statement": claim.statement, **found, "measure": claim.measure}
        for name, (claim, found) in judged.items()
    )
