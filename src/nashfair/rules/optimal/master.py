"""The limits as constraints on each pool's totals, and the small programme that mixes columns.

A pool is a group that the group limits bind, or all the other rows together.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Floats, Ints
from nashfair.rules.limits import Limits
from nashfair.rules.optimal.terms import AMOUNT, GOOD, INSTITUTION, ONE, SUBJECT

_TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
#: Nearly equal columns beside a high penalty can defeat the first, and quickest, of these.
_ATTEMPTS: tuple[tuple[str, dict[str, float]], ...] = (
    ("highs-ds", {"presolve": False, **_TIGHT}),
    ("highs-ipm", _TIGHT),
    ("highs", {}),
)
_TERM = np.eye(5)
#: The limits that have a free variable t, and the rate that each keeps near it.
_RATES = {"impact_ratio": _TERM[ONE], "fpr_gap": _TERM[ONE] - _TERM[GOOD], "fnr_gap": _TERM[GOOD]}


class Row(NamedTuple):
    """`on_totals` · the totals of the pool (of each pool, if it is None) + `on_t` · t ≤ `most`."""

    key: str
    pool: int | None
    on_totals: Floats
    on_t: float
    most: float
    #: What one unit of the row comes to, in the limit's own terms.
    size: float = 1


def rows_of(
    limits: Limits, everyone: Floats, sizes: Floats, bound: int, floors: Floats, least: float | None
) -> list[Row]:
    """By pool, `everyone` has the totals of granting all, and `sizes` those of the terms' sizes.

    The first `bound` pools are groups. `floors` is the least S of each, and `least` the least B.
    """
    rows = []

    def add(key: str, pool: int | None, sign: int, term: int, most: float) -> None:
        size = (sizes[:, term].sum() if pool is None else sizes[pool, term]) or 1
        unit = size if pool is None else size / everyone[pool, ONE]  # a mean over the group
        rows.append(Row(key, pool, sign * _TERM[term] / size, 0, sign * most / size, unit))

    for key, term in (("grant_rate", ONE), ("amount_per_case", AMOUNT)):
        if (most := getattr(limits, key)) is not None:
            add(key, None, 1, term, most)
    if least is not None:
        add("profit_share", None, -1, INSTITUTION, least)
    for pool in range(bound):
        if limits.no_group_worse_off:
            add("no_group_worse_off", pool, -1, SUBJECT, floors[pool])
        for key, counted in _RATES.items():
            whole = counted @ everyone[pool]
            # A group with no bad case, or no good one, has no such error rate.
            if (limit := getattr(limits, key)) is not None and whole > 1e-12 * everyone[pool, ONE]:
                low, width = (limit, 0) if key == "impact_ratio" else (1, limit)
                rows.append(Row(key, pool, -counted / whole, low, 0))
                rows.append(Row(key, pool, counted / whole, -1, width))
    return rows


class Mix(NamedTuple):
    #: The weight of each column, each row's dual, and each t.
    shares: Floats
    duals: Floats
    t: Floats
    value: float
    #: The largest amount by which a row is broken.
    excess: float


@dataclass
class Master:
    """The objective is to be of size 1, like the rows."""

    objective: Floats
    rows: list[Row]
    pools: int

    def __post_init__(self) -> None:
        self.on_totals = np.zeros((self.pools, len(self.rows), 5))
        for place, row in enumerate(self.rows):
            self.on_totals[slice(None) if row.pool is None else row.pool, place] = row.on_totals
        on_t = [[row.on_t * (row.key == key) for key in _RATES] for row in self.rows]
        self.on_t = np.reshape(on_t, (-1, len(_RATES)))
        self.most = np.array([row.most for row in self.rows])
        # Refusing everyone meets every row but these, so only they need an elastic variable.
        self.elastic = -np.eye(len(self.rows))[:, self.most < 0]

    @property
    def only_counts(self) -> bool:
        """Whether there are limits, and all of them are on the number of grants."""
        return bool(self.rows) and not np.delete(self.on_totals, ONE, axis=-1).any()

    def mix(self, pool: Ints, worth: Floats, totals: Floats, penalty: float) -> Mix:
        """The best mix of these columns. Breaking a row costs `penalty`."""
        from scipy.optimize import linprog

        columns, ts, elastics = len(pool), len(_RATES), self.elastic.shape[1]
        used = np.einsum("crk,ck->rc", self.on_totals[pool], totals)
        programme = (
            np.r_[-worth, np.zeros(ts), np.full(elastics, penalty)],
            np.hstack([used, self.on_t, self.elastic]),
            self.most,
            np.pad(np.eye(self.pools)[:, pool], ((0, 0), (0, ts + elastics))),
            np.ones(self.pools),
        )
        for method, options in _ATTEMPTS:
            if (found := linprog(*programme, method=method, options=options)).success:
                break
        else:
            raise RuntimeError(f"HiGHS could not mix the columns: {found.message}")
        shares, t, broken = np.split(found.x, [columns, columns + ts])
        duals = np.maximum(-found.ineqlin.marginals, 0)
        return Mix(shares, duals, t, float(worth @ shares), float(broken.max(initial=0)))

    def columns(self, duals: Floats) -> Floats:
        """For each pool, v less the price of a grant."""
        return self.objective - duals @ self.on_totals

    def bound(self, duals: Floats, surplus: float) -> float:
        """No rule does better. `surplus` is the mean of max(v − price, 0), and t is from 0 to 1."""
        return float(duals @ self.most + np.maximum(-duals @ self.on_t, 0).sum() + surplus)

    def prices(self, mix: Mix) -> dict[str, float]:
        """The rise in the objective for each unit that a limit's rows are loosened."""
        found: dict[str, float] = {}
        for row, dual in zip(self.rows, mix.duals, strict=True):
            pull = 1 / row.size
            if row.key in _RATES:  # ρ t is the lower row's bound, and t + δ the upper row's
                pull = (row.on_t >= 0) * mix.t[0] if row.key == "impact_ratio" else row.on_t < 0
            found[row.key] = found.get(row.key, 0) + float(dual * pull)
        return found
