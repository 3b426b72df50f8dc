"""Controls, terms, pairs and estimated groups: against peers, plain loops and simulations."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.contingency_tables import StratifiedTable

from book import BOOK, study_of
from nashfair import Study
from nashfair.errors import InputError
from nashfair.measures.audit import Audit
from nashfair.measures.controls import Control, Controls
from nashfair.measures.estimated import Estimated, EstimatedGroups
from nashfair.measures.record import Record
from nashfair.messages import texts
from nashfair.rules.batch import Attribute

CONTROLS = ["income", "debt", "job"]
ESTIMATED = {"estimated": {"race": {"a": "pa", "b": "pb", "c": "pc"}}, "groups": None}


def applications(seed=0, n=900):
    """Groups b and c are poorer. Only b is treated worse than like cases of a."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([0.3, 0.2, 0.2], n)
    race = np.array(list("abc"))[rng.multinomial(1, chances).argmax(axis=1)]
    table = pd.DataFrame(chances, columns=["pa", "pb", "pc"]).assign(
        race=race,
        income=rng.normal(50 - 6 * (race != "a"), 10).round(),
        debt=rng.integers(0, 5, n),
        job=rng.choice(["fixed", "own", "none"], n, p=[0.6, 0.3, 0.1]),
        id=[f"A{k:04d}" for k in range(n)],
        who=rng.integers(0, n // 2, n),
        w=rng.uniform(0.3, 3, n),
        n=rng.integers(1, 4, n),
    )
    merit = table.eval("income / 10 - debt / 2 - 2.5") - (table["job"] == "none") - (race == "b")
    ok = rng.logistic(size=n) < merit
    rate = rng.normal(5 + table["debt"] / 4 + 0.5 * (race == "b"), 0.5)
    return table.assign(ok=1 * ok, rate=np.where(ok, rate, np.nan))


TABLE = applications()


def audit_of(table=TABLE, **keys):
    usual = {"decision": {"column": "ok", "granted": 1}, "groups": ["race"], "controls": CONTROLS}
    return Study(table, **usual | keys)


def rows_of(table=TABLE, **keys):
    return audit_of(table, **keys).audit.set_index("group")


def ends(row, name):
    return [row[f"{name}_low"], row[f"{name}_high"]]


def words(study):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", study.html())).split())


def test_controlled_figures_are_scikit_learns_with_weights_and_blanks():
    table = applications(seed=1)
    table.loc[:60, "income"] = np.nan
    ours = rows_of(table, weight="w")
    x = pd.get_dummies(table[[*CONTROLS, "race"]], drop_first=True, dtype=float)
    x = x.assign(blank=x["income"].isna()).fillna(0)
    theirs = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    theirs.fit(x, table["ok"], table["w"])
    table["expected"] = theirs.predict_proba(x.assign(race_b=0, race_c=0))[:, 1]
    for group in "bc":
        own = table[table["race"] == group]
        rate, expected = np.average(own[["ok", "expected"]], axis=0, weights=own["w"])
        odds = np.exp(theirs.coef_[0, x.columns.get_loc(f"race_{group}")])
        found = ours.loc[group, ["odds_ratio", "controlled_ratio", "controlled_shortfall"]]
        short = max(expected - rate, 0) * len(own)
        assert found.tolist() == pytest.approx([odds, rate / expected, short], abs=1e-5)


@pytest.mark.parametrize("person", [None, "who"])
def test_intervals_are_statsmodels_robust_ones(person):
    def robust(model, table):
        how = {"cov_type": "cluster", "cov_kwds": {"groups": table["who"]}}
        return model.fit(disp=0, **how if person else {"cov_type": "HC1"})

    study, formula = audit_of(person=person, terms=["rate"]), "income + debt + job + race"
    ours, theirs = study.audit.iloc[2], robust(smf.logit(f"ok ~ {formula}", TABLE), TABLE)
    # Ours are Student's, and so a little wider.
    expected = theirs.conf_int().loc["race[T.b]"].tolist()
    assert np.log(ends(ours, "odds_ratio")) == pytest.approx(expected, abs=0.007)
    shown = study.audited.coefficients["race"].set_index("name")["coefficient"]
    assert shown["income"] == pytest.approx(theirs.params["income"])

    own = TABLE.query("race == 'b'")
    x = [smf.logit(f"ok ~ {formula}", TABLE).exog[own.index] for _ in range(2)]
    x[1][:, theirs.params.index.get_loc("race[T.b]")] = 0
    draws = np.random.default_rng(0).multivariate_normal(theirs.params, theirs.cov_params(), 4000)
    ratios = np.divide(*(expit(each @ draws.T).mean(axis=0) for each in x))
    expected = np.quantile(ratios, [0.025, 0.975])
    assert ends(ours, "controlled_ratio") == pytest.approx(expected, abs=0.012)

    approved, ours = TABLE.query("ok == 1"), study.terms.iloc[1]
    for name, right in (("difference", "race"), ("controlled_difference", formula)):
        expected = robust(smf.ols(f"rate ~ {right}", approved), approved).conf_int()
        assert ends(ours, name) == pytest.approx(expected.loc["race[T.b]"].tolist(), abs=0.003)


def test_weighted_terms_are_numpys():
    ours = audit_of(weight="w", terms=["rate"]).terms.set_index("group")
    approved = TABLE.query("ok == 1")
    means = approved.groupby("race").apply(lambda k: np.average(k["rate"], weights=k["w"]))
    np.testing.assert_allclose(ours[["mean", "difference"]].T, [means, means - means["a"]])
    x = pd.get_dummies(approved[[*CONTROLS, "race"]], drop_first=True, dtype=float).assign(one=1)
    root = np.sqrt(approved["w"].to_numpy())
    theirs = np.linalg.lstsq(x.to_numpy() * root[:, None], approved["rate"] * root)[0]
    np.testing.assert_allclose(ours["controlled_difference"][1:], theirs[-3:-1])
    assert (ours["p_corrected"] < 0.05).tolist() == [False, True, False]


def test_a_term_that_the_controls_set_exactly_differs_for_no_group():
    terms = audit_of(TABLE.eval("rate = 9 - income / 30"), terms=["rate"]).terms
    assert (terms["difference_low"][1:] > 0).all()
    assert (terms["p_corrected"][1:] > 0.9).all()


def test_the_terms_of_a_few_people_follow_from_no_figure():
    table = TABLE.assign(sex=np.where(TABLE["who"] % 2, "f", "m"))
    few = table.index[table["ok"] == 1][:3]
    table.loc[[*few, *table.index[table["ok"] == 0][:30]], "race"] = "few"
    other = table.assign(rate=table["rate"].mask(table.index.isin(few), 7))
    keys = {"groups": ["race", "sex"], "compare": "both", "terms": ["rate"]}
    pd.testing.assert_frame_equal(audit_of(table, **keys).terms, audit_of(other, **keys).terms)


def test_pairs_are_those_of_a_plain_loop():
    table = TABLE.assign(income=TABLE["income"] + TABLE["w"])  # so that none is tied
    model = smf.logit("ok ~ income + debt + job + race", table).fit(disp=0)
    table["strength"] = model.predict(table.assign(race="a"))
    z = table[["income", "debt"]] / table[["income", "debt"]].std(ddof=0)
    free, expected = ((table["race"] == "a") & (table["ok"] == 1)).to_numpy(copy=True), []
    refused = table.query("race != 'a' and ok == 0").sort_values("strength", ascending=False)
    for row in refused.groupby("race").head(50).itertuples():
        distance = ((z - z.loc[row.Index]) ** 2).sum(axis=1) + 2 * (table["job"] != row.job)
        free[match := distance[free & (table["strength"] <= row.strength)].idxmin()] = False
        expected.append([row.race, row.id, table["id"][match], table["job"][match]])
    pairs = audit_of(table, id="id").pairs
    found = pairs[["group", "refused_id", "granted_id", "granted_job"]].to_numpy().tolist()
    assert found == sorted(expected, key=lambda pair: pair[0])
    by_number = audit_of(table).pairs
    assert table["id"][by_number["refused_id"]].tolist() == pairs["refused_id"].tolist()


def test_units_and_the_order_of_rows_change_no_figure_and_no_pair():
    table = TABLE.assign(income=TABLE["income"].round(-1))  # many ties
    table.loc[table.index[table["ok"] == 1][:6], "debt"] = np.nan  # an infinite coefficient
    other = table.eval("income = 1e6 + income * 1200").eval("debt = debt / 7000")
    keys = {"id": "id", "weight": "w", "person": "who", "terms": ["rate"]}
    first, second = audit_of(table, **keys), audit_of(other.sample(frac=1, random_state=0), **keys)
    for name in ("audit", "terms"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), rtol=1e-7)
    pd.testing.assert_frame_equal(first.pairs.iloc[:, :7], second.pairs.iloc[:, :7])
    assert len(first.pairs) == 100


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{}, ESTIMATED])
def test_a_count_of_3_equals_three_rows(keys):
    counted = audit_of(count="n", terms=["rate"], **keys)
    repeated = audit_of(TABLE.loc[TABLE.index.repeat(TABLE["n"])], terms=["rate"], **keys)
    pd.testing.assert_frame_equal(counted.audit, repeated.audit)
    pd.testing.assert_frame_equal(counted.terms, repeated.terms)


