"""The cases that a rule is fitted on or decides."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, TypeVar

import numpy as np

from nashfair.arrays import Bools, Floats, Ints, Rows, take_any
from nashfair.errors import InputError
from nashfair.welfare.lending import loans_of
from nashfair.welfare.stakes import Cells, GivenStakes, Stakes

T = TypeVar("T")

#: A rule has a row of prices for each.
_MOST_INTERSECTIONS = 10_000
_INDIFFERENT = Cells(*np.ones(4))
NO_STAKES: Stakes = GivenStakes(_INDIFFERENT, _INDIFFERENT, 1)


@dataclass(frozen=True, eq=False)
class Batch:
    #: The three parts of `Scores`.
    probability: Floats
    epsilon: Floats
    oriented: Floats
    #: Groups are numbered from 0.
    group: Ints
    stakes: Stakes = NO_STAKES
    standing: Floats | None = None
    #: For stakes that are not those of loans, which have their own.
    given_amount: Floats | None = None
    #: What each input adds to the score, if that is a sum of points: a column an input.
    points: Floats | None = None
    #: Whether each case meets the study's requirements. None if there are none.
    eligible: Bools | None = None
    #: In a study: the decisions that were really made, and today's score if this one challenges it.
    recorded: Bools | None = None
    champion: "Batch | None" = None

    @property
    def by_todays_score(self) -> "Batch":
        return self if self.champion is None else self.champion

    @property
    def amount(self) -> Floats | None:
        return loans.amount if (loans := loans_of(self.stakes)) else self.given_amount

    def __len__(self) -> int:
        return len(self.probability)

    def take(self, rows: Rows) -> "Batch":
        arrays = (self.probability, self.epsilon, self.oriented)
        p, epsilon, oriented = (values[rows] for values in arrays)
        rest: list[Any] = [self.standing, self.given_amount, self.points, self.eligible]
        rest = [take_any(values, rows) for values in (*rest, self.recorded)]
        rest.append(None if self.champion is None else self.champion.take(rows))
        return Batch(p, epsilon, oriented, self.group[rows], self.stakes.take(rows), *rest)


class Attribute(NamedTuple):
    """One way to divide the cases into groups, such as by sex, or by race and sex at once."""

    name: str
    groups: Sequence[Any]
    #: For each code of `Batch.group`, which numbers the intersections, its place in `groups`.
    of_cell: Ints
    #: The groups whose label means "not known". No limit binds them.
    unknown: Bools

    def totals(self, by_cell: Floats) -> Floats:
        return np.bincount(self.of_cell, by_cell, len(self.groups)).astype(float)

    def compared(self, cases: Floats, least: float) -> Bools:
        """The groups that limits bind and results judge: those known, with `least` cases."""
        return (cases >= least) & (cases > 0) & ~self.unknown


def unseen_intersections(seen: Sequence[tuple[T, ...]]) -> list[tuple[T, ...]]:
    """The other combinations of these labels, which a rule can price if it compares each attribute.

    >>> unseen_intersections([("north", "f"), ("south", "m")])
    [('north', 'm'), ('south', 'f')]
    """
    labels, known = [list(dict.fromkeys(column)) for column in zip(*seen, strict=True)], set(seen)
    if math.prod(map(len, labels)) > _MOST_INTERSECTIONS:
        return []
    return [cell for cell in product(*labels) if cell not in known]


class Inputs(NamedTuple):
    """The inputs of a score that is a sum of points, and how they stand to the group."""

    #: Those whose points the batch has, and those made from a group's column, whose it has not.
    names: tuple[str, ...]
    unread: tuple[str, ...] = ()
    #: 1 if more points are better, and -1 if they are worse.
    direction: int = 1
    group_in_stakes: bool = False


@dataclass(frozen=True, eq=False)
class Training:
    """All that a method may see when it fits its rule."""

    #: Every training row; which of them have an outcome; and which of those have the good one.
    applicants: Batch
    has_outcome: Bools
    good: Bools
    groups: Sequence[object]
    #: p_c, at which the baseline turns from refusing to granting.
    boundary: float
    #: Whether outcomes are known only where the baseline grants, or nowhere.
    selective: bool = False
    sample_weight: Floats | None = None
    #: The attributes within which group limits compare groups. With none, they compare `groups`.
    attributes: Sequence[Attribute] = ()
    #: None unless the score is a sum of points.
    inputs: Inputs | None = None
    #: A number for each row's person, if a person can have several.
    person: Ints | None = None
    #: Whether a weight is so many cases. If it is a sampling weight, `small_group` goes by rows.
    weights_are_cases: bool = True
    #: By which the score's odds of a bad outcome were raised, to allow for the refused.
    odds_factor: float = 1
    #: Costly results that several fits on these rows have in common.
    shared: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def once(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """`compute(self, *arguments)`, kept for the other fits on these rows."""
        if (key := (compute, *arguments)) not in self.shared:
            self.shared[key] = compute(self, *arguments)
        return self.shared[key]

    @cached_property
    def weights(self) -> Floats:
        return np.ones(len(self.applicants)) if self.sample_weight is None else self.sample_weight

    @cached_property
    def batch(self) -> Batch:
        """The rows that have an outcome."""
        return self.applicants if self.has_outcome.all() else self.applicants.take(self.has_outcome)

    @cached_property
    def batch_weight(self) -> Floats | None:
        return take_any(self.sample_weight, self.has_outcome)

    @cached_property
    def outcomes(self) -> Floats:
        """A row a group, with its bad and its good cases."""
        return self.by_outcome(self.batch_weight if self.weights_are_cases else None)

    def by_outcome(self, values: Floats | None) -> Floats:
        """In the same shape, the sums of these values of the rows that have an outcome."""
        cell = 2 * self.batch.group + self.good
        return np.bincount(cell, values, 2 * len(self.groups)).reshape(-1, 2).astype(float)

    def by_cell(self, values: Floats) -> Floats:
        return np.bincount(self.applicants.group, values, len(self.groups)).astype(float)

    @property
    def compared(self) -> Sequence[Attribute]:
        cells = np.arange(len(self.groups))
        return self.attributes or [Attribute("", self.groups, cells, np.zeros(len(cells), bool))]

    @cached_property
    def cases(self) -> Floats:
        """The number in each intersection."""
        return self.by_cell(self.weights if self.weights_are_cases else np.ones(len(self.weights)))

    def bound(self, least: float) -> list[tuple[Attribute, Ints]]:
        """Each attribute, with the groups that limits bind: those known, with `least` rows."""
        return [(a, np.flatnonzero(a.compared(a.totals(self.cases), least))) for a in self.compared]

    @property
    def known(self) -> Bools:
        """The intersections that have no label that means "not known"."""
        return ~np.any([each.unknown[each.of_cell] for each in self.compared], axis=0)

    def equalised(self, least: float) -> Bools:
        """The known groups with `least` cases of each outcome or, if none has, with one of each."""
        rarer = self.outcomes.min(axis=1) * self.known
        return (rarer > 0) & (rarer >= (least if (rarer >= least).any() else 0))

    def require_error_rates(self) -> None:
        if self.selective:
            raise InputError(
                "It equalises error rates, which can't be measured when outcomes are known only "
                "for approved cases."
            )
