"""Reading later tables as the study's own table was read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import IO

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints
from nashfair.cases import inputs
from nashfair.cases.columns import Columns
from nashfair.cases.groups import Groups, read_groups
from nashfair.cases.requirements import Requirements, eligible
from nashfair.cases.utilities import StudyUtilities
from nashfair.errors import RowError, listing
from nashfair.rules import lots
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.batch import Batch
from nashfair.rules.rule import Rule
from nashfair.scores.scorer import Scorer
from nashfair.tables import text
from nashfair.tables.numbers import Numerals
from nashfair.tables.reading import read_table
from nashfair.tables.source import Source
from nashfair.tables.table import Table
from nashfair.welfare.lending import loans_of

#: Some formats write a date with this after it.
_MIDNIGHT = r"[ t]00:00:00(?:\.0+)?$"


@dataclass(frozen=True)
class TableReader:
    source: Source
    columns: Columns
    #: The features that are numbers, and each group's labels by its name.
    numeric: tuple[str, ...]
    groups: dict[str, tuple[str, ...]]
    utilities: StudyUtilities
    #: Whether it reads for a blind rule: the inputs' points, and no group's column even for lots.
    blind: bool = False
    requirements: Requirements = field(default_factory=Requirements)

    @cached_property
    def group_columns(self) -> set[str]:
        """The folded names of the groups' columns, and of those that they are made from."""
        return self.source.origins(self.columns.groups) & set(map(text.fold, self.source.formats))

    def reads_group(self, names: Collection[str]) -> bool:
        return bool(self.group_columns & self.source.origins(names))

    def uses_of_groups(self, rule: Rule) -> list[str]:
        """How a group's column, or one that it is made from, reaches the rule's decisions."""
        columns = self.columns.champion if isinstance(rule, BaselineRule) else None
        users: dict[str, Collection[str]] = {"the classifier": (columns or self.columns).inputs}
        users["the utilities"] = self.utilities.wanted
        if isinstance(rule, BaselineRule) or (rule.safest_first and rule.screen.aversion is None):
            del users["the utilities"]
        users = ({} if rule.blind else users) | {"the requirements": self.requirements.wanted}
        found = [user for user, names in users.items() if self.reads_group(names)]
        return ["the rule"] * rule.uses_group + found

    @property
    def wanted(self) -> set[str]:
        return {
            *self.columns.inputs,
            *self.columns.reasons,
            *self.columns.groups,
            *self.utilities.wanted,
            *self.requirements.wanted,
        }

    def table(
        self,
        path: str,
        sheet: str | None = None,
        encoding: str | None = None,
        stream: IO[bytes] | None = None,
    ) -> Table:
        encoding = encoding or self.source.encoding
        source = replace(self.source, path=path, sheet=sheet, encoding=encoding)
        return read_table(source, self.wanted, stream)

    def table_of(self, frame: pd.DataFrame) -> Table:
        return read_table(replace(self.source, path="The DataFrame"), self.wanted, frame)

    def inputs(self, table: Table) -> pd.DataFrame:
        return inputs.read_inputs(table, self.columns, frozenset(self.numeric))

    def batch(self, cases: Table, scorer: Scorer, *, grouped: bool) -> Batch:
        if self.source.id:
            cases.ids()
        seen, group = self.inputs(cases), np.zeros(len(cases), dtype=np.intp)
        scores, points = scorer(seen), scorer.points(seen) if self.blind else None
        if grouped:
            group[:] = known_groups(cases, self.columns.groups, self.groups)
        passing = eligible(self.requirements.evaluate(cases))
        values = self.utilities.evaluate(cases, None if passing is None else ~passing)
        stakes, standing = self.utilities.stakes(values, len(cases))
        if (loans := loans_of(stakes)) and (bank := self.utilities.bank):
            stakes = bank.lending(loans, cases.source.path, cases.rows)
        return Batch(*scores, group, stakes, standing, points=points, eligible=passing)

    def repriced(self, cases: Table, batch: Batch, name: str, value: Floats | float | str) -> Batch:
        """The batch of these cases, with the stakes that they would have at another value."""
        stakes, standing = self.utilities.supposed(cases.replaced(name, value))
        return replace(batch, stakes=stakes, standing=standing)

    def keys(self, cases: Table, batch: Batch | None, rows: Bools) -> lots.Keys:
        """The id or else all filled cells but the outcome, in any order and however spelt."""
        if self.source.id:
            return lots.hashed(cases.ids()[rows].to_numpy(object))
        keys = np.zeros(rows.sum(), dtype=np.uint64)
        unread = {
            *map(text.fold, self.columns.outcomes),
            *(self.group_columns if self.blind else ()),
        }
        for name, cells in cases.cells[rows].items():
            if (header := text.fold(str(name))) not in unread:
                codes, distinct = pd.factorize(cells)
                column = lots.hashed(np.array([header], dtype=object))
                values, filled = _cell_keys(pd.Series(distinct), cases)
                keys += (lots.joined([column, values]) * filled)[codes]
        return lots.numbered(keys)


def group_names(groups: Groups) -> dict[str, tuple[str, ...]]:
    return dict(zip(groups.names, groups.keys, strict=True))


def known_groups(
    table: Table, columns: Sequence[str], known: Mapping[str, tuple[str, ...]]
) -> Ints:
    """Each row's place among the `known` groups."""
    found = read_groups(table, columns)
    position = {key: code for code, key in enumerate(known.values())}
    codes = np.array([position.get(key, -1) for key in found.keys])[found.codes]
    if (unseen := codes < 0).any():
        names = [repr(found.names[code]) for code in np.unique(found.codes[unseen])]
        raise RowError(
            f"{table.source.path}, column {listing([repr(name) for name in columns])}, "
            f"{table.named(unseen)}: the study has no group {listing(names)}, only "
            f"{listing([repr(name) for name in known])}. Correct the label, or fit on rows of "
            "every group. To decide, `method: nwp_blind` needs no group.",
            table.rows[unseen],
            "the study has no such group",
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
