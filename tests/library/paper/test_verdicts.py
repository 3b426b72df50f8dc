import numpy as np
import pytest
from scipy import stats

from helpers import DEFAULTS
from nashfair.intervals import Interval, mean_interval
from nashfair.paper.claims import Condition, judge
from nashfair.paper.words import in_words
from nashfair.study.drawing import draw_split


@pytest.mark.parametrize(
    ("low", "high", "above", "below"),
    [
        (1, 2, "supported", "contradicted"),
        (-2, -1, "contradicted", "supported"),
        (-1, 1, "inconclusive", "inconclusive"),
        (0, 1, "inconclusive", "contradicted"),
        (0, 0, "contradicted", "contradicted"),
        (np.nan, np.nan, "inconclusive", "inconclusive"),
    ],
)
def test_all_three_verdicts(low, high, above, below):
    interval = Interval((low + high) / 2, low, high)
    assert Condition(">", 0).verdict(interval) == above
    assert Condition("<", 0).verdict(interval) == below


def test_a_comparison_is_paired_and_sized():
    reference = np.array([10.0, 50, 90, 130, np.nan])
    found = judge(Condition("<", 3.5), reference + np.array([1, 2, 3, 4, 5]), reference)
    peer = stats.ttest_1samp([1, 2, 3, 4], 0).confidence_interval()
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(tuple(peer))
    assert (found["estimate"], found["reference"], found["runs"]) == (2.5, 70, 4)
    assert found["share_of_runs"] == 0.75
    assert found["effect_size"] == pytest.approx(2.5 / np.sqrt(5 / 3))


def test_intervals_over_replicates_cover_a_known_mean():
    samples = np.random.default_rng(0).exponential(2, size=(2000, 1000))
    covered = [low < 2 < high for _, low, high in map(mean_interval, samples)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)


def test_only_corrected_intervals_over_splits_cover_a_known_mean():
    # A fixed rule's loss has mean 0. Fifty test sets from one table hold one table's information.
    tests = np.array([draw_split(np.zeros(600, int), 0.3, 0, k) for k in range(50)])
    losses = np.random.default_rng(0).normal(size=(2000, 600)) @ tests.T / 180

    def coverage(overlap):
        return np.mean(
            [low < 0 < high for _, low, high in (mean_interval(x, overlap) for x in losses)]
        )

    assert coverage(3 / 7) == pytest.approx(0.95, abs=0.015)
    assert coverage(0) < 0.5


def test_single_runs_are_told_apart_as_held_tied_and_failed():
    found = judge(Condition(">", 1), np.array([5, 3, 1, 1, 0.5, np.nan]), np.zeros(6))
    assert (found["share_of_runs"], found["share_tied"]) == (0.4, 0.4)
    assert (found["mean_where_held"], found["mean_where_failed"]) == (4, 0.5)


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ({"nwp": {"strength": 0}}, "NWP never overrules the SVM."),
        ({"simulation": {"population": 2000}}, "people in a run is 2,000 instead of 100."),
        (
            {"svm": {"C": 2}, "studies": {"compas": None}},
            "1. The setting studies.compas is removed.",
        ),
        ({"simulation": {"groups": ["a", "b"]}}, "is ['a', 'b'] instead of ['White', 'Black']."),
    ],
)
def test_a_variant_is_put_in_words_with_the_users_values(override, words):
    assert in_words(override, DEFAULTS).endswith(words)


def test_nothing_that_ships_is_given_by_its_key():
    worlds = DEFAULTS["evidence"]["bargaining"]["worlds"]
    for overrides in DEFAULTS["variants"], DEFAULTS["controls"], worlds:
        said = {in_words(override, DEFAULTS) for override in overrides.values()}
        assert len(said) == len(overrides)
        assert not [words for words in said if "The setting" in words]
