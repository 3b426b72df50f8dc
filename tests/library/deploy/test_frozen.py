"""A frozen rule, from Python and through `nashfair decide`."""

import io
import json
import subprocess
import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from helpers import slow
from nashfair import Limits, Study, load_rule
from nashfair.cases.cases import read_cases, value_cases
from nashfair.cases.columns import Columns, Outcome
from nashfair.cases.utilities import LoanColumns, StudyUtilities
from nashfair.cli import main
from nashfair.errors import InputError
from nashfair.rules.methods import METHODS
from nashfair.rules.settings import Settings
from nashfair.scores.models import Logistic, Svm
from nashfair.scores.scale import Scale
from nashfair.study.drawing import score_split
from nashfair.study.splits import Split
from nashfair.tables.source import Source
from nashfair.welfare.settings import NashSettings

pytestmark = pytest.mark.filterwarnings("ignore:The rule approves|Feature|These decisions break")


def book(rows, seed):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 70, rows)
    risk = rng.beta(np.where(age <= 30, 2, 1), 5).round(3)
    columns = {
        "loan": [f"L{seed}-{k}" for k in range(rows)],
        "age": age,
        "home": rng.choice(["rent", "own"], rows),
        "income": rng.integers(2000, 9000, rows),
        "amount": 500 * rng.integers(1, 4, rows),
        "risk": risk,
        "decile": np.ceil(10 * risk),
        "points": (800 - 400 * risk).round(),
    }
    return pd.DataFrame(columns).assign(paid=np.where(rng.random(rows) < risk, "no", "yes"))


PAST, NEW = book(1500, 0), book(300, 1).drop(columns="paid")
BASE = Columns(Outcome("paid", ("yes",)), ("band",))
SCORES = {
    "probability": (replace(BASE, score="risk", scale=Scale("probability", "worse", 0.25)), None),
    "margin": (replace(BASE, score="points", scale=Scale("margin", "better", 700)), None),
    "rank": (replace(BASE, score="decile", scale=Scale("rank", "worse", 4)), None),
    "svm": (replace(BASE, features=("risk", "home")), Svm("linear", 1, 0.5, 10**7, "balanced")),
    "logistic": (replace(BASE, features=("risk", "home")), Logistic()),
}
UTILITIES = StudyUtilities(LoanColumns("amount", "income", "0.1 + risk / 2", 0.6, 0.3, 0.3))
LIMITS = Settings(limits=Limits(grant_rate=0.4, impact_ratio=0.9))


def whole(
    folder, columns, learner, key="loan", test=None, utilities=UTILITIES, past=PAST, **derived
):
    past.to_csv(folder / "past.csv", index=False)
    derived.setdefault("band", '"young" if age <= 30 else "older"')
    source = Source(str(folder / "past.csv"), derived=derived, id=key)
    cases = read_cases(source, columns, test and replace(source, path=test))
    scored = score_split(cases, 0, cases.in_later_file, learner)
    return Split(cases, scored, value_cases(cases, utilities))


@pytest.fixture
def files(tmp_path):
    split = whole(tmp_path, *SCORES["probability"])
    split.frozen("nwp_optimal", LIMITS, 0).save(tmp_path / "rule.json")
    NEW.to_csv(tmp_path / "new.csv", index=False)
    return tmp_path


@pytest.fixture
def command(files, monkeypatch):
    def run(arguments):
        monkeypatch.setattr("sys.argv", ["nashfair", "decide", *arguments.split()])
        main()

    monkeypatch.chdir(files)
    return run


