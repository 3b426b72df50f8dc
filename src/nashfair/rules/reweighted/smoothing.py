"""The rule with its step made smooth, which gives its totals a gradient for SLSQP to follow."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Floats, Ints
from nashfair.rules.batch import Batch
from nashfair.rules.constraints import AMOUNT, INSTITUTION, SUBJECT, Row
from nashfair.rules.limits import ImpactRatio, Limits
from nashfair.rules.optimal.pools import Pools
from nashfair.rules.optimal.terms import Terms, welfare
from nashfair.rules.reweighted.rule import ReweightedRule
from nashfair.scores.scale import expit

#: How far c may move from the score's own intercept.
_REACH = 3
#: What keeping every input whole is worth, as a share of the mean |v|. Halving all the α's can
#: leave the decisions as they are, and without this pull the search can drift toward 0.
_PULL = 0.01
#: The search sees at most so many rows of a pool. The rule that it finds is judged on all.
_MOST_ROWS = 10_000
_MOST_STEPS, _TOLERANCE = 60, 1e-5
#: Keeps the logarithm of a rate, and the division by a spread, finite.
_TINY = 1e-12


class Softness(NamedTuple):
    #: A decision is σ((u − τ) / width), for the standardised merit u.
    width: float = 0.05
    #: For each unit by which the constraints on groups are missed.
    slack_cost: float = 5


class Constraints:
    """The limits' rows, each as a level that, with its band's t, must not exceed 0.

    Those of `impact_ratio` are in logarithms, or granting hardly anyone would nearly meet them.
    """

    def __init__(self, rows: Mapping[str, Sequence[Row]], limits: Limits, lasting: Floats) -> None:
        """`lasting` is the share of each pool's grant rate that lasts on new cases."""
        pairs = [(limit, row) for limit in limits for row in rows[limit.key]]
        self.keys = np.array([limit.key for limit, _ in pairs], dtype=str)
        self.on_groups = np.array([limit.on_groups for limit, _ in pairs], dtype=bool)
        self.is_capacity = np.array([limit.is_capacity for limit, _ in pairs], dtype=bool)
        self._most, on_t = np.array([(row.most, row.on_t) for _, row in pairs]).reshape(-1, 2).T
        self._logged = (self.keys == ImpactRatio.key) & (limits.impact_ratio != 0)
        self._side, self._log_edge = np.sign(on_t), np.log(np.maximum(np.abs(on_t), _TINY))

        bands = list(dict.fromkeys((limit.key, row.attribute) for limit, row in pairs if row.on_t))
        #: 1 for the lower edges of each band, and -1 for its upper ones.
        self.on_t = np.zeros((len(pairs), len(bands)))
        on_totals = np.zeros((len(pairs), len(lasting), 5))
        for place, (limit, row) in enumerate(pairs):
            on_totals[place, row.pools] = row.on_totals
            if row.on_t:
                on_totals[place] *= lasting[:, None]
                self.on_t[place, bands.index((limit.key, row.attribute))] = self._side[place]
        self._on_totals = on_totals.reshape(len(pairs), 5 * len(lasting))

    def levels(self, totals: Floats) -> Floats:
        plain = self._on_totals @ totals.ravel() - self._most
        logged = self._side * (self._log_edge - np.log(np.abs(plain) + _TINY))
        return np.where(self._logged, logged, plain)

    def slopes(self, totals: Floats, gradient: Floats) -> Floats:
        rate = np.abs(self._on_totals @ totals.ravel() - self._most) + _TINY
        plain = self._on_totals @ gradient.reshape(totals.size, -1)
        return plain / np.where(self._logged, rate, 1)[:, None]

    def best_t(self, levels: Floats) -> Floats:
        """Where each band misses its two edges by the same."""
        lower, upper = (
            np.where(self.on_t == side, levels[:, None], -np.inf).max(axis=0, initial=-np.inf)
            for side in (1, -1)
        )
        return (upper - np.maximum(lower, upper - 2)) / 2

    def excess(self, totals: Floats) -> Floats:
        levels = self.levels(totals)
        return levels + self.on_t @ self.best_t(levels)


