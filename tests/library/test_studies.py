import json
import re
from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import (
    MetricFrame,
    demographic_parity_ratio,
    false_negative_rate,
    false_positive_rate,
    selection_rate,
)
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score

from helpers import ROOT
from nashfair import Limits, NashWelfarePostProcessor, Utilities
from nashfair.errors import InputError
from nashfair.policies import methods as registry
from nashfair.policies.settings import Objective, Settings
from nashfair.scores.scale import Scale
from nashfair.scores.svm import Svm
from nashfair.studies.decide.frozen import freeze
from nashfair.studies.fit.drawing import draw_split
from nashfair.studies.fit.scoring import score_split
from nashfair.studies.fit.split import Split
from nashfair.studies.judge import resampling
from nashfair.studies.judge.audit import audit_table
from nashfair.studies.judge.cautions import cautions, one_sided, remarks
from nashfair.studies.judge.prices import limits_table
from nashfair.studies.judge.simulation import StudyRuns, simulation_table
from nashfair.studies.judge.summary import summarise
from nashfair.studies.judge.sweeping import Point
from nashfair.studies.judge.trials import metrics_table, try_methods
from nashfair.studies.judge.values import ranges, values_table
from nashfair.studies.read.cases import read_cases
from nashfair.studies.read.columns import Columns, Outcome
from nashfair.studies.read.utilities import LoanColumns, StudyUtilities
from nashfair.studies.read.valuing import value_cases
from nashfair.tables.table import Source
from nashfair.welfare.settings import NashSettings
from support.configuration import merged
from support.sweeps import each_limit_dropped

rng = np.random.default_rng(4)
BOOK = pd.DataFrame({"group": rng.choice(["a", "b"], 4000), "income": rng.uniform(20, 90, 4000)})
BOOK["amount"] = BOOK["income"] * rng.uniform(0.1, 1, 4000)
BOOK["risk"] = rng.beta(np.where(BOOK["group"] == "a", 1, 1.5), 5)
BOOK["paid"] = (rng.random(4000) > BOOK["risk"]).astype(int)

SCORED = Columns(
    Outcome("paid", (1,)), ("group",), score="risk", scale=Scale("probability", "worse", 0.2)
)
TRAINED = Columns(SCORED.outcome, ("group",), features=("risk", "amount"))
LENDING = StudyUtilities(LoanColumns("amount", "income", 0.1, 0.5, 0.1, 0.3))
SETTINGS = Settings()
METHODS = ["nwp", "nwp_blind", "nwp_balanced", "calibrated_eq_odds", "eq_odds"]
SVM = Svm("linear", 1, None, 10**7)

pytestmark = pytest.mark.filterwarnings("ignore:.*training rows")


def loans(*terms):
    return StudyUtilities(LoanColumns("amount", "income", *terms))


@pytest.fixture
def split_of(tmp_path):
    def make(book=BOOK, columns=SCORED, values=LENDING, test=None, svm=SVM):
        book.to_csv(tmp_path / "book.csv", index=False)
        cases = read_cases(Source(str(tmp_path / "book.csv")), columns)
        test = draw_split(cases.strata, 0.3, 0, 0) if test is None else test
        scored = score_split(cases, 0, test, None if columns.score else svm)
        return Split(cases, scored, value_cases(cases, values))

    return make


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
    assert "far from the cut-off" in " ".join(remarks(split, [trial]))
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
    assert cautions(split, trial)[0].startswith("Error rates can't be measured")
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
    found = remarks(
        splits[0], [try_methods(split, ["eq_odds"], every_group, 0) for split in splits]
    )
    assert found[-1].startswith("Equalized odds can't be fitted.")
    assert "group 'rare' lacks one" in found[-1]
    assert found[-1].endswith("on 1 of the 2 splits, first on split 1.")


