"""A study's page and its other choices, against plain recomputations."""

import html
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from book import BOOK, study_of
from nashfair import Limits
from nashfair.errors import InputError
from nashfair.report.limits import written
from nashfair.rules.limits import ImpactRatio
from nashfair.study import steps
from nashfair.study.options import neighbours

PAST, LATER = BOOK.head(2500), BOOK.tail(1500)
LIMITS = {"grant_rate": 0.3, "impact_ratio": 0.8}
CELLS = {"granted_good": 1.25, "granted_bad": 0.9, "refused_good": 0.8, "refused_bad": 0.8}


def first_screen(study):
    return html.unescape(study._repr_html_())


def whole_page(study, folder):
    study.report(folder / "report.html")
    return (folder / "report.html").read_text()


def text_of(page):
    return " ".join(html.unescape(re.sub("<.*?>", " ", page[page.index("<main>") :])).split())


def tables(page, title):
    """Each table with this title, as its rows' cells under their names."""
    for found in re.findall(f'aria-label="{title}">(<table>.*?</table>)', page, re.DOTALL):
        rows = ElementTree.fromstring(found).iter("tr")
        cells = ([" ".join("".join(cell.itertext()).split()) for cell in row] for row in rows)
        yield {name: rest for name, *rest in cells}


def number(text):
    return float(re.search(r"-?[\d.]+", text.replace("−", "-").replace(",", ""))[0])


@pytest.fixture(scope="module")
def study():
    return study_of(
        PAST, test=LATER, limits=LIMITS, currency="EUR", methods=["nwp", "eq_odds", "reweighted"]
    )


@pytest.fixture(scope="module")
def page(study, tmp_path_factory):
    return whole_page(study, tmp_path_factory.mktemp("page"))


@pytest.fixture(scope="module")
def decided(study):
    """Today's and the proposed decisions on the later file. Today's fit the budget on the past."""
    today = LATER["risk"] <= PAST["risk"].nsmallest(round(0.3 * len(PAST))).max()
    return today.to_numpy(), steps.trial(study._work, 0).granted["nwp_optimal"]


def test_today_against_proposed_is_what_the_decisions_add_up_to(page, decided):
    paid, amount = LATER["paid"] == 1, LATER["amount"]
    gain = np.where(paid, 0.1, -0.3) * amount
    worth = {
        "Approved": 1000,
        "Money lent": 1000 * amount,
        "Defaults": 1000 * ~paid,
        "Profit": 1000 * np.where(paid, 0.1, -0.5) * amount,
        "Borrowers' gain in money": 1000 * gain,
        "Borrowers' gain against income": 100 * np.log1p(gain / LATER["income"]),
    }
    shown = next(tables(page, "Today against proposed"))
    for name, each in worth.items():
        old, new = (np.mean(each * granted) for granted in decided)
        today, proposed, change, _ = shown[name]
        close = pytest.approx([old, new], rel=0.01, abs=0.5 * (name == "Defaults"))
        assert [number(today), number(proposed)] == close, name
        assert number(change) == pytest.approx(100 * (new / old - 1), abs=0.51), name
    assert shown["Profit"][0].startswith("EUR ")
    for group in "ab":
        rates = [100 * granted[LATER["group"] == group].mean() for granted in decided]
        assert list(map(number, shown[group][:2])) == pytest.approx(rates, abs=0.051)


def test_those_who_change_places_are_described_by_their_means(page, decided):
    today, proposed = decided
    [shown] = tables(page, "Who changes places")
    for side, rows in {"approved": proposed & ~today, "refused": today & ~proposed}.items():
        rows, each = LATER[rows], 1000 / len(LATER)
        profit = each * (np.where(rows["paid"], 0.1, -0.5) * rows["amount"]).sum()
        means = [100 * (1 - rows["paid"].mean()), profit, *rows[["income", "amount"]].mean()]
        found = list(map(number, shown[f"Newly {side} known"]))
        assert found == pytest.approx([each * len(rows), *means], rel=0.02)
    assert "The newly approved are riskier" in page


def test_the_limits_are_in_words_with_their_chance_and_today_is_explained(study, page):
    text, ratio = text_of(page), study.limits.set_index("limit").loc["impact_ratio"]
    assert "Approve at most 30% of applicants." in text
    assert f"It comes to {ratio['on_test_rows']:.1%}" in text
    chances = f"{ratio['confidence']:.0%} in the long run, and {ratio['batch_chance']:.0%} in one"
    assert f"The chance that it holds is {chances} batch of 1,000." in text
    assert "which today misses" in text
    assert "<a href" not in re.sub('<a href="#', "", page)
    assert f"aims at {ratio['aimed_at']:.1%}" in text
    assert f"(at its own it would approve {(LATER['risk'] < 0.2).mean():.0%})" in text
    assert "Yes. A decision can depend on “group”" in text
    assert "It needs a score that is a sum of points" in text
    assert not re.search(r'class="tag[^>]*>[^<]*_', page)
    assert not re.search(r"[−+]0(\.0+)?(?![.,\d])", text)


