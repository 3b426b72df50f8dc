import re
from dataclasses import asdict

import pytest
import yaml

from helpers import SMALL, Project
from nashfair.config.loading import resolved
from nashfair.errors import InputError
from nashfair.welfare.settings import NashSettings
from support.plan import Plan

STUDY = {
    "table": "loans.csv",
    "outcome": {"column": "paid", "good": 1},
    "groups": ["sex"],
    "score": {"column": "pd", "kind": "probability", "higher_is": "worse"},
    "utilities": {"lending": {"amount": "a", "income": "i", "interest": 0.08, "loss": 0.6}},
}


def plan(**overrides):
    return Plan(resolved(overrides))


def entry(name="x", **overrides):
    return plan(**overrides).entry("main", name)


def test_the_config_and_the_python_api_have_the_same_defaults():
    assert plan().config()["nwp"] == asdict(NashSettings())


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"simulation": {"epocs": 3}}, "Unknown key `simulation.epocs`. Did you mean 'epochs'"),
        ({"studies": {"x": STUDY | {"split": 3}}}, "Unknown key `studies.x.split`"),
        ({"nwp": {"strength": 2}}, "`nwp.strength`: 2 is greater than the maximum of 1"),
        ({"simulation": {"epochs": 2.5}}, "`simulation.epochs`: 2.5 is not of type 'integer'"),
        ({"simulation": {"epochs": None}}, "`simulation.epochs` needs a value"),
        ({"simulation": {"lending": {"harm": 1}}}, "would leave no income"),
        ({"studies": {"x": STUDY | {"refused_risk": [4, 1]}}}, "highest value first"),
        ({"studies": {"x": STUDY | {"table": "{year}.csv"}}}, "rename the file"),
        (
            {"studies": {"x": STUDY | {"limits": {"grant_rate": 30}}}},
            r"x\.limits`.*`grant_rate`.*30% as 0\.3",
        ),
        (
            {"studies": {"compas": {"limits": {"amount_per_case": 5}}}},
            r"amount_per_case` needs.*`utilities\.lending`",
        ),
        ({"studies": {"my loans": STUDY}}, "A name becomes a folder"),
    ],
)
def test_a_bad_key_is_named(overrides, message):
    with pytest.raises(InputError, match=message):
        plan(**overrides)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("studies: {x: {score: {cutoff:0.15}}}", "`studies.x.score.cutoff:0.15` has no value"),
        ("simulation: {lending: {harm: 0,4}}", "`simulation.lending.4`.*with a point"),
        ("variants: {x: {nwp: {strength: 0,08}}}", "`variants.x.nwp.08`.*with a point"),
        ("studies: {x: {score: {cutof: }}}", "Unknown key `studies.x.score.cutof`"),
        ("variants: {x: {studies: {compas: {wher: null}}}}", "Did you mean 'where'"),
        ("variants: {50_epoch: null}", "no `variants.50_epoch` to drop. Did you mean '50_epochs'"),
        ("variants: {x: {studies: {compas: {splits: 9}}}}", "`evidence.splits`"),
    ],
)
def test_a_slip_that_would_change_nothing_is_named(typed, message):
    with pytest.raises(InputError, match=message):
        plan(**yaml.safe_load(typed))


def test_the_goal_profit_does_not_undo_a_control():
    found = plan(nwp={"goal": "profit"})
    control = NashSettings(**found.config("control-strength_0")["nwp"])
    assert (control.goal_strength, control.institution_weight, control.welfare_rate) == (0, 1, 0)
    assert found.config("variant-goal_fairness")["nwp"]["strength"] == 0.5


def test_the_method_that_decides_new_cases_is_also_judged():
    study = STUDY | {"methods": ["nwp"], "method": "eq_odds", "apply_to": "new.csv"}
    assert entry(studies={"x": study}).description.compared == ["nwp", "eq_odds"]


@pytest.mark.slow
def test_a_bad_key_stops_the_run_before_any_job(tmp_path):
    printed = Project(tmp_path).run("all", succeeds=False, sead=1)
    assert "Unknown key `sead`. Did you mean 'seed'?" in printed
    assert "Traceback" not in printed
    assert not (tmp_path / "logs").exists()


def test_values_from_the_command_line_get_their_types():
    config = plan(simulation={"replicates": "1e3"}, nwp={"group_blind": "true"}).config()
    assert type(config["simulation"]["replicates"]) is int
    assert config["nwp"]["group_blind"] is True


def test_a_study_can_be_dropped_adjusted_or_replaced():
    assert plan(studies={"compas": None}).studies == []
    assert "features" in entry("compas", studies={"compas": {"splits": 5}}).keys
    assert not {"features", "where"} & set(entry("compas", studies={"compas": STUDY}).keys)


def test_a_variant_is_checked_and_can_remove_a_key():
    with pytest.raises(InputError, match=r"(?s)`variants.odd`.*Unknown key `nwp.strenght`"):
        plan(variants={"odd": {"nwp": {"strenght": 1}}})
    found = plan(variants={"everyone": {"studies": {"compas": {"where": None}}}})
    assert "where" not in found.entry("variant-everyone", "compas").keys


@pytest.mark.slow
def test_a_variant_shares_the_files_that_it_leaves_unchanged(project):
    variants = SMALL["variants"] | {"everyone": {"studies": {"compas": {"where": None}}}}
    printed = project.run("sensitivity", "--dry-run", variants=variants)
    assert "results/work/variant-everyone/studies/compas/scores" in printed
    assert "results/work/variant-everyone/simulation" not in printed


def test_an_unknown_method_is_refused():
    with pytest.raises(InputError, match=r"`studies\.x\.method`: 'hardt' is not one of"):
        plan(studies={"x": STUDY | {"method": "hardt"}})


def test_a_scenario_is_checked_and_can_remove_a_key():
    study = STUDY | {"limits": {"grant_rate": 0.3}, "nwp": {"goal": "profit"}}
    scenarios = {"free": {"limits": None}, "mild": {"nwp": {"strength": 0.2}}}
    free, mild = entry(studies={"x": study | {"what_if": scenarios}}).scenarios.values()
    assert not free.description.limits.given
    assert mild.description.nwp.goal_strength == 0.2
    for scenario, message in [
        ({"limit": {"grant_rate": 0.1}}, r"(?s)what_if\.odd`.*Did you mean 'limits'"),
        ({"limits": {"grant_rate": 30}}, "30% as 0.3"),
        ({"limits": {"grant_rate:0.1": None}}, "Put a space after the colon"),
    ]:
        with pytest.raises(InputError, match=message):
            plan(studies={"x": study | {"what_if": {"odd": scenario}}})


def test_a_variant_of_a_users_study_gets_a_pointer_to_what_if():
    assert entry(studies={"x": STUDY}).idle_warnings == []
    found = plan(studies={"x": STUDY}, variants={"mine": {"studies": {"x": {"epochs": 2}}}})
    assert re.search(r"`variants\.mine`.*`what_if`", *found.entry("main", "x").idle_warnings)
    assert found.entry("main", "compas").idle_warnings == []
