"""The cases that a rule is fitted on or decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nashfair.arrays import Bools, Floats, Ints, Rows
from nashfair.errors import InputError
from nashfair.welfare.stakes import Cells, GivenStakes, Stakes

_INDIFFERENT = Cells(*np.ones(4))
NO_STAKES: Stakes = GivenStakes(_INDIFFERENT, _INDIFFERENT, 1)


@dataclass(frozen=True, eq=False)
class Batch:
    #: The three parts of `Scores`.
    probability: Floats
    epsilon: Floats
    turned: Floats
    #: Groups are numbered from 0.
    group: Ints
    stakes: Stakes = NO_STAKES
    standing: Floats | None = None

    def __len__(self) -> int:
        return len(self.probability)

    def take(self, rows: Rows) -> "Batch":
        arrays = (self.probability, self.epsilon, self.turned)
        p, epsilon, turned = (values[rows] for values in arrays)
        standing = None if self.standing is None else self.standing[rows]
        return Batch(p, epsilon, turned, self.group[rows], self.stakes.take(rows), standing)


@dataclass(frozen=True, eq=False)
class Training:
    """All that a method may see when it fits its rule."""

    #: Every training row; which of them have an outcome; and which of those have the good one.
    applicants: Batch
    labelled: Bools
    good: Bools
    groups: Sequence[object]
    #: p_c, at which the baseline turns from refusing to granting.
    boundary: float
    #: Whether outcomes are known only where the baseline grants.
    selective: bool = False

    @cached_property
    def batch(self) -> Batch:
        """The rows that have an outcome."""
        return self.applicants if self.labelled.all() else self.applicants.take(self.labelled)

    def require_error_rates(self) -> None:
        if self.selective:
            raise InputError(
                "It equalises error rates, which can't be measured when outcomes are known only "
                "for granted cases."
            )
