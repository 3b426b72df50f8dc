"""Fitting `nwp_optimal` and `most_profit`."""

from dataclasses import replace
from typing import NoReturn

import numpy as np

from nashfair.arrays import Floats
from nashfair.errors import listing
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.batch import Training
from nashfair.rules.capacity import held
from nashfair.rules.constraints import SUBJECT
from nashfair.rules.limits import ConflictError, Limits
from nashfair.rules.optimal.pools import Layout, Pools
from nashfair.rules.optimal.rule import OptimalRule
from nashfair.rules.optimal.solver import Solution, solve
from nashfair.rules.optimal.terms import welfare
from nashfair.rules.settings import Objective, Settings


def fit_most_profit(training: Training, settings: Settings) -> OptimalRule:
    """The hard rival: the institution's best rule under the capacities alone."""
    objective, limits = Objective(institution_weight=1), settings.limits.capacities
    return fit_optimal(training, replace(settings, objective=objective, limits=limits))


def fit_optimal(training: Training, settings: Settings) -> OptimalRule:
    layout, limits = Layout.of(settings), settings.limits
    found = training.once(_best, layout, settings.objective.institution_weight, limits)
    if not found.feasible:
        _refuse(training, layout, limits)

    width = max(map(len, found.mixes))
    shares, columns = np.zeros((len(found.mixes), width)), np.zeros((len(found.mixes), width, 5))
    for pool, mix in enumerate(found.mixes):
        columns[pool] = mix[0][1]  # those of no weight, too
        shares[pool, : len(mix)], columns[pool, : len(mix)] = zip(*mix, strict=True)
    shares /= shares.sum(axis=1, keepdims=True)
    pools = Pools.of(training, layout)
    return OptimalRule(
        settings.objective,
        limits,
        pools.unit,
        pools.recalibration,
        columns[pools.of_group],
        shares[pools.of_group],
        np.array([pool.mean_p for pool in pools.each])[pools.of_group],
        found.noise,
        pools.unbound,
        found.value,
        found.bound,
        found.prices,
    )


def _best(training: Training, layout: Layout, weight: float, limits: Limits) -> Solution:
    """At this weight of the institution. With `profit_share` it starts from the most profit."""
    if (share := limits.profit_share) is None:
        return _solve(training, layout, weight, limits)
    most = training.once(_best, layout, 1, limits.without("profit_share"))
    if not most.feasible:
        return most
    least = most.value - (1 - share) * abs(most.value)
    found = _solve(training, layout, weight, limits, least, most)
    # Loosening another limit raises the most profit, and with it the share to be kept.
    price, kept = found.prices["profit_share"], 1 - (1 - share) * float(np.sign(most.value))
    prices = {key: found.prices[key] - price * kept * own for key, own in most.prices.items()}
    return found._replace(prices=prices | {"profit_share": price * abs(most.value)}, feasible=True)


def _solve(
    training: Training,
    layout: Layout,
    weight: float,
    limits: Limits,
    least: float = 0,
    earlier: Solution | None = None,
) -> Solution:
    pools = Pools.of(training, layout)
    floors: Floats = np.zeros(len(pools.each))
    if limits.no_group_worse_off:
        chance = held(BaselineRule(), training, limits).chance(training.applicants)
        floors = pools.totals(chance)[:, SUBJECT]
    everyone = pools.cohort(range(len(pools.each)), least)
    groups = [[pools.cohort([k], floors[k]) for k in range(pools.bound)]]
    rows = {limit.key: list(limit.rows(everyone, groups)) for limit in limits}
    return solve(pools.each, welfare(weight), rows, earlier)


def _refuse(training: Training, layout: Layout, limits: Limits) -> NoReturn:
    """Refusing everyone meets every limit but one, so that one is in each conflict."""
    limits = limits.without("profit_share")
    for key in limits.without("no_group_worse_off").given:
        if not _solve(training, layout, 1, limits.without(key)).feasible:
            limits = limits.without(key)
    raise ConflictError(
        f"No rule can meet the limits {listing(list(limits), most=7)} together. "
        "Loosen or drop one of them."
    )
