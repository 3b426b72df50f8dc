"""Recorded decisions as today, and what is assumed of the refused, against plain recomputations."""

import html

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from book import BOOK, study_of
from helpers import slow
from nashfair import load_rule
from nashfair.errors import InputError
from nashfair.messages import texts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DECISION = {"column": "today", "granted": 1}
KEYS = {"decision": DECISION, "limits": {"safest_first": True, "grant_rate": "today"}}


def history(rng, rows, reads=0.0):
    """Today goes by the score, by noise, and by what it `reads` of a risk that the table lacks."""
    shown, hidden = rng.normal(-2.2, 1, rows), rng.normal(0, 0.8, rows)
    table = pd.DataFrame({"group": rng.choice(["a", "b"], rows), "income": 50, "amount": 10})
    merit = 0.5 * shown + reads * hidden + rng.normal(0, 1, rows)
    return table.assign(
        risk=expit(0.89 * shown).round(4),
        truth=1 * (rng.random(rows) > expit(shown + hidden)),
        today=1 * (merit < -0.7),
    ).eval("paid = truth.where(today == 1)")


TABLE = history(np.random.default_rng(0), 9000, reads=1)
PAST, LATER = TABLE[:5000], TABLE[5000:]


def own(study):
    [row] = study.summary.query("best").itertuples()
    return row


@pytest.fixture(scope="module")
def study():
    return study_of(PAST, test=LATER, **KEYS)


@pytest.fixture(scope="module")
def proposed(study):
    return study.rule.decide(LATER.drop(columns="today"))["decision"]


def bad(k):
    q = k * LATER["risk"] / (1 - LATER["risk"] + k * LATER["risk"])
    return (1 - LATER["paid"]).fillna(q)


def profit(k):
    return 10 * (0.1 - 0.6 * bad(k))


def test_today_is_what_was_recorded_and_no_budget_tightens_it(study):
    tight = study.vary(limits={"grant_rate": 0.3})
    rates = tight.summary.set_index("method")["selection_rate"]
    assert rates["baseline"] == pytest.approx(LATER["today"].mean())
    assert rates[["cutoff", "nwp_optimal"]].tolist() == pytest.approx([0.3, 0.3], abs=0.02)
    assert "part of the change is only the smaller budget" in tight._repr_html_()
    assert tight.rule.decide(LATER)["baseline"].mean() == pytest.approx(rates["cutoff"], abs=0.001)
    assert study.limits["value"][0] == pytest.approx(PAST["today"].mean(), abs=1e-4)


def test_an_estimate_is_for_the_middle_and_its_interval_spans_both_ends(study, proposed):
    row, change = own(study), proposed - LATER["today"]
    assert row.profit_change == pytest.approx((change * profit(2)).mean())
    assert row.bad_grant_share == pytest.approx(bad(2)[proposed == 1].mean())
    low, high = (change * profit(4)), (change * profit(1))
    assert row.profit_change_low == pytest.approx(low.mean() - 1.96 * low.sem(), abs=0.005)
    assert row.profit_change_high == pytest.approx(high.mean() + 1.96 * high.sem(), abs=0.005)
    assert (change * profit(row.break_even_risk)).mean() == pytest.approx(0, abs=1e-9)
    for risk, estimate in study.refused_risk.iloc[::8, :2].to_numpy():
        assert estimate == pytest.approx((change * profit(risk)).mean())


def test_the_rule_allows_for_the_share_that_was_refused(study, tmp_path):
    study.rule.save(tmp_path / "rule.json")
    p = load_rule(tmp_path / "rule.json").decide(LATER)["probability"].to_numpy()
    odds = (LATER["risk"] / (1 - LATER["risk"])).to_numpy()
    assert (1 - p) / p == pytest.approx(odds * 2 ** (1 - PAST["today"].mean()), rel=1e-5)
    everyone = study.score.query("group == 'all'").iloc[0]
    assert everyone["predicted"] == pytest.approx(LATER["risk"][LATER["today"] == 1].mean())


def test_the_swap_set_tells_what_is_known_from_what_is_assumed(study, proposed):
    for row in study.swaps.itertuples():
        rows = (LATER["today"] == row.today) & (proposed == row.proposed)
        expected = rows.mean(), row.today, bad(2)[rows].mean(), profit(2)[rows].mean()
        assert (row.share, row.known, row.bad_share, row.profit_per_case) == pytest.approx(expected)
        if not row.today:
            assert (
                row.bad_share_low < bad(1)[rows].mean() < bad(4)[rows].mean() < row.bad_share_high
            )