@pytest.mark.parametrize("limits", [Limits(), Limits(grant_rate=0.3)])
def test_a_tiny_group_gets_no_interval_and_does_not_set_the_rule_for_everyone(split_of, limits):
    tiny = BOOK.head(12).assign(group="tiny", risk=[0.05, 0.6] * 6, paid=[0, 1] * 6)
    test, settings = np.arange(len(BOOK) + 13) % 3 == 0, Settings(limits=limits)
    split = split_of(pd.concat([BOOK, tiny, BOOK.head(1).assign(group="lone")]), test=test)
    trial = try_methods(split, METHODS, settings, 0)
    without = try_methods(split_of(test=test[: len(BOOK)]), METHODS, settings, 0)
    for method in ("calibrated_eq_odds", "eq_odds"):
        usual, granted = without.granted[method], trial.granted[method]
        assert (granted[: len(usual)] == usual).mean() > 0.99
        assert (granted[len(usual) :] == trial.granted["baseline"][len(usual) :]).all()
        assert "leaves out 'lone', 'tiny'" in trial.setbacks[method]
    table = resampling.bootstrap(split.cases, [(split, trial.granted)], 100, 0, 20)
    assert table.query("group == 'lone'")["estimate"].isna().all()
    ends = table.set_index("group")[["ci_low", "ci_high", "change_low", "change_high"]]
    assert ends.loc["tiny"].isna().all(axis=None)
    assert ends.loc["a"].notna().all(axis=None)
    pairs = simulation_table(split, trial, StudyRuns(200, 3, 1, 1, 1), 0).query(
        "metric == 'income_ratio'"
    )
    assert set(pairs["group"]) < {"a over b", "b over a"}


@pytest.mark.parametrize(
    ("columns", "caution"),
    [
        (replace(SCORED, scale=Scale("rank", "better")), "Check `score.higher_is`"),
        (replace(SCORED, score="points", scale=Scale("margin", "worse", 200)), "`kind: rank`"),
        (replace(SCORED, scale=Scale("probability", "worse", 0.6)), "these are overrides"),
        (replace(TRAINED, features=("amount",)), "most cases the same margin"),
        (replace(SCORED, score="zero", scale=Scale("probability", cutoff=0.5)), "The score has one value"),
        (replace(SCORED, score="half"), "If the table was undersampled"),
        (replace(TRAINED, features=("risk", "leak")), "gives the outcome away"),
    ],
)
def test_a_suspect_score_is_flagged(split_of, columns, caution):
    split = split_of(
        BOOK.assign(leak=BOOK["paid"], points=1000 * BOOK["risk"], zero=0, half=BOOK["risk"] / 3),
        columns,
    )
    trial = try_methods(split, ["nwp"], SETTINGS, 0)
    assert caution in " ".join([*cautions(split, trial), *remarks(split, [trial])])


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


@pytest.mark.parametrize("buckets", [5000, 500])
def test_bootstrap_intervals_are_as_wide_as_theory_says(split_of, monkeypatch, buckets):
    monkeypatch.setattr(resampling, "_MOST_BUCKETS", buckets)
    split = split_of()
    granted = try_methods(split, ["eq_odds"], SETTINGS, 0).granted
    # The same split five times holds no more information than once.
    table = resampling.bootstrap(split.cases, [(split, granted)] * 5, 2000, 0)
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


def test_the_simulation_starts_from_the_users_own_rule_amounts_and_scores(split_of):
    split = split_of()
    trial = try_methods(split, METHODS, SETTINGS, 0)
    table = simulation_table(split, trial, StudyRuns(4000, 100, 1, 1, 1), 0)
    first = table.query("policy == 'baseline' and group == 'all' and epoch == 1").set_index(
        "metric"
    )
    loans = BOOK[BOOK["risk"] < 0.2]
    profit = (loans["amount"] * (0.1 - 0.6 * loans["risk"])).sum() / BOOK["income"].sum()
    assert first["mean"]["selection_rate"] == pytest.approx(len(loans) / len(BOOK))
    assert first["mean"]["profit"] == pytest.approx(profit, rel=0.03)


@pytest.fixture
def decide(split_of, tmp_path):
    def deciding(new, method="nwp", book=BOOK, **saved_as):
        whole = split_of(book, test=np.zeros(len(book), dtype=bool))
        new.to_csv(tmp_path / "new.csv", index=False, **saved_as)
        return freeze(whole, method, SETTINGS, 0).decide(tmp_path / "new.csv")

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


