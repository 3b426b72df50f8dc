"""Running a pilot, and judging the rule by it."""

import numpy as np
import pandas as pd
import pytest

from book import study_of
from nashfair.cli import main
from nashfair.deploy.log import Reading, read_log
from nashfair.deploy.pilot import Counted
from nashfair.errors import InputError

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.usefixtures("few_resamples"),
]


def history(rows, seed, hidden=0.0, noise=1.5):
    """Today goes by the score, by noise, and by a risk of this size that the table lacks."""
    rng = np.random.default_rng(seed)
    seen, unseen, income = rng.normal(-2, 1, rows), rng.normal(size=rows), rng.uniform(20, 90, rows)
    log_odds = seen + hidden * unseen
    columns = {"id": np.arange(rows) + seed * rows, "group": rng.choice(["a", "b"], rows)}
    columns |= {"income": income, "amount": income * rng.uniform(0.1, 1, rows)}
    columns |= {"risk": 1 / (1 + np.exp(-seen))}
    columns["decision"] = np.where(log_odds + noise * rng.normal(size=rows) < -2, "yes", "no")
    return pd.DataFrame(columns | {"paid": 1 * (rng.logistic(size=rows) > log_odds)})


def rule_of(**keys):
    past = history(2000, 0)
    past["paid"] = past["paid"].where(past["decision"] == "yes")
    limits = {"grant_rate": 0.5, "bad_grant_share": 0.2, "safest_first": True}
    today = {"column": "decision", "granted": "yes"}
    return study_of(past, decision=today, id="id", limits=limits, **keys).rule


@pytest.fixture(scope="module")
def rule():
    return rule_of()


NEW = history(8000, 1)


def log_of(rule, cases, share=0.5):
    """Only the loans that were made have an outcome."""
    log = rule.decide(cases.drop(columns="paid"), pilot=share)
    return log.assign(paid=cases["paid"].where(log["nashfair_decision"] == 1))


def checks(rule, log, **options):
    found = rule.monitor(log, **options)
    return found[found["group"].fillna("all") == "all"].set_index("check")


def profit(rows):
    return rows["amount"] * (0.6 * rows["paid"] - 0.5)


def true_change(rule, cases):
    change = rule.decide(cases)["nashfair_decision"] - (cases["decision"] == "yes")
    return (change * profit(cases)).mean()


def test_today_stands_but_for_a_random_share_of_the_swap_ins(rule):
    log, own = log_of(rule, NEW, 0.3), rule.decide(NEW)["nashfair_decision"]
    today = NEW["decision"] == "yes"
    swap_in, drawn = ~today & (own == 1), log["pilot"] == 1
    assert (log["nashfair_decision"] == (today | drawn)).all()
    assert (log["proposed"] == own).all()
    assert swap_in[drawn].all()
    assert drawn[swap_in].mean() == pytest.approx(0.3, abs=0.04)
    assert (log["grant_chance"] == today + 0.3 * swap_in).all()
    assert log_of(rule, NEW[::-3], 0.3)["pilot"].equals(log["pilot"][::-3])
    assert (log_of(rule, NEW, 1)["pilot"] == swap_in).all()

    assert (log["reason"].str.startswith("approved") == log["nashfair_decision"]).all()
    assert log["reason"][~drawn].str.contains("today's decision is kept").all()
    assert log[["reason_1", "required_score"]].isna().all(axis=None)


def test_a_referred_case_keeps_todays_decision_if_it_has_one(rule):
    cases = NEW.head(200).copy()
    cases.loc[:1, ["income", "decision"]] = [[np.nan, "yes"], [np.nan, "no"]]
    cases.loc[2, "decision"] = "withdrawn"
    with pytest.warns(UserWarning, match="1 case referred, in row 2.*today's decision is not"):
        log = rule.decide(cases, pilot=1, refer=True)
    assert log["nashfair_decision"][:3].fillna(-1).tolist() == [1, 0, -1]
    assert log["pilot"][3:].tolist() == log_of(rule, NEW[3:200], 1)["pilot"].tolist()
    assert checks(rule, log)["n"]["grant_rate"] == 197


@pytest.mark.parametrize(
    ("cases", "options", "message"),
    [
        (NEW.drop(columns="decision"), {}, "needs the column 'decision'.*'yes' to approve"),
        (NEW.replace({"decision": {"no": ""}}), {}, "not one of today's.*pass --refer"),
        (NEW.assign(decision="maybe"), {"refer": True}, "not one of today's.*'maybe'"),
        (NEW, {"pilot": 20}, "from 0 to 1, not 20. Write 20% as 0.2"),
        (NEW, {"pilot": np.nan}, "from 0 to 1"),
        (NEW, {"max_grants": 10}, "must be a random sample.*lower --pilot"),
    ],
)
def test_a_pilot_that_cannot_run_is_refused_with_the_remedy(rule, cases, options, message):
    with pytest.raises(InputError, match=message):
        rule.decide(cases.head(50), **{"pilot": 0.5} | options)


def test_a_rule_whose_study_had_no_decisions_runs_no_pilot():
    with pytest.raises(InputError, match="Add `decision` to the study"):
        study_of().rule.decide(NEW, pilot=0.5)


