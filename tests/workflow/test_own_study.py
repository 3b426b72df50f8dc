"""A user's table, from its file to its report."""

import io
import os
import re
import shutil
import sys
from contextlib import chdir
from html import escape, unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import yaml

from helpers import ROOT, Project, run
from nashfair import Study
from nashfair.config.description import RESULTS
from nashfair.paper import datasets


def example(name):
    return yaml.safe_load((ROOT / "config/examples" / f"{name}.yaml").read_text())


def test_the_compas_audit_reproduces_propublicas_table(raw_data, tmp_path):
    table = datasets.compas(raw_data / "compas-scores-two-years.csv")
    study = Study(**example("compas_audit")["studies"]["compas_audit"] | {"table": table})
    study.report(tmp_path / "report.html")
    audit = study.audit.set_index("group")
    cells = ["granted_good", "refused_good", "granted_bad", "refused_bad"]
    assert audit.loc[["all", "African-American", "Caucasian"], cells].to_numpy().tolist() == [
        [2681, 1282, 1216, 2035],
        [990, 805, 532, 1369],
        [1139, 349, 461, 505],
    ]
    page = (tmp_path / "report.html").read_text()
    assert "Too small to judge, with under 20 cases: Native American." in page
    opening = "no new offence, 44.8% of African-American were rated high-risk, against 23.5% of"
    assert opening in page
    assert "Rated high-risk, of those with no new offence<small>false positive rate" in page
    assert "released" not in page
    rated_high = audit["good_refused_rate"]  # the disparity that Aequitas publishes
    assert rated_high["African-American"] / rated_high["Caucasian"] == pytest.approx(1.912093)


@pytest.mark.slow
def test_an_audit_alone_is_one_job_of_the_workflow(raw_data, tmp_path):
    project, config = Project(tmp_path), example("ratings_audit")
    table = datasets.compas(raw_data / "compas-scores-two-years.csv")
    table.to_csv(tmp_path / "compas.csv", index=False)
    config["studies"]["ratings_audit"]["table"] = "compas.csv"
    config["studies"]["ratings_audit"] |= {"controls": ["age"], "terms": ["decile_score"]}
    targets = (f"results/studies/ratings_audit/{name}.csv" for name in ("pairs", "terms"))
    printed = project.run(*targets, **config)
    assert set(re.findall(r"^(?:local)?rule (\w+):", printed, re.M)) == {
        "write_report_ratings_audit"
    }
    audit = project.table("studies/ratings_audit/audit.csv").set_index("group")
    assert audit.loc["African-American", ["granted", "n"]].tolist() == [990 + 532, 3696]


@pytest.mark.slow
def test_on_adult_balanced_nwp_narrows_the_gap_by_race_at_little_cost(raw_data):
    table = datasets.adult(raw_data / "adult.data", raw_data / "adult.test")
    study = Study(**example("adult")["studies"]["adult_race"] | {"table": table, "splits": 3})
    found = study.metrics.query("group == 'all'").groupby("method")[["accuracy"]].mean()
    found["gap"] = study.summary.set_index("method")["error_gap"]
    assert found["accuracy"]["svm"] == pytest.approx(0.8511, abs=0.004)
    assert found["accuracy"]["nwp_balanced"] > found["accuracy"]["svm"] - 0.003
    assert found["gap"]["nwp_balanced"] < found["gap"]["svm"]


def test_the_guides_commands_work_and_download_nothing(guide):
    page = (ROOT / "docs/your-study.md").read_text()
    [study] = re.findall(r"```yaml\n(studies:.*?)```", page, re.DOTALL)
    assert yaml.safe_load(study) == example("loans")
    assert {path.name[:9] for path in (guide / "data").iterdir()} == {"synthetic"}
    results = guide / "results/studies/loans"
    listed = {path.name for path in results.glob("*.csv")}
    described = re.findall(r"^\| `(\w+\.csv)`", (ROOT / "docs/report.md").read_text(), re.MULTILINE)
    assert listed < set(described) == {name for name in RESULTS if name.endswith(".csv")}
    named = re.findall(r"<code>(\w+\.(?:csv|json))</code>", (results / "report.html").read_text())
    assert set(named) == listed - {"swaps.csv", "refused_risk.csv"} | {"rule.json"}
    new = pd.read_csv(guide / "data/synthetic_applicants.csv", dtype=str)
    assert pd.read_csv(results / "decisions.csv", dtype=str)[list(new)].equals(new)
    assert (guide / "decided.csv").read_bytes() == (results / "decisions.csv").read_bytes()
    opening = " ".join(unescape(re.sub("<.*?>", "", (results / "report.html").read_text())).split())
    [quoted] = re.findall(r"(?:^> .*\n)+", page, re.MULTILINE)
    assert " ".join(quoted.replace("> ", "").split()) in opening


