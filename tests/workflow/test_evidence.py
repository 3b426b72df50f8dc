import html
import re

import numpy as np
import pandas as pd
import pytest

from helpers import DEFAULTS, ROOT, SMALL
from nashfair.config.loading import resolved
from nashfair.display.rendering import rounded_alike
from nashfair.paper.claims import SIMULATED
from nashfair.paper.runs import Runs
from support.plan import Plan


def test_the_readme_gives_the_runs_verdicts(replication):
    rows = re.findall(r"^\| (\w+) \| (.+) \|$", (ROOT / "README.md").read_text(), re.MULTILINE)
    verdicts = ("supported", "contradicted", "inconclusive")
    stated = {(v, claim) for v, claims in rows if v in verdicts for claim in claims.split(" · ")}
    claims = replication.table("tables/claims.csv")
    assert stated == set(zip(claims["verdict"], claims["statement"], strict=True))
    assert len(claims) == 11


def test_the_claims_agree_with_the_simulation_table(small):
    claims = small.table("tables/claims.csv").set_index("claim")["estimate"]
    table = small.table("tables/simulation.csv")
    means = table.set_index(["policy", "metric", "epoch"])["mean"].sort_index()
    for claim, metric in [
        ("weights_rise", "mean_weight"),
        ("weights_even_out", "weight_gini"),
        ("incomes_even_out", "income_gini"),
    ]:
        assert claims[claim] == pytest.approx(means["nwp", metric, 6] - means["nwp", metric, 0])
    ahead = means["nwp"] - means["svm"]
    assert claims["accuracy_kept"] == pytest.approx(ahead["accuracy"].mean())
    assert claims["utilities_beat_baseline"] == pytest.approx(ahead["log_nwp_utilities", 6])
    behind = (means["nwp"] - means["calibrated_eq_odds"])["combined_error"].mean()
    assert claims["error_matches_comparator"] == pytest.approx(behind)


def test_the_claims_on_gaps_and_rises_are_made_within_each_run(small):
    claims = small.table("tables/claims.csv").set_index("claim")["estimate"]
    runs = Runs([small.folder / "results/work/main/simulation/0-30.npz"])
    for kind in ("weight", "income"):
        closed = [abs(np.log(r[6])) - abs(np.log(r[0])) for r in runs("nwp", f"{kind}_ratio")]
        assert claims[f"{kind}_gap_closes"] == pytest.approx(np.mean(closed))
    smallest = [min(run[k + 1] - run[k] for k in range(6)) for run in runs("nwp", "log_nwp")]
    assert claims["nwp_rises"] == pytest.approx(np.mean(smallest))


def test_the_compas_claims_use_fifty_splits_and_the_correction(replication):
    claim = (
        replication.table("tables/claims.csv").set_index("claim").loc["recidivism_beats_baseline"]
    )
    spread = claim["estimate"] / claim["effect_size"]
    assert claim["runs"] == 50
    assert claim["ci_high"] - claim["estimate"] == pytest.approx(
        2.009575 * spread * np.sqrt(1 / 50 + 3 / 7)
    )


def test_each_control_switches_off_what_it_says(replication):
    means = replication.table("tables/controls.csv").pivot(
        index="metric", columns="control", values="mean"
    )
    svm, idle, frozen = means["svm"], means["strength_0"], means["no_weight_update"]
    assert idle["decisions_changed"] == 0 < means["nwp"]["decisions_changed"]
    assert idle["income_gini_change"] == svm["income_gini_change"]
    assert idle["mean_weight_change"] > svm["mean_weight_change"]
    assert frozen["weight_gini_change"] == pytest.approx(frozen["income_gini_change"])


def test_every_variant_moves_an_estimate_and_shares_what_it_can(replication):
    table = replication.table("tables/sensitivity.csv")
    estimates = table.pivot(index="claim", columns="variant", values="estimate")
    assert estimates.shape == (11, 18)
    assert not estimates.T.duplicated().any()
    default = table.query("variant == 'default'").drop(columns="variant")
    assert default.equals(replication.table("tables/claims.csv"))

    work = replication.folder / "results/work"
    assert len(list(work.glob("*/classifier.pkl"))) == 1
    trained = {path.parts[-4] for path in work.glob("*/studies/compas/scores")}
    assert trained == {"main", "variant-compas_unfiltered"}


def test_the_tradeoff_passes_through_the_papers_setting(replication):
    profit = replication.table("tables/tradeoff.csv").query("metric == 'profit'")
    simulated = replication.table("tables/simulation.csv").query(
        "metric == 'profit' and epoch == 6"
    )
    point = profit.query("institution_weight == 0.5 and strength == 0.5")
    assert point["mean"].item() == simulated.query("policy == 'nwp'")["mean"].item()
    assert set(profit["policy"]) == {"nwp", "svm", "calibrated_eq_odds", "eq_odds", "borrower"}


def test_the_page_is_self_contained_and_quotes_the_tables(small):
    page = (small.folder / "results/index.html").read_text()
    assert re.findall(r'(?:src|href)="(\w+):', page) == ["data"] * 7
    for claim in small.table("tables/claims.csv").itertuples():
        estimate, low, high = rounded_alike(claim.estimate, claim.ci_low, claim.ci_high, True)
        assert f"{estimate}<small>{low} to {high}</small>" in page
    assert "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d" in page


