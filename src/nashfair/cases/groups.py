"""The group of each case, and the attributes by which groups are compared."""

import re
from collections.abc import Iterator, Sequence
from operator import getitem
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Ints
from nashfair.cases.columns import Columns
from nashfair.errors import InputError, counted, listing, suggestion
from nashfair.measures.record import EVERYONE
from nashfair.messages import Message, caution, note, warning
from nashfair.rules.batch import Attribute, unseen_intersections
from nashfair.tables import text
from nashfair.tables.table import Table
from nashfair.tables.text import Labels

MOST_GROUPS = 500
#: The key and the name of the group of rows that have none.
_BLANK, _BLANK_NAME = "", "(blank)"
_FLAGS = ("true", "false", "yes", "no", "y", "n")
#: Labels that often mean that the group is not known.
_UNSAID = re.compile(
    r"\b(unknown|missing|declined|undisclosed|unspecified|prefer not"
    r"|not (available|applicable|known|given|provided|stated|reported|specified|disclosed))\b"
)


class Groups(NamedTuple):
    #: Row i is in group `codes[i]`. A key has one label for each group column.
    codes: Ints
    keys: list[tuple[str, ...]]
    names: list[str]
    #: For each group column, by a label's key, how it is spelt.
    spelling: list[dict[str, str]]

    def completed(self) -> "Groups":
        """With the intersections of its labels that no row has."""
        more = unseen_intersections(self.keys)
        names = [" / ".join(map(getitem, self.spelling, key)) for key in more]
        return self._replace(keys=self.keys + more, names=_distinct(self.names + names))

    def attributes(self, columns: Columns) -> list[Attribute]:
        """The ways in which the study compares groups."""
        unknown = text.spellings(_BLANK, *columns.unknown)
        found = []
        for place, (name, spelling) in enumerate(zip(columns.groups, self.spelling, strict=True)):
            keys = list(spelling)
            of_cell = np.array([keys.index(key[place]) for key in self.keys])
            among = np.array([key in unknown for key in keys])
            found.append(Attribute(name, _distinct(list(spelling.values())), of_cell, among))
        among = np.array([not unknown.isdisjoint(key) for key in self.keys])
        crossed = Attribute(" & ".join(columns.groups), self.names, np.arange(len(among)), among)
        if len(found) < 2 or columns.compare == "intersections":
            return [crossed]
        return found + [crossed] * (columns.compare == "both")


def read_groups(table: Table, columns: Sequence[str]) -> Groups:
    """Each row's group: the intersection of its labels in these columns."""
    if not columns:
        return Groups(np.zeros(len(table), dtype=np.intp), [()], [""], [])
    labels = [_group_labels(table, name) for name in columns]
    codes = np.zeros(len(table), dtype=np.intp)
    for column in labels:
        codes, found = pd.factorize(codes * len(column.keys) + column.codes, sort=True)
    if len(found) > MOST_GROUPS:
        raise InputError(
            f"{table.source.path}: the columns {listing([repr(name) for name in columns])} make "
            f"{len(found):,} groups, and the limit is {MOST_GROUPS}. Use fewer or coarser columns."
        )
    member = np.empty(len(found), dtype=np.intp)
    member[codes] = np.arange(len(table))
    places = np.transpose([column.codes[member] for column in labels])
    keys = [tuple(x.keys[k] for x, k in zip(labels, row, strict=True)) for row in places]
    shown = [
        _shown(name, column, len(columns) > 1) for name, column in zip(columns, labels, strict=True)
    ]
    names = [" / ".join(x[k] for x, k in zip(shown, row, strict=True)) for row in places]
    spelling = [dict(zip(column.keys, column.names, strict=True)) for column in labels]
    return Groups(codes, keys, _distinct(names), spelling)


def unknown_groups(found: Groups, columns: Columns) -> Iterator[Message]:
    """How many rows are of no known group, and the labels that may mean so too."""
    unknown, sizes = (
        text.spellings(*columns.unknown),
        np.bincount(found.codes, minlength=len(found.keys)),
    )
    for label in columns.unknown:
        if not any(text.spellings(label).intersection(spelling) for spelling in found.spelling):
            hint = suggestion(
                str(label), [k for spelling in found.spelling for k in spelling.values()]
            )
            yield warning(f"In `unknown`: no row has the group {label!r}. {hint}")
    for place, (name, spelling) in enumerate(zip(columns.groups, found.spelling, strict=True)):
        if rows := sizes[[key[place] in {_BLANK, *unknown} for key in found.keys]].sum():
            yield caution(
                f"The column {name!r} is {'blank or unknown' if unknown else 'blank'} in "
                f"{counted(rows, 'row')}. They are counted and shown, but are compared with no "
                "group."
            )
        for key in sorted(spelling.keys() - {_BLANK, *unknown}):
            if key in text.MISSING or _UNSAID.search(key):
                yield (note if key in text.MISSING else warning)(
                    f"The group {spelling[key]!r} is compared like any other. If it means that "
                    f"{name!r} is not known, list it under `unknown`."
                )


def is_code(key: str) -> bool:
    """Whether a label, such as 1 or yes, says nothing without its column's name."""
    return key.isdigit() or key in _FLAGS


def require_few(table: Table, name: str, limit: int, noun: str, remedy: str) -> None:
    """Refuse at once a column with so many labels that it is probably an identifier."""
    distinct = table.column(name).drop_duplicates().str.strip().str.lower().nunique()
    if distinct > limit:
        raise InputError(
            f"{table.source.path}, column {name!r} has {distinct:,} different values, and the "
            f"limit is {limit:,} {noun}. Is it an identifier, a date or an amount? {remedy}"
        )


def _group_labels(table: Table, name: str) -> Labels:
    require_few(table, name, MOST_GROUPS, "groups", "Name a coarser column in `groups`.")
    labels = table.labels(name)
    # NA may be a region or a people, so only an empty cell or the user's own word is a blank.
    blanks = text.spellings("", *table.source.missing_in(name))
    named = {
        key: each for key, each in zip(labels.keys, labels.names, strict=True) if key not in blanks
    }
    if len(named) == len(labels.keys):
        return labels
    place = {key: code for code, key in enumerate(named)}
    codes = np.array([place.get(key, len(named)) for key in labels.keys])[labels.codes]
    return Labels(codes, [*named, _BLANK], [*named.values(), _BLANK_NAME])


def _shown(name: str, labels: Labels, intersected: bool) -> list[str]:
    """Each label's name. In an intersection, a bare code gets its column's name: white=1."""
    coded = intersected and all(is_code(key) or key == _BLANK for key in labels.keys)
    return [f"{name}={key or _BLANK_NAME}" for key in labels.keys] if coded else labels.names


def _distinct(names: list[str]) -> list[str]:
    """The names, changed only where one would pass for another group or for everyone."""
    taken, distinct = {EVERYONE, "everyone"}, []
    for name in names:
        while name.casefold() in taken:
            name += " (group)"
        taken.add(name.casefold())
        distinct.append(name)
    return distinct
