"""Fitting `nwp_optimal` and `most_profit`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from nashfair.arrays import Floats
from nashfair.errors import listing
from nashfair.rules.baseline import today
from nashfair.rules.batch import Training
from nashfair.rules.confidence import Assurance, Rates, chance_of, least_z, rates_of
from nashfair.rules.constraints import ONE, SUBJECT, Row, Tightening
from nashfair.rules.limits import ConflictError
from nashfair.rules.optimal.cutoffs import Cuts, Ladders, best_cuts
from nashfair.rules.optimal.pools import Pools
from nashfair.rules.optimal.rule import CutoffRule, OptimalRule
from nashfair.rules.optimal.solver import Solution, solve
from nashfair.rules.optimal.terms import welfare
from nashfair.rules.safest import DECIMALS
from nashfair.rules.settings import Objective, Settings

#: For an attribute's name and a group's place in it, how each limit is tightened.
Tightened = dict[tuple[str, int], dict[str, Tightening]]
#: Margins are chosen anew, up to so many times, while a refit's chance is this far from their aim.
_MOST_TRIES, _CLOSE = 3, 0.01


def fit_most_profit(training: Training, settings: Settings) -> OptimalRule | CutoffRule:
    """The hard rival: the institution's best rule under the capacities alone."""
    objective, limits = Objective(institution_weight=1), settings.limits.capacities
    alone = replace(settings, objective=objective, limits=limits, spares_losers=False)
    return fit_optimal(training, alone)


def fit_optimal(training: Training, settings: Settings) -> OptimalRule | CutoffRule:
    best, assurance = training.once(_assured, settings)
    pools = Pools.of(training, settings)
    shared: dict[str, Any] = {
        "objective": settings.objective,
        "limits": settings.limits,
        "screen": pools.screen,
        "unit": pools.unit,
        "recalibration": pools.recalibration,
        "unbound": pools.unbound,
        "value": best.value,
        "bound": best.bound,
        "assurance": assurance,
    }
    if isinstance(best, Cuts):
        cutoffs = np.array([_ladders(training, pools).cutoff(step) for step in best.steps])
        scores, p = cutoffs[pools.of_cell if np.ptp(best.steps) else [0]].T
        return CutoffRule(cutoffs=scores, probabilities=p, prices={}, **shared)
    width = max(map(len, best.mixes))
    shares, columns = np.zeros((len(best.mixes), width)), np.zeros((len(best.mixes), width, 5))
    for pool, mix in enumerate(best.mixes):
        columns[pool] = mix[0][1]  # those of no weight, too
        shares[pool, : len(mix)], columns[pool, : len(mix)] = zip(*mix, strict=True)
    shares /= shares.sum(axis=1, keepdims=True)
    return OptimalRule(
        columns=columns[pools.of_cell],
        shares=shares[pools.of_cell],
        mean_p=np.array([pool.mean_p for pool in pools.each])[pools.of_cell],
        noise=best.noise,
        prices=best.prices,
        **shared,
    )


def _ladders(training: Training, pools: Pools) -> Ladders:
    """They are kept for as long as the pools are."""
    if pools.ladders is None:
        batch = training.applicants
        pools.ladders = Ladders(
            pools, batch.oriented.round(DECIMALS), batch.probability, pools.passes
        )
    return pools.ladders


def _assured(training: Training, settings: Settings) -> tuple[Solution | Cuts, Assurance | None]:
    """The best rule with the margins that new cases need, and its chance on them."""
    limits = settings.limits
    found = training.once(_best, replace(settings, limits=limits.on_average))
    if not found.feasible:
        _refuse(training, settings)
    if limits.confidence is None or not limits.on_groups:
        return found, None
    fit = _Fit.of(found, training, settings)
    if not fit.rates:
        return found, None
    tries = []
    for _ in range(_MOST_TRIES):
        z, start = least_z(fit.rates, limits.confidence), fit
        fit = _with_margins(start, z, training, settings)
        tries.append((fit.solution, assurance := Assurance.of(fit.rates)))
        if fit is start or assurance.chance >= limits.confidence - _CLOSE:
            break
        if assurance.chance >= chance_of([rates.clipped(z) for rates in start.rates]) - _CLOSE:
            break  # no margin can do better
    return max(tries, key=lambda each: each[1].chance)


class _Fit(NamedTuple):
    solution: Solution | Cuts
    #: Each training row's chance of a grant, and the rates that those come to.
    granted: Floats
    rates: list[Rates]

    @classmethod
    def of(cls, solution: Solution | Cuts, training: Training, settings: Settings) -> "_Fit":
        pools = Pools.of(training, settings)
        if isinstance(solution, Cuts):
            granted = _ladders(training, pools).chance(pools, solution.steps)
        else:
            granted = pools.chance(solution.mixes, solution.noise)
        return cls(solution, granted, rates_of(training, settings, granted))


def _with_margins(start: _Fit, z: float, training: Training, settings: Settings) -> _Fit:
    """Margins that conflict with another limit, or leave no one granted, are given up."""
    fit = start
    # An error rate's shift moves with the rule, so it takes a second refit.
    for _ in range(2 if any(rates.limit.on_errors for rates in start.rates) else z > 0):
        tightened = tightening(Pools.of(training, settings), start.rates, z, fit.granted, fit.rates)
        if settings.limits.safest_first:
            _leave_room(tightened, start.rates, training, Pools.of(training, settings))
        refit = _Fit.of(_best(training, settings, tightened, fit.solution), training, settings)
        if not (refit.solution.feasible and refit.rates):
            break
        fit = refit
    return fit


