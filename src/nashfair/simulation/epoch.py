"""One epoch of lending, for a block of replicates at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.scores.rates import Confusion
from nashfair.simulation.applications import RESERVE, Applications
from nashfair.simulation.lenders import Lender
from nashfair.simulation.population import Pool
from nashfair.welfare import weights
from nashfair.welfare.lending import Lending
from nashfair.welfare.settings import NashSettings
from nashfair.welfare.stakes import Gains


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
    asked = _applications(state, society, draws, lender.settings, scenario)
    approved = lender.approve(asked, society.group, draws.lottery)
    granted = lender.serve(asked, approved, scenario.lend_fraction * state.capital, draws.request)
    good = asked.margin > -scenario.outcome_noise * draws.outcome

    lent = asked.amount * granted
    after = _settled(state, society, lent, lent * good, scenario)
    counts = _tally(society, granted, good)
    if lender.rule == "nwp":
        after = _reweighted(after, society, counts, _leverage(asked, scenario), lender.settings)
    return after, Round(
        counts,
        overruled=society.share(approved != (asked.distance >= 0)),
        rationed=society.share(approved != granted),
        lent=lent.sum(axis=-1) / state.capital[:, 0],
    )


def _applications(
    state: State, society: Society, draws: Draws, settings: NashSettings, scenario: Scenario
) -> Applications:
    traits, shift = society.traits, scenario.feedback * state.growth
    amount = scenario.request_spread * draws.request + traits.request
    amount.clip(*scenario.request_bounds, out=amount)  # so far a share of income
    amount *= state.income
    return Applications(
        margin=traits.margin + shift,
        distance=traits.distance + shift,
        amount=amount.clip(0, traits.ceiling, out=amount),
        income=state.income,
        weight=state.weight,
        capital=state.capital,
        mean_weight=state.weight.mean(axis=-1, keepdims=True),
        institution_weight=weights.institution_weight(settings, state.income),
        outcome_noise=scenario.outcome_noise,
        terms=scenario.lending,
        borrowers=len(society.group),
    )


def _settled(
    state: State, society: Society, lent: Floats, repaid: Floats, scenario: Scenario
) -> State:
    """The state once utilities have become incomes and capital. Its weights are bare standings."""
    terms, lost = scenario.lending, lent - repaid
    profit = terms.interest * repaid.sum(axis=-1) - terms.loss * lost.sum(axis=-1)
    income = terms.gain * repaid - terms.harm * lost + state.income
    growth = income / society.first_income
    return replace(
        state,
        income=income,
        growth=np.log(growth, out=growth),
        capital=np.maximum(state.capital + profit[:, None], RESERVE * state.capital),
        weight=income / scenario.standing_unit,
    )


def _tally(society: Society, granted: Bools, good: Bools) -> Confusion:
    grants, goods, both = (society.counts(mask) for mask in (granted, good, granted & good))
    return Confusion(both, grants - both, goods - both, society.sizes - grants - goods + both)


def _leverage(asked: Applications, scenario: Scenario) -> Floats:
    if scenario.borrowers_always_keener:
        return np.ones(1)
    subject, institution = asked.stakes.subject_gains, asked.stakes.institution_gains
    return weights.leverage(subject.reluctance(), institution.reluctance())


def _reweighted(
    state: State, society: Society, counts: Confusion, direction: Floats, settings: NashSettings
) -> State:
    """τ: f_fairness, then f_welfare on the weights that result."""
    group_weight, boost = state.group_weight, state.boost
    if settings.steps_fairness:
        group_weight = weights.f_fairness(group_weight, counts, direction, settings)
    weight = society.spread(group_weight) * boost * state.weight
    if settings.steps_welfare:
        lift = weights.f_welfare(weight, weight.mean(axis=-1, keepdims=True), settings.welfare_rate)
        weight *= lift
        boost = np.multiply(boost, lift, out=lift)
    return replace(state, boost=boost, group_weight=group_weight, weight=weight)
