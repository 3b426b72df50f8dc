"""Monitoring a log of decisions against the rule that made them."""

import json
import subprocess
import sys
from argparse import Namespace
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

from book import study_of
from helpers import ROOT
from nashfair import Limits, load_rule
from nashfair.commands.monitor import watch
from nashfair.errors import InputError
from nashfair.measures.limits import intervals_of, measured
from nashfair.measures.record import Record
from nashfair.rules.batch import Attribute
from nashfair.tables.writing import write_csv

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def book(rows, seed):
    rng = np.random.default_rng(seed)
    group, home = rng.choice(["a", "b"], rows), rng.choice(["own", "+rent"], rows)
    debt, income = rng.uniform(0, 10, rows).round(2) + (group == "b"), rng.integers(20, 90, rows)
    risk = 1 / (1 + np.exp(3 - 0.3 * debt + (home == "own")))
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 91, rows), "D")
    columns = {"group": group, "home": home, "debt": debt, "income": income}
    columns |= {"amount": rng.integers(5, 20, rows), "applied": days.strftime("%Y-%m-%d")}
    return pd.DataFrame(columns | {"paid": np.where(rng.random(rows) > risk, "yes", "no")})


NEW = book(3000, 1)
LIMITS = {"amount_per_case": 6, "impact_ratio": 0.8, "fnr_gap": 0.3, "profit_share": 0.1}


@pytest.fixture(scope="module")
def rule():
    model = {"score": None, "features": ["debt", "home"], "model": "logistic"}
    return study_of(
        book(4000, 0), **model, outcome={"column": "paid", "good": "yes"}, limits=LIMITS
    ).rule


@pytest.fixture(scope="module")
def log(rule):
    """Only its grants have outcomes."""
    decided = rule.decide(NEW.drop(columns="paid"))
    return decided.assign(paid=NEW["paid"].where(decided["decision"] == 1))


def checks(table, period="all"):
    own = table[(table["period"] == period) & (table["group"].fillna("all") == "all")]
    return own.set_index(own["check"].where(own["check"] != "drift", own["attribute"]))


def test_each_check_is_a_plain_count_of_the_log_and_of_each_month(rule, log):
    found = rule.monitor(log, by="applied")
    assert list(found)[:8] == "period check attribute limit estimate low high status".split()
    assert found["period"].unique().tolist() == ["all", "2024-01", "2024-02", "2024-03"]
    for period, rows in (("all", log), ("2024-02", log[log["applied"].str[:7] == "2024-02"])):
        own, granted = checks(found, period), rows[rows["decision"] == 1]
        rates, bad = rows.groupby("group")["decision"].mean(), granted["paid"] == "no"
        p = granted["calibrated_probability"]
        expected = {
            "amount_per_case": (granted["amount"].sum() / len(rows), 6),
            "impact_ratio": (rates.min() / rates.max(), 0.8),
            "defaults": (bad.mean(), 1 - p.mean()),
            "profit": (
                (granted["amount"] * (0.1 - 0.6 * bad)).mean(),
                (granted["amount"] * (0.6 * p - 0.5)).mean(),
            ),
        }
        for name, pair in expected.items():
            assert own.loc[name, ["estimate", "limit"]].tolist() == pytest.approx(pair)
            assert own["low"][name] < pair[0] < own["high"][name]
        assert own["estimate"]["overrides"] == 0
        assert set(own["status"][["score", "debt", "home"]]) == {"stable"}
        assert "outcomes of refused cases" in own["note"]["fnr_gap"]
        assert own["status"][["fnr_gap", "profit_share"]].isna().all()
    assert "broken" not in set(found["status"][found["check"].isin(LIMITS)])


def test_with_every_outcome_a_gap_is_measured_and_with_none_the_rest_is(rule, log):
    refused = 1 - log["decision"][NEW["paid"] == "yes"].groupby(NEW["group"]).mean()
    found = checks(rule.monitor(log.assign(paid=NEW["paid"])))
    assert found["estimate"]["fnr_gap"] == pytest.approx(np.ptp(refused))
    for none in (log.drop(columns="paid"), log.assign(paid=None)):
        found = checks(rule.monitor(none))
        assert found["estimate"][["defaults", "profit", "fnr_gap"]].isna().all()
        assert found["status"]["impact_ratio"] == "met"
    assert checks(rule.monitor(log.assign(paid="no")))["status"]["defaults"] == "broken"


