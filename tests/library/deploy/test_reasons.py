"""The reasons for a refusal, and the rows that are referred."""

import json

import numpy as np
import pandas as pd
import pytest

from book import KEYS, study_of
from helpers import slow
from nashfair import load_rule
from nashfair.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
REASONS = [f"reason_{k}" for k in (1, 2, 3, 4)]


def book(rows, seed):
    rng = np.random.default_rng(seed)
    group, years = rng.choice(["a", "b"], rows), rng.integers(0, 20, rows).astype(float)
    income, debt = rng.uniform(20, 90, rows).round(1), rng.uniform(0, 10, rows).round(2)
    home, product = rng.choice(["own", "rent"], rows), rng.choice(["car", "car", "card"], rows)
    debt += 2 * (group == "b")
    risk = 1 / (1 + np.exp(0.1 * years - 0.3 * debt + 0.02 * income + (home == "own") + 0.5))
    columns = {"id": range(rows), "group": group, "years": years, "income": income, "debt": debt}
    columns |= {"home": home, "product": product, "amount": rng.integers(5, 20, rows)}
    return pd.DataFrame(columns | {"risk": risk.round(4), "paid": 1 * (rng.random(rows) > risk)})


PAST, NEW = book(2000, 0), book(150, 1)
FEATURES = ["years", "debt", "income", "home"]
LIMITS = {"grant_rate": 0.4, "impact_ratio": 0.9}


def trained(income="yearly", **keys):
    lending = {"income": income, "interest": '0.2 if product == "car" else 0.15', "gain": 0.3}
    model = {"score": None, "features": FEATURES, "model": "logistic", "id": "id"}
    derived = {"columns": {"yearly": "2 * income"}, "utilities": {"lending": lending}}
    return study_of(PAST.assign(copy=PAST["income"]), **model | derived | {"limits": LIMITS} | keys)


def merit(rule, cases):
    return rule.rule.merit(rule.policy.batch(rule.reader.table_of(cases)))


@pytest.mark.parametrize(
    "method",
    ["nwp_optimal", "reweighted", *slow("nwp", "nwp_balanced", "most_profit", "baseline")],
)
def test_each_reason_equals_a_plain_recomputation_with_one_factor_replaced(method, tmp_path):
    trained(method=method).rule.save(tmp_path / "rule.json")
    rule, stored = (
        load_rule(tmp_path / "rule.json"),
        json.loads((tmp_path / "rule.json").read_text()),
    )
    # The same rule, but its stakes read a copy of the income, which can so be set apart.
    twin, past = trained("2 * copy", method=method).rule, PAST.assign(copy=PAST["income"])
    past = past.assign(merit=merit(twin, past))[twin.decide(past)["grant_chance"] > 0]
    near = past.nsmallest(int(np.ceil(len(past) / 10)), "merit", keep="all")
    medians = {name: stored["factors"][name]["value"] for name in ("income", "amount")}
    middle = near[list(medians)].quantile(0.5, interpolation="lower")
    assert medians == pytest.approx(middle.to_dict(), abs=0.5)  # they are rounded

    # The score is linear, so a mean of points is that of the values, and `years` can make up any.
    model, new = stored["scorer"]["model"], NEW.assign(copy=NEW["income"])
    per_year = model["weights"][0] / model["encoding"]["numbers"]["years"]["spread"]
    owning = (model["weights"][-2] - model["weights"][-1]) / per_year
    if kept := stored["rule"].get("weights"):
        owning *= kept["home"] / kept["years"]
    owned = (near["home"] == "own").mean() - (new["home"] == "own")
    cheapest = max("ab", key=lambda group: merit(twin, near.assign(group=group)).mean())
    changes = {
        "years": {"years": near["years"].mean()},
        "debt": {"debt": near["debt"].mean()},
        "income": {"income": near["income"].mean(), "copy": medians["income"]},
        "home": {"years": new["years"] + owning * owned},
        "amount": {"amount": medians["amount"]},
        "product": {"product": near["product"].mode()[0]},
        "group": {"group": cheapest},
    }
    rises = pd.DataFrame(
        {k: merit(twin, new.assign(**v)) - merit(twin, new) for k, v in changes.items()}
    )

    found = rule.decide(NEW)
    assert found.loc[found["decision"] == 1, REASONS].isna().all(axis=None)
    refused = found[found["grant_chance"] == 0]
    assert len(refused) > 50
    for row, given in refused[REASONS].iterrows():
        names = [reason.split(":")[0] for reason in given.dropna()]
        expected = rises.loc[row].nlargest(4).clip(lower=0).tolist()
        said = [*rises.loc[row, names], *[0] * (4 - len(names))]
        assert said == pytest.approx(expected, abs=rises.abs().max(axis=None) / 200)
    sentences = set(refused[REASONS].stack().dropna())
    assert sentences >= {"years: too low", "home"}
    assert ("debt: too high" in sentences) == (not kept or kept["debt"] > 0)
    assert not sentences & {"years: too high", "debt: too low"}


