"""One epoch of lending, for a block of replicates at once."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.scores.rates import Confusion
from nashfair.simulation.applications import RESERVE, Applications
from nashfair.simulation.lenders import Lender, Offers
from nashfair.simulation.world import Scenario, Society, State
from nashfair.welfare import weights
from nashfair.welfare.lending import Lending
from nashfair.welfare.settings import NashSettings

#: Rates that differ by less are equal, as 0.1 + 0.2 and 0.3 should be.
_ROUNDING = 1e-12


class Draws(NamedTuple):
    """An epoch's randomness: two standard normals and a uniform for each person."""

    request: Floats
    outcome: Floats
    lottery: Floats


class Round(NamedTuple):
    """What was decided in an epoch."""

    counts: Confusion
    #: Shares of people: decided against the classifier, and approved but not served.
    overruled: Floats
    rationed: Floats
    #: The amount lent, as a share of the capital at the epoch's start.
    lent: Floats


class _Loans(NamedTuple):
    """The loans made in an epoch. Most people get none, so only these are worked on."""

    #: The borrowers' places, counted through one replicate after another.
    places: Ints
    amount: Floats
    repaid: Bools
    #: At the rate that was agreed.
    terms: Lending


#: Is shown each epoch of each block: the requests, the offers, the loans made and the new state.
Watch = Callable[[Applications, Offers, Bools, State], None]


def advance(
    state: State,
    society: Society,
    draws: Draws,
    lender: Lender,
    scenario: Scenario,
    watch: Watch | None = None,
) -> tuple[State, Round]:
    asked = _applications(state, society, draws, lender.settings, scenario)
    offers, usual = lender.offer(asked, draws.lottery), scenario.lending.interest
    accepted, favoured = offers.approved, asked.distance >= 0
    if scenario.rival:  # those who can go there take no dearer offer
        accepted = accepted & ~(favoured & (offers.rate > usual + _ROUNDING))
    granted = _served(
        asked, accepted, lender, scenario.lend_fraction * state.capital, draws.request
    )
    unseen = society.traits.unseen
    margin = asked.margin if unseen is None else asked.margin + unseen
    if scenario.price_response:
        margin = margin - scenario.price_response * np.where(granted, offers.rate - usual, 0)
    good = margin > -scenario.outcome_noise * draws.outcome

    own = _loans(asked, granted, offers.rate, good)
    rivals = [_loans(asked, favoured & ~granted, usual, good)] if scenario.rival else []
    income, growth = _incomes(state, society, [own, *rivals])
    lent, capital = _banked(state, own)
    standings = state.weights._replace(total=income / scenario.standing_unit, bare=True)
    after = State(income, growth, capital, standings, asked.epoch)
    if watch:
        watch(asked, offers, granted, after)
    counts = _tally(society, granted, good)
    after = after._replace(weights=lender.reweighted(standings, society, asked, counts))
    return after, Round(
        counts,
        overruled=society.share(offers.approved != favoured),
        rationed=society.share(accepted != granted),
        lent=lent / state.capital[:, 0],
    )


def _applications(
    state: State, society: Society, draws: Draws, settings: NashSettings, scenario: Scenario
) -> Applications:
    traits, shift = society.traits, scenario.feedback * state.growth
    margin = traits.margin + shift
    amount = scenario.request_spread * draws.request
    amount += traits.request
    amount.clip(*scenario.request_bounds, out=amount)  # so far a share of income
    amount *= state.income
    return Applications(
        margin=margin,
        distance=margin if traits.distance is traits.margin else traits.distance + shift,
        amount=amount.clip(0, traits.ceiling, out=amount),
        income=state.income,
        weight=state.weights.total,
        group=society.group,
        capital=state.capital,
        mean_weight=state.weights.total.mean(axis=-1, keepdims=True),
        institution_weight=weights.institution_weight(settings, state.income),
        mean_first_income=society.first_capital / len(society.group),
        epoch=state.epoch + 1,
        scenario=scenario,
        borrowers=len(society.group),
    )


def _served(
    asked: Applications, approved: Bools, lender: Lender, budget: Floats, tie: Floats
) -> Bools:
    """The approvals that the budget allows. A request that it could never cover is refused."""
    largest = np.minimum(budget, asked.survivable)
    if (asked.amount.sum(axis=-1) <= largest.min(axis=-1)).all():  # as usual, enough for everyone
        return approved
    granted = approved & (asked.amount <= largest)
    wanted = asked.amount * granted
    if (short := np.flatnonzero(wanted.sum(axis=-1) > budget[:, 0])).size:
        queue = asked.take(short[:, None] * asked.borrowers + np.arange(asked.borrowers))
        granted[short] &= fitting(wanted[short], lender.merit(queue), tie[short], budget[short])
    return granted


def fitting(amount: Floats, merit: Floats, tie: Floats, budget: Floats) -> Bools:
    """Which amounts are served, by falling merit, before one does not fit the budget.

    Equal merits go by `tie`, a random draw, since position would favour the first group.
    """
    order = np.lexsort((tie, -merit))
    fits = np.empty(amount.shape, dtype=bool)
    spent = np.take_along_axis(amount, order, axis=-1).cumsum(axis=-1)
    np.put_along_axis(fits, order, spent <= budget, axis=-1)
    return fits


def _loans(asked: Applications, granted: Bools, rate: Floats | float, good: Bools) -> _Loans:
    places = np.flatnonzero(granted)
    terms = _at_rate(asked.scenario.lending, rate)
    terms = terms.each(lambda term: np.broadcast_to(term, granted.shape).take(places))
    return _Loans(places, asked.amount.take(places), good.take(places), terms)


def _at_rate(terms: Lending, rate: Floats | float) -> Lending:
    """A repaid loan returns the same at any rate, which only divides that between the parties."""
    return Lending(rate, terms.loss, terms.interest - rate + terms.gain, terms.harm)


def _incomes(state: State, society: Society, books: Iterable[_Loans]) -> tuple[Floats, Floats]:
    """Incomes and their growth, once the loans of each bank have been repaid or lost."""
    income, growth = state.income.copy(), state.growth.copy()
    for places, amount, repaid, terms in books:
        new = income.take(places) + amount * (terms.gain * repaid - terms.harm * ~repaid)
        income.ravel()[places] = new
        growth.ravel()[places] = np.log(new / society.first_income.take(places))
    return income, growth


def _banked(state: State, loans: _Loans) -> tuple[Floats, Floats]:
    """What each replicate's bank lent, and its new capital."""
    (replicates, people), (places, amount, repaid, terms) = state.income.shape, loans
    bank, earned = places // people, amount * (terms.interest * repaid - terms.loss * ~repaid)
    lent, profit = (np.bincount(bank, each, replicates) for each in (amount, earned))
    return lent.astype(float), np.maximum(state.capital + profit[:, None], RESERVE * state.capital)


def _tally(society: Society, granted: Bools, good: Bools) -> Confusion:
    grants, goods, both = (society.counts(mask) for mask in (granted, good, granted & good))
    return Confusion(both, grants - both, goods - both, society.sizes - grants - goods + both)
