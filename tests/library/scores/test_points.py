"""Scores that are a sum of points: linear models, the scorecard and a user's own parts."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.ensemble import HistGradientBoostingClassifier

from nashfair.errors import InputError
from nashfair.rules.forms import from_data, to_data
from nashfair.scores.models import Logistic, Svm
from nashfair.scores.points import GivenParts
from nashfair.scores.scale import expit
from nashfair.scores.scorecard import Scorecard

rng = np.random.default_rng(1)
INPUTS = pd.DataFrame(
    {
        "home": rng.choice(["own", "rent", "other"], 2500, p=[0.5, 0.4, 0.1]),
        "years": rng.integers(0, 20, 2500).astype(float),
        "income": rng.lognormal(8, 0.5, 2500).round(2),
    }
)
BEND = -(((INPUTS["years"] - 10) / 6) ** 2)
ODDS = 1 + BEND + (INPUTS["home"] == "own") + 2 * (np.log(INPUTS["income"]) - 8)
GOOD = (rng.random(2500) < expit(ODDS)).to_numpy()


@pytest.mark.parametrize("learner", [Logistic(), Svm("linear", 1, None, 10**7), Scorecard()])
def test_each_input_has_one_centred_term_which_is_all_that_it_adds(learner):
    model = learner.fit(INPUTS[:500], GOOD[:500])
    points = pd.DataFrame(model.points(INPUTS), columns=model.names)
    assert points[:500].mean().abs().max() < 1e-5
    for name in INPUTS:
        changed = INPUTS.assign(**{name: INPUTS[name][::-1].to_numpy()})
        moved = points[name][::-1].to_numpy() - points[name]
        assert model(changed) - model(INPUTS) == pytest.approx(moved, abs=2e-4)
        rest = model.without([name])(INPUTS.drop(columns=name))
        assert rest == pytest.approx(model(INPUTS) - points[name], abs=2e-4)
    assert (from_data(to_data(model), type(model))(INPUTS) == model(INPUTS)).all()


def test_the_tables_give_what_scikit_learns_trees_give():
    inputs = INPUTS[["years", "home"]].astype({"home": "category"})
    trees = HistGradientBoostingClassifier(
        max_iter=150, max_leaf_nodes=3, interaction_cst="no_interactions", early_stopping=False
    )
    peer = trees.fit(inputs, GOOD).decision_function(inputs)
    assert Scorecard({"years": "free"}).fit(inputs, GOOD)(inputs) == pytest.approx(peer, abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_by_default_points_follow_the_rank_correlation_of_the_weighted_amounts(seed):
    rng = np.random.default_rng(seed)
    x, weight = rng.integers(0, 40, 400).astype(float), rng.integers(1, 4, 400)
    way = np.where(weight == 3, 1, -1) * (-1) ** seed  # the heavy rows disagree with the most
    weight[weight == 3] = 12
    good = rng.random(400) < expit(way * (x - 20) / 6)
    x[:60], x[60:90], good[:90] = 9999, np.nan, seed % 2
    sign = np.sign(spearmanr(*(each[90:].repeat(weight[90:]) for each in (x, good))).statistic)
    table = Scorecard().fit(pd.DataFrame({"x": x}), good, weight / weight.mean()).tables["x"]
    assert set(np.sign(np.diff(table.points[:-1]))) == {sign} == {(-1) ** seed}


def test_a_scorecard_follows_a_bend_only_if_the_number_is_free():
    default = Scorecard().fit(INPUTS, GOOD).tables["years"]
    assert len(set(np.sign(np.diff(default.points)))) == 1
    free = Scorecard({"years": "free"}).fit(INPUTS, GOOD)
    assert np.corrcoef(free.points(INPUTS)[:, free.names.index("years")], BEND)[0, 1] > 0.95
    held = Scorecard({"years": "decreasing", "income": "increasing"}).fit(INPUTS, GOOD).tables
    assert (np.diff(held["years"].points) < 0).all()
    assert (np.diff(held["income"].points) > 0).all()
    assert len(held["income"].points) > 5
    assert (held["income"].edges == held["income"].edges.round(1)).all()
    assert not np.isin(held["income"].edges, INPUTS["income"]).any()


def test_a_scorecard_takes_codes_blanks_and_more_categories_than_its_trees_do():
    coded = np.arange(2500) < 300
    years = np.where(coded, 999, INPUTS["years"].mask(INPUTS.index % 50 == 0))
    inputs = INPUTS.assign(years=years, branch=[f"b{k % 300}" for k in range(2500)], same=1.0)
    model = Scorecard({"years": "increasing"}).fit(inputs, GOOD & ~coded)
    assert expit(model(inputs[coded])).mean() < 0.05
    assert model.points(inputs.assign(home="boat"))[:, model.names.index("home")].max() == 0


@pytest.mark.parametrize(
    ("name", "said"), [("home", "categories have no order"), ("yaers", "not among `features`")]
)
def test_monotone_takes_only_numbers_among_the_features(name, said):
    with pytest.raises(InputError, match=f"`monotone` names '{name}'.*{said}"):
        Scorecard({name: "increasing"}).fit(INPUTS, GOOD)


def test_parts_add_up_exactly_to_a_cut_off():
    parts = pd.DataFrame(rng.integers(0, 200, (999, 3)), columns=["a", "b", "c"])
    assert (GivenParts.fit(parts, as_probability=False)(parts) == parts.sum(axis=1)).all()
