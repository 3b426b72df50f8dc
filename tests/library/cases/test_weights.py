"""`count` equals repeating a row, and `weight` is a sampling weight."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics
from scipy.stats import beta

from book import BOOK, LENDING, SCORED, intervals_of, study_of
from nashfair import CalibratedEqualizedOdds, Limits, NashWelfarePostProcessor, Utilities
from nashfair.cases.cases import read_cases
from nashfair.errors import InputError
from nashfair.measures.sums import Ledger
from nashfair.messages import texts
from nashfair.rules.batch import Batch, Inputs, Training
from nashfair.rules.methods import METHODS, fit_rule
from nashfair.rules.nash import leverage
from nashfair.rules.settings import Settings
from nashfair.scores.calibration import isotonic, platt
from nashfair.scores.models import Logistic, Svm
from nashfair.scores.scale import Scale, logit
from nashfair.scores.scorecard import Scorecard
from nashfair.tables.source import Source
from nashfair.welfare.lending import Lending
from nashfair.welfare.settings import NashSettings

rng = np.random.default_rng(1)
SMALL = BOOK[:400].assign(n=rng.integers(0, 4, 400), w=rng.uniform(0.2, 5, 400))


#: Whole weights that go with the outcome, the group and the income, so that ignoring them shows.
SKEWED = BOOK[:1500].assign(
    n=lambda t: 1 + 3 * ((t["paid"] == 0) & (t["group"] == "a")) + 2 * (t["income"] < 40)
)
WEIGHTED = replace(SCORED, weight="w")


def repeated(table):
    return table.loc[table.index.repeat(table["n"])].reset_index(drop=True)


def three_fits(fit, table=SKEWED):
    """With the weights, on the repeated rows, and with neither."""
    return fit(table, table["n"].to_numpy(float)), fit(repeated(table), None), fit(table, None)


def batch_of(table, terms=(0.1, 0.5, 0.1, 0.3)):
    p, amount, income = 1 - table["risk"].to_numpy(), *table[["amount", "income"]].to_numpy().T
    stakes = Lending(*terms).stakes(amount, income, np.array(1e5), 2000)
    scores, group = Scale("probability", cutoff=0.8).read(p), 1 * (table["group"] == "b").to_numpy()
    return Batch(*scores, group, stakes, income, points=logit(p)[:, None])


@pytest.mark.parametrize("file", ["table", "test"])
@pytest.mark.parametrize(
    ("key", "cell", "problem"),
    [
        ("weight", "-1", "the weight is negative .*0 or more"),
        ("weight", "", "the weight is blank .*0 or more"),
        ("weight", "heavy", "not a number"),
        ("weight", "inf", "not a number"),
        ("weight", "1e999", "too large"),
        ("count", "-2", "the count is negative"),
        ("count", "1.5", "a count must be a whole number.*under `weight`"),
    ],
)
def test_a_bad_count_or_weight_is_named(file, key, cell, problem):
    tables = {"table": BOOK[:50].assign(x="1"), "test": BOOK[50:100].assign(x="1")}
    tables[file].iloc[7, -1] = cell
    with pytest.raises(InputError, match=f"DataFrame, column 'x', row 7: .*{problem}"):
        study_of(**tables, **{key: "x"})


def test_too_many_cases_to_repeat_are_refused_at_once():
    with pytest.raises(InputError, match=r"add up to 400,000,000,000, .* at most 5,000,000"):
        study_of(SMALL.assign(n=10**9), count="n")


def test_a_count_gives_the_tables_of_the_repeated_rows():
    counted = study_of(SMALL.assign(key=range(400)), count="n", id="key")
    plain = study_of(repeated(SMALL))
    for name in ("summary", "metrics", "intervals", "audit"):
        pd.testing.assert_frame_equal(getattr(counted, name), getattr(plain, name))
    said = " ".join(texts(counted.messages, "note", "warning"))
    assert f"Left out for a count of 0: {(SMALL['n'] == 0).sum()} rows." in said
    assert "agree with another" not in said


def test_deciding_needs_neither_column():
    study = study_of(SMALL, count="n", weight="w", method="nwp")
    assert len(study.rule.decide(BOOK[400:420])) == 20


def test_counts_that_are_only_summed_can_be_huge(tmp_path):
    SMALL.assign(n=SMALL["n"] * 10**9).to_csv(tmp_path / "t.csv")
    cases = read_cases(Source(str(tmp_path / "t.csv")), replace(SCORED, count="n"), repeat=False)
    batch = batch_of(SMALL[SMALL["n"] > 0])
    granted = batch.epsilon >= 0
    sample = replace(cases, batch=batch)
    found = Ledger(sample, granted).tally({"rule": granted}).overview(20).iloc[0]
    assert found["n"] == SMALL["n"].sum() * 10**9
    assert found["selection_rate"] == pytest.approx((repeated(SMALL)["risk"] <= 0.2).mean())


@pytest.mark.parametrize("name", METHODS)
def test_whole_weights_give_the_rule_of_the_repeated_rows(name):
    limits = Limits(amount_per_case=15, impact_ratio=0.9, confidence=None)
    settings = Settings(NashSettings(strength=1), limits=limits)

    def fit(table, weight):
        rows = batch_of(table), np.ones(len(table), dtype=bool), table["paid"].to_numpy(bool)
        training = Training(*rows, "ab", 0.8, sample_weight=weight, inputs=Inputs(("risk",)))
        return fit_rule(name, training, settings).chance(batch_of(BOOK[1500:]))

    weighted, longer, ignored = three_fits(fit)
    # A bar is moved off a row that stands alone, so a case beside it can differ.
    assert np.abs(weighted - longer).sum() < 4
    assert np.abs(ignored - longer).sum() > 20


@pytest.mark.parametrize(
    "model",
    [
        NashWelfarePostProcessor(goal="welfare"),
        NashWelfarePostProcessor(epochs=3),
        NashWelfarePostProcessor(balanced=True),
        CalibratedEqualizedOdds(),
    ],
)
@pytest.mark.filterwarnings("ignore:.*cannot reach parity")
def test_estimators_take_sample_weights(model):
    def fit(table, weight):
        given = {"sensitive_features": table["group"], "sample_weight": weight}
        if isinstance(model, CalibratedEqualizedOdds):
            rule = model.fit(1 - table["risk"], table["paid"], **given).rule_
            return np.r_[rule.base_rates, rule.unclipped_mix_rates]
        stakes = batch_of(table).stakes
        cells = (party._asdict() for party in (stakes.subject, stakes.institution))
        given |= {"utilities": Utilities(*cells, shared_by=2000), "standing": table["income"]}
        rule = model.fit(1 - table["risk"], table["paid"], **given).rule_
        gap = getattr(model, "remaining_gap_", 0)
        return np.r_[rule.group_weights, rule.mean_weight, rule.institution_weight, gap]

    weighted, longer, ignored = three_fits(fit)
    assert weighted == pytest.approx(longer)
    assert ignored != pytest.approx(longer, rel=0.01)


def test_the_keener_party_is_that_of_the_weighted_cases():
    def fit(table, weight):
        harm = np.where(table["income"] < 40, 0.9, 0.1)
        return leverage(batch_of(table, (0.1, 0.5, 0.1, harm)), weight).item()

    assert three_fits(fit) == (-1, -1, 1)


@pytest.mark.parametrize(
    "learner",
    [
        Logistic(),
        Svm(C=0.001, class_weight="balanced"),
        Svm("rbf", class_weight="balanced"),
        Scorecard(),
    ],
)
def test_whole_weights_give_the_model_of_the_repeated_rows(learner):
    def inputs(table):
        """Coarse, since what is rare goes by rows. A tenth of the incomes are to be imputed."""
        income = table["income"].round(-1).mask(table["amount"] % 1 < 0.1)
        return pd.DataFrame({"risk": table["risk"].clip(0, 0.4).round(1), "income": income})

    def fit(table, weight):
        return learner.fit(inputs(table), table["paid"].to_numpy(bool), weight)(inputs(SMALL))

    weighted, longer, ignored = three_fits(fit, SKEWED[:600])
    assert weighted == pytest.approx(longer, abs=2e-3)
    assert np.abs(ignored - longer).mean() > 0.05


@pytest.mark.parametrize("calibrate", [platt, isotonic])
def test_whole_weights_give_the_calibration_of_the_repeated_rows(calibrate):
    def fit(table, weight):
        score = -table["risk"].clip(0, 0.4).round(1).to_numpy()
        return calibrate(score, table["paid"].to_numpy(bool), weight)(np.linspace(-1, 1, 21))

    weighted, longer, ignored = three_fits(fit)
    assert weighted == pytest.approx(longer)
    assert np.abs(ignored - longer).max() > 0.05


def test_scaling_the_weights_changes_no_table():
    one, other = (study_of(SMALL.assign(w=SMALL["w"] * k), weight="w") for k in (1, 2))
    for name in ("summary", "metrics", "frontier", "values", "simulation", "audit"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)


def test_rates_equal_fairlearns_and_sizes_go_by_rows(split_of):
    split = split_of(SMALL, WEIGHTED)
    rows, granted = SMALL[split.test], split.testing.epsilon >= 0
    tally = Ledger(split.sample, granted).tally({"rule": granted})
    rates = {
        "selection_rate": metrics.selection_rate,
        "fpr": metrics.false_positive_rate,
        "fnr": metrics.false_negative_rate,
    }
    theirs = metrics.MetricFrame(
        metrics=rates,
        y_true=rows["paid"],
        y_pred=1 * granted,
        sensitive_features=rows["group"],
        sample_params={name: {"sample_weight": rows["w"]} for name in rates},
    )
    ours = tally.table(0).set_index("group").drop("all").sort_index()
    assert ours[list(rates)].to_numpy() == pytest.approx(theirs.by_group.to_numpy())
    assert ours["n"].tolist() == rows.groupby("group").size().tolist()


def test_small_groups_go_by_rows(split_of):
    book = SMALL.assign(
        group=np.repeat(["many", "few"], [390, 10]), w=np.repeat([1, 1e4], [390, 10])
    )
    training = split_of(book, WEIGHTED).training
    [(attribute, bound)] = training.bound(20)
    assert [attribute.groups[k] for k in bound] == ["many"]
    assert training.equalised(20).tolist() == [name == "many" for name in training.groups]


@pytest.mark.parametrize("cutoff", [0, 0.2])
def test_an_interval_is_clopper_and_pearsons_at_kishs_size(split_of, cutoff):
    book = BOOK[:1000].assign(w=np.resize([1, 1, 1, 1, 20], 1000))
    split = split_of(book, WEIGHTED)
    rows = book[split.test]
    table = intervals_of(split, {"rule": (rows["risk"] < cutoff).to_numpy()}, 2000)
    found = table.query("group == 'all' and metric == 'selection_rate'").iloc[0]
    size = rows["w"].sum() ** 2 / (rows["w"] ** 2).sum()
    grants = size * np.average(rows["risk"] < cutoff, weights=rows["w"])
    low = beta.ppf(0.025, grants, size - grants + 1) if grants else 0
    high = beta.ppf(0.975, grants + 1, size - grants)
    assert size < len(rows) / 3
    assert found["ci_high"] - found["ci_low"] == pytest.approx(high - low, rel=0.1)


def test_an_undersampled_book_with_weights_is_like_the_whole_book():
    """Every default is kept, and one repaid loan in four."""
    kept = BOOK[(BOOK["paid"] == 0) | (BOOK.index % 4 == 0)].assign(w=lambda t: 1 + 3 * t["paid"])
    keys = {"score": {"kind": "rank"}, "limits": {"amount_per_case": 12}, "test_share": 0.5}
    keys |= {"simulation": {"population": 2000, "epochs": 1}}

    def figures(study):
        rows = study.metrics.query("group == 'all' and method == 'nwp_optimal'").iloc[0]
        first = study.simulation.query("metric == 'selection_rate' and policy == 'nwp_optimal'")
        own = rows[["selection_rate", "lent_per_case", "bad_grant_share"]]
        return [*own, first["mean"].iloc[-1]]

    whole = figures(study_of(BOOK, **keys))
    weighted = study_of(kept, weight="w", **keys)
    assert figures(weighted) == pytest.approx(whole, rel=0.15)
    cutoffs = weighted.frontier.query("sweep == 'cutoff'")
    assert (cutoffs["selection_rate"] - cutoffs["training_rate"]).abs().max() < 0.05
    assert not np.isclose(figures(study_of(kept, **keys)), whole, rtol=0.3).any()


def test_weights_answer_the_warning_of_undersampling():
    kept = BOOK[(BOOK["paid"] == 0) | (BOOK.index % 8 == 0)].assign(w=lambda t: 1 + 7 * t["paid"])
    plain, weighted = (str(study_of(kept, **keys).messages) for keys in ({}, {"weight": "w"}))
    assert "under `weight`, name a column" in plain
    assert "undersampled" not in weighted


def test_the_bank_has_the_weighted_incomes(split_of):
    split = split_of(SMALL, WEIGHTED, LENDING)
    rows, bank = SMALL[split.train], split.reader.utilities.bank
    assert bank.capital / bank.borrowers == pytest.approx(
        np.average(rows["income"], weights=rows["w"])
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"score": None, "features": ["risk"], "model": "scorecard"},
        {"score": {"column": None, "parts": ["odds"], "kind": "margin", "higher_is": "better"}},
    ],
)
def test_a_studys_points_are_centred_on_the_weighted_rows(keys):
    book = SMALL.assign(odds=logit(1 - SMALL["risk"]), w=1 + 9 * (SMALL["risk"] > 0.3))
    scorer = study_of(book, weight="w", **keys).rule.scorer
    assert np.average(scorer.points(book)[:, 0], weights=book["w"]) == pytest.approx(0, abs=1e-5)