def test_the_chance_in_one_batch_is_how_often_batches_of_that_size_keep_the_limit(study):
    rng, ratio = np.random.default_rng(0), study.limits.set_index("limit").loc["impact_ratio"]
    approved = study.rule.decide(PAST).groupby("group")["decision"].agg(["sum", "size"])
    hits, rows = approved.to_numpy(float).T
    true = rng.beta(hits, rows - hits, (20_000, 2))
    sizes = rng.multinomial(1000, rows / rows.sum(), 20_000)
    rates = rng.binomial(sizes, true) / sizes
    keeps = rates.min(axis=1) >= 0.8 * rates.max(axis=1)
    assert ratio["batch_chance"] == pytest.approx(keeps.mean(), abs=0.02)
    assert ratio["batch_chance"] < ratio["long_run_chance"] - 0.1


def test_the_rule_is_said_in_a_sentence_and_its_screen_is_counted():
    require = {"Loan <too> large": "amount <= 0.9 * income"}
    study = study_of(limits={"safest_first": True, "grant_rate": 0.3}, require=require)
    decided, text = study.rule.decide(BOOK), text_of(study.html())
    riskiest = BOOK["risk"][decided["decision"] == 1].max()
    sentence = (
        f"Approve if the risk of default is under {riskiest:.1%}, the loan is affordable, and"
    )
    assert sentence in text
    assert "Loan <too> large" in text
    fails = BOOK["amount"] > 0.9 * BOOK["income"]
    alone = fails & (decided["calibrated_probability"] >= 0.5) & (BOOK["risk"] <= 0.5)
    found = study.screen.query("check == 'require'").set_index("group")
    for column, rows in {"fails": fails, "fails_alone": alone}.items():
        assert found[column].tolist() == [rows.sum(), *rows.groupby(BOOK["group"]).sum()]


def test_the_largest_error_gap_names_its_groups(page, decided):
    wrong = pd.Series(decided[0] != LATER["paid"]).groupby([LATER["paid"], LATER["group"]]).mean()
    rates = max((wrong[outcome] for outcome in (0, 1)), key=np.ptp).sort_values()
    (low, least), (high, most) = rates.items()
    assert f"{most:.1%} for “{high}” and {least:.1%} for “{low}”" in text_of(page)


def test_rivals_that_decide_alike_share_a_row(study, page):
    granted = steps.trial(study._work, 0).granted
    assert (granted["nwp"] != granted["baseline"]).mean() < 0.02
    [leading], [others] = (tables(page, f"The {k}") for k in ("rules that matter", "other rivals"))
    _, today, proposed = leading
    assert today.endswith("Nearly the same decisions: NWP.")
    assert proposed.startswith("Proposed")
    assert [name[:14] for name in others] == ["Method", "Equalized odds"]


@pytest.mark.parametrize(("limit", "value"), [("grant_rate", 0.4), ("impact_ratio", 0.9)])
def test_an_option_is_the_study_with_that_limit(study, page, limit, value):
    options = study.options
    [place] = options.index[(options["limit"] == limit) & (options["value"] == value)]
    other, option = study.vary(limits={limit: value}), options.loc[place]
    own = other.summary.query("best").iloc[0].drop(["method", "best"])
    same = own.filter(regex="." if limit == "impact_ratio" else "rate|ratio|lent").dropna()
    assert option[same.index].to_dict() == pytest.approx(same.to_dict())
    old, new = (
        each.metrics.query("group == 'all'").set_index("method")["profit_per_case"]
        for each in (study, other)
    )
    assert option["profit_change"] == pytest.approx(new["nwp_optimal"] - old["baseline"])
    panel = list(tables(page, "Today against proposed"))[1 + place]
    assert number(panel["Approved"][1]) == round(1000 * own["selection_rate"])


@pytest.mark.parametrize("value", [0, 0.001, 0.03, 0.5, 0.98, 1])
def test_every_limit_has_four_valid_neighbours(value):
    keys = "grant_rate impact_ratio fpr_gap fnr_gap profit_share bad_grant_share amount_per_case"
    for limit in Limits(**dict.fromkeys(keys.split(), value)):
        assert len({each.value for each in neighbours(limit)} - {value}) == 4


