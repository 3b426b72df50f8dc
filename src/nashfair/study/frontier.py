"""What can be traded for what: sweeps of NWP, of the best rule and of the plain cut-off."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats
from nashfair.config.description import Grid
from nashfair.measures.sums import Ledger, Tally, parties_gains
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.capacity import uses
from nashfair.rules.screen import Screen
from nashfair.rules.settings import Settings
from nashfair.study.splits import Split
from nashfair.study.trials import Point, Splits, Trial

#: The shares of the training rows that the plain cut-offs grant.
_RATES = np.linspace(0.04, 1, 25).round(2)
_SETTINGS = ["method", "sweep", "strength", "institution_weight", "training_rate"]


def frontier_table(splits: Splits, trials: Sequence[Trial], grid: Grid) -> pd.DataFrame:
    """A row for each point of a sweep, for each cut-off, and for each method."""
    settings = trials[0].settings
    described, points = zip(*_points(settings, grid), strict=True)
    rows = {str(k): each for k, each in enumerate(described)}
    decided, tallies = splits.sweep(dict(zip(rows, points, strict=True))), []
    rows |= {
        f"rate {r}": {"method": "cutoff", "sweep": "cutoff", "training_rate": r} for r in _RATES
    }
    for (split, granted), trial in zip(decided, trials, strict=True):
        ledger = Ledger(split.sample, trial.granted[split.baseline])
        tallies.append(ledger.tally(granted | dict(_cutoffs(split, settings))))
    swept = pd.DataFrame(rows.values(), list(rows), _SETTINGS)
    swept = swept.join(_overview(tallies, splits.small_group), how="inner")
    methods = _overview([trial.tally for trial in trials], splits.small_group).reset_index()
    best, gains = swept[swept["sweep"] == "limits"], parties_gains(methods.columns)
    for party, pair in (("subject", gains), ("institution", gains[::-1])):
        curve, own = best[pair].to_numpy(), methods[pair].to_numpy()
        methods[f"left_for_{party}"] = [left_on_the_table(curve, *point) for point in own]
    return pd.concat([swept, methods], ignore_index=True)


def _points(settings: Settings, grid: Grid) -> Iterator[tuple[dict[str, Any], Point]]:
    """NWP's grid, then the best rule from all weight on people to all on the institution.

    `profit_share` would cut that curve short, so it is left out.
    """
    for strength, weight in product(grid.strengths, grid.institution_weights):
        nash = replace(settings.nash.adjustable(), strength=strength, institution_weight=weight)
        row = {"method": "nwp", "sweep": "nwp", "strength": strength, "institution_weight": weight}
        yield row, Point("nwp", replace(settings, nash=nash))
    kept = {"limits": settings.limits.without("profit_share")}
    if settings.limits.on_groups:
        kept["capacities"] = kept["limits"].without(*(k.key for k in kept["limits"] if k.on_groups))
    for (name, limits), weight in product(kept.items(), sorted({0, *grid.institution_weights})):
        objective = replace(settings.objective, institution_weight=weight)
        row = {"method": "nwp_optimal", "sweep": name, "institution_weight": weight}
        yield row, Point("nwp_optimal", replace(settings, objective=objective, limits=limits))


def _overview(tallies: Sequence[Tally], least: float) -> pd.DataFrame:
    """Over all splits, with the range of the largest gap in single splits."""
    gaps = pd.concat([tally.overview(least)["gap"] for tally in tallies]).groupby(level=0)
    return Tally.pooled(tallies).overview(least).assign(gap_low=gaps.min(), gap_high=gaps.max())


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
    score, tested_score = (k.by_todays_score.oriented for k in (training.applicants, split.testing))
    capacities = uses(training, split.settled(settings).limits)
    if (weight := training.sample_weight) is None:
        bars = np.quantile(score, 1 - _RATES, method="higher")
    else:
        bars = np.quantile(score, 1 - _RATES, method="inverted_cdf", weights=weight)
    plain = BaselineRule(screen=Screen(settings.limits.max_risk))
    passes, tested = plain.passes(training.applicants), plain.passes(split.testing)
    for rate, lowest in zip(_RATES, bars, strict=True):
        if all(use @ (passes & (score >= lowest)) <= room for use, room in capacities):
            yield f"rate {rate}", tested & (tested_score >= lowest)
