"""The manual agrees with the code and with a run."""

import doctest
import re
import runpy
from importlib import import_module

import pytest

from helpers import ROOT

PAGES = ["README.md", "config/README.md", "data/README.md"]
PAGES += sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))


def text(page):
    return (ROOT / page).read_text("utf-8")


def table_under(heading):
    """The cells of the first table under a heading of the results page, without its header."""
    section = text("docs/results.md").split(f"\n## {heading}\n")[1]
    lines = re.search(r"(?:^\|.*\n)+", section, re.MULTILINE)[0].splitlines()[2:]
    return [line.strip("| ").split(" | ") for line in lines]


def numbers(*cells):
    return [float(cell.replace("−", "-").rstrip("%")) for cell in cells]


def test_the_config_reference_is_current():
    maker = runpy.run_path(ROOT / "docs/make_reference.py")
    for path, made in maker["made"]().items():
        assert made == text(path), "run docs/make_reference.py"


def test_the_api_examples_give_what_they_show(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False)
    assert failed == 0 < tried


def test_the_method_page_names_functions_that_exist():
    named = re.findall(r"`([\w/]+)\.py: (\w+)`", text("docs/method.md"))
    assert named
    for path, name in named:
        assert hasattr(import_module(f"nashfair.{path.replace('/', '.')}"), name), name


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_results_page_gives_the_runs_claims(replication):
    claims = replication.table("tables/claims.csv").itertuples()
    for cells, row in zip(table_under("Claims"), claims, strict=True):
        claim, condition, estimate, interval, verdict, share = cells
        assert (claim, verdict) == (f"`{row.claim}`", row.verdict)
        assert condition.replace("−", "-") == f"{row.measure} {row.condition}"
        # Another kind of processor may turn a decision or two.
        assert numbers(estimate, *interval.split(" to ")) == pytest.approx(
            [row.estimate, row.ci_low, row.ci_high], rel=0.005, abs=(row.ci_high - row.ci_low) / 50
        )
        assert numbers(share) == pytest.approx([100 * row.share_of_runs], abs=2.5)


def test_the_results_page_gives_the_runs_controls(replication):
    means = replication.table("tables/controls.csv").set_index(["control", "metric"])["mean"]
    controls = means.index.unique("control")
    for (name, _, changed, *changes), control in zip(
        table_under("Controls"), controls, strict=True
    ):
        found = means[control]
        assert name == f"`{control}`"
        assert numbers(changed) == pytest.approx([100 * found["decisions_changed"]], abs=0.01)
        assert numbers(*changes) == pytest.approx(
            found[["log_nwp_change", "weight_gini_change", "income_gini_change"]].tolist(), rel=0.01
        )


def test_the_results_page_lists_every_verdict_that_turns(replication):
    table = replication.table("tables/sensitivity.csv")
    default = table.query("variant == 'default'").set_index("claim")["verdict"]
    changed = table[table["verdict"] != table["claim"].map(default)]
    assert {
        (claim.strip("`"), verdict, variant)
        for claim, verdict, variants in table_under("Sensitivity")
        for variant in re.findall("`(.*?)`", variants)
    } == set(changed[["claim", "verdict", "variant"]].itertuples(index=False, name=None))
