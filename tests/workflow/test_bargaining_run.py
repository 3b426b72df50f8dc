"""The bargaining extension in the real workflow."""

import re

import numpy as np
import pandas as pd
import pytest

from helpers import ROOT, SMALL
from nashfair.config.loading import resolved
from nashfair.display.rendering import rounded_alike
from nashfair.errors import InputError
from nashfair.paper.bargaining.experiment import settle
from nashfair.paper.bargaining.lenders import Planner
from nashfair.paper.bargaining.problem import Problem
from nashfair.paper.experiment import world_of
from support.plan import Plan

RULES = {"settle_terms", "simulate_bargaining", "tabulate_bargaining", "bargaining"}
INTERVAL = ["mean", "ci_low", "ci_high"]


def plan(overrides):
    return Plan(resolved(overrides))


def indexed(project, table, *keys):
    return project.table(f"tables/{table}.csv").set_index([*keys, "metric", "group"]).sort_index()


def test_the_svm_and_nwp_are_the_papers_and_changes_are_paired(small):
    table = indexed(small, "bargaining", "policy")
    assert set(table.index.unique("policy")) == {
        "svm",
        "nwp",
        "lookahead",
        "bargain",
        "most_income",
    }
    papers = small.table("tables/simulation.csv").set_index(["policy", "metric", "epoch"])
    for policy in "svm", "nwp":
        for metric in "profit", "welfare":
            assert (
                table.loc[policy, metric, "all"].tolist() == papers.loc[policy, metric, 6].tolist()
            )
    svm, level, change = (
        table.loc[policy, metric, "all"]
        for policy, metric in [
            ("svm", "profit"),
            ("bargain", "profit"),
            ("bargain", "profit_change"),
        ]
    )
    assert change["mean"] == pytest.approx(level["mean"] - svm["mean"])
    assert change.ci_high - change.ci_low < level.ci_high - level.ci_low


def test_no_policy_of_the_papers_kind_passes_the_bound(replication):
    means = indexed(replication, "bargaining", "policy")["mean"]
    assert means["most_income", "rationed", "all"] == 0
    for group in "White", "Black":
        incomes = means[:, "mean_income", group].drop("bargain")
        assert incomes.idxmax() == "most_income"


def test_terms_depend_on_the_training_rows_alone(small):
    work, settings = small.folder / "results/work/main", plan(SMALL).settings("settle_terms")
    applicants = pd.read_pickle(work / "applicants.pkl")
    margin = pd.read_pickle(work / "classifier.pkl")["margin"]

    def gains(changed):
        moved = margin + np.isin(np.arange(len(margin)), changed)
        agreement = settle(applicants["train"], moved, settings).agreements["default"]["bargain"]
        return [(row["profit_change"], row["welfare_change"]) for row in agreement.candidates]

    assert gains(applicants["test"].rows) == gains([]) != gains(applicants["train"].rows)


def test_in_every_world_a_wider_and_finer_grid_agrees(replication):
    """With twice the steps, the last margin before infinity is twice as far out."""
    work, settings = replication.folder / "results/work/main", plan({}).settings("settle_terms")
    people = pd.read_pickle(work / "population/0-1000.pkl")
    margin = pd.read_pickle(work / "classifier.pkl")["margin"][people.people]
    income = people.income / people.income.mean(axis=1, keepdims=True)
    for world in settings["worlds"]:
        scenario = world_of(world, people, margin, seed=0).scenario
        problem = Problem.of(scenario, world["requests"]["mean"], world["bargain"]["rates"])
        usual, finer = (
            Planner.solving(problem, world["epochs"], k * settings["steps"]) for k in (1, 2)
        )
        for weight in 0.05, 0.4, 1:
            moved = usual.at(weight).expected(margin, income) - finer.at(weight).expected(
                margin, income
            )
            assert 0 < abs(moved.mean()) < 0.001


def test_the_bargain_keys_rerun_nothing_of_the_papers(replication):
    changed = {"bargain": {"rates": [0.2], "rival": True, "price_response": 1}}
    assert replication.planned("all", simulation=changed) == {*RULES, "write_index", "all"}


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ({"odd": {"simulation": {"population": 5}}}, "Unknown key `.*odd.simulation.population`"),
        ({"odd": {"simulation": {"epochs": 0}}}, "(?s)worlds.odd`.*`simulation.epochs`"),
        ({"default": {"simulation": {"epochs": 2}}}, "the tables use this name"),
    ],
)
def test_a_bad_world_is_named(world, message):
    with pytest.raises(InputError, match=message):
        plan({"evidence": {"bargaining": {"worlds": world}}})


def test_the_page_quotes_the_bound_and_each_world(replication):
    page = (replication.folder / "results/index.html").read_text()
    bound = indexed(replication, "bargaining", "policy").loc["most_income", "mean_income_change"]
    assert "is {} ({} to {}); reach".format(*rounded_alike(*bound.loc["Black"], True)) in page
    worlds = replication.table("tables/bargaining_worlds.csv")
    changes = worlds.query("policy == 'bargain' and metric == 'profit_change'")[INTERVAL]
    assert len(changes) == 6
    for row in changes.to_numpy():
        assert "{}<small>{} to {}</small>".format(*rounded_alike(*row, True)) in page


@pytest.mark.slow
def test_with_no_agreement_the_svm_stays_and_the_page_says_so(small, tmp_path):
    project = small.copy(tmp_path)
    project.run("results/index.html", evidence={"bargaining": {"institution_weights": [0]}})
    changes = project.table("tables/bargaining.csv").query("policy == 'bargain'")
    assert set(changes[changes["metric"].str.endswith("_change")]["mean"]) == {0}
    page = (project.folder / "results/index.html").read_text()
    assert "No w gives both the bank and its borrowers a gain" in page
    assert "No w then gives both a gain" in page


@pytest.mark.slow
@pytest.mark.parametrize(("rates", "offered"), [([0.2, 0.3, 0.9], "from 20% to 30%"), ([0.9], "")])
def test_the_page_names_a_changed_world_and_rates_that_are_never_offered(
    small, tmp_path, rates, offered
):
    project = small.copy(tmp_path)
    project.run("results/index.html", simulation={"bargain": {"rival": True, "rates": rates}})
    page = " ".join((project.folder / "results/index.html").read_text().split())
    assert "sets a rival bank" in page
    assert "of the bank's gain above" not in page
    assert "nothing of a repaid loan: 90%." in page
    assert f"each loan's rate{offered and ', '}{offered}. The" in page


def test_the_manual_gives_the_runs_gains(replication):
    found = {
        "Policy": indexed(replication, "bargaining", "policy").combine_first(
            indexed(replication, "bargaining_parts", "policy")
        ),
        "World": indexed(replication, "bargaining_worlds", "policy", "world").loc["bargain"],
    }
    page = (ROOT / "docs/bargaining.md").read_text("utf-8").replace("−", "-")
    columns = [("profit_change", "all"), ("welfare_change", "all")]
    columns += [("income_ratio_change", "Black over White")]
    for head, table in found.items():
        lines = re.search(rf"^\| {head} \| Profit.*\n.*\n((?:\|.*\n)+)", page, re.MULTILINE)[1]
        rows = dict(re.findall(r"\| `(\w+)` \|(.*)", lines))
        assert set(rows) == set(table.index.unique(0)) - {"svm"}
        for name, cells in rows.items():
            wanted = np.ravel([table.loc[(name, *column)] for column in columns])
            shown = [float(number) for number in re.findall(r"-?\d\.\d+", cells)]
            assert shown == pytest.approx(wanted, abs=2e-4), name
