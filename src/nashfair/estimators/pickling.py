"""An estimator's state as versioned plain data, which names none of the library's own classes."""

from dataclasses import replace
from typing import Any

from msgspec import ValidationError

from nashfair.errors import InputError
from nashfair.estimators.arguments import ArgumentReader, Given
from nashfair.estimators.classifier import Classifier
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.forms import from_data, to_data
from nashfair.rules.limits import Limits
from nashfair.rules.policy import Policy
from nashfair.rules.rule import Rule
from nashfair.scores.scale import Scale
from nashfair.scores.scorer import Scorer

#: Formats 1 and 2 carry no number.
FORMAT = 3


def dumped(attributes: dict[str, Any]) -> dict[str, Any]:
    state: dict[str, Any] = attributes | {"format": FORMAT}
    if isinstance(state.get("limits"), Limits):
        state["limits"] = to_data(state["limits"])
    if policy := state.get("policy_"):
        state["policy_"] = {
            "method": policy.method,
            # The groups are the user's own objects, of any class.
            "reader": to_data(policy.reader) | {"groups": policy.reader.groups},
            "estimator": policy.scorer.model.estimator,
            # As it was given, since scores are compared with it at its own precision.
            "cutoff": policy.scorer.scale.cutoff,
            "scale": to_data(policy.scorer.scale),
            "rule": to_data(policy.rule),
            "baseline": to_data(policy.baseline),
        }
    return state


def loaded(state: dict[str, Any]) -> dict[str, Any]:
    state = dict(state)
    if "format" not in state:
        from nashfair.policies import migrated

        state = migrated(state)
    elif (found := state.pop("format")) > FORMAT:
        raise InputError(
            f"This estimator was pickled in format {found}, and this nashfair reads up to format "
            f"{FORMAT}. Upgrade nashfair."
        )
    try:
        if isinstance(state.get("limits"), dict):
            state["limits"] = from_data(state["limits"], Limits)
        if "policy_" in state:
            state["policy_"] = _policy(state["policy_"])
    except ValidationError as error:
        raise InputError(
            f"This estimator holds what this nashfair does not know: {error}. Upgrade nashfair."
        ) from None
    return state


def _policy(data: dict[str, Any]) -> Policy[Given]:
    scale = replace(from_data(data["scale"], Scale), cutoff=data["cutoff"])
    return Policy(
        data["method"],
        from_data(data["reader"], ArgumentReader),
        Scorer(Classifier(data["estimator"]), scale),
        from_data(data["rule"], Rule),
        from_data(data["baseline"], BaselineRule),
    )