def test_where_only_one_end_says_adopt_a_pilot_is_proposed(study, proposed):
    assert [own(study.vary(refused_risk=k)).verdict for k in (1, 4)] == ["adopt", "trade-off"]
    swap_ins = proposed > LATER["today"]
    loans = np.ceil((1.959964 / np.log(1.25)) ** 2 / (bad(2) * (1 - bad(2)))[swap_ins].mean())
    assert (own(study).verdict, own(study).pilot_loans) == ("test first", loans)
    page = html.unescape(html.unescape(study._repr_html_()))
    assert f"Approve {loans:,.0f} of the newly approved at random" in page
    assert f"about {round(loans / swap_ins.mean(), -2):,.0f} applicants" in page
    assert f"and lose {-loans * profit(4)[swap_ins].mean():.0f} at the highest" in page
    assert own(study.vary(refused_risk=[1, 1.2])).verdict == "adopt"
    assert own(study.vary(refused_risk=[4, 8])).verdict == "trade-off"


def test_a_default_rate_as_today_is_that_of_todays_approvals_and_counts_the_swap_ins(study):
    limits = {"grant_rate": None, "bad_grant_share": "today", "amount_per_case": "today"}
    values = study.vary(limits=limits).limits["value"].tolist()[:2]
    assert values == pytest.approx([10 * PAST["today"].mean(), 1 - PAST["paid"].mean()], rel=1e-3)


def test_every_choice_and_the_simulation_have_the_same_today(study):
    today = study.summary.iloc[0]
    rates = study.options.query("limit == 'grant_rate'")
    assert (rates["selection_rate"] < rates["value"] + 0.02).all()
    simulated = study.simulation.query("policy == 'baseline' and metric == 'selection_rate'")
    assert simulated["mean"].dropna().nunique() == 1
    assert simulated["mean"].mean() == pytest.approx(today["selection_rate"], abs=0.1)
    assert pd.isna(today["uses_group"])


def test_with_every_outcome_known_the_range_changes_nothing():
    known = study_of(PAST.assign(paid=PAST["truth"]), **KEYS)
    for name in ("summary", "swaps", "refused_risk"):
        pd.testing.assert_frame_equal(
            *(getattr(k, name) for k in (known, known.vary(refused_risk=9)))
        )


def test_without_the_decisions_the_cutoff_stands_in_and_1_trusts_the_score():
    past, later = (k.assign(paid=k["truth"].where(k["risk"] < 0.1)) for k in (PAST, LATER))
    study = study_of(past, test=later, score={"cutoff": 0.1}, refused_risk=1)
    change = study.rule.decide(later)["decision"] - (later["risk"] < 0.1)
    gains = 10 * (0.1 - 0.6 * (1 - later["paid"]).fillna(later["risk"]))
    assert own(study).profit_change == pytest.approx((change * gains).mean())
    assert "Give the study `decision`" in " ".join(texts(study.messages, "warning"))


def test_with_neither_every_blank_is_a_refusal_and_no_error_rate_is_measured():
    study = study_of(PAST, score=None, features=["risk"])
    assert own(study).refused_risk_high == 4
    assert study.metrics["fnr"].isna().all()
    with pytest.raises(InputError, match=r"can't be measured.*leave them out with `where`"):
        _ = study.vary(limits={"fnr_gap": 0.1}).summary


def test_a_book_of_loans_alone_says_whom_the_rule_was_judged_on(study):
    booked = study_of(PAST[PAST["today"] == 1], score=None, features=["risk"])
    assert "belongs after that process" in booked._repr_html_()
    assert "belongs after that process" not in study._repr_html_()