def test_the_verdict_is_a_weighted_count_over_batches_with_different_shares():
    rng, past = np.random.default_rng(0), history(2000, 0).assign(w=1)
    today = {"column": "decision", "granted": "yes"}
    rule = study_of(past, decision=today, weight="w", limits={"bad_grant_share": 0.1}).rule
    cases = NEW.assign(w=rng.choice([1, 3], len(NEW)))
    log = pd.concat([log_of(rule, cases[:4000], 0.2), log_of(rule, cases[4000:], 0.8)])
    today, own, w = log["decision"] == "yes", log["proposed"] == 1, log["w"]

    def total(values, rows):
        ended = rows & log["paid"].notna()
        return w[rows].sum() * np.average(values[ended], weights=(w / log["grant_chance"])[ended])

    def change(values):
        return (total(values, own & ~today) - total(values, today & ~own)) / w.sum()

    def defaults(rows):
        bad = 1 - log["paid"]
        return (total(bad, today & own) + total(bad, rows & (today != own))) / w[rows].sum()

    welfare = np.log1p(log["amount"] / log["income"] * (0.4 * log["paid"] - 0.3))
    expected = {
        "pilot": change(profit(log)),
        "pilot_welfare": change(welfare),
        "pilot_defaults": defaults(own) - defaults(today),
        "bad_grant_share": defaults(own),
        "approval_rate": np.average(own, weights=w),
        "overrides": 0,
    }
    assert checks(rule, log)["estimate"][[*expected]].to_dict() == pytest.approx(expected)


def test_a_better_rule_is_adopted_and_one_that_lacks_what_today_knows_is_not(rule):
    for cases, verdict in ((NEW, "adopt"), (history(8000, 1, 2, 0), "do not adopt")):
        found = checks(rule, log_of(rule, cases)).loc["pilot"]
        assert found["status"] == verdict
        assert found["low"] < true_change(rule, cases) < found["high"]
    found = checks(rule, log_of(rule, NEW.head(300))).loc["pilot"]
    assert found["status"] == "unclear"
    assert "further loans would be likely to settle it" in found["note"]


def test_a_person_who_is_logged_four_times_is_no_surer_than_once():
    rule = rule_of(person="id")
    log = log_of(rule, NEW.head(3000))
    once, often = (checks(rule, pd.concat([log] * k)).loc["pilot"] for k in (1, 4))
    assert often[["low", "high"]].tolist() == pytest.approx(once[["low", "high"]].tolist())


def test_loans_that_have_not_ended_give_no_verdict(rule):
    log = log_of(rule, NEW)
    for young in (log.drop(columns="paid"), log.assign(paid=log["paid"].mask(log["pilot"] == 1))):
        with pytest.warns(UserWarning, match="none of the pilot's .* Add the outcomes"):
            found = checks(rule, young)
        assert found["status"][["pilot", "bad_grant_share"]].isna().all()
        assert found["estimate"]["grant_rate"] == pytest.approx(log["proposed"].mean())
    found = checks(rule, log.assign(paid=log["paid"].where(log.index < 4000))).loc["pilot"]
    assert found["status"] == "unclear"
    assert "have no outcome yet" in found["note"]


def test_the_outcomes_of_a_few_swap_outs_are_not_read(rule):
    log = log_of(rule, NEW)
    out = (log["baseline"] == 1) & (log["proposed"] == 0)
    log, out = log[~out | (out.cumsum() < 4)], out[~out | (out.cumsum() < 4)]
    one, other = (checks(rule, log.assign(paid=log["paid"].mask(out, k))) for k in (0, 1))
    pd.testing.assert_frame_equal(*(k.filter(regex="pilot|swap", axis=0) for k in (one, other)))
    assert one["status"]["pilot"] == "adopt"


def test_a_log_that_mixes_a_pilot_with_other_rows_is_refused(rule):
    log = pd.concat([log_of(rule, NEW[:100]), rule.decide(NEW[100:200])])
    with pytest.raises(InputError, match=r"'pilot', rows 100, .* monitor any others apart"):
        rule.monitor(log)
    with pytest.raises(InputError, match="If that column is your own"):
        rule.monitor(rule.decide(NEW[:100].assign(pilot=1)))


def test_the_commands_take_a_pilot_to_its_page(rule, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rule.save("rule.json")
    NEW.to_csv("new.csv", index=False)
    monkeypatch.setattr("sys.argv", "_ decide rule.json new.csv --pilot 0.5 -o log.csv".split())
    main()
    monkeypatch.setattr("sys.argv", "_ monitor rule.json log.csv -o .".split())
    with pytest.raises(SystemExit, match="0"):
        main()
    assert "The pilot says: adopt the rule" in capsys.readouterr().out
    assert "The pilot says: adopt the rule" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_a_verdict_is_seldom_false_and_its_interval_holds_the_truth(rule):
    """The second past is about as good as the rule, so that any verdict on it is at risk."""
    found = []
    for hidden, noise in ((0, 1.5), (0.6, 0.7), (1.5, 0)):
        cases = history(90_000, 1, hidden, noise)
        log, truth = read_log(rule, log_of(rule, cases), Reading()), true_change(rule, cases)
        for rows in np.split(np.arange(len(cases)), 36):
            row = next(Counted(log.cases.take(rows), log.pilot.take(rows)).rows())
            false = row["status"] == ("do not adopt" if truth > 0 else "adopt")
            found.append([false, row["low"] < truth < row["high"], row["status"] != "unclear"])
    false, held, concluded = np.mean(found, axis=0)
    assert false <= 0.03
    assert held >= 0.9
    assert concluded > 0.5
