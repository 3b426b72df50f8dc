"""A user's table, through the workflow to its report."""

import io
import os
import re
from html import escape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import yaml

from helpers import ROOT, Project
from nashfair.measures.overview import overview


def example(name):
    return yaml.safe_load((ROOT / "config/examples" / f"{name}.yaml").read_text())


def test_the_compas_audit_reproduces_propublicas_table(project):
    project.run("results/studies/compas_audit/report.html", **example("compas_audit"))
    audit = project.table("studies/compas_audit/audit.csv").set_index("group")
    cells = ["granted_good", "refused_good", "granted_bad", "refused_bad"]
    assert audit.loc[["all", "African-American", "Caucasian"], cells].to_numpy().tolist() == [
        [2681, 1282, 1216, 2035],
        [990, 805, 532, 1369],
        [1139, 349, 461, 505],
    ]
    page = (project.folder / "results/studies/compas_audit/report.html").read_text()
    assert re.search(r"Too small to judge[^<]*:\s+Asian, Native American\.", page)
    assert "detained, of those with no new offence: 44.8% and 23.5%" in page
    assert "released, of those with a new offence: 28.0% and 47.7%" in page


@pytest.mark.slow
def test_on_adult_balanced_nwp_narrows_the_gap_by_race_at_little_cost(project):
    config = example("adult")
    config["studies"]["adult_race"]["splits"] = 3
    project.run("results/studies/adult_race/metrics.csv", **config)
    found = overview(project.table("studies/adult_race/metrics.csv"), 0).set_index("method")
    assert found["accuracy"]["svm"] == pytest.approx(0.8511, abs=0.004)
    assert found["accuracy"]["nwp_balanced"] > found["accuracy"]["svm"] - 0.003
    assert found["gap"]["nwp_balanced"] < found["gap"]["svm"]


def test_the_guides_commands_work_and_download_nothing(guide):
    page = (ROOT / "docs/your-study.md").read_text()
    [study] = re.findall(r"```yaml\n(studies:.*?)```", page, re.DOTALL)
    assert yaml.safe_load(study) == example("loans")
    assert {path.name[:9] for path in (guide / "data").iterdir()} == {"synthetic"}
    results = guide / "results/studies/loans"
    listed = set(re.findall(r"^\| `(\w+\.csv)`", page, re.MULTILINE))
    assert {path.name for path in results.glob("*.csv")} == listed
    links = set(re.findall(r'href="([\w.]+)"', (results / "report.html").read_text()))
    assert links == listed | {"rule.json"}
    new = pd.read_csv(guide / "data/synthetic_applicants.csv", dtype=str)
    assert pd.read_csv(results / "decisions.csv", dtype=str)[list(new)].equals(new)
    assert (guide / "decided.csv").read_bytes() == (results / "decisions.csv").read_bytes()
    [example_of_readme] = re.findall(
        r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL
    )
    assert yaml.safe_load(example_of_readme) == example("loans")
    opening = " ".join(re.sub("<.*?>", "", (results / "report.html").read_text()).split())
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


@pytest.fixture
def messy(once, tmp_path):
    """A folder with that table, in which the report on STUDY has been made."""

    def fill(folder):
        (folder / STUDY["table"]).write_bytes(messy_table())
        Project(folder).run("results/studies/mine/report.html", studies={"mine": STUDY})

    return Project(once("messy", fill)).copy(tmp_path)


