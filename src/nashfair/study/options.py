"""The study again with one limit at a neighbouring value, for each limit that is set."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from nashfair.report.findings import Option, Result
from nashfair.rules.limits import AmountPerCase, ConflictError, Limit, Limits, Switch
from nashfair.rules.methods import BASELINES, METHODS
from nashfair.rules.settings import Settings
from nashfair.study.splits import Split
from nashfair.study.summary import Judgement, judge
from nashfair.study.swaps import exposes
from nashfair.study.trials import Splits, Trial, try_methods

_NEIGHBOURS = 4
#: The step between the values of a limit that is a least share, such as the impact ratio.
_FLOOR_STEP = 0.05

#: On one split: the trial under each neighbouring limit, or why there is none.
Tried = dict[Limit, Trial | str]


def neighbours(limit: Limit) -> list[Limit]:
    """The nearest valid values, in round steps. A yes or no has only its opposite.

    >>> for limit in Limits(grant_rate=0.3, amount_per_case=2400, profit_share=0.95):
    ...     print([each.value for each in neighbours(limit)])
    [0.2, 0.25, 0.35, 0.4]
    [1400.0, 1900.0, 2900.0, 3400.0]
    [0.8, 0.85, 0.9, 1.0]
    >>> [each.value for limit in Limits(grant_rate=0.8321) for each in neighbours(limit)]
    [0.73, 0.78, 0.88, 0.93]
    """
    if isinstance(limit, Switch):
        return [type(limit)(not limit.value)]
    most = math.inf if isinstance(limit, AmountPerCase) else 1
    room = min(limit.value / 4 or 0.01, max((most - limit.value) / 2, _FLOOR_STEP))
    step = _FLOOR_STEP if limit.is_floor else _round_step(room)
    middle = float(f"{limit.value:.2g}")  # a limit that is as today has more digits
    nearest = (sign * k for k in range(1, _NEIGHBOURS + 1) for sign in (-1, 1))
    values = [value for k in nearest if 0 < (value := round(middle + k * step, 12)) <= most]
    return [type(limit)(value) for value in sorted(values[:_NEIGHBOURS])]


def _round_step(most: float) -> float:
    unit = 10 ** math.floor(math.log10(most))
    return max(k * unit for k in (1, 2, 5) if k == 1 or k * unit <= most)


def try_options(split: Split, method: str, settings: Settings, seed: int) -> Tried:
    """Today's rule keeps the study's own budget, so that every choice is compared with it."""
    names, tried = [method] * (method not in BASELINES), Tried()
    same_today = replace(settings, todays_limits=settings.todays_limits or settings.limits)
    for limit in (
        each for own in METHODS[method].priced(settings.limits) for each in neighbours(own)
    ):
        as_today = tuple(key for key in settings.as_today if key != limit.key)
        varied = replace(same_today, limits=_with(settings.limits, limit), as_today=as_today)
        if method in BASELINES and split.named(method) == split.baseline:  # it is the rule too
            varied = replace(varied, todays_limits=None)
        try:
            trial = try_methods(split, names, varied, seed)
        except ConflictError as error:
            tried[limit] = str(error)
        else:
            tried[limit] = trial if {*names} <= {*trial.rules} else trial.shortfalls[method]
    return tried


def judge_options(
    splits: Splits, trials: Sequence[Trial], judgement: Judgement, tried: Sequence[Tried]
) -> tuple[pd.DataFrame, list[Option]]:
    """options.csv, and the same for the page."""
    rows, found = [], []
    for own in METHODS[judgement.method].priced(trials[0].settings.limits):
        for limit in sorted([own, *neighbours(own)], key=lambda each: each.value):
            row: dict[Any, Any] = {"limit": limit.key, "value": limit.value, "own": limit == own}
            result = None
            each = trials if limit == own else [split[limit] for split in tried]
            if conflicts := [trial for trial in each if isinstance(trial, str)]:
                row["conflict"] = conflicts[0]
            else:
                fitted = [trial for trial in each if isinstance(trial, Trial)]
                judged = judgement if limit == own else judge(splits, fitted, judgement.method)
                row |= judged.summary.loc[judged.method].to_dict()
                result = result_of(splits, fitted, judged)
            rows.append(row)
            found.append(Option(limit, limit == own, result))
    measures = judgement.summary.columns.drop("best")
    return pd.DataFrame(rows, columns=["limit", "value", "own", *measures, "conflict"]), found


def result_of(splits: Splits, trials: Sequence[Trial], judgement: Judgement) -> Result:
    return Result(
        trials[0].settings.limits,
        trials[0].settings.as_today,
        judgement.verdict,
        judgement.intervals,
        judgement.measured,
        judgement.statuses,
        exposes(splits, trials, judgement.method),
        bool(judgement.figures["uses_group"][judgement.method]),
        judgement.ranks,
        judgement.doubt,
        [each.statuses[each.method] for each in judgement.ends],
    )


def _with(limits: Limits, limit: Limit) -> Limits:
    change: dict[str, Any] = {limit.key: limit.value}
    return replace(limits, **change)
