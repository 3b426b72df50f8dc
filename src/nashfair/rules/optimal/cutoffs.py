"""The cut-offs with the most welfare within the limits: one for everyone, or one for each pool.

Welfare is not concave along the order of risk, so the linear programme may mix two distant
cut-offs. Its prices only say where to look. The cut-offs near its mix, and those that cost least at
its prices, are then tried in every combination, exactly.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.rules.constraints import INSTITUTION, ONE, Row
from nashfair.rules.limits import Limits, ProfitShare
from nashfair.rules.optimal.master import Column, Master, Mix
from nashfair.rules.optimal.pools import Pools
from nashfair.rules.safest import just_past

#: Of more different scores than this, only evenly spread ones can be a cut-off.
_MOST_STEPS = 20_000
#: The combinations that are tried at first, and on a small table if those may have missed the best.
_FEW, _MANY = 10_000, 1_000_000
_SMALL_TABLE = 1_500
#: The pools whose cut-offs are tried together. Any others keep the one nearest their mix.
_MOST_OPEN = 5
#: A value is the best if it is within this share of the bound, and a row is kept if within _KEPT.
_CLOSE, _KEPT = 2e-4, 1e-9
_PENALTY, _MOST_ROUNDS = 1e3, 100
#: If no combination keeps the limits, the programme aims so far inside them, each in turn.
_INSIDE = (0, 0.001, 0.004, 0.016)


class Ladders:
    """For each pool, the totals of the terms at each cut-off that changes them: its rungs.

    A step is a run of scores, with the best first. A cut-off is named by the last step that it
    approves, which is −1 if there is none.
    """

    def __init__(self, pools: Pools, score: Floats, p: Floats, passes: Bools) -> None:
        order = np.argsort(-score)
        ends = np.flatnonzero(np.diff(score[order], append=-np.inf))
        ends = ends[:: -(1 + len(ends) // _MOST_STEPS)][::-1]
        self.step = np.empty(len(score), dtype=np.intp)
        self.step[order] = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=-1))
        #: The rows on each side of each cut-off, with −1 for none.
        self._sides = np.r_[-1, order[ends]], np.r_[order[np.r_[0, ends[:-1] + 1]], -1]
        self._score, self._p = score, p
        self.steps: list[Ints] = []
        self.totals: list[Floats] = []
        self.common = np.zeros((5, len(ends) + 1))
        for pool, rows in zip(pools.each, pools.rows, strict=True):
            weight = pool.whole_weight * passes[rows]
            used = np.bincount(self.step[rows], weight, len(ends)) > 0
            rung, steps = used.cumsum()[self.step[rows]], np.flatnonzero(used)
            sums = np.array([np.bincount(rung, k * weight, len(steps) + 1) for k in pool.values])
            self.steps.append(np.r_[steps[0] - 1 if len(steps) else -1, steps])
            self.totals.append(sums.cumsum(axis=1, dtype=float))
            self.common[:, steps + 1] += sums[:, 1:]
        self.common = self.common.cumsum(axis=1)

    def chance(self, pools: Pools, steps: Ints) -> Floats:
        """Each training row's, where each pool has this cut-off."""
        chance = np.empty(len(self.step))
        for rows, step in zip(pools.rows, steps, strict=True):
            chance[rows] = self.step[rows] <= step
        return chance * pools.passes

    def cutoff(self, step: int) -> tuple[float, float]:
        """As a score, and as a probability."""
        rows = [side[step + 1] for side in self._sides]
        score, p = ([None if k < 0 else float(x[k]) for k in rows] for x in (self._score, self._p))
        return just_past(*score), max(just_past(*p), 0)


class Cuts(NamedTuple):
    #: Each pool's cut-off, as a step.
    steps: Ints
    value: float
    bound: float
    feasible: bool


