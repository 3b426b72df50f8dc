"""Decisions that weigh what is at stake for both the institution and the person.

Data flows one way through the subpackages, and none imports from further down the line:
tables, scores, welfare, rules, estimators, simulation, measures, cases, deploy, display, report,
config, study, paper, commands.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nashfair.deploy.frozen import load_rule
    from nashfair.estimators.nash import NashWelfarePostProcessor
    from nashfair.estimators.optimal import OptimalPostProcessor
    from nashfair.estimators.pleiss import CalibratedEqualizedOdds
    from nashfair.rules.limits import Limits
    from nashfair.study.study import Study
    from nashfair.welfare.utilities import Utilities
else:
    # Imported on first use, so that a job that needs no scikit-learn does not wait for it.
    _HOMES = {
        "CalibratedEqualizedOdds": "nashfair.estimators.pleiss",
        "NashWelfarePostProcessor": "nashfair.estimators.nash",
        "Limits": "nashfair.rules.limits",
        "OptimalPostProcessor": "nashfair.estimators.optimal",
        "load_rule": "nashfair.deploy.frozen",
        "Study": "nashfair.study.study",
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
    "Study",
    "Utilities",
    "load_rule",
]