def test_a_log_with_no_grant_has_no_impact_ratio(rule, log):
    found = checks(rule.monitor(log.head(200).assign(decision=0)))
    assert found.loc["impact_ratio", ["estimate", "low", "high", "status"]].isna().all()


def test_overrides_are_counted_by_group_but_a_cap_or_a_referral_is_none(rule):
    cases = NEW.drop(columns="paid").assign(decision="the input's own")
    cases.loc[:2, "income"] = 0
    log = rule.decide(cases, max_grants=1000, refer=True)
    changed = log.index[(log["group"] == "b") & (log["grant_chance"] == 0)][:30]
    log.loc[changed, "nashfair_decision"] = 1
    with pytest.warns(UserWarning, match=r"Left out: 3 rows of 3,000.*\(rows 0, 1, 2\)"):
        found = rule.monitor(log, decision="nashfair_decision")
    found = found.query("check == 'overrides'").set_index("group")
    sizes = log[3:]["group"].value_counts()
    assert found["estimate"].tolist() == pytest.approx([30 / 2997, 0, 30 / sizes["b"]])
    assert found["note"]["b"] == "30 approved and 0 refused against the rule"


def test_drift_is_the_stability_index_beside_what_chance_gives(rule):
    moved = NEW.assign(home=np.where(NEW.index % 10, "own", "+rent"))
    found = checks(rule.monitor(rule.decide(moved)))
    before = (book(4000, 0)["home"] == "own").mean()
    index = (0.9 - before) * (np.log(0.9 / before) - np.log(0.1 / (1 - before)))
    assert found["estimate"]["home"] == pytest.approx(index, rel=0.005)
    assert found["chance"]["home"] == pytest.approx(chi2.ppf(0.95, 1) * (1 / 4000 + 1 / 3000))
    assert found["status"][["home", "debt"]].tolist() == ["major", "stable"]
    assert "major" not in set(rule.monitor(rule.decide(NEW.head(15)))["status"])


def test_drift_is_from_the_cases_that_weighted_training_rows_stand_for():
    rows = book(1000, 0).assign(w=lambda rows: np.where(rows["home"] == "own", 4, 1))
    model = {"score": None, "features": ["debt", "home"], "model": "logistic"}
    rule = study_of(rows, **model, outcome={"column": "paid", "good": "yes"}, weight="w").rule
    found = checks(
        rule.monitor(rule.decide(rows.loc[rows.index.repeat(rows["w"])].drop(columns="w")))
    )
    assert found["estimate"][["debt", "home"]].tolist() == pytest.approx([0, 0], abs=1e-5)
    assert found["estimate"]["score"] < found["chance"]["score"]
    kish = rows["w"].sum() ** 2 / (rows["w"] ** 2).sum()
    chance = chi2.ppf(0.95, 1) * (1 / round(kish) + 1 / rows["w"].sum())
    assert found["chance"]["home"] == pytest.approx(chance)
    assert checks(rule.monitor(rule.decide(rows)))["status"]["home"] == "stable"
    assert checks(rule.monitor(rule.decide(rows.drop(columns="w"))))["status"]["home"] == "major"


def test_batches_that_share_ids_are_counted_whole(rule):
    source = replace(rule.reader.source, id="id")
    rule = replace(rule, reader=replace(rule.reader, source=source))
    log = pd.concat([rule.decide(NEW[k : k + 100].assign(id=range(100))) for k in (0, 100)])
    with pytest.warns(UserWarning, match="An earlier row has the same id as rows 100, 101"):
        found = checks(rule.monitor(log))
    lent = (log["amount"] * log["decision"]).mean()
    assert found.loc["amount_per_case", ["n", "estimate"]].tolist() == pytest.approx([200, lent])
    assert checks(rule.monitor(log.drop(columns="id")))["n"]["amount_per_case"] == 200


