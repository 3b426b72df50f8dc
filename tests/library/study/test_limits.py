"""Limits in a study: capacities, the impact ratio, levelling and prices."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import (
    demographic_parity_ratio,
)

from book import ALL, BOOK, SETTINGS, intervals_of, judged, loans, splits_of, study_of
from nashfair import Limits, load_rule
from nashfair.errors import InputError
from nashfair.report.words import Words
from nashfair.rules.settings import Objective, Settings
from nashfair.study.checks import levelling
from nashfair.study.limits import costs, limits_table
from nashfair.study.trials import metrics_table, try_methods

pytestmark = pytest.mark.filterwarnings("ignore:.*training rows")


@pytest.mark.parametrize(
    ("limits", "use"), [({"grant_rate": 0.3}, 1), ({"amount_per_case": 8}, BOOK["amount"])]
)
def test_a_capacity_holds_every_method_in_the_metrics_and_for_new_cases(
    split_of, tmp_path, limits, use
):
    split, [most] = split_of(test=np.zeros(len(BOOK), dtype=bool)), limits.values()
    settings = Settings(limits=Limits(**limits))
    for method in ["baseline", *ALL]:
        found = split.frozen(method, settings, 0).decide(split.cases.source.path)
        spare = most * len(BOOK) - (found["grant_chance"] * use).sum()
        assert -1e-6 * most * len(BOOK) < spare < np.max(use), method  # less than one grant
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
    table = intervals_of(split, trial.granted, 2000, 20)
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
        ((0.05, 0.5, 0.05, 0.3), "by levelling down: the share approved falls"),
        ((0.9, 0.3, 0.5, 0.1), "because nearly everyone is approved"),
        ((0.15, 0.5, 0.2, 0.3), None),
    ],
)
def test_parity_that_helps_no_one_is_flagged(split_of, terms, sentence):
    split = split_of(values=loans(*terms))
    flagged = dict(
        levelling(judged(split, ["nwp_optimal"], Settings(limits=Limits(impact_ratio=1))), Words())
    )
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
    settings = Settings(objective=Objective(0.2), limits=Limits(**limits))

    def priced(split):
        trials = [try_methods(split, ["nwp_optimal"], settings, 0)]
        judgement = judged(split, ["nwp_optimal"], settings)
        found = costs(splits_of(split), trials, "nwp_optimal", 1000)
        return limits_table(settings.limits, judgement, found).set_index("limit")

    table, rows = priced(split), BOOK[split.test]
    points = {key: replace(settings, limits=settings.limits.without(key)) for key in limits}
    points["all limits"] = settings
    points["most profit"] = replace(points["profit_share"], objective=Objective(1))
    granted = {
        name: split.rule("nwp_optimal", point).decide(split.testing, split.lots(0))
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
    assert not table["missed"].any()
    shifted = split_of(BOOK.assign(risk=BOOK["risk"].mask(split.test, 0.01)), test=split.test)
    assert priced(shifted).loc["grant_rate", ["missed", "status"]].tolist() == [True, "broken"]
    assert (table["on_test_rows_low"] <= table["on_test_rows"]).all()
    assert (table["on_test_rows"] <= table["on_test_rows_high"]).all()


def test_a_study_gives_the_chance_that_its_limits_hold_and_what_that_costs():
    sure = study_of(limits={"grant_rate": 0.3, "impact_ratio": 0.8})
    on_average = sure.vary(limits={"confidence": None})
    budget, ratio = (row for _, row in sure.limits.iterrows())
    assert np.isnan(budget["confidence"])
    assert on_average.limits["confidence"].isna().all()
    assert ratio["confidence"] == pytest.approx(0.95, abs=0.01)
    assert 0.8 < ratio["aimed_at"] < 0.95
    with_margin, without = (
        each.summary.set_index("method")["welfare_change"]["nwp_optimal"]
        for each in (sure, on_average)
    )
    assert 0 != ratio["margin_cost"] == pytest.approx(without - with_margin)


def test_a_study_names_the_group_that_puts_its_confidence_out_of_reach():
    book = BOOK.assign(group=BOOK["group"].mask(BOOK.index < 60, "few"))
    study = study_of(book, limits={"grant_rate": 0.3, "impact_ratio": 0.8})
    assert study.limits["least_certain"][1] == "few"
    assert any("The group 'few' holds it down" in message.text for message in study.messages)


def test_a_limit_on_defaults_holds_the_true_risk_of_the_grants():
    free = study_of(optimal={"institution_weight": 0})
    held = free.vary(limits={"bad_grant_share": 0.06})
    before, after = (
        np.average(BOOK["risk"], weights=each.rule.decide(BOOK)["decision"])
        for each in (free, held)
    )
    assert after == pytest.approx(0.06, abs=0.01)  # the fit sees outcomes, not the true risk
    assert before > 0.1


@pytest.mark.parametrize(
    ("given", "meant"), [({}, 0.95), ({"confidence": "0.9"}, 0.9), ({"confidence": "null"}, None)]
)
def test_only_null_turns_the_confidence_off(given, meant):
    study = study_of(limits={"impact_ratio": 0.8, **given}).vary(limits={"grant_rate": 0.3})
    assert study.rule.policy.rule.limits.confidence == meant


@pytest.mark.parametrize("compare", ["each", "both"])
def test_each_attribute_has_its_band_and_a_stored_rule_decides_a_new_intersection(
    compare, tmp_path
):
    rng = np.random.default_rng(0)
    book = BOOK.assign(region=np.where(BOOK["risk"] > rng.uniform(0, 1, len(BOOK)), "s", "n"))
    book.loc[book["risk"] > 0.5, "region"] = "not asked"
    lacked = (book["group"] == "b") & (book["region"] == "s")
    keys = {"groups": ["group", "region"], "compare": compare, "unknown": ["not asked"]}
    study = study_of(book[~lacked], limits={"grant_rate": 0.3, "impact_ratio": 0.8}, **keys)
    study.rule.save(tmp_path / "rule.json")
    with warnings.catch_warnings(action="ignore"):
        chance = load_rule(tmp_path / "rule.json").decide(book)["grant_chance"]
    by_group, by_region = (chance[~lacked].groupby(book[name]).mean() for name in keys["groups"])
    assert by_region.pop("not asked") < by_region.min() / 2
    assert all(0.8 < rates.min() / rates.max() < 1 for rates in (by_group, by_region))
    assert 0 < chance[lacked].mean() < 1
    assert set(chance[lacked]) == {0, 1}
