"""Column generation: the prices of the limits, with no variable for each row."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.rules.limits import Limits
from nashfair.rules.optimal.master import Master, Mix, rows_of
from nashfair.rules.optimal.terms import GOOD, ONE, Terms

#: A column grants only where v exceeds the price by this share of mean |v|, so that rounding
#: never decides.
_NOISE = 1e-10
#: The value is taken as the optimum once it is this close to the bound. A looser stop sends
#: cases to a lot for no reason.
_CLOSE = 1e-9
#: A search that ends further than this from the bound has stalled.
_STALLED = 1e-6
_MOST_ROUNDS = 300
#: What breaking a limit costs. Each is tried in turn while a limit is broken by more than _BROKEN.
_PENALTIES, _BROKEN = (1e3, 1e5, 1e7), 1e-8
#: A ladder is first cut in this many equal parts, and then at these distances from the mix.
_RUNGS, _STEPS = 16, np.r_[0, -2, np.outer([-1, 1], 4 ** np.arange(8)).ravel()]
_CONSTANT = np.eye(5)[ONE]


class Pool:
    """Training rows that share their prices. Their weights are shares of all training rows."""

    def __init__(self, terms: Terms, weight: Floats) -> None:
        self.terms, self.weight = terms, weight
        self.values = np.empty((5, len(weight)))
        for values, start, slope in zip(self.values, terms.start, terms.slope, strict=True):
            np.multiply(slope, terms.p, out=values)
            values += start
        self.everyone = self.values @ weight
        self.sizes = np.array([np.abs(values) @ weight for values in self.values])
        self.mean_p = float(divide(self.everyone[GOOD], self.everyone[ONE], empty=0.5))
        slopes = [(slope.min(initial=np.inf), slope.max(initial=0)) for slope in terms.slope]
        self._slopes = np.array(slopes if len(weight) else np.zeros((5, 2))).T

    def surplus(self, column: Floats) -> tuple[Floats, Floats]:
        """Each row's v less its price: as it is, and as the rule judges it."""
        plain = column @ self.values
        if (column * self._slopes).min(axis=0).sum() >= 0:  # no row's can fall with p
            return plain, plain
        return plain, self.terms.surplus(column, self.mean_p)

    def totals(self, granted: Bools | Floats) -> Floats:
        return self.values @ (self.weight * granted)


class Column(NamedTuple):
    pool: int
    coefficients: Floats
    #: What its grants add to the objective, and their totals of the terms that a limit looks at.
    worth: float
    totals: Floats

    @classmethod
    def of(cls, pool: int, coefficients: Floats, totals: Floats, master: Master) -> "Column":
        return cls(pool, coefficients, float(totals @ master.objective), totals)


