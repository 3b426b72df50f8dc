"""The choices that define an NWP policy."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal, get_args

from nashfair.errors import InputError, suggestion

Goal = Literal["mixed", "fairness", "welfare", "profit"]
Reading = Literal["expected", "deltas"]


@dataclass(frozen=True)
class NashSettings:
    goal: Goal = "mixed"
    reading: Reading = "expected"
    #: λ and w_inst. The goal `profit` sets both to 1, and `welfare` scales w_inst by 1 − Gini.
    strength: float = 0.5
    institution_weight: float = 0.5
    group_blind: bool = False
    #: η_f and η_w, the step sizes of f_fairness and f_welfare.
    fairness_rate: float = 0.5
    welfare_rate: float = 0.3
    #: How far a group's error rates are shrunk toward everyone's.
    pseudo_cases: float = 5
    #: Group weights stay between this and its reciprocal.
    weight_limit: float = 10

    def __post_init__(self) -> None:
        for name, choices in (("goal", get_args(Goal)), ("reading", get_args(Reading))):
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"Unknown {name} {value!r}. {suggestion(str(value), choices)}")
        for name, bounds, holds in (
            ("strength", "from 0 to 1", lambda x: 0 <= x <= 1),
            ("institution_weight", "above 0 and at most 1", lambda x: 0 < x <= 1),
            ("fairness_rate", "from 0 to 100", lambda x: 0 <= x <= 100),
            ("welfare_rate", "from 0 to 1", lambda x: 0 <= x <= 1),
            ("pseudo_cases", "of 0 or more", lambda x: x >= 0),
            ("weight_limit", "of 1 or more", lambda x: x >= 1),
        ):
            if not (isinstance(value := getattr(self, name), Real) and holds(value)):  # type: ignore[no-untyped-call]
                raise InputError(f"{name} must be a number {bounds}, not {value!r}.")

    def adjustable(self) -> "NashSettings":
        """The same policy in a form that heeds a new λ or w_inst, which `profit` would override."""
        if self.goal != "profit":
            return self
        return replace(
            self, goal="mixed", strength=1, institution_weight=1, fairness_rate=0, welfare_rate=0
        )

    @property
    def steps_fairness(self) -> bool:
        return self.goal in ("mixed", "fairness") and not self.group_blind

    @property
    def steps_welfare(self) -> bool:
        return self.goal in ("mixed", "welfare")

    @property
    def goal_strength(self) -> float:
        return 1.0 if self.goal == "profit" else self.strength
