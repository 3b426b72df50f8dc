"""`reweighted`, which keeps the group limits and never reads the group, and the scores it takes."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

from book import KEYS
from nashfair import Limits, Study, load_rule
from nashfair.errors import InputError
from nashfair.rules.batch import Batch, Inputs, Training
from nashfair.rules.methods import fit_rule
from nashfair.rules.optimal.pools import Pools
from nashfair.rules.reweighted.smoothing import Smoothed, Softness
from nashfair.rules.settings import Settings
from nashfair.study import steps
from nashfair.welfare.lending import Lending

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of new cases that were altered
FOUR_FIFTHS = {"grant_rate": 0.3, "impact_ratio": 0.8}
TERMS = Lending(*map(np.array, (0.1, 0.5, 0.1, 0.3)))
PARTS = ["tenure", "history", "savings"]


def book(rows, seed=0):
    """Each part is a term of the true log odds. The young have less `tenure`."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 60, rows)
    young = age < 32
    table = pd.DataFrame(rng.normal(0.5, 0.7, (rows, 3)), columns=PARTS)
    table["tenure"] -= 1.0 * young
    table["history"] -= 0.05 * young
    return table.assign(
        paid=1 * (rng.random(rows) < expit(table.sum(axis=1) + 0.5)),
        age=age,
        young=1 * young,
        income=5000,
        amount=rng.choice([500, 1000, 2000], rows),
    )


PAST, EVERYONE = book(3000), book(40_000, 1)
NEW = EVERYONE[:600].drop(columns=["paid", "young"])


def batch_of(table):
    points = table[PARTS].to_numpy()
    odds, amount = points.sum(axis=1) + 0.5, table["amount"].to_numpy(float)
    stakes = TERMS.stakes(amount, table["income"].to_numpy(float), np.array(1e7), 2000)
    return Batch(expit(odds), np.tanh(odds), odds, table["young"].to_numpy(), stakes, points=points)


def training_of(table=PAST):
    rows = batch_of(table), np.ones(len(table), dtype=bool), table["paid"].to_numpy(bool)
    return Training(*rows, ["older", "young"], 0.5, inputs=Inputs(tuple(PARTS)))


def fit(table=PAST, method="reweighted", **limits):
    return fit_rule(method, training_of(table), Settings(limits=Limits(**limits)))


def by_group(values, table=PAST):
    return np.bincount(table["young"], values) / np.bincount(table["young"])


def ratio(granted, table=PAST):
    return by_group(granted, table).min() / by_group(granted, table).max()


def study_of(table=PAST, **changes):
    keys = {key: value for key, value in KEYS.items() if key != "score"} | {
        "columns": {"band": '"young" if age < 32 else "older"'},
        "groups": ["band"],
        "limits": FOUR_FIFTHS,
        "method": "reweighted",
        "methods": ["nwp_optimal"],
    }
    if "score" not in changes:
        keys |= {"features": PARTS, "model": "logistic"}
    return Study(table, **keys | changes)


def test_it_turns_down_the_input_that_drives_the_disparity_as_far_as_a_grid_search_does():
    batch = batch_of(PAST.assign(amount=1000))
    rule = fit(PAST.assign(amount=1000), **FOUR_FIFTHS, confidence=None)
    granted, best = rule.chance(batch), 0
    for weights in np.ndindex(41, 11):
        merit = batch.points @ [weights[0] / 40, 1 - weights[1] / 20, 1]
        if ratio(top := merit > np.quantile(merit, 0.7)) >= 0.8:
            best = max(best, batch.probability[top].mean())
    assert ratio(granted) >= 0.8
    assert granted.mean() == pytest.approx(0.3, abs=1 / 3000 + 1e-9)
    assert granted @ batch.probability / granted.sum() > best - 0.002
    assert rule.weights["tenure"] < 0.3 < 0.8 < rule.weights["savings"] <= 1


