"""Choosing terms by Nash's solution on the training rows, and running them on the test rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from nashfair.arrays import Floats
from nashfair.paper.applicants import Eligible
from nashfair.paper.bargaining import measures
from nashfair.paper.bargaining.lenders import FlatLender, Planner, bystander, lookahead, most_income
from nashfair.paper.bargaining.problem import Problem, usable_rates
from nashfair.paper.experiment import world_of
from nashfair.randomness import Stream
from nashfair.simulation.engine import simulate, simulate_each
from nashfair.simulation.lenders import Lender, NashLender
from nashfair.simulation.population import Population
from nashfair.simulation.world import World
from nashfair.welfare.settings import NashSettings

#: What the parties get if they do not agree.
DISAGREEMENT = Lender(NashSettings())
#: The metric that the bank wants, and the one that its borrowers do.
_STAKES = ("profit", "welfare")


class Candidate(NamedTuple):
    """A lender, and what tells it from the others. NaN does not apply."""

    lender: Lender
    institution_weight: float = np.nan
    rate: float = np.nan
    cutoff: float = np.nan


class Agreement(NamedTuple):
    lender: Lender
    #: A row for each candidate: its terms, its mean gains over the SVM, and whether it won.
    candidates: list[dict[str, float]]


class Settlement(NamedTuple):
    #: By world, the default first, and by policy.
    agreements: dict[str, dict[str, Agreement]]
    #: The default world's planners that need no agreement.
    plans: dict[str, Planner]


def settle(train: Eligible, margin: Floats, settings: Mapping[str, Any]) -> Settlement:
    """Terms are chosen on people and noise of their own, on which none is judged."""
    seed = int(Stream.BARGAINING.generator(settings["seed"]).integers(2**63))
    population = train.sample(settings, range(settings["populations"]), seed)
    agreements, plans, steps = {}, {}, settings["steps"]
    for each in settings["worlds"]:
        world = world_of(each, population, margin, seed)
        problem = Problem.of(world.scenario, each["requests"]["mean"], each["bargain"]["rates"])
        families = {"bargain": _planners(problem, each["epochs"], settings)}
        if each is settings["worlds"][0]:
            families["one_epoch"] = _planners(problem, 1, settings)
            families["flat"] = _flat_lenders(problem, settings)
            for plan in lookahead, most_income, bystander:
                plans[plan.__name__] = plan(problem, each["epochs"], steps)
        agreements[each["name"]] = {name: agree(family, world) for name, family in families.items()}
    return Settlement(agreements, plans)


def _planners(problem: Problem, horizon: int, settings: Mapping[str, Any]) -> list[Candidate]:
    planner = Planner.solving(problem, horizon, settings["steps"])
    return [Candidate(planner.at(w), w) for w in sorted(settings["institution_weights"])]


def _flat_lenders(problem: Problem, settings: Mapping[str, Any]) -> list[Candidate]:
    rates = [problem.interest + markup for markup in settings["markups"]]
    return [
        Candidate(FlatLender(NashSettings(), rate, cutoff), rate=rate, cutoff=cutoff)
        for rate, cutoff in product(rates, settings["cutoffs"])
    ]


def agree(candidates: Sequence[Candidate], world: World) -> Agreement:
    lenders = [DISAGREEMENT, *(each.lender for each in candidates)]
    traces = simulate_each(lenders, world, keep=_STAKES)
    means = np.array([[trace.metrics[name][:, -1].mean() for name in _STAKES] for trace in traces])
    gains = means[1:] - means[0]
    best = nash_solution(gains)
    rows = [
        {"institution_weight": each.institution_weight, "rate": each.rate, "cutoff": each.cutoff}
        | {"profit_change": profit, "welfare_change": welfare, "chosen": place == best}
        for place, (each, (profit, welfare)) in enumerate(zip(candidates, gains, strict=True))
    ]
    return Agreement(DISAGREEMENT if best is None else candidates[best].lender, rows)


def nash_solution(gains: Iterable[Floats]) -> int | None:
    """The place of the pair with the largest product, among those in which both gain."""
    products = {place: pair.prod() for place, pair in enumerate(gains) if pair.min() > 0}
    return max(products, key=products.__getitem__, default=None)


def simulate_worlds(
    settled: Settlement, population: Population, margin: Floats, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """`outcomes` and `loans` by world and policy, and `prospects` in the default world."""
    nash, plans, income = NashSettings(**settings["nwp"]), settled.plans, population.income
    kept: dict[str, Any] = {"outcomes": defaultdict(dict), "loans": defaultdict(dict)}
    for each in settings["worlds"]:
        name, world = each["name"], world_of(each, population, margin, settings["seed"])
        agreed = {policy: found.lender for policy, found in settled.agreements[name].items()}
        lenders = {"svm": Lender(nash), **agreed}
        if each is settings["worlds"][0]:
            lenders["nwp"] = NashLender(nash)
            lenders["lookahead"] = plans["lookahead"].at(nash.adjustable().institution_weight)
            lenders["most_income"] = plans["most_income"]
            starts = margin[population.people], income
            kept["prospects"] = measures.prospects(agreed["bargain"], plans["bystander"], *starts)
        for policy, lender in lenders.items():
            book = measures.LoanBook(usable_rates(each["bargain"]["rates"], each["lending"]))
            seen = simulate(lender, world, measures.METRICS, book).metrics, book, income
            kept["outcomes"][name][policy] = measures.outcomes(*seen, settings["groups"])
            kept["loans"][name][policy] = measures.loans(*seen)
    return kept
