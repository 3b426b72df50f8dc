"""What an audit reads besides the cases: the decisions as they were recorded, and the strata."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Ints
from nashfair.cases.cases import Cases, Read
from nashfair.cases.groups import MOST_GROUPS, require_few
from nashfair.cases.outcomes import tallied
from nashfair.errors import InputError, counted, listing, suggestion
from nashfair.messages import Message, note, warning
from nashfair.tables import text
from nashfair.tables.expressions import within
from nashfair.tables.source import Label
from nashfair.tables.table import Table

_MOST_STRATA = 2_000


@dataclass(frozen=True)
class Decision:
    column: str
    granted: tuple[Label, ...]
    #: If empty, the one other label in the column is a refusal.
    refused: tuple[Label, ...] = ()


@dataclass(frozen=True)
class AuditColumns:
    decision: Decision | None
    within: tuple[str, ...]
    reference: Mapping[str, Label]

    @property
    def wanted(self) -> set[str]:
        return {*self.within, *([self.decision.column] if self.decision else [])}


class Recorded(NamedTuple):
    #: Which cases have a decision, and which a grant. None if the table records none.
    decisions: tuple[Bools, Bools] | None
    #: A number for each combination of labels in the columns `within`, if there are any.
    strata: Ints | None
    #: By attribute, the place of the group that is named as its reference.
    references: dict[str, int]
    messages: list[Message]


def read_recorded(cases: Cases, columns: AuditColumns, read: Read) -> Recorded:
    wanted, decisions = cases.columns.wanted | columns.wanted, None
    tables = [
        part.rows_in(read(replace(part.source, formats=cases.source.formats), wanted))
        for part in filter(None, (cases, cases.later))
        if columns.wanted
    ]
    if columns.decision:
        decided, granted = np.hstack([_decisions(table, columns.decision) for table in tables])
        decisions = decided, granted
    strata = _strata(tables, columns.within) if columns.within else None
    messages = [message for each in tables for message in each.messages]
    return Recorded(decisions, strata, _references(cases, columns.reference), messages)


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


def _decisions(table: Table, decision: Decision) -> tuple[Bools, Bools]:
    name = decision.column
    with within("decision"):
        found = table.labels(name)
    granted = found.among(text.spellings(*decision.granted))
    refused = found.among(text.spellings(*decision.refused))

    def refuse(problem: str, remedy: str) -> NoReturn:
        has = tallied(table, found)
        raise InputError(f"{table.source.path}, column {name!r}: {problem}. It has {has}. {remedy}")

    def quoted(rows: Bools) -> list[str]:
        return [repr(found.names[code]) for code in np.flatnonzero(np.bincount(found.codes[rows]))]

    for key, rows in (("granted", granted), ("refused", refused)):
        if (given := getattr(decision, key)) and not rows.any():
            hint = suggestion(str(given[0]), found.names[:MOST_GROUPS])
            refuse(
                f"no row has {listing([*map(repr, given)])}", f"Correct `decision.{key}`. {hint}"
            )
        table.expect(name, given, f"decision.{key}")
    if (both := granted & refused).any():
        refuse(f"{listing(quoted(both))} is listed as a grant and as a refusal", "List it once.")

    other = ~(granted | refused)
    if other.any() and decision.refused:
        table.messages.append(
            warning(
                f"The audit leaves out {counted(other.sum(), 'row')} of {len(table):,} whose "
                f"{name!r} is neither a grant nor a refusal: {listing(quoted(other))}."
            )
        )
        return ~other, granted
    if (
        len(others := quoted(other)) > 1
        or (other & found.among(table.source.blanks_in(name))).any()
    ):
        refuse(
            "there are more than two decisions" if len(others) > 1 else "some decisions are blank",
            "List the grants under `decision.granted` and the refusals under `decision.refused`. "
            "Rows with any other label are then counted, and left out of the audit.",
        )
    if others:
        table.messages.append(note(f"In the column {name!r}, {others[0]} counts as a refusal."))
    return np.ones(len(table), dtype=bool), granted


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
