"""Eq. 5: the weight update τ. A weight is standing · boost · G of the person's group.

People and groups run along the last axis, so each function serves one table or many replicates.
"""

import numpy as np

from nashfair.arrays import Floats, Ints, divide, median
from nashfair.scores.rates import Confusion
from nashfair.welfare.settings import NashSettings


def gini(values: Floats, mean: Floats | None = None) -> Floats:
    """The Gini coefficient; of the weights, it is χ_welfare. A known `mean` saves a pass.

    >>> float(gini(np.array([1.0, 3.0])))
    0.25
    """
    n = values.shape[-1]
    ranked = np.sort(values, axis=-1)
    ranked *= np.arange(1.0 - n, n, 2)
    return ranked.sum(axis=-1) / (n * n * (values.mean(axis=-1) if mean is None else mean))


def sampled_gini(values: Floats, sample_weight: Floats) -> Floats:
    """The same for one table, whose rows stand for different numbers of people."""
    order = values.argsort()
    values, share = values[order], sample_weight[order] / sample_weight.sum()
    return (share * values) @ (2 * share.cumsum() - share - 1) / (share @ values)


def institution_weight(
    settings: NashSettings, income: Floats | None, sample_weight: Floats | None = None
) -> Floats:
    """w_inst under the policy goal, with a last axis of length 1."""
    if settings.goal == "welfare" and income is not None:
        inequality = gini(income) if sample_weight is None else sampled_gini(income, sample_weight)
        return settings.institution_weight * (1 - inequality)[..., None]
    return np.array([1.0 if settings.goal == "profit" else settings.institution_weight])


def leverage(
    subject_break_even: Floats, institution_break_even: Floats, sample_weight: Floats | None = None
) -> Floats:
    """+1 if more weight means more grants, and −1 if subjects are the more reluctant party."""
    subject, institution = np.atleast_1d(subject_break_even, institution_break_even)
    if subject.max() <= institution.min():  # spares the medians in the usual case
        return np.ones(1)
    warier = median(subject, sample_weight) > median(institution, sample_weight)
    return np.where(warier, -1.0, 1.0)[..., None]


def f_fairness(
    group_weight: Floats, counts: Confusion, direction: Floats, settings: NashSettings
) -> Floats:
    """Shift weight toward groups that are wrongly refused more, or wrongly granted less."""
    pooled = counts.pooled()
    refusals = _excess(counts.refused_good, counts.good, pooled.fnr, settings.pseudo_cases)
    grants = _excess(counts.granted_bad, counts.bad, pooled.fpr, settings.pseudo_cases)
    step = direction * settings.fairness_rate * (refusals - grants)
    return rescaled(np.log(group_weight) + step, settings.weight_limit)


def rescaled(log_weight: Floats, limit: float) -> Floats:
    """Group weights with geometric mean 1, then clipped."""
    return np.clip(np.exp(log_weight - log_weight.mean(axis=-1, keepdims=True)), 1 / limit, limit)


def _excess(errors: Ints | Floats, cases: Ints | Floats, pooled: Floats, prior: float) -> Floats:
    """How far each group's shrunken error rate is above the pooled one; 0 if undefined."""
    excess = divide(errors + prior * pooled, cases + prior) - pooled
    return np.where(np.isnan(excess), 0, excess)


def f_welfare(weight: Floats, mean_weight: Floats | float, rate: float) -> Floats:
    """The factor by which each boost grows: max(1, w̄ / w_i) ^ η_w."""
    lift = np.log(weight, dtype=float)  # in place from here, and faster than a power
    np.subtract(np.log(mean_weight), lift, out=lift)
    lift *= rate
    # The maximum comes last, since exp is slow on a mix of zeros and other values.
    return np.exp(lift, out=lift).clip(1, np.inf, out=lift)


def compounded(rate: float, epochs: int) -> float:
    """The rate of one f_welfare step that equals `epochs` steps toward a fixed mean."""
    return 1 - (1 - rate) ** epochs
