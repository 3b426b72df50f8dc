"""A table of decided cases. An audit, a study and the monitor all measure one of these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nashfair.arrays import Bools, Floats, Ints, take_any
from nashfair.intervals import effective_size
from nashfair.measures.hiding import Hidden, hidden
from nashfair.measures.selective import is_selective, seems_selective
from nashfair.rules.batch import Attribute, Batch

#: In a table by group, the name of all the cases together.
EVERYONE = "all"
#: The names of the decisions that were really made, and of those of a score at its cut-off.
RECORDED, CUTOFF = "decision", "cutoff"
#: Beside a log's decisions, those against what the rule gives for certain.
OVERRIDDEN = "overridden"


@dataclass(frozen=True, eq=False, kw_only=True)
class Record:
    #: Each case's intersection of groups, and the ways in which those are compared.
    cell: Ints
    attributes: Sequence[Attribute]
    #: Whether the outcome is known, and whether it is known to be good.
    has_outcome: Bools
    good: Bools
    #: By name, the cases that are approved. The first are those on which the outcomes followed.
    decisions: Mapping[str, Bools] = field(default_factory=dict)
    #: How many like cases each row stands for. None if one, as it is once the rows are repeated.
    count: Ints | None = None
    #: The sampling weight of each of those cases, with a mean of 1 in each file. None if all equal.
    weight: Floats | None = None
    #: A number for each person, if the table says whose each case is.
    person: Ints | None = None
    #: The scores and the stakes, where there are any.
    batch: Batch | None = None
    #: The chance of a good outcome that stands in for a missing one, if it is not the score's. With
    #: it, the share of approvals that go bad counts those with no outcome too.
    assumed: Floats | None = None
    #: The cases to leave out of outcomes and money whatever their group, such as a tiny period's.
    withheld: Bools | None = None
    #: The record that this is a part of, and the places of these rows in it.
    whole: "Record | None" = None
    places: Ints | None = None
    #: Whether its groups have figures of their own, as those of a split's test rows do.
    is_sample: bool = False

    def __len__(self) -> int:
        return len(self.cell)

    @property
    def cells(self) -> int:
        return len(self.attributes[0].of_cell)

    @property
    def bad(self) -> Bools:
        return self.has_outcome & ~self.good

    @property
    def weights(self) -> Floats:
        """`weight`, and 1 for each row if there is none."""
        return np.ones(len(self)) if self.weight is None else self.weight

    @cached_property
    def mass(self) -> Floats | None:
        """What each row counts for in an estimate: its count times its weight. None if 1."""
        if self.count is None:
            return self.weight
        return self.count * (1.0 if self.weight is None else self.weight)

    def take(self, rows: Bools | Ints, *, is_sample: bool = False) -> "Record":
        places = np.arange(len(self))[rows]
        return Record(
            cell=self.cell[places],
            attributes=self.attributes,
            has_outcome=self.has_outcome[places],
            good=self.good[places],
            decisions={name: granted[places] for name, granted in self.decisions.items()},
            count=take_any(self.count, places),
            weight=take_any(self.weight, places),
            person=take_any(self.person, places),
            batch=self.batch and self.batch.take(places),
            assumed=take_any(self.assumed, places),
            withheld=take_any(self.withheld, places),
            whole=self,
            places=places,
            is_sample=is_sample,
        )

    def ungrouped(self) -> "Record":
        """With everyone in one group, for totals alone."""
        everyone = Attribute("", [""], np.zeros(1, dtype=int), np.zeros(1, dtype=bool))
        return replace(self, cell=0 * self.cell, attributes=[everyone], is_sample=True)

    @cached_property
    def selective(self) -> bool:
        """Whether only approved cases have outcomes. Error rates are then measured nowhere."""
        return self.whole.selective if self.whole else self._is_selective(slice(None))

    def _is_selective(self, rows: Bools | slice) -> bool:
        for name, granted in self.decisions.items():
            by_score = name == CUTOFF
            score = self.batch.by_todays_score.oriented[rows] if self.batch and by_score else None
            count = take_any(self.count, rows)
            return is_selective(granted[rows], self.has_outcome[rows], score, count)
        return self.batch is not None and seems_selective(self.has_outcome[rows])

    @cached_property
    def hidden(self) -> Hidden:
        if self.whole and not self.is_sample:
            return self.whole.hidden
        decisions = (granted for name, granted in self.decisions.items() if name != OVERRIDDEN)
        parts = (self.people_by_cell(rows) for granted in decisions for rows in (granted, ~granted))
        return hidden(self.people_by_cell(slice(None)), self.attributes, parts)

    def people_by_cell(self, rows: Bools | slice) -> Floats | Ints:
        """How many people these rows have in each intersection."""
        cell, count = self.cell[rows], take_any(self.count, rows)
        if self.person is not None:
            cell, count = np.unique(self.person[rows] * self.cells + cell) % self.cells, None
        return np.bincount(cell, count, self.cells)

    @cached_property
    def counted(self) -> Bools:
        """The cases whose outcomes and money may enter a total."""
        counted = ~self.hidden.cells[self.cell]
        return counted if self.withheld is None else counted & ~self.withheld

    def people(self, rows: Bools | Ints) -> int:
        """How many different people these rows are about."""
        return len(self.cell[rows] if self.person is None else np.unique(self.person[rows]))

    def effective_size(self, hits: Bools, among: Bools, attribute: Attribute) -> Floats:
        """Of the share of `hits` among some cases, for everyone and then for each group."""
        count = among * (1 if self.count is None else self.count)
        divisions = (0 * self.cell, 1), (attribute.of_cell[self.cell], len(attribute.groups))
        return np.concatenate(
            [effective_size(hits, *each, count, self.weight, self.person) for each in divisions]
        )
