"""Safest first: the cut-offs against brute force, and what a lender must be able to rely on."""

from functools import reduce

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from book import BOOK, study_of
from nashfair import Limits, OptimalPostProcessor, Utilities, load_rule
from nashfair.errors import InputError
from nashfair.rules.limits import ConflictError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FAIR = {"safest_first": None, "grant_rate": 0.3, "impact_ratio": 0.8}
PARTS = {
    "score": {
        "parts": ["x", "y"],
        "higher_is": "better",
        "column": None,
        "kind": None,
        "cutoff": None,
    }
}


def problem(rng, sizes, levels=None):
    group = np.repeat(np.arange(len(sizes)), sizes)
    p = expit(rng.normal(1.6 - 0.5 * (group % 3), 1.1))
    p = p if levels is None else (np.ceil(p * levels) - 0.5) / levels
    share = rng.lognormal(-1.5, 0.7, len(p)).clip(max=2)
    refused = {"refused_good": 1, "refused_bad": 1}
    person = {"granted_good": 1 + 0.15 * share, "granted_bad": 1 - 0.3 * share}
    amount = rng.uniform(0.2, 1, len(p))
    lender = {"granted_good": 1 + 0.02 * amount, "granted_bad": 1 - 0.06 * amount}
    S, B = (
        p * np.log(each["granted_good"]) + (1 - p) * np.log(each["granted_bad"])
        for each in (person, lender)
    )
    given = {"utilities": Utilities(person | refused, lender | refused), "amount": amount}
    return group, p, S, B, given


def brute_force(group, p, S, B, amount, limits):
    """The most welfare of any combination of cut-offs, and of any one cut-off for all."""
    passes, n = (S >= 0) & (p >= 0.5), len(p)
    terms = np.array([np.ones(n), S, B, amount, 1 - p]) * passes

    def best(ladders, shaped):
        each = [shaped(k, ladder) for k, ladder in enumerate(ladders)]
        count, s, b, lent, bad = (sum(sums[term] for sums in each) / n for term in range(5))
        rates = [sums[0] / (group == k).sum() for k, sums in enumerate(each)]
        allowed = (count <= limits.get("grant_rate", 1)) & (
            lent <= limits.get("amount_per_case", 9)
        )
        allowed = allowed & (bad <= limits.get("bad_grant_share", 1) * count + 1e-12)
        fair = (
            reduce(np.minimum, rates) >= limits["impact_ratio"] * reduce(np.maximum, rates) - 1e-12
        )
        return (s + b) / 2, allowed, fair

    groups = range(group.max() + 1)
    cuts = [np.r_[2, np.unique(p[group == k])] for k in groups]
    own = [terms @ ((p >= cut[:, None]) & (group == k)).T for k, cut in enumerate(cuts)]
    value, allowed, fair = best(
        own, lambda k, x: x.reshape(5, *[-1 if j == k else 1 for j in groups])
    )
    every = np.r_[2, np.unique(p)]
    common = [terms @ ((p >= every[:, None]) & (group == k)).T for k in groups]
    one, within, one_fair = best(common, lambda _, x: x)
    place = np.where(within, one, -np.inf).argmax()
    return value[allowed & fair].max(), one[place] if one_fair[place] else None


@pytest.mark.parametrize("seed", range(40))
def test_no_combination_of_cutoffs_is_better(seed):
    rng = np.random.default_rng(seed)
    sizes = [(300, 150), (70, 50, 40), (25, 25, 20, 20), (600, 400)][seed % 4]
    group, p, S, B, given = problem(rng, sizes, 12 if seed % 5 == 0 else None)
    others = {"grant_rate": 0.35, "amount_per_case": 0.2, "bad_grant_share": 0.1}
    limits = {key: value for key, value in others.items() if rng.random() < 0.5}
    limits["impact_ratio"] = rng.choice([0.8, 0.9, 0.97])
    fit = OptimalPostProcessor(limits=Limits(safest_first=True, confidence=None, **limits))
    fit.fit(p, sensitive_features=group, **given)
    granted = fit.predict_proba(p, sensitive_features=group, **given)[:, 1]

    best, common = brute_force(group, p, S, B, given["amount"], limits)
    value = np.mean(granted * (S + B) / 2)
    assert value == pytest.approx(fit.value_)
    assert value == pytest.approx(best if common is None else common, rel=0.001)
    assert fit.rule_.uses_group == (common is None) or not granted.any()
    rates = np.bincount(group, granted) / np.bincount(group)
    assert rates.min() >= limits["impact_ratio"] * rates.max() - 1e-9
    assert granted.mean() <= limits.get("grant_rate", 1)
    assert set(granted) <= {0, 1}
    for k in range(len(sizes)):
        refused = (group == k) & (S >= 0) & (granted == 0)
        assert p[refused].max(initial=0) < p[(group == k) & (granted == 1)].min(initial=1)


