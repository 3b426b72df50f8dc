"""A study's rows: who they are, what the classifier sees and how they turned out."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Ints
from nashfair.errors import InputError, counted
from nashfair.studies.read import inputs, labels
from nashfair.studies.read.columns import Columns
from nashfair.tables.expressions import Evaluator
from nashfair.tables.reading import read_table
from nashfair.tables.table import Source, Table
from nashfair.tables.text import MISSING

_FEWEST_OF_EACH_OUTCOME = 3


@dataclass(frozen=True, eq=False)
class Cases:
    source: Source
    columns: Columns
    #: Each case's row number in the file.
    rows: Ints
    #: Whether the outcome is known, and whether it is known to be good.
    labelled: Bools
    good: Bools
    groups: labels.Groups
    inputs: pd.DataFrame
    #: What was skipped, filtered or imputed, in sentences.
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def baseline(self) -> str:
        """The name of the method that follows the classifier."""
        return "svm" if self.columns.score is None else "baseline"

    @property
    def strata(self) -> Ints:
        """A number for each combination of group and outcome: unknown, bad or good."""
        return 3 * self.groups.codes + self.labelled + self.good

    def table(self, also: Collection[str] = ()) -> Table:
        """These cases' rows, read again from the file. `also` names further columns in use."""
        table = read_table(self.source, {*self.columns.wanted, *also})
        return table.take(np.searchsorted(table.rows, self.rows))


def read_cases(source: Source, columns: Columns) -> Cases:
    table = read_table(source, columns.wanted)
    notes = [f"{counted(len(table), 'row')} read.", *table.notes]
    for name in (columns.outcome.column, *columns.groups, *columns.inputs):
        table.column(name)  # a misspelt name is reported before any cell is
    if columns.where:
        table, filtered = _filtered(table, columns.where)
        notes += filtered
    groups = labels.groups(table, columns.groups)
    if len(groups.names) > max(20, len(table) / 2):
        raise InputError(
            f"{source.path}: `groups` {list(columns.groups)} makes {len(groups.names)} groups of "
            f"{len(table)} rows. Is it an identifier? Name a coarser column."
        )
    labelled, good = labels.outcomes(table, columns.outcome)
    if min(good.sum(), (labelled & ~good).sum()) < _FEWEST_OF_EACH_OUTCOME:
        raise InputError(
            f"{source.path}, column {columns.outcome.column!r}: a study needs at least "
            f"{_FEWEST_OF_EACH_OUTCOME} rows of each outcome. Add rows, or widen `where`."
        )
    seen = inputs.read_inputs(table, columns, inputs.numeric_features(table, columns))
    notes += inputs.imputation_notes(seen)
    notes += [
        f"The group {name!r} is kept as a group of its own, though it may mean no value."
        for name, key in zip(groups.names, groups.keys, strict=True)
        if MISSING.intersection(key)
    ]
    return Cases(source, columns, table.rows, labelled, good, groups, seen, tuple(notes))


def _filtered(table: Table, where: str) -> tuple[Table, list[str]]:
    truth = np.broadcast_to(Evaluator(table)(where, "where"), len(table))
    unknown = np.isnan(truth)
    kept = ~unknown & (truth != 0)
    if not kept.any():
        raise InputError(f"{table.source.path}: no row meets `where: {where}`. Widen it.")
    notes = [f"The filter keeps {kept.sum():,} and leaves out {(~kept).sum():,}."]
    if unknown.any():
        notes.append(f"{unknown.sum():,} of those are left out because a cell it needs is blank.")
    return table.take(kept), notes
