import math

import numpy as np
import pytest

from nashfair.scores.rates import Confusion
from nashfair.welfare import modulation, product, weights
from nashfair.welfare.lending import Lending
from nashfair.welfare.settings import NashSettings
from nashfair.welfare.stakes import Cells, GivenStakes

# income, loan, margin, relative weight; then p, up, down, U_decision, break-even, φ; the decision
WORKED_EXAMPLE = [
    (200, 60, -0.1, 1.0, (0.460172, 0.089877, -0.056366, 0.010931, 0.385429, 0.018711), True),
    (200, 60, -0.1, 0.1, (0.460172, 0.026984, -0.035647, -0.006826, 0.569156, -0.146886), False),
    (900, 270, 0.03, 0.5, (0.511966, 0.124860, -0.161736, -0.015009, 0.564336, -0.035960), False),
    (200, 60, -0.3, 3.0, (0.382089, 0.229639, -0.102410, 0.024462, 0.308419, -0.088262), False),
]


@pytest.mark.parametrize(("income", "loan", "m", "weight", "numbers", "granted"), WORKED_EXAMPLE)
def test_worked_example(income, loan, m, weight, numbers, granted):
    stakes = Lending(0.3, 0.5, 0.5, 0.15).stakes(*np.array([loan, income, 45_000.0]), 100)
    p = (1 + math.erf(m / math.sqrt(2))) / 2
    gains = product.joint_gains(stakes, weight, 0.5)
    found = modulation.appraise(p, np.tanh(m), stakes, weight, 0.5, NashSettings())
    assert (p, *gains, found.u_decision, gains.break_even(), found.phi) == pytest.approx(
        numbers, abs=1e-6
    )
    assert found.granted == granted
    nwp = product.expected_cells(stakes, weight, 0.5)
    assert (nwp[0] - nwp[2], nwp[1] - nwp[3]) == pytest.approx(gains)


def test_the_deltas_reading_by_hand():
    stakes = GivenStakes(Cells(*np.array([2, 1, 1, 1.5])), Cells(*np.array([3.0, 1, 1, 2])), 1)
    # With w_inst w_i = 2 the cells are 12, 2, 2 and 6, so ΔNWP_1 = 10 and ΔNWP_0 = −4.
    found = modulation.appraise(0.1, -0.25, stakes, 4, 0.5, NashSettings(reading="deltas"))
    assert (found.u_decision, found.u_scaled, found.phi, found.granted) == (14, 1, 0.25, True)


def test_eq_2_is_the_log_of_the_printed_product():
    found = product.log_joint_product(0.5, 10.0, np.array([2.0, 3.0]), np.array([5.0, 7.0]))
    assert np.exp([found.weights, found.utilities, found.total]) == pytest.approx([3, 350, 1050])


def test_f_fairness_by_hand():
    # Pooled FNR is 5/20 and FPR 6/20. Shrunk, the first group's are 5.25/15 and 2.5/15.
    counts = Confusion(*np.array([[6, 9], [1, 5], [4, 1], [9, 5]]))
    step = 0.5 * ((5.25 / 15 - 0.25) - (2.5 / 15 - 0.3))
    for direction in (1, -1):
        found = weights.f_fairness(np.ones(2), counts, direction, NashSettings())
        assert found == pytest.approx(np.exp([direction * step, -direction * step]))


def test_an_undefined_pooled_rate_adds_nothing_and_weights_are_clipped():
    nobody_bad = Confusion(*np.array([[6, 9], [0, 0], [4, 1], [0, 0]]))
    assert np.isnan(nobody_bad.fpr).all()
    found = weights.f_fairness(np.ones(2), nobody_bad, 1, NashSettings())
    assert found == pytest.approx(np.exp([0.05, -0.05]))
    steep = NashSettings(fairness_rate=100)
    assert weights.f_fairness(np.ones(2), nobody_bad, 1, steep) == pytest.approx([10, 0.1])


def test_a_gap_needs_two_groups_with_the_rate():
    assert np.isnan(Confusion(*np.array([[1, 0], [0, 1], [1, 0], [0, 1]])).gap)
    assert Confusion(*np.array([[1, 3], [0, 1], [1, 1], [0, 1]])).gap == 0.25


def test_gini_is_half_the_relative_mean_difference():
    values = np.random.default_rng(0).lognormal(size=50)
    differences = np.abs(values[:, None] - values).mean()
    assert weights.gini(values) == pytest.approx(differences / (2 * values.mean()))