def best_cuts(
    pools: Pools, ladders: Ladders, objective: Floats, limits: Limits, rows: Mapping[str, list[Row]]
) -> Cuts:
    """The common cut-off if it keeps every limit, and else the best one for each free pool."""
    common = common_step(ladders.common, objective, limits, rows)
    at_common = [max(int(steps.searchsorted(common, "right")) - 1, 0) for steps in ladders.steps]
    fixed = [totals[:, [rung]] for totals, rung in zip(ladders.totals, at_common, strict=True)]
    steps = np.full(len(fixed), common)
    if _keeps(rows, fixed).all():
        value = float(objective @ ladders.common[:, common + 1])
        return Cuts(steps, value, value, True)
    free = pools.free & np.array([len(each) > 1 for each in ladders.steps])
    options = [(ladders.totals if is_free else fixed)[k] for k, is_free in enumerate(free)]
    rungs, value, bound = _Search(options, objective, rows).best()
    for pool in np.flatnonzero(free) if rungs else ():
        steps[pool] = ladders.steps[pool][rungs[pool]]
    return Cuts(steps, value, max(bound, value), bool(rungs))


def common_step(
    totals: Floats, objective: Floats, limits: Limits, rows: Mapping[str, list[Row]]
) -> int:
    """The cut-off of the fit with no limit on groups."""
    keys = (each.key for each in limits if not (each.on_groups or isinstance(each, ProfitShare)))
    allowed = _keeps(
        {key: [row._replace(pools=[0]) for row in rows[key]] for key in keys}, [totals]
    )
    if limits.profit_share is not None:
        most = totals[INSTITUTION, allowed].max()
        allowed &= totals[INSTITUTION] >= most - (1 - limits.profit_share) * abs(most)
    return int(np.where(allowed, objective @ totals, -np.inf).argmax()) - 1


def _keeps(rows: Mapping[str, list[Row]], options: Sequence[Floats]) -> Bools:
    """For each combination of the pools' options, whether some place of each band keeps the rows.

    The result has an axis for each pool that has several options, or one of length 1.
    """
    shapes = _shapes(options)
    keeps = np.ones(np.broadcast_shapes(*set(shapes)), dtype=bool)
    lowest, highest = (dict[object, Any]() for _ in range(2))
    for band, row in (((key, row.attribute), row) for key in rows for row in rows[key]):
        used = sum((row.on_totals @ options[pool]).reshape(shapes[pool]) for pool in row.pools)
        room = row.most + _KEPT - used
        if row.on_t > 0:
            highest[band] = np.minimum(highest.get(band, np.inf), room / row.on_t)
        elif row.on_t < 0:
            lowest[band] = np.maximum(lowest.get(band, -np.inf), room / row.on_t)
        else:
            keeps &= room >= 0
    return reduce(
        np.logical_and, (lowest.get(band, -np.inf) <= highest[band] for band in highest), keeps
    )


def _shapes(options: Sequence[Floats]) -> list[tuple[int, ...]]:
    """The shape that gives each pool's options an axis of their own."""
    several = [pool for pool, each in enumerate(options) if each.shape[1] > 1] or [-1]
    return [
        tuple(each.shape[1] if pool == axis else 1 for axis in several)
        for pool, each in enumerate(options)
    ]


