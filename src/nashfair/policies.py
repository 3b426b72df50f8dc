"""Opens the estimators that releases 70685d3 and 59a78b9 pickled. Nothing else knows their layout.

Those pickles name modules under `nashfair.policies`, and this one answers for them all. It must
keep that name, which pickle imports before any other code of ours can step in.

They also name `Utilities`, `Scorer`, `Scale`, `Sigmoid` and `NashSettings` in modules that remain.
Pickle fills such an object without calling its class, and of the last four only what it filled in
is read.
"""

import sys
from dataclasses import is_dataclass
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any

import numpy as np

from nashfair.rules.forms import tag_early_rule

_MODULES = """policies.bar policies.baseline policies.classifier policies.given policies.limits
policies.nash policies.nash_estimator policies.optimal policies.optimal.recalibration
policies.optimal.rule policies.optimal_estimator policies.pleiss policies.pleiss_estimator
policies.policy policies.settings scores.logistic""".split()
_PUBLIC = "CalibratedEqualizedOdds Limits NashWelfarePostProcessor OptimalPostProcessor".split()
_INTERNAL = """ArgumentReader Bar BaselineRule Classifier NashRule Objective OptimalRule PleissRule
Policy Recalibration Sigmoid""".split()

sys.modules.update({f"nashfair.{name}": sys.modules[__name__] for name in _MODULES})


def __getattr__(name: str) -> Any:
    if name in _PUBLIC:
        return resolve_name(f"nashfair:{name}")
    if name in _INTERNAL:
        return SimpleNamespace
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    """The state of such an estimator, as `estimators/pickling.py` would have written it."""
    if is_dataclass(state.get("limits")):
        state["limits"] = _plain(state["limits"])
    if "rule_" in state:
        state["policy_"] = _policy_of_70685d3(state)
    if policy := state.get("policy_"):
        scale, rule = _plain(policy.scorer.scale), _plain(policy.rule)
        tag_early_rule(rule, policy.method)
        if policy.method == "calibrated_eq_odds":
            rule["cutoff"] = rule["cutoff"] or 0.5
        if scale["calibration"]:
            scale["calibration"]["type"] = "sigmoid"
        state["policy_"] = {
            "method": policy.method,
            "reader": _plain(policy.reader),
            "estimator": policy.scorer.model.estimator,
            "cutoff": policy.scorer.scale.cutoff,
            "scale": scale,
            "rule": rule,
            "baseline": _plain(policy.baseline),
        }
    return state


def _policy_of_70685d3(state: dict[str, Any]) -> SimpleNamespace:
    """That release kept the parts of a policy on the estimator itself."""
    if "mix_rates_" in state:
        method, groups = "calibrated_eq_odds", state["mix_rates_"]
        scale = SimpleNamespace(
            kind="probability", higher_is="better", cutoff=None, calibration=None
        )
        classifier = SimpleNamespace(estimator=None, scale=scale)
    else:
        method, groups = "nwp_balanced" if state["balanced"] else "nwp", state["group_weights_"]
        classifier = state.pop("classifier_")
    reader = {
        "groups": list(groups),
        "group_columns": state.pop("group_columns_"),
        "utilities": method != "calibrated_eq_odds",
        "standing": state.pop("uses_standing_", False),
    }
    scorer, rule = SimpleNamespace(model=classifier, scale=classifier.scale), state.pop("rule_")
    return SimpleNamespace(method=method, reader=reader, scorer=scorer, rule=rule, baseline={})


def _plain(value: Any) -> Any:
    if isinstance(value, SimpleNamespace) or is_dataclass(value):
        return _plain(vars(value))
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
