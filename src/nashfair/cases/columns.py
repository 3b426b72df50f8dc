"""What a study asks of its table."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from nashfair.errors import InputError
from nashfair.scores.scale import Scale
from nashfair.tables.expressions import mentioned
from nashfair.tables.source import Label
from nashfair.tables.text import fold, name_among

Compare = Literal["intersections", "each", "both"]


@dataclass(frozen=True)
class Outcome:
    column: str
    good: tuple[Label, ...]
    #: If empty, the one other label in the column is the bad one.
    bad: tuple[Label, ...] = ()


@dataclass(frozen=True)
class Decision:
    column: str
    granted: tuple[Label, ...]
    #: If empty, the one other label in the column is a refusal.
    refused: tuple[Label, ...] = ()


@dataclass(frozen=True)
class Columns:
    #: An audit may have none.
    outcome: Outcome | None
    groups: tuple[str, ...]
    where: str | None = None
    #: Features to train a model on, and those among them whose numbers are codes...
    features: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    #: ...or the user's own score.
    score: str | None = None
    scale: Scale | None = None
    #: Scores that look like codes, and are none.
    accepted: tuple[float, ...] = ()
    #: Whose case each row is, if a person can have several.
    person: str | None = None
    compare: Compare = "intersections"
    #: The labels of a group that mean "not known".
    unknown: tuple[Label, ...] = ()
    #: In place of `score`, the columns that add up to it.
    parts: tuple[str, ...] = ()
    #: How many like cases a row stands for, and the sampling weight of each.
    count: str | None = None
    weight: str | None = None
    #: The decisions that were really made.
    decision: Decision | None = None
    #: Beside `features`: the columns of today's score, which the model challenges.
    champion: "Columns | None" = None

    def __post_init__(self) -> None:
        inputs = [fold(name) for name in self.inputs]
        if self.outcome and name_among(self.outcome.column, self.scored):
            raise InputError(
                f"The outcome {self.outcome.column!r} cannot also be a feature or the score."
            )
        if len(set(inputs)) < len(inputs):
            key = "score.parts" if self.parts else "features"
            raise InputError(f"`{key}` names a column twice. Remove one.")
        if len(set(map(fold, self.groups))) < len(self.groups):
            raise InputError("`groups` names a column twice. Remove one.")
        if self.count and self.weight and fold(self.count) == fold(self.weight):
            raise InputError("`count` and `weight` name the same column. Remove one.")
        if stray := [name for name in self.categorical if fold(name) not in inputs]:
            raise InputError(f"`categorical` names {stray[0]!r}. Add it to `features` too.")

    @property
    def inputs(self) -> tuple[str, ...]:
        return (*self.features, *self.parts) if self.score is None else (self.score,)

    @property
    def scored(self) -> tuple[str, ...]:
        """The inputs, and those of any champion."""
        return (*self.inputs, *(self.champion.inputs if self.champion else ()))

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The outcome's column, if there is one."""
        return (self.outcome.column,) if self.outcome else ()

    def without(self, inputs: Collection[str]) -> "Columns":
        features, categorical, parts = (
            tuple(name for name in names if not name_among(name, inputs))
            for names in (self.features, self.categorical, self.parts)
        )
        return replace(self, features=features, categorical=categorical, parts=parts)

    @property
    def wanted(self) -> set[str]:
        filtered = mentioned(self.where) if self.where else set()
        decided = self.decision.column if self.decision else None
        optional = filter(None, (self.person, self.count, self.weight, decided))
        return {*self.outcomes, *self.groups, *self.scored, *filtered, *optional}
