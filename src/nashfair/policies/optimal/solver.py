"""Column generation: the prices of the limits, with no variable for each row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, divide
from nashfair.policies.limits import Limits
from nashfair.policies.optimal.master import Master, Mix, rows_of
from nashfair.policies.optimal.terms import GOOD, ONE, Terms

#: A column grants only where v exceeds the price by this share of mean |v|, so that rounding
#: never decides.
_NOISE = 1e-10
#: The value is taken as the optimum once it is this close to the bound. A looser stop sends
#: cases to a lot for no reason.
_CLOSE = 1e-9
_MOST_ROUNDS = 300
#: What breaking a limit costs. Each is tried in turn while a limit is broken by more than _BROKEN.
_PENALTIES, _BROKEN = (1e3, 1e5, 1e7), 1e-8


class Pool:
    """Training rows that share their prices. Their weights are shares of all training rows."""

    def __init__(self, terms: Terms, weight: Floats) -> None:
        self.terms, self.weight = terms, weight
        self.values = np.array([terms.value(term) for term in range(5)])
        self.everyone, self.sizes = self.values @ weight, np.abs(self.values) @ weight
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
    totals: Floats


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
        Column(k, sign * np.eye(5)[ONE], (sign > 0) * everyone[k])
        for k in range(len(pools))
        for sign in (-1, 1)
    ]
    columns += earlier.columns if earlier else []

    best = np.inf
    for penalty in _PENALTIES:
        mix, found = _generate(pools, master, columns, penalty)
        best = min(best, found)
        if mix.excess <= _BROKEN:
            break
    last = master.columns(mix.duals)
    kept = [(share, c) for share, c in zip(mix.shares, columns, strict=False) if share > 1e-11]
    mixes: list[list[tuple[float, Floats]]] = [[] for _ in pools]
    for share, (k, coefficients, _) in kept:
        mixes[k].append((share, size * _restated(pools[k], coefficients, last[k])))
    prices = {key: size * price for key, price in master.prices(mix).items()}
    value, bound_found = size * mix.value, size * max(best, mix.value)
    used = [column for _, column in kept]
    return Solution(mixes, size * _NOISE, value, bound_found, prices, mix.excess <= _BROKEN, used)


def _generate(
    pools: Sequence[Pool], master: Master, columns: list[Column], penalty: float
) -> tuple[Mix, float]:
    """Add to `columns` until their mix is the best. Give that mix, and the lowest bound."""
    seen, best = {(column.pool, *column.totals) for column in columns}, np.inf
    for _ in range(_MOST_ROUNDS):
        owners, _, totals = map(np.array, zip(*columns, strict=True))
        mix, new, surplus = master.mix(owners, totals, penalty), [], 0.0
        for k, coefficients in enumerate(master.columns(mix.duals)):
            plain, judged = pools[k].surplus(coefficients)
            surplus += float(np.maximum(plain, 0) @ pools[k].weight)
            column = Column(k, coefficients, pools[k].totals(judged > _NOISE))
            if (key := (k, *column.totals)) not in seen:
                seen.add(key)
                new.append(column)
        best = min(best, master.bound(mix.duals, surplus))
        if not new or (mix.excess <= _BROKEN and best - mix.value <= _CLOSE * abs(best)):
            break
        columns += new
    return mix, best


def _restated(pool: Pool, column: Floats, last: Floats) -> Floats:
    """The `last` prices, with the constant moved just enough to keep the column's decisions.

    Otherwise "everyone", or a column of wild early prices, would grant any new case at all.
    """
    granted, surplus = pool.surplus(column)[1] > _NOISE, pool.surplus(last)[1]
    lowest, highest = surplus[granted].min(initial=np.inf), surplus[~granted].max(initial=-np.inf)
    if lowest - highest < 2 * _NOISE:
        return column
    return last + np.eye(5)[ONE] * np.clip(0, 2 * _NOISE - lowest, -highest)
