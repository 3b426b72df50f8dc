"""A study's rows: who they are, what the classifier sees and how they turned out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints
from nashfair.cases import inputs, weights
from nashfair.cases.columns import Columns
from nashfair.cases.groups import Groups, read_groups, unknown_groups
from nashfair.cases.outcomes import bad_labels, read_outcomes
from nashfair.cases.reader import group_names, known_groups
from nashfair.cases.utilities import StudyUtilities, stacked
from nashfair.errors import InputError, counted
from nashfair.messages import Message, note, texts
from nashfair.rules.batch import Attribute
from nashfair.scores.features import Encoding
from nashfair.tables.expressions import Evaluator, within
from nashfair.tables.reading import read_table
from nashfair.tables.source import Format, Source
from nashfair.tables.table import Table
from nashfair.welfare.stakes import Stakes

#: Gives the table in which the wanted columns are expected.
Read = Callable[[Source, Collection[str]], Table]

_FEWEST_OF_EACH_OUTCOME, _FEWEST_PEOPLE = 3, 20


@dataclass(frozen=True, eq=False)
class Cases:
    #: With the formats in which its columns were read.
    source: Source
    columns: Columns
    #: Each case's row number in its file.
    rows: Ints
    #: Whether the outcome is known, and whether it is known to be good.
    has_outcome: Bools
    good: Bools
    groups: Groups
    inputs: pd.DataFrame
    #: What was skipped, filtered or imputed, and what a reader must check.
    messages: tuple[Message, ...]
    #: A number for each person, if the study says whose each case is.
    person: Ints | None = None
    #: The last cases, if they are those of a file to test on.
    later: "Cases | None" = None
    #: How many like cases each row stands for. None if one, as it is once the rows are repeated.
    count: Ints | None = None
    #: The sampling weight of each of those cases, with a mean of 1 in each file. None if all equal.
    weight: Floats | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def mass(self) -> Floats | None:
        """What each row counts for in an estimate: its count times its weight. None if 1."""
        if self.count is None:
            return self.weight
        return self.count * (1.0 if self.weight is None else self.weight)

    @property
    def strata(self) -> Ints:
        """A number for each combination of group and outcome: unknown, bad or good."""
        return 3 * self.groups.codes + self.has_outcome + self.good

    @property
    def numeric(self) -> tuple[str, ...]:
        """The inputs that are numbers."""
        return tuple(self.inputs.select_dtypes("number").columns)

    @property
    def in_later_file(self) -> Bools:
        return np.arange(len(self)) >= len(self) - len(self.later or ())

    @cached_property
    def attributes(self) -> list[Attribute]:
        return self.groups.attributes(self.columns)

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

    def weight_of(self, rows: Bools) -> Floats | None:
        """For a fit on these rows: their weights, scaled to a mean of 1 among themselves."""
        return None if self.weight is None else self.weight[rows] / self.weight[rows].mean()

    def people(self, rows: Bools) -> Ints:
        """How many different people each intersection of groups has among these rows."""
        cells, cell = len(self.groups.names), self.groups.codes[rows]
        if self.person is not None:
            cell = np.unique(self.person[rows] * cells + cell) % cells
        elif self.count is not None:
            return np.bincount(cell, self.count[rows], cells).astype(np.int64)
        return np.bincount(cell, minlength=cells)


class Valued(NamedTuple):
    """What is at stake in each case."""

    utilities: StudyUtilities
    stakes: Stakes
    standing: Floats | None
    #: How every column of the study was read, and what a reader must check about the utilities'.
    formats: dict[str, Format]
    messages: list[Message]


def value_cases(cases: Cases, utilities: StudyUtilities, read: Read = read_table) -> Valued:
    formats, messages, parts = cases.source.formats, list[Message](), []
    for part in filter(None, (cases, cases.later)):
        wanted = {*cases.columns.wanted, *utilities.wanted}
        table = read(replace(part.source, formats=formats), wanted)
        table = part.rows_in(table)
        terms = {f"utilities.terms.{name}": term for name, term in utilities.terms.items()}
        for key, expression in (utilities.expressions | terms).items():
            Evaluator(table).require_quoted_dates(expression, key)
        parts.append((utilities.evaluate(table), len(table)))
        formats, messages = table.formats, messages + table.messages
    return Valued(utilities, *utilities.stakes(stacked(parts), len(cases)), formats, messages)


def read_cases(
    source: Source,
    columns: Columns,
    test: Source | None = None,
    repeat: bool = True,
    read: Read = read_table,
) -> Cases:
    """The cases of the table and then, read in the same way, those of the file `test`.

    To be split and fitted on, a row must `repeat` as often as its count says. Sums don't need that.
    """
    table = read(source, columns.wanted)
    table.require_names()
    _require_outcome_unseen(table, columns)
    table, notes = _rows(table, columns, repeat=repeat)
    count = None if repeat else weights.counts(table, columns)
    each = np.ones(len(table)) if count is None else count
    groups = read_groups(table, columns.groups)
    if len(groups.names) > max(20, each.sum() / 2):
        raise InputError(
            f"{source.path}: `groups` {list(columns.groups)} makes {len(groups.names)} groups of "
            f"{len(table)} rows. Is it an identifier? Name a coarser column."
        )
    has_outcome, good = read_outcomes(table, columns.outcome)
    rarer = min(each[good].sum(), each[has_outcome & ~good].sum())
    if columns.outcome and rarer < _FEWEST_OF_EACH_OUTCOME:
        raise InputError(
            f"{source.path}, column {columns.outcome.column!r}: a study needs at least "
            f"{_FEWEST_OF_EACH_OUTCOME} rows of each outcome. Add rows, or widen `where`."
        )
    if outcome := columns.outcome:
        columns = replace(columns, outcome=bad_labels(table, outcome, has_outcome & ~good))
    seen = inputs.read_inputs(table, columns, inputs.numeric_features(table, columns))
    notes += inputs.imputation_notes(seen)
    if columns.features:
        encoding = Encoding.fit(seen[has_outcome])
        notes += [*encoding.clipping_notes(seen), *encoding.pooling_notes(seen)]
    else:
        inputs.require_no_codes(table, columns)
        inputs.require_cutoff_in_range(table, columns, seen)
    notes += unknown_groups(groups, columns)
    source, messages = replace(source, formats=table.formats), dict.fromkeys(notes + table.messages)
    cases = Cases(source, columns, table.rows, has_outcome, good, groups, seen, (*messages,))
    cases = replace(cases, count=count, weight=weights.weights(table, columns, count))
    tables = [table]
    if test:
        later = read(replace(test, formats=source.formats), columns.wanted)
        cases, later = _with_later(cases, table, later)
        tables.append(later)
    return replace(cases, person=_people(tables, columns.person)) if columns.person else cases


def _people(tables: Sequence[Table], name: str) -> Ints:
    """People are told apart as ids are, and are the same in both files."""
    with within("person"):
        person, people = pd.concat(each.identifiers(name, "person") for each in tables).factorize()
        if len(people) < min(_FEWEST_PEOPLE, len(person)):
            raise InputError(
                f"The column {name!r} has only {counted(len(people), 'value')}, too few people to "
                "split and resample. Name the column that tells one person from another."
            )
    return person


def _require_outcome_unseen(table: Table, columns: Columns) -> None:
    origins = (table.source.origins(names) for names in (columns.inputs, columns.outcomes))
    if shared := sorted(filter(table.has, set.intersection(*origins))):
        raise InputError(
            f"{table.source.path}: the column {shared[0]!r} is behind both the outcome and a "
            "feature or the score, which gives the outcome away. Remove it from one."
        )


def _rows(table: Table, columns: Columns, *, repeat: bool) -> tuple[Table, list[Message]]:
    notes = [note(f"{counted(len(table), 'row')} read."), *table.messages]
    for name in (*columns.outcomes, *columns.groups, *columns.inputs):
        table.column(name)  # a misspelt name is reported before any cell is
    if where := columns.where:
        Evaluator(table).require_quoted_dates(where, "where")
        truth = np.broadcast_to(Evaluator(table)(where, "where"), len(table))
        unknown = np.isnan(truth)
        kept = ~unknown & (truth != 0)
        if not kept.any():
            problem = f"{table.source.path}: no row meets `where: {where}`. Widen it."
            hints = texts(table.messages, "warning")
            raise InputError(" ".join([problem, *hints]) + table.blanked(where, unknown))
        notes.append(note(f"The filter keeps {kept.sum():,} and leaves out {(~kept).sum():,}."))
        if unknown.any():
            notes.append(
                note(f"{unknown.sum():,} of those are left out because a cell it needs is blank.")
            )
        table = table.take(kept)
    table, zeros = weights.without_zeros(table, columns)
    notes += zeros + weights.described(table, columns)
    if table.source.id:
        table.ids()
    return weights.repeated(table, columns) if repeat else table, notes


def _with_later(cases: Cases, earlier: Table, table: Table) -> tuple[Cases, Table]:
    """Both files' cases, and the rows of the later one that are among them."""
    columns, outcome, source = cases.columns, cases.columns.outcome, table.source
    assert outcome is not None
    table, notes = _rows(table, columns, repeat=cases.count is None)
    if table.cells.equals(earlier.cells):
        raise InputError(f"`test`: {source.path} has the rows of the table. Give it later cases.")
    ids = [each.identifiers(source.id, "id") for each in (table, earlier) if source.id]
    if ids and (shared := ids[0].isin(ids[1]).to_numpy()).any():
        raise InputError(
            f"{source.path}, {table.named(shared)}: the same id is in {earlier.source.path}. A "
            "rule can't be tested on a case that it was fitted on; remove it from one file."
        )
    has_outcome, good = read_outcomes(table, outcome)
    groups = cases.groups._replace(
        codes=known_groups(table, columns.groups, group_names(cases.groups))
    )
    seen = inputs.read_inputs(table, columns, frozenset(cases.numeric))
    inputs.require_no_codes(table, columns, cases.inputs.iloc[:, 0].to_numpy())
    notes = [note(f"{source.path}: {text}") for _, text in (*notes, *inputs.imputation_notes(seen))]
    count = None if cases.count is None else weights.counts(table, columns)
    weight = weights.weights(table, columns, count)
    later = Cases(source, columns, table.rows, has_outcome, good, groups, seen, ())

    categories = dict.fromkeys(seen.select_dtypes("category"), "category")
    both = replace(
        cases,
        rows=np.r_[cases.rows, later.rows],
        has_outcome=np.r_[cases.has_outcome, has_outcome],
        good=np.r_[cases.good, good],
        groups=groups._replace(codes=np.r_[cases.groups.codes, groups.codes]),
        inputs=pd.concat([cases.inputs, seen], ignore_index=True).astype(categories),
        messages=(*cases.messages, *notes),
        later=later,
        count=None if count is None else np.r_[cases.count, count],
        weight=None if weight is None else np.r_[cases.weight, weight],
    )
    return both, table
