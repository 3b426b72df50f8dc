"""The reasons for a refusal, and the rows that are referred."""

import json

import numpy as np
import pandas as pd
import pytest

from book import study_of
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
    "method", ["nwp_optimal", "nwp", "nwp_balanced", "most_profit", "baseline", "reweighted"]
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


def test_a_safe_and_rich_applicant_is_told_the_true_reason_in_the_studys_words():
    words = {"Income": "Your income", "years": "Time in present job"}
    rich = NEW.head(1).assign(years=19, debt=0, home="own", income=400, amount=12, group="b")
    rule = trained(reasons=words, limits={"grant_rate": 0.1}).rule
    assert rule.decide(rich)["reason_1"].tolist() == ["Your income: too high"]
    poor = rich.assign(income=20, debt=6, years=12)
    found = trained(reasons=words, method="most_profit", limits={"grant_rate": 0.1}).rule
    assert "Your income: too low" in found.decide(poor)[REASONS].iloc[0].tolist()
    unknown = rule.decide(poor.assign(years=np.nan, debt=12))[REASONS].iloc[0].tolist()
    assert "Time in present job: not given" in unknown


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
