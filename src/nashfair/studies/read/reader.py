"""Reading later tables as the study's own table was read."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Ints
from nashfair.errors import InputError, listing
from nashfair.policies import lots
from nashfair.policies.batch import Batch
from nashfair.scores.scorer import Scorer
from nashfair.studies.read import inputs, labels
from nashfair.studies.read.columns import Columns
from nashfair.studies.read.utilities import StudyUtilities
from nashfair.tables import text
from nashfair.tables.numbers import Numerals
from nashfair.tables.reading import read_table
from nashfair.tables.table import Source, Table, rows_named

#: Some formats write a date with this after it.
_MIDNIGHT = r"[ t]00:00:00(?:\.0+)?$"


@dataclass(frozen=True)
class TableReader:
    source: Source
    columns: Columns
    #: The features that are numbers, and the name of each group by its labels.
    numeric: frozenset[str]
    groups: dict[tuple[str, ...], str]
    utilities: StudyUtilities

    def table(self, path: str, sheet: str | None) -> Table:
        wanted = {*self.columns.inputs, *self.columns.groups, *self.utilities.wanted}
        return read_table(replace(self.source, path=path, sheet=sheet), wanted)

    def inputs(self, table: Table) -> pd.DataFrame:
        return inputs.read_inputs(table, self.columns, self.numeric)

    def batch(self, cases: Table, scorer: Scorer, *, grouped: bool) -> Batch:
        scores = scorer(self.inputs(cases))
        group = self._group(cases) if grouped else np.zeros(len(cases), dtype=int)
        return Batch(*scores, group, *self.utilities.stakes(cases))

    def keys(self, cases: Table, batch: Batch, rows: Bools) -> lots.Keys:
        """All of a row's filled cells but its outcome, in any order and however they are spelt."""
        keys = np.zeros(rows.sum(), dtype=np.uint64)
        for name, cells in cases.cells[rows].items():
            if (header := text.fold(str(name))) != text.fold(self.columns.outcome.column):
                codes, distinct = pd.factorize(cells)
                column = lots.hashed(np.array([header], dtype=object))
                values, filled = _cell_keys(pd.Series(distinct), cases)
                keys += (lots.joined([column, values]) * filled)[codes]
        return lots.numbered(keys)

    def _group(self, table: Table) -> Ints:
        found = labels.groups(table, self.columns.groups)
        position = {key: code for code, key in enumerate(self.groups)}
        codes = np.array([position.get(key, -1) for key in found.keys])[found.codes]
        if (unseen := codes < 0).any():
            names = [repr(found.names[code]) for code in np.unique(found.codes[unseen])]
            raise InputError(
                f"{table.source.path}, column {listing([repr(c) for c in self.columns.groups])}, "
                f"{rows_named(table.rows[unseen])}: the study has no group {listing(names)}, only "
                f"{listing([repr(name) for name in self.groups.values()])}. Correct the label, or "
                "choose `method: nwp_blind`, which needs no group."
            )
        return codes


def _cell_keys(cells: "pd.Series[str]", table: Table) -> tuple[lots.Keys, Bools]:
    """A number counts by its value and other text by its folded form. Also, which are filled."""
    cells = cells.str.strip().str.lower().str.replace(_MIDNIGHT, "", regex=True)
    keys = lots.hashed(cells.to_numpy(object))
    usual = table.source.decimal or table.usual_decimal or ","
    for mark in (*{".", ","} - {usual}, usual):
        # A float can't tell longer identifiers apart.
        numeric = Numerals(cells).readable[mark] & ~cells.str.fullmatch(r"\d{16,}").to_numpy()
        keys[numeric] = lots.hashed(Numerals(cells[numeric]).values(mark) + 0.0)
    return keys, ~cells.isin(table.source.blanks).to_numpy()
