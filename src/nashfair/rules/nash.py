"""The NWP rule on a table: fitted once, it decides each case on that case's values alone."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nashfair.arrays import BLOCK, Bools, Floats, blocks
from nashfair.rules.batch import Batch, Training
from nashfair.rules.rule import Ranking, reasons
from nashfair.rules.settings import Settings
from nashfair.scores.rates import Confusion
from nashfair.welfare import modulation, product, weights
from nashfair.welfare.settings import NashSettings
from nashfair.welfare.stakes import RoughStakes

_REASONS = (
    "the classifier and welfare agree",
    "the classifier outweighs welfare",
    "welfare overrules the classifier",
)


@dataclass(frozen=True, eq=False)
class NashRule(Ranking):
    settings: NashSettings
    institution_weight: float
    #: G of each group.
    group_weights: Floats
    #: Each group's part of the training rows' mean standing · boost, so that w̄ = G · mass.
    #: Once the rule is anonymised only w̄ is left, and the parts are no group's.
    group_mass: Floats
    mean_standing: float
    boost_rate: float

    @classmethod
    def unweighted(
        cls,
        batch: Batch,
        groups: int,
        settings: NashSettings,
        epochs: int,
        sample_weight: Floats | None = None,
    ) -> "NashRule":
        """The rule with its boosts in place and every G at 1."""
        standing, each = batch.standing, 1 if sample_weight is None else sample_weight
        rule = cls(
            settings,
            float(weights.institution_weight(settings, standing, sample_weight)[0]),
            group_weights=np.ones(groups),
            group_mass=np.ones(groups),
            mean_standing=1.0
            if standing is None
            else float(np.average(standing, None, sample_weight)),
            boost_rate=weights.compounded(settings.welfare_rate, epochs * settings.steps_welfare),
        )
        own = sample_weight if standing is None else rule.personal_weight(batch) * each
        cases = len(batch) if sample_weight is None else sample_weight.sum()
        return replace(rule, group_mass=np.bincount(batch.group, own, groups) / cases)

    @property
    def uses_group(self) -> bool:
        return self.settings.steps_fairness or bool((self.group_weights != 1).any())

    @property
    def mean_weight(self) -> float:
        return float((self.group_weights * self.group_mass).sum())

    def anonymised(self, batch: Batch) -> Self:
        """Also with no group's own mass, which would tell its size or its mean standing.

        The first place takes all of w̄, and the second what rounding left, so w̄ keeps every bit.
        """
        mass = np.zeros(len(self.group_mass))
        for place, weight in enumerate(self.group_weights[:2]):
            mass[place] = (self.mean_weight - (self.group_weights * mass).sum()) / weight
        return replace(super().anonymised(batch), group_mass=mass)

    def personal_weight(self, batch: Batch) -> Floats:
        """Standing · boost."""
        if batch.standing is None:
            return np.ones(())
        boost = weights.f_welfare(batch.standing, self.mean_standing, self.boost_rate)
        return batch.standing * boost

    def weight(self, batch: Batch) -> Floats:
        by_group = modulation.weight_in_use(self.group_weights, self.mean_weight, self.settings)
        weight = by_group.take(batch.group)
        return weight if batch.standing is None else self.personal_weight(batch) * weight

    def appraise(self, batch: Batch) -> modulation.Appraisal:
        return modulation.appraise(
            batch.probability,
            batch.epsilon,
            batch.stakes,
            self.weight(batch),
            self.institution_weight,
            self.settings,
        )

    def merit(self, batch: Batch) -> Floats:
        u_scaled = self.appraise(batch).u_scaled
        return modulation.merit(batch.epsilon, u_scaled, self.settings.goal_strength)

    def chance_without_bar(self, batch: Batch) -> Floats:
        return self.grants(batch).astype(float)

    def grants(self, batch: Batch) -> Bools:
        """The decisions of `appraise`, which is asked only about the cases in doubt."""
        granted = batch.epsilon >= 0
        for rows in blocks(len(batch), 2 * BLOCK):
            part = batch.take(rows)
            doubted = np.flatnonzero(self._in_doubt(part))
            granted[rows][doubted] = self.appraise(part.take(doubted)).granted
        return granted

    @np.errstate(all="ignore")  # a gain of −∞ gives no grant, so its case stays in doubt
    def _in_doubt(self, batch: Batch) -> Bools:
        """Whether welfare may overrule the classifier. Logarithms are slow, so this takes none.

        A higher gain never loses a grant. So a grant stands if it does so on gains that are too
        low, and a refusal if it does so on gains that are too high.
        """
        baseline = batch.epsilon >= 0
        rough = RoughStakes.of(batch.stakes, below=baseline.astype(float))
        return self.appraise(replace(batch, stakes=rough)).granted != baseline

    def explanation_without_bar(
        self, batch: Batch, granted: Bools, baseline: Bools
    ) -> dict[str, Any]:
        weight, appraisal = self.weight(batch), self.appraise(batch)
        terms = (batch.stakes, weight, self.institution_weight)
        if self.settings.reading == "expected":
            cells = product.expected_cells(*terms)
            break_even = product.joint_gains(*terms).break_even()
        else:  # this reading ignores p, so no p breaks even
            cells, break_even = product.factor_cells(*terms), np.full(len(batch), np.nan)
        which = np.where(granted != baseline, 2, (appraisal.u_decision >= 0) != baseline)
        return {
            "weight": weight,
            **dict(zip(("nwp_11", "nwp_10", "nwp_01", "nwp_00"), cells, strict=True)),
            "u_decision": appraisal.u_decision,
            "break_even": break_even,
            "phi": appraisal.phi,
            "reason": reasons(_REASONS, which),
        }


def fit_nash(training: Training, settings: Settings) -> NashRule:
    """Apply τ M times to the decisions on the training rows."""
    batch, groups, nash = training.batch, len(training.groups), settings.nash
    if training.selective:  # without error rates there is nothing for f_fairness to act on
        nash = replace(nash, group_blind=True)
    weight = training.batch_weight
    rule = NashRule.unweighted(batch, groups, nash, settings.epochs, weight)
    if not (nash.steps_fairness and settings.epochs):
        return rule
    direction = leverage(batch, weight)
    for _ in range(settings.epochs):
        counts = Confusion.tally(rule.grants(batch), training.good, batch.group, groups, weight)
        updated = weights.f_fairness(rule.group_weights, counts, direction, nash)
        rule = replace(rule, group_weights=updated)
    return rule


def fit_blind(training: Training, settings: Settings) -> NashRule:
    return fit_nash(training, replace(settings, nash=replace(settings.nash, group_blind=True)))


def leverage(batch: Batch, sample_weight: Floats | None = None) -> Floats:
    """Whether more weight means more grants (+1) or fewer (−1) in this batch."""
    if sample_weight is None and _subjects_are_keener(batch):
        return np.ones(1)
    subject, institution = np.empty((2, len(batch)))
    for rows in blocks(len(batch)):
        stakes = batch.stakes.take(rows)
        subject[rows] = stakes.subject_gains.reluctance()
        institution[rows] = stakes.institution_gains.reluctance()
    return weights.leverage(subject, institution, sample_weight)


@np.errstate(all="ignore")  # a gain of −∞ gives NaN, which proves nothing
def _subjects_are_keener(batch: Batch) -> bool:
    """Proof of the usual case, with no logarithm: a majority's extremes bound the medians."""
    subject, institution = 0.0, 1.0
    for rows in blocks(len(batch) // 2 + 1):
        stakes = batch.stakes.take(rows)
        subject = RoughStakes.of(stakes, below=True).subject_gains.reluctance().max(initial=subject)
        lowest = RoughStakes.of(stakes, below=False).institution_gains.reluctance()
        institution = lowest.min(initial=institution)
        if not subject < institution:
            return False
    return True