@pytest.mark.slow
def test_the_limit_holds_in_the_population_as_often_as_is_claimed():
    rng, everyone, found = np.random.default_rng(0), batch_of(EVERYONE), []
    for _ in range(60):
        rule = fit(EVERYONE.sample(2500, replace=True, random_state=rng), **FOUR_FIFTHS)
        found.append((ratio(rule.chance(everyone), EVERYONE) >= 0.8, rule.assurance.chance))
    held, claimed = np.mean(found, axis=0)
    assert held >= 0.9
    assert claimed == pytest.approx(held, abs=0.05)


@pytest.mark.parametrize("capacity", [{}, {"grant_rate": 0.3}, {"amount_per_case": 300}])
def test_if_the_score_meets_the_limits_it_is_the_best_rule_with_no_group_limit(capacity):
    rule, best = fit(**capacity, impact_ratio=0.1), fit(method="nwp_optimal", **capacity)
    assert set(rule.weights.values()) == {1}
    assert np.abs(rule.chance(batch_of(PAST)) - best.chance(batch_of(PAST))).sum() <= 1


@pytest.mark.parametrize(
    "limits",
    [
        {"amount_per_case": 300, "impact_ratio": 0.8},
        {"amount_per_case": 450, "grant_rate": 0.3, "impact_ratio": 0.8},
        {"bad_grant_share": 0.07, "impact_ratio": 0.7},
        {"grant_rate": 0.5, "fpr_gap": 0.12},
        {"grant_rate": 0.5, "fnr_gap": 0.12},
    ],
    ids=str,
)
def test_it_keeps_each_limit_on_its_training_rows(limits):
    rule, batch, good = fit(**limits), batch_of(PAST), PAST["paid"].to_numpy()
    granted = rule.chance(batch)
    assert 0.1 < granted.mean() <= limits.get("grant_rate", 1)
    assert (granted * batch.amount).mean() <= limits.get("amount_per_case", np.inf)
    assert ratio(granted) >= limits.get("impact_ratio", 0)
    bad = granted @ (1 - batch.probability) / granted.sum()
    assert bad <= limits.get("bad_grant_share", 1) + 0.005  # p is recalibrated
    for key, among in ("fpr_gap", 1 - good), ("fnr_gap", good):
        assert np.ptp(by_group(granted * among) / by_group(among)) <= limits.get(key, 1)
    assert rule.missed is None


def test_it_keeps_its_share_of_the_most_profit_that_it_could_make():
    training, loose = training_of(), Settings(limits=Limits(impact_ratio=0.8))
    loose = replace(loose, objective=replace(loose.objective, institution_weight=0.05))
    tight = replace(loose, limits=Limits(impact_ratio=0.8, profit_share=0.99))
    selfish = replace(loose, objective=replace(loose.objective, institution_weight=1))
    rules = [fit_rule("reweighted", training, each) for each in (loose, tight, selfish)]
    totals = (Pools.of(training, loose).totals(rule.chance(training.applicants)) for rule in rules)
    free, kept, most = (each[:, 0].sum() for each in totals)
    assert free < 0.99 * most <= kept


def test_the_smoothed_totals_have_the_gradient_that_differences_give():
    limits = {"amount_per_case": 400, "grant_rate": 0.3, "impact_ratio": 0.8}
    training, rule = training_of(), fit(**limits, confidence=None)
    pools = Pools.of(training, Settings(limits=Limits(**limits)))
    smoothed = Smoothed(rule, training.applicants, pools, [np.arange(300)] * 2, Softness())
    x = np.array([0.4, 0.9, 0.7, 1.5, 0.6, 0.3, 0.2])
    expected = approx_fprime(x, lambda y: smoothed.totals(y).ravel(), 1e-7)
    assert smoothed.at(tuple(x))[1].reshape(10, 7) == pytest.approx(expected, rel=1e-3, abs=1e-5)


def test_where_every_input_carries_the_group_it_says_that_it_found_no_rule():
    table = PAST.assign(**dict.fromkeys(PARTS, PAST["savings"] - 3 * PAST["young"]))
    study = study_of(table, features=["tenure"])
    assert study.summary["verdict"].dropna().tolist() == ["misses limits"]
    [said] = [text for _, text in study.messages if text.startswith("No rule was found")]
    assert "keeps `impact_ratio: 0.8` without reading the group" in said
    assert "one may exist. The nearest approves" in said