@pytest.mark.parametrize("compare", ["intersections", "each"])
def test_many_groups_get_cutoffs_that_keep_the_limits_and_fill_the_budget(compare):
    group, p, _, _, given = problem(np.random.default_rng(0), [150] * 40)
    columns = pd.DataFrame({"a": group % 5, "b": group // 5})
    limits = Limits(safest_first=True, grant_rate=0.3, impact_ratio=0.9, confidence=None)
    fit = OptimalPostProcessor(limits=limits, compare=compare)
    granted = fit.fit(p, sensitive_features=columns, **given).predict(
        p, sensitive_features=columns, **given
    )
    for each in [group] if compare == "intersections" else [columns["a"], columns["b"]]:
        rates = pd.Series(granted).groupby(each).mean()
        assert rates.min() >= 0.9 * rates.max() - 1e-9
    assert 0.29 < granted.mean() <= 0.3
    assert fit.value_ > 0.97 * fit.bound_


@pytest.mark.slow
def test_four_fifths_holds_in_the_population_as_often_as_is_claimed():
    rng, holds = np.random.default_rng(0), []
    group, p, _, _, given = problem(rng, (20_000, 10_000))
    fit = OptimalPostProcessor(limits=Limits(safest_first=True, grant_rate=0.3, impact_ratio=0.8))
    for _ in range(100):
        rows = rng.integers(len(p), size=3000)
        fit.fit(p[rows], sensitive_features=group[rows], utilities=given["utilities"][rows])
        rates = np.bincount(group, fit.predict(p, sensitive_features=group, **given)) / [2, 1]
        holds.append(rates.min() >= 0.8 * rates.max())
    assert np.mean(holds) >= 0.9


@pytest.fixture(scope="module")
def book():
    rng = np.random.default_rng(0)
    odds = np.log(1 / BOOK["risk"] - 1)
    y = rng.normal(size=len(BOOK)) / 2 + 0.4 * (BOOK["group"] == "a")
    return BOOK.assign(x=odds - y, y=y, years=rng.integers(0, 10, len(BOOK)))


@pytest.mark.parametrize("method", ["nwp_optimal", "reweighted", "most_profit"])
def test_by_default_no_one_is_refused_on_their_score_while_a_riskier_one_is_approved(
    book, method, tmp_path
):
    study = study_of(book, limits=FAIR, method=method, **PARTS)
    study.rule.save(tmp_path / "rule.json")
    decided = load_rule(tmp_path / "rule.json").decide(book)
    assert decided["decision"].mean() == pytest.approx(0.3, abs=0.002)
    assert (decided["grant_chance"] == decided["decision"]).all()
    order = decided.get("reweighted_probability", decided["probability"])
    for _, rows in decided.assign(p=order).groupby(
        "group" if method == "nwp_optimal" else "method"
    ):
        on_score = rows["reason"].str.contains("below the cut-off")
        assert rows["p"][on_score].max() < rows["p"][rows["decision"] == 1].min()
    assert decided["decision"][book["risk"] < book["risk"].quantile(0.05)].mean() > 0.95


def test_a_loan_that_the_borrower_is_expected_to_lose_by_is_refused_but_not_by_most_profit():
    terms = {"lending": {"interest": 1, "gain": 0.02}}
    for method, refuses in (("nwp_optimal", True), ("most_profit", False)):
        study = study_of(limits={"safest_first": True}, utilities=terms, method=method)
        decided = study.rule.decide(BOOK)
        assert (decided["subject_gain"][decided["decision"] == 1] >= 0).all() == refuses
        assert decided["probability"][decided["decision"] == 1].min() >= 0.5


def test_small_and_unknown_groups_get_the_cutoff_of_the_fit_with_no_limit_on_groups():
    book = BOOK.copy()
    book.loc[:9, "group"], book.loc[10:99, "group"] = "few", ""
    fair, plain = (
        study_of(book, limits=FAIR | {"impact_ratio": ratio}).rule for ratio in (0.9, None)
    )
    for group, same in (("few", True), ("", True), ("a", False)):
        decided = (rule.decide(BOOK.assign(group=group))["decision"] for rule in (fair, plain))
        assert np.array_equal(*decided) == same
    assert not study_of(limits=FAIR | {"impact_ratio": 0.2}).summary["uses_group"].iloc[-1]


@pytest.mark.parametrize("kind", ["probability", "margin", "rank"])
def test_the_required_score_is_just_enough(kind):
    study = study_of(limits=FAIR, score={"kind": kind})
    decided = study.rule.decide(BOOK[:300])
    for change, decision in ((0, 1), (0.003, 0)):
        again = study.rule.decide(BOOK[:300].assign(risk=decided["required_score"] + change))
        assert (again["decision"] == decision).all()


def test_a_conflict_that_only_cutoffs_have_names_safest_first():
    limits = FAIR | {"no_group_worse_off": True, "impact_ratio": 0.6}
    with pytest.raises(ConflictError, match="`safest_first: true`"):
        _ = study_of(limits=limits).summary
    assert len(study_of(limits=limits | {"safest_first": False}).summary)


REQUIRE = {"Loan too large": "amount <= 0.8 * income", "Too new": "years >= 2"}


@pytest.mark.parametrize("safest_first", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_every_method_keeps_the_requirements_and_the_highest_risk(book, safest_first):
    book = book.assign(income=book["income"].mask(book.index < 10))
    limits = {
        "safest_first": safest_first,
        "max_risk": 0.15,
        "grant_rate": 0.2,
        "impact_ratio": 0.8,
    }
    methods = ["nwp", "nwp_balanced", "calibrated_eq_odds", "eq_odds", "reweighted", "most_profit"]
    study = study_of(book, require=REQUIRE, limits=limits, methods=methods, **PARTS)
    passes = (book["amount"] <= 0.8 * book["income"]) & (book["years"] >= 2)
    assert study.metrics.query("group == 'all'")["n"].eq(1200).all()
    for method in ["baseline", "nwp_optimal", *methods]:
        decided = study.vary(method=method, methods=["nwp"]).rule.decide(book)
        approved = decided[decided["decision"] == 1]
        assert passes[approved.index].all()
        assert approved["probability"].min() >= 0.85
        assert 0.15 < decided["grant_chance"].mean() < 0.202
        assert decided["reason"][~passes].str.contains("requirement").all()


def test_an_approval_against_a_requirement_is_an_override(book):
    rule = study_of(book, require=REQUIRE, limits=FAIR).rule
    log = rule.decide(book)
    log.loc[log.index[(log["years"] < 2) & (log["risk"] < 0.02)][:20], "decision"] = 1
    overrides = rule.monitor(log).query("check == 'overrides'")
    assert overrides["estimate"].iloc[0] == pytest.approx(20 / len(book))


def test_a_requirement_on_a_groups_column_makes_the_rule_one_that_uses_the_group(book):
    study = study_of(
        book, require={"Wrong group": "group == 'a' or years > 1"}, method="reweighted", **PARTS
    )
    assert study.summary["uses_group"].all()


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("years > 100", "No row of .* meets `require.Mine`"),
        ("yeers > 1", "In `require.Mine`: .* no column 'yeers'. Did you mean 'years'"),
        ("1 < 2", "In `require.Mine`: it names no column"),
        ("paid == 1", "In `require.Mine`: 'paid' is not known when a case is decided"),
        ("group == 'a'", "`impact_ratio: 0.8`, since no case of 'b' passes `require.Mine`"),
    ],
)
def test_a_faulty_requirement_is_named(book, condition, message):
    with pytest.raises(InputError, match=message):
        _ = study_of(book, require=REQUIRE | {"Mine": condition}, limits=FAIR).summary
