"""Groups that are given as each case's probabilities, such as those from surname and address."""

from collections.abc import Mapping, Sequence

import numpy as np

from nashfair.arrays import Floats
from nashfair.cases.groups import BLANK_NAME, distinct_names
from nashfair.errors import InputError, RowError, counted, listing
from nashfair.measures.estimated import Estimated
from nashfair.measures.record import EVERYONE
from nashfair.messages import caution, note
from nashfair.tables.expressions import within
from nashfair.tables.table import Table
from nashfair.tables.text import fold, name_among

_OTHER = "other"
#: What a probability can be off by, if it is rounded to a whole per cent.
_ROUNDING = 0.005


def read_estimated(tables: Sequence[Table], name: str, columns: Mapping[str, str]) -> Estimated:
    """What the probabilities leave short of 1 is the group `other`. A row with none is unknown."""
    [table], groups, slack = tables, list(columns), _ROUNDING * len(columns) + 1e-9
    if len(set(map(fold, columns.values()))) < len(columns):
        raise InputError(f"`estimated` names a column twice for {name!r}. Give each group its own.")
    with within("estimated"):
        shares = _shares(table, list(columns.values()), slack)
    blank, rest = np.isnan(shares[:, 0]), np.nan_to_num(1 - shares.sum(axis=1)).clip(0)
    if rest.max() > slack:
        if not name_among(_OTHER, groups):
            groups, shares = [*groups, _OTHER], np.c_[shares, 0 * rest]
        shares[:, list(map(fold, groups)).index(_OTHER)] += rest
        said = f"What the probabilities of {name!r} leave short of one is the group {_OTHER!r}"
        table.messages.append(note(f"{said}: {rest[~blank].mean():.1%} on average."))
    shares = np.nan_to_num(shares / shares.sum(axis=1, keepdims=True))
    known = np.r_[False, np.ones(len(groups), dtype=bool)]
    if blank.any():
        groups, shares, known = [*groups, BLANK_NAME], np.c_[shares, blank], np.r_[known, False]
        said = f"The probabilities of {name!r} are blank in {counted(int(blank.sum()), 'row')}"
        table.messages.append(caution(f"{said}. They are shown, but are compared with no group."))
    return Estimated(name, [EVERYONE, *distinct_names(groups)], np.c_[0 * rest, shares], known)


def _shares(table: Table, names: Sequence[str], slack: float) -> Floats:
    """They are per cent if most rows add up to over 1, and some value is over 2."""
    values = np.transpose([table.numbers(name) for name in names])
    blank, columns = np.isnan(values).all(axis=1), listing([repr(name) for name in names], 10)
    if blank.all():
        raise InputError(f"{table.source.path}: no row has a probability in {columns}.")
    for name, column in zip(names, values.T, strict=True):
        if (column < 0).any():
            remedy = "Correct it, or list it under `missing` if it means no value."
            table.refuse(name, column < 0, "a probability can't be negative", remedy)
        if (lacking := np.isnan(column) & ~blank).any():
            remedy = "Write 0, or leave all of the row's probabilities blank."
            table.refuse(name, lacking, "the probability is blank, and others are not", remedy)
    if np.nanmedian(values.sum(axis=1)) > 1 + slack and np.nanmax(values) > 2:
        table.messages.append(note(f"The probabilities in {columns} were read as per cent."))
        for name in np.array(names)[np.nanmax(values, axis=0) <= 1].tolist():
            table.warn(
                f"The column {name!r} is never over 1, and was read as per cent like the other "
                "probabilities. If it holds shares, multiply it by 100."
            )
        values = values / 100
    if (over := values.sum(axis=1) > 1 + slack).any():
        raise RowError(
            f"{table.source.path}, {table.named(over)}: the probabilities in {columns} add up to "
            f"{values[over][0].sum():.0%}, which is over one. Correct them, and write all as "
            "shares or all as per cent."
        )
    return values
