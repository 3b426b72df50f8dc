from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plain_loop
from nashfair.paper.applicants import Incomes, sample_with_labels
from nashfair.paper.experiment import BorrowersLender
from nashfair.randomness import Stream
from nashfair.rules.hardt import HardtRule
from nashfair.rules.pleiss import PleissRule
from nashfair.simulation import engine
from nashfair.simulation.epoch import fitting
from nashfair.simulation.lenders import Lender, NashLender, Offers, RuleLender
from nashfair.simulation.population import Pool
from nashfair.simulation.world import Scenario, World
from nashfair.welfare.lending import Lending
from nashfair.welfare.product import log_product
from nashfair.welfare.settings import NashSettings

rng = np.random.default_rng(2)
GROUP = rng.integers(3, size=900)
MARGIN = rng.normal(0.3 - 0.3 * GROUP, 1)
POOL = Pool(MARGIN, MARGIN, np.array(0.3), np.array(np.inf))
SCENARIO = Scenario(6, 1, 1, 0.1, (0.01, 1), 1, 1000, Lending(0.3, 0.5, 0.5, 0.15))

PLEISS = PleissRule(np.array([0.6, 0.4, 0.3]), np.array([0.3, 0.0, 0.5]), 0.5)
HARDT = HardtRule(np.full(3, 0.1), np.array([[0.3] * 3, [0.7, 0.6, 0.5]]), np.full((2, 3), 0.4))
BY_HAND = {
    PLEISS: lambda p, g, u, *_: ([0.6, 0.4, 0.3][g] if u < [0.3, 0, 0.5][g] else p) >= 0.5,
    HARDT: lambda p, g, u, *_: u < 0.1 + 0.4 * (p > 0.3) + 0.4 * (p > [0.7, 0.6, 0.5][g]),
    "priced": lambda p, g, u, income, epoch: p > 0.3 and (epoch / 20 if income < 400 else 0.6),
}


class PricingLender(Lender):
    """Offers rates below, at and above `interest`, on both sides of the classifier's boundary."""

    def offer(self, asked, lot):
        approved, rate = (
            asked.probability > 0.3,
            np.where(asked.income < 400, asked.epoch / 20, 0.6),
        )
        return Offers(approved, np.where(approved, rate, np.nan))


def lender(rule, **options):
    nash = NashSettings(**options)
    kinds = {"baseline": Lender, "nwp": NashLender, "borrower": BorrowersLender}
    kinds["priced"] = PricingLender
    return kinds[rule](nash) if rule in kinds else RuleLender(nash, rule)


def population(replicates, size=45):
    return sample_with_labels(GROUP, MARGIN > 0, size, Incomes(0.25, 100, 1000), replicates, 7)


@pytest.mark.parametrize(
    "scenario",
    [
        SCENARIO,
        replace(SCENARIO, lend_fraction=0.06),
        replace(SCENARIO, lending=Lending(0.4, 0.3, 0.2, 0.3)),
    ],
    ids=["paper", "short budget", "wary borrowers"],
)
@pytest.mark.parametrize(
    ("rule", "options"),
    [
        *[(rule, {}) for rule in ("nwp", "baseline", "borrower", PLEISS, HARDT)],
        *[("nwp", {"goal": goal}) for goal in ("fairness", "welfare", "profit")],
        ("nwp", {"reading": "deltas"}),
        ("nwp", {"group_blind": True}),
        ("nwp", {"strength": 1, "institution_weight": 0.2}),
    ],
)
def test_the_vectorised_simulation_equals_a_plain_loop(rule, options, scenario):
    assert_equal_to_the_plain_loop(rule, options, scenario)


@pytest.mark.parametrize("rule", ["priced", "nwp", HARDT])
@pytest.mark.parametrize("lend_fraction", [1, 0.06])
@pytest.mark.parametrize("price_response", [0, 2])
@pytest.mark.parametrize("rival", [False, True])
def test_offers_equal_a_plain_loop(rule, lend_fraction, price_response, rival):
    world = {"lend_fraction": lend_fraction, "price_response": price_response, "rival": rival}
    assert_equal_to_the_plain_loop(rule, {}, replace(SCENARIO, **world))


def assert_equal_to_the_plain_loop(rule, options, scenario):
    people, nash = population(range(3, 6)), NashSettings(**options)
    found = engine.simulate(lender(rule, **options), World(people, POOL, scenario, 7)).metrics
    for row, replicate in enumerate(people.replicates):
        normal, uniform = (s.generator(7, replicate) for s in (Stream.EPOCHS, Stream.LOTTERY))
        draws = [
            list(
                zip(normal.normal(size=45), normal.normal(size=45), uniform.random(45), strict=True)
            )
            for _ in range(6)
        ]
        chosen = people.people[row]
        epochs = plain_loop.run(
            BY_HAND.get(rule, rule),
            GROUP[chosen],
            MARGIN[chosen],
            people.income[row],
            draws,
            world=scenario,
            nash=nash,
        )
        for epoch, expected in enumerate(epochs, start=1):
            assert {name: found[name][row, epoch] for name in expected} == pytest.approx(expected)


