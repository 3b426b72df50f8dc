"""The score that each case needed: from its rule's formula if there is one, or else by search."""

from dataclasses import replace

import numpy as np

from nashfair.arrays import Bools, Floats, blocks
from nashfair.rules.batch import Batch
from nashfair.rules.rule import Rule
from nashfair.scores.scale import Scale

#: Scores are tried to so many digits, so that a cut-off of 0.85 is found as just that.
_DIGITS = 9
#: Enough to narrow the widest search, of 2 × 10^_DIGITS scores, to one.
_HALVINGS = 32
#: Fewer digits than a CSV file is given.
_PRINTED = 11


def score_for(probability: Floats, scale: Scale) -> Floats:
    """Rounded toward the better side, so that the score is enough as it is printed."""
    sign, score = 1 if scale.higher_is == "better" else -1, scale.score_at(probability)
    unit = 10 ** (np.ceil(np.log10(np.abs(score).clip(1e-9))) - _PRINTED)
    return sign * np.ceil(sign * score / unit) * unit


def searched(rule: Rule, batch: Batch, scale: Scale, seen: Floats) -> tuple[Floats, Floats]:
    """The worst score at which each case is granted for certain, and its probability.

    A margin or a rank is tried over the `seen` scores' range and as far again to each side. Both
    values are NaN if no score is enough. If any is, the probability is 0 and the score NaN.
    """
    width = np.ptp(seen) or 1
    ends = np.array([0, 1] if scale.kind == "probability" else [seen[0] - width, seen[-1] + width])
    decimals = _DIGITS - int(np.ceil(np.log10(np.abs(ends).max())))
    sign = 1 if scale.higher_is == "better" else -1
    worst, best = np.sort(sign * ends.round(decimals))

    def certain(part: Batch, level: Floats) -> Bools:
        return rule.chance(replace(part, **scale.read(sign * level)._asdict())) >= 1

    found = np.empty(len(batch))
    for rows in blocks(len(batch)):
        # Starting from the case's own score keeps the answer on the side of its decision.
        own = sign * scale.turned((part := batch.take(rows)).turned)
        granted, low, high = rule.chance(part) >= 1, np.minimum(own, worst), np.maximum(own, best)
        never, always = ~granted & ~certain(part, high), granted & certain(part, low)
        low, high = np.where(granted, low, own), np.where(granted, own, high)
        for _ in range(_HALVINGS):
            middle = ((low + high) / 2).round(decimals).clip(low, high)
            enough = certain(part, middle)
            low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        found[rows] = np.select([never, always], [np.nan, -np.inf], high)

    score = np.where(np.isfinite(found), sign * found, np.nan)
    return score, np.where(found == -np.inf, 0, scale.probability(scale.turned(score)))
