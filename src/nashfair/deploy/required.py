"""The score that each case needed: from its rule's formula if there is one, or else by search."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.rules.batch import Batch
from nashfair.rules.rule import Rule
from nashfair.scores.scale import Scale

#: Scores are tried to so many digits, so that a cut-off of 0.85 is found as just that.
_DIGITS = 9
#: Enough to narrow the widest search, of 2 × 10^_DIGITS scores, to one.
_HALVINGS = 32
#: Where the score sets the stakes too, a better one can hurt, so the way is first walked in steps.
_STEPS = 32
#: Fewer digits than a CSV file is given.
_PRINTED = 11


def score_for(probability: Floats, scale: Scale) -> Floats:
    """Rounded toward the better side, so that the score is enough as it is printed."""
    sign, score = 1 if scale.higher_is == "better" else -1, scale.score_at(probability)
    unit = 10 ** (np.ceil(np.log10(np.abs(score).clip(1e-9))) - _PRINTED)
    return sign * np.ceil(sign * score / unit) * unit


def searched(
    rule: Rule, batch: Batch, scale: Scale, seen: Floats, priced: Callable[[Floats], Batch] | None
) -> tuple[Floats, Floats]:
    """The score nearest its own at which each case turns to being certain of a grant, and its p.

    If the stakes depend on the score, `priced` gives the batch with the stakes of other scores.
    A margin or a rank is tried over the `seen` scores' range and as far again to each side. Both
    values are NaN if no score is enough. If any is, the probability is 0 and the score NaN.
    """
    width = np.ptp(seen) or 1
    ends = np.array([0, 1] if scale.kind == "probability" else [seen[0] - width, seen[-1] + width])
    decimals = _DIGITS - int(np.ceil(np.log10(np.abs(ends).max())))
    sign = 1 if scale.higher_is == "better" else -1
    worst, best = np.sort(sign * ends.round(decimals))

    @np.errstate(all="ignore")  # stakes that are undefined at a score give no grant
    def certain(level: Floats) -> Bools:
        cases = priced(sign * level) if priced else batch
        return rule.chance(replace(cases, **scale.read(sign * level)._asdict())) >= 1

    # Starting from the case's own score keeps the answer on the side of its decision.
    own, granted = sign * scale.oriented(batch.oriented), rule.chance(batch) >= 1
    end = np.where(granted, np.minimum(own, worst), np.maximum(own, best))
    near, far, turns = own, own, np.zeros(len(batch), dtype=bool)
    for share in np.linspace(0, 1, 1 + (_STEPS if priced else 1))[1:]:
        level = (own + share * (end - own)).round(decimals)
        near, far = np.where(turns, near, far), np.where(turns, far, level)
        turns |= certain(level) != granted
    low, high = np.where(granted, far, near), np.where(granted, near, far)
    for _ in range(_HALVINGS):
        middle = ((low + high) / 2).round(decimals).clip(low, high)
        enough = certain(middle)
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)

    score = np.where(turns, sign * high, np.nan)
    return score, np.where(granted & ~turns, 0, scale.probability(scale.oriented(score)))
