"""The one reader of decided cases: from a study's table, an audit's or a log."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints
from nashfair.cases import weights
from nashfair.cases.columns import Columns
from nashfair.cases.decisions import decided_rows, read_decisions
from nashfair.cases.groups import Groups, read_groups, unknown_groups
from nashfair.cases.outcomes import read_outcomes
from nashfair.cases.persons import read_persons
from nashfair.measures.record import RECORDED, Record
from nashfair.messages import Message
from nashfair.tables.source import Source
from nashfair.tables.table import Table

#: Gives the table in which the wanted columns are expected.
Read = Callable[[Source, Collection[str]], Table]


@dataclass(frozen=True, eq=False, kw_only=True)
class Cases(Record):
    """A record as it was read: with where it came from, and with what a score sees of it."""

    #: With the formats in which its columns were read.
    source: Source
    columns: Columns
    #: Each case's row number in its file.
    rows: Ints
    groups: Groups
    inputs: pd.DataFrame
    #: What today's score sees, if a model challenges it.
    champion_inputs: pd.DataFrame | None = None
    #: What was skipped, filtered or imputed, and what a reader must check.
    messages: tuple[Message, ...] = ()
    #: The last cases, if they are those of a file to test on.
    later: "Cases | None" = None

    @property
    def strata(self) -> Ints:
        """A number for each combination of group and outcome: unknown, bad or good."""
        return 3 * self.cell + self.has_outcome + self.good

    @property
    def numeric(self) -> tuple[str, ...]:
        """The inputs that are numbers."""
        return tuple(self.inputs.select_dtypes("number").columns)

    @property
    def by_todays_score(self) -> "Cases":
        if self.columns.champion is None or self.champion_inputs is None:
            return self
        return replace(self, columns=self.columns.champion, inputs=self.champion_inputs)

    @property
    def in_later_file(self) -> Bools:
        return np.arange(len(self)) >= len(self) - len(self.later or ())

    @cached_property
    def selective(self) -> bool:
        """It is enough that one of the files is."""
        files = (~self.in_later_file, self.in_later_file) if self.later else (slice(None),)
        return any(map(self._is_selective, files))

    @property
    def titles(self) -> dict[tuple[str, str], str]:
        """By attribute and group, a name that no group of another attribute has."""
        several = len(self.attributes) > 1
        return {
            (name, group): f"{name}: {group}" if several and name in self.columns.groups else group
            for name, groups, *_ in self.attributes
            for group in groups
        }

    def rows_in(self, table: Table) -> Table:
        """The rows of their file that these cases are."""
        rows = self.rows[~self.in_later_file]
        if np.array_equal(rows, table.rows):
            return table
        return table.take(np.searchsorted(table.rows, rows))

    def tables(self, read: Read, wanted: Collection[str]) -> Iterator[Table]:
        """These cases in each file, with further columns. Each is read as the one before was."""
        formats = self.source.formats
        for part in filter(None, (self, self.later)):
            source = replace(part.source, formats=formats)
            yield (table := part.rows_in(read(source, {*self.columns.wanted, *wanted})))
            formats = table.formats

    def weight_of(self, rows: Bools) -> Floats | None:
        """For a fit on these rows: their weights, scaled to a mean of 1 among themselves."""
        return None if self.weight is None else self.weight[rows] / self.weight[rows].mean()


def case_rows(table: Table, columns: Columns) -> tuple[Table, list[Message]]:
    """The rows that stand for a decided case, and what must be said of the others."""
    table, zeros = weights.without_zeros(table, columns)
    table, undecided = decided_rows(table, columns.decision)
    return table, zeros + undecided


def read_record(
    table: Table, columns: Columns, *, repeated: bool, groups: Groups | None = None
) -> Cases:
    """Of `case_rows`. They are `repeated` if each comes as often as its count says."""
    groups = groups or read_groups(table, columns.groups)
    has_outcome, good = read_outcomes(table, columns.outcome)
    count, decision = None if repeated else weights.counts(table, columns), columns.decision
    return Cases(
        cell=groups.codes,
        attributes=groups.attributes(columns),
        has_outcome=has_outcome,
        good=good,
        decisions={RECORDED: read_decisions(table, decision)[0]} if decision else {},
        count=count,
        weight=weights.weights(table, columns, count),
        person=read_persons([table], columns.person) if columns.person else None,
        source=table.source,
        columns=columns,
        rows=table.rows,
        groups=groups,
        inputs=pd.DataFrame(),
        messages=tuple(unknown_groups(groups, columns)),
    )
