"""What the monitor says of logs in which one thing was changed."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from book import study_of
from nashfair import load_rule
from nashfair.cli import main
from nashfair.deploy.log import Reading, read_log
from nashfair.deploy.monitoring import monitor
from nashfair.deploy.watching import Watch
from nashfair.errors import InputError
from nashfair.report.monitor import Account

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.usefixtures("few_resamples"),
]

PARTS = ["by_overrides", "by_mix", "by_applicants"]
LIMITS = {"grant_rate": 0.5, "amount_per_case": 7, "bad_grant_share": 0.2, "impact_ratio": 0.7}


def book(rows, seed):
    rng = np.random.default_rng(seed)
    sex, area = rng.choice(["f", "m"], rows), rng.choice(["north", "south"], rows)
    columns = {"sex": sex, "area": area, "home": rng.choice(["own", "rent"], rows)}
    columns["debt"] = rng.uniform(0, 10, rows).round(2) + 1.5 * (area == "south")
    columns["on_time"] = np.where(rng.random(rows) < 0.94, 100, rng.integers(60, 100, rows))
    columns |= {"income": rng.integers(20, 90, rows), "amount": rng.integers(5, 20, rows)}
    columns["papers"] = rng.choice(["full", "none"], rows, p=[0.95, 0.05])
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 91, rows), "D")
    rows = pd.DataFrame(columns | {"applied": days.strftime("%Y-%m-%d")})
    risk = -3 + 0.3 * rows["debt"] - (rows["home"] == "own") + (100 - rows["on_time"]) / 20
    return rows.assign(paid=1 * (rng.logistic(size=len(rows)) > risk))


PAST = book(2000, 0)


def rule_of(rows=PAST, **keys):
    usual = {"score": None, "features": ["debt", "home", "on_time"], "groups": ["sex", "area"]}
    usual |= {"compare": "each", "limits": LIMITS | {"safest_first": True}, "currency": "EUR"}
    return study_of(rows, **usual | {"require": {"No papers": "papers == 'full'"}} | keys).rule


@pytest.fixture(scope="module")
def rule(tmp_path_factory):
    rule_of(method="reweighted").save(path := tmp_path_factory.mktemp("rule") / "rule.json")
    return load_rule(path)


def watched(rule, log, **options):
    """The whole log's rows by check and attribute, and what is said of it."""
    found = monitor(rule, read_log(rule, log, Reading(**options)))
    account, table = Account(found, "log.csv"), found.table.fillna({"attribute": ""})
    said = [text for each in account.findings for text in (*each.sentences, *each.steps)]
    whole = table[(table["period"] == "all") & (table["group"].fillna("all") == "all")]
    measured = table.dropna(subset="in_study")
    assert measured[["in_study", *PARTS]].sum(axis=1).tolist() == pytest.approx(
        measured["estimate"].tolist()
    )
    return whole.set_index(["check", "attribute"]).sort_index(), " ".join([account.headline, *said])


def ratio(log, by):
    rates = log.groupby(by)["decision"].mean()
    return rates.min() / rates.max()


def test_overrides_alone_are_the_whole_change(rule):
    log = rule.decide(PAST)
    changed = log.assign(decision=log["decision"].mask((log["sex"] == "f") & (log.index % 2), 0))
    found, said = watched(rule, changed)
    before, after = ratio(log, "sex"), ratio(changed, "sex")
    row = found.loc["impact_ratio", "sex"]
    assert row[["in_study", *PARTS]].tolist() == pytest.approx([before, after - before, 0, 0])
    lost = ((changed["decision"] - log["decision"]) * log["amount"]).mean()
    assert found.loc[("amount_per_case", ""), PARTS].tolist() == pytest.approx([lost, 0, 0])
    rates = changed.groupby("sex")["decision"].mean()
    assert f"{rates['f']:.1%} of “f” were approved, against {rates['m']:.1%} of “m”" in said
    assert f"Review the {(changed['decision'] != log['decision']).sum()} overrides" in said
    assert "Refit" not in said


def test_a_new_mix_of_groups_alone_is_the_whole_change(rule):
    log = rule.decide(PAST)
    mixed = pd.concat([log, *[log[(log["area"] == "north") & (log["sex"] == "m")]] * 4])
    found, _ = watched(rule, mixed)
    more = mixed["decision"].mean() - log["decision"].mean()
    assert found.loc[("grant_rate", ""), PARTS].tolist() == pytest.approx([0, more, 0])
    fall = ratio(mixed, "sex") - ratio(log, "sex")
    assert found.loc[("impact_ratio", "sex"), PARTS].tolist() == pytest.approx([0, fall, 0])
    assert found.loc[("drift", "area"), ["status", "effect"]].tolist() == [
        "moderate" if found["estimate"]["drift", "area"] < 0.25 else "major",
        pytest.approx(more),
    ]


