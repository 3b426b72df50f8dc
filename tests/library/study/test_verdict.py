"""One rule and one verdict, and results that neither mislead nor expose anyone."""

import html
import re

import numpy as np
import pandas as pd
import pytest

from book import BOOK, intervals_of, study_of
from nashfair.errors import InputError
from nashfair.measures.sums import OF_DECISIONS
from nashfair.messages import texts
from nashfair.study import steps

PAST, LATER = BOOK.head(2500), BOOK.tail(1500)


def own_row(study):
    [row] = study.summary.query("best").itertuples()
    return row


def opening(study):
    page = html.unescape(study._repr_html_())
    return " ".join(re.sub("<.*?>", "", page[page.index("<main>") : page.index("<table")]).split())


def lending(interest, loss, gain, harm):
    return {"lending": {"interest": interest, "loss": loss, "gain": gain, "harm": harm}}


def test_by_default_the_rule_that_is_judged_decides_and_keeps_the_group_limit():
    study = study_of(limits={"grant_rate": 0.3, "impact_ratio": 0.9}, apply_to=BOOK)
    assert own_row(study).method == study.rule.method == "nwp_optimal"
    assert study.summary["verdict"].notna().tolist() == study.summary["best"].tolist()
    rates = study.decisions.groupby("group")["decision"].mean()
    assert rates.min() / rates.max() >= 0.895


def test_with_a_later_file_the_rule_is_exactly_the_one_that_was_tested():
    riskier = LATER.assign(risk=(LATER["risk"] + 0.04).clip(0, 1))
    study = study_of(PAST, test=riskier, limits={"grant_rate": 0.3})
    granted = study.rule.decide(riskier)["decision"].mean()
    assert granted == pytest.approx(own_row(study).selection_rate, abs=1 / len(riskier))
    assert granted < 0.25


def test_a_later_file_may_lack_a_group():
    study = study_of(PAST, test=LATER[LATER["group"] == "a"])
    assert study.metrics.groupby("group")["n"].max()["b"] == 0


def test_our_own_method_faces_the_same_test_of_a_limit():
    shifted = LATER.assign(risk=(LATER["risk"] + 0.08 * (LATER["group"] == "b")).clip(0, 1))
    study = study_of(PAST, test=shifted, limits={"grant_rate": 0.3, "impact_ratio": 0.8})
    row = own_row(study)
    assert row.impact_ratio_high < 0.8
    assert (row.within_limits, row.breaks, row.verdict) == (False, "impact_ratio", "misses limits")
    assert study.limits["status"].tolist() == ["met", "broken"]
    assert re.search(r"Do not adopt .* breaks your four-fifths limit", opening(study))


def test_a_narrow_miss_is_allowed_of_a_budget_and_not_of_a_group_limit():
    study = study_of(PAST, test=LATER, method="baseline")
    row = own_row(study)
    ratio = own_row(study.vary(limits={"impact_ratio": row.impact_ratio + 0.01}))
    assert (ratio.near, ratio.breaks, ratio.verdict) == ("impact_ratio", "", "misses limits")

    rate = (PAST["risk"] < 0.2).mean()
    safer = LATER.assign(risk=LATER["risk"] * 0.2 / LATER["risk"].quantile(rate + 0.01))
    budget = own_row(study.vary(test=safer, limits={"grant_rate": rate}))
    assert (budget.near, budget.within_limits) == ("grant_rate", True)
    assert budget.verdict == "no clear gain"


@pytest.mark.parametrize(
    ("keys", "verdict", "words"),
    [
        ({"utilities": lending(0.4, 0.5, 0.3, 0.1)}, "adopt", "Adopt"),
        ({}, "no clear gain", "brings no clear gain"),
        (
            {"utilities": lending(0.05, 0.5, 0.5, 0.1), "limits": {"profit_share": 0.99}},
            "trade-off",
            "borrowers gain .* less.* comes from your limit on the share that the lender keeps",
        ),
        (
            {"utilities": lending(0.05, 0.5, 0.5, 0.1), "optimal": {"institution_weight": 0.1}},
            "trade-off",
            "but profit goes from .* comes from the weight that the study gives to the lender",
        ),
    ],
)
def test_the_verdict_follows_the_two_parties_and_a_loss_gets_its_cause(keys, verdict, words):
    study = study_of(**keys)
    row = own_row(study)
    lows = row.welfare_change_low, row.profit_change_low
    highs = row.welfare_change_high, row.profit_change_high
    by_hand = "trade-off" if min(highs) < 0 else "adopt" if max(lows) > 0 else "no clear gain"
    assert row.verdict == by_hand == verdict
    assert re.search(words, opening(study))


@pytest.mark.parametrize(
    ("features", "uses"), [(["risk"], False), (["risk", "group"], True), (["risk", "is_a"], True)]
)
def test_a_group_among_the_features_is_used_by_every_method(features, uses):
    keys = {"score": None, "features": features, "model": "logistic", "methods": ["nwp_blind"]}
    study = study_of(PAST, columns={"is_a": 'group == "a"'}, **keys)
    assert study.summary["uses_group"].tolist() == [uses] * 3