def test_a_value_at_which_the_limits_conflict_is_a_row_that_says_so(tmp_path):
    """With very few defaults allowed, some group gains less than it does today."""
    study = study_of(PAST, limits={"no_group_worse_off": True, "bad_grant_share": 0.1})
    conflicts = study.options.dropna(subset="conflict")
    assert len(conflicts)
    assert conflicts["selection_rate"].isna().all()
    for row in conflicts.head(1).itertuples():
        with pytest.raises(InputError, match="No rule can meet"):
            study.vary(limits={row.limit: row.value}).summary  # noqa: B018
    assert whole_page(study, tmp_path).count("No rule was found") == len(conflicts)


def test_a_narrow_miss_is_never_rounded_to_the_limit():
    assert [written(ImpactRatio(0.8), x) for x in (0.79996, 0.8, 0.7)] == [
        "79.996%",
        "80.0%",
        "70.0%",
    ]


def test_a_ratio_under_four_fifths_is_told_though_no_limit_holds_it(page):
    rates = (LATER["risk"] < 0.1).groupby(LATER["group"]).mean()
    shown = first_screen(study_of(PAST, test=LATER, score={"cutoff": 0.1}, method="baseline"))
    assert f"at only {rates.min() / rates.max():.1%} of the highest" in shown
    assert "You set no limit" not in page


def test_a_change_from_a_loss_is_not_in_per_cent():
    study = study_of(PAST, test=LATER, score={"cutoff": 0.6}, currency="$")
    today, proposed, change, _ = next(tables(first_screen(study), "Today against proposed"))[
        "Profit"
    ]
    assert today.startswith("−$")
    assert change.startswith("+$")
    assert f"profit goes from {today} to {proposed}" in first_screen(study)


def test_a_doubtful_fall_in_profit_and_a_scenario_with_another_verdict_are_on_the_first_screen():
    costly = {"utilities": {"lending": {"interest": 0.05, "gain": 0.5, "harm": 0.1}}}
    study = study_of(PAST, test=LATER, optimal={"institution_weight": 0.2}, what_if={"x": costly})
    own, other = study.what_if.query("best").itertuples()
    assert own.profit_change < 0 < own.profit_change_high
    assert re.search(r"makes about [\d.]+% less profit", first_screen(study))
    assert own.verdict != other.verdict
    assert f"In your scenario “x” the verdict is “{other.verdict}”." in first_screen(study)


def test_the_money_and_outcomes_of_under_five_people_are_not_shown():
    cutoff = LATER["risk"].nsmallest(4).max()
    page = first_screen(study_of(PAST, test=LATER, score={"cutoff": float(cutoff)}))
    shown = next(tables(page, "Today against proposed"))
    assert number(shown["Approved"][0]) == 2
    assert {shown[name][0] for name in ("Money lent", "Defaults", "Profit")} == {"–"}
    assert "profit goes from" not in page


def test_under_five_people_who_change_places_are_counted_and_not_described():
    """The lender breaks even at a risk of 1/6, so it refuses the three at 0.19, and no others."""
    later = LATER.assign(risk=np.r_[[0.19] * 3, [0.01] * 700, [0.5] * 797])
    page = first_screen(study_of(PAST, test=later, method="most_profit"))
    [places] = tables(page, "Who changes places")
    assert places["Newly refused too few to show"] == ["2.0", "–", "–", "–", "–"]
    assert {cells[1] for cells in list(places.values())[1:]} == {"–"}


def test_a_study_with_no_money_speaks_in_its_own_labels_which_stay_text(tmp_path):
    labels = {"grant": "release", "refuse": "detain", "subject": "defendant"}
    study = study_of(
        PAST.assign(group="<b>" + PAST["group"]),
        utilities={"lending": None, "subject": CELLS, "institution": CELLS | {"granted_bad": 0.1}},
        labels=labels | {"institution": "<i>society", "bad": "a new offence"},
        methods=["most_profit"],
        limits={"grant_rate": 0.5},
    )
    study.save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert not re.search("<b>[ab]<|<i>society", page)
    drawn = (ElementTree.parse(path).getroot().itertext() for path in tmp_path.glob("*.svg"))
    said = text_of(page[: page.index('id="assumptions"')]) + " ".join(map(" ".join, drawn))
    assert "Best for <i>society" in said
    assert "Release at most 50% of defendants" in said
    assert not re.findall(r"(?i)\b(?:profit|grant|approv|lend|loan|borrow|applicant)\w*", said)
