"""Intervals, cautions, the audit and the answer."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from book import (
    BOOK,
    METHODS,
    SCORED,
    SETTINGS,
    TRAINED,
    intervals_of,
    judged,
    loans,
    said,
    splits_of,
    study_of,
)
from nashfair import Limits
from nashfair.cases.utilities import StudyUtilities
from nashfair.config.description import Dynamics
from nashfair.measures import resampling
from nashfair.report.words import Words
from nashfair.rules.settings import Settings
from nashfair.scores.scale import Scale
from nashfair.study.checks import one_sided
from nashfair.study.simulation import simulation_table
from nashfair.study.trials import try_methods
from nashfair.study.values import spans, values_tables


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
        assert "leaves out 'lone', 'tiny'" in trial.shortfalls[method]
    table = intervals_of(split, trial.granted, 100, 20)
    assert table.query("group == 'lone'")["estimate"].isna().all()
    ends = table.set_index("group")[["ci_low", "ci_high", "change_low", "change_high"]]
    assert ends.loc["tiny"].isna().all(axis=None)
    assert ends.loc["a"].notna().all(axis=None)
    pairs = simulation_table(split, trial, Dynamics(200, epochs=1, replicates=3), 0).query(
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
        (
            replace(SCORED, score="zero", scale=Scale("probability", cutoff=0.5)),
            "The score has one value",
        ),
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
    assert caution in " ".join([*said(split, [trial], "warning"), *said(split, [trial], "caution")])


@pytest.mark.parametrize("buckets", [5000, 500])
def test_bootstrap_intervals_are_as_wide_as_theory_says(split_of, monkeypatch, buckets):
    monkeypatch.setattr(resampling, "_MOST_BUCKETS", buckets)
    split = split_of()
    granted = try_methods(split, ["eq_odds"], SETTINGS, 0).granted
    # The same split five times holds no more information than once.
    table = intervals_of(split, granted, 2000, times=5)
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


@pytest.mark.parametrize("changed", [5, 10, 20, 100])
@pytest.mark.slow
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
    table = intervals_of(split, granted, 200)
    found = table.query("method == 'new' and metric == 'subject_welfare' and group != 'all'")
    assert ((found["change_low"] > 0) | (found["change_high"] < 0)).mean() <= 0.07


def test_among_20_groups_the_worst_pairs_interval_holds_the_truth(split_of):
    """Each of 100 rules grants at random, at a rate of 0.4 in half of the groups and else 0.5."""
    draws, group = np.random.default_rng(0), np.arange(2000) % 20
    book = BOOK.assign(group=np.tile(group, 2), paid=draws.integers(2, size=4000))
    split = split_of(book, test=np.arange(4000) < 2000)
    granted = {"baseline": (group > 0) & (draws.random(2000) < 0.5)}
    granted |= {str(k): draws.random(2000) < np.where(group % 2, 0.4, 0.5) for k in range(100)}
    table = intervals_of(split, granted, 100).set_index(["metric", "group", "method"]).sort_index()
    for metric, name, truth in [
        ("impact_ratio", "all", 0.8),
        ("impact_ratio", "1", 0.8),
        ("fpr_gap", "all", 0.1),
        ("fnr_gap", "all", 0.1),
    ]:
        rows = table.loc[metric, name].drop("baseline")
        assert ((rows["ci_low"] > truth) | (rows["ci_high"] < truth)).sum() <= 7
    assert table["ci_high"]["impact_ratio", "all", "baseline"] < 0.2
    assert table["ci_low"]["fnr_gap", "all", "baseline"] > 0.1


def test_ten_groups_share_the_chance_that_one_seems_worse_off(split_of):
    split = split_of(BOOK.assign(group=np.arange(len(BOOK)) % 10))
    found = judged(split, ["nwp"], Settings(limits=Limits(no_group_worse_off=True)))
    rows = found.intervals.query("method == 'nwp' & metric == 'subject_welfare' & group != 'all'")
    highs = rows["change"] + (rows["change_high"] - rows["change"]) * 2.807 / 1.960
    least = found.measured["nwp"]["no_group_worse_off"]
    assert least.estimate == rows["change"].min()
    assert least.high == pytest.approx(highs.min(), rel=1e-3)


def test_a_rates_interval_is_clopper_and_pearsons(split_of):
    split = split_of(BOOK.head(80).assign(group="a"), test=np.arange(80) < 40)
    granted = {f"{k}": np.arange(40) < k for k in (0, 3, 40)}
    table = intervals_of(split, granted, 20_000)
    for row in table.query("metric == 'selection_rate' and group == 'a'").itertuples():
        exact = binomtest(int(row.method), 40).proportion_ci()
        assert (row.ci_low, row.ci_high) == pytest.approx(exact, abs=0.005)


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
    found = one_sided(
        split, try_methods(split, ["nwp"], Settings(limits=Limits(**limits)), 0), Words()
    )
    assert re.search(sentence, found) if sentence else found is None


def test_each_rate_is_judged_by_its_own_count(split_of):
    book = pd.concat([BOOK, BOOK.head(150).assign(group="sound", risk=0.5, paid=1)])
    split = split_of(book)
    tally, found = try_methods(split, ["nwp"], SETTINGS, 0).tally, judged(split, ["nwp"])
    among = {rate: each.tolist() for rate, each in tally.compared(*tally.attributes, 20).items()}
    assert among == {"selection_rate": [True] * 3, "fpr": [True, True, False], "fnr": [True] * 3}
    repaid = book[split.test].query("paid == 1")
    refused = (repaid["risk"] >= 0.2).groupby(repaid["group"]).mean()
    assert found.summary["error_gap"].iloc[0] == pytest.approx(1 - refused.min())


def test_the_summary_has_paired_changes_and_marks_the_studys_method(split_of):
    book = BOOK.assign(income=BOOK["income"] * np.where(BOOK["group"] == "b", 0.6, 1))
    split = split_of(book, values=loans(0.2, 0.5, 0.3, 0.3))
    settings = Settings(limits=Limits(grant_rate=0.3, impact_ratio=0.85))
    trial = try_methods(split, ["nwp_blind", "most_profit", "nwp_optimal"], settings, 0)
    found = judged(split, list(trial.rules)[1:], settings)
    table, rows = found.summary, book[split.test]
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
    assert table["uses_group"].tolist() == [False] * 3 + [True]
    assert table["within_limits"].tolist() == (table["impact_ratio"] >= 0.85).tolist()
    assert table["breaks"].tolist() == ["impact_ratio"] * 3 + [""]
    assert table["best"].idxmax() == "nwp_optimal"
    rival = found.rivals.query("method == 'most_profit' and metric == 'profit_per_case'")
    assert rival["change"].item() == pytest.approx(table["profit_change"].diff(-1)["most_profit"])


def test_the_sweep_of_values_says_where_the_verdict_turns(split_of):
    """A laxer rule gains if a default does little harm, and loses if it does much."""
    split = split_of(values=loans(0.4, 0.5, 0.2, 0.1))
    trials = [try_methods(split, ["most_profit"], SETTINGS, 0)]
    [table], rows = values_tables(splits_of(split, resamples=400), trials), BOOK[split.test]
    moved = 1.0 * trials[0].granted["most_profit"] - trials[0].granted["baseline"]
    errors = {}
    for row in table.query("method == 'most_profit'").itertuples():
        terms = {"gain": 0.2, "harm": 0.1, row.term: row.value}
        share = (
            np.where(rows["paid"], terms["gain"], -terms["harm"]) * rows["amount"] / rows["income"]
        )
        gained = moved * np.log1p(share)
        assert row.change == pytest.approx(gained.mean())
        errors[row.term, row.value] = gained.mean() / gained.sem()
    gain, harm = spans([table], judged(split, ["most_profit"], resamples=400))
    assert (gain.low, gain.high, gain.beyond) == (0.05, 1, {0.02: "trade-off"})
    assert (harm.low, harm.high, harm.beyond) == (0.02, 0.3, {0.5: "trade-off"})
    for (term, value), error in errors.items():
        if abs(error + 2) > 0.5:  # nearer the line, the bootstrap's own noise decides
            assert (value in {"gain": gain, "harm": harm}[term].worse) == (error < -2)
    assert 1 in harm.worse


def test_the_audit_names_each_rate_for_what_it_is():
    table = study_of().audit.set_index("group")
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
        split, try_methods(split, ["nwp"], SETTINGS, 0), Dynamics(50, epochs=1, replicates=2), 0
    )
    assert set(table.query("metric == 'income_ratio'")["group"]) == {"b over Everyone (group)"}


@pytest.mark.parametrize("rate", [0.2, 0.45, 0.55, 0.6, 0.65, 0.7])
@pytest.mark.parametrize("method", ["calibrated_eq_odds", "eq_odds"])
def test_under_a_capacity_the_baseline_decides_a_group_that_is_left_out(split_of, method, rate):
    """Whether the capacity binds the method, the baseline, both or neither."""
    odd = BOOK.head(600).assign(group="always paid", paid=1)
    split, settings = split_of(pd.concat([BOOK, odd])), Settings(limits=Limits(grant_rate=rate))
    batch = split.training.applicants
    chance, baseline = (split.rule(name, settings).chance(batch) for name in (method, "baseline"))
    rest = batch.group == split.training.groups.index("always paid")
    assert chance[rest].tolist() == baseline[rest].tolist()
    assert chance.mean() <= rate + 1e-6


def answered(split, methods, **limits):
    return judged(split, methods, Settings(limits=Limits(**limits)), 50).summary


@pytest.mark.parametrize("methods", [["eq_odds"], ["nwp_optimal"], ["most_profit"]])
def test_a_share_of_profit_is_of_the_most_that_any_rule_earns_whatever_is_compared(
    split_of, methods
):
    split = split_of(values=loans(0.4, 0.5, 0.2, 0.1))
    rows, best = BOOK[split.test], split.rule("most_profit", SETTINGS).chance(split.testing)
    earned = np.where(rows["paid"], 0.4, -0.5) * rows["amount"]
    kept = earned @ (rows["risk"] < 0.2) / (earned @ best)
    assert kept < 0.9
    for share, missed in ((kept - 0.02, ""), (kept + 0.02, "profit_share")):
        row = answered(split, methods, profit_share=share).loc["baseline"]
        assert row["breaks"] + row["near"] == missed
    assert answered(split, ["most_profit"], profit_share=1)["within_limits"]["most_profit"]


def test_a_gap_that_is_not_measured_is_unchecked(split_of):
    limits = {"fnr_gap": 0.05, "impact_ratio": 0.8}
    few = BOOK.assign(group=np.where(BOOK.index < 40, "b", "a"))
    table = answered(split_of(few), ["nwp_optimal"], **limits)
    assert table["unchecked"].tolist() == ["impact_ratio fnr_gap"] * 2
    assert table["breaks"].tolist() == ["", ""]
    assert table["within_limits"].tolist() == [False, False]