def test_known_outcomes_count_and_only_a_missing_one_is_expected():
    """The score is far too gloomy, so its own expectations would turn the sign of the profit."""
    gloomy = BOOK.assign(risk=BOOK["risk"] ** 0.4, paid=BOOK["paid"].astype(float))
    past, later = gloomy.head(2500), gloomy.tail(1500)
    keys = {"method": "baseline", "score": {"cutoff": 0.45}}
    granted = later[later["risk"] < 0.45]
    earned = (np.where(granted["paid"], 0.1, -0.5) * granted["amount"]).sum() / len(later)

    def profits(blank):
        study = study_of(past, test=later.assign(paid=later["paid"].mask(blank)), **keys)
        return study, study.metrics.iloc[0]

    _, one = profits(later.index == granted.index[0])
    assert one["profit_per_case"] == pytest.approx(earned, abs=0.03)
    assert one["expected_profit_per_case"] < -earned < 0
    study, half = profits(later.index % 2 == 0)
    assert half["profit_per_case"] == pytest.approx(earned, abs=0.2)
    pending = (granted.index % 2 == 0).sum()
    said = f"for {pending} rows of 4,000 that today would approve"
    assert said in " ".join(texts(study.messages, "warning"))


def test_the_audit_judges_a_group_by_its_rows_in_the_table():
    audit = study_of(PAST, test=LATER.head(50)).audit.set_index("group")
    rates = (BOOK.head(2550)["risk"] < 0.2).groupby(BOOK["group"]).mean()
    assert audit["impact_ratio"]["all"] == pytest.approx(rates["b"] / rates["a"])
    assert audit["selection_rate_low"].notna().all()


def test_exactly_four_fifths_is_not_under_it(tmp_path):
    granted = np.r_[np.arange(200) < 120, np.arange(200) < 150]
    table = BOOK.head(400).assign(
        group=np.repeat(["a", "b"], 200), risk=np.where(granted, 0.1, 0.4)
    )
    later = table.assign(amount=table["amount"] / 2)
    study = study_of(table, test=later, method="baseline", limits={"impact_ratio": 0.8})
    assert study.audit["impact_ratio"][0] == own_row(study).impact_ratio == 0.8
    assert study.limits["status"].tolist() == ["met"]
    study.report(tmp_path / "report.html")
    assert "under 80%" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("keys", [{}, {"person": "who"}])
def test_a_group_of_under_five_people_shows_no_money_or_outcome(keys):
    rare = BOOK.head(40 if keys else 4).assign(group="rare", income=777.77, risk=0.01)
    table = pd.concat([PAST.assign(who=PAST.index), rare.assign(who=-1 - rare.index % 4)])
    study = study_of(table, splits=2, test_share=0.5, small_group=0, **keys)
    metrics = study.metrics.query("group == 'rare'").dropna(axis="columns", how="all")
    assert set(metrics) == {"split", "method", "group", "attribute", *OF_DECISIONS}
    intervals = study.intervals.query("group == 'rare'").dropna(subset="estimate")
    assert {"selection_rate"} <= set(intervals["metric"]) <= set(OF_DECISIONS)
    audit = study.audit.query("group == 'rare'").dropna(axis="columns")
    assert not [name for name in audit if "good" in name or "bad" in name]
    assert not study.simulation["group"].str.contains("rare").any()


def repeated(people, rng):
    """Each person has five rows that agree, and is granted with a chance of 0.4."""
    table = pd.DataFrame(
        {"who": range(people), "group": "a", "income": rng.uniform(20, 90, people)}
    )
    table = table.assign(amount=rng.uniform(1, 9, people), risk=rng.uniform(0, 0.5, people))
    return table.assign(paid=1 * (rng.random(people) > table["risk"])).loc[
        np.repeat(range(people), 5)
    ]


@pytest.mark.parametrize(("keys", "least", "most"), [({"person": "who"}, 0.9, 1), ({}, 0.5, 0.8)])
def test_intervals_cover_the_truth_if_a_persons_rows_are_resampled_together(keys, least, most):
    """Each of 100 groups is a table of its own."""
    table = repeated(6000, np.random.default_rng(0))
    study = study_of(table.assign(group=table["who"] % 100), test_share=0.9, **keys)
    split = steps.splits(study._work).first
    found = intervals_of(split, {"baseline": split.testing.epsilon >= 0}, 200)
    found = found.query("metric == 'selection_rate' and group != 'all'")
    assert least <= ((found["ci_low"] <= 0.4) & (found["ci_high"] >= 0.4)).mean() <= most


def test_a_persons_rows_stay_together_in_splits_and_folds_and_without_the_key_are_warned_of():
    table = repeated(300, rng := np.random.default_rng(1))
    noise = {f"x{k}": rng.normal(size=300)[table["who"]] for k in range(6)}
    table = table.assign(paid=table["who"] % 2, **noise)
    keys = {
        "score": None,
        "features": list(noise),
        "model": "svm",
        "svm": {"kernel": "rbf", "gamma": 5},
    }
    alone, together = study_of(table, **keys), study_of(table, person="who", **keys)
    for study, accuracy in ((alone, 1), (together, 0.5)):
        split = steps.splits(study._work).first
        right = (split.batch.epsilon >= 0) == split.cases.good
        assert [right[split.test].mean(), right[split.train].mean()] == pytest.approx(
            [accuracy] * 2, abs=0.12
        )
        warned = any("`person`" in text for text in texts(study.messages, "warning"))
        assert warned == (study is alone)


def test_a_column_of_a_few_values_is_no_person():
    with pytest.raises(InputError, match="`person`: The column 'group' has only 2 values"):
        study_of(person="group")


def test_rows_that_agree_by_chance_get_no_warning():
    coarse = BOOK.assign(risk=BOOK["risk"].round(1), amount=10, income=50)
    assert not any("`person`" in text for _, text in study_of(coarse).messages)


def test_a_batch_size_with_no_limit_that_it_applies_to_is_warned_of():
    study = study_of(limits={"grant_rate": 0.3, "cases": 500})
    assert "`limits.cases` has no effect" in " ".join(texts(study.messages, "warning"))
