"""Outcomes and groups, from the labels in a user's table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nashfair.arrays import Bools, Ints
from nashfair.errors import InputError, listing
from nashfair.studies.read.columns import Outcome
from nashfair.tables import text
from nashfair.tables.table import Labels, Table

MOST_GROUPS = 500
EVERYONE = "all"
_FLAGS = ("true", "false", "yes", "no", "y", "n")


class Groups(NamedTuple):
    #: Row i is in group `codes[i]`. A key has one label for each group column.
    codes: Ints
    keys: list[tuple[str, ...]]
    names: list[str]


def outcomes(table: Table, outcome: Outcome) -> tuple[Bools, Bools]:
    """Which rows have an outcome, and which have the good one."""
    name = outcome.column
    labels = table.labels(name)
    good = labels.among(set().union(*map(text.spellings, outcome.good)))
    bad = labels.among(set().union(*map(text.spellings, outcome.bad))) & ~good
    other = ~(good | bad | labels.among(table.source.blanks))
    found = f"It has {listing([repr(label) for label in labels.names])}."
    if not good.any():
        raise InputError(
            f"{table.source.path}, column {name!r}: no row has the good outcome "
            f"{listing([repr(value) for value in outcome.good])}. {found} Correct `outcome.good`."
        )
    if other.any() and not outcome.bad:
        bad = labels.codes == np.bincount(labels.codes[other]).argmax()
    if (third := other & ~bad).any():
        table.refuse(
            name,
            third,
            "a third outcome label",
            f"{found} Correct it, or list it under `outcome.good`, `outcome.bad` or `missing`.",
        )
    if not bad.any():
        raise InputError(
            f"{table.source.path}, column {name!r}: no row has a bad outcome. {found} "
            "A study needs both outcomes; check `outcome` and `where`."
        )
    return good | bad, good


def groups(table: Table, columns: Sequence[str]) -> Groups:
    """Each row's group: the intersection of its labels in these columns."""
    labels = [_group_labels(table, name) for name in columns]
    codes = np.zeros(len(table), dtype=np.intp)
    for column in labels:
        mixed = codes * len(column.keys) + column.codes
        _, first, codes = np.unique(mixed, return_index=True, return_inverse=True)
    if len(first) > MOST_GROUPS:
        raise InputError(
            f"{table.source.path}: the columns {listing([repr(name) for name in columns])} make "
            f"{len(first):,} groups, and the limit is {MOST_GROUPS}. Use fewer or coarser columns."
        )
    keys = [tuple(column.keys[column.codes[row]] for column in labels) for row in first]
    shown = [
        _shown(name, column, len(columns) > 1) for name, column in zip(columns, labels, strict=True)
    ]
    names = [" / ".join(by_row[row] for by_row in shown) for row in first]
    return Groups(codes, keys, _distinct(names))


def require_few(table: Table, name: str, limit: int, noun: str, remedy: str) -> None:
    """Refuse at once a column with so many labels that it is probably an identifier."""
    distinct = table.column(name).str.strip().str.lower().nunique()
    if distinct > limit:
        raise InputError(
            f"{table.source.path}, column {name!r} has {distinct:,} different values, and the "
            f"limit is {limit:,} {noun}. Is it an identifier, a date or an amount? {remedy}"
        )


def _group_labels(table: Table, name: str) -> Labels:
    require_few(table, name, MOST_GROUPS, "groups", "Name a coarser column in `groups`.")
    labels = table.labels(name)
    # NA may be a region or a people, so only an empty cell or the user's own word is a blank.
    if (blank := labels.among({""}.union(*map(text.spellings, table.source.missing)))).any():
        table.refuse(
            name,
            blank,
            "the group is blank",
            "Fill it in, say with 'unknown', or leave these rows out with "
            f'where: "not missing(`{name}`)".',
        )
    return labels


def _shown(name: str, labels: Labels, intersected: bool) -> NDArray[np.object_]:
    """Each row's label. In an intersection, a bare code gets its column's name: white=1."""
    coded = intersected and all(key.isdigit() or key in _FLAGS for key in labels.keys)
    spelt = [f"{name}={key}" for key in labels.keys] if coded else labels.names
    return np.array(spelt, dtype=object)[labels.codes]


def _distinct(names: list[str]) -> list[str]:
    """The names, changed only where one would pass for another group or for everyone."""
    taken, distinct = {EVERYONE}, []
    for name in names:
        while name.casefold() in taken:
            name += " (group)"
        taken.add(name.casefold())
        distinct.append(name)
    return distinct
