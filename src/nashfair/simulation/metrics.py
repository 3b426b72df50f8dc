"""What is recorded of each replicate at each epoch."""

from collections.abc import Sequence

import numpy as np

from nashfair.arrays import Floats, Ints
from nashfair.scores.rates import Confusion
from nashfair.simulation.epoch import Round
from nashfair.simulation.world import Society, State
from nashfair.welfare import product, weights
from nashfair.welfare.settings import NashSettings

#: Histograms have bins of equal width in log10, centred on _LOWEST and its multiples upward.
_BINS_PER_DECADE, _LOWEST, _DECADES = 12, -9, 24


def of_state(state: State, society: Society, settings: NashSettings) -> dict[str, Floats]:
    """Ratios are the last group over the first. `group_` metrics have a last axis of groups."""
    group_weight, mean_weight = society.means(state.weights.total)
    group_income, mean_income = society.means(state.income)
    group_welfare, welfare = society.means(state.growth)
    capital, weight_gini = state.capital[:, 0], weights.gini(state.weights.total)
    institution_weight = weights.institution_weight(settings, state.income)[..., 0]
    nwp = product.log_joint_product(institution_weight, capital, state.weights.total, state.income)
    return {
        "mean_weight": mean_weight,
        "weight_gini": weight_gini,
        "weight_ratio": group_weight[:, -1] / group_weight[:, 0],
        "mean_income": mean_income,
        "income_gini": weights.gini(state.income),
        "income_ratio": group_income[:, -1] / group_income[:, 0],
        "log_nwp": nwp.total,
        "log_nwp_weights": nwp.weights,
        "log_nwp_utilities": nwp.utilities,
        "capital": capital,
        "profit": capital / society.first_capital[:, 0] - 1,
        "welfare": welfare,
        "chi_welfare": weight_gini,
        "group_weight": group_weight,
        "group_income": group_income,
        "group_welfare": group_welfare,
    }


def of_rounds(rounds: Sequence[Round]) -> dict[str, Floats]:
    """By epoch and replicate."""
    each_count, *shares = zip(*rounds, strict=True)
    overruled, rationed, lent = map(np.array, shares)
    cells = np.array([[cell.T for cell in counts] for counts in each_count])  # still by column
    counts = Confusion(*cells.transpose(1, 0, 3, 2))
    everyone = Confusion(*(cell[..., 0] for cell in counts.pooled()))
    grants = everyone.granted_good + everyone.granted_bad
    return {
        "accuracy": everyone.accuracy,
        "fpr": everyone.fpr,
        "fnr": everyone.fnr,
        "combined_error": everyone.combined_error,
        "selection_rate": grants / (everyone.good + everyone.bad),
        "chi_fairness": counts.gap,
        "overruled": overruled,
        "rationed": rationed,
        "lent": lent,
    }


def histogram(values: Floats, society: Society) -> Ints:
    """Counts by group and bin, over all replicates. Counts add up exactly across shards."""
    bins = _BINS_PER_DECADE * _DECADES
    place = (np.log10(values) - _LOWEST) * _BINS_PER_DECADE + 0.5
    cell = place.clip(0, bins - 1, out=place).astype(int) + bins * society.group
    return np.bincount(cell.ravel(), minlength=bins * len(society.sizes)).reshape(-1, bins)


def bin_edges() -> Floats:
    return 10 ** (_LOWEST + (np.arange(_BINS_PER_DECADE * _DECADES + 1) - 0.5) / _BINS_PER_DECADE)
