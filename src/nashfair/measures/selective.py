"""Whether outcomes are known only for grants, so that error rates can't be measured."""

import numpy as np

from nashfair.arrays import Bools, Floats, Ints

#: Outcomes count as known for the granted alone if refusals have them under this many times
#: as often. A few overrides do not make error rates measurable.
_SELECTIVE_BELOW = 0.1
#: In a table of booked cases, refusals this few in number and in share are such overrides.
_FEW_REFUSALS, _FEW_REFUSALS_SHARE = 20, 0.01
#: They are if the scores end in a cliff: this many times as many lie just inside the cut-off.
_CLIFF = 5
#: With no word of what was decided, blank outcomes are refusals. Under this share they bias little.
_MANY_BLANK = 0.05


def seems_selective(has_outcome: Bools) -> bool:
    return bool((~has_outcome).mean() >= _MANY_BLANK)


def is_selective(
    granted: Bools, has_outcome: Bools, score: Floats | None, count: Ints | None = None
) -> bool:
    """`score` has its better side up, and is None unless the decisions are those of a cut-off."""
    if granted.all() or not granted.any():
        return bool(granted.all())
    count = np.ones(len(granted), dtype=int) if count is None else count
    grants, refusals = count[granted].sum(), count[~granted].sum()
    if score is not None and refusals < min(_FEW_REFUSALS, _FEW_REFUSALS_SHARE * count.sum()):
        inside = score[granted]
        median = np.quantile(inside, 0.5, method="inverted_cdf", weights=count[granted])
        near = inside <= inside.min() + (median - inside.min()) / 10
        if count[granted][near].sum() > _CLIFF * refusals:
            return True
    of_grants, of_refusals = (count[has_outcome & rows].sum() for rows in (granted, ~granted))
    return bool(of_refusals / refusals < _SELECTIVE_BELOW * of_grants / grants)
