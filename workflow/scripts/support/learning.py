"""The model that a study trains, from its part of the config."""

from collections.abc import Mapping
from typing import Any

from nashfair.scores.models import Logistic, Svm
from nashfair.scores.scorer import Learner


def learner(settings: Mapping[str, Any]) -> Learner | None:
    """None for a study that has its own score."""
    if "svm" in settings:
        return Svm(**settings["svm"])
    return Logistic() if settings else None
