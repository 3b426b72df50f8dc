import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from nashfair.errors import InputError
from nashfair.scores.calibration import calibrated
from nashfair.scores.features import Encoding
from nashfair.scores.models import Logistic, Svm
from nashfair.scores.scale import Scale
from nashfair.scores.scorer import GivenScore, fit_scorer
from nashfair.study.drawing import draw_split

rng = np.random.default_rng(3)
FEATURES = pd.DataFrame(rng.normal(5, 3, size=(400, 2)), columns=["a", "b"])
GOOD = (FEATURES["a"] - FEATURES["b"] + rng.normal(0, 3, 400) > 0).to_numpy()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_svm_agrees_with_libsvm_on_standardised_features(kernel):
    standard = (FEATURES - FEATURES.mean()) / FEATURES.std(ddof=0)
    peer = SVC(kernel=kernel, gamma=0.5).fit(standard, GOOD).decision_function(standard)
    ours = Svm(kernel, 1, 0.5, 10**7).fit(FEATURES, GOOD)(FEATURES)
    assert np.allclose(ours, peer, atol=0.05)


def test_a_fit_that_has_not_converged_is_an_error():
    with pytest.raises(InputError, match="did not converge"):
        Svm("linear", 1, 0.5, 2).fit(FEATURES, GOOD)


@given(
    st.sampled_from(["probability", "margin", "rank"]),
    st.sampled_from(["better", "worse"]),
    st.integers(1, 9),
)
def test_epsilon_agrees_with_the_users_rule_on_every_row(kind, higher_is, tenths):
    score, cutoff = np.arange(400) % 11 / 10, tenths / 10  # says nothing of GOOD, so p has ties
    scores = calibrated(Scale(kind, higher_is, cutoff), score, GOOD).read(score)
    granted = score < cutoff if higher_is == "worse" else score >= cutoff
    assert ((scores.epsilon >= 0) == granted).all()
    assert (np.abs(scores.epsilon) <= 1).all()


def test_a_rank_is_calibrated_to_each_levels_rate():
    decile = np.repeat([1.0, 2.0, 3.0], 100)
    good = np.concatenate([np.arange(100) < k for k in (90, 50, 20)])
    scale = calibrated(Scale("rank", "worse"), decile, good)
    assert scale.read(np.array([1.0, 2, 3])).probability == pytest.approx([90 / 101, 0.5, 21 / 101])


@pytest.mark.parametrize(("higher_is", "sign"), [("better", 1), ("worse", -1)])
def test_a_rank_goes_on_falling_below_the_cases_that_have_an_outcome(higher_is, sign):
    def truth(points):
        return 1 / (1 + np.exp((600 - points) / 40))

    draws = np.random.default_rng(0)
    accepted, refused = draws.integers(660, 760, 100_000).astype(float), np.array([640.0, 600, 520])
    good = draws.random(len(accepted)) < truth(accepted)
    scale = calibrated(Scale("rank", higher_is), sign * accepted, good)
    assert scale.read(sign * refused).probability == pytest.approx(truth(refused), abs=0.04)


@given(st.lists(st.integers(1, 60), min_size=1, max_size=8), st.integers(0, 100))
def test_a_split_is_stratified_and_keeps_a_training_row_of_each_stratum(sizes, index):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    tested = np.bincount(strata, draw_split(strata, 0.3, 0, index))
    assert (np.abs(tested - 0.3 * np.array(sizes)) <= 1).all()
    assert (tested < sizes).all()


def test_the_solvers_noise_neither_decides_nor_orders_cases():
    draws = np.random.default_rng(0)
    level = draws.integers(3, size=900)  # the middle level lies exactly on the boundary
    features = pd.DataFrame({"level": level * 1.0, "other": draws.integers(4, size=900) * 1.0})
    good = draws.random(900) < np.array([0.2, 0.5, 0.8])[level]
    for _ in range(5):
        order = draws.permutation(900)
        margin = Svm("linear", 1, 0.5, 10**7).fit(features.iloc[order], good[order])(features)
        assert (margin == level - 1).all()


def test_training_rows_are_scored_out_of_fold():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 8))).add_prefix("x")
    scorer, score = fit_scorer(
        Scale("margin"), noise, GOOD, GivenScore(), Svm("rbf", 1, 0.5, 10**7)
    )
    assert ((scorer(noise).epsilon >= 0) == GOOD).mean() > 0.9
    assert ((score >= 0) == GOOD).mean() == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("unit", [1e-170, 1e-3, 1e9, 1e160])
def test_calibration_does_not_depend_on_the_scores_unit(unit):
    score = (FEATURES["a"] - FEATURES["b"]).to_numpy()
    usual, scaled = (
        calibrated(Scale("margin"), k * score, GOOD).read(k * score) for k in (1, unit)
    )
    assert scaled.probability == pytest.approx(usual.probability)


def test_logistic_regression_agrees_with_scikit_learns_pipeline():
    features = FEATURES.assign(kind=pd.Categorical(list("xyzz") * 100))
    encode = make_column_transformer((StandardScaler(), ["a", "b"]), (OneHotEncoder(), ["kind"]))
    peer = make_pipeline(encode, LogisticRegression(tol=1e-9)).fit(features, GOOD)
    assert Logistic().fit(features, GOOD)(features) == pytest.approx(
        peer.decision_function(features), abs=1e-3
    )


@pytest.mark.parametrize("learner", [Logistic(), Svm("linear", 1, 0.5, 10**7)])
@pytest.mark.parametrize("wild", [1e3, -1e9])
def test_a_few_wild_values_are_clipped_and_counted(learner, wild):
    spoilt = FEATURES.assign(a=FEATURES["a"].mask(FEATURES.index < 4, wild))
    usual, model = (learner.fit(features, GOOD) for features in (FEATURES, spoilt))
    assert ((usual(FEATURES) >= 0) == (model(FEATURES) >= 0)).mean() > 0.97
    assert not list(usual.encoding.clipping_notes(FEATURES))
    [(_, note)] = model.encoding.clipping_notes(spoilt)
    assert note.startswith("Feature 'a': 4 outliers, clipped")


def test_a_feature_that_is_mostly_0_keeps_its_other_values():
    counts = pd.DataFrame({"late": np.repeat([0.0, 1, 2, 7], [380, 15, 4, 1])})
    assert not list(Encoding.fit(counts).clipping_notes(counts))
