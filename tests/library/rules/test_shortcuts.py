"""The quick ways to a result give what the plain way gives."""

import numpy as np
import pandas as pd
import pytest

from nashfair import Utilities
from nashfair.estimators import arguments
from nashfair.rules.batch import Batch
from nashfair.rules.nash import NashRule, leverage
from nashfair.scores.scale import Scale, logit
from nashfair.welfare import weights
from nashfair.welfare.settings import NashSettings
from nashfair.welfare.stakes import Cells, GivenStakes


def batch_of(subject, institution):
    rng, rows = np.random.default_rng(0), subject.shape[1]
    p = rng.random(rows).round(2)
    stakes = GivenStakes(Cells(*subject), Cells(*institution), 2)
    return Batch(p, 2 * p - 1, p, rng.integers(2, size=rows), stakes, rng.uniform(1, 9, rows))


@pytest.mark.parametrize("spread", [0, 1e-6, 0.1, 1, 40])
@pytest.mark.parametrize("strength", [0, 0.5, 0.9, 1])
@pytest.mark.parametrize("reading", ["expected", "deltas"])
def test_deciding_on_bounds_is_appraising_every_case(spread, strength, reading):
    batch = batch_of(*np.random.default_rng(1).lognormal(0, spread, (2, 4, 40_000)))
    rule = NashRule.unweighted(batch, 2, NashSettings(reading=reading, strength=strength), 1)
    np.testing.assert_array_equal(rule.chance(batch), rule.appraise(batch).granted)


@pytest.mark.parametrize("rows", [1, 2, 5, 6])
def test_leverage_is_that_of_the_medians(rows):
    rng = np.random.default_rng(rows)
    for _ in range(300):
        cells = np.ones((2, 4, rows))
        cells[:, :2] += rng.uniform(0, 0.3, (2, 2, rows)) * [[1], [-1]]
        stakes = (batch := batch_of(*cells)).stakes
        parties = stakes.subject_gains.reluctance(), stakes.institution_gains.reluctance()
        assert leverage(batch) == weights.leverage(*parties)


@pytest.mark.parametrize("kind", [np.array, pd.Series])
@pytest.mark.parametrize(
    "groups", [[0], [1, 0, 1], [0, 2], [1, 2], [-1, 1, 0], [0] * 20_000 + [1], [1] * 20_000 + [-1]]
)
def test_numbered_groups_are_read_like_any_others(groups, kind):
    codes, names = arguments.group_codes(kind(groups))
    assert names == sorted(set(groups))
    assert [names[code] for code in codes] == groups


def test_a_utility_that_is_swapped_later_is_checked():
    cells = dict.fromkeys(Cells._fields, np.ones(2))
    utilities = Utilities(cells, cells)
    cells["granted_bad"] = np.zeros(2)
    with pytest.raises(ValueError, match="granted_bad must be positive"):
        utilities.stakes()


def test_a_utility_that_is_changed_in_place_is_checked():
    cells = dict.fromkeys(Cells._fields, np.ones(2))
    utilities = Utilities(cells, cells)
    cells["granted_good"][0] = -1
    with pytest.raises(ValueError, match="granted_good must be positive"):
        utilities.stakes()


@pytest.mark.parametrize("cutoff", [1e-6, 0.3, 0.5, 0.99])
def test_the_distance_from_a_cutoff_is_that_of_the_log_odds(cutoff):
    p = np.linspace(0, 1, 1001)
    expected = np.tanh((logit(p) - logit(np.array(cutoff))) / 2)
    assert Scale("probability", cutoff=cutoff).read(p).epsilon == pytest.approx(expected, abs=1e-11)
