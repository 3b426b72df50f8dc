"""The NWP rule on a table: fitted once, it decides each case on that case's values alone."""

from dataclasses import dataclass, replace

import numpy as np

from nashfair.arrays import Bools, Floats, blocks
from nashfair.policies.batch import Batch
from nashfair.scores.rates import Confusion
from nashfair.welfare import modulation, product, weights
from nashfair.welfare.settings import NashSettings


@dataclass(frozen=True, eq=False)
class NashRule:
    settings: NashSettings
    institution_weight: float
    #: G of each group.
    group_weights: Floats
    #: Each group's part of the training rows' mean standing · boost, so that w̄ = G · mass.
    group_mass: Floats
    mean_standing: float
    boost_rate: float

    @classmethod
    def unweighted(
        cls, batch: Batch, groups: int, settings: NashSettings, epochs: int
    ) -> "NashRule":
        """The rule with its boosts in place and every G at 1."""
        rule = cls(
            settings,
            float(weights.institution_weight(settings, batch.standing)[0]),
            group_weights=np.ones(groups),
            group_mass=np.ones(groups),
            mean_standing=1.0 if batch.standing is None else float(batch.standing.mean()),
            boost_rate=weights.compounded(settings.welfare_rate, epochs * settings.steps_welfare),
        )
        own = None if batch.standing is None else rule.own_weight(batch)
        return replace(rule, group_mass=np.bincount(batch.group, own, groups) / len(batch))

    @property
    def mean_weight(self) -> float:
        return float((self.group_weights * self.group_mass).sum())

    def own_weight(self, batch: Batch) -> Floats:
        """Standing · boost."""
        if batch.standing is None:
            return np.ones(())
        boost = weights.f_welfare(batch.standing, self.mean_standing, self.boost_rate)
        return batch.standing * boost

    def weight(self, batch: Batch) -> Floats:
        by_group = modulation.weight_in_use(self.group_weights, self.mean_weight, self.settings)
        return self.own_weight(batch) * by_group[batch.group]

    def appraise(self, batch: Batch) -> modulation.Appraisal:
        return modulation.appraise(
            batch.probability,
            batch.epsilon,
            batch.stakes,
            self.weight(batch),
            self.institution_weight,
            self.settings,
        )

    def decide(self, batch: Batch) -> Bools:
        granted = np.empty(len(batch), dtype=bool)
        for rows in blocks(len(batch)):
            granted[rows] = self.appraise(batch.take(rows)).granted
        return granted

    def explain(self, batch: Batch) -> dict[str, Floats]:
        """Every quantity between the score and the decision, one value a case."""
        weight, appraisal = self.weight(batch), self.appraise(batch)
        terms = (batch.stakes, weight, self.institution_weight)
        if self.settings.reading == "expected":
            cells = product.expected_cells(*terms)
            break_even = product.joint_gains(*terms).break_even()
        else:  # this reading ignores p, so no p breaks even
            cells, break_even = product.factor_cells(*terms), np.full(len(batch), np.nan)
        baseline = batch.epsilon >= 0
        return {
            "probability": batch.probability,
            "epsilon": batch.epsilon,
            "weight": weight,
            **dict(zip(("nwp_11", "nwp_10", "nwp_01", "nwp_00"), cells, strict=True)),
            "u_decision": appraisal.u_decision,
            "break_even": break_even,
            "phi": appraisal.phi,
            "baseline": baseline.astype(int),
            "decision": appraisal.granted.astype(int),
            "overruled": (appraisal.granted != baseline).astype(int),
        }


def fit_nash(
    batch: Batch, good: Bools, groups: int, settings: NashSettings, epochs: int
) -> NashRule:
    """Apply τ `epochs` times to the decisions on the training rows."""
    rule = NashRule.unweighted(batch, groups, settings, epochs)
    if not (settings.steps_fairness and epochs):
        return rule
    direction = leverage(batch)
    for _ in range(epochs):
        counts = Confusion.tally(rule.decide(batch), good, batch.group, groups)
        updated = weights.f_fairness(rule.group_weights, counts, direction, settings)
        rule = replace(rule, group_weights=updated)
    return rule


def leverage(batch: Batch) -> Floats:
    """Whether more weight means more grants (+1) or fewer (−1) in this batch."""
    subject, institution = np.empty((2, len(batch)))
    for rows in blocks(len(batch)):
        stakes = batch.stakes.take(rows)
        subject[rows] = stakes.subject_gains.reluctance()
        institution[rows] = stakes.institution_gains.reluctance()
    return weights.leverage(subject, institution)