@pytest.mark.parametrize("kind", ["rank", "logistic", *slow("probability", "margin", "svm")])
def test_a_stored_rule_decides_as_the_fitted_one_in_any_order_or_a_row_at_a_time(kind, tmp_path):
    split = whole(tmp_path, *SCORES[kind], key="loan" if kind == "rank" else None)
    for method in [name for name in METHODS if split.inputs or name != "reweighted"]:
        fitted = split.frozen(method, LIMITS, 0)
        fitted.save(tmp_path / "rule.json")
        stored, expected = load_rule(tmp_path / "rule.json"), fitted.decide(NEW)
        assert 0.25 < expected["decision"].mean() < 0.55
        assert ("nwp_11" in expected) == (method in ("nwp", "nwp_blind", "nwp_balanced"))
        pd.testing.assert_frame_equal(stored.decide(NEW[::-1])[::-1], expected)
        row = [np.argmin((expected["grant_chance"] - 0.5).abs())]
        pd.testing.assert_frame_equal(stored.decide(NEW.iloc[row]), expected.iloc[row])


def test_a_rule_is_plain_data_with_no_row_and_says_at_its_top_if_it_uses_the_group(tmp_path):
    split = whole(tmp_path, *SCORES["logistic"])
    for method, uses in (("nwp_optimal", True), ("most_profit", False)):
        split.frozen(method, LIMITS, 0).save(tmp_path / "rule.json")
        text = (tmp_path / "rule.json").read_text()
        assert list(json.loads(text).items())[:2] == [("format", 2), ("uses_group", uses)]
        assert "L0-" not in text
        assert str(tmp_path) not in text
        assert len(text) < 9000
    by_age = whole(tmp_path, replace(BASE, features=("risk", "age")), Logistic())
    by_age.frozen("baseline", LIMITS, 0).save(tmp_path / "rule.json")
    assert "enters the classifier" in json.loads((tmp_path / "rule.json").read_text())["note"]


def test_an_rbf_model_is_not_frozen(tmp_path):
    split = whole(tmp_path, SCORES["svm"][0], Svm("rbf", 1, 0.5, 10**7))
    with pytest.raises(InputError, match="support vectors are rows"):
        split.frozen("nwp", Settings(), 0).save(tmp_path / "rule.json")


def test_a_lot_follows_the_id_whatever_else_changes(tmp_path):
    rule = whole(tmp_path, *SCORES["rank"]).frozen("baseline", LIMITS, 0)
    found = rule.decide(NEW)
    assert found["grant_chance"].between(0.05, 0.95).sum() > 50
    assert rule.decide(NEW.assign(home="moved", note=1))["decision"].equals(found["decision"])
    assert not rule.decide(NEW.assign(loan=NEW["loan"] + "b"))["decision"].equals(found["decision"])
    with pytest.raises(InputError, match="L1-0"):
        rule.decide(NEW.iloc[[0, 1, 0]])


@pytest.mark.parametrize("method", ["baseline", "nwp_optimal"])
@pytest.mark.parametrize(
    ("cap", "use"), [({"max_grants": 41}, 1), ({"max_amount": 30_000}, NEW["amount"])]
)
def test_a_cap_serves_the_best_whatever_the_order_of_the_rows(tmp_path, method, cap, use):
    rule, [most] = whole(tmp_path, *SCORES["rank"]).frozen(method, LIMITS, 0), cap.values()
    free, found = rule.decide(NEW), rule.decide(NEW, **cap)
    assert most - np.max(use) < (found["decision"] * use).sum() <= most
    cut = found["decision"] != free["decision"]
    assert (found["reason"][cut] == "refused for lack of capacity").all()
    assert (found["decision"] <= free["decision"]).all()
    merit = -found["decile"] if method == "baseline" else found["welfare"] - found["price"]
    assert merit[cut].max() <= merit[found["decision"] == 1].min() + 1e-12
    assert rule.decide(NEW[::-1], **cap)["decision"][::-1].equals(found["decision"])


