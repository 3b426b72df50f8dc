"""How far apart the groups' rates are, and whether a method got them closer at others' cost."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, divide
from nashfair.cases.labels import EVERYONE
from nashfair.rules.methods import METHODS

#: The four-fifths rule.
LEAST_IMPACT_RATIO = 0.8
#: A method is said to approach parity if it closes this share of the baseline's gap.
_CLOSER = 0.25
#: It grants nearly everyone if it refuses under this share, and under half the baseline's.
_FEW = 0.1


class Resampled(NamedTuple):
    """A metric by resample, the sample itself first: as it is, and for each end of its interval."""

    value: Floats
    low: Floats
    high: Floats


def impact_ratios(rate: Floats, judged: Bools) -> Floats:
    """Groups run along the first axis. First the lowest of the `judged`, then each group's."""
    ratios = divide(rate, np.fmax.reduce(rate[judged], initial=np.nan))
    lowest = (
        np.fmin.reduce(ratios[judged], initial=np.nan) if judged.sum() > 1 else ratios[0] * np.nan
    )
    return np.concatenate([lowest[None], ratios])


def impact_draws(rate: Resampled, judged: Bools) -> Resampled:
    """Each end sets a group's rate at one extreme against the highest at the other."""
    ends = []
    for own, other in ((rate.low, rate.high), (rate.high, rate.low)):
        highest = np.fmax.reduce(other[judged], initial=np.nan)
        ratios = np.where(other == highest, 1, divide(own, highest))
        ratios[judged] = np.minimum(ratios[judged], 1)
        ends.append(np.concatenate([np.fmin.reduce(ratios[judged], initial=np.nan)[None], ratios]))
    value = impact_ratios(rate.value, judged)
    return Resampled(value, *(end + 0 * value for end in ends))


def gap_draws(rate: Resampled, judged: Bools) -> Resampled:
    """The highest of the `judged` groups' rates less the lowest, as one row for everyone."""
    value, low, high = (each[judged] if judged.sum() > 1 else each * np.nan for each in rate)
    gaps = (np.ptp(value, 0), np.maximum(low.max(0) - high.min(0), 0), high.max(0) - low.min(0))
    return Resampled(*(gap[None] for gap in gaps))


def levelling(
    intervals: pd.DataFrame, gaps: Mapping[str, float], small: list[str]
) -> Iterator[tuple[str, str]]:
    """Each method that nears parity in a way that helps no one, with a sentence on how."""
    rates = intervals[intervals["metric"] == "selection_rate"].set_index(["method", "group"])
    ratios = intervals[(intervals["metric"] == "impact_ratio") & (intervals["group"] == EVERYONE)]
    shortfall = 1 - ratios.set_index("method")["estimate"]
    baseline, *methods = shortfall.index
    before = rates["estimate"][baseline]
    judged = before.drop([EVERYONE, *small])
    for method in methods if len(judged) > 1 else ():
        closer = [
            f"narrows {what} from {100 * each[baseline]:.0f} to {100 * each[method]:.0f} points"
            for what, each in (("the impact ratio's shortfall", shortfall), ("the error gap", gaps))
            if each[method] < (1 - _CLOSER) * each[baseline]
        ]
        if closer and (
            how := _unhelpful(rates.xs(method), before, judged.idxmax(), judged.idxmin())
        ):
            yield method, f"{METHODS[method].look.label} {closer[0]} by {how}."


def _unhelpful(own: Any, before: Any, top: object, bottom: object) -> str | None:
    """`own` has a method's grant rates by group, and `before` the baseline's."""
    granted = own["estimate"]
    if 1 - granted[EVERYONE] < min(_FEW, (1 - before[EVERYONE]) / 2):
        return (
            f"granting nearly everyone: {granted[EVERYONE]:.1%} of cases, against the baseline's "
            f"{before[EVERYONE]:.1%}"
        )
    if own["change_high"][top] < 0 and -own["change"][top] > own["change"][bottom]:
        return (
            f"levelling down: the grant rate of {top} falls from {before[top]:.1%} to "
            f"{granted[top]:.1%}, while that of {bottom} goes from {before[bottom]:.1%} to "
            f"{granted[bottom]:.1%}"
        )
    return None