@pytest.mark.parametrize("saved_as", [{}, {"sep": ";", "decimal": ","}])
def test_a_log_that_a_spreadsheet_rounded_is_told_from_another_rules(rule, log, tmp_path, saved_as):
    log, path = log.head(200).astype({"debt": str}), tmp_path / "log.csv"
    log.round(2).to_csv(path, index=False, **saved_as)
    assert rule.monitor(path)["estimate"].tolist() == pytest.approx(
        rule.monitor(log)["estimate"].tolist(), nan_ok=True
    )
    log.assign(probability=log["probability"] - 0.02).round(2).to_csv(path, index=False, **saved_as)
    with pytest.raises(InputError, match="the log of another rule"):
        rule.monitor(path)


def test_a_rule_that_stores_no_bad_label_says_which_it_takes_for_one(rule, log):
    columns = replace(rule.reader.columns, outcome=replace(rule.outcome, bad=()))
    rule = replace(rule, reader=replace(rule.reader, columns=columns))
    with pytest.warns(UserWarning, match="'current' counts as a bad outcome"):
        rule.monitor(log.head(200).replace({"paid": {"no": "current"}}))


def statuses(rates, rows, logs, limits):
    """Of logs in which each group is granted at random at its rate, by monitoring's intervals."""
    rng, none, groups = np.random.default_rng(0), np.zeros(rows, dtype=bool), np.arange(len(rates))
    attributes = [Attribute("group", list(map(str, groups)), groups, groups < 0)]
    known = {"attributes": attributes, "has_outcome": none, "good": none}
    for _ in range(logs):
        group = rng.integers(len(rates), size=rows)
        granted = rng.random(rows) < np.array(rates)[group]
        found = measured(Record(cell=group, decisions={"logged": granted}, **known), 20, ())
        yield [
            limit.status(interval)
            for limit in limits
            for _, interval in intervals_of(limit, found, attributes)
        ]


@pytest.mark.slow
@pytest.mark.parametrize("groups", [2, 10])
def test_a_rule_just_at_its_limits_is_seldom_called_broken(rule, groups):
    limits = Limits(grant_rate=0.45, impact_ratio=0.8)
    found = list(statuses([0.5, 0.4] * (groups // 2), 2000, 300, limits))
    assert np.mean(["broken" in each for each in found]) <= 0.07
    assert np.mean(["near" in each for each in found]) > 0.5


def test_many_groups_at_the_limit_are_not_taken_for_a_breach(rule):
    found = list(statuses([0.5, 0.4] * 5, 1000, 5, Limits(impact_ratio=0.8)))
    assert found == [["near"]] * 5


def test_a_ratio_that_fell_to_0_6_is_caught(rule):
    found = list(statuses([0.4, 0.24], 2000, 20, Limits(impact_ratio=0.8)))
    assert found.count(["broken"]) >= 18


@pytest.mark.slow
def test_a_rule_just_at_its_limits_is_seldom_called_broken_in_any_month(rule):
    rng, log = np.random.default_rng(0), rule.decide(NEW.head(2000).drop(columns="paid"))
    rate = np.where(log["group"] == "a", 0.5, 0.4)
    asked = replace(rule.asked, limits=Limits(grant_rate=rate.mean(), impact_ratio=0.8))
    logs = (log.assign(decision=1 * (rng.random(len(log)) < rate)) for _ in range(100))
    found = [replace(rule, asked=asked).monitor(each, by="applied")["status"] for each in logs]
    assert sum("broken" in set(each) for each in found) <= 7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.to_dict(), "a pandas DataFrame or a path, not a .*dict"),
        (lambda log: log.drop(columns="decision"), "no column 'decision'. Give what"),
        (lambda log: log.assign(decision="withdrawn"), "not a decision.*'withdrawn'.*Write 1"),
        (lambda log: log.assign(decision=None), "no case that was decided"),
        (lambda log: log.assign(method="nwp"), "another rule: its method is nwp.*Give the rule"),
        (lambda log: log.assign(probability=0.5), "another rule.*'probability' is not what"),
        (lambda log: log.assign(grant_chance=1), "another rule.*'grant_chance' is not what"),
        (lambda log: log.replace({"paid": {"no": "current"}}), "'current'.*Leave an outcome blank"),
        (lambda log: log.assign(applied=log.index), "3,000 periods.*how they are spelt"),
        (
            lambda log: log.assign(applied="01/02/2024"),
            "'01/02/2024' could be 2024-02-01 or 2024-01-02.*`dates",
        ),
        (lambda log: log.drop(columns="applied"), "has no column 'applied'"),
    ],
)
def test_a_faulty_log_is_refused_with_the_remedy(rule, log, change, message):
    with pytest.raises(InputError, match=message):
        rule.monitor(change(log), by="applied")


