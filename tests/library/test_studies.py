from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate, selection_rate
from sklearn.metrics import accuracy_score

from nashfair import NashWelfarePostProcessor, Utilities
from nashfair.errors import InputError
from nashfair.policies.balance import Search
from nashfair.scores.scale import Scale
from nashfair.scores.svm import Svm
from nashfair.studies import resampling
from nashfair.studies.cases import read_cases
from nashfair.studies.cautions import cautions
from nashfair.studies.decisions import decide_new_cases
from nashfair.studies.folds import Fold
from nashfair.studies.methods import Fitting
from nashfair.studies.outlook import Outlook, outlook_table
from nashfair.studies.scoring import fit_scorer, score_split
from nashfair.studies.spec import Columns, Outcome
from nashfair.studies.splits import draw_split
from nashfair.studies.trials import metrics_table, try_methods
from nashfair.studies.valuation import LoanColumns, Values, value_table
from nashfair.tables.table import Source
from nashfair.welfare.lending import Lending
from nashfair.welfare.settings import NashSettings

rng = np.random.default_rng(4)
BOOK = pd.DataFrame({"group": rng.choice(["a", "b"], 4000), "income": rng.uniform(20, 90, 4000)})
BOOK["amount"] = BOOK["income"] * rng.uniform(0.1, 1, 4000)
BOOK["risk"] = rng.beta(np.where(BOOK["group"] == "a", 1, 1.5), 5)
BOOK["paid"] = (rng.random(4000) > BOOK["risk"]).astype(int)

SCORED = Columns(
    Outcome("paid", (1,)), ("group",), score="risk", scale=Scale("probability", "worse", 0.2)
)
TRAINED = Columns(SCORED.outcome, ("group",), features=("risk", "amount"))
LENDING = Values(LoanColumns("amount", "income", Lending(0.1, 0.5, 0.1, 0.3)))
FITTING = Fitting(NashSettings(), 1, Search(), "weighted")
METHODS = ["nwp", "nwp_blind", "nwp_balanced", "calibrated_eq_odds", "eq_odds"]
SVM = Svm("linear", 1, None, 10**7)


@pytest.fixture
def fold_of(tmp_path):
    def make(book=BOOK, columns=SCORED, values=LENDING, test=None):
        book.to_csv(tmp_path / "book.csv", index=False)
        cases = read_cases(Source(str(tmp_path / "book.csv")), columns)
        test = draw_split(cases.strata, 0.3, 0, 0) if test is None else test
        return Fold(cases, value_table(cases.table(), values), score_split(cases, 0, test, SVM))

    return make


def test_metrics_agree_with_fairlearn_and_with_sums_by_hand(fold_of):
    fold = fold_of()
    trial, rows = try_methods(fold, METHODS, FITTING, 0), BOOK[fold.split.test]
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
def test_nothing_is_fitted_on_test_rows(fold_of, columns):
    fold = fold_of(columns=columns)
    test = fold.split.test
    flipped = fold_of(BOOK.assign(paid=BOOK["paid"] ^ test.astype(int)), columns, test=test)
    assert (fold.batch.probability == flipped.batch.probability).all()
    before, after = (try_methods(f, METHODS, FITTING, 0) for f in (fold, flipped))
    np.testing.assert_equal(before.granted, after.granted)
    np.testing.assert_equal(before.granted_at_equal_rate, after.granted_at_equal_rate)


def test_at_equal_rates_every_method_grants_as_much_as_the_baseline(fold_of):
    keen = Values(replace(LENDING.lending, terms=Lending(0.3, 0.5, 0.5, 0.15)))
    fold = fold_of(values=keen)
    trial = try_methods(fold, METHODS, FITTING, 0)
    rate = trial.granted["baseline"].mean()
    assert trial.granted["nwp"].mean() > rate + 0.1
    assert "far from the cut-off" in " ".join(cautions(fold, [trial]))
    rates = [granted.mean() for granted in trial.granted_at_equal_rate.values()]
    assert rates == pytest.approx([rate] * 6, abs=0.03)