def test_other_applicants_in_one_group_and_month_are_traced_to_their_input(rule):
    worse = (PAST["sex"] == "f") & (PAST["applied"] >= "2024-03")
    log = rule.decide(PAST.assign(debt=PAST["debt"] + 4 * worse))
    found, said = watched(rule, log, by="applied")
    fall = ratio(log, "sex") - ratio(rule.decide(PAST), "sex")
    assert found.loc[("impact_ratio", "sex"), PARTS].tolist() == pytest.approx([0, 0, fall])
    assert said.startswith("A limit is broken in 2024-03 In 2024-03, ")
    assert "What moved the score the most: debt. Refit the rule" in said
    assert "no clear drift" not in said


@pytest.mark.slow
def test_the_parts_add_up_with_weights_gaps_and_a_cap():
    rows = PAST.assign(w=1 + PAST.index % 3)
    limits = {"fnr_gap": 0.2, "fpr_gap": 0.2, "grant_rate": 0.5}
    rule = rule_of(rows, weight="w", limits=limits, compare="both")
    log = rule.decide(book(1000, 1).assign(w=rows["w"]), max_grants=300)
    found, _ = watched(rule, log)
    assert found["in_study"][[*limits]].notna().all()
    capped = np.average(log["reason"].str.contains("capacity"), weights=log["w"])
    assert found["by_overrides"]["grant_rate", ""] == pytest.approx(-capped)


def test_drift_is_ranked_by_what_it_does_to_the_approvals(rule):
    moved = {"income": 3 * PAST["income"], "amount": 3 * PAST["amount"], "debt": PAST["debt"] + 2}
    moved["papers"] = PAST["papers"].where(PAST.index % 5 > 1, "none")
    moved["on_time"] = PAST["on_time"].where(PAST.index % 2 > 0, PAST["on_time"].clip(upper=99))
    log = rule.decide(PAST.assign(**moved))
    found, said = watched(rule, log)
    assert set(found["status"]["drift"][[*moved]]) == {"major"}
    assert set(found["status"]["drift"][["home", "sex", "area"]]) == {"stable"}
    for name in ("debt", "papers", "income"):
        undone = rule.decide(PAST.assign(**moved | {name: PAST[name]}))
        effect = log["decision"].mean() - undone["decision"].mean()
        assert found["effect"]["drift", name] == pytest.approx(effect, abs=0.02)
    told = re.findall(r"“(\w+)” has a major shift", said)
    assert (len(told), told[:2]) == (3, ["papers", "debt"])


@pytest.mark.slow
def test_steady_inputs_seldom_drift_in_any_column_or_month(rule):
    """A hundred logs, each of 12 months of 40 cases, where chance moves the index a lot."""
    log = read_log(rule, rule.decide(book(48_000, 1)), Reading())
    watch, drifts = Watch(rule, log._replace(periods=dict.fromkeys(range(12)))), 0
    for months in np.arange(48_000).reshape(100, 12, 40):
        rows = (row for k in (months.ravel(), *months) for row in watch.rows(log.cases.take(k)))
        drifts += any(row["status"] in ("moderate", "major") for row in rows)
    assert drifts <= 7


def test_a_budget_is_not_broken_within_the_error_of_the_fit():
    rule = study_of(
        rows := PAST[:400].assign(group="a", risk=PAST["debt"] / 20), limits={"grant_rate": 0.3}
    ).rule
    log = pd.concat([rule.decide(rows)] * 40, ignore_index=True)
    for share, status in ((0.33, "near"), (0.37, "broken")):
        found, _ = watched(rule, log.assign(decision=1 * (log.index < share * len(log))))
        assert found["status"]["grant_rate", ""] == status


def test_a_missing_column_of_groups_leaves_the_limit_on_the_other(rule):
    with pytest.warns(UserWarning, match="groups other than area were not checked.*'sex'"):
        log = rule.decide(PAST.drop(columns="sex"))
    found, said = watched(rule, log)
    assert found["estimate"]["impact_ratio", "area"] == pytest.approx(ratio(log, "area"))
    assert found["in_study"]["impact_ratio", "area"] == pytest.approx(ratio(log, "area"))
    assert "by sex and drift in the mix of “sex”: the log lacks that column" in said


