"""What a simulation is made of: its scenario, its people, and how they stand at an epoch."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.simulation.population import Pool, Population
from nashfair.welfare.lending import Lending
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
    #: A term that differs between people has a value for everyone in the pool.
    lending: Lending
    #: β: how far a loan's margin falls for each unit that its rate is above `interest`.
    price_response: float = 0
    #: Whether those whom the classifier approves can borrow elsewhere at `interest`.
    rival: bool = False

    @cached_property
    def borrowers_always_keener(self) -> bool:
        """A party's break-even rises with the loan, so the largest and the smallest loan decide."""
        terms, largest = self.lending, self.request_bounds[1]
        if (
            largest == np.inf
            or any(map(np.ndim, vars(terms).values()))
            or terms.harm * largest >= 1
        ):
            return False
        up, down = np.log1p(np.array([terms.gain, -terms.harm]) * largest)
        return bool(Gains(up, down).reluctance() <= terms.loss / (terms.loss + terms.interest))


class World(NamedTuple):
    """What all policies meet alike: the people, the terms and the noise."""

    population: Population
    pool: Pool
    scenario: Scenario
    seed: int


class Means(NamedTuple):
    by_group: Floats
    everyone: Floats

    @property
    def ratio(self) -> Floats:
        """The last group's over the first's."""
        return self.by_group[:, -1] / self.by_group[:, 0]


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

    def means(self, values: Floats) -> Means:
        sums = np.add.reduceat(values, self._starts, axis=-1)
        return Means(np.asfortranarray(sums) / self.sizes, reduce(np.add, sums.T) / len(self.group))

    def spread(self, by_group: Floats) -> Floats:
        """Each person's value, from their group's."""
        return np.repeat(by_group, self.sizes, axis=-1)


class Weights(NamedTuple):
    """Each person's boost, each group's G, and their product with the standing."""

    boost: Floats
    group: Floats
    total: Floats
    #: Whether the total is the standing alone, and so in proportion to income.
    bare: bool = False


class State(NamedTuple):
    income: Floats
    #: ln(income / first income).
    growth: Floats
    capital: Floats
    weights: Weights
    #: How many epochs have passed.
    epoch: int = 0

    @classmethod
    def first(cls, society: Society, scenario: Scenario) -> "State":
        income = society.first_income
        by_group = np.ones((len(income), len(society.sizes)), order="F")
        weights = Weights(
            np.ones_like(income), by_group, income / scenario.standing_unit, bare=True
        )
        return cls(income, np.zeros_like(income), society.first_capital, weights)
