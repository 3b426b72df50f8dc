"""Column generation: the prices of the limits, with no variable for each row."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Floats, Ints
from nashfair.rules.constraints import ONE, TERM, Row
from nashfair.rules.optimal.master import Column, Master, Mix
from nashfair.rules.optimal.pools import PoolRows

#: A column grants only where v exceeds the price by this share of mean |v|, so that rounding
#: never decides.
_NOISE = 1e-10
#: The value is taken as the optimum once it is this close to the bound. A looser stop sends
#: cases to a lot for no reason, and `profit_share: 1` magnifies what the most profit lacks.
_CLOSE = 1e-11
#: A search that ends further than this from the bound has stalled.
_STALLED = 1e-6
_MOST_ROUNDS = 300
#: A pool's rows are gone through again only if its prices have moved by more than this.
_UNMOVED = 1e-14
#: What breaking a limit costs. Each is tried in turn while one is broken by more than _CLOSE.
_PENALTIES = (1e3, 1e5, 1e7)
#: Limits conflict if one is then still broken by more than this.
_BROKEN = 1e-8
#: The ladders are first cut in this many parts in all, and then at these distances from the mix.
_RUNGS, _STEPS = 32, np.r_[0, -2, np.outer([-1, 1], 4 ** np.arange(8)).ravel()]
_CONSTANT = TERM[ONE]


class Ladder:
    """A pool's rows in order of v. Where limits only count grants, no price changes that order.

    Each cut of it is then a column that takes no pass over the rows, so a round can try many.
    """

    def __init__(self, number: int, pool: PoolRows, objective: Floats) -> None:
        self.number, self.objective = number, objective
        (plain, monotone), weight = pool.surplus(objective), pool.weight
        if (
            plain is monotone and (weight == weight[:1]).all()
        ):  # sorting values alone is far quicker
            self.cost = np.sort(-monotone)
            plain = -self.cost
        else:
            order = np.argsort(-monotone)
            self.cost, plain, weight = -monotone[order], plain[order], weight[order]
        #: Of the rows before each rank.
        self.worth, self.granted = np.zeros((2, len(weight) + 1))
        np.cumsum(plain * weight, out=self.worth[1:])
        np.cumsum(weight, out=self.granted[1:])

    def spread(self, rungs: int) -> list[Column]:
        return self._cuts(np.arange(rungs) * len(self.cost) // rungs)

    def around(self, granted: float) -> list[Column]:
        """Cuts ever further to each side of the one that grants this weight."""
        return self._cuts(np.searchsorted(self.granted, granted) + _STEPS)

    def _cuts(self, ranks: Ints) -> list[Column]:
        """The columns that just refuse the rows of these ranks."""
        costs = self.cost[ranks[(ranks >= 0) & (ranks < len(self.cost))]]
        ends = np.searchsorted(self.cost, costs - _NOISE)
        coefficients, totals = np.outer(costs, _CONSTANT), np.outer(self.granted[ends], _CONSTANT)
        cuts = zip(self.objective + coefficients, self.worth[ends], totals, strict=True)
        return [Column(self.number, *cut) for cut in cuts]


class Solution(NamedTuple):
    #: For each pool, its columns with their weights. A column grants where its sum exceeds `noise`.
    mixes: list[list[tuple[float, Floats]]]
    noise: float
    value: float
    bound: float
    prices: dict[str, float]
    feasible: bool
    #: The columns of the mix, from which a further solve can start.
    columns: list[Column]


def solve(
    every_pool: Sequence[PoolRows],
    objective: Floats,
    limits: Mapping[str, Sequence[Row]],
    earlier: Solution | None = None,
) -> Solution:
    """Maximise the mean of d · `objective` within each limit's rows.

    Pools with no training rows come last. They take no part, and get their groups' final prices.
    """
    pools = [pool for pool in every_pool if pool.everyone[ONE]]
    size = sum(float(np.abs(objective @ pool.values) @ pool.weight) for pool in pools) or 1
    master = Master(objective / size, limits, len(every_pool), len(pools))
    master.add(
        _column(k, sign * _CONSTANT, (sign > 0) * pool.everyone, master)
        for k, pool in enumerate(pools)
        for sign in (-1, 1)
    )
    master.add(_as_decided(earlier.columns if earlier else [], pools, master))
    ladders = []
    if master.only_counts:
        ladders = [Ladder(k, pool, master.objective) for k, pool in enumerate(pools)]
        rungs = max(_RUNGS // len(pools), 4)
        master.add(column for ladder in ladders for column in ladder.spread(rungs))

    best, bounded = np.inf, False
    for penalty in _PENALTIES:
        mix, found = _generate(pools, ladders, master, penalty)
        if not (bounded or _reached(mix, found, _STALLED)):
            # Prices that punish a better score can stall the search. Find the best prices as if
            # that were allowed, and go on from the rule's own columns at those met on the way.
            free = Master(master.objective, limits, len(every_pool), len(pools))
            free.add(master.columns)
            ideal, lowest = _generate(pools, [], free, penalty, monotone=False)
            # If that broke no limit, a higher penalty would not change it.
            best, bounded = min(best, found, lowest), ideal.excess <= _CLOSE
            master.add(_as_decided(free.columns[len(master.columns) :], pools, master))
            mix, found = _generate(pools, ladders, master, penalty)
        best = min(best, found)
        if mix.excess <= _CLOSE:
            break
    last = master.priced(mix.duals)
    kept = [(s, c) for s, c in zip(mix.shares, master.columns, strict=False) if s > 1e-11]
    mixes: list[list[tuple[float, Floats]]] = [[] for _ in pools]
    for share, (k, coefficients, *_) in kept:
        mixes[k].append((share, size * _restated(pools[k], coefficients, last[k])))
    mixes += [[(1.0, size * column)] for column in last[len(pools) :]]
    prices = {key: size * price for key, price in master.prices(mix).items()}
    value, bound_found = size * mix.value, size * max(best, mix.value)
    used = [column for _, column in kept]
    return Solution(mixes, size * _NOISE, value, bound_found, prices, mix.excess <= _BROKEN, used)


def _generate(
    pools: Sequence[PoolRows],
    ladders: list[Ladder],
    master: Master,
    penalty: float,
    *,
    monotone: bool = True,
) -> tuple[Mix, float]:
    """Add columns until their mix is the best. Give that mix, and the lowest bound."""
    best, tried, surplus = np.inf, np.full((len(pools), 5), np.inf), np.zeros(len(pools))
    for _ in range(_MOST_ROUNDS):
        mix, new = master.mix(penalty), []
        priced = master.priced(mix.duals)[: len(pools)]
        for k in np.flatnonzero(np.abs(priced - tried).max(axis=1) > _UNMOVED).tolist():
            column = priced[k] - _CONSTANT * (rounding := pools[k].rounding(priced[k]))
            plain, own = pools[k].surplus(column)
            tried[k], surplus[k] = priced[k], np.maximum(plain + rounding, 0) @ pools[k].weight
            used = pools[k].totals((own if monotone else plain) > _NOISE)
            new.append(_column(k, column, used, master))
        best = min(best, master.bound(mix.duals, surplus.sum()))
        if _reached(mix, best, _CLOSE) or not master.add(new):
            break
        if ladders:
            granted = master.granted(mix)
            master.add(cut for each in ladders for cut in each.around(granted[each.number]))
    return mix, best


def _column(pool: int, coefficients: Floats, totals: Floats, master: Master) -> Column:
    return Column(pool, coefficients, float(totals @ master.objective), totals)


def _as_decided(
    columns: list[Column], pools: Sequence[PoolRows], master: Master
) -> Iterator[Column]:
    """The columns of another search, with what the rule would grant by them."""
    for k, coefficients, *_ in columns:
        granted = pools[k].surplus(coefficients)[1] > _NOISE
        yield _column(k, coefficients, pools[k].totals(granted), master)


def _reached(mix: Mix, bound: float, within: float) -> bool:
    return mix.excess <= _BROKEN and bound - mix.value <= within * abs(bound)


def _restated(pool: PoolRows, column: Floats, last: Floats) -> Floats:
    """The `last` prices, with the constant moved just enough to keep the column's decisions.

    Otherwise "everyone", or a column of wild early prices, would grant any new case at all.
    """
    granted, surplus = pool.surplus(column)[1] > _NOISE, pool.surplus(last)[1]
    lowest = surplus.compress(granted).min(initial=np.inf)
    highest = surplus.compress(~granted).max(initial=-np.inf)
    rounding = pool.rounding(last)
    lowest, highest = lowest - rounding, highest + rounding
    if lowest - highest < 2 * _NOISE:
        return column
    return last + _CONSTANT * np.clip(0, 2 * _NOISE - lowest, -highest)
