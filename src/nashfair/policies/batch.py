"""The cases that a policy is fitted on or decides."""

from dataclasses import dataclass

from nashfair.arrays import Floats, Ints, Rows
from nashfair.welfare.stakes import Stakes


@dataclass(frozen=True, eq=False)
class Batch:
    probability: Floats
    epsilon: Floats
    #: Groups are numbered from 0.
    group: Ints
    stakes: Stakes
    standing: Floats | None = None

    def __len__(self) -> int:
        return len(self.probability)

    def take(self, rows: Rows) -> "Batch":
        return Batch(
            self.probability[rows],
            self.epsilon[rows],
            self.group[rows],
            self.stakes.take(rows),
            None if self.standing is None else self.standing[rows],
        )
