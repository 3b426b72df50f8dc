"""Fitting `nwp_optimal` and `most_profit`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from nashfair.arrays import Rows, members
from nashfair.errors import InputError, listing
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.batch import Training
from nashfair.rules.capacity import held
from nashfair.rules.limits import ConflictError, Limits
from nashfair.rules.optimal.recalibration import Recalibration, recalibrate
from nashfair.rules.optimal.rule import OptimalRule
from nashfair.rules.optimal.solver import Pool, Solution, solve
from nashfair.rules.optimal.terms import SUBJECT, Terms, welfare
from nashfair.rules.settings import Objective, Settings
from nashfair.welfare.aversion import refused_utility

_PROFIT = Objective(institution_weight=1)


def fit_most_profit(training: Training, settings: Settings) -> OptimalRule:
    """The hard rival: the institution's best rule under the capacities alone."""
    limits = settings.limits.capacities
    return fit_optimal(training, replace(settings, objective=_PROFIT, limits=limits))


def fit_optimal(training: Training, settings: Settings) -> OptimalRule:
    problem, limits = _Problem(training, settings), settings.limits
    share = limits.profit_share
    found = problem.solve(settings.objective if share is None else _PROFIT, limits)
    if not found.feasible:
        problem.refuse(limits)
    if share is not None:
        found = _keeping(share, found, problem, settings)

    width = max(map(len, found.mixes))
    shares, columns = np.zeros((len(found.mixes), width)), np.zeros((len(found.mixes), width, 5))
    for pool, mix in enumerate(found.mixes):
        columns[pool] = mix[0][1]  # those of no weight, too
        shares[pool, : len(mix)], columns[pool, : len(mix)] = zip(*mix, strict=True)
    shares /= shares.sum(axis=1, keepdims=True)
    pools = problem.pool_of_group
    return OptimalRule(
        settings.objective,
        limits,
        problem.unit,
        problem.recalibration,
        columns[pools],
        shares[pools],
        np.array([pool.mean_p for pool in problem.pools])[pools],
        found.noise,
        problem.unbound,
        found.value,
        found.bound,
        {key: float(found.prices.get(key, 0)) for key in limits.given},
    )


def _keeping(share: float, most: Solution, problem: "_Problem", settings: Settings) -> Solution:
    """The best rule that keeps this share of the `most` profit, from whose columns it starts."""
    least = most.value - (1 - share) * abs(most.value)
    found = problem.solve(settings.objective, settings.limits, least, most)
    # Loosening another limit raises the most profit, and with it the share to be kept.
    price, kept = found.prices["profit_share"], 1 - (1 - share) * np.sign(most.value)
    prices = {key: found.prices[key] - price * kept * own for key, own in most.prices.items()}
    return found._replace(prices=prices | {"profit_share": price * abs(most.value)})


class _Problem:
    """The training rows in pools: one for each group that is bound, then one for the rest."""

    def __init__(self, training: Training, settings: Settings) -> None:
        batch, limits, self.training = training.applicants, settings.limits, training
        weight = training.weights / training.weights.sum()
        self.unit = float(np.broadcast_to(refused_utility(batch.stakes), len(batch)) @ weight)
        self.recalibration = _recalibration(training, limits)
        p = batch.probability
        p = self.recalibration(p, batch.group) if self.recalibration else p
        aversion, lends = settings.objective.aversion, limits.amount_per_case is not None
        with np.errstate(over="ignore", invalid="ignore"):
            terms = Terms.of(batch, p, aversion, self.unit, lends=lends)
        if not np.isfinite(terms.slope[SUBJECT]).all():
            raise InputError(
                f"An `aversion` of {aversion:g} overflows on these utilities. Lower it."
            )

        self.bound, self.unbound, self.pool_of_group = 0, [], np.zeros(1, dtype=int)
        self.rows: Sequence[Rows] = [slice(None)]
        if limits.on_groups:
            sizes = np.bincount(batch.group, training.weights, len(training.groups))
            large = (sizes >= settings.small_group) & (sizes > 0)
            self.bound, self.unbound = int(large.sum()), (~large).tolist()
            self.pool_of_group = np.where(large, large.cumsum() - 1, self.bound)
            self.rows = members(self.pool_of_group[batch.group], self.pool_of_group.max() + 1)
        self.pools = [Pool(terms.take(rows), weight[rows]) for rows in self.rows]

    def solve(
        self,
        objective: Objective,
        limits: Limits,
        least: float | None = None,
        earlier: Solution | None = None,
    ) -> Solution:
        floors = np.zeros(len(self.pools))
        if limits.no_group_worse_off:
            chance = held(BaselineRule(), self.training, limits).chance(self.training.applicants)
            pairs = zip(self.pools, self.rows, strict=True)
            floors = np.array([pool.totals(chance[rows])[SUBJECT] for pool, rows in pairs])
        return solve(self.pools, self.bound, welfare(objective), limits, floors, least, earlier)

    def refuse(self, limits: Limits) -> NoReturn:
        """Refusing everyone meets every limit but one, so that one is in each conflict."""
        limits = limits.without("profit_share")
        for key in limits.without("no_group_worse_off").given:
            if not self.solve(_PROFIT, limits.without(key)).feasible:
                limits = limits.without(key)
        raise ConflictError(
            f"No rule can meet the limits {listing(list(limits), most=7)} together. "
            "Loosen or drop one of them."
        )


def _recalibration(training: Training, limits: Limits) -> Recalibration | None:
    if training.selective:
        return None
    by_group = limits.on_errors
    key = f"recalibration {by_group}"
    if key not in training.shared:
        training.shared[key] = recalibrate(training, by_group=by_group)
    return training.shared[key]
