"""Reading, splitting and fitting a study."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import (
    MetricFrame,
    false_negative_rate,
    false_positive_rate,
    selection_rate,
)
from sklearn.metrics import accuracy_score

from book import BOOK, METHODS, SCORED, SETTINGS, SVM, TRAINED, loans, said
from nashfair.cases.utilities import StudyUtilities
from nashfair.config.description import Dynamics
from nashfair.errors import InputError
from nashfair.rules import methods as registry
from nashfair.rules.forms import from_data, to_data
from nashfair.rules.settings import Settings
from nashfair.scores.models import Svm
from nashfair.scores.scale import Scale
from nashfair.study.simulation import simulation_table
from nashfair.study.trials import metrics_table, try_methods
from nashfair.welfare.settings import NashSettings


def test_metrics_agree_with_fairlearn_and_with_sums_by_hand(split_of):
    split = split_of()
    trial, rows = try_methods(split, METHODS, SETTINGS, 0), BOOK[split.test]
    assert (trial.granted["baseline"] == (rows["risk"] < 0.2)).all()
    peers = {"accuracy": accuracy_score, "selection_rate": selection_rate}
    peers |= {"fpr": false_positive_rate, "fnr": false_negative_rate}
    for method, found in metrics_table([trial]).set_index("group").groupby("method"):
        granted = trial.granted[method]
        peer = MetricFrame(
            metrics=peers, y_true=rows["paid"], y_pred=granted * 1, sensitive_features=rows["group"]
        )
        assert np.allclose(found.loc[["a", "b"], list(peers)], peer.by_group)
        loans = rows[granted]
        earned = np.where(loans["paid"], 0.1, -0.5) * loans["amount"]
        gained = np.log1p(np.where(loans["paid"], 0.1, -0.3) * loans["amount"] / loans["income"])
        expected = {
            "amount_lent": loans["amount"].sum(),
            "profit": earned.sum(),
            "bad_grant_share": 1 - loans["paid"].mean(),
            "subject_welfare": gained.sum() / len(rows),
            "newly_refused": (~granted & (rows["risk"] < 0.2)).mean(),
        }
        assert found.loc["all", list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    "columns", [SCORED, TRAINED, replace(SCORED, scale=Scale("rank", "worse"))]
)
def test_nothing_is_fitted_on_test_rows(split_of, columns):
    split = split_of(columns=columns)
    test = split.test
    flipped = split_of(BOOK.assign(paid=BOOK["paid"] ^ test.astype(int)), columns, test=test)
    assert (split.batch.probability == flipped.batch.probability).all()
    before, after = (try_methods(f, METHODS, SETTINGS, 0) for f in (split, flipped))
    np.testing.assert_equal(before.granted, after.granted)
    np.testing.assert_equal(before.granted_at_equal_rate, after.granted_at_equal_rate)


def test_at_equal_rates_every_method_grants_as_much_as_the_baseline(split_of):
    keen = loans(0.3, 0.5, 0.5, 0.15)
    split = split_of(values=keen)
    trial = try_methods(split, METHODS, SETTINGS, 0)
    rate = trial.granted["baseline"].mean()
    assert trial.granted["nwp"].mean() > rate + 0.1
    assert "far from the cut-off" in " ".join(said(split, [trial], "caution"))
    rates = [granted.mean() for granted in trial.granted_at_equal_rate.values()]
    assert rates == pytest.approx([rate] * 6, abs=0.03)


@pytest.mark.parametrize("refused", ["blank", "absent", "a few overrides"])
def test_outcomes_known_only_for_the_approved_are_detected(split_of, refused):
    approved = BOOK["risk"] < 0.2
    books = {
        "blank": BOOK.assign(paid=BOOK["paid"][approved]),
        "absent": BOOK[approved],
        "a few overrides": pd.concat([BOOK[approved], BOOK[~approved].head(5)]),
    }
    split = split_of(books[refused])
    trial = try_methods(split, METHODS, SETTINGS, 0)
    assert said(split, [trial], "caution")[0].startswith("Error rates can't be measured")
    assert list(trial.granted) == ["baseline", "nwp", "nwp_blind"]
    found = metrics_table([trial])
    assert found[["fpr", "fnr", "accuracy"]].isna().all(axis=None)
    assert found["selection_rate"][0] == pytest.approx(
        approved.mean() if refused == "blank" else 1, abs=0.01
    )
    assert found["expected_subject_welfare"].notna().all()


def test_a_setback_on_a_later_split_is_reported(split_of):
    rare = pd.DataFrame(
        {"group": "rare", "income": 50, "amount": 9, "risk": 0.1, "paid": [0, 1, 1]}
    )
    book, every_group = pd.concat([rare, BOOK]), Settings(small_group=0)
    splits = [split_of(book, test=np.arange(len(book)) % 3 == k) for k in (1, 0)]
    trials = [try_methods(split, ["eq_odds"], every_group, 0) for split in splits]
    found = said(splits[0], trials, "caution")
    assert found[-1].startswith("Equalized odds can't be fitted.")
    assert "group 'rare' lacks one" in found[-1]
    assert found[-1].endswith("on 1 of the 2 splits, first on split 1.")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"amount": 1000}, r"row 7: 'amount' is at least 3\.33 times 'income'.*harm` below"),
        ({"income": 0}, r"row 7: `utilities\.lending\.income: income` must be positive, but is 0"),
        ({"amount": np.nan}, "row 7: .* but is blank"),
    ],
)
def test_a_utility_that_is_not_positive_names_its_rows(split_of, change, message):
    book = BOOK.copy()
    book.loc[5, list(change)] = list(change.values())
    with pytest.raises(InputError, match=message):
        split_of(book)


def test_the_simulation_starts_from_the_users_own_rule_amounts_and_scores(split_of):
    split = split_of()
    trial = try_methods(split, METHODS, SETTINGS, 0)
    table = simulation_table(split, trial, Dynamics(4000, epochs=1, replicates=100), 0)
    first = table.query("policy == 'baseline' and group == 'all' and epoch == 1").set_index(
        "metric"
    )
    loans = BOOK[BOOK["risk"] < 0.2]
    profit = (loans["amount"] * (0.1 - 0.6 * loans["risk"])).sum() / BOOK["income"].sum()
    assert first["mean"]["selection_rate"] == pytest.approx(len(loans) / len(BOOK))
    assert first["mean"]["profit"] == pytest.approx(profit, rel=0.03)


def test_a_balanced_svm_refuses_some_and_comparators_share_its_boundary(split_of):
    split = split_of(columns=TRAINED, svm=replace(SVM, class_weight="balanced"))
    assert 0.5 < (split.batch.epsilon >= 0).mean() < 0.8
    assert split.training.boundary == pytest.approx(BOOK["paid"].mean(), abs=0.05)


def test_codes_in_an_intersection_carry_their_column(split_of):
    book = BOOK.assign(male=BOOK.index % 2)
    split = split_of(book, replace(SCORED, groups=("group", "male")))
    assert split.cases.groups.names == ["a / male=0", "a / male=1", "b / male=0", "b / male=1"]


def test_a_term_that_nothing_uses_is_refused(split_of):
    cells = {"granted_good": "1 + gain", "granted_bad": 0.9, "refused_good": 1, "refused_bad": 1}
    values = StudyUtilities(subject=cells, institution=cells, terms={"gain": 0.1, "gian": 0.2})
    with pytest.raises(InputError, match=r"uses the term `utilities.terms.gian`.*mean 'gain'"):
        split_of(values=values)


def test_with_a_margin_and_no_cutoff_the_comparators_start_from_the_baselines_boundary(split_of):
    book = BOOK.assign(group=BOOK.index % 2, margin=5 * (0.2 - BOOK["risk"]))
    split = split_of(book, replace(SCORED, score="margin", scale=Scale("margin")))
    granted = try_methods(split, ["calibrated_eq_odds", "eq_odds"], SETTINGS, 0).granted
    assert (split.testing.probability >= 0.5).mean() > 0.9
    assert [each.mean() for each in granted.values()] == pytest.approx([0.6] * 3, abs=0.08)


def test_rules_are_fitted_on_scores_that_the_model_has_not_memorised(split_of):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 8))).add_prefix("x")
    book = BOOK.head(600).join(noise).assign(paid=np.arange(600) % 2)
    split = split_of(book, replace(TRAINED, features=tuple(noise)), svm=Svm("rbf", 1, 0.5, 10**7))
    seen = (split.training.batch.epsilon >= 0) == split.training.good
    assert seen.mean() == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("strength", [0, 0.5, 0.8, 0.99, 1])
def test_at_equal_rates_nwp_keeps_the_safest_cases(split_of, strength):
    book = BOOK.assign(amount=10, income=50, group="a")
    strict = replace(SCORED, scale=Scale("probability", "worse", 0.05))
    keen = loans(0.3, 0.5, 0.5, 0.15)
    split, settings = split_of(book, strict, keen), Settings(NashSettings(strength=strength))
    granted = try_methods(split, ["nwp"], settings, 0).granted_at_equal_rate["nwp"]
    risk = book["risk"][split.test]
    assert risk[granted].max() < risk[~granted].min()
    assert risk[granted].max() == pytest.approx(0.05, abs=0.002)


@pytest.mark.parametrize("method", registry.METHODS)
def test_every_rule_turns_into_plain_data_and_back(split_of, method):
    split = split_of(columns=TRAINED if method == "reweighted" else SCORED)
    own, rows = split.rule(method, SETTINGS), len(split.training.applicants)
    for rule in (own, own.moved(split.training, np.ones(rows), 0.3 * rows)):
        data = json.loads(json.dumps(to_data(rule), allow_nan=False))
        back = from_data(data, registry.METHODS[method].rule)
        assert (back.chance(split.batch) == rule.chance(split.batch)).all()
    assert rule.chance(split.training.applicants).mean() == pytest.approx(0.3, abs=1e-6)


def test_an_unknown_method_is_an_error(split_of):
    with pytest.raises(InputError, match=r"Unknown method 'eq_ods'\. Did you mean 'eq_odds'"):
        try_methods(split_of(), ["eq_ods"], SETTINGS, 0)


def test_a_rule_that_seldom_refuses_is_not_taken_for_a_book_of_grants(split_of):
    lax = Scale("probability", "worse", float(BOOK["risk"].nlargest(15).min()))
    trial = try_methods(split_of(columns=replace(SCORED, scale=lax)), METHODS, SETTINGS, 0)
    assert list(trial.rules) == ["baseline", *METHODS]


def test_each_loan_has_its_own_terms_in_the_metrics_and_over_time(split_of):
    book = BOOK.assign(rate=np.linspace(0, 0.3, len(BOOK)), secured=BOOK.index % 2)
    split = split_of(
        book, values=loans("2 * rate", "0 if secured else 0.6", "rate", "0.2 * secured")
    )
    trial = try_methods(split, ["nwp", "nwp_optimal"], SETTINGS, 0)
    won, lost = 2 * book["rate"] * book["amount"], 0.6 * (1 - book["secured"]) * book["amount"]
    earned = np.where(book["paid"], won, -lost)[split.test]
    found = metrics_table([trial]).query("group == 'all'").set_index("method")["profit"]
    assert found.to_dict() == pytest.approx({k: earned @ each for k, each in trial.granted.items()})
    table = simulation_table(split, trial, Dynamics(4000, epochs=1, replicates=50), 0)
    first = table.query("policy == 'baseline' and metric == 'profit' and epoch == 1")["mean"].item()
    expected = ((1 - book["risk"]) * won - book["risk"] * lost)[book["risk"] < 0.2].sum()
    assert first == pytest.approx(expected / book["income"].sum(), rel=0.02)
    with pytest.raises(
        InputError, match=r"`utilities.lending.interest: 100 \* rate` must be a share"
    ):
        split_of(book, values=loans("100 * rate", 0.5, 0.1, 0.3))


@pytest.mark.parametrize("nash", [NashSettings(group_blind=True), NashSettings(goal="welfare")])
def test_nwp_with_no_group_weights_is_not_said_to_use_the_group(split_of, nash):
    split = split_of()
    assert split.rule("nwp", SETTINGS).uses_group
    assert not split.rule("nwp", Settings(nash)).uses_group