@pytest.mark.parametrize("method", ["nwp_optimal", "reweighted"])
def test_copies_of_a_persons_row_add_no_certainty_to_a_limit(method):
    def aim(table, **keys):
        keys |= {"method": method, "limits": FOUR_FIFTHS | {"safest_first": False}}
        keys["score"] = {"parts": PARTS, "higher_is": "better"}  # no model, which copies would move
        rule = steps.fitted(study_of(table, **keys)._work)[0].rule
        return rule.assurance.aims["impact_ratio"]

    copies = pd.concat([PAST.assign(who=PAST.index)] * 3)
    once, by_person = aim(PAST), aim(copies, person="who")
    assert by_person == pytest.approx(once, abs=0.02)  # the search draws other folds
    assert aim(copies) < min(once, by_person) - 0.015


def test_if_the_screen_passes_too_few_of_a_group_fewer_are_approved():
    decided = study_of().rule.decide(EVERYONE)["decision"]
    assert ratio(decided, EVERYONE) >= 0.8
    assert 0.3 / 4 < decided.mean() < 0.25


def test_safest_first_turns_down_no_input_to_reach_larger_loans():
    table = PAST.assign(amount=(1000 * np.exp(-PAST["history"])).clip(upper=5000))
    rule = study_of(table, limits={"grant_rate": 0.3, "impact_ratio": 0.5}).rule.rule
    assert rule.weights["tenure"] < 0.7 < 0.9 < rule.weights["history"]


def test_a_chance_that_falls_short_says_whose_it_is():
    study = study_of(limits=FOUR_FIFTHS | {"cases": 100, "safest_first": False})
    said = " ".join(text for _, text in study.messages)
    for name, rule in (("reweighted", "the reweighted score"), ("nwp_optimal", "the best rule")):
        chance = steps.trial(study._work, 0).rules[name].assurance.chance
        assert f"with {rule} is only {chance:.0%}," in said


def coarse(table):
    """With so many equal cases that some meet a lot."""
    return table.assign(**{name: table[name].round() for name in PARTS})


@pytest.mark.parametrize(
    "score",
    [
        {"features": [*PARTS, "age", "band"], "reasons": {"age": "Age"}},
        {"model": "scorecard", "features": [*PARTS, "age"], "monotone": {"Savings": "increasing"}},
        {"score": {"parts": PARTS, "higher_is": "better"}},
    ],
    ids=["logistic", "scorecard", "parts"],
)
def test_changing_or_removing_the_group_changes_no_decision_and_no_reason(score, tmp_path):
    limits = {"grant_rate": 0.3, "impact_ratio": 0.6, "confidence": None, "safest_first": False}
    study, new = study_of(coarse(PAST[:1000]), limits=limits, **score), coarse(NEW)
    study.rule.save(tmp_path / "rule.json")
    stored = load_rule(tmp_path / "rule.json")
    expected = study.rule.decide(new).drop(columns=new.columns)
    assert (expected["grant_chance"] % 1 > 0).any()
    assert 0.2 < expected["decision"].mean() < 0.4
    assert expected["reason_1"][expected["decision"] == 0].notna().mean() > 0.95
    assert not json.loads((tmp_path / "rule.json").read_text())["uses_group"]
    for other in new.assign(age=77 - new["age"]), new.drop(columns="age"), new.assign(age="n/k"):
        pd.testing.assert_frame_equal(stored.decide(other).drop(columns=other.columns), expected)


@pytest.mark.parametrize("higher_is", ["better", "worse"])
def test_a_better_value_of_an_input_never_hurts(higher_is):
    sign = 1 if higher_is == "better" else -1
    table, new = (
        each.assign(**{name: sign * each[name] for name in PARTS}) for each in (PAST, NEW)
    )
    rule = study_of(table, score={"parts": PARTS, "higher_is": higher_is}).rule
    before = rule.decide(new)
    for name in PARTS:
        after = rule.decide(new.assign(**{name: new[name] + sign * 0.5}))
        assert (after[["merit", "grant_chance"]] >= before[["merit", "grant_chance"]]).all(
            axis=None
        )
    assert after["decision"].sum() > before["decision"].sum()


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"score": {"column": "tenure", "kind": "margin", "higher_is": "better"}}, "`score.parts`"),
        ({"standing": "age"}, "which the utilities use"),
        ({"features": ["age"]}, "Every input is made from a group's column"),
    ],
)
def test_where_it_cannot_be_fitted_it_is_left_out_with_the_reason(keys, reason):
    study = study_of(method="nwp_optimal", methods=["reweighted"], **keys)
    assert "reweighted" not in study.summary["method"].tolist()
    assert any("can't be fitted" in text and reason in text for _, text in study.messages)


