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
    #: How many times `nwp_balanced` adjusts the groups' weights.
    steps: Count = 100
    #: The size of each adjustment (η_f).
    rate: Annotated[float, Meta(gt=0, le=100)] = 2.0


@dataclass(frozen=True)
class Objective(Checked):
    #: How much the institution counts in `nwp_optimal` and `reweighted`, from 0 to 1.
    institution_weight: Share = 0.5
    #: Aversion to inequality (η). At 0 money counts the same for everyone, and at 1 double at half
    #: the income.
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
    #: Whether a safest-first rule refuses a case that is expected to lose by an approval.
    spares_losers: bool = True
    #: The limits that take the value that today's decisions come to on the training rows.
    as_today: tuple[str, ...] = ()
    #: The limits that hold today's rule, if they are not `limits`.
    todays_limits: Limits | None = None
