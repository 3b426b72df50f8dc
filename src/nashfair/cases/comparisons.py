"""What an audit compares the groups with: a reference group, and cases that are alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Floats, Ints
from nashfair.cases.controls import joined_labels, read_controls, read_terms
from nashfair.cases.estimated import read_estimated
from nashfair.cases.groups import require_few
from nashfair.cases.record import Cases, Read
from nashfair.errors import InputError, suggestion
from nashfair.measures.controls import Controls
from nashfair.measures.estimated import Estimated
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
    controls: tuple[str, ...] = ()
    #: Among others, the controls whose numbers are codes.
    categorical: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()
    #: By attribute and group, the column of its probability.
    estimated: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def held_equal(self) -> tuple[str, ...]:
        """The columns of a regression, in which the strata count as categories."""
        strata = (name for name in self.within if not text.name_among(name, self.controls))
        return (*self.controls, *strata) if self.controls else ()

    @property
    def probabilities(self) -> list[str]:
        return [name for groups in self.estimated.values() for name in groups.values()]

    @property
    def wanted(self) -> set[str]:
        return {*self.within, *self.controls, *self.terms, *self.probabilities}


class Comparisons(NamedTuple):
    #: A number for each combination of labels in the columns `within`, if there are any.
    strata: Ints | None
    #: By attribute, the place of the group that is named as its reference.
    references: dict[str, int]
    controls: Controls | None
    #: With controls, what each case is called in a list of files to read.
    ids: "pd.Series[Any] | None"
    #: Each term's values, and those terms that are written in per cent.
    terms: dict[str, Floats]
    per_cent: set[str]
    estimated: list[Estimated]
    messages: list[Message]


def read_comparisons(cases: Cases, columns: AuditColumns, read: Read) -> Comparisons:
    tables = list(cases.tables(read, columns.wanted)) if columns.wanted else []
    strata = _strata(tables, columns.within) if columns.within else None
    estimated = [read_estimated(tables, *each) for each in columns.estimated.items()]
    controls = ids = None
    if names := columns.held_equal:
        coded = (*columns.categorical, *names[len(columns.controls) :])
        controls = read_controls(cases, tables, names, coded, columns.probabilities)
        ids = _ids(tables)
    terms, per_cent = read_terms(cases, tables, columns.terms)
    named, references = dict(columns.reference), {}
    for each in estimated:
        if (name := text.name_among(each.name, named)) is not None:
            references[each.name] = _estimated_reference(each, named.pop(name))
    references |= _references(cases, named, [each.name for each in estimated])
    messages = [message for each in tables for message in each.messages]
    return Comparisons(strata, references, controls, ids, terms, per_cent, estimated, messages)


def _ids(tables: Sequence[Table]) -> "pd.Series[Any]":
    """Without `id`, the rows' numbers. Those of a file to test on are marked."""
    if name := tables[0].source.id:
        return pd.concat([table.column(name).str.strip() for table in tables])
    first, *later = (pd.Series(table.rows) for table in tables)
    return pd.concat([first.astype(str), "test " + later[0].astype(str)]) if later else first


def _estimated_reference(attribute: Estimated, label: Label) -> int:
    groups = zip(attribute.groups, attribute.known, strict=True)
    known = {group: place for place, (group, is_known) in enumerate(groups) if is_known}
    for group, place in known.items():
        if text.label(group) in text.spellings(label):
            return place
    raise InputError(
        f"`reference` names {label!r}, which is no group of {attribute.name!r} in `estimated`. "
        + suggestion(str(label), known)
    )


def _references(cases: Cases, named: Mapping[str, Label], others: Sequence[str]) -> dict[str, int]:
    """The intersections have one if every column has, and if some row has all those labels."""
    columns, groups, keys = cases.columns, cases.groups, {}
    unknown = text.spellings("", *columns.unknown)
    for name, label in named.items():
        if (column := text.name_among(name, columns.groups)) is None:
            hint = suggestion(name, [*columns.groups, *others])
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
                remedy = "Put it into bands, or list it under `controls` instead."
                require_few(table, name, _MOST_STRATA, "strata", remedy)
            codes, keys, _ = joined_labels(tables, name)
        strata = pd.factorize(strata * len(keys) + codes)[0]
    return strata
