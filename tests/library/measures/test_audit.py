"""Audits: published values, peers, and what goes wrong."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate, selection_rate
from scipy.stats import binomtest, fisher_exact

from book import BOOK, KEYS, study_of
from nashfair import Study
from nashfair.cases.cases import read_cases
from nashfair.cases.columns import Columns
from nashfair.errors import InputError
from nashfair.measures import ratios
from nashfair.measures.audit import Audit
from nashfair.measures.ratios import Counts
from nashfair.messages import texts
from nashfair.tables.source import Source

DECISION = {"column": "action", "granted": "yes"}
rng = np.random.default_rng(7)
PEOPLE = pd.DataFrame(
    {
        "race": rng.choice(["a", "b", "c"], 600),
        "sex": rng.choice(["f", "m"], 600),
        "product": rng.choice(["car", "home"], 600),
        "points": rng.integers(1, 50, 600),
        "paid": rng.integers(2, size=600),
        "w": rng.uniform(0.2, 5, 600),
        "n": rng.integers(1, 4, 600),
    }
)
PEOPLE["action"] = np.where(
    rng.random(600) < np.where(PEOPLE["race"] == "a", 0.4, 0.7), "yes", "no"
)
POINTS = {"column": "points", "kind": "rank", "higher_is": "better"}
EVERYTHING = {
    "groups": ["race", "sex"],
    "compare": "both",
    "within": ["product"],
    "outcome": {"column": "paid", "good": 1},
    "score": POINTS | {"cutoff": 20},
}


def audit_of(table=PEOPLE, **keys):
    return Study(table, **{"decision": DECISION, "groups": ["race"]} | keys)


def published(counts, **keys):
    """A study of each group's (granted, all)."""
    rows = [(k, *row) for k, (x, n) in counts.items() for row in (("yes", x), ("no", n - x))]
    return audit_of(pd.DataFrame(rows, columns=["race", "action", "n"]), count="n", **keys)


def figures(counts, **keys):
    return published(counts, **keys).audit.set_index("group")


def words(study):
    """The page's text."""
    page = html.unescape(re.search('srcdoc="(.*)"', study._repr_html_(), re.S)[1])
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.partition("<body>")[2])).split())


def test_the_examples_of_local_law_144():
    by_sex = figures({"men": (667, 1390), "women": (555, 1181)})
    assert by_sex["impact_ratio"]["women"] == pytest.approx(0.979, abs=5e-4)
    assert by_sex["finding"]["women"] == "none"
    by_race = figures({"Black": (170, 390), "White": (412, 797), "Native": (18, 41)})
    assert by_race["impact_ratio"][["Black", "Native"]].round(2).tolist() == [0.84, 0.85]
    assert by_race["finding"][["Black", "Native"]].tolist() == ["small but real", "none"]


def test_the_examples_of_the_eeoc():
    rates = figures({"a": (45, 100), "b": (48, 100), "c": (51, 100), "d": (60, 100)})
    assert rates["finding"][1:].tolist() == ["unclear", "none", "none", "none"]
    found = figures({"Black": (12, 40), "White": (48, 80)}).loc["Black"]
    assert (found["impact_ratio"], found["shortfall"], found["finding"]) == (0.5, 12, "adverse")
    assert found["p_corrected"] == found["p_value"] == pytest.approx(0.003409, abs=5e-7)