def text_of(project):
    page = (project.folder / "results/index.html").read_text("utf-8")
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def test_the_contents_lead_to_each_section_and_figure4_owns_up_to_its_splits(small):
    page = (small.folder / "results/index.html").read_text("utf-8")
    contents = re.findall(r'<li><a href="#(.*?)">(.*?)</a>', page)
    assert contents == re.findall(r'<h2 id="(.*?)">(.*?)</h2>', page)[: len(contents)]
    assert len(contents) == 6
    assert "Figure 4 shows 3 splits, but the verdicts on COMPAS use 4." in text_of(small)


def test_the_page_says_how_many_variants_each_verdict_survives(replication):
    text, steady = text_of(replication), 0
    for _, rows in replication.table("tables/sensitivity.csv").groupby("claim"):
        # The page goes by the config. In 1,000 runs, whatever can move an estimate does so.
        default = rows["verdict"].iloc[0]
        others = rows.loc[rows["estimate"] != rows["estimate"].iloc[0], "verdict"].tolist()
        steady += others.count(default) == len(others)
        words = f"{others.count(default)} of {len(others)} variants"
        row = text.partition(f"{rows['statement'].iloc[0]} {rows['measure'].iloc[0]}")[2]
        assert f"{default} survives {words}" in row[:90]
    assert f"Of these verdicts, {steady} survive every variant" in text
    assert f"Only {steady} of the 11 verdicts survive" in (ROOT / "docs/results.md").read_text()


ON_COMPAS = {"recidivism_matches_comparator", "recidivism_beats_baseline"}


@pytest.mark.parametrize(
    ("override", "claims"),
    [
        ({"seed": 1}, {*SIMULATED, *ON_COMPAS}),
        ({"svm": {"C": 2}}, {*SIMULATED, *ON_COMPAS}),
        ({"nwp": {"goal": "welfare"}}, {*SIMULATED, *ON_COMPAS}),
        ({"nwp": {"goal": "fairness"}}, {*SIMULATED}),  # COMPAS has no standing to boost
        ({"simulation": {"epochs": 9}}, {*SIMULATED}),
        ({"simulation": {"replicates": 9}}, {*SIMULATED}),
        (
            {"pleiss": {"cost": "fpr"}},
            {"error_matches_comparator", "recidivism_matches_comparator"},
        ),
        ({"studies": {"compas": {"pleiss": {"cost": "fpr"}}}}, {"recidivism_matches_comparator"}),
        ({"studies": {"compas": {"test_share": 0.4}}}, ON_COMPAS),
        ({"evidence": {"splits": 9}}, ON_COMPAS),
        ({"simulation": {"bargain": {"rival": True}}}, set()),
        ({"shards": {"replicates": 10}}, set()),
        ({"nwp": {"strength": 0.5}}, set()),  # the default
    ],
)
def test_a_variant_bears_on_the_claims_that_rest_on_what_it_changes(override, claims):
    plan = Plan(resolved({"variants": dict.fromkeys(DEFAULTS["variants"]) | {"mine": override}}))
    assert set(plan.borne_on(plan.variants["mine"])) == claims


def test_the_page_cites_the_paper(small):
    title = re.search('"(Fairness for Whom.*?)"', (ROOT / "CITATION.cff").read_text())[1]
    assert f"{title} , 2018, arXiv:1810.08540" in text_of(small)


def test_the_page_explains_a_claim_that_holds_in_the_mean_but_not_in_most_runs(replication):
    runs = Runs([replication.folder / "results/work/main/simulation/0-1000.npz"])
    gain = (runs("nwp", "log_nwp_utilities") - runs("svm", "log_nwp_utilities"))[:, -1]
    [explained] = re.findall("Why “(.*?)carries the mean", text_of(replication))
    assert f"holds in only {(gain > 0).mean():.0%} of runs" in explained
    assert f"averages {gain[gain > 0].mean():+.2f}. In {(gain == 0).mean():.0%} of" in explained


def test_the_page_counts_the_splits_on_which_the_comparator_misses_parity(replication):
    trials = pd.read_pickle(
        replication.folder / "results/work/claims/studies/compas/trials/0-50.pkl"
    )
    shares = [trial.rules["calibrated_eq_odds"].unclipped_mix_rates for trial in trials]
    clipped = sum(not 0 <= share.min() <= share.max() <= 1 for share in shares)
    page = (replication.folder / "results/index.html").read_text()
    assert f"clipped to [0, 1]. This happens on {clipped} of the 50 splits" in page


@pytest.mark.slow
def test_snakemakes_own_report_has_the_captions(small):
    small.run("all", "--report", "report.html")
    assert "whiskers span" in (small.folder / "report.html").read_text()


@pytest.mark.slow
def test_a_user_adds_a_variant_and_drops_compas_without_code(small, tmp_path):
    project = small.copy(tmp_path, without=["*compas*", "figure4.*", "index.html"])
    variants = SMALL["variants"] | {"dearer": {"simulation": {"lending": {"interest": 0.6}}}}
    project.run("all", variants=variants, studies={"compas": None})
    table = project.table("tables/sensitivity.csv")
    assert set(table["variant"]) == {"default", "strength_1", "dearer"}
    assert table["claim"].nunique() == 9
    assert not list(project.folder.glob("data/compas*"))
