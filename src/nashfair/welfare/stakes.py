"""What each party stands to gain or lose by a decision."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from nashfair.arrays import Floats, Rows, divide, take


class Cells(NamedTuple):
    """A value for each decision d and outcome y, in the order dy = 11, 10, 01, 00."""

    granted_good: Floats
    granted_bad: Floats
    refused_good: Floats
    refused_bad: Floats

    def take(self, rows: Rows) -> "Cells":
        return Cells(*(take(cell, rows) for cell in self))


class Gains(NamedTuple):
    """What granting adds over refusing: `up` if the outcome is good, `down` if it is bad."""

    up: Floats
    down: Floats

    def expected(self, p: Floats) -> Floats:
        return p * self.up + (1 - p) * self.down

    def break_even(self) -> Floats:
        """The p above which granting pays; NaN unless up > 0 > down."""
        return np.where((self.up > 0) & (self.down < 0), self.reluctance(), np.nan)

    def reluctance(self) -> Floats:
        """The break-even, extended to 0 if granting never hurts and to 1 if it never helps."""
        loss = np.maximum(-self.down, 0)
        return divide(loss, loss + np.maximum(self.up, 0), empty=0.5)


class Stakes(Protocol):
    """The utilities U of subjects and V of the institution, and K, the subjects who share V."""

    @property
    def subject(self) -> Cells: ...
    @property
    def institution(self) -> Cells: ...
    @property
    def shared_by(self) -> float: ...
    @property
    def subject_gains(self) -> Gains: ...
    @property
    def institution_gains(self) -> Gains: ...
    def take(self, rows: Rows) -> "Stakes": ...


@dataclass(frozen=True, eq=False)
class GivenStakes:
    subject: Cells
    institution: Cells
    shared_by: float

    @cached_property
    def subject_gains(self) -> Gains:
        return self._gains(self.subject)

    @cached_property
    def institution_gains(self) -> Gains:
        return self._gains(self.institution)

    def take(self, rows: Rows) -> "GivenStakes":
        return GivenStakes(self.subject.take(rows), self.institution.take(rows), self.shared_by)

    def _gains(self, utility: Cells) -> Gains:
        """One party's gains in log utility."""
        return Gains(
            self._log_ratio(utility.granted_good, utility.refused_good),
            self._log_ratio(utility.granted_bad, utility.refused_bad),
        )

    def _log_ratio(self, new: Floats, old: Floats) -> Floats:
        return np.log(new / old)


@dataclass(frozen=True, eq=False)
class RoughStakes(GivenStakes):
    """Stakes whose gains take no logarithm: too low where `below`, and too high elsewhere.

    `below` is one truth value, or 1.0 or 0.0 for each case. A gain that is too low can be −∞.
    """

    below: Floats | bool

    @classmethod
    def of(cls, stakes: Stakes, below: Floats | bool) -> "RoughStakes":
        return cls(stakes.subject, stakes.institution, stakes.shared_by, below)

    def _log_ratio(self, new: Floats, old: Floats) -> Floats:
        """1 − 1/x ≤ ln x ≤ x − 1 for x = new / old: the first where `below`, else the last."""
        rise = new - old
        if isinstance(self.below, bool):
            return rise / (new if self.below else old)
        return rise / (old + self.below * rise)