def test_small_and_unknown_groups_do_not_pass_for_the_reference():
    more = TABLE.head(60).assign(race=["tiny"] * 10 + [""] * 50, ok=0)
    found = rows_of(pd.concat([TABLE, more]))["odds_ratio"]
    assert found.dropna().to_dict() == pytest.approx(rows_of()["odds_ratio"].dropna().to_dict())


def test_a_group_with_no_approval_is_adverse_and_one_with_no_refusal_proves_little():
    nobody = rows_of(TABLE.assign(ok=TABLE["ok"].mask(TABLE["race"] == "c", 0))).loc["c"]
    assert (nobody.controlled_ratio, nobody.controlled_finding) == (0, "adverse")
    lucky = TABLE.query("ok == 1").nlargest(20, "income").assign(race="lucky")
    found = rows_of(pd.concat([TABLE, lucky]), reference={"race": "lucky"})
    assert found["controlled_finding"]["a"] == "none"


def test_controls_that_only_together_separate_give_no_ratio_and_keep_the_pairs():
    bar = np.where(TABLE["race"] == "b", 40.5, 30.5)
    study = audit_of(TABLE.assign(ok=1 * (TABLE["income"] - 5 * TABLE["debt"] > bar)))
    assert study.audit["controlled_ratio"][2:].isna().all()
    assert "no controlled ratio for 'b', 'c'" in texts(study.messages, "warning")[0]
    assert (study.pairs["group"] == "b").sum() > 20