def test_cases_unlike_the_training_rows_get_a_warning(tmp_path, recwarn):
    rule = whole(tmp_path, *SCORES["margin"]).frozen("baseline", Settings(), 0)
    for cases in (NEW, NEW.head(1), NEW.nsmallest(1, "points"), NEW.head(10)):
        rule.decide(cases)
    assert not recwarn.list
    rule.decide(NEW.assign(points=NEW["points"] - 50))
    rule.decide(NEW.head(1).assign(points=0.7))
    scores, rate, unit = (str(each.message) for each in recwarn)
    assert scores.startswith("These scores are far from the training rows'")
    assert rate.startswith("The rule approves")
    assert "1 case is far outside" in unit


def test_the_command_writes_what_python_gives_and_imports_nothing_heavy(files, command):
    script = (
        "import sys; from nashfair.cli import main; main(); print(*sys.modules, file=sys.stderr)"
    )
    piped = [sys.executable, "-c", script, "decide", "rule.json", "-", "--max-grants", "50"]
    cases = NEW.to_csv(index=False)
    printed = subprocess.run(piped, input=cases, capture_output=True, text=True, check=True)
    expected = load_rule(files / "rule.json").decide(NEW, max_grants=50)
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(printed.stdout)), expected, check_dtype=False
    )
    assert printed.stderr.startswith("300 cases decided: 50 approved")

    command("rule.json new.csv -o out.csv --max-grants=50")
    assert (files / "out.csv").read_text() == printed.stdout
    modules = printed.stderr.splitlines()[-1].split()
    assert "pandas" in modules
    assert not {"snakemake", "sklearn", "scipy", "matplotlib", "fairlearn"} & set(modules)


def test_standard_output_that_is_cut_short_is_an_error(files):
    command = f"ulimit -f 20; {sys.executable} -u -c 'from nashfair.cli import main; main()'"
    command += " decide rule.json new.csv > out.csv"
    done = subprocess.run(["bash", "-c", command], cwd=files, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr == "Error: Standard output cannot be written: File too large.\n"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:900], "is damaged, or is not a rule"),
        (lambda text: "[]", "is not a rule"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "has format 3.*Upgrade nashfair"),
        (lambda text: text.replace('"loss": 0.6', '"loss": 0.5'), "changed after it was written"),
        (lambda text: text.replace('"seed": 0,', ""), "changed after it was written"),
    ],
)
def test_a_damaged_or_newer_rule_is_refused(files, damage, message):
    (files / "rule.json").write_text(damage((files / "rule.json").read_text()))
    with pytest.raises(InputError, match=rf"rule\.json.*{message}"):
        load_rule(files / "rule.json")


def test_a_rule_survives_another_tools_layout_and_rounding(files):
    expected = load_rule(files / "rule.json").decide(NEW)["decision"]
    data = json.loads(
        (files / "rule.json").read_text(), parse_float=lambda x: float(f"{float(x):.12g}")
    )
    (files / "rule.json").write_text(json.dumps(data), encoding="utf-8-sig")
    assert load_rule(files / "rule.json").decide(NEW)["decision"].equals(expected)


def test_the_command_stops_with_a_message_and_writes_nothing(files, command, capsys):
    before = (files / "new.csv").read_bytes()
    with pytest.raises(SystemExit, match="is an input"):
        command("rule.json new.csv -o ./new.csv")
    assert (files / "new.csv").read_bytes() == before
    NEW.drop(columns="age").to_csv(files / "new.csv", index=False)
    with pytest.raises(SystemExit, match=r"new\.csv has no column 'age'"):
        command("rule.json new.csv -o out.csv")
    assert not capsys.readouterr().out
    assert not list(files.glob("*out.csv*"))