@pytest.mark.parametrize("refused", ["blank", "absent", "a few overrides"])
def test_outcomes_known_only_for_the_approved_are_detected(fold_of, refused):
    approved = BOOK["risk"] < 0.2
    books = {
        "blank": BOOK.assign(paid=BOOK["paid"][approved]),
        "absent": BOOK[approved],
        "a few overrides": pd.concat([BOOK[approved], BOOK[~approved].head(5)]),
    }
    fold = fold_of(books[refused])
    trial = try_methods(fold, METHODS, FITTING, 0)
    assert cautions(fold, [trial])[0].startswith("Error rates can't be measured")
    assert list(trial.granted) == ["baseline", "nwp", "nwp_blind"]
    found = metrics_table([trial])
    assert found[["fpr", "fnr", "accuracy"]].isna().all(axis=None)
    assert found["selection_rate"][0] == pytest.approx(
        approved.mean() if refused == "blank" else 1, abs=0.01
    )
    assert found["expected_subject_welfare"].notna().all()


def test_a_setback_on_a_later_split_is_reported(fold_of):
    rare = pd.DataFrame(
        {"group": "rare", "income": 50, "amount": 9, "risk": 0.1, "paid": [0, 1, 1]}
    )
    book = pd.concat([rare, BOOK])
    folds = [fold_of(book, test=np.arange(len(book)) % 3 == k) for k in (1, 0)]
    found = cautions(folds[0], [try_methods(fold, ["eq_odds"], FITTING, 0) for fold in folds])
    assert found[-1].startswith("Equalized odds can't be fitted.")
    assert found[-1].endswith("on 1 of the 2 splits, first on split 1.")


def test_a_comparator_that_cannot_be_fitted_is_flagged(fold_of):
    fold = fold_of(pd.concat([BOOK, BOOK.head(1).assign(group="lone")]))
    trial = try_methods(fold, METHODS, FITTING, 0)
    assert set(METHODS) - set(trial.rules) == {"calibrated_eq_odds", "eq_odds"}
    assert "group 'lone' lacks one" in cautions(fold, [trial])[-1]
    table = resampling.bootstrap(fold.cases, [(fold, trial.granted)], 100, 0)
    assert table.query("group == 'lone'")["estimate"].isna().all()


@pytest.mark.parametrize(
    ("columns", "caution"),
    [
        (replace(SCORED, scale=Scale("rank", "better")), "Check `score.higher_is`"),
        (replace(SCORED, score="points", scale=Scale("margin", "worse", 200)), "`kind: rank`"),
        (replace(SCORED, scale=Scale("probability", "worse", 0.6)), "these are overrides"),
        (replace(TRAINED, features=("amount",)), "most cases the same margin"),
        (replace(TRAINED, features=("risk", "leak")), "gives the outcome away"),
        (replace(TRAINED, features=("amount",)), "The SVM grants every training row"),
    ],
)
def test_a_suspect_score_is_flagged(fold_of, columns, caution):
    fold = fold_of(BOOK.assign(leak=BOOK["paid"], points=1000 * BOOK["risk"]), columns)
    assert caution in " ".join(cautions(fold, [try_methods(fold, ["nwp"], FITTING, 0)]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"amount": 1000}, r"row 7: 'amount' is at least 3\.33 times 'income'.*harm` below"),
        ({"income": 0}, r"row 7: `utilities\.lending\.income: income` must be positive, but is 0"),
        ({"amount": np.nan}, "row 7: .* but is blank"),
    ],
)
def test_a_utility_that_is_not_positive_names_its_rows(fold_of, change, message):
    book = BOOK.copy()
    book.loc[5, list(change)] = list(change.values())
    with pytest.raises(InputError, match=message):
        fold_of(book)


@pytest.mark.parametrize("buckets", [5000, 200])
def test_bootstrap_intervals_are_as_wide_as_theory_says(fold_of, monkeypatch, buckets):
    monkeypatch.setattr(resampling, "_MOST_BUCKETS", buckets)
    fold = fold_of()
    granted = try_methods(fold, ["eq_odds"], FITTING, 0).granted
    # The same split five times holds no more information than once.
    table = resampling.bootstrap(fold.cases, [(fold, granted)] * 5, 2000, 0)
    row = table.query("method == 'eq_odds' and group == 'all' and metric == 'selection_rate'").iloc[
        0
    ]
    for values, middle, low, high in [
        (granted["eq_odds"] * 1.0, row.estimate, row.ci_low, row.ci_high),
        (
            granted["eq_odds"] * 1.0 - granted["baseline"],
            row.change,
            row.change_low,
            row.change_high,
        ),
    ]:
        assert middle == pytest.approx(values.mean())
        assert high - low == pytest.approx(3.92 * values.std() / np.sqrt(len(values)), rel=0.12)


