"""What an audit compares the groups with: a reference group, and cases that are alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Ints
from nashfair.cases.groups import require_few
from nashfair.cases.record import Cases, Read
from nashfair.errors import InputError, suggestion
from nashfair.messages import Message
from nashfair.tables import text
from nashfair.tables.expressions import within
from nashfair.tables.source import Label
from nashfair.tables.table import Table

_MOST_STRATA = 2_000


@dataclass(frozen=True)
class AuditColumns:
    within: tuple[str, ...]
    reference: Mapping[str, Label]

    @property
    def wanted(self) -> set[str]:
        return set(self.within)


class Comparisons(NamedTuple):
    #: A number for each combination of labels in the columns `within`, if there are any.
    strata: Ints | None
    #: By attribute, the place of the group that is named as its reference.
    references: dict[str, int]
    messages: list[Message]


def read_comparisons(cases: Cases, columns: AuditColumns, read: Read) -> Comparisons:
    tables = list(cases.tables(read, columns.wanted)) if columns.wanted else []
    strata = _strata(tables, columns.within) if columns.within else None
    messages = [message for each in tables for message in each.messages]
    return Comparisons(strata, _references(cases, columns.reference), messages)


def _references(cases: Cases, named: Mapping[str, Label]) -> dict[str, int]:
    """The intersections have one if every column has, and if some row has all those labels."""
    columns, groups, keys = cases.columns, cases.groups, {}
    unknown = text.spellings("", *columns.unknown)
    for name, label in named.items():
        if (column := text.name_among(name, columns.groups)) is None:
            hint = suggestion(name, columns.groups)
            raise InputError(f"`reference` names the column {name!r}, not one of `groups`. {hint}")
        spelt = groups.spelling[columns.groups.index(column)]
        known = {key: each for key, each in spelt.items() if key not in unknown}
        if not (found := text.spellings(label).intersection(known)):
            fault = "means not known" if text.spellings(label) & unknown else "no row has"
            raise InputError(
                f"{cases.source.path}, column {column!r}: `reference` names {label!r}, which "
                f"{fault}. {suggestion(str(label), known.values())}"
            )
        keys[column] = min(found)
    places = {
        column: list(spelt).index(keys[column])
        for column, spelt in zip(columns.groups, groups.spelling, strict=True)
        if column in keys
    }
    crossed = tuple(keys[column] for column in columns.groups if column in keys)
    if crossed in groups.keys:
        places[" & ".join(columns.groups)] = groups.keys.index(crossed)
    if keys and not any(attribute.name in places for attribute in cases.attributes):
        raise InputError(
            "`reference` names none of the intersections that are compared. Give a label for each "
            "column of `groups`, such that some row has them all, or set `compare: both`."
        )
    return places


def _strata(tables: Sequence[Table], names: Sequence[str]) -> Ints:
    """A blank is a label like any other."""
    strata = np.zeros(sum(map(len, tables)), dtype=np.intp)
    for name in names:
        with within("within"):
            for table in tables:
                require_few(table, name, _MOST_STRATA, "strata", "Put it into bands.")
            found = [table.labels(name) for table in tables]
        keys = pd.Index(sorted({key for each in found for key in each.keys}))
        codes = np.concatenate([keys.get_indexer(pd.Index(x.keys))[x.codes] for x in found])
        strata = pd.factorize(strata * len(keys) + codes)[0]
    return strata
