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
            weights.append(pool.weight[places] * pool.weight.sum())
            weights[-1] /= pool.weight[places].sum() or 1
            values.append(pool.values[:, places] * weights[-1])
        batch, lends = batch.take(np.concatenate(rows)), pools.layout.lends
        assert batch.points is not None
        self._start, self._points = start, start.per_point * batch.points
        self._weight, self._values = np.concatenate(weights), np.hstack(values)
        self._pools = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, rows)]))]
        aversion = start.objective.aversion
        self._terms = Terms.of(batch, batch.probability, aversion, start.unit, lends=lends)
        self._width, self._slack_cost = softness
        self.at = lru_cache(maxsize=1)(self._evaluate)

    def place(self, rule: ReweightedRule) -> Floats:
        """The point of a rule, with τ at its bar or its price."""
        weight = rule.objective.institution_weight
        x = np.array([*rule.weights.values(), rule.intercept, weight, rule.by_amount, 0])
        mean, spread = self._standard(self._merit(x)[0])
        return np.r_[x[:-1], ((rule.bar.merit if rule.bar else rule.price) - mean) / spread]

    def rule(self, x: Floats) -> ReweightedRule:
        mean, spread = self._standard(self._merit(x)[0])
        return replace(self._unpriced(x), price=max(float(mean + x[-1] * spread), 0))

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
            return cost @ y - totals.sum(axis=0) @ v, cost - np.r_[v @ gradient.sum(axis=0), rest]

        def room(y: Floats) -> Floats:
            totals, _, price, _ = self.at(tuple(y[:size]))
            return np.r_[-constraints.levels(totals) - offsets - on_rest @ y[size:], price]

        def slopes(y: Floats) -> Floats:
            totals, gradient, _, of_price = self.at(tuple(y[:size]))
            of_limits = np.column_stack([constraints.slopes(totals, gradient), on_rest])
            return np.vstack([-of_limits, np.r_[of_price, rest]])

        levels = constraints.levels(self.totals(x)) + offsets
        t = constraints.best_t(levels)
        slack = (levels + constraints.on_t @ t)[constraints.on_groups].max(initial=0)
        weight, by_amount = self._start.objective.institution_weight, self._start.by_amount
        both = limits.grant_rate is not None and limits.amount_per_case is not None
        bounds = [
            *[(0, 1)] * inputs,
            (self._start.intercept - _REACH, self._start.intercept + _REACH),
            (weight, weight if limits.profit_share is None else 1),
            (0, 1) if both else (by_amount, by_amount),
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

    def _unpriced(self, x: Floats) -> ReweightedRule:
        *weights, intercept, weight, by_amount, _ = x.tolist()
        return replace(
            self._start,
            weights=dict(zip(self._start.weights, weights, strict=True)),
            intercept=intercept,
            objective=replace(self._start.objective, institution_weight=min(max(weight, 0), 1)),
            by_amount=by_amount,
        )

    def _merit(self, x: Floats) -> tuple[Floats, Floats]:
        """Each row's merit, and its gradient in all of x but τ."""
        rule = self._unpriced(x)
        p = expit(rule.intercept + self._points @ x[:-4])
        terms, amount = self._terms._replace(p=p), self._terms.start[AMOUNT]
        start, slope = terms.line(welfare(rule.objective), rule.mean_p)
        use = rule.use(amount)
        merit, by_odds = (start + slope * p) / use, slope * p * (1 - p) / use
        gradient = np.empty((len(p), len(x) - 1), order="F")
        np.multiply(self._points, by_odds[:, None], out=gradient[:, :-3])
        gradient[:, -3] = by_odds
        gradient[:, -2] = (terms.value(INSTITUTION) - terms.value(SUBJECT)) / use
        gradient[:, -1] = merit * (1 - amount / rule.mean_amount) / use
        return merit, gradient

    def _standard(self, merit: Floats) -> tuple[float, float]:
        mean = merit @ self._weight
        return mean, np.sqrt((merit - mean) ** 2 @ self._weight) + _TINY

    def _evaluate(self, x: tuple[float, ...]) -> tuple[Floats, Floats, float, Floats]:
        """Each pool's totals and the standardised price, each with its gradient in x."""
        merit, of_merit = self._merit(np.array(x))
        mean, spread = self._standard(merit)
        u = (merit - mean) / spread
        of_mean, of_spread = self._weight @ of_merit, (self._weight * u) @ of_merit
        granted = expit((u - x[-1]) / self._width)
        steep = self._values * (granted * (1 - granted) / self._width)

        totals, gradient = np.empty((len(self._pools), 5)), np.empty((len(self._pools), 5, len(x)))
        for pool, own in enumerate(self._pools):
            part, by_u = steep[:, own], steep[:, own].sum(axis=1)
            rescaling = np.outer(by_u, of_mean) + np.outer(part @ u[own], of_spread)
            totals[pool] = self._values[:, own] @ granted[own]
            gradient[pool] = np.column_stack([(part @ of_merit[own] - rescaling) / spread, -by_u])
        of_price = np.r_[(of_mean - mean / spread * of_spread) / spread, 1]
        return totals, gradient, mean / spread + x[-1], of_price