HOSTILE = ["<script>alert(1)</script>", r"$\frac{$ & {x}", "=SUM(A1)", "All", "_日本"]
STUDY = {
    "table": "my loans $2026.csv",
    "outcome": {"column": "Paid", "good": True},
    "groups": ["<b>who</b>"],
    "score": {"column": "credit score", "kind": "rank", "higher_is": "better", "cutoff": 600},
    "utilities": {"lending": {"amount": "loan", "income": 50, "interest": 0.1, "loss": 0.5}},
    "apply_to": "my loans $2026.csv",
    "simulation": {"replicates": 5},
    "labels": {"refuse": "<i>no", "institution": "<i>no $x$"},
}


def messy_table():
    rng = np.random.default_rng(0)
    score = rng.integers(400, 850, 1000)
    paid = np.where(rng.random(1000) < score / 850, "yes", "No")
    table = pd.DataFrame({"<b>who</b>": HOSTILE * 200, "Credit Score": score, "paid": paid})
    table["loan"] = rng.uniform(1, 40, 1000).round(2)
    text = "Export\r\n\r\n" + table.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    return text.encode("utf-8-sig")


def report(folder, **keys):
    """Build the report on STUDY with these keys changed, as the command does."""
    (folder / "mine.yaml").write_text(yaml.safe_dump({"studies": {"mine": STUDY | keys}}))
    with chdir(folder):
        Study.from_config("mine.yaml", "mine").save("results/studies/mine")
    return Project(folder)


@pytest.fixture
def messy(tmp_path):
    (tmp_path / STUDY["table"]).write_bytes(messy_table())
    return Project(tmp_path)


def test_users_text_stays_text_and_the_input_is_not_touched(messy):
    report(messy.folder)
    assert (messy.folder / STUDY["table"]).read_bytes() == messy_table()
    assert not (messy.folder / "data").exists()

    results = messy.folder / "results/studies/mine"
    page = (results / "report.html").read_text()
    assert "<script" not in page
    assert "<b>who" not in page
    assert "<i>no" not in page
    assert re.search(r'gains 50% of a repaid loan\. <span class="tag assumed">', page)
    assert not re.search(r'one that defaults\. <span class="tag assumed">', page)
    drawn = "".join(ElementTree.parse(results / "gains.svg").getroot().itertext())
    for label in HOSTILE:
        assert escape(label) in page
        assert label in drawn
    for path in results.glob("*.csv"):
        assert not re.search(r'(?:^|,)"?=', path.read_text(), re.MULTILINE), path
    groups = set(messy.table("studies/mine/metrics.csv")["group"])
    assert {"all", "All (group)", "'=SUM(A1)"} < groups


@pytest.mark.slow
def test_bad_input_is_explained_on_the_console_without_a_traceback(messy):
    study = STUDY | {"outcome": {"column": "payd", "good": True}}
    printed = messy.run("results/studies/mine/report.html", studies={"mine": study}, succeeds=False)
    assert "my loans $2026.csv has no column 'payd'. Did you mean 'paid'?" in printed[-600:]
    assert "Traceback" not in printed


@pytest.mark.slow
def test_a_file_replaced_by_an_older_one_is_read_again(messy):
    study = STUDY | {"apply_to": "new.csv"}
    table, new = messy.folder / STUDY["table"], messy.folder / "new.csv"
    new.write_bytes(table.read_bytes())
    targets = [f"results/studies/mine/{name}.csv" for name in ("audit", "decisions")]
    messy.run(*targets, studies={"mine": study})
    assert messy.planned(*targets, studies={"mine": study}) == set()
    for path, rule in [(new, "write_report_mine"), (table, "read_cases")]:
        path.write_bytes(path.read_bytes().replace(b"yes", b"No", 1))
        os.utime(path, (0, 0))
        assert rule in messy.planned(*targets, studies={"mine": study})


def test_a_later_file_takes_the_place_of_the_splits(tmp_path):
    past = pd.read_csv(io.BytesIO(messy_table()), sep=";", decimal=",", skiprows=2)
    later = past.tail(300).assign(**{"Credit Score": past["Credit Score"] - 50})
    past.head(700).to_csv(tmp_path / "past.csv", index=False)
    later.to_parquet(tmp_path / "later.parquet")
    project = report(tmp_path, table="past.csv", test="later.parquet", apply_to="past.csv")
    metrics = project.table("studies/mine/metrics.csv")
    [found] = metrics.query("method == 'baseline' and group == 'all'").itertuples()
    granted, good = later["Credit Score"] >= 600, later["paid"] == "yes"
    assert (found.n, found.n_good) == (300, good.sum())
    assert found.accuracy == pytest.approx((granted == good).mean())
    assert "on later.parquet" in (project.folder / "results/studies/mine/report.html").read_text()


