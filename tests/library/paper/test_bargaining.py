"""Backward induction against brute force, the simulation and the rule that looks one loan ahead."""

import math
from dataclasses import replace
from itertools import product
from statistics import NormalDist

import numpy as np
import pytest

from helpers import DEFAULTS
from nashfair.paper.applicants import Incomes, sample_with_labels
from nashfair.paper.bargaining import measures
from nashfair.paper.bargaining.experiment import (
    DISAGREEMENT,
    Candidate,
    agree,
    nash_solution,
)
from nashfair.paper.bargaining.induction import request_sizes
from nashfair.paper.bargaining.lenders import (
    FlatLender,
    Planner,
    bystander,
    lookahead,
    most_income,
)
from nashfair.paper.bargaining.measures import LoanBook
from nashfair.paper.bargaining.problem import Problem, Requests
from nashfair.paper.experiment import BorrowersLender
from nashfair.simulation import engine
from nashfair.simulation.engine import simulate
from nashfair.simulation.population import Pool
from nashfair.simulation.world import Scenario, World
from nashfair.welfare.lending import Lending
from nashfair.welfare.settings import NashSettings

rng = np.random.default_rng(5)
GROUP = rng.integers(2, size=900)
MARGIN = rng.normal(0.2 - 0.5 * GROUP, 1.3)
POOL = Pool(MARGIN, MARGIN, np.array(0.3), np.array(np.inf))
PAPER = Scenario(6, 1, 1, 0.1, (0.01, 1), 100, 1000, Lending(0.3, 0.5, 0.5, 0.15))
RATES = [0.1, 0.3, 0.5]
STEPS = DEFAULTS["evidence"]["bargaining"]["steps"]

WORLDS = {
    "paper": PAPER,
    "rival": replace(PAPER, rival=True),
    "price response": replace(PAPER, price_response=2),
    "other terms": replace(
        PAPER, lending=Lending(0.2, 0.7, 0.25, 0.3), outcome_noise=0.4, feedback=2
    ),
}
each_world = pytest.mark.parametrize("scenario", WORLDS.values(), ids=WORLDS)


def problem(scenario, rates=RATES):
    return Problem.of(scenario, 0.3, rates)


def planner(scenario, weight, rates=RATES, steps=STEPS):
    return Planner.solving(problem(scenario, rates), scenario.epochs, steps).at(weight)


def population(replicates):
    return sample_with_labels(GROUP, MARGIN > 0, 50, Incomes(0.25, 100, 1000), range(replicates), 1)


def starts(people):
    return MARGIN[people.people], people.income / people.income.mean(axis=1, keepdims=True)


def outcomes(scenario, margin, income, share, answer):
    """One loan by hand: the chance, income and bank's profit of each outcome. None if barred."""
    terms, courted = scenario.lending, scenario.rival and margin >= 0
    if answer is None and not courted:
        return [(1, income, 0)]
    rate, ours = (terms.interest, 0) if answer is None else (answer, 1)
    if courted and rate > terms.interest:
        return None
    shifted = margin - scenario.price_response * (rate - terms.interest)
    p, amount = NormalDist(0, scenario.outcome_noise).cdf(shifted), share * income
    return [
        (p, income + (terms.interest + terms.gain - rate) * amount, ours * rate * amount),
        (1 - p, income - terms.harm * amount, -ours * terms.loss * amount),
    ]


def helps(cases, income):
    return sum(chance * math.log(after / income) for chance, after, _ in cases) > 0


def plan_value(scenario, plan, margin, first, worth, anyone, node=0, income=None):
    """A plan has an answer for each history, laid out as a binary heap."""
    income = income or first
    if node >= len(plan):
        return worth(income, 0)
    now = margin + scenario.feedback * math.log(income / first)
    cases = outcomes(scenario, now, income, 0.3, plan[node])
    if not cases or not (plan[node] is None or anyone or helps(cases, income)):
        return -math.inf
    rest = scenario, plan, margin, first, worth, anyone
    return sum(
        chance * (plan_value(*rest, 2 * node + branch, after) + worth(first, profit))
        for branch, (chance, after, profit) in enumerate(cases, 1)
        if chance
    )


def first_step(solved, margin, income):
    """The value of the best first answer, taken at the person's own state as a lender takes it."""
    scale = 1 - solved.weight + solved.weight * income
    asked = Requests(*np.array([[margin], [solved.weight * income / scale], [0.3]]))
    task, later = solved.problem, solved.values[-2]
    return scale * (task.refusal(asked, later) + task.best_offer(asked, later)[0]).item()


