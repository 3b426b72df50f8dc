"""What the training rows were like, to tell when new cases are not like them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.errors import counted
from nashfair.messages import Message, warning
from nashfair.privacy import FEWEST_ROWS

#: Shares that differ by this much, beyond what chance explains, are far apart.
_FAR_SCORES, _FAR_RATE = 0.15, 0.05


@dataclass(frozen=True, eq=False)
class Seen:
    rows: int
    grant_rate: float
    #: The scores' low end, deciles and high end, with the share of rows at or below each.
    scores: Floats
    shares: Floats

    @classmethod
    def of(cls, score: Floats, chance: Floats) -> "Seen":
        # The means of a few neighbours, since a quantile is one row's score.
        few = min(FEWEST_ROWS, len(score))
        first = (np.linspace(0, 1, 11) * (len(score) - few)).round().astype(int)
        runs = np.sort(score)[first[:, None] + np.arange(few)]
        levels = runs[:, 0] + (runs - runs[:, :1]).mean(axis=1)
        return cls(len(score), float(chance.mean()), levels, _at_or_below(score, levels))

    def warnings(self, score: Floats, granted: Bools) -> Iterator[Message]:
        (low, high), middle = self.scores[[0, -1]], self.scores[5]
        noise = np.sqrt(1 / len(score) + 1 / self.rows)
        if (outside := (np.abs(score - (low + high) / 2) > high - low).sum()) > 0:
            yield warning(
                f"The score of {counted(int(outside), 'case')} is far outside the training rows' "
                f"range, {low:.4g} to {high:.4g}. Check the units."
            )
        elif (
            np.abs(_at_or_below(score, self.scores) - self.shares).max() > _FAR_SCORES + 1.4 * noise
        ):
            yield warning(
                f"These scores are far from the training rows': their median is "
                f"{np.median(score):.4g}, against {middle:.4g}. Check the units, or fit anew."
            )
        spread = np.sqrt(max(self.grant_rate * (1 - self.grant_rate), 1 / len(score)))
        if abs(granted.mean() - self.grant_rate) > _FAR_RATE + 3 * spread * noise:
            yield warning(
                f"The rule grants {granted.mean():.1%} of these cases, and {self.grant_rate:.1%} "
                "of the training rows, so what the study found may not hold here."
            )


def _at_or_below(score: Floats, levels: Floats) -> Floats:
    return np.array([(score <= level).mean() for level in levels])
