"""The policies that a simulated bank can follow, and its budget."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.policies.hardt import HardtRule
from nashfair.policies.pleiss import PleissRule
from nashfair.welfare import modulation, weights
from nashfair.welfare.settings import NashSettings
from nashfair.welfare.stakes import Stakes


class Applications(NamedTuple):
    """One epoch's requests."""

    probability: Floats
    epsilon: Floats
    amount: Floats
    stakes: Stakes
    group: Ints
    #: A uniform draw for each request, which only the randomised rules use.
    lottery: Floats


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

    def approve(self, asked: Applications, weight: Floats, income: Floats) -> tuple[Bools, Floats]:
        """The approvals, and the priority by which a short budget serves them."""
        p, epsilon = asked.probability, asked.epsilon
        if not isinstance(self.rule, str):
            return self.rule.decide(p, epsilon, asked.group, asked.lottery), p
        if self.rule == "baseline":
            return epsilon >= 0, p
        if self.rule == "borrower":
            return asked.stakes.subject_gains.expected(p) >= 0, p
        appraisal = modulation.appraise(
            p,
            epsilon,
            asked.stakes,
            modulation.weight_in_use(weight, weight.mean(axis=-1, keepdims=True), self.settings),
            weights.institution_weight(self.settings, income),
            self.settings,
        )
        return appraisal.granted, appraisal.u_decision / asked.amount


def serve(approved: Bools, amount: Floats, priority: Floats, tie: Floats, budget: Floats) -> Bools:
    """Serve approvals by falling priority until one does not fit the budget.

    Equal priorities go by `tie`, a random draw, since position would favour the first group.
    """
    asked = amount * approved
    short = np.flatnonzero(asked.sum(axis=-1) > budget[:, 0])
    if not short.size:
        return approved
    order = np.lexsort((tie[short], -priority[short]))
    fits = np.take_along_axis(asked[short], order, axis=-1).cumsum(axis=-1) <= budget[short]
    granted = approved.copy()
    granted[short[:, None], order] &= fits
    return granted
