"""What can be traded for what: sweeps of NWP, of the best rule and of the plain cut-off."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nashfair.arrays import Bools
from nashfair.policies.capacity import uses
from nashfair.policies.settings import Settings
from nashfair.studies.fit.split import Split
from nashfair.studies.judge.measures import Ledger
from nashfair.studies.judge.overview import overview
from nashfair.studies.judge.sweeping import Point, sweep

#: The shares of the training rows that the plain cut-offs grant.
_RATES = np.linspace(0.04, 1, 25).round(2)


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
    return pd.concat([swept, overview(metrics, settings.small_group)], ignore_index=True)


def _cutoffs(split: Split, settings: Settings) -> Iterator[tuple[str, Bools]]:
    """Those that fit the capacities."""
    training = split.training
    score, capacities = training.applicants.turned, uses(training, settings.limits)
    for rate, lowest in zip(_RATES, np.quantile(score, 1 - _RATES, method="higher"), strict=True):
        if all(use @ (score >= lowest) <= room for use, room in capacities):
            yield f"rate {rate}", split.testing.turned >= lowest