def test_berkeleys_gap_turns_within_departments():
    men = [(512, 313), (353, 207), (120, 205), (138, 279), (53, 138), (22, 351)]
    women = [(89, 19), (17, 8), (202, 391), (131, 244), (94, 299), (24, 317)]
    rows = [
        (sex, department, action, n)
        for sex, counts in (("men", men), ("women", women))
        for department, pair in zip("ABCDEF", counts, strict=True)
        for action, n in zip(("yes", "no"), pair, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["sex", "department", "action", "n"])
    study = audit_of(table, groups=["sex"], count="n", within=["department"])
    found = study.audit.set_index("group").loc["women"]
    assert [found.impact_ratio, found.adjusted_ratio] == pytest.approx([0.6818, 1.0583], abs=5e-5)
    ends = [found.adjusted_ratio_low, found.adjusted_ratio_high]
    assert ends == pytest.approx([0.970, 1.154], abs=5e-4)
    page = words(study)
    assert "The group “women” is clearly approved less often" in page
    assert "about 260 more would have been approved" in page
    assert "Among like cases no clear gap is left, with a ratio of 1.058." in page
    assert "can hide discrimination" in page
    assert re.search(r"Everyone 4,526 1,755 38.8% 37.4 to 40.2 – – – Cases", page)


def test_four_fifths_is_compared_in_whole_numbers():
    for n in (1, 10**6):
        exact = figures({"a": (120 * n, 200 * n), "b": (150 * n, 200 * n)})
        assert exact["finding"]["a"] == "small but real"
    assert figures({"a": (120 * n - 1, 200 * n), "b": (3, 4)}, small_group=4)["finding"]["a"] == (
        "unclear"
    )


def test_fishers_test_is_scipys():
    rng = np.random.default_rng(0)
    for size in np.repeat([3, 30, 3000, 10**6], 15):
        n, p = rng.integers(1, size, 2, endpoint=True), rng.choice([0.001, 0.3, 0.5, 0.99])
        hits = rng.binomial(n, [p, p * rng.choice([0.98, 1])])
        theirs = fisher_exact([hits, n - hits]).pvalue
        assert ratios.fisher(*map(Counts, hits, n)) == pytest.approx(theirs, rel=1e-6, abs=1e-290)


def test_the_ratios_interval_covers_95_in_100_even_with_no_grant():
    rng, n = np.random.default_rng(0), np.full(4000, 30.0)
    low, high = ratios.koopman(*(Counts(1.0 * rng.binomial(30, p, 4000), n) for p in (0.1, 0.5)))
    assert (low == 0).any()
    assert ((low <= 0.2) & (high >= 0.2)).mean() == pytest.approx(0.95, abs=0.015)


def test_holms_correction_allows_for_a_reference_that_its_rate_chose():
    counts = {"a": (40, 100), "b": (45, 100), "c": (58, 100), "d": (60, 100)}
    chosen, named = figures(counts)[1:4], figures(counts, reference={"race": "d"})[1:4]
    p = chosen["p_value"].to_numpy()
    assert named["p_corrected"].tolist() == pytest.approx(p * [3, 2, 1])
    assert chosen["p_corrected"].tolist() == pytest.approx([6 * p[0], 5 * p[1], 1])


@pytest.mark.parametrize("groups", [2, 5, 20])
@pytest.mark.slow
def test_equal_rates_give_a_finding_in_at_most_7_of_100_tables(groups, tmp_path):
    rng, file = np.random.default_rng(groups), tmp_path / "people.csv"
    race = np.repeat(np.arange(groups), rng.integers(20, 600, groups))
    pd.DataFrame({"race": race}).to_csv(file, index=False)
    cases = read_cases(Source(str(file)), Columns(None, ("race",)))
    tables = {str(k): rng.random(len(race)) < rng.uniform(0.1, 0.9) for k in range(100)}
    found = Audit(replace(cases, decisions=tables), 20, {}).table()
    assert found["audited"][found["p_corrected"] < 0.05].nunique() <= 7


@pytest.mark.parametrize("seed", range(2))
def test_weighted_rates_are_fairlearns(seed):
    table = PEOPLE.sample(400, random_state=seed)
    outcome = EVERYTHING["outcome"]
    ours = audit_of(table, groups=["race", "sex"], outcome=outcome, weight="w").audit[1:]
    metrics = {
        "selection_rate": selection_rate,
        "good_refused_rate": false_negative_rate,
        "bad_granted_rate": false_positive_rate,
    }
    theirs = MetricFrame(
        metrics=metrics,
        y_true=table["paid"],
        y_pred=1 * (table["action"] == "yes"),
        sensitive_features=table[["race", "sex"]],
        sample_params={name: {"sample_weight": table["w"]} for name in metrics},
    )
    np.testing.assert_allclose(ours[list(metrics)], theirs.by_group)
    assert ours["impact_ratio"].min() == pytest.approx(theirs.ratio()["selection_rate"])
    assert ours["n"].tolist() == table.groupby(["race", "sex"]).size().tolist()


def test_a_count_of_3_equals_three_rows_and_doubled_weights_change_nothing():
    counted = audit_of(count="n", weight="w", **EVERYTHING).audit
    repeated = PEOPLE.loc[PEOPLE.index.repeat(PEOPLE["n"])]
    pd.testing.assert_frame_equal(counted, audit_of(repeated, weight="w", **EVERYTHING).audit)
    doubled = audit_of(PEOPLE.eval("w = 2 * w"), count="n", weight="w", **EVERYTHING).audit
    pd.testing.assert_frame_equal(counted, doubled)


def test_tests_and_intervals_use_kishs_size():
    """Ten cases of weight 3 and thirty of weight 1 are as precise as thirty."""
    rows = [("a", "yes", 3, 10), ("a", "no", 1, 30), ("b", "yes", 1, 32), ("b", "no", 1, 8)]
    table = pd.DataFrame(rows, columns=["race", "action", "w", "n"])
    found = audit_of(table, count="n", weight="w").audit.set_index("group").loc["a"]
    ends = [found.selection_rate_low, found.selection_rate_high]
    assert ends == pytest.approx(binomtest(15, 30).proportion_ci())
    assert found.p_value == pytest.approx(fisher_exact([[15, 15], [32, 8]]).pvalue)
    assert (found.n, found.granted, found.shortfall) == (40, 10, 12)


def test_a_persons_repeated_rows_add_no_evidence():
    people = PEOPLE.assign(who=PEOPLE.index)
    once, thrice = (audit_of(pd.concat([people] * k), person="who").audit for k in (1, 3))
    sure = ["selection_rate_low", "impact_ratio_high", "p_value"]
    pd.testing.assert_frame_equal(once[sure], thrice[sure])


def test_unknown_and_small_groups_are_shown_and_never_the_reference():
    counts = {"a": (100, 300), "b": (200, 400), "Not said": (90, 90), "": (30, 30)}
    study = published(counts | {"some": (19, 19), "two": (2, 2)}, unknown=["not said"])
    found = study.audit.set_index("group")
    assert set(found["reference_group"]) == {"b"}
    assert found["finding"].dropna().to_dict() == {"a": "adverse", "b": "none"}
    assert found["impact_ratio"][["Not said", "(blank)"]].isna().all()
    page = words(study)
    assert "Cases whose group is not known: 120." in page
    assert "some too small to judge 19 19 100.0% too few 2.000" in page  # over 2% of the cases
    assert "two too small to judge 2 2 100.0% too few –" in page


def test_a_table_with_no_group_to_judge_still_has_its_ratios():
    study = published({"a": (3, 10), "b": (6, 10)})
    assert study.audit["impact_ratio"][1:].tolist() == [0.5, 1]
    assert study.audit["finding"].isna().all()
    assert "Nothing could be tested" in words(study)


def test_a_label_that_seems_to_mean_unknown_gets_a_warning():
    study = published({"Female": (20, 50), "Male": (25, 50), "Sex Not Available": (10, 50)})
    [warning] = texts(study.messages, "warning")
    assert re.search("'Sex Not Available'.*`unknown`", warning)


@pytest.mark.parametrize("label", ["N/A", "Prefer not to say"])
def test_a_label_that_seems_to_mean_unknown_is_the_reference_only_if_named(label):
    counts = {"a": (420, 600), "b": (270, 400), label: (190, 200)}
    with pytest.raises(InputError, match=f"'{label}' would be in the ref.*`unknown`.*`reference`"):
        figures(counts)
    assert figures(counts, reference={"race": label})["finding"]["a"] == "adverse"
    assert figures(counts, unknown=label)["finding"]["b"] == "none"


def test_a_small_group_that_leads_by_chance_hides_no_gap():
    found = figures({"east": (19, 22), "north": (850, 1000), "south": (260, 400)}).loc["south"]
    assert (found.reference_group, found.finding) == ("north", "adverse")
    assert found.ratio_to_highest == pytest.approx(0.65 / 0.85)  # east has under 2% of the cases
    clear = figures({"east": (22, 22), "north": (600, 1000), "south": (200, 400)})
    assert clear["finding"][1:].tolist() == ["none", "adverse", "adverse"]


def test_local_law_144_divides_by_the_most_selected_group_of_2_per_cent():
    study = published({"east": (15, 15), "north": (190, 300), "south": (114, 200)})
    assert study.audit.iloc[3][["impact_ratio", "ratio_to_highest"]].tolist() == [0.9, 0.57]
    assert re.search(r"south 200 114 57.0% [\d. to]+ 0.900 [\d. to]+ 0.570", words(study))


@pytest.mark.parametrize("key", ["within", "controls"])
def test_the_overall_leader_has_a_finding_if_it_is_behind_in_each_product(key):
    cells = {"north": [(640, 260), (10, 90)], "south": [(95, 5), (270, 630)]}
    rows = [
        (race, product, action, n)
        for race, pairs in cells.items()
        for product, pair in zip(("car", "home"), pairs, strict=True)
        for action, n in zip(("yes", "no"), pair, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["race", "product", "action", "n"])
    study = audit_of(table, count="n", **{key: ["product"]})
    found = study.audit[["finding", "controlled_finding"]][1:].to_numpy().tolist()
    assert found == [["none", "adverse"], ["adverse", "none"]]
    opening = "Among like cases, the group “north” is clearly approved less often than “south”."
    assert study.audited.parts[0].headline.startswith(opening)


def test_strata_that_compare_under_half_of_a_group_give_no_ratio():
    study = audit_of(PEOPLE.assign(income=(PEOPLE["w"] * 300).round()), within=["income"])
    own = study.audit.iloc[1]
    assert own[["adjusted_ratio", "controlled_finding"]].isna().all()
    assert 0 < own.share_compared < 0.5
    assert re.search("no ratio within strata for 'a'.*`controls`", str(study.messages))


def test_the_opening_leads_with_the_surest_and_costliest_gap():
    study = published({"a": (8000, 10_000), "few": (15, 40), "many": (7000, 10_000)})
    headline = study.audited.parts[0].headline
    assert re.fullmatch("The group “many” .* Further findings are adverse for “few”.", headline)


@pytest.mark.parametrize(("approved", "clearly"), [(639, False), (560, True)])
def test_clearly_under_four_fifths_needs_the_whole_interval(approved, clearly):
    headline = published({"a": (800, 1000), "b": (approved, 1000)}).audited.parts[0].headline
    assert "under four-fifths" in headline
    assert ("clearly under four-fifths" in headline) == clearly


def test_a_page_that_is_sent_alone_can_be_read_alone(tmp_path):
    PEOPLE.assign(race=PEOPLE["race"].mask(PEOPLE.index < 12, "few")).to_csv(tmp_path / "t.csv")
    study = audit_of(tmp_path / "t.csv", weight="w", outcome=EVERYTHING["outcome"])
    assert not re.search(f"href=|{re.escape(tmp_path.name)}", study.html())
    page = words(study).partition("Provenance")[0]
    assert "grant" not in page
    assert re.search(r"more of the table's \d+ cases, counted without weights, would", page)
    assert "few 12 – too few – too few" in page


def test_a_named_reference_holds_for_its_column_and_for_the_intersections():
    keys = {"groups": ["race", "sex"], "compare": "both"}
    found = audit_of(reference={"Race": "A", "sex": "f"}, **keys).audit
    assert found["reference_group"].unique().tolist() == ["a", "f", "a / f"]
    ahead = found.set_index("group").loc["b"]
    assert (ahead.impact_ratio > 1.25, ahead.shortfall, ahead.finding) == (True, 0, "none")


@pytest.mark.parametrize("direction", ["better", "worse"])
def test_a_score_with_no_cutoff_is_audited_by_its_scoring_rate(direction):
    found = Study(PEOPLE, groups=["race"], score=POINTS | {"higher_is": direction}).audit[1:]
    score = PEOPLE["points"] * (1 if direction == "better" else -1)
    rates = (score > score.median()).groupby(PEOPLE["race"]).mean()
    assert found["audited"].tolist() == ["median"] * 3
    np.testing.assert_allclose(found[["selection_rate", "scoring_rate"]].T, [rates, rates])
    np.testing.assert_allclose(found["scoring_ratio"], rates / rates.max())


def test_a_full_study_audits_its_recorded_decisions_beside_the_cutoff():
    table = BOOK.head(600).assign(action=PEOPLE["action"])
    study = study_of(table, decision=DECISION)
    alone = {key: KEYS[key] for key in ("outcome", "groups", "score")}
    pd.testing.assert_frame_equal(study.audit, audit_of(table, **alone).audit)
    rates = study.audit.query("group == 'all'").set_index("audited")["selection_rate"]
    expected = {"decision": table["action"] == "yes", "cutoff": table["risk"] < 0.2}
    assert rates.to_dict() == pytest.approx({name: each.mean() for name, each in expected.items()})


def test_error_rates_are_not_given_if_only_grants_have_outcomes():
    table = PEOPLE.assign(paid=PEOPLE["paid"].where(PEOPLE["action"] == "yes"))
    study = audit_of(table, outcome=EVERYTHING["outcome"])
    assert study.audit.filter(regex="(refused|granted)_rate").isna().all(axis=None)
    assert "Error rates can't be measured" in words(study)


def test_an_audit_alone_has_two_files_and_says_what_the_rest_needs(tmp_path):
    study = audit_of()
    study.save(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audit.csv", "report.html"]
    for part, file in (("summary", "summary.csv"), ("rule", "rule.json")):
        with pytest.raises(InputError, match=f"has no {file}.*add `utilities`"):
            getattr(study, part)


WITHDRAWN = PEOPLE.assign(action=PEOPLE["action"].mask(PEOPLE.index < 7, "withdrawn"))


def test_rows_that_are_neither_granted_nor_refused_are_counted_and_left_out():
    study = audit_of(WITHDRAWN, decision=DECISION | {"refused": "no"}, within=["product"])
    pd.testing.assert_frame_equal(study.audit, audit_of(PEOPLE[7:], within=["product"]).audit)
    [warning] = texts(study.messages, "warning")
    assert re.search("Left out: 7 rows of 600.*'withdrawn'", warning)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"table": WITHDRAWN}, r"more than two decisions.*'withdrawn' \(7 rows.*decision.refused"),
        ({"table": PEOPLE.replace("no", "")}, "some decisions are blank.*decision.refused"),
        ({"decision": DECISION | {"granted": "yess"}}, "no row has 'yess'.*Did you mean 'yes'"),
        ({"decision": DECISION | {"refused": ["no", "YES"]}}, "'yes' is listed as an approval and"),
        ({"decision": DECISION | {"column": "acton"}}, "`decision`.*Did you mean 'action'"),
        ({"decision": None}, "needs the recorded `decision`, or a `score`"),
        ({"reference": {"race": "z"}}, "'z', which no row has. Choose from 'a', 'b', 'c'"),
        ({"reference": {"race": "a"}, "unknown": "a"}, "'a', which means not known"),
        ({"reference": {"sex": "f"}}, "'sex', not one of `groups`"),
        ({"reference": {"sex": "f"}, "groups": ["race", "sex"]}, "a label for each column"),
        (
            {
                "table": WITHDRAWN.assign(race=["a"] * 7 + ["b"] * 593),
                "reference": {"race": "a"},
                "decision": DECISION | {"refused": "no"},
            },
            "`reference` names 'a', which no row has",
        ),
        ({"within": ["produce"]}, "`within`.*Did you mean 'product'"),
        ({"table": PEOPLE.eval("w = w - 1"), "weight": "w"}, "the weight is negative.*0 or more"),
        ({"limits": {"impact_ratio": 0.8}}, "`limits` needs `utilities`"),
        ({"features": ["points"]}, "`features` needs `utilities`"),
        ({"utilities": KEYS["utilities"], "score": POINTS}, "Add `outcome`"),
    ],
)
def test_a_fault_names_its_cause_and_remedy(keys, message):
    with pytest.raises(InputError, match=message):
        len(audit_of(**keys).audit)