def _leave_room(
    tightened: Tightened, first: Sequence[Rates], training: Training, pools: Pools
) -> None:
    """A cut-off moves a rate in steps, so the margins must leave a band that is two steps wide."""
    steps = [each[ONE, -1] / max(each.shape[1] - 1, 1) for each in _ladders(training, pools).totals]
    for rates in first:
        name, limit = rates.attribute.name, rates.limit
        for group, rate in zip(rates.groups.tolist(), rates.rate, strict=True):
            members = pools.groups[name][group]
            step = max(steps[k] for k in members) / (
                sum(pools.each[k].whole @ limit.counted for k in members) or 1
            )
            room = 2 * step / (max(rate, step, 1e-9) if limit.is_floor else 1)
            margin, shift = tightened[name, group][limit.key]
            tightened[name, group][limit.key] = Tightening(
                min(margin, max(limit.width - room, 0) / 2), shift
            )


def tightening(
    pools: Pools, first: Sequence[Rates], z: float, granted: Floats, latest: Sequence[Rates]
) -> Tightened:
    """The margins of the `first` fit, and the `latest` fit's observed less its expected rates."""
    found: Tightened = defaultdict(dict)
    totals = pools.totals(granted)
    whole = np.array([pool.whole for pool in pools.each])
    for start, rates in zip(first, latest, strict=True):
        name, limit = rates.attribute.name, rates.limit
        each = zip(rates.groups.tolist(), start.margins(z), rates.rate, rates.n, strict=True)
        for group, margin, observed, n in each:
            own, shift = pools.groups[name][group], 0.0
            if limit.on_errors and n:
                expected = (totals[own] @ limit.counted).sum() / (whole[own] @ limit.counted).sum()
                shift = observed - expected
            found[name, group][limit.key] = Tightening(margin, shift)
    return found


def _best(
    training: Training,
    settings: Settings,
    tightened: Tightened | None = None,
    earlier: Solution | Cuts | None = None,
) -> Solution | Cuts:
    """With `profit_share`, the most profit is found first, and the search starts from there."""
    if (share := settings.limits.profit_share) is None:
        return _solve(training, settings, tightened, earlier)
    alone = for_profit(settings, "profit_share")
    most = _best(training, alone, tightened) if tightened else training.once(_best, alone)
    if not most.feasible:
        return most
    least = most.value - (1 - share) * abs(most.value)
    found = _solve(training, settings, tightened, most, least)
    if isinstance(found, Cuts) or isinstance(most, Cuts):
        if found.feasible:
            return found
        # The most profitable cut-offs keep the share, though the search did not come to them.
        pools = Pools.of(training, settings)
        totals = pools.totals(_Fit.of(most, training, alone).granted).sum(axis=0)
        return most._replace(value=(value := totals @ welfare(settings.objective)), bound=value)
    # Loosening another limit raises the most profit, and with it the share to be kept.
    price, kept = found.prices["profit_share"], 1 - (1 - share) * float(np.sign(most.value))
    prices = {key: found.prices[key] - price * kept * own for key, own in most.prices.items()}
    return found._replace(prices=prices | {"profit_share": price * abs(most.value)}, feasible=True)


def _solve(
    training: Training,
    settings: Settings,
    tightened: Tightened | None = None,
    earlier: Solution | Cuts | None = None,
    least: float = 0,
) -> Solution | Cuts:
    pools, rows = Pools.of(training, settings), limit_rows(training, settings, tightened, least)
    if settings.limits.safest_first:
        ladders = _ladders(training, pools)
        return best_cuts(pools, ladders, welfare(settings.objective), settings.limits, rows)
    assert not isinstance(earlier, Cuts)
    return solve(pools.each, welfare(settings.objective), rows, earlier)


def limit_rows(
    training: Training, settings: Settings, tightened: Tightened | None = None, least: float = 0
) -> dict[str, list[Row]]:
    """By each limit's key. `least` is the least mean of d B that `profit_share` allows."""
    pools, limits, tightened = Pools.of(training, settings), settings.limits, tightened or {}
    floors: Floats = np.zeros(len(pools.each))
    if limits.no_group_worse_off:
        chance = today(training, settings).chance(training.applicants)
        floors = pools.totals(chance)[:, SUBJECT]
    everyone = pools.cohort(range(len(pools.each)), least, {})
    groups = [
        [
            pools.cohort(own, floors[own].sum(), tightened.get((name, group), {}))
            for group, own in bound.items()
        ]
        for name, bound in pools.groups.items()
    ]
    return {limit.key: list(limit.rows(everyone, groups)) for limit in limits}


def for_profit(settings: Settings, *dropped: str) -> Settings:
    objective = replace(settings.objective, institution_weight=1)
    return replace(settings, objective=objective, limits=settings.limits.without(*dropped))


def _refuse(training: Training, settings: Settings) -> NoReturn:
    """Each limit is dropped in turn, unless the rest can then be met."""
    settings = for_profit(settings, "profit_share")
    for limit in settings.limits.priced:
        if not _solve(training, fewer := for_profit(settings, limit.key)).feasible:
            settings = fewer
    raise ConflictError(
        f"No rule can meet the limits {listing(settings.limits.priced, most=9)} together. "
        "Loosen or drop one of them."
    )