def test_a_later_file_is_the_test_rows_and_nothing_is_fitted_on_it(tmp_path):
    later = book(400, 2).assign(home=["boat", "rent"] * 200)
    later.to_csv(tmp_path / "later.csv", index=False)
    alone = whole(tmp_path, *SCORES["logistic"])
    split = whole(tmp_path, *SCORES["logistic"], test=str(tmp_path / "later.csv"))
    assert (split.cases.good[split.test] == (later["paid"] == "yes")).all()
    granted = split.rule("nwp_optimal", LIMITS).chance(split.testing)
    expected = alone.frozen("nwp_optimal", LIMITS, 0).decide(later)["grant_chance"]
    assert granted == pytest.approx(expected.to_numpy())

    for spoilt, message in [
        (later.assign(loan=["L0-7", *later["loan"][1:]]), r"later\.csv, row 2.*the same id is in"),
        (PAST, "has the rows of the table"),
        (later.assign(paid=later["paid"].replace("no", "late")), r"later\.csv.*'late'"),
    ]:
        spoilt.to_csv(tmp_path / "later.csv", index=False)
        with pytest.raises(InputError, match=message):
            whole(tmp_path, *SCORES["logistic"], test=str(tmp_path / "later.csv"))


def test_a_feature_may_not_come_from_the_column_behind_the_outcome(tmp_path):
    PAST.to_csv(tmp_path / "past.csv", index=False)
    source = Source(str(tmp_path / "past.csv"), derived={"fine": "risk < 0.3", "odds": "1 / risk"})
    with pytest.raises(InputError, match="'risk' is behind both the outcome and a feature"):
        read_cases(source, Columns(Outcome("fine", (True,)), ("home",), features=("odds",)))


@pytest.mark.parametrize("kind", ["probability", *slow("margin", "rank")])
@pytest.mark.parametrize(
    ("method", "settings"),
    [
        *((name, LIMITS) for name in ("nwp_optimal", "baseline", "nwp", "nwp_balanced")),
        *((name, Settings()) for name in ("nwp", "calibrated_eq_odds", "eq_odds")),
    ],
)
def test_the_required_score_is_the_worst_that_is_granted_in_the_users_own_unit(
    tmp_path, kind, method, settings
):
    columns, fixed = SCORES[kind][0], replace(UTILITIES.lending, interest=0.2)
    rule = whole(tmp_path, columns, None, utilities=StudyUtilities(fixed)).frozen(
        method, settings, 0
    )
    needed = rule.decide(NEW)["required_score"].dropna()
    assert len(needed) > 50
    step = 1e-5 if columns.scale.higher_is == "better" else -1e-5
    with warnings.catch_warnings(action="ignore"):
        better, worse = (
            rule.decide(NEW.loc[needed.index].assign(**{columns.score: needed + each}))
            for each in (step, -step)
        )
    assert (better["grant_chance"] == 1).all()
    assert (worse["grant_chance"] < 1).all()
    between = better["required_probability"].between(worse["probability"], better["probability"])
    assert between.all()
    printed = needed.map(lambda score: float(f"{score:.12g}"))
    with warnings.catch_warnings(action="ignore"):
        again = rule.decide(NEW.loc[needed.index].assign(**{columns.score: printed}))
    assert again["decision"].all()