def test_a_label_that_is_always_refused_is_a_fair_control():
    table = TABLE.assign(ok=TABLE["ok"].mask(TABLE["job"] == "none", 0))
    expected = rows_of(table.query("job != 'none'"))["odds_ratio"].tolist()
    assert rows_of(table)["odds_ratio"].tolist() == pytest.approx(expected, nan_ok=True)


def test_codes_and_strata_count_as_categories():
    expected = rows_of(TABLE.assign(debt="d" + TABLE["debt"].astype(str)))["odds_ratio"]
    for keys in ({"categorical": ["debt"]}, {"controls": ["income", "job"], "within": ["debt"]}):
        pd.testing.assert_series_equal(rows_of(**keys)["odds_ratio"], expected)


def test_the_test_within_strata_is_statsmodels():
    table = TABLE.query("race != 'c'")
    cells = [pd.crosstab(k["race"], k["ok"]).to_numpy() for _, k in table.groupby("debt")]
    found = rows_of(table, controls=None, within=["debt"])["controlled_p_corrected"]["b"]
    assert found == pytest.approx(StratifiedTable(cells).test_null_odds().pvalue, rel=1e-3)


def test_the_page_says_what_the_controls_explain_and_names_no_case():
    table = TABLE.assign(rate=TABLE["rate"].map("{:.2f}%".format, na_action="ignore"))
    study = audit_of(table, id="id", terms=["rate"])
    page, own = words(study), study.audit.iloc[2]
    raw, left = round(own.shortfall), round(own.controlled_shortfall)
    assert f"The controls explain about {raw - left} of the {raw}, and leave {left}." in page
    assert f"the gap remains, with a ratio of {own.controlled_ratio:.3f}." in page
    points = 100 * study.terms["controlled_difference"][1]
    assert f"“rate” for b less that for a is {points:+.3f} percentage points" in page
    assert "100 pairs" in page
    assert not re.search(r"\bA\d{4}\b", page)


@pytest.mark.slow
def test_a_full_study_controls_its_recorded_decisions_and_not_its_score():
    table = BOOK.head(600).assign(ok=TABLE["ok"], branch=TABLE["debt"])
    keys = {"controls": ["risk", "branch"], "categorical": ["branch"]}
    keys["decision"] = {"column": "ok", "granted": 1}
    study, alone = study_of(table, **keys), Study(table, groups=["group"], **keys)
    assert set(study.audit.dropna(subset="odds_ratio")["audited"]) == {"decision"}
    pd.testing.assert_frame_equal(study.pairs, alone.pairs)


