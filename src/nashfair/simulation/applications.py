"""One epoch's requests for loans, as a policy sees them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

from nashfair.arrays import Floats, Ints
from nashfair.rules.batch import Batch
from nashfair.simulation.world import Scenario
from nashfair.welfare import weights
from nashfair.welfare.lending import LoanStakes

#: The share of its capital that a bank always keeps, so that its log utility stays finite.
RESERVE = 1e-9
_ARRAYS = "margin distance amount income weight capital mean_weight institution_weight".split()
_ARRAYS += ["mean_first_income"]


@dataclass(frozen=True, eq=False)
class Applications:
    """Probabilities and stakes are costly, so they are worked out only for those who need them."""

    #: One value a replicate and person. `distance` is artanh ε.
    margin: Floats
    distance: Floats
    amount: Floats
    income: Floats
    weight: Floats
    #: One value a person.
    group: Ints
    #: One value a replicate.
    capital: Floats
    mean_weight: Floats
    institution_weight: Floats
    mean_first_income: Floats
    #: The same for all. The first epoch is 1.
    epoch: int
    scenario: Scenario
    borrowers: int

    @cached_property
    def probability(self) -> Floats:
        return ndtr(self.margin / self.scenario.outcome_noise)

    @cached_property
    def epsilon(self) -> Floats:
        return np.tanh(self.distance)

    @cached_property
    def survivable(self) -> Floats:
        """The largest loan whose default the bank would survive."""
        return (1 - RESERVE) * self.capital / np.maximum(self.scenario.lending.loss, RESERVE)

    @cached_property
    def stakes(self) -> LoanStakes:
        amount = np.minimum(self.amount, self.survivable)
        return self.scenario.lending.stakes(amount, self.income, self.capital, self.borrowers)

    @property
    def leverage(self) -> Floats:
        """Whether more weight means more grants (+1) or fewer (−1) in each replicate."""
        if self.scenario.borrowers_always_keener:
            return np.ones(1)
        subject, institution = self.stakes.subject_gains, self.stakes.institution_gains
        return weights.leverage(subject.reluctance(), institution.reluctance())

    @property
    def batch(self) -> Batch:
        """As one table of cases, for a fitted rule."""
        loans = self.stakes

        def flat(values: Any) -> Any:
            return np.broadcast_to(values, self.amount.shape).ravel()

        income = flat(self.income)
        stakes = loans.terms.each(flat).stakes(
            flat(loans.amount), income, flat(self.capital), self.borrowers
        )
        p, epsilon = flat(self.probability), flat(self.epsilon)
        points = flat(self.distance)[:, None]  # a simulated score has one term
        return Batch(p, epsilon, p, flat(self.group), stakes, income, points=points)

    def take(self, places: Ints) -> "Applications":
        """Those at these places, counted through one replicate after another."""
        replicates = places // self.borrowers

        def taken(values: Floats) -> Any:
            if values.size == 1:
                return values.reshape(())
            return values.take(places if values.shape[-1] > 1 else replicates)

        group = self.group.take(places % self.borrowers)
        scenario = replace(self.scenario, lending=self.scenario.lending.each(taken))
        arrays = {name: taken(getattr(self, name)) for name in _ARRAYS}
        return replace(self, group=group, scenario=scenario, **arrays)