@pytest.mark.parametrize("model", ["scorecard", "parts"])
def test_under_a_cut_off_the_reasons_are_the_inputs_that_lose_the_most_points(model):
    past = PAST.assign(a=0.1 * PAST["years"], b=-0.3 * PAST["debt"], c=0.02 * PAST["income"])
    keys = {"score": None, "features": ["years", "debt", "income"], "model": "scorecard"}
    if model == "parts":
        parts = {"parts": ["a", "b", "c"], "kind": "margin", "higher_is": "better", "cutoff": 0}
        keys = {"score": parts | {"column": None}}
    rule = study_of(past, **keys, method="baseline", limits={"grant_rate": 0.4}).rule
    found, scorer = rule.decide(past), rule.scorer
    inputs = rule.reader.inputs(rule.reader.table_of(past))
    points = pd.DataFrame(scorer.points(inputs), columns=scorer.model.names)
    granted = found[found["grant_chance"] > 0]
    near = granted.nsmallest(int(np.ceil(len(granted) / 10)), "epsilon", keep="all").index
    lost = (points.loc[near].mean() - points)[found["grant_chance"] == 0]
    clear = lost[lost.apply(lambda row: np.diff(np.sort([0, *row])).min() > 0.01, axis=1)]
    assert len(clear) > 500
    for row, each in clear[:200].iterrows():
        said = [reason.split(":")[0] for reason in found.loc[row, REASONS].dropna()]
        assert said == each[each > 0].sort_values(ascending=False).index.tolist()


def test_without_safest_first_a_rich_applicant_is_told_the_true_reason_in_the_studys_words():
    words = {"Income": "Your income", "years": "Time in present job"}
    rich = NEW.head(1).assign(years=19, debt=0, home="own", income=400, amount=12, group="b")
    rule = trained(reasons=words, limits={"grant_rate": 0.1}).rule
    assert rule.decide(rich)["reason_1"].tolist() == ["Your income: too high"]
    poor = rich.assign(income=20, debt=6, years=12)
    found = trained(reasons=words, method="most_profit", limits={"grant_rate": 0.1}).rule
    assert "Your income: too low" in found.decide(poor)[REASONS].iloc[0].tolist()
    unknown = rule.decide(poor.assign(years=np.nan, debt=12))[REASONS].iloc[0].tolist()
    assert "Time in present job: not given" in unknown