def test_the_simulation_starts_from_the_users_own_rule_amounts_and_scores(fold_of):
    fold = fold_of()
    rules = try_methods(fold, METHODS, FITTING, 0).rules
    table = outlook_table(fold, rules, Outlook(4000, 100, 1, 1, 1), 0)
    first = table.query("policy == 'baseline' and group == 'all' and epoch == 1").set_index(
        "metric"
    )
    loans = BOOK[BOOK["risk"] < 0.2]
    profit = (loans["amount"] * (0.1 - 0.6 * loans["risk"])).sum() / BOOK["income"].sum()
    assert first["mean"]["selection_rate"] == pytest.approx(len(loans) / len(BOOK))
    assert first["mean"]["profit"] == pytest.approx(profit, rel=0.03)


@pytest.fixture
def decide(fold_of, tmp_path):
    whole = fold_of(test=np.zeros(len(BOOK), dtype=bool))

    def deciding(new, method="nwp"):
        new.to_csv(tmp_path / "new.csv", index=False)
        scorer = fit_scorer(whole.cases, whole.cases.labelled, None)
        return decide_new_cases(
            str(tmp_path / "new.csv"), None, whole, scorer, method, FITTING, 0
        ).table

    return deciding


def test_new_cases_get_what_the_python_api_gives(decide):
    def arguments(rows):
        own, bank, loan = rows["income"], BOOK["income"].sum(), rows["amount"]
        cells = ("granted_good", "granted_bad", "refused_good", "refused_bad")
        utilities = Utilities(
            dict(zip(cells, (own + 0.1 * loan, own - 0.3 * loan, own, own), strict=True)),
            dict(zip(cells, (bank + 0.1 * loan, bank - 0.5 * loan, bank, bank), strict=True)),
            shared_by=len(BOOK),
        )
        return {"sensitive_features": rows["group"], "utilities": utilities, "standing": own}

    post = NashWelfarePostProcessor(cutoff=0.8).fit(
        1 - BOOK["risk"], BOOK["paid"], **arguments(BOOK)
    )
    new = BOOK.drop(columns="paid").iloc[::-7]
    expected, found = post.explain(1 - new["risk"], **arguments(new)), decide(new)
    assert np.allclose(found[list(expected)], expected)
    assert set(found.query("overruled == 1")["reason"]) == {"welfare overrules the classifier"}


@pytest.mark.parametrize("method", ["baseline", *METHODS])
def test_the_inputs_columns_come_through_unchanged(decide, method):
    new = BOOK.head(3).assign(id=["007", "007", "1e3"], Weight=["1.50", "", "NA"])
    found = decide(new, method)
    assert found[["id", "Weight"]].equals(new[["id", "Weight"]])
    assert "nashfair_weight" in found
    assert found["decision"].isin([0, 1]).all()


def test_an_unseen_group_is_refused_unless_the_method_is_blind(decide):
    new = BOOK.head(3).assign(group=["A", "z", "b"])
    with pytest.raises(InputError, match=r"new\.csv, column 'group', row 3: .*no group 'z'"):
        decide(new)
    assert len(decide(new.drop(columns="group"), "nwp_blind")) == 3


def test_a_balanced_svm_refuses_some_and_comparators_share_its_boundary(fold_of):
    fold = fold_of(columns=TRAINED)
    scores = score_split(
        fold.cases, 0, fold.split.test, replace(SVM, class_weight="balanced")
    ).scores
    assert 0.5 < (scores.epsilon >= 0).mean() < 0.8
    assert scores.cutoff == pytest.approx(BOOK["paid"].mean(), abs=0.05)


def test_codes_in_an_intersection_carry_their_column(fold_of):
    book = BOOK.assign(male=BOOK.index % 2)
    fold = fold_of(book, replace(SCORED, groups=("group", "male")))
    assert fold.cases.groups.names == ["a / male=0", "a / male=1", "b / male=0", "b / male=1"]


def test_a_term_that_nothing_uses_is_refused(fold_of):
    cells = {"granted_good": "1 + gain", "granted_bad": 0.9, "refused_good": 1, "refused_bad": 1}
    values = Values(subject=cells, institution=cells, terms={"gain": 0.1, "gian": 0.2})
    with pytest.raises(InputError, match=r"uses the term `utilities.terms.gian`.*mean 'gain'"):
        fold_of(values=values)