def test_estimated_rates_are_numpys_in_shares_or_per_cent():
    chances, root = TABLE[["pa", "pb", "pc"]].to_numpy(), np.sqrt(TABLE["w"].to_numpy())
    weighted = (TABLE["w"] * TABLE["ok"]) @ chances / (TABLE["w"] @ chances)
    linear = np.linalg.lstsq(chances * root[:, None], TABLE["ok"] * root)[0]
    found = rows_of(weight="w", **ESTIMATED)[1:]
    np.testing.assert_allclose(found["impact_ratio"], weighted / weighted[0])
    np.testing.assert_allclose(found["linear_ratio"], linear / linear[0])

    per_cent = TABLE.assign(pa=100 * TABLE["pa"], pb=100 * TABLE["pb"])
    keys = {"groups": None, "estimated": {"race": {"a": "pa", "b": "pb"}}}
    short = rows_of(per_cent, weight="w", **keys)[1:]
    pd.testing.assert_frame_equal(short, found.rename({"c": "other"}))

    theirs = smf.logit("ok ~ income + debt + job + pb + pc", TABLE).fit(disp=0).params
    assert rows_of(**ESTIMATED)["odds_ratio"]["b"] == pytest.approx(np.exp(theirs["pb"]))


def test_certain_probabilities_give_the_known_groups_figures():
    table = TABLE.assign(race=TABLE["race"].mask(TABLE.index < 90, ""))
    known = table["race"] != ""
    table = table.assign(**{f"p{k}": (1.0 * (table["race"] == k)).where(known) for k in "abc"})
    exact, study = audit_of(table, terms=["rate"]), audit_of(table, terms=["rate"], **ESTIMATED)
    names = ["n", "impact_ratio", "odds_ratio_low", "controlled_ratio", "controlled_shortfall"]
    pd.testing.assert_frame_equal(study.audit[names], exact.audit[names])
    pd.testing.assert_frame_equal(study.terms, exact.terms)
    assert "For 90 (10.0%), “race” is not known." in study.audited.parts[0].scope


@pytest.mark.parametrize(
    ("rate", "finding"),
    [(0.3, "adverse"), (0.6, "unclear"), (0.7, "small but real"), (0.8, "none")],
)
def test_an_estimated_finding_needs_both_estimates(rate, finding):
    """Against 0.8. The weighted estimate sees 36% of the gap."""
    rates = {p: 0.8 + p * (rate - 0.8) for p in (0.2, 0.8)}
    rows = [(1 - p, p, k, round(1e4 * abs(1 - k - rates[p]))) for p in rates for k in (0, 1)]
    keys = {"estimated": {"race": {"a": "pa", "b": "pb"}}, "reference": {"race": "A"}}
    table = pd.DataFrame(rows, columns=["pa", "pb", "ok", "n"])
    found = rows_of(table, groups=None, controls=None, count="n", **keys).loc["b"]
    assert (found.linear_ratio, found.finding) == (pytest.approx(rate / 0.8), finding)


def test_probabilities_that_tell_little_give_no_linear_ratio():
    study = audit_of(TABLE.assign(**(0.3 + TABLE[["pa", "pb", "pc"]] / 10)), **ESTIMATED)
    assert study.audit["linear_ratio"].isna().all()
    assert "tell the groups apart too poorly" in texts(study.messages, "warning")[0]


def record_of(group, approved, **more):
    kinds, none = group.max() + 1, np.zeros(len(group), dtype=bool)
    race = Attribute("race", "abc"[:kinds], np.arange(kinds), np.zeros(kinds, dtype=bool))
    decisions = {"decision": approved}
    return Record(
        cell=group, attributes=[race], has_outcome=none, good=none, decisions=decisions, **more
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "weights", "persons"])
def test_groups_that_differ_only_through_a_control_get_a_finding_in_at_most_7_of_100(kind):
    rng, findings = np.random.default_rng(0), 0
    for _ in range(200):
        group = rng.choice(3, 1500, p=[0.5, 0.3, 0.2])
        income = rng.normal(-0.7 * (group > 0))
        record = record_of(group, approved := rng.logistic(size=1500) < 1 + income)
        rows = np.arange(1500)
        if kind == "weights":  # a third of the approvals are sampled
            rows = rows[~approved | (rng.random(1500) < 1 / 3)]
            record = replace(record, weight=1.0 + 2 * approved)
        if kind == "persons":
            record, rows = replace(record, person=rows), rows.repeat(rng.integers(1, 5, 1500))
        record, control = record.take(rows), Control("x", 0 * rows - 1, [], "", income[rows])
        model = Audit(record, 20, {}, controls=Controls.of([control], record)).models["race"]
        findings += set(model.columns()["controlled_finding"][1:]) != {"none"}
    assert findings <= 14


