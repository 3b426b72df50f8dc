"""What is assumed of refused cases, whose outcomes are not known.

Their odds of a bad outcome are k times what a score that was fitted on the others gives them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from nashfair.errors import InputError


@dataclass(frozen=True)
class RefusedRisk:
    """The range of k."""

    low: float = 1
    high: float = 4

    @classmethod
    def of(cls, given: float | Sequence[float]) -> "RefusedRisk":
        ends = list(given) if isinstance(given, Sequence) else [given, given]
        if len(ends) != 2 or min(ends) <= 0:
            raise InputError(
                f"`refused_risk` must be a number above 0, or the lowest and the highest of a "
                f"range, not {given if len(set(ends)) == 1 else ends}. It multiplies the odds of a "
                "bad outcome: 1 trusts the score, and [1, 4] is usual."
            )
        if ends[0] > ends[1]:
            raise InputError(
                f"`refused_risk` has its highest value first. Write [{ends[1]:g}, {ends[0]:g}]."
            )
        return cls(*ends)

    def __str__(self) -> str:
        return " to ".join(f"{k:g}" for k in self.ends or [self.low])

    @property
    def middle(self) -> float:
        return math.sqrt(self.low * self.high)

    @property
    def ends(self) -> tuple[float, ...]:
        """None if the range is one number."""
        return (self.low, self.high) if self.low < self.high else ()
