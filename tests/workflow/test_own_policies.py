"""A user's own policy in the real workflow."""

import os
import re
import shlex

import pytest
import yaml

from helpers import ROOT

GUIDE = (ROOT / "docs/your-policy.md").read_text("utf-8")
EXAMPLE = "config/examples/starter_rate"
SVM = "def offer(applicants):\n    return applicants.margin >= 0\n"
RULES = {"simulate_policy", "compare_policies", "summarise_simulation", "write_index"}


def block(language):
    return re.search(f"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1]


def test_the_guide_shows_the_shipped_files():
    assert block("python") == (ROOT / f"{EXAMPLE}.py").read_text()
    assert (ROOT / f"{EXAMPLE}.yaml").read_text().endswith(block("yaml"))
    assert shlex.split(block("sh"))[-1] == f"{EXAMPLE}.yaml"


def test_policies_join_the_results_and_leave_the_papers_alone(replication, tmp_path):
    project, copy = replication.copy(tmp_path), tmp_path / "R&D.py"
    (tmp_path / "config").symlink_to(ROOT / "config")
    copy.write_text(SVM)
    simulation = yaml.safe_load(block("yaml"))["simulation"]
    simulation["policies"]["007"] = copy.name
    project.config["simulation"] = simulation
    printed = project.run(shlex.split(block("sh"))[2], "results/index.html")
    assert set(re.findall(r"^(?:local)?rule (\w+):", printed, re.MULTILINE)) == RULES

    before, after = replication.tables(), project.tables()
    assert after["tables/simulation.csv"].startswith(before["tables/simulation.csv"])
    rows = project.table("tables/simulation.csv").set_index("policy")
    assert rows.loc["007"].to_numpy().tolist() == rows.loc["svm"].to_numpy().tolist()
    differences = project.table("tables/policies.csv").set_index("policy")
    assert (differences.loc["007", "difference":] == 0).all(axis=None)
    profit = differences.loc["starter_rate"].query("metric == 'profit'").iloc[-1]
    assert profit["ci_low"] > 0
    page = (tmp_path / "results/index.html").read_text("utf-8")
    assert f"+{profit['difference']:.4f}<small>" in page
    assert re.search(r"007<small>R&amp;D\.py</small></th></tr>\s*<tr><th scope=.row.>Profit", page)

    copy.write_text(SVM.replace("0", "1"))
    os.utime(copy, (0, 0))  # as a file that is moved into place can be older than the results
    assert project.planned("results/index.html") == RULES


@pytest.mark.slow
def test_the_policy_and_its_svm_share_the_world_that_bargain_sets(small, tmp_path):
    project = small.copy(tmp_path)
    (tmp_path / "dear.py").write_text("def offer(a):\n    return 0.5 + 0 * a.margin\n")
    world = {"policies": {"dear": "dear.py"}, "bargain": {"rival": True}}
    project.run("results/tables/policies.csv", simulation=world)
    first = project.table("tables/policies.csv").query("epoch == 1").set_index("metric")
    assert first.loc["selection_rate", ["mean", "svm"]].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mine", "Error: The policy `mine` has no file at absent.py."),
        ("nwp", "`simulation`: `policies.nwp` has a built-in policy's name."),
    ],
)
@pytest.mark.slow
def test_a_policy_that_cannot_run_is_named(small, tmp_path, name, message):
    config = {"simulation": {"policies": {name: "absent.py"}}}
    project = small.copy(tmp_path)
    assert message in project.run("results/tables/policies.csv", succeeds=False, **config)