def test_users_text_stays_text_and_the_input_is_not_touched(messy):
    assert (messy.folder / STUDY["table"]).read_bytes() == messy_table()
    assert not (messy.folder / "data").exists()

    results = messy.folder / "results/studies/mine"
    page = (results / "report.html").read_text()
    assert "<script" not in page
    assert "<b>who" not in page
    assert "<i>no" not in page
    assert re.search(r'gain 0\.5 <span class="tag assumed">', page)
    assert not re.search(r'loss 0\.5 <span class="tag assumed">', page)
    drawn = "".join(ElementTree.parse(results / "gains.svg").getroot().itertext())
    for label in HOSTILE:
        assert escape(label) in page
        assert label in drawn
    for path in results.glob("*.csv"):
        assert not re.search(r'(?:^|,)"?=', path.read_text(), re.MULTILINE), path
    groups = set(messy.table("studies/mine/metrics.csv")["group"])
    assert {"all", "All (group)", "'=SUM(A1)"} < groups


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
    for path, rule in [(new, "decide_new_cases"), (table, "read_cases")]:
        path.write_bytes(path.read_bytes().replace(b"yes", b"No", 1))
        os.utime(path, (0, 0))
        assert rule in messy.planned(*targets, studies={"mine": study})


@pytest.mark.slow
def test_a_later_file_takes_the_place_of_the_splits(project):
    past = pd.read_csv(io.BytesIO(messy_table()), sep=";", decimal=",", skiprows=2)
    later = past.tail(300).assign(**{"Credit Score": past["Credit Score"] - 50})
    past.head(700).to_csv(project.folder / "past.csv", index=False)
    later.to_parquet(project.folder / "later.parquet")
    study = STUDY | {"table": "past.csv", "test": "later.parquet", "apply_to": "past.csv"}
    project.run("results/studies/mine/report.html", studies={"mine": study})
    metrics = project.table("studies/mine/metrics.csv")
    [found] = metrics.query("method == 'baseline' and group == 'all'").itertuples()
    granted, good = later["Credit Score"] >= 600, later["paid"] == "yes"
    assert (found.n, found.n_good) == (300, good.sum())
    assert found.accuracy == pytest.approx((granted == good).mean())
    assert "on later.parquet" in (project.folder / "results/studies/mine/report.html").read_text()


def test_a_table_that_the_study_cannot_have_names_the_key_to_add(messy):
    (messy.folder / "results/studies/mine/decisions.csv").unlink()
    study = {key: value for key, value in STUDY.items() if key != "apply_to"}
    printed = messy.run(
        "results/studies/mine/decisions.csv", studies={"mine": study}, succeeds=False
    )
    assert "Add `apply_to`" in printed[-600:]
    assert "Traceback" not in printed


@pytest.mark.slow
def test_a_method_that_leaves_every_group_worse_off_is_flagged(messy):
    # A bank that loses everything on a default refuses borrowers who have nothing to lose.
    lending = STUDY["utilities"]["lending"] | {"loss": 1, "harm": 0}
    study = STUDY | {"utilities": {"lending": lending}, "nwp": {"goal": "profit"}}
    messy.run("results/studies/mine/report.html", studies={"mine": study})
    page = (messy.folder / "results/studies/mine/report.html").read_text()
    assert "<b>NWP leaves every group worse off</b>" in page
    frontier = messy.table("studies/mine/frontier.csv").query("strength == 1")
    assert frontier["selection_rate"].is_monotonic_decreasing
    assert frontier["selection_rate"].nunique() > 1  # the goal does not override the sweep


def test_a_scenario_changes_its_keys_and_shares_what_it_can(guide):
    results = guide / "results"
    table = pd.read_csv(results / "studies/loans/what_if.csv").set_index(["scenario", "method"])
    summary = pd.read_csv(results / "studies/loans/summary.csv").set_index("method")
    pd.testing.assert_frame_equal(table.loc["default"], summary)
    assert not table["uses_group"]["no_group_limit", "nwp_optimal"]
    assert table["uses_group"]["harsher", "nwp_optimal"]
    profit, welfare = (
        table[key].xs("most_profit", level=1) for key in ("profit_change", "welfare_change")
    )
    assert profit.nunique() == 1
    assert welfare["harsher"] != welfare["default"] == welfare["no_group_limit"]
    made = {
        run.name: {path.name for path in (run / "studies/loans").iterdir()}
        for run in results.glob("work/what_if-*")
    }
    assert made == {
        "what_if-loans-no_group_limit": {"trials", "answer.pkl"},
        "what_if-loans-harsher": {"stakes.pkl", "trials", "answer.pkl"},
    }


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
