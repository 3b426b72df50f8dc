"""Decisions that weigh what is at stake for both the institution and the person.

Data flows one way through the subpackages, and none imports from further down the line:
tables, scores, welfare, policies, simulation, studies, evidence, figures, pages, commands.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nashfair.policies.limits import Limits
    from nashfair.policies.nash_estimator import NashWelfarePostProcessor
    from nashfair.policies.optimal_estimator import OptimalPostProcessor
    from nashfair.policies.pleiss_estimator import CalibratedEqualizedOdds
    from nashfair.studies.decide.storing import load_rule
    from nashfair.welfare.utilities import Utilities
else:
    # Imported on first use, so that a job that needs no scikit-learn does not wait for it.
    _HOMES = {
        "CalibratedEqualizedOdds": "nashfair.policies.pleiss_estimator",
        "NashWelfarePostProcessor": "nashfair.policies.nash_estimator",
        "Limits": "nashfair.policies.limits",
        "OptimalPostProcessor": "nashfair.policies.optimal_estimator",
        "load_rule": "nashfair.studies.decide.storing",
        "Utilities": "nashfair.welfare.utilities",
    }

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'nashfair' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "CalibratedEqualizedOdds",
    "Limits",
    "NashWelfarePostProcessor",
    "OptimalPostProcessor",
    "Utilities",
    "load_rule",
]