@each_world
@pytest.mark.parametrize("weight", [0, 0.4, 1])
def test_induction_equals_a_search_over_every_plan(scenario, weight):
    scenario = replace(scenario, epochs=2, request_spread=0)
    solved, plans = planner(scenario, weight, steps=100), list(product([None, *RATES], repeat=3))
    for margin, first in product([-40, -0.7, -0.1, 0, 0.4, 1.5, 40], [0.001, 0.5, 2]):

        def worth(income, profit, first=first):
            return (1 - weight) * math.log(income / first) + weight * profit

        best = max(plan_value(scenario, plan, margin, first, worth, False) for plan in plans)
        assert first_step(solved, margin, first) == pytest.approx(best, abs=2e-4)


@each_world
def test_most_income_equals_a_search_over_every_plan(scenario):
    scenario = replace(scenario, epochs=3, request_spread=0)
    solved = most_income(problem(scenario), 3, 100)
    plans = list(product([None, scenario.lending.interest], repeat=7))
    for margin in -1.2, -0.7, -0.1, 0.4:
        values = [plan_value(scenario, plan, margin, 1, lambda y, _: y - 1, True) for plan in plans]
        assert first_step(solved, margin, 1) == pytest.approx(max(values), abs=2e-4)


def assert_mean_is_zero(differences):
    """Within four standard errors, which must be small enough to tell."""
    error = differences.std() / math.sqrt(len(differences))
    assert abs(differences.mean()) < 4 * error < 0.01


WIDE_REQUESTS = replace(PAPER, epochs=3, request_spread=0.6)


@pytest.mark.parametrize(
    ("scenario", "weight"),
    [*((each, 0.4) for each in WORLDS.values()), (PAPER, 1), (WIDE_REQUESTS, 0.4)],
    ids=[*WORLDS, "the bank alone", "wide requests"],
)
def test_the_predicted_objective_and_growth_are_the_simulated(scenario, weight):
    people, solved = population(1000), planner(scenario, weight)
    metrics = simulate(solved, World(people, POOL, scenario, 2)).metrics
    growth, profit = metrics["welfare"][:, -1], metrics["profit"][:, -1]
    objective = (1 - weight) * growth + weight * profit
    assert_mean_is_zero(objective - solved.expected(*starts(people)).mean(axis=1))
    expected = solved.expected_growth(*starts(people)).mean()  # read from a slope, so rougher
    assert growth.mean() == pytest.approx(expected, abs=0.005)


def test_a_bystanders_people_expect_what_the_svm_gives_them():
    people = population(1000)
    growth = simulate(DISAGREEMENT, World(people, POOL, PAPER, 2)).metrics["welfare"][:, -1]
    expected = bystander(problem(PAPER), PAPER.epochs, STEPS).expected_growth(*starts(people))
    assert_mean_is_zero(growth - expected.mean(axis=1))


def test_request_sizes_have_the_moments_of_the_clipped_normal():
    drawn = np.random.default_rng(0).normal(0.3, 0.6, 10**6).clip(0.01, 1)
    shares, chances = request_sizes(0.3, 0.6, 0.01, 1, 5)
    for power in range(6):
        assert chances @ shares**power == pytest.approx((drawn**power).mean(), abs=0.002)


def one_loan_ahead(scenario, weight, rates, margin, income, amount):
    """Money is in units of the mean first income."""

    def worth(answer):
        cases = outcomes(scenario, margin, income, amount / income, answer)
        if not cases or not (answer is None or helps(cases, income)):
            return -math.inf
        return sum(p * ((1 - weight) * math.log(y) + weight * profit) for p, y, profit in cases)

    return max([None, *rates], key=worth)


def answers(lender, scenario, rates, epochs):
    """The lender's answers in these epochs, and those of the rule that looks one loan ahead."""
    given, wanted = [], []

    def watch(asked, offers, granted, after):
        if asked.epoch in epochs:
            given.extend(np.where(offers.approved, offers.rate, None).flat)
            money = (values / asked.mean_first_income for values in (asked.income, asked.amount))
            for case in zip(*map(np.ravel, (asked.margin, *money)), strict=True):
                wanted.append(one_loan_ahead(scenario, lender.weight, rates, *case))

    simulate(lender, World(population(4), POOL, scenario, 3), watch=watch)
    assert len(set(wanted)) > 1
    return given, wanted