@given(st.floats(1e-4, 0.3), st.sampled_from(["nwp", "baseline", "borrower", PLEISS, HARDT]))
def test_the_budget_is_never_exceeded(fraction, rule):
    scenario = replace(SCENARIO, lend_fraction=fraction)
    trace = engine.simulate(lender(rule), World(population(range(10)), POOL, scenario, 0))
    assert (trace.metrics["lent"][:, 1:] <= fraction * (1 + 1e-12)).all()


def test_strength_0_is_the_classifier_under_a_short_budget():
    scenario, people = replace(SCENARIO, lend_fraction=0.03), population(range(50))
    svm, idle = (
        engine.simulate(bank, World(people, POOL, scenario, 0)).metrics
        for bank in (lender("baseline"), lender("nwp", strength=0))
    )
    assert svm["rationed"][:, 1:].min() > 0
    assert (idle["mean_income"] == svm["mean_income"]).all()


def test_serving_stops_at_the_first_approval_that_does_not_fit():
    amount, priority = np.array([[1.0, 5, 4]]), np.array([[1, 2, 3]])
    served = fitting(amount, priority, tie=np.zeros((1, 3)), budget=np.array([[8]]))
    assert served.tolist() == [[False, False, True]]


def test_a_ruined_bank_stops_lending_and_nothing_becomes_nan():
    doomed = POOL._replace(margin=np.array(-9.0), distance=np.array(9.0), request=np.array(5.0))
    scenario = replace(SCENARIO, request_bounds=(0, 5), lend_fraction=9)
    found = engine.simulate(
        lender("baseline"), World(population(range(2)), doomed, scenario, 0)
    ).metrics
    assert np.isfinite(found["log_nwp"]).all()
    assert (found["selection_rate"][:, 1:] == [1, 0, 0, 0, 0, 0]).all()


@pytest.mark.parametrize(("replicates", "size"), [(1500, 45), (700, 101), (5, 20_001)])
@pytest.mark.parametrize("rule", ["nwp", HARDT])
def test_a_replicate_is_the_same_to_the_bit_in_any_company(rule, replicates, size, monkeypatch):
    def run(which):
        bank = lender(rule, goal="mixed" if size < 100 else "welfare")
        return engine.simulate(bank, World(population(which, size), POOL, SCENARIO, 7)).metrics

    together = run(range(replicates))
    monkeypatch.setattr(engine, "_DRAWN_AHEAD", 1)
    for index in (1, replicates - 1):
        for name, values in run(range(index, index + 1)).items():
            assert values.tobytes() == together[name][index].tobytes(), name


@pytest.mark.parametrize("drawn_ahead", [1, 2**20])
@pytest.mark.parametrize("keep", [None, ("accuracy", "group_welfare")])
def test_lenders_that_run_together_get_what_each_gets_alone(keep, drawn_ahead, monkeypatch):
    world = World(population(range(7)), POOL, SCENARIO, 7)
    banks = [lender(rule) for rule in ("nwp", "priced", HARDT, "baseline")]
    alone = [engine.simulate(bank, world) for bank in banks]
    monkeypatch.setattr(engine, "_DRAWN_AHEAD", drawn_ahead)
    monkeypatch.setattr(engine, "_PEOPLE_AT_ONCE", 150)
    for own, found in zip(alone, engine.simulate_each(banks, world, keep=keep), strict=True):
        np.testing.assert_equal(found.metrics, {m: own.metrics[m] for m in keep or own.metrics})
        np.testing.assert_equal(found.histograms, [] if keep else own.histograms)


def test_a_product_beyond_the_range_of_a_float_still_has_its_logarithm():
    factors = np.array([[1e200], [1e-13], [3.0]]).repeat(60, axis=1)
    found = log_product(factors, 1 / factors)
    assert found.weights == pytest.approx(60 * np.log(factors[:, 0]), rel=1e-13)
    assert found.utilities == pytest.approx(-found.weights, rel=1e-13)


def test_a_population_has_equal_groups_and_the_stated_incomes():
    people = population(range(20))
    assert (GROUP[people.people] == np.repeat([0, 1, 2], 15)).all()
    assert all(len(set(row)) == 45 for row in people.people)
    assert np.allclose(np.sort(people.income)[:, [0, -1]], [100, 1000])
    assert population(range(1), size=3000).people.shape == (1, 3000)  # more than the pool holds
