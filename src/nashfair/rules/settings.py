"""The choices that the methods read when they fit."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

from nashfair.keys import Checked, Count, Share
from nashfair.rules.limits import Limits
from nashfair.welfare.settings import NashSettings

Cost = Literal["weighted", "fpr", "fnr"]


@dataclass(frozen=True)
class Search:
    #: How often `nwp_balanced` repeats f_fairness.
    steps: Count = 100
    #: Its step size, η_f.
    rate: Annotated[float, Meta(gt=0, le=100)] = 2.0


@dataclass(frozen=True)
class Objective(Checked):
    #: w_inst of `nwp_optimal`. At 0 only people count, and at 1 only the institution.
    institution_weight: Share = 0.5
    #: η. At 0 money is added up, at 1 its logarithm, and as it grows only the worst off count.
    aversion: Annotated[float, Meta(ge=0, le=100)] = 1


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