@pytest.mark.parametrize("method", ["calibrated_eq_odds", "eq_odds"])
def test_a_case_draws_the_same_lot_in_any_file(decide, method):
    draws = np.random.default_rng(0)
    risk = draws.beta(*np.where(BOOK["group"] == "a", [[0.5], [1.5]], [[1], [3]]))
    book = BOOK.assign(risk=risk, paid=1 * (draws.random(len(risk)) > risk))
    decide, new = partial(decide, book=book), book.head(600).round(3).assign(id=range(600))
    whole = decide(new, method)
    drawn = whole["grant_chance"].between(0.01, 0.99)
    assert whole["decision"][drawn].mean() == pytest.approx(
        whole["grant_chance"][drawn].mean(), abs=0.15
    )
    other = new.iloc[::-1, ::-1].drop(columns="paid").assign(note="")
    other = decide(other, method, sep=";", float_format="%.4f")
    assert other["decision"].tolist()[::-1] == whole["decision"].tolist()
    for row in np.flatnonzero(drawn)[:10]:
        assert decide(new.iloc[[row]], method)["decision"].item() == whole["decision"][row]

    alike = new.iloc[[np.flatnonzero(drawn)[0]] * 500]
    for cases in (alike, alike.assign(id=range(500))):
        found = decide(cases, method)
        assert found["decision"].mean() == pytest.approx(found["grant_chance"][0], abs=0.07)


@pytest.mark.parametrize("changed", [5, 10, 20, 100])
def test_with_no_true_effect_at_most_7_in_100_verdicts_say_gains_or_loses(split_of, changed):
    """Each of 500 groups is a table of its own, whose newly granted loans break even on average."""
    draws, tables = np.random.default_rng(changed), 500
    rows = tables * (changed + 2)
    book = pd.DataFrame({"group": np.arange(rows) % tables, "size": draws.lognormal(0, 0.5, rows)})
    book = book.assign(risk=0.1, paid=(draws.random(rows) > 0.1) * 1)
    cells = {"refused_good": 1, "refused_bad": 1}
    cells |= {"granted_good": "exp(0.01 * size)", "granted_bad": "exp(-0.09 * size)"}
    split = split_of(
        book, values=StudyUtilities(None, cells, cells), test=np.ones(rows, dtype=bool)
    )
    granted = {"baseline": np.zeros(rows, dtype=bool), "new": np.arange(rows) < tables * changed}
    table = resampling.bootstrap(split.cases, [(split, granted)], 200, 0)
    found = table.query("method == 'new' and metric == 'subject_welfare' and group != 'all'")
    assert ((found["change_low"] > 0) | (found["change_high"] < 0)).mean() <= 0.07


def test_a_rates_interval_is_clopper_and_pearsons(split_of):
    split = split_of(BOOK.head(80).assign(group="a"), test=np.arange(80) < 40)
    granted = {f"{k}": np.arange(40) < k for k in (0, 3, 40)}
    table = resampling.bootstrap(split.cases, [(split, granted)], 20_000, 0)
    for row in table.query("metric == 'selection_rate' and group == 'a'").itertuples():
        exact = binomtest(int(row.method), 40).proportion_ci()
        assert (row.ci_low, row.ci_high) == pytest.approx(exact, abs=0.005)


@pytest.mark.parametrize("method", registry.METHODS)
def test_every_rule_turns_into_plain_data_and_back(split_of, method):
    split = split_of()
    own, rows = split.policy(method, SETTINGS).rule, len(split.training.applicants)
    for rule in (own, own.moved(split.training, np.ones(rows), 0.3 * rows)):
        data = json.loads(json.dumps(rule.to_data(), allow_nan=False))
        back = registry.METHODS[method].rule.from_data(data)
        assert (back.chance(split.batch) == rule.chance(split.batch)).all()
    assert rule.chance(split.training.applicants).mean() == pytest.approx(0.3, abs=1e-6)


def test_an_unknown_method_is_an_error(split_of):
    with pytest.raises(InputError, match=r"Unknown method 'eq_ods'\. Did you mean 'eq_odds'"):
        try_methods(split_of(), ["eq_ods"], SETTINGS, 0)


def test_the_manuals_new_method_is_one_file_and_one_line(split_of, decide, monkeypatch, tmp_path):
    page = (ROOT / "docs/development.md").read_text()
    file, line = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "half.py").write_text(file)
    monkeypatch.syspath_prepend(tmp_path)
    entry = eval(f"{{{line}}}", vars(registry) | vars(import_module("half")))
    monkeypatch.setitem(registry.METHODS, *entry.popitem())

    split = split_of()
    trial = try_methods(split, ["half"], SETTINGS, 0)
    rates = metrics_table([trial]).query("method == 'half'")["selection_rate"]
    assert rates.tolist() == pytest.approx([0.5] * 3, abs=0.04)
    assert "half" in set(simulation_table(split, trial, StudyRuns(50, 2, 1, 1, 1), 0)["policy"])
    assert decide(BOOK, "half")["decision"].mean() == pytest.approx(0.5, abs=0.001)


