"""Codes, rare categories and flags among the features, and what a fit keeps of single rows."""

import numpy as np
import pandas as pd
import pytest

from book import BOOK, SCORED, TRAINED
from nashfair import Limits
from nashfair.cases.inputs import read_inputs
from nashfair.deploy.drift import Seen
from nashfair.rules.forms import to_data
from nashfair.rules.settings import Settings
from nashfair.scores.calibration import isotonic
from nashfair.scores.codes import codes_among
from nashfair.scores.features import Encoding
from nashfair.scores.models import LinearMargin, Logistic
from nashfair.scores.scale import expit
from nashfair.tables.reading import read_table
from nashfair.tables.source import Source

rng = np.random.default_rng(0)
AGES = rng.integers(20, 70, 2000).astype(float)
GOOD = rng.random(2000) < expit((AGES - 40) / 8)
WEALTH = rng.lognormal(8, 1.2, 2000).round(2)


def numbers_in(data):
    if isinstance(data, dict | list | tuple):
        parts = data.values() if isinstance(data, dict) else data
        return {number for part in parts for number in numbers_in(part)}
    return {data} if isinstance(data, float) else set()


@pytest.mark.parametrize(
    ("rest", "codes"),
    [
        (AGES, [999]),
        (AGES, [-999, 999]),
        (AGES[:100], [997, 998, 999]),
        (rng.integers(500, 851, 600), [0, 1111, 7777, 8888]),
        (rng.integers(1, 6, 600), [99]),
        (rng.integers(0, 2, 600), [99]),
        (rng.random(600), [-1]),
        (WEALTH, [9_999_999]),
    ],
)
@pytest.mark.parametrize("rows", [5, 3000])
def test_a_repeated_value_far_outside_the_rest_is_a_code(rest, codes, rows):
    assert codes_among(np.r_[rest, np.repeat(codes, rows), np.nan]) == tuple(codes)


@pytest.mark.parametrize(
    "values",
    [
        np.r_[AGES, [8888] * 4],
        np.repeat([12, 24, 36, 60, 120], 50),
        np.repeat([0, 1], 50),
        np.r_[np.zeros(5000), WEALTH, [2 * WEALTH.max()] * 50],
        np.repeat(np.r_[1:40, 5000:5020], 10),
        np.full(10, np.nan),
    ],
    ids=["rare", "terms", "flag", "top of a long tail", "two clusters", "blank"],
)
def test_other_values_are_no_codes(values):
    assert codes_among(values) == ()


@pytest.mark.parametrize("share", [0.02, 0.18, 0.6])
def test_a_code_has_its_own_level_and_the_other_values_keep_their_meaning(share):
    coded = np.arange(2000) < 2000 * share
    features = pd.DataFrame({"age": np.where(coded, 8888, AGES), "home": "rent"})
    good = np.where(coded, np.arange(2000) % 4 == 0, GOOD)
    model = Logistic().fit(features, good)
    p = expit(model(pd.DataFrame({"age": [21.0, 69, 8888], "home": "rent"})))
    assert p == pytest.approx([expit(-19 / 8), expit(29 / 8), 0.25], abs=0.05)
    [note] = model.encoding.clipping_notes(features)
    assert f"{coded.sum():,} cases with a repeated value far outside the rest (8888)" in note.text


@pytest.mark.parametrize("loners", [1, 30])
def test_no_rare_label_is_kept_or_named_and_no_weight_rests_on_one_row(loners):
    own = [f"firm of {k}" for k in range(loners)]
    features = pd.DataFrame({"employer": own + (["acme", "globex"] * 1000)[loners:]})
    model = Logistic().fit(features, GOOD)
    [note] = model.encoding.pooling_notes(features)
    assert "firm" not in f"{to_data(model)} {note}"
    assert len(model.weights) == 2 + (loners >= 5)
    assert model.weights.sum() == pytest.approx(0, abs=1e-3)
    assert len(set(model(pd.DataFrame({"employer": [*own, "never seen"]})))) == 1


def test_no_median_limit_or_mean_gives_away_one_rows_amount():
    lone = np.r_[1234.56, np.zeros(1998)]
    features = pd.DataFrame(
        {"savings": np.r_[WEALTH[:1997], 987_654.32, -876_543.21], "fine": lone}
    )
    savings, fine = Encoding.fit(features).numbers.values()
    kept = [savings.median, savings.lowest, savings.highest]
    assert all(value % 100 == 0 for value in kept)
    assert savings.median == pytest.approx(np.median(WEALTH), rel=0.03)
    assert (fine.mean, fine.lowest, fine.highest) == (0, 0, 0)


def test_no_step_of_a_calibration_and_no_summary_of_scores_is_one_rows_score():
    stairs = isotonic(WEALTH, WEALTH.min() < WEALTH)
    assert not np.isin(stairs.scores, WEALTH).any()
    assert stairs.probabilities[0] == pytest.approx((4 + 1) / (5 + 1))
    assert not np.isin(Seen.of(WEALTH, np.ones(2000), np.ones(2000), []).scores, WEALTH).any()


@pytest.mark.parametrize("method", ["baseline", "nwp", "calibrated_eq_odds", "eq_odds"])
def test_a_bar_is_at_no_rows_score_and_wastes_under_one_grant(method, split_of):
    split = split_of(BOOK, SCORED, test=np.zeros(len(BOOK), dtype=bool))
    rule, batch = split.rule(method, Settings(limits=Limits(grant_rate=0.1001))), split.batch
    own = np.r_[batch.oriented, batch.epsilon, rule.merit(batch)]
    assert not np.isin(np.round(list(numbers_in(to_data(rule))), 9), own.round(9)).any()
    assert 399.4 < rule.chance(batch).sum() < 400.401


FLAGS = [("True", "False"), ("1", "0"), ("1.0", "0.0"), ("yes", "NO"), ("Y", "N"), ("t", "f")]


@pytest.mark.parametrize("past", FLAGS)
def test_a_flag_scores_alike_however_a_later_file_spells_it(past):
    def read(spelling, numeric=None):
        frame = pd.DataFrame({"risk": np.where(AGES > 40, *spelling), "amount": WEALTH})
        table = read_table(Source("flags"), {"risk", "amount"}, frame)
        numeric = numeric or frozenset(filter(table.holds_numbers, frame))
        return read_inputs(table, TRAINED, numeric), numeric

    features, numeric = read(past)
    model = Logistic().fit(features, GOOD)
    for spelling in FLAGS:
        later, _ = read(spelling, numeric)
        assert (model(later) == model(features)).all()
        assert not list(model.encoding.unseen(later))


def test_labels_that_only_look_like_flags_keep_their_own_levels():
    def scores(known, labels):
        model = LinearMargin(Encoding({}, {"x": known}), np.arange(1.0, len(known) + 1), 0)
        return model(pd.DataFrame({"x": labels})).tolist()

    assert scores(["f", "m"], ["f", "0", "no"]) == [1, 0, 0]
    assert scores(["1", "no", "yes"], ["1", "no", "yes"]) == [1, 2, 3]
