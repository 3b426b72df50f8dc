"""The choices that the methods read when they fit."""

from dataclasses import dataclass, field
from typing import Literal

from nashfair.welfare.settings import NashSettings

Cost = Literal["weighted", "fpr", "fnr"]


@dataclass(frozen=True)
class Search:
    """How often balanced NWP repeats f_fairness, and its step size η_f."""

    steps: int = 100
    rate: float = 2.0


@dataclass(frozen=True)
class Settings:
    nash: NashSettings = field(default_factory=NashSettings)
    #: M.
    epochs: int = 1
    search: Search = Search()
    #: What calibrated equalized odds equalises.
    cost: Cost = "weighted"
