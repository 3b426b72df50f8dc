import doctest
import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from fairlearn.metrics import equalized_odds_difference
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    StratifiedKFold,
    cross_val_predict,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from nashfair import (
    CalibratedEqualizedOdds,
    Limits,
    NashWelfarePostProcessor,
    OptimalPostProcessor,
    Utilities,
)
from nashfair.rules.forms import to_data

REFUSED = {"refused_good": 1, "refused_bad": 1}
KEEN = {"granted_good": 1.15, "granted_bad": 0.95, **REFUSED}
WARY = {"granted_good": 1.09, "granted_bad": 0.85, **REFUSED}
UTILITIES = Utilities(subject=KEEN, institution=WARY)

rng = np.random.default_rng(0)
GROUPS = rng.choice(["a", "b", "c"], 20_000)
P = rng.beta(np.where(GROUPS == "a", 2, 2.4), 2)
Y = (rng.random(len(P)) < P).astype(int)
GIVEN = {"sensitive_features": GROUPS, "utilities": UTILITIES}


@pytest.fixture(params=[NashWelfarePostProcessor, OptimalPostProcessor])
def kind(request):
    """Makes an estimator that uses the groups."""
    limits = {"limits": Limits(impact_ratio=0.95), "small_group": 0, "random_state": 0}
    return partial(request.param, **limits if request.param is OptimalPostProcessor else {})


def fitted(utilities=UTILITIES, standing=None, **options):
    post = NashWelfarePostProcessor(**options)
    return post.fit(P, Y, sensitive_features=GROUPS, utilities=utilities, standing=standing)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.DataFrame, pl.Series, pl.DataFrame])
def test_lists_arrays_and_pandas_agree(kind, form):
    given = {"sensitive_features": form(GROUPS), "utilities": UTILITIES}
    post, usual = kind().fit(form(P), form(Y), **given), kind().fit(P, Y, **GIVEN)
    assert to_data(post.rule_) == to_data(usual.rule_)
    assert (post.predict(form(P), **given) == usual.predict(P, **GIVEN)).all()


def test_clone_pickle_and_params(kind):
    post = kind(institution_weight=0.8, cutoff=0.6).fit(P, Y, **GIVEN)
    assert clone(post).get_params() == post.get_params()
    assert pickle.loads(pickle.dumps(post)).explain(P, **GIVEN).equals(post.explain(P, **GIVEN))
    with pytest.raises(NotFittedError):
        clone(post).predict(P, **GIVEN)


