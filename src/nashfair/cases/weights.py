"""How many cases a row stands for, and how much each of them weighs."""

import numpy as np

from nashfair.arrays import Floats, Ints
from nashfair.cases.columns import Columns
from nashfair.errors import InputError, counted
from nashfair.messages import Message, note
from nashfair.tables.expressions import within
from nashfair.tables.table import Table

#: The most cases that a study can make of its counts, if it fits rules and so repeats the rows.
MOST_REPEATED = 5_000_000
_MOST_COUNTED = 10**12


def counts(table: Table, columns: Columns) -> Ints | None:
    if (name := columns.count) is None:
        return None
    count = _numbers(table, name, "count")
    if (wrong := (count % 1 > 0) | (count > _MOST_COUNTED)).any():
        problem = f"a count must be a whole number, at most {_MOST_COUNTED:,}"
        table.refuse(name, wrong, problem, "Correct it. A sampling weight goes under `weight`.")
    return count.astype(np.int64)


def weights(table: Table, columns: Columns, count: Ints | None) -> Floats | None:
    """Scaled to a mean of 1 over the cases, so that their unit does not matter."""
    if columns.weight is None:
        return None
    weight = _numbers(table, columns.weight, "weight")
    weight = weight / weight.max()
    return weight / np.average(weight, weights=count)


def without_zeros(table: Table, columns: Columns) -> tuple[Table, list[Message]]:
    """A row with a count or a weight of 0 stands for no case."""
    notes = []
    for key, name in (("count", columns.count), ("weight", columns.weight)):
        if name is None or not (zero := _numbers(table, name, key) == 0).any():
            continue
        if zero.all():
            table.refuse(name, zero, f"every {key} is 0", f"Check `{key}` and `where`.")
        notes.append(note(f"Left out for a {key} of 0: {counted(int(zero.sum()), 'row')}."))
        table = table.take(~zero)
    return table, notes


def described(table: Table, columns: Columns) -> list[Message]:
    count, notes = counts(table, columns), []
    each = np.ones(len(table)) if count is None else count.astype(float)
    if count is not None:
        notes.append(note(f"By {columns.count!r}, the rows stand for {each.sum():,.0f} cases."))
    if (weight := weights(table, columns, count)) is not None:
        size = each.sum() ** 2 / (each @ weight**2)
        notes.append(
            note(
                f"Weighted by {columns.weight!r}, the {each.sum():,.0f} cases are about as precise "
                f"as {size:,.0f} of equal weight (Kish's effective size)."
            )
        )
    return notes


def repeated(table: Table, columns: Columns) -> Table:
    """With each row as often as its count says."""
    if (count := counts(table, columns)) is None:
        return table
    if (total := count.sum(dtype=float)) > MOST_REPEATED:
        raise InputError(
            f"{table.source.path}, column {columns.count!r}: the counts add up to {total:,.0f}, "
            f"and a study that fits rules takes at most {MOST_REPEATED:,} cases. Divide the "
            "counts, or remove `utilities` for an audit alone, which has no such limit."
        )
    return table.take(np.repeat(np.arange(len(table)), count))


def _numbers(table: Table, name: str, key: str) -> Floats:
    with within(key):
        table.column(name)
    remedy = f"Give every row a {key} of 0 or more, or leave these rows out with `where`."
    values = table.numbers(name)
    for wrong, problem in ((np.isnan(values), "blank"), (values < 0, "negative")):
        if wrong.any():
            table.refuse(name, wrong, f"the {key} is {problem}", remedy)
    return values