class Smoothed:
    """Some training rows, and rules on them as points x = (α, c, w_inst, by_amount, τ)."""

    def __init__(
        self,
        start: ReweightedRule,
        batch: Batch,
        pools: Pools,
        chosen: Sequence[Ints],
        softness: Softness,
    ) -> None:
        """`chosen` has, for each pool, the places in it of the rows to search on."""
        chosen = [places[:: 1 + len(places) // _MOST_ROWS] for places in chosen]
        rows, weights, values = [], [], []
        for pool, own, places in zip(pools.each, pools.rows, chosen, strict=True):
            rows.append(np.arange(len(batch))[own][places])
            weights.append(pool.whole_weight[places] * pool.whole_weight.sum())
            weights[-1] /= pool.whole_weight[places].sum() or 1
            values.append(pool.values[:, places] * weights[-1])
        batch, lends = batch.take(np.concatenate(rows)), pools.layout.lends
        assert batch.points is not None
        self._start = start
        #: A row for each input, and one of ones for c.
        self._points = np.ones((len(start.weights) + 1, len(batch)))
        np.multiply(start.per_point, batch.points.T, out=self._points[:-1])
        self._weight, self._values = np.concatenate(weights), np.hstack(values)
        self._values *= start.passes(batch)
        self._pools = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, rows)]))]
        aversion = start.objective.aversion
        self._terms = Terms.of(batch, batch.probability, aversion, start.unit, lends=lends)
        self._width, self._slack_cost = softness
        self._lines = lru_cache(maxsize=1)(self._lines_at)
        self.at = lru_cache(maxsize=1)(self._evaluate)

    def place(self, rule: ReweightedRule) -> Floats:
        """The point of a rule, with τ at its bar or its price."""
        weight = rule.objective.institution_weight
        x = np.array([*rule.weights.values(), rule.intercept, weight, rule.by_amount, 0])
        mean, spread = self._standard(self._merit(x)[0])
        return np.r_[x[:-1], ((rule.bar.merit if rule.bar else rule.price) - mean) / spread]

    def rule(self, x: Floats) -> ReweightedRule:
        mean, spread = self._standard(self._merit(x)[0])
        *found, intercept, weight, by_amount, tau = x.tolist()
        # What the search leaves of an input that it has dropped must not be given as a reason.
        weights = [each if each > _TOLERANCE else 0.0 for each in found]
        return replace(
            self._shaped(weight, by_amount),
            weights=dict(zip(self._start.weights, weights, strict=True)),
            intercept=intercept,
            price=max(float(mean + tau * spread), self._start.least_price),
        )

    def totals(self, x: Floats) -> Floats:
        return self.at(tuple(x))[0]

    def search(
        self, x: Floats, v: Floats, constraints: Constraints, offsets: Floats | float = 0
    ) -> Floats:
        """From x, a local best for the column `v`. `offsets` are added to the levels."""
        from scipy.optimize import minimize

        size, limits = len(x), self._start.limits
        v = v / (np.abs(v @ self._values).sum() or 1)
        # After x come each band's t, and the slack that the constraints on groups share.
        on_rest = np.column_stack([constraints.on_t, -1.0 * constraints.on_groups])
        inputs, rest = len(self._start.weights), np.zeros(on_rest.shape[1])
        cost = np.r_[
            np.full(inputs, -_PULL / inputs), np.zeros(size - inputs), rest[1:], self._slack_cost
        ]

        def loss(y: Floats) -> tuple[float, Floats]:
            totals, gradient, *_ = self.at(tuple(y[:size]))
            of_value = np.append(v @ gradient.sum(axis=0), rest)
            return cost @ y - totals.sum(axis=0) @ v, cost - of_value

        def room(y: Floats) -> Floats:
            totals, _, price, _ = self.at(tuple(y[:size]))
            return np.append(-constraints.levels(totals) - offsets - on_rest @ y[size:], price)

        def slopes(y: Floats) -> Floats:
            totals, gradient, _, of_price = self.at(tuple(y[:size]))
            of_limits = np.column_stack([constraints.slopes(totals, gradient), on_rest])
            return np.vstack([-of_limits, np.append(of_price, rest)])

        levels = constraints.levels(self.totals(x)) + offsets
        t = constraints.best_t(levels)
        slack = (levels + constraints.on_t @ t)[constraints.on_groups].max(initial=0)
        weight, by_amount = self._start.objective.institution_weight, self._start.by_amount
        both = limits.grant_rate is not None and limits.amount_per_case is not None
        reach = 0 if limits.safest_first else _REACH
        bounds = [
            *[(0, 1)] * inputs,
            (self._start.intercept - reach, self._start.intercept + reach),
            (weight, weight if limits.profit_share is None or limits.safest_first else 1),
            (0, 1) if both and not limits.safest_first else (by_amount, by_amount),
        ]
        found = minimize(
            loss,
            np.r_[x, t, slack],
            jac=True,
            method="SLSQP",
            bounds=[*bounds, *[(None, None)] * (1 + len(t)), (0, None)],
            constraints={"type": "ineq", "fun": room, "jac": slopes},
            options={"maxiter": _MOST_STEPS, "ftol": _TOLERANCE},
        ).x
        if not np.isfinite(found).all():
            return x
        return np.r_[found[: size - 1].clip(*np.array(bounds).T), found[size - 1]]

    def _shaped(self, weight: float, by_amount: float) -> ReweightedRule:
        objective = replace(self._start.objective, institution_weight=min(max(weight, 0), 1))
        return replace(self._start, objective=objective, by_amount=by_amount)

    def _lines_at(self, weight: float, by_amount: float) -> Floats:
        """The starts and the slopes in p of each row's merit, and of its gradient in these two."""
        rule, terms = self._shaped(weight, by_amount), self._terms
        amount, v = terms.start[AMOUNT], terms.line(welfare(rule.objective), rule.mean_p)
        use, lines = rule.use(amount), np.empty((2, 3, len(terms.p)))
        for line, of_v, of_terms in zip(lines, v, (terms.start, terms.slope), strict=True):
            line[0] = of_v / use
            line[1] = (of_terms[INSTITUTION] - of_terms[SUBJECT]) / use
            line[2] = line[0] * ((1 - amount / rule.mean_amount) / use)
        return lines

    def _merit(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's merit, its gradient in the log odds, and that in w_inst and by_amount."""
        if self._start.safest_first:
            score = x[:-4] @ self._points[:-1]
            return score, np.ones(len(score)), np.zeros((2, len(score)))
        p = expit(x[:-3] @ self._points)
        start, slope = self._lines(*x[-3:-1])
        values = start + slope * p
        return values[0], slope[0] * p * (1 - p), values[1:]

    def _standard(self, merit: Floats) -> tuple[float, float]:
        mean = merit @ self._weight
        return mean, np.sqrt((merit - mean) ** 2 @ self._weight) + _TINY

    def _evaluate(self, x: tuple[float, ...]) -> tuple[Floats, Floats, float, Floats]:
        """Each pool's totals and the standardised price, each with its gradient in x."""
        merit, by_odds, by_shape = self._merit(np.array(x))
        mean, spread = self._standard(merit)
        u = (merit - mean) / spread
        granted = expit((u - x[-1]) / self._width)
        steep = granted * (1 - granted) / self._width

        totals, by_u, by_scale = np.empty((3, len(self._pools), 5))
        by_merit = np.empty((len(self._pools), 7, len(x) - 1))
        for pool, own in enumerate(self._pools):
            # How each row's merit moves the five totals, the mean and the spread.
            moves = np.empty((7, own.stop - own.start))
            np.multiply(self._values[:, own], steep[own], out=moves[:5])
            moves[5], moves[6] = self._weight[own], self._weight[own] * u[own]
            totals[pool] = self._values[:, own] @ granted[own]
            by_u[pool] = self._values[:, own] @ steep[own]
            by_scale[pool] = moves[:5] @ u[own]
            by_merit[pool, :, -2:] = moves @ by_shape[:, own].T
            moves *= by_odds[own]
            by_merit[pool, :, :-2] = moves @ self._points[:, own].T
        of_mean, of_spread = by_merit[:, 5:].sum(axis=0)
        rescaling = by_u[..., None] * of_mean + by_scale[..., None] * of_spread
        gradient = np.dstack([(by_merit[:, :5] - rescaling) / spread, -by_u])
        of_price = np.append((of_mean - mean / spread * of_spread) / spread, 1)
        if self._start.safest_first:  # neither c nor the price's sign then matters
            gradient[..., -4] = 0
            return totals, gradient, 1, 0 * of_price
        return totals, gradient, mean / spread + x[-1], of_price
