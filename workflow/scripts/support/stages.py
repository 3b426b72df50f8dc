"""Which part of the config each rule reads, and which rules' results it builds on.

A rule gets its part as `params`, so changing a key re-runs only the rules that read it. Two
runs that agree on a stage and on all stages below it share that stage's files.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from support.configuration import Config, merged


class Stage(NamedTuple):
    #: From a run's whole config, or for a study's rules from `study_config`.
    settings: Callable[[Config], Config]
    builds_on: tuple[str, ...] = ()


def study_config(config: Config, name: str) -> Config:
    """A study's entry, completed from `study_defaults` and the shared sections."""
    simulation, study = config["simulation"], config["studies"][name]
    inherited = pick(config, "seed", "svm", "nwp", "pleiss")
    inherited["simulation"] = pick(simulation, "epochs", "feedback", "outcome_noise")
    if "lending" in study["utilities"]:
        inherited["utilities"] = {"lending": pick(simulation["lending"], "gain", "harm")}
    study = merged(merged(inherited, config["study_defaults"]), study)
    if "apply_to" in study and study["method"] not in ("svm", "baseline", *study["methods"]):
        study["methods"] = [*study["methods"], study["method"]]  # what decides is also judged
    return study


def pick(section: Config, *keys: str) -> Config:
    return {key: section[key] for key in keys if key in section}


def _keys(*keys: str, simulation: tuple[str, ...] = ()) -> Callable[[Config], Config]:
    return lambda config: pick(config, *keys) | pick(config["simulation"], *simulation)


def _classifier(config: Config) -> Config:
    svm: dict[str, Any] = config["svm"]
    if "score" in config:
        return {}
    return {"svm": svm if svm["kernel"] == "rbf" else {**svm, "gamma": None}}


_FILE = ("table", "encoding", "decimal", "sheet", "missing")
_COLUMNS = ("where", "outcome", "groups", "features", "categorical", "score")
_FITTING = ("nwp", "epochs", "balance", "pleiss")
_SCENARIO = ("epochs", "feedback", "outcome_noise", "requests", "lend_fraction", "standing_unit")
_SIMULATE = _keys("seed", "nwp", simulation=(*_SCENARIO, "lending"))
_WORLD = ("sample_population", "train_classifier", "fit_comparators")

STAGES = {
    "select_applicants": Stage(_keys(simulation=("groups",))),
    "train_classifier": Stage(lambda c: _classifier(c) | pick(c["simulation"], "features")),
    "fit_comparators": Stage(
        _keys("seed", "pleiss", simulation=("groups", "outcome_noise")), ("train_classifier",)
    ),
    "sample_population": Stage(
        _keys("seed", simulation=("population", "incomes")), ("select_applicants",)
    ),
    "simulate": Stage(_SIMULATE, _WORLD),
    "sweep_tradeoff": Stage(lambda c: _SIMULATE(c) | pick(c["evidence"], "tradeoff"), _WORLD),
    "read_cases": Stage(_keys(*_FILE, *_COLUMNS)),
    "value_cases": Stage(_keys("utilities", "standing"), ("read_cases",)),
    "draw_splits": Stage(_keys("seed", "test_share"), ("read_cases",)),
    "score_splits": Stage(_classifier, ("draw_splits",)),
    "try_methods": Stage(_keys("seed", "methods", *_FITTING), ("score_splits", "value_cases")),
    # No variant makes these, so what they build on need not be said.
    "score_all_rows": Stage(_classifier),
    "decide_new_cases": Stage(_keys("seed", "method", "apply_to_sheet", *_FITTING)),
    "summarise_study": Stage(_keys("seed", "test_share", "small_group", "resamples")),
    "sweep_frontier": Stage(_keys("test_share", "small_group", "frontier", *_FITTING)),
    "simulate_study": Stage(_keys("seed", "simulation")),
    "write_report": Stage(dict),
}
