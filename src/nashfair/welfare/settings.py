"""The choices that define an NWP policy."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from msgspec import Meta

from nashfair.keys import Checked, PositiveShare, Share, Size

Goal = Literal["mixed", "fairness", "welfare", "profit"]
Reading = Literal["expected", "deltas"]


@dataclass(frozen=True)
class NashSettings(Checked):
    #: How weights are updated. `profit` also sets `strength` and `institution_weight` to 1.
    goal: Goal = "mixed"
    #: How to read the paper's Eq. 2 and 3.
    reading: Reading = "expected"
    #: How far welfare can overrule the classifier (λ). At 0 it never does, and at 1 it decides.
    strength: Share = 0.5
    #: How much the institution counts in the paper's rule (w_inst). At 1 the person does not.
    institution_weight: PositiveShare = 0.5
    #: Weigh all groups alike, and read none.
    group_blind: bool = False
    #: How fast groups' weights move to balance error rates (η_f). 0 turns that off.
    fairness_rate: Annotated[float, Meta(ge=0, le=100)] = 0.5
    #: How fast the weights of the poor rise (η_w). 0 turns that off.
    welfare_rate: Share = 0.3
    #: Made-up cases that pull a group's error rates toward everyone's.
    pseudo_cases: Size = 5
    #: Group weights stay within this factor of 1.
    weight_limit: Annotated[float, Meta(ge=1)] = 10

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