SAFEST = {"safest_first": True, "confidence": None}
#: Income is an input, a part of another, the ground of the group and a column of the utilities.
TANGLED = {
    "columns": {"share": "amount / income + extra", "band": '"low" if income < 40 else "high"'},
    "groups": ["band"],
    "features": ["years", "debt", "income", "amount", "share", "home"],
}
SCORES = {
    "logistic": TANGLED,
    "scorecard": TANGLED | {"model": "scorecard", "monotone": {"amount": "free", "debt": "free"}},
    "svm": TANGLED | {"model": "svm", "svm": {"class_weight": "balanced"}},
    "probability": {"score": KEYS["score"]},
    "rank": {"score": KEYS["score"] | {"kind": "rank"}},
}
QUICK = [("nwp_optimal", "logistic", True), ("nwp_optimal", "logistic", False)]
SLOW = [
    ("nwp_optimal", "scorecard", True),
    ("nwp_optimal", "rank", True),
    ("nwp_optimal", "probability", False),
    ("most_profit", "svm", True),
    ("most_profit", "logistic", False),
    ("reweighted", "logistic", True),
    ("reweighted", "scorecard", False),
    ("nwp", "logistic", False),
    ("nwp_balanced", "rank", False),
    ("baseline", "scorecard", False),
]


@pytest.mark.parametrize(
    ("method", "score", "safest"),
    [*QUICK, *(pytest.param(*each, marks=pytest.mark.slow) for each in SLOW)],
)
def test_a_move_in_a_reasons_direction_brings_the_case_nearer_to_approval(method, score, safest):
    keys = SCORES[score] | ({"groups": ["group"]} if method == "reweighted" else {})
    limits = LIMITS | SAFEST | {"safest_first": safest, "max_risk": 0.2}
    lending = {"lending": {"income": "income", "gain": 0.2}}
    keys = {"score": None, "method": method, "limits": limits, "utilities": lending} | keys
    rule, cases = study_of(PAST.head(500).assign(extra=0.0), **keys).rule, NEW.assign(extra=0.0)

    def nearness(cases):
        """To the bar and then by score or, for a case that is past the bar, by score alone."""
        batch = rule.policy.batch(rule.reader.table_of(cases))
        return rule.rule.merit(batch), batch.oriented, rule.rule.unscreened_chance(batch) == 1

    found = rule.decide(cases)
    assert found["reason_1"].notna().tolist() == (found["decision"] == 0).tolist()
    directed = found[REASONS].stack().str.extract("(.*): too (low|high)").dropna().droplevel(1)
    assert len(directed) > 50
    for (name, way), rows in directed.groupby([0, 1]):
        own, sign = cases.loc[rows.index], 1 if way == "low" else -1
        column, (merit, score, past) = {"share": "extra"}.get(name, name), nearness(own)
        # Three short steps, since a score is rounded, and longer ones to the column's end.
        values = own["amount"] / own["income"] if name == "share" else own[name]
        every = PAST["amount"] / PAST["income"] if name == "share" else PAST[name]
        room = np.abs((every.max() if sign > 0 else every.min()) - values)
        steps = [sign * share * room for share in (1e-4, 0.003, 0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 1)]
        moved = nearness(pd.concat(own.assign(**{column: own[column] + k}) for k in steps))
        rise, better = (
            np.reshape(a, (len(steps), -1)) - b for a, b in zip(moved, (merit, score), strict=False)
        )
        rise = np.where(past | (np.abs(rise) < 1e-12), better, rise)
        assert (rise[:3] >= 0).any(axis=0).all(), (name, way)
        assert (rise > 0).any(axis=0).all(), (name, way)


def told(rule, cases):
    return [row.dropna().tolist() for _, row in rule.decide(cases)[REASONS].iterrows()]


