"""Judging a claim by where its 95% interval lies."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, divide
from nashfair.intervals import Interval, mean_interval

Verdict = Literal["supported", "contradicted", "inconclusive"]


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
    spread = difference.std(ddof=1) if len(difference) > 1 else np.nan
    return {
        "estimate": interval.estimate,
        "ci_low": interval.low,
        "ci_high": interval.high,
        "verdict": condition.verdict(interval),
        "condition": str(condition),
        "reference": mean_interval(reference[defined]).estimate,
        "effect_size": float(divide(interval.estimate, spread)),
        "share_of_runs": float(divide(condition.holds(difference).sum(), len(difference))),
        "runs": len(difference),
    }


def turned(sensitivity: pd.DataFrame) -> pd.DataFrame:
    """The rows whose verdict differs from that of the first variant, the default."""
    default = sensitivity.groupby("claim")["verdict"].transform("first")
    return sensitivity[sensitivity["verdict"] != default]
