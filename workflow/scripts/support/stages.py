"""Which part of the config each rule reads.

A rule gets its part as `params`, so changing a key re-runs only the rules that read it.
"""

from collections.abc import Callable
from typing import Any

from nashfair.errors import InputError
from nashfair.rules.limits import Limits
from nashfair.rules.methods import BASELINES
from support.configuration import Config, merged
from support.sweeps import each_limit_dropped, frontier, nwp_grid, overridden, worlds


def study_config(config: Config, name: str) -> Config:
    """A study's entry, completed from `study_defaults` and the shared sections."""
    simulation, study = config["simulation"], config["studies"][name]
    inherited = pick(config, "seed", "svm", "nwp", "pleiss")
    inherited["simulation"] = pick(simulation, "epochs", "feedback", "outcome_noise")
    if "lending" in study["utilities"]:
        inherited["utilities"] = {"lending": pick(simulation["lending"], "gain", "harm")}
    own, study = study, merged(merged(inherited, config["study_defaults"]), study)
    if "what_if" in own:
        study["what_if"] = own["what_if"]  # with the nulls that remove keys
    given = {*own["utilities"].get("lending", ("gain", "harm")), *own.get("optimal", ())}
    study["assumed"] = [key for key in ("gain", "harm", *study["optimal"]) if key not in given]
    _check_limits(study, name)
    if "test" in study:
        study["splits"] = 1
    chosen = "apply_to" in study or "method" in own
    if chosen and study["method"] not in (*BASELINES, *study["methods"]):
        study["methods"] = [*study["methods"], study["method"]]  # what decides is also judged
    return study


def _check_limits(study: Config, name: str) -> None:
    try:
        limits = Limits(**study.get("limits", {}))
    except InputError as error:
        raise InputError(f"`studies.{name}.limits`: {error}") from None
    if limits.amount_per_case is not None and "lending" not in study["utilities"]:
        raise InputError(
            f"`studies.{name}.limits.amount_per_case` needs each case's amount. Give the study "
            "`utilities.lending`, or limit `grant_rate` instead."
        )


def pick(section: Config, *keys: str) -> Config:
    return {key: section[key] for key in keys if key in section}


def _keys(*keys: str, simulation: tuple[str, ...] = ()) -> Callable[[Config], Config]:
    return lambda config: pick(config, *keys) | pick(config["simulation"], *simulation)


def _points(config: Config, sweep: list[Config], *keys: str) -> Config:
    """These keys at each point of a sweep whose points are quick enough to share a job."""
    return {"points": [pick(overridden(config, override), *keys) for override in sweep]}


def _worlds(config: Config) -> Config:
    keys = (*_SCENARIO, "lending", "bargain")
    named = worlds(config).items()
    return {"worlds": [{"name": name, **pick(each["simulation"], *keys)} for name, each in named]}


def _classifier(config: Config) -> Config:
    svm: dict[str, Any] = config["svm"]
    if "score" in config:
        return {}
    if config.get("model", "svm") != "svm":
        return pick(config, "model")
    return {"svm": svm if svm["kernel"] == "rbf" else {**svm, "gamma": None}}


_FILE = ("table", "encoding", "decimal", "sheet", "missing", "columns", "id", "test", "test_sheet")
_COLUMNS = ("where", "outcome", "groups", "features", "categorical", "score")
_FITTING = ("nwp", "epochs", "balance", "pleiss", "optimal", "limits", "small_group")
_POINT = ("name", "method", *_FITTING)
_SCENARIO = ("epochs", "feedback", "outcome_noise", "requests", "lend_fraction", "standing_unit")
_SIMULATE = _keys("seed", "nwp", simulation=(*_SCENARIO, "lending"))

#: Each takes a run's whole config or, for a study's rules, the result of `study_config`.
STAGES: dict[str, Callable[[Config], Config]] = {
    "select_applicants": _keys(simulation=("groups",)),
    "train_classifier": lambda c: _classifier(c) | pick(c["simulation"], "features"),
    "fit_comparators": _keys("seed", "pleiss", simulation=("groups", "outcome_noise")),
    "sample_population": _keys("seed", simulation=("population", "incomes")),
    "simulate": _SIMULATE,
    "simulate_policy": lambda c: (
        _SIMULATE(c) | {"bargain": pick(c["simulation"]["bargain"], "price_response", "rival")}
    ),
    "sweep_tradeoff": lambda c: (
        _SIMULATE(c) | _points(c, nwp_grid(**c["evidence"]["tradeoff"]), "nwp")
    ),
    "settle_terms": lambda c: (
        _keys("seed", simulation=("population", "incomes"))(c)
        | c["evidence"]["bargaining"]
        | _worlds(c)
    ),
    "simulate_bargaining": lambda c: _keys("seed", "nwp", simulation=("groups",))(c) | _worlds(c),
    "read_cases": _keys(*_FILE, *_COLUMNS),
    "value_cases": _keys("utilities", "standing"),
    "draw_splits": _keys("seed", "test_share"),
    "score_splits": _classifier,
    "try_methods": _keys("seed", "methods", *_FITTING),
    "score_all_rows": _classifier,
    "decide_new_cases": _keys("seed", "method", "apply_to_sheet", *_FITTING),
    "freeze_rule": _keys("seed", "method", *_FITTING),
    "summarise_study": _keys("seed", "resamples", "labels"),
    "resample": _keys("seed", "resamples"),
    "audit_score": _keys("small_group", "test_share"),
    "sweep_frontier": lambda c: pick(c, "seed") | _points(c, frontier(c), *_POINT),
    "price_limits": lambda c: (
        pick(c, "seed", "resamples") | _points(c, each_limit_dropped(c), *_POINT)
    ),
    "simulate_study": _keys("seed", "simulation"),
    "write_report": dict,
}