@pytest.mark.slow
@pytest.mark.parametrize("by_address", [0, 0.15])
def test_the_range_of_an_estimated_ratio_holds_the_truth_in_90_of_100(by_address):
    """With `by_address`, what the probability rests on bears on the decision too."""
    rng, held = np.random.default_rng(0), 0
    # Among those of the group, a beta(0.4, 0.8) probability has a mean of 1.4 / 2.2.
    truth = (0.6 - by_address * 1.4 / 2.2) / (0.85 - by_address * 0.4 / 2.2)
    for _ in range(200):
        p = rng.beta(0.4, 0.8, 2000)
        approved = rng.random(2000) < 0.85 - 0.25 * (rng.random(2000) < p) - by_address * p
        race = Estimated("race", ["all", "a", "b"], np.c_[0 * p, 1 - p, p], np.arange(3) > 0)
        found = EstimatedGroups(record_of(0 * approved, approved), approved, race, 20, 1).columns()
        both = np.array([ends(found, name) for name in ("impact_ratio", "linear_ratio")])[..., 2]
        held += both.min() <= truth <= both.max()
    assert held >= 180


ODD = TABLE.assign(
    one=1,
    yearly=12 * TABLE["income"],
    work=TABLE["job"].str.upper() + "!",
    number=TABLE.index + 7,
    loan_id=TABLE.index**3,
    nearly=TABLE["rate"].mask(TABLE.index < 30),
    zero_if_refused=TABLE["rate"].fillna(0),
    is_b=1 * (TABLE["race"] == "b"),
    minus=TABLE["pb"].mask(TABLE.index == 4, -0.1),
    gap=TABLE["pb"].mask(TABLE.index == 4),
    more=TABLE["pb"] + 0.1,
)


def probabilities(column):
    return {"groups": None, "estimated": {"race": {"a": "pa", "b": column, "c": "pc"}}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"controls": ["debt", "one"]}, "'one' is the same in every row"),
        ({"controls": ["income", "debt", "yearly"]}, "'yearly' follows from 'income'"),
        ({"controls": ["job", "debt", "work"]}, "'work' follows from 'job'"),
        ({"controls": ["id"]}, "'id' has 900 different values.*identifier"),
        ({"controls": ["number"]}, "'number' is an id"),
        ({"controls": ["loan_id"]}, "'loan_id' is an id"),
        ({"controls": ["who"], "person": "who"}, "'who' is an id"),
        ({"controls": ["debt", "rate"]}, "'rate' alone tells approvals from refusals.*`terms`"),
        ({"controls": ["nearly"]}, "'nearly' alone tells"),
        ({"controls": ["zero_if_refused"]}, "'zero_if_refused' alone tells"),
        ({"controls": ["debt", "is_b"]}, "'is_b' gives away the groups of 'race'"),
        ({"controls": ["x"], "columns": {"x": "debt * (race == 'b')"}}, "'x' and.*column 'race'"),
        ({"controls": ["pb"], **ESTIMATED}, "'pb' and the groups both come from"),
        ({"controls": ["incme"]}, "`controls`.*Did you mean 'income'"),
        ({"categorical": ["who"]}, "names 'who'. Add it to `controls`"),
        ({"terms": ["work"]}, "`terms`.*column 'work'.*not a number"),
        ({"terms": ["one"]}, "'one' is blank or the same"),
        ({"terms": ["debt"]}, "'debt' is in `controls` and in `terms`"),
        (probabilities("minus"), "column 'minus', row 4: a probability can't be negative"),
        (probabilities("gap"), "column 'gap', row 4: the probability is blank"),
        (probabilities("more"), "'pa', 'more', 'pc' add up to 110%"),
        (probabilities("pa"), "names a column twice"),
        (ESTIMATED | {"reference": {"race": "z"}}, "'z', which is no group of 'race'"),
        (ESTIMATED | {"groups": ["race"]}, "'race' is in `groups` and in `estimated`"),
        ({"groups": None}, "`groups` is required.*`estimated`"),
    ],
)
def test_a_fault_names_its_column(keys, message):
    with pytest.raises(InputError, match=message):
        len(audit_of(ODD, **keys).audit)


def test_no_rule_is_fitted_to_estimated_groups():
    with pytest.raises(InputError, match="No rule is fitted to estimated groups"):
        study_of(estimated={"race": {"a": "risk"}})


def test_a_code_in_a_control_gets_a_warning():
    study = audit_of(TABLE.assign(income=TABLE["income"].mask(TABLE.index < 9, 9999)))
    assert "`missing: {income: [9999]}`" in texts(study.messages, "warning")[0]
