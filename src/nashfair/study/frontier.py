"""What can be traded for what: sweeps of NWP, of the best rule and of the plain cut-off."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats
from nashfair.measures.overview import overview
from nashfair.measures.sums import Ledger, basis
from nashfair.rules.capacity import uses
from nashfair.rules.settings import Settings
from nashfair.study.split import Split
from nashfair.study.sweeping import Point, sweep

#: The shares of the training rows that the plain cut-offs grant.
_RATES = np.linspace(0.04, 1, 25).round(2)
#: These follow the columns of format 1, which keep their places.
_LAST = "sweep training_rate impact_ratio lot_share left_for_subject left_for_institution".split()


def frontier_table(
    splits: Iterable[Split],
    points: Sequence[tuple[Mapping[str, Any], Point]],
    metrics: pd.DataFrame,
    settings: Settings,
    seed: int,
) -> pd.DataFrame:
    """A row for each point, after its own columns; for each cut-off; and for each method."""
    labels = {f"{k}": {"method": point.method, **own} for k, (own, point) in enumerate(points)}
    labels |= {
        f"rate {rate}": {"method": "cutoff", "sweep": "cutoff", "training_rate": rate}
        for rate in _RATES
    }
    named, measured = {f"{k}": point for k, (_, point) in enumerate(points)}, []
    for split, granted in sweep(splits, named, seed):
        baseline = split.rule(split.baseline, settings)
        ledger = Ledger(split, baseline.decide(split.testing, split.lots(seed)))
        for name, decisions in (*granted.items(), *_cutoffs(split, settings)):
            measured.append(ledger.by_group(name, decisions, settings.small_group))
    table = pd.concat(measured)
    on_all = table.groupby("method")["split"].transform("nunique") == table["split"].nunique()
    swept = overview(table[on_all], settings.small_group).set_index("method")
    swept = pd.DataFrame(labels.values(), list(labels)).join(swept, how="inner")
    methods = overview(metrics, settings.small_group)
    best = swept[swept["sweep"] == "limits"].sort_values("institution_weight")
    gains = gains_of(methods, basis(split.cases))
    for party, pair in (("subject", gains), ("institution", gains[::-1])):
        curve, own = best[pair].to_numpy(), methods[pair].to_numpy()
        methods[f"left_for_{party}"] = [left_on_the_table(curve, *point) for point in own]
    table = pd.concat([swept, methods], ignore_index=True)
    return table[[*table.columns.drop(_LAST), *_LAST]]


def gains_of(table: pd.DataFrame, basis: str) -> list[str]:
    """The columns with the subjects' gain and the institution's, which is profit if it lends."""
    earned = "profit_per_case" if "profit_per_case" in table else "institution_welfare"
    return [f"{basis}subject_welfare", basis + earned]


def left_on_the_table(curve: Floats, own: float, other: float) -> float:
    """The most that a point of the curve adds to its first column, with no less of its second.

    A lot between two rules reaches any point between them. 0 if no point is as good in both.

    >>> curve = np.array([[4.0, 0.0], [2.0, 2.0]])
    >>> [left_on_the_table(curve, *point) for point in [(1, 1), (2, 2), (4, 1)]]
    [2.0, 0.0, 0.0]
    """
    if not len(curve):
        return np.nan
    reached = list(curve[curve[:, 1] >= other, 0])
    for (x0, y0), (x1, y1) in pairwise(curve):
        if min(y0, y1) < other < max(y0, y1):
            reached.append(x0 + (x1 - x0) * (other - y0) / (y1 - y0))
    return float(max([own, *reached]) - own)


def _cutoffs(split: Split, settings: Settings) -> Iterator[tuple[str, Bools]]:
    """Those that fit the capacities."""
    training = split.training
    score, capacities = training.applicants.turned, uses(training, settings.limits)
    for rate, lowest in zip(_RATES, np.quantile(score, 1 - _RATES, method="higher"), strict=True):
        if all(use @ (score >= lowest) <= room for use, room in capacities):
            yield f"rate {rate}", split.testing.turned >= lowest
