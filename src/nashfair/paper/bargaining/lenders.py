"""The lenders that set a rate: by a plan, or one for all."""

from dataclasses import dataclass, replace

import numpy as np

from nashfair.arrays import Floats
from nashfair.paper.bargaining.induction import Values, solve
from nashfair.paper.bargaining.problem import Problem, Requests
from nashfair.simulation.applications import Applications
from nashfair.simulation.lenders import Lender, Offers
from nashfair.welfare.settings import NashSettings


@dataclass(frozen=True)
class Planner(Lender):
    """Gives each request the answer that is best over the epochs that it can see."""

    problem: Problem
    #: By the number of epochs to come. The planner sees no further than these go.
    values: tuple[Values, ...]
    #: w, the weight of money.
    weight: float = 1

    @classmethod
    def solving(cls, problem: Problem, epochs: int, steps: int) -> "Planner":
        return cls(NashSettings(), problem, solve(problem, epochs, steps))

    def at(self, weight: float) -> "Planner":
        return replace(self, weight=weight)

    def offer(self, asked: Applications, lot: Floats) -> Offers:
        gain, rate = self._best(asked)
        return Offers(gain > 0, rate)

    def merit(self, asked: Applications) -> Floats:
        """The gain in the objective for each unit lent."""
        return self._best(asked)[0] / asked.amount

    def expected(self, margin: Floats, relative_income: Floats) -> Floats:
        """What the whole plan adds to a person's objective, if the budget never binds."""
        tilt, scale = self._tilt(relative_income)
        return scale * self.values[-1](margin, tilt)

    def expected_growth(self, margin: Floats, relative_income: Floats) -> Floats:
        """What it adds to their log income."""
        return self.values[-1].line(margin, self._tilt(relative_income)[0])[0]

    def _best(self, asked: Applications) -> tuple[Floats, Floats]:
        later = self.values[min(asked.scenario.epochs - asked.epoch, len(self.values) - 2)]
        tilt, scale = self._tilt(asked.income / asked.mean_first_income)
        requests = Requests(*map(np.ravel, (asked.margin, tilt, asked.amount / asked.income)))
        gain, rate = self.problem.best_offer(requests, later)
        return scale * gain.reshape(tilt.shape), rate.reshape(tilt.shape)

    def _tilt(self, relative_income: Floats) -> tuple[Floats, Floats]:
        """The tilt, and the factor from a value to the objective."""
        money = self.weight * relative_income
        scale = 1 - self.weight + money
        return money / scale, scale


@dataclass(frozen=True)
class FlatLender(Lender):
    """One rate for all whose margin reaches a cut-off."""

    rate: float
    cutoff: float

    def offer(self, asked: Applications, lot: Floats) -> Offers:
        return Offers(asked.distance >= self.cutoff, self.rate)


def lookahead(problem: Problem, epochs: int, steps: int) -> Planner:
    return Planner.solving(replace(problem, rates=(problem.interest,)), epochs, steps)


def most_income(problem: Problem, epochs: int, steps: int) -> Planner:
    return lookahead(replace(problem, for_income=True), epochs, steps)


def bystander(problem: Problem, epochs: int, steps: int) -> Planner:
    """Leaves all lending to a rival, so that its people can expect what the SVM gives them."""
    return Planner.solving(replace(problem, rates=(), rival=True), epochs, steps).at(0)
