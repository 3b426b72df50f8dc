"""The policies that a simulated bank can follow, and its budget."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.policies.hardt import HardtRule
from nashfair.policies.pleiss import PleissRule
from nashfair.simulation.applications import Applications
from nashfair.welfare import modulation
from nashfair.welfare.settings import NashSettings


@dataclass(frozen=True)
class Lender:
    """A rule, and the settings that give w_inst in Eq. 2 and, for NWP, everything else.

    `baseline` follows the classifier, and `borrower` grants whenever the borrower expects to gain.
    """

    rule: Literal["nwp", "baseline", "borrower"] | PleissRule | HardtRule
    settings: NashSettings

    @property
    def randomised(self) -> bool:
        return not isinstance(self.rule, str)

    def approve(self, asked: Applications, group: Ints, lottery: Floats) -> Bools:
        """`lottery` is a uniform draw for each request, which only the randomised rules use."""
        if not isinstance(self.rule, str):
            return self.rule.decide(asked.probability, asked.epsilon, group, lottery)
        if self.rule == "borrower":
            return asked.stakes.subject_gains.expected(asked.probability) >= 0
        approved = asked.distance >= 0
        if self.rule == "nwp":
            reach = modulation.reach(self.settings.goal_strength)
            close = np.flatnonzero(np.abs(asked.distance) <= reach)
            approved.put(close, self._appraise(asked.take(close)).granted)
        return approved

    def serve(self, asked: Applications, approved: Bools, budget: Floats, tie: Floats) -> Bools:
        """The approvals that the budget allows. A request that it could never cover is refused."""
        granted = approved & (asked.amount <= np.minimum(budget, asked.survivable))
        wanted = asked.amount * granted
        if (short := np.flatnonzero(wanted.sum(axis=-1) > budget[:, 0])).size:
            queue = asked.take(short[:, None] * asked.borrowers + np.arange(asked.borrowers))
            granted[short] &= fitting(
                wanted[short], self._priority(queue), tie[short], budget[short]
            )
        return granted

    def _priority(self, asked: Applications) -> Floats:
        if self.rule == "nwp":
            return self._appraise(asked).u_decision / asked.amount
        return asked.probability

    def _appraise(self, asked: Applications) -> modulation.Appraisal:
        return modulation.appraise(
            asked.probability,
            asked.epsilon,
            asked.stakes,
            modulation.weight_in_use(asked.weight, asked.mean_weight, self.settings),
            asked.institution_weight,
            self.settings,
        )


def fitting(amount: Floats, priority: Floats, tie: Floats, budget: Floats) -> Bools:
    """Which amounts are served, by falling priority, before one does not fit the budget.

    Equal priorities go by `tie`, a random draw, since position would favour the first group.
    """
    order = np.lexsort((tie, -priority))
    fits = np.empty(amount.shape, dtype=bool)
    spent = np.take_along_axis(amount, order, axis=-1).cumsum(axis=-1)
    np.put_along_axis(fits, order, spent <= budget, axis=-1)
    return fits
