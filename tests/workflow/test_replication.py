"""The real workflow on the real data."""

import os
import shutil

import pandas as pd
import pytest
from PIL import Image

from helpers import ROOT, Project

FIGURES = ["figure1", "figure2", "figure3", "figure4"]


def test_row_counts(small):
    assert small.table("data/adult.csv").value_counts("part").to_dict() == {
        "train": 32_561,
        "test": 16_281,
    }
    compas = small.table("data/compas.csv")
    assert len(compas) == 7_214
    assert not {"name", "first", "last", "dob", "c_case_number", "id"} & set(compas)
    assert len(pd.read_pickle(small.folder / "results/work/main/studies/compas/cases.pkl")) == 2_076
    everyone = small.table("studies/compas/metrics.csv").query("group == 'all'")
    assert set(everyone["n"]) == {623}
    assert set(everyone["split"]) == {0, 1, 2}


def test_the_svms_accuracy_on_adult(small):
    classifier = pd.read_pickle(small.folder / "results/work/main/classifier.pkl")
    assert classifier["accuracy"] == pytest.approx(0.8535, abs=2e-4)


@pytest.mark.parametrize("figure", FIGURES)
def test_each_figure_comes_as_png_and_pdf_with_its_table(small, figure):
    drawn = small.folder / "results/figures" / figure
    assert Image.open(drawn.with_suffix(".png")).width > 1500
    assert drawn.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    assert small.table(f"tables/{figure}.csv").notna().all(axis=None)


def test_all_policies_start_from_the_same_people(small):
    table = small.table("tables/simulation.csv")
    assert list(table) == ["policy", "epoch", "metric", "mean", "ci_low", "ci_high"]
    start = table.query("epoch == 0").pivot(index="metric", columns="policy", values="mean")
    assert set(start) == {"svm", "nwp", "calibrated_eq_odds", "eq_odds"}
    assert (start.nunique(axis="columns") == 1).all()


def test_the_figures_tables_agree_with_the_others(small):
    means = small.table("tables/simulation.csv").set_index(["policy", "metric", "epoch"])["mean"]
    parts = small.table("tables/figure2.csv").query("policy == 'nwp' and epoch == 6")
    rise = means["nwp", "log_nwp", 6] - means["nwp", "log_nwp", 0]
    assert parts.query("metric != 'log_nwp'")["mean"].sum() == pytest.approx(rise)

    shares = small.table("tables/figure1.csv").groupby(["quantity", "group", "epoch"])["share"]
    assert shares.sum().tolist() == pytest.approx([1] * 8)

    errors = small.table("studies/compas/metrics.csv").query("group == 'all'")
    errors = errors.set_index(["method", "split"])["combined_error"]
    drawn = small.table("tables/figure4.csv").query("method == 'nwp'")["difference"]
    assert drawn.tolist() == pytest.approx((errors["nwp"] - errors["svm"]).tolist())


@pytest.mark.slow
def test_a_second_run_does_nothing(small):
    assert "Nothing to be done" in small.run("all")


def test_one_figure_builds_only_what_it_needs_and_the_seed_fixes_it(replication, project):
    printed = project.run("figure3")
    assert "adult.data: served by the mirror" in printed
    made = {str(p.relative_to(project.folder)) for p in project.folder.glob("[dr]*/**/*.*")}
    assert not [path for path in made if "compas" in path or "variant" in path]
    assert set(project.tables()) == {"data/adult.csv", "tables/figure3.csv"}
    assert project.tables().items() <= replication.tables().items()

    project.run("results/tables/figure3.csv", seed=1)
    assert project.tables()["tables/figure3.csv"] != replication.tables()["tables/figure3.csv"]


SIMULATION = {"simulate", "tabulate_simulation", "figure3"}
STUDY = {"try_methods", "tabulate_metrics", "tabulate_recidivism", "figure4"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "rules"),
    [
        ({"simulation": {"epochs": 7}}, SIMULATION),
        ({"simulation": {"population": 50}}, {"sample_population", *SIMULATION}),
        ({"nwp": {"strength": 0.7}}, SIMULATION | STUDY),
        (
            {"svm": {"C": 2}},
            {"train_classifier", "fit_comparators", "score_splits"} | SIMULATION | STUDY,
        ),
        (
            {"studies": {"compas": {"utilities": {"terms": {"over_policing": 0}}}}},
            {"value_cases", *STUDY},
        ),
        ({"svm": {"gamma": 9}, "data_timeout": 5}, set()),
    ],
)
def test_a_config_key_reruns_the_rules_that_read_it_and_no_others(small, change, rules):
    assert small.planned("figure3", "figure4", **change) == rules


@pytest.mark.parametrize(
    ("module", "rules"),
    [
        ("paper/figures/published.py", {"figure3", "figure4"}),
        ("simulation/lenders.py", SIMULATION),
        ("measures/sums.py", STUDY),
        ("estimators/nash.py", set()),
    ],
)
@pytest.mark.slow
def test_a_module_reruns_the_rules_that_import_it_and_no_others(small, tmp_path, module, rules):
    shutil.copytree(ROOT / "src", tmp_path / "src")
    (tmp_path / "config").symlink_to(ROOT / "config")
    with (tmp_path / "src/nashfair" / module).open("a") as file:
        file.write("EDITED = True\n")
    env = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    edited = Project(small.folder, env=env, **small.config)
    assert edited.planned("figure3", "figure4") == rules


@pytest.mark.slow
def test_with_no_source_the_console_says_where_to_put_the_files(tmp_path):
    printed = Project(tmp_path).run("data/adult.data", succeeds=False)
    assert f"put it at {tmp_path / 'data/adult.data'}" in printed
    assert "Traceback" not in printed
