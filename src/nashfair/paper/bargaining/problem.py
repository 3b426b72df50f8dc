"""One person's problem in one epoch: what a refusal and each offer are worth.

The objective (1 − w) ln income + w profit / mean first income is, but for a positive factor,

    (1 − tilt) · growth in log income + tilt · money / today's income

So a single solution serves every w, every income and every replicate.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from nashfair.arrays import Bools, Floats, Ints
from nashfair.simulation.world import Scenario

#: The value of the epochs after this one, by margin and tilt.
Later = Callable[[Floats, Floats], Floats]

#: Values closer than this are a tie.
_TIE = 1e-12


class Requests(NamedTuple):
    """Flat arrays, with one value a request."""

    margin: Floats
    tilt: Floats
    #: The amount, as a share of income.
    share: Floats

    def take(self, places: Ints) -> "Requests":
        return Requests(*(values.take(places) for values in self))


class _Outcome(NamedTuple):
    #: In log income, in this epoch.
    growth: Floats
    #: Of this epoch and those to come, but for the bank's profit on this loan.
    value: Floats


@dataclass(frozen=True)
class Problem:
    """All that a solution depends on. The budget and the number of epochs are no part of it."""

    rates: tuple[float, ...]
    interest: float
    loss: float
    gain: float
    harm: float
    feedback: float
    outcome_noise: float
    price_response: float
    rival: bool
    #: The mean, spread, lowest and highest of a request, as shares of income.
    request: tuple[float, float, float, float]
    #: Whether the money is the borrower's income, and anyone may get an offer. If not, it is the
    #: bank's profit, and an offer must raise the borrower's expected log income.
    for_income: bool

    @classmethod
    def of(cls, scenario: Scenario, mean_request: float, rates: Iterable[float]) -> "Problem":
        terms = {name: float(term) for name, term in vars(scenario.lending).items()}
        return cls(
            usable_rates(rates, terms),
            **terms,
            feedback=scenario.feedback,
            outcome_noise=scenario.outcome_noise,
            price_response=scenario.price_response,
            rival=scenario.rival,
            for_income=False,
            request=(mean_request, scenario.request_spread, *scenario.request_bounds),
        )

    def refusal(self, asked: Requests, later: Later) -> Floats:
        """The value of no loan, or of the rival's for those who can get one."""
        value = later(asked.margin, asked.tilt)
        places = np.flatnonzero(self._courted(asked))
        gone = asked.take(places)
        repaid, defaulted = (self._after(gone, step, later) for step in (self.gain, -self.harm))
        value[places] = _mean(self._probability(gone, 0), repaid.value, defaulted.value)
        return value

    def best_offer(self, asked: Requests, later: Later) -> tuple[Floats, Floats]:
        """What the best answer gains over a refusal, and its rate. A gain of 0 is a refusal."""
        gain, rate = np.zeros(len(asked.margin)), np.full(len(asked.margin), self.interest)
        # Whoever gains nothing at the lowest rate gains nothing at any.
        lowest = min(self.rates, default=self.interest)
        up, down = (np.log1p(step * asked.share) for step in (self._kept(lowest), -self.harm))
        p = self._probability(asked, self._shift(lowest))
        places = np.flatnonzero(self._allowed(asked, lowest, _mean(p, up, down)))
        gain[places], rate[places] = self._compared(asked.take(places), later)
        return gain, rate

    def _compared(self, asked: Requests, later: Later) -> tuple[Floats, Floats]:
        """A tie goes to refusal, and then to the lower rate."""
        refusal, defaulted = self.refusal(asked, later), self._after(asked, -self.harm, later)
        best, chosen = np.zeros_like(refusal), np.full_like(refusal, self.interest)
        banks_stake = asked.tilt * asked.share * (not self.for_income)
        lost = defaulted.value - self.loss * banks_stake
        probability = cache(partial(self._probability, asked))
        for rate in self.rates:
            p, repaid = probability(self._shift(rate)), self._after(asked, self._kept(rate), later)
            gain = _mean(p, repaid.value + rate * banks_stake, lost) - refusal
            allowed = self._allowed(asked, rate, _mean(p, repaid.growth, defaulted.growth))
            better = allowed & (gain > best + _TIE)
            best, chosen = np.where(better, gain, best), np.where(better, rate, chosen)
        return best, chosen

    def _after(self, asked: Requests, step: float, later: Later) -> _Outcome:
        """If income moves by `step` times the amount."""
        change, tilt = step * asked.share, asked.tilt
        growth, money = np.log1p(change), tilt * change
        scale = 1 + money
        future = later(asked.margin + self.feedback * growth, (tilt + money) / scale)
        return _Outcome(growth, (1 - tilt) * growth + self.for_income * money + scale * future)

    def _allowed(self, asked: Requests, rate: float, expected_growth: Floats) -> Bools:
        helps = (expected_growth > 0) | self.for_income
        return helps & ~(self._courted(asked) & (rate > self.interest))

    def _probability(self, asked: Requests, shift: float) -> Floats:
        return ndtr((asked.margin - shift) / self.outcome_noise)

    def _shift(self, rate: float) -> float:
        return self.price_response * (rate - self.interest)

    def _kept(self, rate: float) -> float:
        return self.interest - rate + self.gain

    def _courted(self, asked: Requests) -> Bools:
        return (asked.margin >= 0) & self.rival


def _mean(p: Floats, repaid: Floats, defaulted: Floats) -> Floats:
    return defaulted + p * (repaid - defaulted)


def usable_rates(rates: Iterable[float], lending: Mapping[str, float]) -> tuple[float, ...]:
    """In order, those that leave the borrower something of a repaid loan."""
    return tuple(sorted(rate for rate in rates if rate < lending["interest"] + lending["gain"]))