@pytest.mark.parametrize("method", ["nwp_optimal", "most_profit", "nwp"])
@pytest.mark.parametrize(
    ("interest", "derived"),
    [
        ("0.04 + 0.5 * risk", {}),
        ("rate", {"rate": "0.05 + 0.9 * risk"}),
        pytest.param(
            '0.3 if grade == "B" else 0.03',
            {"grade": '"A" if risk < 0.05 else "B"'},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_score_that_sets_the_price_is_granted_as_it_is_told(tmp_path, method, interest, derived):
    utilities = StudyUtilities(replace(UTILITIES.lending, interest=interest))
    split = whole(tmp_path, *SCORES["probability"], utilities=utilities, **derived)
    rule = split.frozen(method, Settings(limits=Limits(grant_rate=0.3)), 0)
    found = rule.decide(NEW)
    needed = found["required_score"][found["decision"] == 0]
    told, none = needed.dropna().map(lambda score: float(f"{score:.12g}")), needed[needed.isna()]
    assert len(told) > 30
    with warnings.catch_warnings(action="ignore"):
        assert rule.decide(NEW.loc[told.index].assign(risk=told))["decision"].all()
        worse = rule.decide(NEW.loc[told.index].assign(risk=told + 1e-6))
        assert (worse["grant_chance"] < 1).all()
        for better in (0, 0.3, 0.6) if len(none) else ():
            cases = NEW.loc[none.index]
            assert not rule.decide(cases.assign(risk=better * cases["risk"]))["decision"].any()


def test_a_required_score_says_so_if_the_price_follows_the_column_behind_it(tmp_path):
    columns = replace(SCORES["probability"][0], score="doubled")
    rule = whole(tmp_path, columns, None, doubled="min(2 * risk, 1)").frozen("nwp", LIMITS, 0)
    with pytest.warns(UserWarning, match="keeps the utilities .* depend on 'risk'"):
        rule.decide(NEW)


def test_a_label_that_the_study_never_saw_behind_a_derived_column_is_named(tmp_path, recwarn):
    past = PAST.assign(home=["Ann Lee's boat", *PAST["home"][1:]])
    band = '"owner" if home == "own" else "rest"'
    split = whole(tmp_path, *SCORES["probability"], past=past, band=band)
    split.frozen("nwp_optimal", LIMITS, 0).save(tmp_path / "rule.json")
    assert "boat" not in (tmp_path / "rule.json").read_text()
    rule = load_rule(tmp_path / "rule.json")
    rule.decide(NEW)
    rule.decide(NEW.head(1).assign(home=" Rent"))
    assert not recwarn.list
    with pytest.warns(UserWarning, match="column 'home': 2 rows with 'Owned', which the study nev"):
        rule.decide(NEW.head(3).assign(home=["Owned", "rent", "Owned"]))


def studied(**keys):
    return Study(
        PAST,
        outcome={"column": "paid", "good": "yes"},
        columns={"band": '"young" if age <= 30 else "older"'},
        groups=["band"],
        score={"column": "risk", "kind": "probability", "higher_is": "worse", "cutoff": 0.25},
        utilities={
            "lending": {"amount": "amount", "income": "income", "interest": 0.2, "loss": 0.6}
        },
        splits=1,
        resamples=200,
        **keys,
    )


def said(rule, cases):
    with warnings.catch_warnings(record=True, action="always") as caught:
        decided = rule.decide(cases)
    return decided, " ".join(str(each.message) for each in caught)


def test_a_batch_is_warned_of_each_limit_that_it_clearly_breaks(tmp_path):
    limits = {"amount_per_case": 400, "impact_ratio": 0.8, "grant_rate": 0.9}
    (study := studied(limits=limits, methods=["nwp_optimal"])).rule.save(tmp_path / "rule.json")
    stored = json.loads((tmp_path / "rule.json").read_text())["asked"]["statuses"]
    assert stored == study.limits.set_index("limit")["status"].dropna().to_dict()

    rule, later = load_rule(tmp_path / "rule.json"), book(2000, 3)
    assert "These decisions" not in said(rule, PAST)[1] + said(rule, later.head(1))[1]
    young = later["age"] <= 30
    later = later.assign(amount=3 * later["amount"], risk=np.where(young, 0.3, 0.01))
    decided, text = said(rule, later.assign(risk=later["risk"].mask(later.index < 300, 0.01)))
    lent, rates = decided["decision"] @ later["amount"] / 2000, decided["decision"].groupby(young)
    assert f"break `amount_per_case: 400`: they come to {lent:,.0f} (" in text
    ratio = rates.mean().min() / rates.mean().max()
    assert f"break `impact_ratio: 0.8` by band: they come to {ratio:.3g} (" in text
    assert "grant_rate" not in text


def test_a_rule_claims_no_limit_that_it_broke_or_can_not_measure():
    rule = studied(limits={"impact_ratio": 0.95}, method="baseline", methods=["nwp"]).rule
    text = said(rule, NEW.drop(columns="age").assign(risk=0.01))[1]
    assert "This rule broke `impact_ratio: 0.95` on its study's test rows." in text
    assert "The limits on groups were not checked. The DataFrame has no column 'age'." in text
    assert "Choose from" not in text
    assert "held" not in text


def test_python_warns_of_every_note_that_the_command_prints(tmp_path):
    rule = whole(tmp_path, *SCORES["logistic"]).frozen("baseline", Settings(), 0)
    with pytest.warns(UserWarning, match="'home': 1 missing value"):
        rule.decide(NEW.assign(home=[None, *NEW["home"][1:]]))
    (tmp_path / "new.csv").write_text("Applicants of May\n\n" + NEW.to_csv(index=False))
    with pytest.warns(UserWarning, match="above the header"):
        rule.decide(tmp_path / "new.csv")


@pytest.mark.parametrize(
    ("kind", "score"), [("probability", 0.249999999), ("margin", 700), ("rank", 3.9999999)]
)
def test_the_baseline_requires_its_cut_off(tmp_path, kind, score):
    rule = whole(tmp_path, *SCORES[kind]).frozen("baseline", Settings(), 0)
    assert set(rule.decide(NEW)["required_score"]) == {score}


@pytest.mark.parametrize(("interest", "loss", "needed"), [(0, 0.6, np.nan), (0.2, 0, 0)])
def test_where_no_score_matters_none_is_required(tmp_path, interest, loss, needed):
    terms = StudyUtilities(LoanColumns("amount", "income", interest, loss, 0.3, 0.3))
    split = whole(tmp_path, *SCORES["margin"], utilities=terms)
    found = split.frozen("nwp", Settings(NashSettings(goal="profit")), 0).decide(NEW)
    np.testing.assert_array_equal(found["required_probability"], needed)
    assert found["required_score"].isna().all()
    assert (found["decision"] == (needed == 0)).all()


@pytest.mark.parametrize("method", ["nwp_balanced", "calibrated_eq_odds", "eq_odds"])
def test_under_a_capacity_a_reason_speaks_of_the_baseline_that_the_row_shows(tmp_path, method):
    found = whole(tmp_path, *SCORES["probability"]).frozen(method, LIMITS, 0).decide(PAST)
    found = found[~found["reason"].str.contains("capacity")]
    assert found["overruled"].any()
    assert found["reason"].str.contains("overrules").tolist() == (found["overruled"] == 1).tolist()


def test_an_unseen_category_and_twins_at_a_lot_get_a_warning(tmp_path):
    rule = whole(tmp_path, *SCORES["logistic"]).frozen("nwp", Settings(), 0)
    with pytest.warns(UserWarning, match=r"'home': 1 case with 'boat', which the study never saw"):
        rule.decide(NEW.head(1).assign(home="Boat"))
    rule = whole(tmp_path, *SCORES["rank"], key=None).frozen("baseline", LIMITS, 0)
    with pytest.warns(UserWarning, match="Give the study an `id`"):
        rule.decide(pd.concat([NEW, NEW]))


def test_a_misspelt_word_for_no_value_is_named(tmp_path):
    PAST.to_csv(tmp_path / "past.csv", index=False)
    source = Source(str(tmp_path / "past.csv"), missing_by_column={"home": ("rnet",), "age": (-9,)})
    cases = read_cases(source, Columns(BASE.outcome, ("home",), features=("age",)))
    [caution] = [text for level, text in cases.messages if level == "warning"]
    assert caution == "In `missing`: no row has 'rnet' in the column 'home'. Did you mean 'rent'?"


def test_output_goes_through_a_link_and_a_folder_is_refused(files, command):
    (files / "link.csv").symlink_to("real.csv")
    command("rule.json new.csv -o link.csv")
    assert (files / "link.csv").is_symlink()
    assert len(pd.read_csv(files / "real.csv")) == len(NEW)
    with pytest.raises(SystemExit, match="cannot be written"):
        command("rule.json new.csv -o .")
