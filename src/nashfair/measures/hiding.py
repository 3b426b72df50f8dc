"""Which figures are hidden, so that no one's outcome or money can be read or worked out.

A group of a few people shows its decisions alone. That is not enough, since a total less the other
groups gives the rest back. So wherever the sums that are shown would isolate a few people, those
people are left out of every sum of outcomes and money.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Bools, Floats, Ints
from nashfair.messages import Message, caution
from nashfair.privacy import FEWEST_ROWS
from nashfair.rules.batch import Attribute


class Hidden(NamedTuple):
    #: By attribute, for everyone and then for each group, whether only its decisions are shown.
    groups: dict[str, Bools]
    #: The intersections that are left out of the sums, and how many people they have.
    cells: Bools
    people: int


def hidden(
    people: Floats | Ints, attributes: Sequence[Attribute], parts: Iterable[Floats | Ints] = ()
) -> Hidden:
    """`people` has the number in each intersection. If all must be left out, only totals are shown.

    The `parts` have the numbers of those with sums of their own, such as the approved.

    >>> region = Attribute("region", "abcd", np.arange(4), np.zeros(4, dtype=bool))
    >>> hidden(np.array([90, 80, 70, 1]), [region]).cells.tolist()
    [False, False, False, True]
    >>> hidden(np.array([90, 80, 4, 3]), [region]).cells.tolist()  # 7 are too many to tell apart
    [False, False, False, False]
    """
    members = [np.equal.outer(np.arange(len(a.groups)), a.of_cell) for a in attributes]
    groups, counted = np.vstack([np.ones(len(people), dtype=bool), *members]), people > 0
    parts = [people, *parts] if (people[counted] < FEWEST_ROWS).any() else []
    while (isolated := np.any([_isolated(groups & counted, people, k) for k in parts], 0)).any():
        counted = counted & ~isolated
    few = {
        attribute.name: np.r_[False, (cells & counted) @ people < FEWEST_ROWS]
        for attribute, cells in zip(attributes, members, strict=True)
    }
    cells = ~counted & (people > 0) & counted.any()
    return Hidden(few, cells, int(cells @ people))


def _isolated(groups: Bools, people: Floats | Ints, part: Floats | Ints) -> Bools:
    """The intersections in a set of few people whose sum follows from those of the large groups.

    The sets are each small group, and each large group's part of the small ones.
    """
    large, groups = groups @ people >= FEWEST_ROWS, groups & (part > 0)
    sets = groups & groups[~large].any(axis=0)
    sets = sets[(sets @ part < FEWEST_ROWS) & sets.any(axis=1)]
    if not (len(sets) and large.any()):
        return np.zeros(len(people), dtype=bool)
    shown, wanted = 1.0 * groups[large].T, 1.0 * sets.T
    unexplained = shown @ np.linalg.lstsq(shown, wanted)[0] - wanted
    return sets[np.abs(unexplained).max(axis=0) < 1e-6].any(axis=0)


def left_out(people: int) -> Iterator[Message]:
    if people:
        yield caution(
            f"Figures of outcomes and money leave out up to {people:,} "
            f"{'person' if people == 1 else 'people'} in groups of under {FEWEST_ROWS}, which a "
            "total less the other groups would give away. Their decisions are counted."
        )
