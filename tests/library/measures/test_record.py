"""One record behind an audit, a study and the monitor: what they count, and what they hide."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from book import BOOK, KEYS, study_of
from nashfair import Study
from nashfair.cli import main
from nashfair.errors import InputError
from nashfair.measures.audit import Audit
from nashfair.measures.hiding import hidden
from nashfair.measures.ranking import gini
from nashfair.measures.record import Record
from nashfair.rules.batch import Attribute, Batch

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DECISION = {"column": "action", "granted": "yes"}
TWO = [Attribute("group", ["a", "b"], np.arange(2), np.zeros(2, dtype=bool))]


def audit_of(cell, granted, **more):
    none = np.zeros(len(cell), dtype=bool)
    record = Record(
        cell=cell, attributes=TWO, has_outcome=none, good=none, decisions={"d": granted}, **more
    )
    return Audit(record, 20, {}).table()


def test_an_audit_a_study_and_the_monitor_agree_on_awkward_rows():
    rng = np.random.default_rng(0)
    rows = BOOK[:3000].assign(w=rng.choice([1, 2, 6], 3000), who=rng.integers(0, 1500, 3000))
    rows["who"] = rows["who"].astype(str).mask(rng.random(3000) < 0.1, "")
    rows.loc[:299, "group"], rows.loc[300:302, "group"] = "", "tiny"
    rows["paid"] = rows["paid"].astype(str).mask(rng.random(3000) < 0.1, "")
    earlier = BOOK[3000:].assign(w=1, who="")
    earlier.loc[3000:3009, "group"] = ["", "tiny"] * 5
    keys = {"weight": "w", "person": "who", "limits": {"impact_ratio": 0.5}, "resamples": 1000}
    study = study_of(earlier, test=rows, method="baseline", **keys)
    log = study.rule.decide(rows)

    def by_group(table, columns):
        table = table.set_index("group")[columns].set_axis(["rate", "low", "high"], axis=1)
        return table.loc[["all", "a", "b", "(blank)", "tiny"]]

    said = {"outcome": KEYS["outcome"], "groups": ["group"], "weight": "w", "person": "who"}
    audit = Study(log, decision={"column": "decision", "granted": 1}, **said).audit
    audited = by_group(audit, ["selection_rate", "selection_rate_low", "selection_rate_high"])
    intervals = study.intervals.query("method == 'baseline' and grant_rate == 'own'")
    rates = intervals.query("metric == 'selection_rate'")
    checks = study.rule.monitor(log)
    others = (
        by_group(rates, ["estimate", "ci_low", "ci_high"]),
        by_group(checks.query("check == 'approval_rate'"), ["estimate", "low", "high"]),
    )
    by_hand = (log["decision"] * log["w"]).groupby(log["group"]).sum() / log.groupby("group")[
        "w"
    ].sum()
    assert audited["rate"][["a", "b", "tiny"]].tolist() == pytest.approx(
        by_hand[["a", "b", "tiny"]].tolist()
    )
    for other in others:
        assert other["rate"].tolist() == pytest.approx(audited["rate"].tolist())
        # A bootstrap and an exact interval differ by under a tenth of the interval's width.
        width = (audited["high"] - audited["low"]).to_numpy()[:4, None]
        assert (np.abs(other - audited).to_numpy()[:4] < width / 10).all()
        assert other.loc["tiny", ["low", "high"]].isna().all()

    everyone = intervals.query("group == 'all'").set_index("metric")["estimate"]
    ratio = checks.query("check == 'impact_ratio'").iloc[0]
    total = audit.iloc[0]
    assert [everyone["impact_ratio"], ratio["estimate"]] == pytest.approx(
        [total["impact_ratio"]] * 2
    )
    assert (ratio["n"], ratio["note"]) == (2700, "300 of 3,000 cases are of no known group")
    assert everyone["fnr"] == pytest.approx(total["good_refused_rate"])
    defaults = checks.query("check == 'defaults'").iloc[0]
    # A study also counts the approvals with no outcome, by their scores.
    assert everyone["bad_grant_share"] == pytest.approx(defaults["estimate"], abs=0.01)
    assert defaults["n"] == total["granted_good"] + total["granted_bad"]


@pytest.mark.parametrize("thinned", [True, False], ids=["approvals", "refusals"])
@pytest.mark.slow
def test_weights_that_follow_the_decision_seldom_show_a_gap_between_equal_groups(thinned):
    rng, significant = np.random.default_rng(0), []
    for _ in range(150):
        cell, granted = rng.integers(0, 2, 2000), rng.random(2000) < 0.6
        kept = (granted != thinned) | (rng.random(2000) < 1 / 8)
        weight = np.where(granted == thinned, 8.0, 1)[kept]
        table = audit_of(cell[kept], granted[kept], weight=weight / weight.mean())
        significant.append(table["p_corrected"].min() < 0.05)
    assert np.mean(significant) <= 0.07


@pytest.mark.slow
def test_intervals_cover_the_rate_under_weights_that_are_independent_of_the_decision():
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        weight = rng.lognormal(0, 0.8, 1200)
        table = audit_of(rng.integers(0, 2, 1200), rng.random(1200) < 0.4, weight=weight)[1:]
        covered += [*(table["selection_rate_low"] < 0.4) & (table["selection_rate_high"] > 0.4)]
    assert 0.92 <= np.mean(covered) <= 0.98


def test_the_variance_of_a_weighted_rate_is_that_of_a_hand_calculation():
    granted, weight = np.arange(110) < 100, np.r_[np.ones(100), np.full(10, 8.0)]
    none = np.zeros(110, dtype=bool)
    record = Record(cell=0 * none, attributes=TWO, has_outcome=none, good=none, weight=weight)
    p = 100 / 180
    variance = (100 * (1 - p) ** 2 + 10 * 64 * p**2) / 180**2
    assert record.effective_size(granted, ~none, TWO[0])[0] == pytest.approx(p * (1 - p) / variance)


def solved(equations, values, wanted):
    """The sum over the `wanted` cells, if it follows from those over the cells of `equations`."""
    mix = np.linalg.lstsq(np.transpose(equations).astype(float), 1.0 * wanted)[0]
    return mix @ values if np.allclose(mix @ equations, wanted) else None


@pytest.mark.parametrize("compare", ["intersections", "each", "both"])
def test_no_sums_of_the_result_files_give_a_small_group_away(compare, tmp_path):
    book = BOOK[:1200].assign(sex=["f", "m"] * 600, action="yes")
    book.loc[book["risk"] > 0.3, "action"] = "no"
    later = book[600:].copy()
    book = book[:600].copy()
    for rows in (book, later):  # one person in each file, safe and approved, who defaulted
        rows.iloc[0] = ["east", 77.7, 33.3, 0.001, 0, "f", "yes"]
    keys = {"groups": ["group", "sex"], "compare": compare, "decision": DECISION}
    study = study_of(book, test=later, **keys)
    cells = list(product(["a", "b", "east"], ["f", "m"]))[:-1]
    east = np.array([group == "east" for group, _ in cells])

    def cells_of(group):
        return [group in ("all", " / ".join(cell), *cell) for cell in cells]

    metrics = study.metrics.query("method == 'baseline'")
    audit = study.audit.query("audited == 'decision'")
    means = study.intervals.query("method == 'baseline' and grant_rate == 'own'")
    means = means.query("metric == 'lent_per_case'").merge(metrics[["attribute", "group", "n"]])
    sums = [
        (audit, audit["granted_bad"], 2),
        (metrics, metrics["n_bad"], 1),
        (metrics, metrics["amount_lent"], 33.3),
        (metrics, metrics["profit"], -0.5 * 33.3),
        (means, means["estimate"] * means["n"], 33.3),
    ]
    for table, values, truth in sums:
        shown = values.notna()
        assert not shown[table["group"].str.startswith("east")].any()
        equations = np.array([cells_of(group) for group in table["group"][shown]])
        assert solved(equations, values[shown], east) != pytest.approx(truth, rel=0.01)
    # The same solver does find a figure that is not hidden.
    equations = np.array([cells_of(group) for group in audit["group"]])
    others = ~audit["group"].str.startswith("east").to_numpy()
    assert solved(equations[others], audit["granted"][others], east) == pytest.approx(2)
    assert "leave out up to 1 person" in " ".join(map(str, study.messages))


def test_a_small_groups_outcomes_and_money_change_no_table_of_a_rule_that_is_given():
    book = BOOK[:900].copy()
    book.loc[[0, 600], ["group", "risk"]] = "east", 0.01
    other = book.copy()
    other.loc[600, ["paid", "amount", "income"]] = 1 - book["paid"][600], 5, 500
    first, second = (
        study_of(each[:600], test=each[600:], method="baseline", methods=["most_profit"])
        for each in (book, other)
    )
    for name in ("metrics", "intervals", "audit", "values", "simulation"):
        tables = [getattr(study, name) for study in (first, second)]
        pd.testing.assert_frame_equal(*tables)


def test_no_set_of_few_people_follows_from_the_groups_that_are_shown():
    rng = np.random.default_rng(0)
    row, column = np.divmod(np.arange(12), 4)
    attributes = [
        Attribute(name, list(range(each.max() + 1)), each, np.zeros(each.max() + 1, dtype=bool))
        for name, each in (("row", row), ("column", column), ("both", np.arange(12)))
    ]
    for _ in range(200):
        people = rng.choice([1, 2, 4, 50, 80], 12)
        groups, left_out, _ = hidden(people, attributes)
        shown = [np.ones(12, dtype=bool)]
        shown += [a.of_cell == k for a in attributes for k in np.flatnonzero(~groups[a.name][1:])]
        equations = np.array(shown) & ~left_out
        assert not left_out[people >= 5].any()
        for cell in np.flatnonzero((people < 5) & ~left_out):
            assert solved(equations, np.zeros(len(shown)), np.arange(12) == cell) is None


def test_a_placeholder_is_no_person_and_blank_persons_each_count_alone(tmp_path, monkeypatch):
    rows = BOOK[:1200].assign(who=np.where(np.arange(1200) < 720, 0, np.arange(1200)))
    rows["action"] = np.where(rows["risk"] < 0.15, "yes", "no")
    keys = {"decision": DECISION, "groups": ["group"]}
    with pytest.raises(InputError, match=r"720 of 1,200 rows have '0'.*missing: \{who: \[0\]\}"):
        Study(rows, person="who", **keys)
    alone = Study(rows, **keys).audit
    pd.testing.assert_frame_equal(
        Study(rows, person="who", missing={"who": [0]}, **keys).audit, alone
    )

    rows.to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.chdir(tmp_path)
    command = (
        "nashfair audit t.csv --decision action --granted yes --groups group --person who -o o"
    )
    monkeypatch.setattr("sys.argv", command.split())
    with pytest.raises(SystemExit, match="--missing who=0"):
        main()
    monkeypatch.setattr("sys.argv", [*command.split(), "--missing", "who=0"])
    main()
    assert pd.read_csv("o/audit.csv")["p_value"].min() == pytest.approx(alone["p_value"].min())


@pytest.mark.parametrize("score", [{}, {"score": None, "features": ["risk"]}], ids=["own", "model"])
def test_a_limit_on_errors_is_refused_where_the_refused_have_no_outcome(score):
    book = BOOK.assign(action=np.where(BOOK["amount"] < 35, "yes", "no"))
    book["paid"] = book["paid"].where(book["action"] == "yes")
    study = study_of(book, decision=DECISION, **score)
    assert study.metrics["fnr"].isna().all()
    assert study.audit["good_refused_rate"].isna().all()
    with pytest.raises(InputError, match=r"`fnr_gap: 0.1` can't be measured.*outcomes of refused"):
        _ = study.vary(limits={"fnr_gap": 0.1}).summary


def test_a_limit_on_groups_is_not_met_where_there_is_one_group():
    study = study_of(BOOK.assign(group="a"), limits={"impact_ratio": 0.8})
    assert study.limits["status"].isna().all()
    assert study.summary["verdict"].iloc[-1] == "misses limits"


@pytest.mark.parametrize("method", ["eq_odds", "calibrated_eq_odds", "nwp_balanced"])
def test_cases_of_no_known_group_are_not_equalised(method):
    blank = BOOK[:400].assign(group="", paid=np.arange(400) % 2)  # the score says nothing of them
    rules = (study_of(book, method=method).rule for book in (BOOK, pd.concat([BOOK, blank])))
    without, among = (rule.decide(BOOK)["grant_chance"].mean() for rule in rules)
    assert among == pytest.approx(without, abs=0.01)


def test_a_log_with_two_columns_of_decisions_must_say_which_is_real():
    rule = study_of().rule
    log = rule.decide(BOOK.assign(decision=1 * (BOOK["amount"] < 30)))
    with pytest.raises(InputError, match=r"both 'decision' and 'nashfair_decision'.*--decision"):
        rule.monitor(log)
    overrides = rule.monitor(log, decision="decision").query("check == 'overrides'")
    differ = (log["decision"] != log["nashfair_decision"]).mean()
    assert overrides["estimate"].iloc[0] == pytest.approx(differ)
    assert differ > 0.2


def test_a_study_trains_a_logistic_model_unless_it_names_another():
    study = study_of(score=None, features=["risk"], svm={"C": 2})
    assert study.summary["method"][0] == "baseline"
    assert study.rule.decide(BOOK)["probability"].corr(-BOOK["risk"]) > 0.9
    assert "Add `model: svm`" in " ".join(map(str, study.messages))


def test_a_score_that_is_no_better_than_chance_is_never_adopted():
    rng = np.random.default_rng(0)
    book = BOOK.assign(noise=rng.random(len(BOOK)), paid=1 * (rng.random(len(BOOK)) < 0.95))
    score = {"column": "noise", "kind": "rank", "cutoff": 0.3}
    study = study_of(book, score=score)
    proposed = study.summary.iloc[-1]
    assert min(proposed["welfare_change_low"], proposed["profit_change_low"]) > 0
    assert proposed["verdict"] == "no clear gain"
    assert "no better than chance" in " ".join(map(str, study.messages))


def test_gini_is_that_of_scikit_learn_and_its_interval_covers_the_truth():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        good, weight = rng.random(400) < 0.8, rng.uniform(0.5, 2, 400)
        score, known = (rng.normal(size=400) + good).round(2), np.ones(400, dtype=bool)
        batch = Batch(score, score, score, 0 * good)
        record = Record(
            cell=0 * good, attributes=TWO, has_outcome=known, good=good, weight=weight, batch=batch
        )
        estimate, low, high = gini([record.take(known)])
        covered.append(low < 0.5205 < high)  # 2 Φ(1 / √2) − 1
    assert estimate == pytest.approx(2 * roc_auc_score(good, score, sample_weight=weight) - 1)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_small_groups_that_their_decisions_tell_apart_are_left_out():
    rows = BOOK[:400].assign(action=["yes", "no"] * 200)
    rows.loc[:3, ["group", "action"]] = "east", "no"
    rows.loc[4:6, ["group", "action"]] = "west", "yes"
    other = rows.assign(paid=rows["paid"].mask(rows["group"] == "west", 1 - rows["paid"]))
    keys = {"decision": DECISION, "groups": ["group"], "outcome": KEYS["outcome"]}
    pd.testing.assert_frame_equal(Study(rows, **keys).audit, Study(other, **keys).audit)


def test_the_outcomes_of_a_period_of_a_few_people_change_no_check():
    rule = study_of().rule
    log = rule.decide(BOOK[:400].assign(branch=["x", "y"] * 200))
    alone = log["decision"].idxmax()
    log.loc[alone, "branch"] = "z"
    other = log.copy()
    other.loc[alone, "paid"] = 1 - log["paid"][alone]
    with pytest.warns(UserWarning, match="leave out up to 1 person"):
        checks = rule.monitor(log, by="branch")
    pd.testing.assert_frame_equal(checks, rule.monitor(other, by="branch"))
    assert checks.query("check == 'defaults'")["estimate"].notna().tolist() == [1, 1, 1, 0]
