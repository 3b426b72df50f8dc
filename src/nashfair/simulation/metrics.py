"""What is recorded of each replicate at each epoch."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nashfair.arrays import Floats, Ints
from nashfair.scores.rates import Confusion
from nashfair.simulation.epoch import Round
from nashfair.simulation.world import Means, Society, State
from nashfair.welfare import product, weights
from nashfair.welfare.settings import NashSettings

#: Histograms have bins of equal width in log10, centred on _LOWEST and its multiples upward.
_BINS_PER_DECADE, _LOWEST, _DECADES = 12, -9, 24


@dataclass(frozen=True, eq=False)
class Survey:
    """What several metrics of a state share. Each is worked out only if one asks for it."""

    state: State
    society: Society
    settings: NashSettings

    @cached_property
    def weight(self) -> Means:
        return self.society.means(self.state.weights.total)

    @cached_property
    def income(self) -> Means:
        return self.society.means(self.state.income)

    @cached_property
    def growth(self) -> Means:
        return self.society.means(self.state.growth)

    @cached_property
    def weight_gini(self) -> Floats:
        if self.state.weights.bare:
            return self.income_gini
        return weights.gini(self.state.weights.total, self.weight.everyone)

    @cached_property
    def income_gini(self) -> Floats:
        return weights.gini(self.state.income, self.income.everyone)

    @cached_property
    def nwp(self) -> product.LogProduct:
        income, capital = self.state.income, self.state.capital[:, 0]
        bank_weight = weights.institution_weight(self.settings, income)[..., 0]
        return product.log_joint_product(bank_weight, capital, self.state.weights.total, income)


#: Ratios are the last group over the first. `group_` metrics have a last axis of groups.
OF_STATE: dict[str, Callable[[Survey], Floats]] = {
    "mean_weight": lambda now: now.weight.everyone,
    "weight_gini": lambda now: now.weight_gini,
    "weight_ratio": lambda now: now.weight.ratio,
    "mean_income": lambda now: now.income.everyone,
    "income_gini": lambda now: now.income_gini,
    "income_ratio": lambda now: now.income.ratio,
    "log_nwp": lambda now: now.nwp.total,
    "log_nwp_weights": lambda now: now.nwp.weights,
    "log_nwp_utilities": lambda now: now.nwp.utilities,
    "capital": lambda now: now.state.capital[:, 0],
    "profit": lambda now: (now.state.capital / now.society.first_capital)[:, 0] - 1,
    "welfare": lambda now: now.growth.everyone,
    "chi_welfare": lambda now: now.weight_gini,
    "group_weight": lambda now: now.weight.by_group,
    "group_income": lambda now: now.income.by_group,
    "group_welfare": lambda now: now.growth.by_group,
}


def of_state(survey: Survey, keep: Collection[str] | None) -> dict[str, Floats]:
    """All metrics of a state, or those to `keep`."""
    return {name: of(survey) for name, of in OF_STATE.items() if keep is None or name in keep}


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


def histogram(logs: Floats, society: Society) -> Ints:
    """Counts by group and bin, from natural logs. Counts add up exactly across shards."""
    bins = _BINS_PER_DECADE * _DECADES
    place = logs * (_BINS_PER_DECADE / np.log(10))
    place += 0.5 - _LOWEST * _BINS_PER_DECADE
    cell = place.clip(0, bins - 1, out=place).astype(int) + bins * society.group
    return np.bincount(cell.ravel(), minlength=bins * len(society.sizes)).reshape(-1, bins)


def bin_edges() -> Floats:
    return 10 ** (_LOWEST + (np.arange(_BINS_PER_DECADE * _DECADES + 1) - 0.5) / _BINS_PER_DECADE)