ALL = [*METHODS, "nwp_optimal", "most_profit"]


@pytest.mark.parametrize(
    ("limits", "use"), [({"grant_rate": 0.3}, 1), ({"amount_per_case": 8}, BOOK["amount"])]
)
def test_a_capacity_holds_every_method_in_the_metrics_and_for_new_cases(
    split_of, tmp_path, limits, use
):
    split, [most] = split_of(test=np.zeros(len(BOOK), dtype=bool)), limits.values()
    settings = Settings(limits=Limits(**limits))
    for method in ["baseline", *ALL]:
        found = freeze(split, method, settings, 0).decide(split.cases.source.path)
        assert (found["grant_chance"] * use).mean() == pytest.approx(most), method
        assert (found["decision"] * use).mean() == pytest.approx(most, rel=0.05)
        assert (found["baseline"] * use).mean() == pytest.approx(most, rel=0.01)
        if method == "baseline":
            assert (
                BOOK["risk"][found["decision"] == 1].max()
                <= BOOK["risk"][found["decision"] == 0].min()
            )
            assert (found["reason"] == "refused for lack of capacity").sum() == (
                (BOOK["risk"] < 0.2).sum() - found["decision"].sum()
            )
    table = metrics_table([try_methods(split_of(), ALL, settings, 0)]).query("group == 'all'")
    column = "selection_rate" if "grant_rate" in limits else "lent_per_case"
    assert table[column].tolist() == pytest.approx([most] * 8, rel=0.2)  # 3 standard errors
    assert (
        table.query("method == 'baseline'")[["newly_granted", "newly_refused"]].sum(axis=None) == 0
    )


def test_with_the_same_terms_most_profit_is_the_best_cutoff(split_of):
    split = split_of(BOOK.assign(amount=10))
    granted = try_methods(split, ["most_profit"], SETTINGS, 0).granted["most_profit"]
    risk = BOOK["risk"][split.test]
    assert risk[granted].max() < risk[~granted].min() == pytest.approx(0.1 / 0.6, abs=0.02)


def test_the_impact_ratio_is_fairlearns_among_the_groups_large_enough_to_judge(split_of):
    few = BOOK.head(30).assign(group="few", risk=0.9)
    book = pd.concat([BOOK, few], ignore_index=True)
    split = split_of(book)
    trial, rows = try_methods(split, ["nwp"], SETTINGS, 0), book[split.test]
    large = (rows["group"] != "few").to_numpy()
    peer = demographic_parity_ratio(
        rows["paid"][large], trial.granted["nwp"][large], sensitive_features=rows["group"][large]
    )
    found = metrics_table([trial]).query("method == 'nwp'")["impact_ratio"].tolist()
    assert found == pytest.approx([peer, 1, peer, 0])
    table = resampling.bootstrap(split.cases, [(split, trial.granted)], 2000, 0, 20)
    row = table.query("method == 'nwp' and group == 'all' and metric == 'impact_ratio'").iloc[0]
    rates = pd.Series(trial.granted["nwp"][large]).groupby(rows["group"][large].to_numpy())
    spread = np.sqrt(
        ((1 - rates.mean()) / rates.sum()).sum()
    )  # of the log ratio, by Katz's formula
    assert (row.estimate, row.ci_low, row.ci_high) == pytest.approx(
        peer * np.exp([0, -1.96 * spread, 1.96 * spread]), abs=0.01
    )


@pytest.mark.parametrize(
    ("terms", "sentence"),
    [
        ((0.05, 0.5, 0.05, 0.3), "by levelling down: the grant rate of a falls"),
        ((0.9, 0.3, 0.5, 0.1), "by granting nearly everyone"),
        ((0.15, 0.5, 0.2, 0.3), None),
    ],
)
def test_parity_that_helps_no_one_is_flagged(split_of, terms, sentence):
    split = split_of(values=loans(*terms))
    trial = try_methods(split, ["nwp_optimal"], Settings(limits=Limits(impact_ratio=1)), 0)
    flagged = summarise(lambda: [split], [trial], 200, 0).levelling
    assert sentence in flagged["nwp_optimal"] if sentence else flagged == {}


