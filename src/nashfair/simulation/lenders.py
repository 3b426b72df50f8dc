"""The policies that a simulated bank can follow. The engine knows them only as a `Lender`."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.rules.rule import Rule
from nashfair.scores.rates import Confusion
from nashfair.simulation.applications import Applications
from nashfair.simulation.world import Society, Weights
from nashfair.welfare import modulation, weights
from nashfair.welfare.settings import NashSettings


class Offers(NamedTuple):
    approved: Bools
    #: The interest rate: one for all, or one a request.
    rate: Floats | float


@dataclass(frozen=True)
class Lender:
    """Follows the classifier. Other lenders override what they do differently."""

    #: These give w_inst in Eq. 2 and, for NWP, everything else.
    settings: NashSettings
    draws_lots: ClassVar[bool] = False

    def offer(self, asked: Applications, lot: Floats) -> Offers:
        """`lot` is a uniform draw for each request, if the lender `draws_lots`."""
        return Offers(self.approve(asked, lot), asked.scenario.lending.interest)

    def approve(self, asked: Applications, lot: Floats) -> Bools:
        return asked.distance >= 0

    def merit(self, asked: Applications) -> Floats:
        """The order of service when the budget is short: highest first."""
        return asked.epsilon

    def reweighted(
        self, now: Weights, society: Society, asked: Applications, counts: Confusion
    ) -> Weights:
        """The weights for the next epoch. Those of `now` are still the bare new standings."""
        return now


@dataclass(frozen=True)
class RuleLender(Lender):
    """Follows a rule that was fitted beforehand."""

    rule: Rule
    draws_lots: ClassVar[bool] = True

    def approve(self, asked: Applications, lot: Floats) -> Bools:
        return self.rule.decide(asked.batch, lot.ravel()).reshape(lot.shape)

    def merit(self, asked: Applications) -> Floats:
        return self.rule.merit(asked.batch).reshape(asked.amount.shape)


class NashLender(Lender):
    """Eq. 2 to 4 on each request, and τ after each epoch."""

    def approve(self, asked: Applications, lot: Floats) -> Bools:
        approved = asked.distance >= 0
        reach = modulation.reach(self.settings.goal_strength)
        close = np.flatnonzero((asked.distance >= -reach) & (asked.distance <= reach))
        approved.put(close, self._appraise(asked.take(close)).granted)
        return approved

    def merit(self, asked: Applications) -> Floats:
        u_scaled = self._appraise(asked).u_scaled
        return modulation.merit(asked.epsilon, u_scaled, self.settings.goal_strength)

    def reweighted(
        self, now: Weights, society: Society, asked: Applications, counts: Confusion
    ) -> Weights:
        """f_fairness, then f_welfare on the weights that result."""
        settings, group, boost = self.settings, now.group, now.boost
        if settings.steps_fairness:
            group = weights.f_fairness(group, counts, asked.leverage, settings)
        total = society.spread(group)
        total *= boost
        total *= now.total
        if settings.steps_welfare:
            mean = total.mean(axis=-1, keepdims=True)
            lift = weights.f_welfare(total, mean, settings.welfare_rate)
            total *= lift
            boost = np.multiply(boost, lift, out=lift)
        return Weights(boost, group, total)

    def _appraise(self, asked: Applications) -> modulation.Appraisal:
        return modulation.appraise(
            asked.probability,
            asked.epsilon,
            asked.stakes,
            modulation.weight_in_use(asked.weight, asked.mean_weight, self.settings),
            asked.institution_weight,
            self.settings,
        )
