"""One epoch of lending, for a block of replicates at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.scores.rates import Confusion
from nashfair.simulation.lenders import Applications, Lender, serve
from nashfair.simulation.normal import normal_cdf
from nashfair.simulation.population import Pool
from nashfair.welfare import weights
from nashfair.welfare.lending import Lending
from nashfair.welfare.settings import NashSettings
from nashfair.welfare.stakes import Gains, Stakes

#: The share of its capital that a bank always keeps, so that its log utility stays finite.
_RESERVE = 1e-9


@dataclass(frozen=True)
class Scenario:
    epochs: int
    #: κ: how far a change in log income moves the margin.
    feedback: float
    #: σ: the noise between margin and outcome.
    outcome_noise: float
    #: The spread of a request around the usual share of income, and the bounds of that share.
    request_spread: float
    request_bounds: tuple[float, float]
    lend_fraction: float
    #: The income at which standing is 1.
    standing_unit: float
    lending: Lending

    @cached_property
    def borrowers_always_keener(self) -> bool:
        """A party's break-even rises with the loan, so the largest and the smallest loan decide."""
        terms, largest = self.lending, self.request_bounds[1]
        if largest == np.inf or terms.harm * largest >= 1:
            return False
        up, down = np.log1p(np.array([terms.gain, -terms.harm]) * largest)
        return bool(Gains(up, down).reluctance() <= terms.loss / (terms.loss + terms.interest))


class Draws(NamedTuple):
    """An epoch's randomness: two standard normals and a uniform for each person."""

    request: Floats
    outcome: Floats
    lottery: Floats


@dataclass(frozen=True, eq=False)
class Society:
    """What does not change from epoch to epoch."""

    traits: Pool
    sizes: tuple[int, ...]
    first_income: Floats

    @cached_property
    def group(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def first_capital(self) -> Floats:
        return self.first_income.sum(axis=-1, keepdims=True)

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *self.sizes[:-1]])

    def counts(self, chosen: Bools) -> Floats:
        """How many of each group, laid out by column: NumPy is slow on rows of two."""
        counts = np.add.reduceat(chosen.view(np.int8), self._starts, axis=-1, dtype=np.int32)
        return np.asfortranarray(counts, dtype=float)

    def share(self, chosen: Bools) -> Floats:
        """The share of everyone."""
        return np.einsum("ri->r", chosen.view(np.int8), dtype=np.int32) / len(self.group)

    def means(self, values: Floats) -> tuple[Floats, Floats]:
        """Each group's mean, and everyone's."""
        sums = np.add.reduceat(values, self._starts, axis=-1)
        return sums / self.sizes, sums.sum(axis=-1) / len(self.group)

    def spread(self, by_group: Floats) -> Floats:
        """Each person's value, from their group's."""
        return np.repeat(by_group, self.sizes, axis=-1)


@dataclass(frozen=True, eq=False)
class State:
    income: Floats
    #: ln(income / first income).
    growth: Floats
    capital: Floats
    boost: Floats
    group_weight: Floats
    weight: Floats

    @classmethod
    def first(cls, society: Society, scenario: Scenario) -> "State":
        income = society.first_income
        return cls(
            income,
            growth=np.zeros_like(income),
            capital=society.first_capital,
            boost=np.ones_like(income),
            group_weight=np.ones((len(income), len(society.sizes)), order="F"),
            weight=income / scenario.standing_unit,
        )


class Round(NamedTuple):
    """What was decided in an epoch."""

    counts: Confusion
    #: Shares of people: decided against the classifier, and approved but not served.
    overruled: Floats
    rationed: Floats
    #: The amount lent, as a share of the capital at the epoch's start.
    lent: Floats


def advance(
    state: State, society: Society, draws: Draws, lender: Lender, scenario: Scenario
) -> tuple[State, Round]:
    shift = scenario.feedback * state.growth
    margin = society.traits.margin + shift
    share = society.traits.request + scenario.request_spread * draws.request
    amount = np.minimum(state.income * share.clip(*scenario.request_bounds), society.traits.ceiling)
    survivable = (1 - _RESERVE) * state.capital / scenario.lending.loss
    stakes = scenario.lending.stakes(
        np.minimum(amount, survivable), state.income, state.capital, len(society.group)
    )
    p = normal_cdf(margin / scenario.outcome_noise)
    epsilon = np.tanh(society.traits.distance + shift)
    asked = Applications(p, epsilon, amount, stakes, society.group, draws.lottery)
    approved, priority = lender.approve(asked, state.weight, state.income)

    budget = scenario.lend_fraction * state.capital
    eligible = approved & (amount <= np.minimum(budget, survivable))
    granted = serve(eligible, amount, priority, draws.request, budget)
    good = margin + scenario.outcome_noise * draws.outcome > 0

    lent = amount * granted
    after = _settled(state, society, lent, lent * good, scenario)
    counts = _tally(society, granted, good)
    if lender.rule == "nwp":
        after = _reweighted(after, society, counts, _leverage(stakes, scenario), lender.settings)
    return after, Round(
        counts,
        overruled=society.share(approved != (epsilon >= 0)),
        rationed=society.share(approved != granted),
        lent=lent.sum(axis=-1) / state.capital[:, 0],
    )


def _settled(
    state: State, society: Society, lent: Floats, repaid: Floats, scenario: Scenario
) -> State:
    """The state once utilities have become incomes and capital. Its weights are bare standings."""
    terms, lost = scenario.lending, lent - repaid
    income = state.income + terms.gain * repaid - terms.harm * lost
    profit = terms.interest * repaid.sum(axis=-1) - terms.loss * lost.sum(axis=-1)
    return replace(
        state,
        income=income,
        growth=np.log(income / society.first_income),
        capital=np.maximum(state.capital + profit[:, None], _RESERVE * state.capital),
        weight=income / scenario.standing_unit,
    )


def _tally(society: Society, granted: Bools, good: Bools) -> Confusion:
    grants, goods, both = (society.counts(mask) for mask in (granted, good, granted & good))
    return Confusion(both, grants - both, goods - both, society.sizes - grants - goods + both)


def _leverage(stakes: Stakes, scenario: Scenario) -> Floats:
    if scenario.borrowers_always_keener:
        return np.ones(1)
    subject, institution = stakes.subject_gains, stakes.institution_gains
    return weights.leverage(subject.reluctance(), institution.reluctance())


def _reweighted(
    state: State, society: Society, counts: Confusion, direction: Floats, settings: NashSettings
) -> State:
    """τ: f_fairness, then f_welfare on the weights that result."""
    group_weight, boost = state.group_weight, state.boost
    if settings.steps_fairness:
        group_weight = weights.f_fairness(group_weight, counts, direction, settings)
    weight = state.weight * boost * society.spread(group_weight)
    if settings.steps_welfare:
        lift = weights.f_welfare(weight, weight.mean(axis=-1, keepdims=True), settings.welfare_rate)
        boost, weight = boost * lift, weight * lift
    return replace(state, boost=boost, group_weight=group_weight, weight=weight)
