"""The paper's claims. Each is a difference within a run, judged by where its 95% interval lies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, divide
from nashfair.intervals import Interval, mean_interval
from nashfair.measures.record import EVERYONE
from nashfair.paper.runs import Runs

Verdict = Literal["supported", "contradicted", "inconclusive"]
#: From all runs, the quantity and what it is compared with, one value a replicate.
Pair = Callable[[Runs], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Condition:
    """A strict inequality on the claim's quantity."""

    side: Literal[">", "<"]
    bound: float

    def __str__(self) -> str:
        return f"{self.side} {self.bound:g}"

    def holds(self, values: Floats) -> Bools:
        return values > self.bound if self.side == ">" else values < self.bound

    def verdict(self, interval: Interval) -> Verdict:
        """`supported` if the whole interval meets the condition, `contradicted` if none does."""
        ends = np.array([interval.low, interval.high])
        if np.isnan(ends).any() or self.holds(ends).sum() == 1:
            return "inconclusive"
        return "supported" if self.holds(ends).all() else "contradicted"


def judge(
    condition: Condition, value: Floats, reference: Floats, overlap: float = 0
) -> dict[str, Any]:
    """The verdict on `value − reference`, paired by run, and the size of that difference.

    Runs in which it is undefined are left out; `runs` counts the others.
    """
    defined = ~np.isnan(value - reference)
    difference = (value - reference)[defined]
    interval = mean_interval(difference, overlap)
    held, tied = condition.holds(difference), difference == condition.bound
    spread = difference.std(ddof=1) if len(difference) > 1 else np.nan
    return {
        "estimate": interval.estimate,
        "ci_low": interval.low,
        "ci_high": interval.high,
        "verdict": condition.verdict(interval),
        "condition": str(condition),
        "reference": mean_interval(reference[defined]).estimate,
        "effect_size": float(divide(interval.estimate, spread)),
        "share_of_runs": float(divide(held.sum(), len(difference))),
        "runs": len(difference),
        "share_tied": float(divide(tied.sum(), len(difference))),
        "mean_where_held": mean_interval(difference[held]).estimate,
        "mean_where_failed": mean_interval(difference[~held & ~tied]).estimate,
    }


def oriented(sensitivity: pd.DataFrame) -> pd.DataFrame:
    """The rows whose verdict differs from that of the first variant, the default."""
    default = sensitivity.groupby("claim")["verdict"].transform("first")
    return sensitivity[sensitivity["verdict"] != default]


class Claim(NamedTuple):
    statement: str
    measure: str
    condition: Condition


def _end_and_start(metric: str, scale: Callable[[Floats], Floats] = np.asarray) -> Pair:
    def pair(runs: Runs) -> tuple[Floats, Floats]:
        values = scale(runs("nwp", metric))
        return values[:, -1], values[:, 0]

    return pair


@dataclass(frozen=True)
class _Against:
    rival: str
    metric: str
    summary: Callable[[Floats], Floats]

    def __call__(self, runs: Runs) -> tuple[Floats, Floats]:
        ours, theirs = (self.summary(runs(policy, self.metric)) for policy in ("nwp", self.rival))
        return ours, theirs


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
        _Against("svm", "log_nwp_utilities", last_epoch),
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
        _Against("svm", "accuracy", mean_over_epochs),
    ),
    "error_matches_comparator": (
        Claim(
            "Error is no worse than the comparator's",
            "Combined error over all epochs, NWP minus calibrated equalized odds",
            _NO_WORSE,
        ),
        _Against("calibrated_eq_odds", "combined_error", mean_over_epochs),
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

#: The policy that each claim compares NWP with, if it has one.
RIVALS = {name: pair.rival for name, (_, pair) in SIMULATED.items() if isinstance(pair, _Against)}
RIVALS |= {name: rival for name, (_, rival) in RECIDIVISM.items()}


def claims_table(runs: Runs, metrics: pd.DataFrame | None, test_share: float) -> pd.DataFrame:
    """`metrics` are those of the COMPAS study. Without them, its two claims go."""
    judged = {
        name: (claim, judge(claim.condition, *pair(runs)))
        for name, (claim, pair) in SIMULATED.items()
    }
    if metrics is not None:
        # A method that could not be fitted has no column, and leaves its claim inconclusive.
        errors = _combined_errors(metrics).rename(columns={"baseline": "svm"})
        for name, (claim, rival) in RECIDIVISM.items():
            ours, theirs = errors.reindex(columns=["nwp", rival]).to_numpy().T
            found = judge(claim.condition, ours, theirs, test_share / (1 - test_share))
            judged[name] = claim, found
    table = pd.DataFrame(
        {"claim": name, "statement": claim.statement, **found}
        for name, (claim, found) in judged.items()
    )
    # Columns keep their places from one release to the next.
    table.insert(list(table).index("runs") + 1, "measure", [c.measure for c, _ in judged.values()])
    return table


def _combined_errors(metrics: pd.DataFrame) -> pd.DataFrame:
    """Everyone's combined error, with a row a split and a column a method, the baseline first."""
    everyone = metrics[metrics["group"] == EVERYONE]
    wide = everyone.pivot(index="split", columns="method", values="combined_error")
    return wide[everyone["method"].unique()]


def error_differences(metrics: pd.DataFrame) -> pd.DataFrame:
    """Figure 4: each method's combined error minus the baseline's on the same test rows."""
    errors = _combined_errors(metrics)
    table = errors.iloc[:, 1:].melt(value_name="combined_error", ignore_index=False)
    table = table.join(errors.iloc[:, 0].rename("baseline_error"))
    table["difference"] = table["combined_error"] - table["baseline_error"]
    return table.sort_index(kind="stable").reset_index()
