"""The small programme that mixes each pool's columns within the limits.

A pool is the rows that are in the same groups, of those that the limits bind.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nashfair.arrays import Floats, Ints
from nashfair.rules.constraints import ONE, Row

_QUICK = {
    "output_flag": False,
    "threads": 1,
    "presolve": "off",
    "simplex_scale_strategy": 0,  # the rows come scaled
    "simplex_strategy": 0,  # whichever of primal and dual can go on from the last mix
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
}
#: Nearly equal columns beside a high penalty can defeat it. Each of these then starts afresh.
_RETRIES: tuple[dict[str, Any], ...] = (
    {"simplex_scale_strategy": 2},
    {"solver": "ipm"},
    {"solver": "choose"},
)


class Column(NamedTuple):
    pool: int
    coefficients: Floats
    #: What its grants add to the objective, and their totals of the terms that a limit looks at.
    worth: float
    totals: Floats


class Mix(NamedTuple):
    #: The weight of each column, and for each row its dual and its t.
    shares: Floats
    duals: Floats
    t: Floats
    value: float
    #: The largest amount by which a row is broken.
    excess: float


class Master:
    """It takes each limit's rows, under its key. The objective is to be of size 1, like them.

    It prices all the `pools`, and mixes columns for the first `mixed` of them. Unless it
    `can_refuse` everyone, any row may have to be broken.
    """

    def __init__(
        self,
        objective: Floats,
        limits: Mapping[str, Sequence[Row]],
        pools: int,
        mixed: int,
        *,
        can_refuse: bool = True,
    ) -> None:
        from highspy import Highs

        self.objective, self.limits, self.pools = objective, limits, pools
        self.keys = [key for key, rows in limits.items() for _ in rows]
        self.rows = rows = [row for rows in limits.values() for row in rows]
        self.columns: list[Column] = []
        self._seen: set[tuple[float, ...]] = set()
        self._most = np.array([row.most for row in rows], dtype=float)

        # A pool is in few of the rows. These are their places, and their coefficients.
        width = max(Counter(pool for row in rows for pool in row.pools).values(), default=0)
        self._places, self._on_totals = np.zeros((pools, width), int), np.zeros((pools, width, 5))
        filled = [0] * pools
        for place, row in enumerate(rows):
            for pool in row.pools:
                slot, filled[pool] = (pool, filled[pool]), filled[pool] + 1
                self._places[slot], self._on_totals[slot] = place, row.on_totals

        self._highs = Highs()
        self._set(_QUICK)
        lower, upper = np.r_[self._most - np.inf, np.ones(mixed)], np.r_[self._most, np.ones(mixed)]
        self._highs.addRows(len(lower), lower, upper, 0, *np.zeros((2, 0), np.int32), np.zeros(0))
        bands = [(key, row.attribute) for key, row in zip(self.keys, rows, strict=True)]
        ts = [band for band in dict.fromkeys(bands) if band[1] is not None]
        self._in_band = np.reshape(
            [[t == band for band in bands] for t in ts], (len(ts), len(rows))
        )
        self._on_t = self._in_band * np.array([row.on_t for row in rows])
        self._append(np.zeros(len(ts)), np.arange(len(rows)), self._on_t, lower=-np.inf)
        # Refusing everyone meets every row but these, so only they need an elastic variable.
        hard = np.flatnonzero((self._most < 0) | (not can_refuse))
        self._append(np.zeros(len(hard)), hard[:, None], -np.ones((len(hard), 1)))
        self._elastic = np.arange(len(ts), len(ts) + len(hard), dtype=np.int32)

    @property
    def only_counts(self) -> bool:
        """Whether there are limits, and all of them are on the number of grants."""
        return bool(self.rows) and not np.delete(self._on_totals, ONE, axis=-1).any()

    def add(self, columns: Iterable[Column]) -> bool:
        """Add those that are new, and say whether any was."""
        new = []
        for column in columns:
            if (key := (column.pool, column.worth, *column.totals.tolist())) not in self._seen:
                self._seen.add(key)
                new.append(column)
        if new:
            pool, _, worth, totals = map(np.array, zip(*new, strict=True))
            used = np.einsum("crk,ck->cr", self._on_totals[pool], totals)
            places = np.column_stack([self._places[pool], len(self.rows) + pool])
            self._append(-worth, places, np.column_stack([used, np.ones(len(new))]))
            self.columns += new
        return bool(new)

    def mix(self, penalty: float) -> Mix:
        """The best mix of the columns so far. Breaking a row costs `penalty`."""
        highs, elastic = self._highs, self._elastic
        highs.changeColsCost(len(elastic), elastic, np.full(len(elastic), penalty))
        if not (self._solved() or any(map(self._solved_afresh, _RETRIES))):
            raise RuntimeError(f"HiGHS could not mix the columns: {highs.getModelStatus().name}")
        found, ts = highs.getSolution(), len(self._on_t)
        values, duals = np.array(found.col_value), np.array(found.row_dual[: len(self.rows)])
        shares, excess = values[ts + len(elastic) :], values[elastic].max(initial=0)
        value = float(shares @ [column.worth for column in self.columns])
        return Mix(shares, np.maximum(-duals, 0), values[:ts] @ self._in_band, value, excess)

    def priced(self, duals: Floats) -> Floats:
        """For each pool, the coefficients of v less the price of a grant."""
        return self.objective - np.einsum("pr,prk->pk", duals[self._places], self._on_totals)

    def bound(self, duals: Floats, surplus: float) -> float:
        """No rule does better. `surplus` is the mean of max(v − price, 0), and t is of size 1."""
        return float(duals @ self._most + np.abs(self._on_t @ duals).sum() + surplus)

    def granted(self, mix: Mix) -> Floats:
        """For each pool, the weight of its grants."""
        granted = np.zeros(self.pools)
        for place in np.flatnonzero(mix.shares).tolist():
            column = self.columns[place]
            granted[column.pool] += mix.shares[place] * column.totals[ONE]
        return granted

    def prices(self, mix: Mix) -> dict[str, float]:
        """The rise in the objective for each unit that a limit is loosened."""
        found = dict.fromkeys(self.limits, 0.0)
        granted = self.granted(mix).sum()
        for key, row, dual, t in zip(self.keys, self.rows, mix.duals, mix.t, strict=True):
            found[key] += float(dual * np.dot(row.give, (1, t, granted)))
        return found

    def _append(self, costs: Floats, places: Ints, values: Floats, lower: float = 0) -> None:
        """Give HiGHS a variable for each cost, with its `values` in the rows at its `places`."""
        given, count = values != 0, len(costs)
        sizes = given.sum(axis=1)
        entries = sizes.cumsum() - sizes, np.broadcast_to(places, given.shape)[given], values[given]
        bounds = np.full(count, lower, dtype=float), np.full(count, np.inf)
        self._highs.addCols(count, costs, *bounds, sizes.sum(), *entries)

    def _set(self, options: Mapping[str, Any]) -> None:
        for option in options.items():
            self._highs.setOptionValue(*option)

    def _solved(self) -> bool:
        # HiGHS keeps the threads of its first run, and refuses a later run that asks for another
        # number. So neither the caller's earlier runs bind ours, nor ours the caller's later ones.
        self._highs.resetGlobalScheduler(False)
        self._highs.run()
        self._highs.resetGlobalScheduler(False)
        return self._highs.getModelStatus().name == "kOptimal"

    def _solved_afresh(self, options: Mapping[str, Any]) -> bool:
        self._highs.clearSolver()
        self._set(options)
        return self._solved()