class Ladder:
    """A pool's rows in order of v. Where limits only count grants, no price changes that order.

    Each cut of it is then a column that takes no pass over the rows, so a round can try many.
    """

    def __init__(self, number: int, pool: Pool, objective: Floats) -> None:
        self.number, self.objective = number, objective
        (plain, judged), weight = pool.surplus(objective), pool.weight
        if plain is judged and (weight == weight[:1]).all():  # sorting values alone is far quicker
            self.cost = np.sort(-judged)
            plain = -self.cost
        else:
            order = np.argsort(-judged)
            self.cost, plain, weight = -judged[order], plain[order], weight[order]
        #: Of the rows before each rank.
        self.worth, self.granted = np.zeros((2, len(weight) + 1))
        np.cumsum(plain * weight, out=self.worth[1:])
        np.cumsum(weight, out=self.granted[1:])

    def spread(self) -> list[Column]:
        return self._cuts(np.arange(_RUNGS) * len(self.cost) // _RUNGS)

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
    pools: Sequence[Pool],
    bound: int,
    objective: Floats,
    limits: Limits,
    floors: Floats,
    least: float | None = None,
    earlier: Solution | None = None,
) -> Solution:
    """Maximise the mean of d · `objective`. See `rows_of` for `bound`, `floors` and `least`."""
    size = sum(float(np.abs(objective @ pool.values) @ pool.weight) for pool in pools) or 1
    everyone, sizes = (
        np.array([getattr(p, name) for p in pools]) for name in ("everyone", "sizes")
    )
    master = Master(
        objective / size, rows_of(limits, everyone, sizes, bound, floors, least), len(pools)
    )
    columns = [
        Column.of(k, sign * _CONSTANT, (sign > 0) * everyone[k], master)
        for k in range(len(pools))
        for sign in (-1, 1)
    ]
    columns += _judged(earlier.columns if earlier else [], pools, master)
    ladders = []
    if master.only_counts:
        ladders = [Ladder(k, pool, master.objective) for k, pool in enumerate(pools)]
        columns += [column for ladder in ladders for column in ladder.spread()]

    best = np.inf
    for penalty in _PENALTIES:
        mix, found = _generate(pools, ladders, master, columns, penalty)
        if not _reached(mix, found, _STALLED):
            # Prices that punish a better score can stall the search. Find the best prices as if
            # that were allowed, and go on from the rule's own columns at those met on the way.
            free = list(columns)
            best = min(best, found, _generate(pools, [], master, free, penalty, judged=False)[1])
            columns += _judged(free[len(columns) :], pools, master)
            mix, found = _generate(pools, ladders, master, columns, penalty)
        best = min(best, found)
        if mix.excess <= _BROKEN:
            break
    last = master.columns(mix.duals)
    kept = [(share, c) for share, c in zip(mix.shares, columns, strict=False) if share > 1e-11]
    mixes: list[list[tuple[float, Floats]]] = [[] for _ in pools]
    for share, (k, coefficients, *_) in kept:
        mixes[k].append((share, size * _restated(pools[k], coefficients, last[k])))
    prices = {key: size * price for key, price in master.prices(mix).items()}
    value, bound_found = size * mix.value, size * max(best, mix.value)
    used = [column for _, column in kept]
    return Solution(mixes, size * _NOISE, value, bound_found, prices, mix.excess <= _BROKEN, used)


def _generate(
    pools: Sequence[Pool],
    ladders: list[Ladder],
    master: Master,
    columns: list[Column],
    penalty: float,
    *,
    judged: bool = True,
) -> tuple[Mix, float]:
    """Add to `columns` until their mix is the best. Give that mix, and the lowest bound."""
    seen, best = {(column.pool, column.worth, *column.totals) for column in columns}, np.inf
    for _ in range(_MOST_ROUNDS):
        owners, _, worth, totals = map(np.array, zip(*columns, strict=True))
        mix, new, surplus = master.mix(owners, worth, totals, penalty), list[Column](), 0.0
        for k, coefficients in enumerate(master.columns(mix.duals)):
            plain, own = pools[k].surplus(coefficients)
            surplus += float(np.maximum(plain, 0) @ pools[k].weight)
            used = pools[k].totals((own if judged else plain) > _NOISE)
            new += _unseen([Column.of(k, coefficients, used, master)], seen)
        best = min(best, master.bound(mix.duals, surplus))
        if not new or _reached(mix, best, _CLOSE):
            break
        granted = np.bincount(owners, mix.shares * totals[:, ONE])
        for ladder in ladders:
            new += _unseen(ladder.around(granted[ladder.number]), seen)
        columns += new
    return mix, best


def _judged(columns: list[Column], pools: Sequence[Pool], master: Master) -> Iterator[Column]:
    """The columns of another search, with what the rule would grant by them."""
    for k, coefficients, *_ in columns:
        granted = pools[k].surplus(coefficients)[1] > _NOISE
        yield Column.of(k, coefficients, pools[k].totals(granted), master)


def _reached(mix: Mix, bound: float, within: float) -> bool:
    return mix.excess <= _BROKEN and bound - mix.value <= within * abs(bound)


def _unseen(columns: list[Column], seen: set[tuple[float, ...]]) -> Iterator[Column]:
    for column in columns:
        if (key := (column.pool, column.worth, *column.totals)) not in seen:
            seen.add(key)
            yield column


def _restated(pool: Pool, column: Floats, last: Floats) -> Floats:
    """The `last` prices, with the constant moved just enough to keep the column's decisions.

    Otherwise "everyone", or a column of wild early prices, would grant any new case at all.
    """
    granted, surplus = pool.surplus(column)[1] > _NOISE, pool.surplus(last)[1]
    lowest = surplus.compress(granted).min(initial=np.inf)
    highest = surplus.compress(~granted).max(initial=-np.inf)
    if lowest - highest < 2 * _NOISE:
        return column
    return last + _CONSTANT * np.clip(0, 2 * _NOISE - lowest, -highest)