@each_world
def test_only_with_one_epoch_left_does_it_look_one_loan_ahead(scenario):
    given, wanted = answers(planner(scenario, 0.4), scenario, RATES, [6])
    assert given == wanted
    given, wanted = answers(planner(scenario, 0.4), scenario, RATES, [1])
    assert given != wanted


@pytest.mark.parametrize("weight", [0, 1])
def test_with_one_rate_and_no_stakes_in_the_future_it_looks_one_loan_ahead(weight):
    """With no feedback, only the size of later loans is at stake, and only if incomes move."""
    lending = Lending(0.3, 0.5, 1e-9, 1e-9) if weight else PAPER.lending
    scenario = replace(PAPER, feedback=0, lending=lending)
    lender = lookahead(problem(scenario), scenario.epochs, STEPS).at(weight)
    given, wanted = answers(lender, scenario, [0.3], range(1, 7))
    assert given == wanted


def test_a_horizon_of_one_epoch_looks_one_loan_ahead_throughout():
    lender = Planner.solving(problem(PAPER), 1, STEPS).at(0.4)
    given, wanted = answers(lender, PAPER, RATES, range(1, 7))
    assert given == wanted


def test_a_short_bank_serves_by_gain_for_each_unit_lent():
    scenario, seen = replace(PAPER, epochs=1, lend_fraction=0.03), []
    simulate(
        planner(scenario, 1, [0.3]),
        World(population(1), POOL, scenario, 3),
        watch=lambda *a: seen.extend(a),
    )
    asked, offers, granted, _ = seen
    # The bank's gain on each unit depends on the margin alone.
    assert asked.margin[granted].min() >= asked.margin[offers.approved & ~granted].max()


def test_rates_that_leave_the_borrower_nothing_are_never_offered():
    metrics = simulate(planner(PAPER, 1, [0.9, 2]), World(population(2), POOL, PAPER, 3)).metrics
    assert not metrics["selection_rate"][:, 1:].any()


def test_no_lender_at_the_usual_rate_gives_a_group_more_than_most_income():
    def incomes(lender):
        return simulate(lender, World(population(400), POOL, PAPER, 2)).metrics["group_income"][
            :, -1
        ]

    solving = problem(PAPER), PAPER.epochs, STEPS
    bound = incomes(most_income(*solving))
    for lender in DISAGREEMENT, BorrowersLender(NashSettings()), lookahead(*solving).at(0.5):
        assert ((bound - incomes(lender)).mean(axis=0) > 0).all()


def test_nashs_solution_has_the_largest_product_of_two_gains():
    gains = np.array([[-9, -9], [1, 7], [3, 3], [9, 0], [8, 1]])
    assert nash_solution(gains) == 2
    assert nash_solution(gains[[0, 3]]) is None


def test_if_no_terms_give_both_a_gain_the_svm_stays():
    offers = [Candidate(FlatLender(NashSettings(), r, 0), rate=r) for r in RATES]
    agreement = agree(offers, World(population(20), POOL, PAPER, 2))
    gains = [(row["profit_change"], row["welfare_change"]) for row in agreement.candidates]
    assert np.sign(gains).tolist() == [[-1, 1], [0, 0], [1, -1]]
    assert agreement.lender is DISAGREEMENT
    assert not any(row["chosen"] for row in agreement.candidates)


def test_the_ledger_agrees_with_the_engine_over_several_blocks(monkeypatch):
    monkeypatch.setattr(engine, "_PEOPLE_AT_ONCE", 150)
    people, book = population(10), LoanBook(RATES)
    metrics = simulate(
        FlatLender(NashSettings(), 0.5, 0), World(people, POOL, PAPER, 2), watch=book
    ).metrics
    assert book.by_epoch("loans") / 50 == pytest.approx(metrics["selection_rate"][:, 1:])
    found = measures.outcomes(metrics, book, people.income, ["a", "b"])
    poorer = people.income < np.median(people.income, axis=1, keepdims=True)
    growth = book.by_person("growth")
    assert growth.mean(axis=1) == pytest.approx(found["welfare", "all"])
    assert growth[poorer].mean() == pytest.approx(found["welfare", "poorer half"].mean())
    assert set(found["rate_at_limit", "all"]) == {1}
    assert set(measures.loans(metrics, book, people.income)["rate_by_fifth", "5"]) == {0.5}