def test_a_model_challenges_todays_score(tmp_path):
    book = BOOK.assign(old=(BOOK["risk"] + np.random.default_rng(0).normal(0, 0.2, 4000)).round(3))
    score = {"column": "old", "kind": "rank", "cutoff": 0.3}
    study = study_of(book[:2500], test=book[2500:], score=score, features=["risk"])
    assert study.summary["selection_rate"][0] == pytest.approx((book["old"][2500:] < 0.3).mean())
    assert own(study).verdict == "adopt"
    gini = study.score.query("group == 'all'").set_index("score")["gini"]
    assert gini["today"] < gini["model"] - 0.1
    assert study.audit["selection_rate"][0] == pytest.approx((book["old"] < 0.3).mean())
    assert "Today</b> is your score" in study.html()

    study.rule.save(tmp_path / "rule.json")
    rule, new = load_rule(tmp_path / "rule.json"), book[:200]
    decided = rule.decide(new.assign(old=new["old"].mask(new.index == 0)))
    assert decided["baseline"][1:].tolist() == (new["old"][1:] < 0.3).tolist()
    assert decided[["baseline", "overruled"]].iloc[0].isna().all()
    assert rule.decide(new.drop(columns="old"))["decision"].equals(decided["decision"])


def test_a_limit_that_is_not_likely_to_hold_is_no_ground_to_adopt():
    limits = {"safest_first": True, "grant_rate": 0.3, "impact_ratio": 0.9}
    past = BOOK[:1000]
    few = study_of(past, test=past.assign(amount=past["amount"] / 2), limits=limits)
    assert few.limits["status"][1] == "met"
    assert few.limits["confidence"][1] < 0.8
    assert (own(few).verdict, own(few).within_limits) == ("misses limits", False)
    assert f"About {own(few).more_rows:,.0f} more rows would settle it" in few._repr_html_()
    more = BOOK[: 1000 + int(own(few).more_rows) // 2]  # half of this study's rows are tested
    assert few.vary(table=more).limits["confidence"][1] >= 0.78


@pytest.mark.parametrize("reads", [3, *slow(0)])
def test_the_range_holds_the_truth_where_trusting_the_score_does_not(reads):
    rng, found = np.random.default_rng(1), []
    everyone = history(rng, 30_000, reads)
    for _ in range(5):
        past = everyone.sample(4000, random_state=rng)
        ranged = study_of(past, methods=["nwp_optimal"], resamples=100, **KEYS)
        change = ranged.rule.decide(everyone)["decision"] - everyone["today"]
        truth = (change * (6 * everyone["truth"] - 5)).mean()
        for row in own(ranged), own(ranged.vary(refused_risk=1)):
            holds = row.profit_change_low < truth < row.profit_change_high
            found.append((holds, row.verdict == "adopt" and truth < 0))
    (holds, false), (trusting_holds, _) = np.reshape(found, (-1, 2, 2)).sum(axis=0)
    assert (holds >= 4, false) == (True, 0)
    assert trusting_holds <= 1 if reads else trusting_holds >= 4


def first_screen(study):
    return html.unescape(html.unescape(study._repr_html_()))


def test_today_says_that_it_is_held_to_the_requirements_and_the_highest_risk():
    keys = {"require": {"Too large": "amount < 40"}, "limits": {"max_risk": 0.1}}
    page = first_screen(study_of(BOOK[:600], test=BOOK[600:900], **keys))
    own = (BOOK["risk"][600:900] < 0.2).mean()
    assert "less those who fail a requirement or have a risk above 10%" in page
    assert f"(with those, it would approve {own:.0%})" in page


def test_a_few_swap_ins_follow_from_no_other_set_and_from_no_curve():
    """The lender breaks even at a risk of 1/6, so it takes in the two refused at 0.01."""
    today, risk = np.repeat([[0, 1, 1, 0], [0.01, 0.01, 0.4, 0.4]], [2, 98, 50, 50], axis=1)
    later = LATER[:200].assign(today=today, risk=risk).eval("paid = truth.where(today == 1)")
    study = study_of(PAST[:1000], test=later, decision=DECISION, method="most_profit")
    assert study.swaps["share"].tolist() == pytest.approx([0.49, 0.25, 0.01, 0.25])
    assert study.swaps[["bad_share", "profit_per_case", "risk", "amount"]].isna().all(axis=None)
    assert study.refused_risk.empty
    assert first_screen(study).count(">too few to show</span>") == 1


def test_a_stand_ins_default_rate_counts_the_refused_as_its_judgement_does():
    keys = {"score": None, "features": ["risk"], "limits": {"bad_grant_share": "today"}}
    study = study_of(PAST[:1000], test=PAST[:1000].assign(income=60), **keys)
    today = study.summary["bad_grant_share"][0]
    assert study.limits["value"][0] == pytest.approx(today, abs=1e-4)
