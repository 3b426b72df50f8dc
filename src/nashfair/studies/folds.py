"""One split of a study, scored and valued: all that fitting and measuring a method needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from nashfair.arrays import Bools
from nashfair.policies.batch import Batch
from nashfair.scores.scale import Scores
from nashfair.studies.cases import Cases
from nashfair.studies.valuation import Valuation

#: Outcomes count as known for the granted alone if refusals have them under this many times
#: as often. A few overrides do not make error rates measurable.
_SELECTIVE_BELOW = 0.1
#: In a table of booked cases, refusals this few in number and in share are such overrides.
_FEW_REFUSALS, _FEW_REFUSALS_SHARE = 20, 0.01


class ScoredSplit(NamedTuple):
    number: int
    test: Bools
    #: Of all rows, from a classifier that saw only the others.
    scores: Scores


@dataclass(frozen=True, eq=False)
class Fold:
    cases: Cases
    valuation: Valuation
    split: ScoredSplit

    @cached_property
    def train(self) -> Bools:
        """The rows that methods are fitted on."""
        return ~self.split.test & self.cases.labelled

    @cached_property
    def batch(self) -> Batch:
        """All rows."""
        p, epsilon, _ = self.split.scores
        stakes = self.valuation.stakes(self.valuation.bank(self.train))
        return Batch(p, epsilon, self.cases.groups.codes, stakes, self.valuation.standing)

    @cached_property
    def training(self) -> Batch:
        return self.batch.take(self.train)

    @cached_property
    def testing(self) -> Batch:
        return self.batch.take(self.split.test)

    @cached_property
    def selective(self) -> bool:
        """Whether outcomes are known only where the user's own rule granted."""
        if self.cases.columns.score is None:
            return False
        train = ~self.split.test
        granted, labelled = self.split.scores.epsilon[train] >= 0, self.cases.labelled[train]
        if (~granted).sum() < min(_FEW_REFUSALS, _FEW_REFUSALS_SHARE * len(granted)):
            return True
        if not granted.any():
            return False
        return bool(labelled[~granted].mean() < _SELECTIVE_BELOW * labelled[granted].mean())