def test_young_loans_meet_nothing(rule):
    log = rule.decide(PAST)
    young = log.assign(paid=log["paid"].where((log["applied"] < "2024-03") | (log.index % 2)))
    found = rule.monitor(young, by="applied").set_index("period")
    found = found[found["check"].isin(["defaults", "profit", "bad_grant_share"])]
    assert found["status"][["all", "2024-03"]].isna().all()
    assert found["note"][["all", "2024-03"]].str.contains("have no outcome yet").all()
    assert found["status"]["2024-02"].notna().all()
    older = rule.monitor(young, where='applied < "2024-03-01"')
    assert older.query("check == 'defaults'")["status"].notna().all()


@pytest.mark.parametrize(
    "spelling",
    ["%d-%b-%Y", "%Y/%m/%d", "%Y%m%d", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%B %d, %Y", "%d%b%y"],
)
def test_dates_that_can_be_read_one_way_give_months(rule, spelling):
    log = rule.decide(PAST[:60])
    spelt = log.assign(applied=pd.to_datetime(log["applied"]).dt.strftime(spelling))
    spelt.loc[0, "applied"] = log.loc[0, "applied"] = None
    found, iso = (read_log(rule, each, Reading(by="applied")).periods for each in (spelt, log))
    assert list(found) == ["2024-01", "2024-02", "2024-03", "(blank)"]
    np.testing.assert_equal(found, iso)


@pytest.mark.slow
def test_the_command_advises_its_own_options_and_its_page_stands_alone(rule, tmp_path, monkeypatch):
    def run(*options):
        files = (str(tmp_path / name) for name in ("rule.json", "log.csv"))
        monkeypatch.setattr("sys.argv", ["_", "monitor", *files, "-o", str(tmp_path), *options])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code

    rule.save(tmp_path / "rule.json")
    cases = PAST[:300].assign(applied=["01/02/2024", "01/03/2024", "soon"] * 100)
    cases.loc[:9, ["sex", "papers"]] = "unknown", "lost"
    rule.decide(cases).to_csv(tmp_path / "log.csv", index=False)
    assert 'such as `--dates applied="%d/%m/%Y"`' in run("--by", "applied")
    dates = "--by", "applied", "--dates", "applied=%d/%m/%Y"
    assert "list it under `--missing`" in run(*dates)
    assert run(*dates, "--missing", "applied=soon", "--unknown", "unknown") == 0
    table, page = pd.read_csv(tmp_path / "monitor.csv"), (tmp_path / "report.html").read_text()
    assert table["period"].unique().tolist() == ["all", "2024-02", "2024-03", "(blank)"]
    assert table.query("check == 'impact_ratio'")["n"].iloc[0] == 290
    assert "log.csv, column &#39;papers&#39;" in page
    assert "Lend at most EUR 7" in page
    page = re.sub(r'src="data:.*?"|<style>.*</style>', "", page, flags=re.DOTALL)
    assert not re.findall(f"href=|{tmp_path}|grant|{'|'.join(LIMITS)}", page)


def test_a_date_unlike_the_others_is_named(rule):
    log = rule.decide(PAST[:4]).assign(applied=["1/31/2024", "2/28/2024", "3/1/2024", "31/1/2024"])
    with pytest.raises(InputError, match="row 3: not a date like the others"):
        rule.monitor(log, by="applied")


def test_an_older_rule_says_what_it_cannot_show(rule):
    seen = replace(rule.training_rows, others={}, labels={}, score=None)
    older = replace(rule, profile=None, training_rows=seen, words={}, currency=None)
    _, said = watched(older, rule.decide(PAST).assign(decision=1))
    assert "This rule.json is too old to show why" in said
    assert re.search("Drift in “amount”.*: this rule.json is too old to store their spread", said)


def test_the_profile_stores_no_figure_of_a_few_people(tmp_path):
    """One group has 3 people, and another has 30 of whom 2 are approved."""
    rows = PAST[:600].assign(group=["tiny"] * 3 + ["poor"] * 30 + ["a"] * 567, risk=0.3)
    rows.loc[[0, 3, 4, *range(300, 600)], "risk"] = 0.1
    stored = []
    for amount in (5, 19):
        rows.loc[[3, 4], "amount"] = amount
        study_of(rows, method="baseline").rule.save(tmp_path / "rule.json")
        stored.append(json.loads((tmp_path / "rule.json").read_text())["profile"])
    assert stored[0] == stored[1]
    assert stored[0]["keys"] == [["a"], ["poor"]]
    assert stored[0]["share"] == pytest.approx([0.95, 0.05])


def test_a_few_overrides_do_not_give_their_amounts_away(rule):
    log = rule.decide(PAST)
    log.loc[log.index[log["decision"] == 0][:4], "decision"] = 1
    found, _ = watched(rule, log)
    assert found["by_overrides"][["amount_per_case", "bad_grant_share"]].tolist() == [0, 0]
    assert found["by_overrides"]["grant_rate", ""] == pytest.approx(4 / len(log))
