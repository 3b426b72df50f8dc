"""The choices that the methods read when they fit."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Literal

from nashfair.errors import InputError
from nashfair.rules.limits import Limits
from nashfair.welfare.settings import NashSettings

Cost = Literal["weighted", "fpr", "fnr"]


@dataclass(frozen=True)
class Search:
    """How often balanced NWP repeats f_fairness, and its step size η_f."""

    steps: int = 100
    rate: float = 2.0


@dataclass(frozen=True)
class Objective:
    """What the best rule under limits maximises: w_inst, and η, the aversion to inequality."""

    institution_weight: float = 0.5
    aversion: float = 1

    def __post_init__(self) -> None:
        for name, most in (("institution_weight", 1), ("aversion", 100)):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) <= most):
                raise InputError(f"{name} must be a number from 0 to {most}, not {value!r}.")


@dataclass(frozen=True)
class Settings:
    nash: NashSettings = field(default_factory=NashSettings)
    #: M.
    epochs: int = 1
    search: Search = Search()
    #: What calibrated equalized odds equalises.
    cost: Cost = "weighted"
    objective: Objective = Objective()
    #: The capacities hold every method, and the other limits only the best rule.
    limits: Limits = field(default_factory=Limits)
    #: A group, or one of its rates, needs so many rows to be bound by a limit or to be judged.
    small_group: float = 20
