"""One epoch of lending, for a block of replicates at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.scores.rates import Confusion
from nashfair.simulation.applications import RESERVE, Applications
from nashfair.simulation.lenders import Lender, Offers
from nashfair.simulation.world import Scenario, Society, State
from nashfair.welfare import weights
from nashfair.welfare.settings import NashSettings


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
    approved, budget = offers.approved, scenario.lend_fraction * state.capital
    if scenario.rival:  # those who can go there take no dearer offer
        approved = approved & ((asked.distance < 0) | (offers.rate <= usual))
    granted = _served(asked, approved, lender, budget, draws.request)
    margin = asked.margin
    if scenario.price_response:
        margin = margin - scenario.price_response * (offers.rate - usual) * granted
    good = margin > -scenario.outcome_noise * draws.outcome

    lent = asked.amount * granted
    after = _settled(state, society, offers, lent, lent * good, scenario)
    if scenario.rival:
        elsewhere = asked.amount * ((asked.distance >= 0) & ~granted)
        theirs = _settled(
            after, society, Offers(granted, usual), elsewhere, elsewhere * good, scenario
        )
        after = theirs._replace(capital=after.capital, epoch=after.epoch)
    if watch:
        watch(asked, offers, granted, after)
    counts = _tally(society, granted, good)
    after = after._replace(weights=lender.reweighted(after.weights, society, asked, counts))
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
    granted = approved & (asked.amount <= np.minimum(budget, asked.survivable))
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


def _settled(
    state: State, society: Society, offers: Offers, lent: Floats, repaid: Floats, scenario: Scenario
) -> State:
    """The state once utilities have become incomes and capital. Its weights are bare standings."""
    terms, lost = scenario.lending, lent - repaid
    profit = (offers.rate * repaid - terms.loss * lost).sum(axis=-1)
    # A repaid loan returns the same at any rate, which only divides that between the parties.
    income = (terms.interest - offers.rate + terms.gain) * repaid - terms.harm * lost + state.income
    growth = income / society.first_income
    return State(
        income,
        np.log(growth, out=growth),
        np.maximum(state.capital + profit[:, None], RESERVE * state.capital),
        state.weights._replace(total=income / scenario.standing_unit),
        state.epoch + 1,
    )


def _tally(society: Society, granted: Bools, good: Bools) -> Confusion:
    grants, goods, both = (society.counts(mask) for mask in (granted, good, granted & good))
    return Confusion(both, grants - both, goods - both, society.sizes - grants - goods + both)