def test_limits_that_conflict_stop_a_study(split_of):
    limits = Limits(grant_rate=0.1, impact_ratio=1, no_group_worse_off=True)
    with pytest.raises(InputError, match=r"No rule can meet the limits .*`impact_ratio: 1`"):
        try_methods(
            split_of(BOOK.assign(amount=10, income=50)), ["nwp_optimal"], Settings(limits=limits), 0
        )


def test_a_limits_price_is_what_dropping_it_gains_on_the_test_rows(split_of):
    split = split_of()
    limits = {"grant_rate": 0.3, "impact_ratio": 0.95, "fpr_gap": 0.5, "profit_share": 0.99}
    study = {"limits": limits, "optimal": {"institution_weight": 0.2}}
    points = {}
    for override in each_limit_dropped(study):
        found = merged(study, override)
        settings = Settings(
            objective=Objective(**found["optimal"]), limits=Limits(**found["limits"])
        )
        points[found["name"]] = Point("nwp_optimal", settings)
    table = limits_table(lambda: [split], points, points["all limits"].settings, 200, 0)
    table, rows = table.set_index("limit"), BOOK[split.test]

    granted = {
        name: split.rule(*point).decide(split.testing, split.lots(0))
        for name, point in points.items()
    }
    earned = np.where(rows["paid"], 0.1, -0.5) * rows["amount"]
    profit = {name: (earned * each).mean() for name, each in granted.items()}
    assert table["profit_per_case_cost"].to_dict() == pytest.approx(
        {key: profit[key] - profit["all limits"] for key in limits}
    )
    rates = pd.Series(granted["all limits"], rows.index)
    bad = rates[rows["paid"] == 0].groupby(rows["group"]).mean()
    by_group = rates.groupby(rows["group"]).mean()
    assert table["on_test_rows"].tolist() == pytest.approx(
        [
            rates.mean(),
            by_group.min() / by_group.max(),
            np.ptp(bad),
            profit["all limits"] / profit["most profit"],
        ],
        abs=1e-3,
    )
    assert (table["on_test_rows_low"] <= table["on_test_rows"]).all()
    assert (table["on_test_rows"] <= table["on_test_rows_high"]).all()


@pytest.mark.parametrize(
    ("columns", "limits", "sentence"),
    [
        (
            replace(TRAINED, features=("amount",)),
            {},
            r"nearly all cases \(100.0%\).*class_weight.*grant_rate",
        ),
        (
            replace(SCORED, scale=Scale("probability", "worse", 0.002)),
            {},
            "nearly no case.*`score.cutoff`",
        ),
        (replace(TRAINED, features=("amount",)), {"grant_rate": 0.02}, None),
        (SCORED, {}, None),
    ],
)
def test_a_baseline_that_hardly_decides_is_named_with_the_remedy(
    split_of, columns, limits, sentence
):
    split = split_of(columns=columns)
    found = one_sided(split, try_methods(split, ["nwp"], Settings(limits=Limits(**limits)), 0))
    assert re.search(sentence, found) if sentence else found is None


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
    table = simulation_table(split, trial, StudyRuns(4000, 50, 1, 1, 1), 0)
    first = table.query("policy == 'baseline' and metric == 'profit' and epoch == 1")["mean"].item()
    expected = ((1 - book["risk"]) * won - book["risk"] * lost)[book["risk"] < 0.2].sum()
    assert first == pytest.approx(expected / book["income"].sum(), rel=0.02)
    with pytest.raises(
        InputError, match=r"`utilities.lending.interest: 100 \* rate` must be a share"
    ):
        split_of(book, values=loans("100 * rate", 0.5, 0.1, 0.3))


def test_each_rate_is_judged_by_its_own_count(split_of):
    book = pd.concat([BOOK, BOOK.head(150).assign(group="sound", risk=0.5, paid=1)])
    split = split_of(book)
    found = summarise(lambda: [split], [try_methods(split, ["nwp"], SETTINGS, 0)], 200, 0)
    assert found.too_few == {"selection_rate": [], "fpr": ["sound"], "fnr": []}
    repaid = book[split.test].query("paid == 1")
    refused = (repaid["risk"] >= 0.2).groupby(repaid["group"]).mean()
    assert found.table["error_gap"][0] == pytest.approx(1 - refused.min())