def test_parts_are_the_score_that_they_add_up_to():
    table = PAST.assign(p=expit(PAST[PARTS].sum(axis=1)))
    keys = {"kind": "probability", "higher_is": "better", "cutoff": 0.8}
    whole, parts = (
        study_of(table, score=given | keys, method="nwp_optimal")
        for given in ({"column": "p"}, {"parts": PARTS})
    )
    pd.testing.assert_frame_equal(whole.audit, parts.audit)


@pytest.mark.parametrize(
    ("table", "score", "said"),
    [
        (PAST.assign(tenure="long"), {}, "`score.parts`.*'tenure'.*a column of numbers"),
        (PAST.assign(tenure=np.nan), {}, "`score.parts`.*the part is missing.*Write 0"),
        (PAST, {"parts": ["tenur"]}, "no column 'tenur'.*tenure"),
        (PAST, {"parts": ["tenure", "Tenure"]}, "`score.parts` names a column twice"),
        (PAST, {"column": "tenure"}, "`score`: Give either `column`, or the `parts`"),
        (PAST, {"kind": "rank"}, "`parts` add up to log odds.*`kind: margin`"),
        (PAST, {"cutoff": 600}, "`score.cutoff` is 600.*the parts"),
    ],
)
def test_parts_that_cannot_be_used_are_named_with_the_remedy(table, score, said):
    with pytest.raises(InputError, match=said):
        study_of(table[:200], score={"parts": PARTS, "higher_is": "better"} | score)


def test_monotone_needs_a_scorecard():
    with pytest.raises(InputError, match=r"`monotone`.*`model: scorecard`"):
        study_of(monotone={"savings": "increasing"})


@pytest.mark.slow
def test_a_scorecards_report_shows_its_tables_and_the_price_of_not_reading_the_group(tmp_path):
    table = PAST[:1500].assign(home=["own", "rent", "<b>boat"] * 500)
    study = study_of(table, model="scorecard", features=[*PARTS, "home", "age"])
    study.save(tmp_path)
    page, rows = (tmp_path / "report.html").read_text(), study.summary.set_index("method")
    assert "With the best rule that reads the group, the gain for borrowers is" in page
    assert "age <small>Made from a group&#39;s column, and not read" in page
    assert rows["welfare_change"]["reweighted"] < rows["welfare_change"]["nwp_optimal"]
    assert rows["uses_group"][["reweighted", "nwp_optimal"]].tolist() == [False, True]
    assert "reweighted" in study.simulation["policy"].tolist()
    steps = study.scorecard.query("input == 'savings'")
    assert steps["from"][1:].tolist() == steps["below"][:-1].tolist()
    assert steps["points"].iloc[0] < 0 < steps["points"].iloc[-1]

    NEW.assign(home="own").drop(columns="age").to_csv(tmp_path / "new.csv", index=False)
    script = (
        "import sys, nashfair as n; n.load_rule('rule.json').decide('new.csv'); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "pandas" in done.stdout.split(), done.stderr
    assert "sklearn" not in done.stdout.split()


def test_with_no_limit_it_is_the_best_rule_even_if_some_scores_are_extreme():
    table = book(3000)
    table.loc[:150, ["savings", "paid"]] = 60, 1
    score = {"parts": PARTS, "higher_is": "better"}
    keys = {"outcome": KEYS["outcome"], "utilities": KEYS["utilities"], "groups": ["young"]}
    study = Study(table, **keys, score=score, methods=["reweighted"], splits=1, resamples=100)
    rates = study.summary.set_index("method")["selection_rate"]
    assert rates["reweighted"] == pytest.approx(rates["nwp_optimal"], abs=0.01)