@pytest.mark.slow
def test_a_table_that_the_study_cannot_have_names_the_key_to_add(messy):
    study = {key: value for key, value in STUDY.items() if key != "apply_to"}
    printed = messy.run(
        "results/studies/mine/decisions.csv", studies={"mine": study}, succeeds=False
    )
    assert "Add `apply_to`" in printed[-600:]
    assert "Traceback" not in printed


def test_a_method_that_leaves_every_group_worse_off_is_flagged(messy):
    # A bank that loses everything on a default refuses borrowers who have nothing to lose.
    lending = STUDY["utilities"]["lending"] | {"loss": 1, "harm": 0}
    report(messy.folder, utilities={"lending": lending}, nwp={"goal": "profit"})
    page = (messy.folder / "results/studies/mine/report.html").read_text()
    assert "NWP leaves no group better off than today" in page
    frontier = messy.table("studies/mine/frontier.csv").query("strength == 1")
    assert frontier["selection_rate"].is_monotonic_decreasing
    assert frontier["selection_rate"].nunique() > 1  # the goal does not override the sweep


def test_a_scenario_changes_its_keys(guide):
    results = guide / "results"
    table = pd.read_csv(results / "studies/loans/what_if.csv").set_index(["scenario", "method"])
    summary = pd.read_csv(results / "studies/loans/summary.csv").set_index("method")
    pd.testing.assert_frame_equal(table.loc["default"], summary)
    ratio = table["impact_ratio"].xs("nwp_optimal", level=1)
    assert ratio["no_group_limit"] != ratio["default"]
    assert "impact_ratio" not in " ".join(table.loc["no_group_limit", "breaks"].dropna())
    assert "impact_ratio" in table["breaks"]["harsher", "baseline"]
    profit, welfare = (
        table[key].xs("most_profit", level=1) for key in ("profit_change", "welfare_change")
    )
    assert profit.nunique() == 1
    assert welfare["default"] == welfare["no_group_limit"]
    own = table["welfare_change"].xs("nwp_optimal", level=1)
    assert own["harsher"] != own["default"]


def test_what_a_method_leaves_on_the_table_is_what_a_lot_between_two_best_rules_adds(guide):
    table = pd.read_csv(guide / "results/studies/loans/frontier.csv")
    best = table.query("sweep == 'limits'").sort_values("institution_weight")
    methods = table[table["sweep"].isna()]
    places = np.linspace(0, len(best) - 1, 200_001)
    gains = {"subject": "subject_welfare", "institution": "profit_per_case"}
    curve = {k: np.interp(places, range(len(best)), best[gain]) for k, gain in gains.items()}
    for own, other in (list(gains), list(gains)[::-1]):
        left = methods[f"left_for_{own}"]
        assert left.max() > 0
        for found, (_, row) in zip(left, methods.iterrows(), strict=True):
            added = curve[own][curve[other] >= row[gains[other]]] - row[gains[own]]
            assert found == pytest.approx(added.max(initial=0), abs=1e-3 * left.max())


@pytest.mark.slow
def test_the_workflow_writes_the_commands_bytes_and_does_not_take_them_for_its_own(guide, tmp_path):
    project, config = Project(tmp_path), ROOT / "config/examples/loans.yaml"
    shutil.copytree(guide / "data", tmp_path / "data")
    command = [sys.executable, "-c", "from nashfair.cli import main; main()", "report"]
    report = "results/studies/loans/report.html"

    def files(folder):
        return {path.name: path.read_bytes() for path in folder.glob("results/studies/loans/*.*")}

    assert report not in run([*command, "-n", config], tmp_path).splitlines()
    printed = run([*command, "--config", "shards={splits: 2}", config], tmp_path)
    assert printed.splitlines()[-1] == report
    assert files(tmp_path) == files(guide)
    not_asked = {"scorecard.csv", "scorecard.svg", "pairs.csv", "terms.csv"}
    assert set(files(guide)) == set(RESULTS) - not_asked

    other = example("loans")
    other["studies"]["loans"]["limits"]["grant_rate"] = 0.5
    (tmp_path / "other.yaml").write_text(yaml.safe_dump(other))
    run([*command, "other.yaml"], tmp_path)
    assert files(tmp_path) != files(guide)
    project.run(report, shards={"splits": 2}, **example("loans"))
    assert files(tmp_path) == files(guide)
    assert project.planned(report, shards={"splits": 2}, **example("loans")) == set()
