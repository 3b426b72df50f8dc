"""Liu et al. (2018) on the FICO tables."""

import re
import shutil

import numpy as np
import pytest

from helpers import ROOT, Project
from loopback import serving
from nashfair.errors import InputError
from nashfair.paper import datasets

#: From the authors' code: the Black and White selection rates, the Black score change, the profit.
PUBLISHED = {
    "max_profit": (0.1677, 0.6634, 8.40, 0.4574),
    "demographic_parity": (0.5774, 0.5774, -17.14, 0.3355),
    "equal_opportunity": (0.3561, 0.6249, 6.01, 0.4305),
}


@pytest.fixture
def table(small):
    return small.table("tables/fico.csv").set_index(["policy", "group"])


@pytest.mark.parametrize("policy", PUBLISHED)
def test_a_policy_gives_the_values_of_the_authors_code(table, policy):
    rate, change, profit = (table.loc[policy, column] for column in table)
    found = rate["Black"], rate["White"], change["Black"], profit["all"]
    assert tuple(map(round, found, (4, 4, 2, 4))) == PUBLISHED[policy]


def test_the_borrowers_rule_spends_its_allowance_on_both_groups(table):
    best, rival = table.loc["nwp_optimal"], table.loc["max_profit"]
    assert best.loc["all", "profit"] == pytest.approx(0.99 * rival.loc["all", "profit"])
    assert (best["score_change"] > rival["score_change"]).all()


@pytest.mark.parametrize("group", ["Black", "White"])
def test_the_policies_lie_on_the_curve_of_cutoffs(small, table, group):
    rows = small.table("tables/fico_curves.csv").query("group == @group").set_index("policy")
    curve, marks = rows.loc["cutoff"], rows.drop("cutoff")
    assert curve["selection_rate"].iloc[[0, -1]].tolist() == pytest.approx([0, 1])
    assert marks[table.columns].equals(table.xs(group, level="group"))
    on_curve = np.interp(marks["selection_rate"], curve["selection_rate"], curve["score_change"])
    assert marks["score_change"].tolist() == pytest.approx(on_curve)


def test_the_page_gives_the_runs_table(table):
    page = (ROOT / "docs/fico.md").read_text("utf-8").replace("−", "-")
    for policy in table.index.unique("policy"):
        rate, change, profit = (table.loc[policy, column] for column in table)
        cells = "{:.4f} | {:.4f} | {:+.2f} | {:+.2f} | {:.4f} |".format(
            *rate[["Black", "White"]], *change[["Black", "White"]], profit["all"]
        )
        assert re.search(rf"^\| `{policy}` .* {re.escape(cells)}$", page, re.MULTILINE)
    gain = table.loc["nwp_optimal", "score_change"] - table.loc["max_profit", "score_change"]
    assert f"{gain['Black']:.2f} points for each Black applicant and {gain['White']:.2f}" in page


@pytest.mark.slow
def test_the_target_draws_the_figure(project):
    project.run("fico")
    drawn = {path.name for path in project.folder.glob("results/figures/*")}
    assert drawn == {"fico.png", "fico.pdf"}
    assert set(project.tables()) == {"tables/fico.csv", "tables/fico_curves.csv"}


@pytest.mark.slow
def test_all_does_not_download_the_tables(project):
    printed = project.run("all", "--dry-run")
    assert "data/adult.data" in printed
    assert "data/fico" not in printed


@pytest.mark.slow
def test_a_table_comes_from_the_publishers_folder(tmp_path, raw_data):
    published = (raw_data / "fico/totals.csv").read_bytes()
    project = Project(tmp_path, data_sources=["publisher"])
    with serving(published) as server:
        # The first step of the path chooses the answer, so the name must be joined by a slash.
        project.run("data/fico/totals.csv", publisher_urls={"fico": f"{server.url}/ok"})
    assert (tmp_path / "data/fico/totals.csv").read_bytes() == published


@pytest.mark.parametrize("altered", range(3))
def test_a_table_put_in_place_by_hand_is_verified(tmp_path, raw_data, altered):
    files = sorted(shutil.copytree(raw_data / "fico", tmp_path / "fico").iterdir())
    files[altered].write_bytes(files[altered].read_bytes() + b"\n")
    with pytest.raises(InputError, match=f"is not the published fico/{files[altered].name}"):
        datasets.fico(*files)