def test_safest_first_gives_requirements_then_the_score_then_the_group_then_the_loan():
    keys = {
        "columns": {"spare": "income - debt - (0 if missing(extra) else extra)"},
        "require": {"Too little left": "spare >= 10", "Too new": "years >= 1 and income > 0"},
        "score": {"reasons": ["first", "second"]},
        "reasons": {"income": "Your income", "risk": "Risk", "group": "Region"},
        "utilities": {"lending": {"gain": 0.1, "harm": 0.6}},
        "limits": SAFEST | {"grant_rate": 0.3, "impact_ratio": 0.95},
    }
    study = study_of(PAST.assign(first=None, second=None, extra=np.nan), **keys)
    strict, lax = 1 - study.rule.rule.cutoffs
    assert 0.03 < strict < (strict + lax) / 2 < 1 / 7  # where the smallest loan gains nothing
    good = {"group": "a", "years": 5, "income": 50, "debt": 1, "amount": 1, "risk": 0.02}
    good |= {"first": None, "second": None, "extra": None}
    expected = [
        ({}, []),
        ({"debt": 45, "years": 0}, ["Too little left", "Too new"]),
        ({"income": None}, ["Your income: not given"]),
        ({"years": None, "risk": 0.5}, ["years: not given", "Risk: too high"]),
        ({"risk": 0.5, "first": "Arrears ", "second": "Many loans"}, ["Arrears", "Many loans"]),
        ({"first": "Arrears", "years": 0}, ["Too new"]),
        ({"risk": (strict + lax) / 2}, ["Risk: too high", "Region"]),
        # 0.97 ln(1 + 0.1 × 83.33 / 50) + 0.03 ln(1 − 0.6 × 83.33 / 50) = −0.15
        ({"amount": 83.33, "risk": 0.03}, ["Loan too large for the income"]),
        ({"amount": 83.33, "risk": 0.03, "years": 0}, ["Too new", "Loan too large for the income"]),
    ]
    cases = pd.DataFrame([good | change for change, _ in expected])
    assert told(study.rule, cases) == [reasons for _, reasons in expected]
    counts = study.reasons.set_index("factor")["first_reason"]
    refused = PAST[
        study.rule.decide(PAST.assign(**dict.fromkeys(["first", "second", "extra"])))["decision"]
        == 0
    ]
    assert counts["Too new"] == pytest.approx((refused["years"] == 0).mean())


@pytest.mark.slow
def test_safest_first_ranks_the_inputs_by_the_points_that_they_lose_as_it_weights_them():
    past = PAST.assign(a=0.1 * PAST["years"], b=-0.3 * PAST["debt"], c=0.02 * PAST["income"])
    score = {"parts": ["a", "b", "c"], "kind": "margin", "higher_is": "better", "cutoff": 0}
    limits = SAFEST | {"grant_rate": 0.4, "impact_ratio": 0.7, "max_risk": 0.2}
    keys = {"score": score | {"column": None}, "utilities": {"lending": {"harm": 0}}}
    rule = study_of(past, **keys, method="reweighted", limits=limits).rule
    found, weights = rule.decide(past), pd.Series(rule.rule.weights)
    granted = found[found["decision"] == 1]
    near = granted.nsmallest(int(np.ceil(len(granted) / 10)), "reweighted_probability", keep="all")
    lost = (near[weights.index].mean() - past[weights.index])[found["decision"] == 0]
    below = found["reason"][lost.index].str.contains("cut-off")
    assert weights.min() < 0.9
    assert 10 < below.sum() < len(lost) - 10
    lost[below] *= weights
    expected = [
        row[row > 0].sort_values(ascending=False).index.tolist() for _, row in lost.iterrows()
    ]
    assert told(rule, past.loc[lost.index]) == expected


def test_a_method_that_ranks_no_cases_still_names_a_failed_requirement():
    rule = study_of(PAST, method="eq_odds", require={"Too new": "years >= 1"}).rule
    assert told(rule, NEW.head(1).assign(years=0)) == [["Too new"]]


def test_a_scores_own_reasons_must_be_columns_of_a_single_score():
    with pytest.raises(InputError, match="has no column 'why'"):
        study_of(PAST, score={"reasons": ["why"]}).rule  # noqa: B018
    with pytest.raises(InputError, match="`parts` are their own reasons"):
        study_of(PAST, score={"column": None, "parts": ["debt"], "reasons": ["home"]})