def test_the_summary_has_paired_changes_and_picks_the_most_welfare_within_the_limits(split_of):
    book = BOOK.assign(income=BOOK["income"] * np.where(BOOK["group"] == "b", 0.6, 1))
    split = split_of(book, values=loans(0.2, 0.5, 0.3, 0.3))
    settings = Settings(limits=Limits(grant_rate=0.3, impact_ratio=0.95))
    trial = try_methods(split, ["nwp_blind", "most_profit", "nwp_optimal"], settings, 0)
    found = summarise(lambda: [split], [trial], 200, 0)
    table, rows = found.table.set_index("method"), book[split.test]
    earned = np.where(rows["paid"], 0.2, -0.5) * rows["amount"]
    gained = np.log1p(np.where(rows["paid"], 0.3, -0.3) * rows["amount"] / rows["income"])
    for method, granted in trial.granted.items():
        moved = 1.0 * granted - trial.granted["baseline"]
        assert table.loc[
            method, ["profit_change", "welfare_change", "worst_off_change"]
        ].tolist() == pytest.approx(
            [
                (moved * earned).mean(),
                (moved * gained).mean(),
                (moved * gained)[rows["group"] == "b"].mean(),
            ]
        )
    assert table["uses_group"].tolist() == table["within_limits"].tolist() == [False] * 3 + [True]
    assert table["best"].idxmax() == "nwp_optimal"
    rival = found.rivals.query("method == 'most_profit' and metric == 'profit_per_case'")
    assert rival["change"].item() == pytest.approx(table["profit_change"].diff(-1)["most_profit"])


def test_the_sweep_of_values_says_where_the_answer_turns(split_of):
    """A laxer rule gains if a default does little harm, and loses if it does much."""
    split = split_of(values=loans(0.4, 0.5, 0.2, 0.1))
    trials = [try_methods(split, ["most_profit"], SETTINGS, 0)]
    table, rows = values_table(lambda: [split], trials, 400, 0), BOOK[split.test]
    moved = 1.0 * trials[0].granted["most_profit"] - trials[0].granted["baseline"]
    for row in table.query("method == 'most_profit'").itertuples():
        terms = {"gain": 0.2, "harm": 0.1, row.term: row.value}
        share = (
            np.where(rows["paid"], terms["gain"], -terms["harm"]) * rows["amount"] / rows["income"]
        )
        assert row.change == pytest.approx((moved * np.log1p(share)).mean())
    gain, harm = ranges(table, summarise(lambda: [split], trials, 400, 0).table)
    assert (gain["low"], gain["high"], gain["beyond"]) == (0.1, 1, [(0.05, "baseline", False)])
    assert (harm["low"], harm["high"], harm["beyond"]) == (0.02, 0.3, [(0.5, "baseline", False)])


def test_the_audit_names_each_rate_for_what_it_is(split_of):
    table = audit_table(split_of(test=np.zeros(len(BOOK), dtype=bool)), 20).set_index("group")
    for group, rows in BOOK.assign(granted=BOOK["risk"] < 0.2).groupby("group"):
        good, bad = (rows["granted"][rows["paid"] == paid] for paid in (1, 0))
        found = table.loc[group]
        assert found["selection_rate"] == pytest.approx(rows["granted"].mean())
        assert found["bad_granted_rate"] == pytest.approx(bad.mean())
        exact = binomtest(int((~good).sum()), len(good))
        ends = found[["good_refused_rate", "good_refused_rate_low", "good_refused_rate_high"]]
        assert ends.tolist() == pytest.approx([exact.statistic, *exact.proportion_ci()])
    assert set(table["reference_group"]) == {"a"}
    ratio = table["selection_rate"]["b"] / table["selection_rate"]["a"]
    assert table["impact_ratio"].tolist() == pytest.approx([ratio, 1, ratio])


def test_equal_incomes_and_a_group_called_everyone_get_distinct_names(split_of):
    split = split_of(BOOK.assign(income=50, group=BOOK["group"].replace("a", "Everyone")))
    table = simulation_table(
        split, try_methods(split, ["nwp"], SETTINGS, 0), StudyRuns(50, 2, 1, 1, 1), 0
    )
    assert set(table.query("metric == 'income_ratio'")["group"]) == {"b over Everyone (group)"}


@pytest.mark.parametrize("nash", [NashSettings(group_blind=True), NashSettings(goal="welfare")])
def test_nwp_with_no_group_weights_is_not_said_to_use_the_group(split_of, nash):
    split = split_of()
    assert split.rule("nwp", SETTINGS).uses_group
    assert not split.rule("nwp", Settings(nash)).uses_group