class _Search:
    """`options` has the totals at each rung of each pool."""

    def __init__(
        self, options: Sequence[Floats], objective: Floats, rows: Mapping[str, list[Row]]
    ) -> None:
        self.options, self.by_limit = options, rows
        self.rows = [row for each in rows.values() for row in each]
        self.size = sum(float(np.abs(objective @ each).max()) for each in options) or 1
        self.objective = objective / self.size

    def best(self) -> tuple[list[int], float, float]:
        """Each pool's rung, or none if nothing keeps the limits; their value; and its bound."""
        every: list[Ints] = [np.arange(each.shape[1]) for each in self.options]
        if math.prod(map(len, every)) <= _FEW:
            value, rungs = self._tried(every)
            return rungs, self.size * value, self.size * value
        best, bound = self._tried([each[:1] for each in every]), np.inf
        for master, mix, allowed in self._programmes(every):
            priced = master.priced(mix.duals)
            worth = [priced[k] @ self.options[k][:, each] for k, each in enumerate(allowed)]
            if is_first := bound == np.inf:
                bound = master.bound(mix.duals, sum(each.max() for each in worth))
                if mix.excess > 1e-6:
                    break
            tried = self._tried(self._promising(master, mix, allowed, worth, _FEW))
            small = is_first and sum(map(len, every)) <= _SMALL_TABLE
            if small and bound - tried[0] > _CLOSE * abs(bound):
                tried = max(tried, self._tried(self._promising(master, mix, allowed, worth, _MANY)))
            best = max(best, tried)
            if tried[1] and mix.value - tried[0] < 0.02 * abs(bound):
                break
        return best[1], self.size * best[0], self.size * bound

    def _programmes(self, allowed: list[Ints]) -> Iterator[tuple[Master, Mix, list[Ints]]]:
        """First as it is. Then with each band held in its place, and ever further inside."""
        master, mix = self._solved(allowed, 0)
        yield master, mix, allowed
        allowed = list(allowed)
        for row, t in zip(self.rows, mix.t, strict=True):
            several = [pool for pool in row.pools if self.options[pool].shape[1] > 1]
            if len(several) == 1:  # a row that one pool's cut-off keeps or breaks by itself
                used = sum(row.on_totals @ self.options[k][:, allowed[k]] for k in row.pools)
                if (kept := used + row.on_t * t <= row.most + _KEPT / 2).any():
                    allowed[several[0]] = allowed[several[0]][kept]
        for inside in _INSIDE:
            yield *self._solved(allowed, inside), allowed

    def _solved(self, allowed: Sequence[Ints], inside: float) -> tuple[Master, Mix]:
        """By column generation. A pool's best column is the peak of a running sum."""
        rows = {
            key: [row._replace(most=row.most - inside * (len(row.pools) > 1)) for row in each]
            for key, each in self.by_limit.items()
        }
        master = Master(self.objective, rows, len(allowed), len(allowed), can_refuse=False)
        options = [each[:, rungs] for each, rungs in zip(self.options, allowed, strict=True)]

        def column(pool: int, place: int) -> Column:
            totals = options[pool][:, place]
            return Column(pool, self.objective, float(self.objective @ totals), totals)

        spread = np.linspace(0, 1, max(48 // len(allowed), 6))
        master.add(
            column(k, int(x * (len(each) - 1))) for k, each in enumerate(allowed) for x in spread
        )
        for _ in range(_MOST_ROUNDS):
            mix = master.mix(_PENALTY)
            worth = list(map(np.matmul, master.priced(mix.duals), options))
            gap = master.bound(mix.duals, sum(each.max() for each in worth)) - mix.value
            if mix.excess <= _KEPT and gap <= _CLOSE / 2 * abs(mix.value):
                break
            if not master.add(column(k, int(each.argmax())) for k, each in enumerate(worth)):
                break
        return master, mix

    def _promising(
        self, master: Master, mix: Mix, allowed: list[Ints], worth: list[Floats], combinations: int
    ) -> list[Ints]:
        """The rungs to try. The pools with the widest mixes, then the largest, are open."""
        granted, width = master.granted(mix), np.zeros(len(allowed))
        for place in np.flatnonzero(mix.shares > _KEPT):
            column = master.columns[place]
            width[column.pool] += mix.shares[place] * abs(column.totals[ONE] - granted[column.pool])
        sizes = np.array(list(map(len, allowed)))
        widest = np.lexsort((-sizes, -width.round(12)))[:_MOST_OPEN]
        counts = np.ones(len(allowed), dtype=int)
        for done, pool in enumerate(sorted(widest, key=sizes.__getitem__)):
            share = (combinations / counts.prod()) ** (1 / (len(widest) - done))
            counts[pool] = min(sizes[pool], int(share + 1e-9))
        chosen = []
        for pool, (rungs, count) in enumerate(zip(allowed, counts, strict=True)):
            distance = np.abs(self.options[pool][ONE, rungs] - granted[pool])
            priority = -worth[pool]
            priority[np.argsort(distance)[: -(-2 * count // 3)]] = -np.inf
            chosen.append(rungs[np.argsort(priority)[:count]])
        return chosen

    def _tried(self, rungs: Sequence[Ints]) -> tuple[float, list[int]]:
        """The best of all combinations of these rungs that keeps the limits, with its value."""
        options = [each[:, chosen] for each, chosen in zip(self.options, rungs, strict=True)]
        shapes, keeps = _shapes(options), _keeps(self.by_limit, options)
        if not keeps.any():
            return -np.inf, []
        pairs = sorted(zip(options, shapes, strict=True), key=lambda pair: pair[0].shape[1])
        value = np.where(keeps, sum((self.objective @ x).reshape(k) for x, k in pairs), -np.inf)
        places = iter(np.unravel_index(value.argmax(), value.shape))
        return float(value.max()), [int(k[next(places) if len(k) > 1 else 0]) for k in rungs]