@pytest.mark.parametrize(
    "public", [NashWelfarePostProcessor, OptimalPostProcessor, CalibratedEqualizedOdds]
)
def test_the_example_in_an_estimators_docstring_runs(public):
    names = {public.__name__: public}
    example = doctest.DocTestParser().get_doctest(public.__doc__, names, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed


def test_a_generator_seeds_the_lots_that_follow_an_id():
    def granted(random_state):
        post = OptimalPostProcessor(limits=Limits(grant_rate=0.5), random_state=random_state)
        post.fit([0.9] * 200, utilities=UTILITIES)
        first, again = (
            each.predict([0.9] * 200, utilities=UTILITIES, case_id=range(200)).tolist()
            for each in (post, pickle.loads(pickle.dumps(post)))
        )
        assert first == again
        return first

    one, same, other = (granted(np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert one == same != other


def test_an_estimator_says_that_it_is_binary_and_how_many_features_it_saw(kind):
    assert not sklearn.utils.get_tags(kind()).classifier_tags.multi_class
    assert not hasattr(kind(), "n_features_in_")
    assert kind().fit(P, Y, **GIVEN).n_features_in_ == 1
    assert kind(LogisticRegression()).fit(np.c_[P, P, P], Y, **GIVEN).n_features_in_ == 3


def test_explain_keeps_the_index_and_adds_up():
    found = fitted().explain(pd.Series(P, index=np.arange(len(P)) + 5), **GIVEN)
    assert found.index[0] == 5
    up, down = found.nwp_11 - found.nwp_01, found.nwp_10 - found.nwp_00
    assert np.allclose(found.u_decision, P * up + (1 - P) * down)
    assert np.allclose(found.break_even, -down / (up - down))
    assert found.weight.mean() == pytest.approx(1)


def test_several_columns_mean_their_intersections():
    both = pd.DataFrame({"letter": GROUPS, "odd": np.arange(len(P)) % 2})
    post = NashWelfarePostProcessor().fit(P, Y, sensitive_features=both, utilities=UTILITIES)
    assert list(post.group_weights_) == [(letter, odd) for letter in "abc" for odd in (0, 1)]


def test_weight_goes_to_the_wrongly_refused_unless_subjects_are_the_warier():
    assert fitted().group_weights_["a"] > 1
    assert fitted(Utilities(subject=WARY, institution=KEEN)).group_weights_["a"] < 1


def test_each_goal_runs_its_own_steps():
    standing = np.where(np.arange(len(P)) % 2, 3.0, 1.0)  # mean 2, Gini 1/4
    rules = {
        goal: fitted(standing=standing, goal=goal, epochs=2)
        for goal in ("fairness", "welfare", "profit")
    }
    weight = rules["welfare"].explain(P, standing=standing, **GIVEN)["weight"]
    assert weight[0] / weight[1] == pytest.approx(2 ** (1 - 0.7**2) / 3)
    assert rules["welfare"].rule_.institution_weight == pytest.approx(0.375)
    assert set(rules["welfare"].group_weights_.values()) == {1}
    assert rules["fairness"].rule_.boost_rate == 0
    assert rules["fairness"].group_weights_["a"] > 1
    bank_breaks_even = np.log(0.85) / (np.log(0.85) - np.log(1.09))
    assert (rules["profit"].predict(P, standing=standing, **GIVEN) == (bank_breaks_even <= P)).all()


def test_group_blind_needs_no_groups():
    blind = NashWelfarePostProcessor(group_blind=True).fit(P, Y, utilities=UTILITIES)
    assert (blind.predict(P, utilities=UTILITIES) == fitted(epochs=0).predict(P, **GIVEN)).all()


@pytest.mark.parametrize("utilities", [UTILITIES, Utilities(subject=WARY, institution=KEEN)])
def test_balanced_closes_the_gap_and_reports_what_is_left(utilities):
    post = fitted(utilities, balanced=True)
    decisions = post.predict(P, sensitive_features=GROUPS, utilities=utilities)
    gap = equalized_odds_difference(Y, decisions, sensitive_features=GROUPS)
    assert post.remaining_gap_ == pytest.approx(gap)
    assert gap < equalized_odds_difference(Y, P >= 0.5, sensitive_features=GROUPS) / 4


def test_balanced_is_as_good_as_a_grid_search():
    pair = GROUPS == "a"
    post = NashWelfarePostProcessor(balanced=True)
    post.fit(P, Y, sensitive_features=pair, utilities=UTILITIES)

    def gap(ratio):
        weight = np.where(pair, ratio, 1) / np.where(pair, ratio, 1).mean()
        up, down = np.log(1.09 * 1.15**weight), np.log(0.85 * 0.95**weight)
        granted = P * up + (1 - P) * down >= 0
        return max(
            abs(granted[pair & y].mean() - granted[~pair & y].mean()) for y in (Y == 0, Y == 1)
        )

    assert post.remaining_gap_ <= min(map(gap, np.geomspace(0.1, 10, 200))) + 1e-3


def test_the_cutoff_is_the_lowest_probability_granted():
    p = [0.8, np.nextafter(0.8, 0), 0.9, 0.0, 1.0]
    post = NashWelfarePostProcessor(strength=0, cutoff=0.8, group_blind=True)
    found = post.fit(P, Y, utilities=UTILITIES).explain(p, utilities=UTILITIES)
    assert found["decision"].tolist() == [1, 0, 1, 0, 1]
    assert found["epsilon"][2] == pytest.approx(np.tanh(np.log(9 / 4) / 2))


def test_an_estimator_gives_its_probability_or_its_platt_scaled_margin(kind):
    X = np.column_stack([P, P**2])
    logistic = kind(LogisticRegression()).fit(X, Y, **GIVEN)
    expected = LogisticRegression().fit(X, Y).predict_proba(X)[:, 1]
    assert np.allclose(logistic.explain(X, **GIVEN)["probability"], expected)

    found = kind(LinearSVC()).fit(X, Y, **GIVEN).explain(X, **GIVEN)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    peer = CalibratedClassifierCV(LinearSVC(), cv=folds, ensemble=False).fit(X, Y)
    assert np.allclose(found["probability"], peer.predict_proba(X)[:, 1], atol=1e-4)
    assert np.allclose(found["epsilon"], np.tanh(LinearSVC().fit(X, Y).decision_function(X)))


@pytest.mark.parametrize("labels", [("defaulted", "approved"), (2, 1), (-1, 1)])
def test_a_fitted_estimator_must_know_the_good_outcome_as_1(kind, labels):
    estimator = LogisticRegression().fit(P[:, None], np.array(labels)[Y])
    with pytest.raises(ValueError, match="estimator's classes are"):
        kind(estimator, prefit=True).fit(P[:, None], Y, **GIVEN)


def test_weights_are_learnt_on_scores_that_the_estimator_has_not_memorised():
    X, tree = P[:, None], DecisionTreeClassifier(min_samples_leaf=2, random_state=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    unseen = cross_val_predict(tree, X, Y, cv=folds, method="predict_proba")[:, 1]
    wrapped = NashWelfarePostProcessor(tree, balanced=True).fit(X, Y, **GIVEN)
    direct = NashWelfarePostProcessor(balanced=True).fit(unseen, Y, **GIVEN)
    assert wrapped.remaining_gap_ == direct.remaining_gap_
    assert wrapped.group_weights_ == direct.group_weights_


def test_a_refit_replaces_all_of_the_last_fit_or_none():
    X = P[:, None]
    post = NashWelfarePostProcessor(LogisticRegression(), balanced=True).fit(X, Y, **GIVEN)
    before = post.explain(X, **GIVEN)
    with pytest.raises(ValueError, match="Unequal lengths"):
        post.fit(-X, Y, sensitive_features=GROUPS[:5], utilities=UTILITIES)
    assert post.explain(X, **GIVEN).equals(before)
    assert not hasattr(post.set_params(balanced=False).fit(X, Y, **GIVEN), "remaining_gap_")


def test_group_columns_are_matched_by_position_and_must_keep_their_order():
    backwards = pd.Series(GROUPS, index=np.arange(len(P))[::-1])
    columns = {"first": pd.Series(GROUPS), "second": backwards}
    post = NashWelfarePostProcessor().fit(P, Y, sensitive_features=columns, utilities=UTILITIES)
    assert list(post.group_weights_) == [("a", "a"), ("b", "b"), ("c", "c")]
    with pytest.raises(ValueError, match="in its order"):
        post.predict(P, sensitive_features=dict(reversed(columns.items())), utilities=UTILITIES)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frames_columns_are_matched_by_name(kind, frame):
    groups = frame({"first": GROUPS, "second": np.roll(GROUPS, 1)})
    post = kind().fit(P, Y, sensitive_features=groups, utilities=UTILITIES)
    usual, swapped = (
        post.explain(P, sensitive_features=each, utilities=UTILITIES)
        for each in (groups, groups[["second", "first"]])
    )
    assert swapped.equals(usual)
    with pytest.raises(ValueError, match="Give those of the fit"):
        post.predict(P, sensitive_features=frame({"x": GROUPS, "y": GROUPS}), utilities=UTILITIES)


@pytest.mark.parametrize("cutoff", [0.65, 0.8, np.float32(0.65), np.float32(0.8)])
@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_a_probability_at_the_cutoff_is_granted_at_any_precision(kind, cutoff):
    p = np.array([float(str(cutoff)), cutoff - 0.01], dtype=kind)
    post = NashWelfarePostProcessor(strength=0, cutoff=cutoff, group_blind=True)
    assert post.fit(P, Y, utilities=UTILITIES).predict(p, utilities=UTILITIES).tolist() == [1, 0]
    pleiss = CalibratedEqualizedOdds(cutoff=cutoff).fit(P, Y, sensitive_features=Y * 0)
    assert pleiss.predict(p, sensitive_features=[0, 0]).tolist() == [1, 0]


@pytest.mark.parametrize(
    "estimator",
    [
        NashWelfarePostProcessor(strength=0.9),
        OptimalPostProcessor(limits=Limits(impact_ratio=0.95)),
    ],
)
def test_scikit_learns_tools_slice_the_groups_and_the_utilities_with_the_rows(estimator):
    def given(rows):
        subject = KEEN | {"granted_good": 1 + np.roll(P, 1)[rows]}
        return {"sensitive_features": GROUPS[rows], "utilities": Utilities(subject, WARY)}

    folds, by_hand = KFold(3), []
    for train, test in folds.split(P):
        post = clone(estimator).fit(P[train], Y[train], **given(train))
        by_hand.append((post.predict(P[test], **given(test)) == Y[test]).mean())
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(estimator, P, Y, cv=folds, params=given(slice(None)))
        search = GridSearchCV(estimator, {"institution_weight": [0.01, 0.5]}, cv=folds)
        search.fit(P, Y, **given(slice(None)))
        pleiss = cross_validate(
            CalibratedEqualizedOdds(), P, Y, params={"sensitive_features": GROUPS}
        )
    assert found["test_score"] == pytest.approx(by_hand, abs=1e-3)
    assert search.best_score_ == pytest.approx(np.mean(by_hand), abs=1e-3)
    assert (pleiss["test_score"] > 0.6).all()


def test_an_estimator_can_be_cross_validated_at_the_end_of_a_pipeline(kind):
    pipeline = make_pipeline(StandardScaler(), kind(LogisticRegression()))
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(pipeline, P[:, None], Y, cv=2, params=GIVEN, error_score="raise")
    assert (found["test_score"] > 0.6).all()


def test_folds_are_stratified_and_a_searchs_best_estimator_decides(kind):
    rows = np.argsort(Y)
    given = {"sensitive_features": np.asarray(GROUPS)[rows], "utilities": UTILITIES}
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(kind(), {"cutoff": [0.5]}, cv=2, error_score="raise")
        search.fit(P[rows], Y[rows], **given)
    decided = search.best_estimator_.predict(P[rows], **given)
    assert search.best_score_ == pytest.approx((decided == Y[rows]).mean(), abs=0.02)
    assert search.classes_.tolist() == [0, 1]


def test_without_routing_scikit_learns_tools_name_the_remedy():
    with pytest.raises(ValueError, match="enable_metadata_routing=True"):
        cross_validate(NashWelfarePostProcessor(), P, Y, params=GIVEN, error_score="raise")


def test_one_standing_for_all_is_no_standing_and_cells_can_be_a_series():
    post = fitted(Utilities(pd.Series(KEEN), pd.Series(WARY)), standing=5)
    assert post.group_weights_ == pytest.approx(fitted().group_weights_)


SMALL = {"X": [0.2, 0.7, 0.9], "y": [0, 1, 1], "sensitive_features": ["a", "b", "a"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sensitive_features": ["a", None, "b"]}, "group is missing at position 1"),
        ({"sensitive_features": ["a", "b", np.nan]}, "group is missing at position 2"),
        ({"sensitive_features": [" ", "b", "a"]}, "group is missing at position 0"),
        ({"sensitive_features": np.array(["a", np.nan, "b"])}, "group is missing at position 1"),
        ({"sensitive_features": pl.Series(["a", None, "b"])}, "group is missing at position 1"),
        ({"sensitive_features": [("a", 1), ("b", np.nan), ("a", 1)]}, "missing at position 1"),
        ({"sensitive_features": None}, "sensitive_features is missing"),
        ({"sensitive_features": ["a", "b"]}, "Unequal lengths.*sensitive_features has 2"),
        ({"sensitive_features": "race"}, "must hold each row's group"),
        ({"y": [0, 1, 2]}, "must be binary.*2 at position 2"),
        ({"y": ["no", "yes", "no"]}, "must be binary.*'no'"),
        ({"y": pd.array([0, 1, None])}, "must be binary"),
        ({"y": [0, 1]}, "Unequal lengths.*y has 2"),
        ({"X": [0.2, np.nan, 0.9]}, "score is NaN at position 1"),
        ({"X": [0.2, 7, 0.9]}, r"outside \[0, 1\] at position 1"),
        ({"X": np.ones((3, 2))}, "one probability"),
        ({"utilities": Utilities(KEEN | {"granted_good": [2, 2]}, WARY)}, "utilities have 2 rows"),
    ],
)
def test_bad_arguments_name_their_cause(kind, change, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(**SMALL | {"utilities": UTILITIES} | change)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strength": 1.5}, "strength must be"),
        ({"institution_weight": 0}, "institution_weight must be"),
        ({"goal": "fair"}, "Did you mean 'fairness'"),
        ({"epochs": 1.5}, "epochs must be"),
        ({"group_blind": "no"}, "must be True or False"),
        ({"cutoff": 5}, "cutoff must be"),
        ({"balanced": True, "group_blind": True}, "Pick one"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        fitted(**options)


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf, [1, 0]])
def test_a_utility_must_be_positive(value):
    with pytest.raises(ValueError, match="subject's utility granted_bad must be positive"):
        Utilities(subject=KEEN | {"granted_bad": value}, institution=WARY)


@pytest.mark.parametrize(
    ("estimator", "change", "message"),
    [
        (NashWelfarePostProcessor(), {"standing": [1, 0, 2]}, "standing must be positive"),
        (NashWelfarePostProcessor(), {"y": None}, "y is missing"),
        (OptimalPostProcessor(LogisticRegression()), {"y": None}, "y is missing"),
        (OptimalPostProcessor(), {"amount": [1, np.nan, 2]}, "amount must be finite.*position 1"),
        (OptimalPostProcessor(), {"sample_weight": [1, -1, 2]}, "sample_weight must be finite"),
        (OptimalPostProcessor(), {"sample_weight": [1, 1]}, "sample_weight has 2"),
        (OptimalPostProcessor(aversion=-1), {}, "aversion must be"),
        (OptimalPostProcessor(limits={"grant_rate": 0.3}), {}, "limits must be a Limits"),
    ],
)
def test_an_estimators_own_arguments_are_checked(estimator, change, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(**SMALL | {"utilities": UTILITIES} | change)


def test_new_cases_must_match_the_fit(kind):
    with pytest.raises(ValueError, match="Unseen group 'z'"):
        kind().fit(P, Y, **GIVEN).predict([0.5], sensitive_features=["z"], utilities=UTILITIES)
    with pytest.raises(ValueError, match="standing both"):
        fitted().predict(P, standing=P + 1, **GIVEN)
