"""Nash's solution: of several lenders, the one with the largest product of gains over the SVM."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Floats
from nashfair.randomness import Stream
from nashfair.simulation.engine import simulate_each
from nashfair.simulation.lenders import Lender
from nashfair.simulation.population import Pool, Population
from nashfair.simulation.world import Scenario
from nashfair.welfare.settings import NashSettings

#: What the parties get if they do not agree.
DISAGREEMENT = Lender(NashSettings())
#: The metric that the bank wants, and the one that its borrowers do.
_STAKES = ("profit", "welfare")


class Terms(NamedTuple):
    """What tells one candidate from another. NaN does not apply."""

    institution_weight: float = np.nan
    rate: float = np.nan
    cutoff: float = np.nan


class Candidate(NamedTuple):
    terms: Terms
    lender: Lender


class Agreement(NamedTuple):
    lender: Lender
    #: For each candidate: its terms, its mean gains in profit and in log income, and if it won.
    terms: list[Terms]
    gains: Floats
    chosen: list[bool]


def training_seed(seed: int) -> int:
    """The seed of the people and noise on which terms are chosen, and on which none is judged."""
    return int(Stream.BARGAINING.generator(seed).integers(2**63))


def agree(
    candidates: Sequence[Candidate],
    population: Population,
    pool: Pool,
    scenario: Scenario,
    seed: int,
) -> Agreement:
    lenders = [DISAGREEMENT, *(each.lender for each in candidates)]
    traces = simulate_each(lenders, population, pool, scenario, seed, keep=_STAKES)
    means = np.array([[trace.metrics[name][:, -1].mean() for name in _STAKES] for trace in traces])
    gains = means[1:] - means[0]
    best = nash_solution(gains)
    return Agreement(
        DISAGREEMENT if best is None else candidates[best].lender,
        [each.terms for each in candidates],
        gains,
        [place == best for place in range(len(candidates))],
    )


def nash_solution(gains: Iterable[Floats]) -> int | None:
    """The place of the pair with the largest product, among those in which both gain."""
    products = {place: pair.prod() for place, pair in enumerate(gains) if pair.min() > 0}
    return max(products, key=products.__getitem__, default=None)
