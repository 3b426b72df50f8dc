import numpy as np
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from scipy.optimize import linprog
from scipy.special import ndtr, ndtri
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from nashfair import CalibratedEqualizedOdds
from nashfair.paper.comparators import fit_comparators
from nashfair.randomness import Stream
from nashfair.rules.batch import Batch, Training
from nashfair.rules.hardt import fit_hardt
from nashfair.rules.settings import Settings
from nashfair.scores.scale import Scale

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


def training(p=P, good=GOOD, group=GROUP, cutoff=0.5):
    batch = Batch(*Scale("probability", cutoff=cutoff).read(p), group)
    return Training(batch, np.ones_like(good), good, range(group.max() + 1), cutoff)


def fairlearns(p, good, group):
    identity = LinearRegression().fit([[0.0], [1.0]], [0.0, 1.0])
    peer = ThresholdOptimizer(estimator=identity, constraints="equalized_odds", prefit=True)
    return peer.fit(p[:, None], good.astype(int), sensitive_features=group)


def error_rates(chance, good=GOOD, group=GROUP):
    """A row for FPR and one for TPR, with a column a group."""
    return np.array(
        [[chance[(group == g) & y].mean() for g in np.unique(group)] for y in (~good, good)]
    )


def test_the_simulations_hardt_rule_is_fairlearns():
    margin = ndtri(P.clip(0.01, 0.99))
    p, good = ndtr(margin), Stream.TRAINING_OUTCOMES.generator(0).normal(margin, 1) > 0
    rule = fit_comparators(margin, GROUP, "abc", 1, "weighted", 0)["eq_odds"]
    ours = rule.decide(training(p).batch, np.random.RandomState(0).rand(len(P)))
    peer = fairlearns(p, good, GROUP)
    assert (ours == peer.predict(p[:, None], sensitive_features=GROUP, random_state=0)).all()


@pytest.mark.parametrize("rows", [300, 3000, 60_000])
def test_hardt_reaches_fairlearns_point_or_a_better_one_within_a_step_of_its_grid(rows):
    p, good, group = P[:rows], GOOD[:rows], GROUP[:rows]
    given = training(p, good, group)
    chance = fit_hardt(given, Settings()).chance(given.batch)
    peer = fairlearns(p, good, group)._pmf_predict(p[:, None], sensitive_features=group)[:, 1]
    ours, theirs = (error_rates(each, good, group) for each in (chance, peer))
    assert np.ptp(ours, axis=1).max() < 1e-9
    assert ours == pytest.approx(theirs, abs=0.004)
    assert np.where(good, chance - peer, peer - chance).mean() > -1e-12


@pytest.mark.parametrize(("cutoff", "copies"), [(0.3, 1), (0.75, 1), (0.95, 12)])
def test_hardt_grants_at_the_cutoff_where_groups_are_alike(cutoff, copies):
    draws = np.random.default_rng(0)
    p = draws.beta(4, 1.3, 60_000 * copies)
    given = training(p, draws.random(len(p)) < p, np.arange(len(p)) % 2, cutoff)
    chance = fit_hardt(given, Settings()).chance(given.batch)
    assert chance.mean() == pytest.approx((cutoff <= p).mean(), abs=0.03)


@pytest.mark.parametrize("rate", [0.001, 0.2, 0.8])
def test_hardt_moves_along_its_frontier(rate):
    """The reference is a linear programme with a chance for each score in each group."""
    p = P.round(1)
    given = training(p)
    moved = fit_hardt(given, Settings()).moved(given, np.ones(len(P)), rate * len(P))
    chance = moved.chance(given.batch)
    assert chance.mean() == pytest.approx(rate)
    assert np.ptp(error_rates(chance), axis=1).max() < 1e-9

    cells = np.eye(33)[11 * GROUP + np.rint(10 * p).astype(int)].T
    fpr, tpr = np.array([error_rates(cell) for cell in cells]).transpose(1, 2, 0)
    equal = np.vstack([np.diff(fpr, axis=0), np.diff(tpr, axis=0), cells.mean(axis=1)])
    best = linprog(-tpr[0], A_eq=equal, b_eq=[0, 0, 0, 0, rate], bounds=(0, 1))
    assert error_rates(chance)[1, 0] == pytest.approx(-best.fun, abs=1e-3)


def test_a_lot_follows_the_case_id():
    pleiss = CalibratedEqualizedOdds().fit(P, GOOD, sensitive_features=GROUP)
    p, group, ids = np.full(400, 0.1), np.zeros(400, dtype=int), np.arange(400)
    mixed = pleiss.predict_proba(p, sensitive_features=group, case_id=ids)[:, 1]
    assert (mixed != p).mean() == pytest.approx(pleiss.mix_rates_[0], abs=0.08)
    alone = [pleiss.predict_proba([0.1], sensitive_features=[0], case_id=[f"{k}"]) for k in ids]
    assert [each[0, 1] for each in alone] == mixed.tolist()
    with pytest.raises(ValueError, match="case_id is missing at position 1"):
        pleiss.predict([0.1, 0.2], sensitive_features=[0, 0], case_id=["a", None])


def test_without_an_id_a_lot_follows_the_score_and_equal_rows_draw_their_own():
    pleiss = CalibratedEqualizedOdds(random_state=0).fit(P, GOOD, sensitive_features=GROUP)
    p, group = np.linspace(0, 1, 500), np.arange(500) % 3
    forwards = pleiss.predict(p, sensitive_features=group)
    assert (forwards != (p >= 0.5)).any()
    assert (pleiss.predict(p[::-1], sensitive_features=group[::-1]) == forwards[::-1]).all()
    same = pleiss.predict_proba([0.1] * 500, sensitive_features=[0] * 500)[:, 1]
    assert (same != 0.1).mean() == pytest.approx(pleiss.mix_rates_[0], abs=0.08)


def test_pleiss_heeds_a_cutoff_that_is_set_after_the_fit():
    early, late = (
        CalibratedEqualizedOdds(cutoff=cutoff, random_state=0).fit(
            P, GOOD, sensitive_features=GROUP
        )
        for cutoff in (0.8, 0.4)
    )
    late.set_params(cutoff=0.8)
    assert (
        late.predict(P, sensitive_features=GROUP) == early.predict(P, sensitive_features=GROUP)
    ).all()
