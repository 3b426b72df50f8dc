"""Balanced NWP, which is not in the paper: the group weights with the smallest error-rate gap.

At strength 1 a case's U_decision is linear in t = G / w̄, so its decision turns at one value of
t. With those values sorted, the error rates under any G take a binary search and no pass over
the rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nashfair.arrays import Bools, Floats, Ints, blocks
from nashfair.rules.batch import Batch, Training
from nashfair.rules.nash import NashRule, leverage
from nashfair.rules.settings import Settings
from nashfair.scores.rates import Confusion
from nashfair.welfare import product, weights

#: Turning points are clipped to ±_REACH in ln t, so that all of them fit on one number line.
_REACH = 50.0


@dataclass(frozen=True)
class _TurningPoints:
    """Sorted values of ln t, in four lanes a group: good or bad, by rising or falling with t."""

    line: Floats
    #: The rows' weight before each place on the line, if they have weights.
    running: Floats | None
    #: Each lane's centre on the line; of shape (groups, 2, 2).
    centre: Floats

    @classmethod
    def of(
        cls, rule: NashRule, batch: Batch, good: Bools, weight: Floats | None
    ) -> "_TurningPoints":
        line = np.empty(len(batch))
        for rows in blocks(len(batch)):
            part = batch.take(rows)
            powers = product.exponents(
                part.stakes, rule.personal_weight(part), rule.institution_weight
            )
            fixed = powers[0] * part.stakes.institution_gains.expected(part.probability)
            slope = powers[1] * part.stakes.subject_gains.expected(part.probability)
            falling = (slope < 0) | ((slope == 0) & (fixed < 0))
            with np.errstate(divide="ignore", invalid="ignore"):
                turn = np.log(np.where(slope == 0, 0, -fixed / slope))
            lane = 4 * part.group + 2 * ~good[rows] + falling
            line[rows] = 4 * _REACH * lane + np.minimum(np.fmax(turn, -_REACH), _REACH)
        running = None if weight is None else np.r_[0, weight[line.argsort()].cumsum()]
        line.sort()
        centre = 4 * _REACH * np.arange(4 * len(rule.group_weights)).reshape(-1, 2, 2)
        return cls(line, running, centre)

    def _before(self, offset: Floats | float) -> Ints | Floats:
        """The cases on the line before this distance from each lane's centre."""
        places = np.searchsorted(self.line, self.centre + offset)
        return places if self.running is None else self.running[places]

    @cached_property
    def _lanes(self) -> tuple[Ints | Floats, Ints | Floats]:
        """The cases before each lane, and in it."""
        start = self._before(-2 * _REACH)
        return start, self._before(2 * _REACH) - start

    def counts(self, t: Floats) -> Confusion:
        start, size = self._lanes
        turned = self._before(np.log(t)[..., None, None]) - start
        granted = turned[..., 0] + size[..., 1] - turned[..., 1]
        refused = size.sum(axis=-1) - granted
        return Confusion(granted[..., 0], granted[..., 1], refused[..., 0], refused[..., 1])


def fit_balanced(training: Training, settings: Settings) -> NashRule:
    """The rule at strength 1 whose G gives the lowest χ_fairness found on the training rows."""
    training.require_error_rates()
    batch, good, groups = training.batch, training.good, len(training.groups)
    search, weight = settings.search, training.batch_weight
    nash = replace(settings.nash, strength=1.0, fairness_rate=search.rate, group_blind=False)
    rule = NashRule.unweighted(batch, groups, nash, settings.epochs, weight)
    if nash.reading == "deltas":  # as factors, weights cannot change a decision
        return rule
    points, direction = _TurningPoints.of(rule, batch, good, weight), leverage(batch, weight)
    # A rate that rests on too few cases is left out, unless that leaves nothing to compare.
    known = training.known[:, None]
    enough = known & (training.outcomes >= settings.small_group)
    bads, goods = (enough if enough.sum(axis=0).max() > 1 else known | enough).T

    def counts(candidates: Floats) -> Confusion:
        found = points.counts(candidates / (candidates * rule.group_mass).sum(-1, keepdims=True))
        return Confusion(*(cell * on for cell, on in zip(found, (goods, bads) * 2, strict=True)))

    def best(candidates: Floats) -> Floats:
        return candidates[np.argmin(np.nan_to_num(counts(candidates).gap))]

    path = [rule.group_weights]
    for _ in range(search.steps):
        path.append(weights.f_fairness(path[-1], counts(path[-1]), direction, nash))
    found = best(np.array(path))

    # f_fairness can stride over a narrow optimum, so finish with ever shorter single moves.
    moves = np.vstack([np.zeros(groups), np.eye(groups), -np.eye(groups)])
    for length in 0.8 ** np.arange(30):
        nearby = weights.rescaled(np.log(found) + length * moves, nash.weight_limit)
        found = best(np.vstack([found, nearby]))
    return replace(rule, group_weights=found)
