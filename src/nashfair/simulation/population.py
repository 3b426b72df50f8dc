"""The people of each replicate. Arrays have a row a replicate and a column a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Floats, Ints, take, take_any


class Pool(NamedTuple):
    """What is known of everyone who can be drawn, one value a person."""

    #: m: the outcome is good when N(m, σ²) > 0.
    margin: Floats
    #: artanh ε: the distance from the baseline's boundary. For the paper's SVM it is m.
    distance: Floats
    #: The usual request as a share of income, and the largest amount ever requested.
    request: Floats
    ceiling: Floats
    #: What is added to m for the outcome alone, so that no policy sees it.
    unseen: Floats | None = None

    def take(self, people: Ints) -> "Pool":
        """A distance that is the margin itself stays so, which spares the engine a sum."""
        margin = take(self.margin, people)
        distance = margin if self.distance is self.margin else take(self.distance, people)
        request, ceiling = take(self.request, people), take(self.ceiling, people)
        return Pool(margin, distance, request, ceiling, take_any(self.unseen, people))


@dataclass(frozen=True, eq=False)
class Population:
    replicates: range
    #: How many people each group has. They stand group by group, the reference group first.
    sizes: tuple[int, ...]
    #: Each person's place in the pool.
    people: Ints
    income: Floats

    def take(self, rows: slice) -> "Population":
        return Population(self.replicates[rows], self.sizes, self.people[rows], self.income[rows])


def draw_people(
    rng: np.random.Generator,
    members: Sequence[Ints],
    sizes: Sequence[int],
    weight: Floats | None = None,
) -> Ints:
    """So many from each group: without replacement, unless the group is too small for that.

    A row with a sampling `weight` stands for many people, and so can be drawn again.
    """
    pairs = zip(members, sizes, strict=True)
    if weight is not None:
        return np.concatenate(
            [rng.choice(pool, size, p=weight[pool] / weight[pool].sum()) for pool, size in pairs]
        )
    return np.concatenate(
        [rng.choice(pool, size, replace=size > len(pool)) for pool, size in pairs]
    )
