import numpy as np
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from nashfair import CalibratedEqualizedOdds
from nashfair.policies.hardt import fit_hardt

rng = np.random.default_rng(1)
GROUP = rng.integers(3, size=60_000)
SHAPE = np.array([1.0, 1.5, 3.0])[GROUP]
P = rng.beta(SHAPE, SHAPE).round(3)
GOOD = rng.random(len(P)) < P


@pytest.mark.parametrize("cost", ["weighted", "fpr", "fnr"])
def test_pleiss_equalises_its_cost_and_keeps_calibration(cost):
    pleiss = clone(CalibratedEqualizedOdds(cost, random_state=0))
    pleiss.fit(P, GOOD, sensitive_features=GROUP)
    mixed = pleiss.predict_proba(P, sensitive_features=GROUP)[:, 1]

    def costs(score):
        for rows in (g == GROUP for g in range(3)):
            fp, fn, base = (
                score[rows & ~GOOD].mean(),
                1 - score[rows & GOOD].mean(),
                GOOD[rows].mean(),
            )
            yield {"fpr": fp, "fnr": fn, "weighted": fp * (1 - base) + fn * base}[cost]

    assert np.ptp(list(costs(P))) > 0.05
    assert list(costs(mixed)) == pytest.approx([max(costs(P))] * 3, abs=0.005)
    assert mixed[mixed > 0.7].mean() == pytest.approx(GOOD[mixed > 0.7].mean(), abs=0.01)
    assert (pleiss.predict(P, sensitive_features=GROUP) == (mixed >= 0.5)).all()


def test_a_seeded_pleiss_repeats_itself_and_mixes_its_share_one_case_at_a_time():
    pleiss = CalibratedEqualizedOdds(random_state=0).fit(P, GOOD, sensitive_features=GROUP)
    first, again = (pleiss.predict_proba(P, sensitive_features=GROUP) for _ in range(2))
    assert (first == again).all()
    scores = np.linspace(0.01, 0.4, 400)
    mixed = [pleiss.predict_proba([p], sensitive_features=[0])[0, 1] != p for p in scores]
    assert np.mean(mixed) == pytest.approx(pleiss.mix_rates_[0], abs=0.08)


def test_pleiss_clips_and_warns_when_parity_is_out_of_reach():
    # Group a: FN cost 0.1, and 0.25 if it always got its base rate. Group b: FN cost 0.7.
    p, y, groups = [0.9, 0.9, 0.9, 0.3, 0.3, 0.2], [1, 1, 1, 0, 1, 0], list("aaaabb")
    with pytest.warns(UserWarning, match="cannot reach parity for group 'a'"):
        pleiss = CalibratedEqualizedOdds("fnr").fit(p, y, sensitive_features=groups)
    assert pleiss.unclipped_mix_rates_ == pytest.approx({"a": 4, "b": 0})
    assert pleiss.mix_rates_ == {"a": 1, "b": 0}


def test_pleiss_names_a_group_that_it_cannot_fit_or_has_not_seen():
    with pytest.raises(ValueError, match="group 'b' lacks one"):
        CalibratedEqualizedOdds().fit([0.1, 0.9, 0.5], [0, 1, 1], sensitive_features=list("aab"))
    pleiss = CalibratedEqualizedOdds().fit(P, GOOD, sensitive_features=GROUP)
    with pytest.raises(ValueError, match="Unseen group 7"):
        pleiss.predict([0.5], sensitive_features=[7])


def test_the_hardt_rule_is_fairlearns():
    identity = LinearRegression().fit([[0.0], [1.0]], [0.0, 1.0])
    peer = ThresholdOptimizer(estimator=identity, constraints="equalized_odds", prefit=True)
    peer.fit(P[:, None], GOOD.astype(int), sensitive_features=GROUP)
    lottery = np.random.RandomState(0).rand(len(P))
    ours = fit_hardt(P, GOOD, GROUP, "abc", None).decide(P, 2 * P - 1, GROUP, lottery)
    assert (ours == peer.predict(P[:, None], sensitive_features=GROUP, random_state=0)).all()


@pytest.mark.parametrize("cutoff", [0.3, 0.75])
def test_hardt_grants_at_the_cutoff_where_groups_are_alike(cutoff):
    alike = np.arange(len(P)) % 2
    chance = fit_hardt(P, GOOD, alike, "ab", cutoff).chance(P, 2 * P - 1, alike)
    assert chance.mean() == pytest.approx((cutoff <= P).mean(), abs=0.03)
