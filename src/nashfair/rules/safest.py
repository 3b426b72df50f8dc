"""A safest-first rule: the screen, and then a cut-off on the score. Nothing is left to chance."""

from dataclasses import dataclass
from typing import Any

from nashfair.arrays import Bools, Floats
from nashfair.privacy import between
from nashfair.rules.batch import Batch
from nashfair.rules.rule import Ranking, reasons

#: Scores are compared to so many decimals, so that 1 − 0.091 is not a hair under 0.909.
DECIMALS = 12
_REASONS = ("refused: its score is below the cut-off", "approved: its score reaches the cut-off")


@dataclass(frozen=True, eq=False, kw_only=True)
class SafestFirstRule(Ranking):
    @property
    def safest_first(self) -> bool:
        return True

    def score(self, batch: Batch) -> Floats:
        """Higher is safer."""
        raise NotImplementedError

    def cutoff(self, batch: Batch) -> Floats:
        """The lowest score that is approved, for each case or for all."""
        raise NotImplementedError

    def merit(self, batch: Batch) -> Floats:
        return self.score(batch) - self.cutoff(batch)

    def chance_without_bar(self, batch: Batch) -> Floats:
        return 1.0 * (self.merit(batch) >= 0)

    def _decided(self, batch: Batch, granted: Bools) -> dict[str, Any]:
        return {"grant_chance": self.chance(batch), "reason": reasons(_REASONS, granted)}


def just_past(lowest: float | None, following: float | None) -> float:
    """A cut-off between the `lowest` score that is approved and the next. Either may be lacking.

    >>> just_past(0.9132, 0.9127), just_past(None, 640), just_past(0.5, None)
    (0.913, 640.3, 0.4998)
    """
    known = lowest if following is None else following
    assert known is not None
    room = max(abs(known), 1e-3) / 1000
    low = known - room if following is None else following
    high = known + room if lowest is None else lowest
    return cutoff if low < (cutoff := between(low, high)) <= high else high