def test_a_lost_draw_or_a_cap_is_told_first():
    past = PAST.assign(decile=np.ceil(10 * PAST["risk"]))
    score = {"column": "decile", "kind": "rank", "cutoff": 5}
    rule = study_of(past, score=score, method="baseline", limits={"grant_rate": 0.4}).rule
    found = rule.decide(past, max_grants=700)
    refused = found[found["decision"] == 0]
    capped = refused["reason_1"] == "refused for lack of capacity"
    assert capped.sum() == rule.decide(past)["decision"].sum() - 700
    drawn, rest = (
        refused[~capped & (each == (refused["grant_chance"] > 0))] for each in (True, False)
    )
    assert set(drawn["reason_1"]) == {"lost a random draw"}
    assert set(rest["reason_1"]) == {"decile: too high"}


def test_the_study_counts_the_reasons_and_its_report_cautions_if_the_group_is_one(tmp_path):
    study = trained()
    found, table = study.rule.decide(PAST), study.reasons.set_index("factor")
    given = found[found["grant_chance"] == 0][REASONS].apply(lambda c: c.str.split(":").str[0])
    for name, row in table.iterrows():
        assert row["first_reason"] == pytest.approx((given["reason_1"] == name).mean(), abs=0.005)
        assert row["any_reason"] == pytest.approx((given == name).any(axis=1).mean(), abs=0.005)
    assert table.index[table["is_group"]].tolist() == ["group"]
    study.report(tmp_path / "report.html")
    assert "The group is a reason" in (tmp_path / "report.html").read_text()


def test_a_method_that_ranks_no_cases_gives_no_reasons():
    study = study_of(PAST, method="eq_odds")
    assert "reason_1" not in study.rule.decide(NEW)
    with pytest.raises(InputError, match="does not rank cases"):
        study.reasons  # noqa: B018


def test_words_for_a_column_that_is_no_factor_are_refused():
    with pytest.raises(InputError, match=r"`reasons` names 'yeers'.*Did you mean 'years'"):
        trained(reasons={"yeers": "Time in present job"})


@pytest.mark.parametrize("cases", [NEW.iloc[0], NEW.to_dict("records")], ids=["row", "list"])
def test_cases_that_are_no_table_are_told_what_to_give(cases):
    with pytest.raises(InputError, match=r"a pandas DataFrame or a path, not a \w+\.(Series|list)"):
        trained().rule.decide(cases)


def test_rows_that_can_not_be_decided_are_referred_and_the_rest_decided_as_alone():
    rule, cases = trained().rule, NEW.head(40).astype({"debt": object}).set_axis(range(100, 140))
    faults = {
        101: ("income", np.nan, "`yearly` is blank"),
        102: ("income", 0, "`yearly` must be positive"),
        105: ("debt", "plenty", "column 'debt'"),
        106: ("group", "c", "no such group"),
        107: ("amount", 10**4, "too large"),
        108: ("id", 9, "the id is repeated"),
        109: ("id", 9, "the id is repeated"),
    }
    for row, (column, value, _) in faults.items():
        cases.loc[row, column] = value
    with pytest.raises(InputError, match=r"the id is repeated.*--refer"):
        rule.decide(cases)
    with pytest.warns(UserWarning, match=r"1 case referred, in row 1 \(id 1\): `yearly` is blank"):
        found = rule.decide(cases, refer=True)
    assert found.index[found["decision"].isna()].tolist() == list(faults)
    assert all(cause in found["reason"][row] for row, (_, _, cause) in faults.items())
    alone = rule.decide(cases.drop(list(faults)))
    pd.testing.assert_frame_equal(found.drop(list(faults)), alone, check_dtype=False)
    assert rule.decide(cases.loc[[101]], refer=True)["decision"].isna().all()
    with pytest.raises(InputError, match="has no column 'debt'"):
        rule.decide(cases.drop(columns="debt"), refer=True)