@pytest.mark.parametrize(
    "name", ["nwp_optimal fair", "nwp capacity", "baseline cells", "nwp cells"]
)
def test_a_rule_of_format_1_does_the_checks_that_it_can_and_names_the_rest(name, tmp_path):
    folder = ROOT / "tests/released/59a78b9"
    stored = json.loads((folder / "rules.json").read_text())[name]
    (tmp_path / "rule.json").write_text(json.dumps(stored))
    added = pd.read_csv(folder / "decided.csv.gz", index_col=["rule", "row"]).loc[name]
    found = load_rule(tmp_path / "rule.json").monitor(pd.read_csv(folder / "new.csv").join(added))
    own = checks(found)
    assert own["estimate"]["overrides"] == 0
    assert own["estimate"]["score"] > 0
    if "optimal" in name:
        assert own["estimate"]["grant_rate"] == pytest.approx(added["decision"].mean())
    else:
        assert "format 1" in own["note"]["limits"]
    for feature in stored["reader"]["columns"]["features"]:
        assert "format 1" in own["note"][feature]


@pytest.mark.slow
def test_the_command_writes_its_table_and_page_and_exits_with_3_on_a_breach(rule, tmp_path):
    script = "import sys; from nashfair.cli import main\ntry: main()\nfinally: print(*sys.modules)"

    def run(*arguments):
        command = [sys.executable, "-c", script, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    rule.save(tmp_path / "rule.json")
    march = NEW["applied"] >= "2024-03"
    cases = NEW.assign(amount=NEW["amount"] + 10 * march)
    write_csv(log := rule.decide(cases.drop(columns="paid")), tmp_path / "<log>.csv")
    done = run("monitor", "rule.json", "<log>.csv", "--by", "applied")
    assert done.returncode == 3, done.stderr
    assert "It is broken in 2024-03." in done.stdout
    assert not {"snakemake", "sklearn"} & set(done.stdout.split())
    written = pd.read_csv(tmp_path / "results/monitor/monitor.csv")
    expected = rule.monitor(log, by="applied")
    pd.testing.assert_frame_equal(written, expected, check_dtype=False)
    page = (tmp_path / "results/monitor/report.html").read_text()
    assert "&lt;log&gt;.csv: a limit is broken" in page
    assert page.count("<img") == 4  # with no override, there is no picture of them

    rule.decide(NEW).to_csv(tmp_path / "kept.csv", index=False)
    paths = {"rule": "rule.json", "log": "kept.csv", "output": "out"}
    given = Namespace(
        **{k: tmp_path / v for k, v in paths.items()},
        by=None,
        decision=None,
        sheet=None,
        encoding=None,
    )
    assert watch(given) == 0
    assert (tmp_path / "out/report.html").exists()


def test_a_misspelt_column_or_file_is_named_with_the_remedy(rule, log, tmp_path):
    log = log.head(200).assign(branch="north")
    log.to_csv(tmp_path / "log.csv", index=False)
    for given in (log, tmp_path / "log.csv"):
        with pytest.raises(InputError, match=r"no column 'brnch'\. Did you mean 'branch'"):
            rule.monitor(given, by="brnch")
    with pytest.raises(InputError, match=r"There is no file .*lgo\.csv\. Check its name"):
        rule.monitor(tmp_path / "lgo.csv")


def test_a_monitor_that_cannot_write_its_page_keeps_the_old_table(rule, log, tmp_path):
    rule.save(tmp_path / "rule.json")
    write_csv(log, tmp_path / "log.csv")
    (tmp_path / "report.html").mkdir()
    (tmp_path / "monitor.csv").write_text("old")
    files = {"rule": tmp_path / "rule.json", "log": tmp_path / "log.csv", "output": tmp_path}
    with pytest.raises(InputError, match="cannot be written"):
        watch(Namespace(**files, by=None, decision=None, sheet=None, encoding=None))
    assert (tmp_path / "monitor.csv").read_text() == "old"
