"""Scores that are a sum of points: b + Σ T_j(x_j), with a term for each input column."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from nashfair.arrays import Floats
from nashfair.scores.scale import expit

#: Parts are added to so many decimals, so that a sum that equals the cut-off still does.
DECIMALS = 9


class Additive:
    """A model whose terms can be told apart. Each is centred on the training rows."""

    @property
    def names(self) -> tuple[str, ...]:
        """The inputs, in the order of the columns of `points`."""
        raise NotImplementedError

    def points(self, inputs: pd.DataFrame) -> Floats:
        """A row for each case, and a column for each input."""
        raise NotImplementedError

    def score(self, points: Floats) -> Floats:
        raise NotImplementedError

    def without(self, names: Collection[str]) -> Self:
        """The model that gives every case the mean points for these inputs, and reads none."""
        raise NotImplementedError

    def __call__(self, inputs: pd.DataFrame) -> Floats:
        return self.score(self.points(inputs))


@dataclass(frozen=True, eq=False)
class GivenParts(Additive):
    """The user's own model, as columns that add up to its log odds."""

    #: Each column's mean on the training rows, and the mean log odds.
    means: dict[str, float]
    intercept: float
    #: Whether the score, and so its cut-off, is the probability and not the log odds.
    as_probability: bool

    @classmethod
    def fit(
        cls, parts: pd.DataFrame, weight: Floats | None = None, *, as_probability: bool
    ) -> Self:
        means = {
            str(name): float(np.average(column, weights=weight)) for name, column in parts.items()
        }
        return cls(means, sum(means.values()), as_probability)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.means)

    def points(self, inputs: pd.DataFrame) -> Floats:
        return inputs[list(self.means)].to_numpy(float) - np.array(list(self.means.values()))

    def score(self, points: Floats) -> Floats:
        log_odds = (points.sum(axis=1) + self.intercept).round(DECIMALS)
        return expit(log_odds) if self.as_probability else log_odds

    def without(self, names: Collection[str]) -> Self:
        return replace(self, means={k: mean for k, mean in self.means.items() if k not in names})
