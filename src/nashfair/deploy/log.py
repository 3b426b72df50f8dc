"""Reading a log: what `decide` wrote, with any groups, dates and outcomes that it has gained."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from os import PathLike, fspath
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, members
from nashfair.cases.groups import Groups, read_groups
from nashfair.cases.outcomes import later_outcomes
from nashfair.cases.reader import TableReader
from nashfair.deploy.storing import StoredRule
from nashfair.errors import InputError, counted, kind_of, listing
from nashfair.messages import Message, note, warning
from nashfair.rules.batch import Batch
from nashfair.rules.rule import NO_CAPACITY
from nashfair.scores.features import FALSE, TRUE
from nashfair.tables.numbers import Numerals
from nashfair.tables.reading import read_table
from nashfair.tables.table import Table
from nashfair.tables.text import fold
from nashfair.tables.writing import as_written

WHOLE = "all"
_MOST_PERIODS = 120
_LOCAL_DATE = re.compile(r"\d\d?([/.-])\d\d?\1\d\d")
#: The columns of `decide` that are read, and how often one's name can have been prefixed.
_ADDED, _PREFIXES = ("decision", "method", "reason", "probability", "grant_chance"), 3
#: A log is another rule's if more than this share of its numbers are off by more than rounding.
#: A spreadsheet may have saved them with two decimals.
_MOST_STRAY, _ROUNDING = 0.01, 0.0051


@dataclass(frozen=True, eq=False)
class Log:
    """The logged cases that have a decision, and that the rule can decide."""

    batch: Batch
    inputs: pd.DataFrame
    granted: Bools
    #: Decided against what the rule gives for certain. A lot or a cap is no override.
    overridden: Bools
    #: The rows with an outcome and those with the good one, if the log has that column.
    outcomes: tuple[Bools, Bools] | None
    person: Ints | None
    groups: Groups | None

    def __len__(self) -> int:
        return len(self.batch)

    def take(self, rows: Ints) -> "Log":
        return Log(
            self.batch.take(rows),
            self.inputs.iloc[rows],
            self.granted[rows],
            self.overridden[rows],
            self.outcomes and (self.outcomes[0][rows], self.outcomes[1][rows]),
            None if self.person is None else pd.factorize(self.person[rows])[0],
            self.groups and self.groups.take(rows),
        )


class Read(NamedTuple):
    log: Log
    #: The rows of each period.
    periods: dict[str, Ints]
    messages: list[Message]


def read_log(
    rule: StoredRule,
    log: "str | PathLike[str] | pd.DataFrame",
    by: str | None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Read:
    """`decide` writes UTF-8, whatever the study's own table was in."""
    if not isinstance(log, str | PathLike | pd.DataFrame):
        raise InputError(f"Give the log as a pandas DataFrame or a path, not a {kind_of(log)}.")
    reader, frame = rule.reader, log if isinstance(log, pd.DataFrame) else None
    path = "The log" if isinstance(log, pd.DataFrame) else fspath(log)
    source = replace(reader.source, path=path, sheet=sheet, encoding=encoding or "utf-8")
    added = ("nashfair_" * k + name for name in _ADDED for k in range(_PREFIXES + 1))
    others = filter(None, (rule.outcome.column, reader.columns.person, source.id, by))
    table = read_table(source, {*reader.wanted, *added, *others}, frame, only=True)
    table, messages = _decided(replace(table, cells=table.cells.apply(as_written)))

    # An id only seeds a lot, and those are drawn. Batches that were joined may share ids.
    anonymous = replace(reader, source=replace(reader.source, id=None))
    usable, batch, causes = replace(rule, reader=anonymous).usable(table)
    for cause, rows in causes:
        count = f"{counted(int(rows.sum()), 'row')} left out ({table.named(rows)})"
        messages.append(warning(f"{count}, which the rule can't decide: {cause}."))
    if batch is None:
        said = " ".join(message.text for message in messages)
        raise InputError(f"{path} has no case that was decided and can be checked. {said}")
    chance, person = rule.rule.chance(batch), reader.columns.person
    messages += [*_signs_of_another_rule(rule, usable, batch, chance), *_repeats(usable)]
    if person and not _has(usable, [person]):
        messages.append(note(f"With no column {person!r}, each row counts as a person."))
    found, periods = _log(reader, usable, batch, chance), _periods(usable, by) if by else {}
    return Read(found, periods, [*messages, *usable.messages])


def _repeats(table: Table) -> Iterator[Message]:
    if (name := table.source.id) and _has(table, [name]):
        again = table.column(name).duplicated().to_numpy() & ~table.blank(name)
        if again.any():
            yield warning(
                f"An earlier row has the same id as {table.named(again)}. Each row counts as a "
                "case, so delete any that was logged twice."
            )


def _decided(table: Table) -> tuple[Table, list[Message]]:
    """The rows that have a decision."""
    if (decision := _added(table, "decision")) is None:
        raise InputError(
            f"{table.source.path} has no column 'decision'. A log is what `nashfair decide` wrote."
        )
    found = table.labels(decision)
    decided = found.among({*TRUE, *FALSE})
    if (other := ~decided & ~found.among(table.source.blanks)).any():
        remedy = "Write 1 for a grant and 0 for a refusal, and leave any other case blank."
        table.refuse(decision, other, "not a decision", remedy)
    read = note(f"{counted(len(table), 'row')} read.")
    if decided.all():
        return table, [read]
    count = f"{counted(int((~decided).sum()), 'row')} with no decision"
    return table.take(decided), [read, note(f"{count} left out ({table.named(~decided)}).")]


def _log(reader: TableReader, table: Table, batch: Batch, chance: Floats) -> Log:
    columns, granted = reader.columns, table.labels(_added(table, "decision") or "").among({*TRUE})
    overridden = np.where(granted, chance <= 0, chance >= 1)
    if reason := _added(table, "reason"):
        overridden &= granted | (table.column(reason) != NO_CAPACITY).to_numpy()
    outcomes = person = groups = None
    if columns.outcome and _has(table, [columns.outcome.column]):
        outcomes = later_outcomes(table, columns.outcome)
    if columns.person and _has(table, [columns.person]):
        person = table.identifiers(columns.person, "person").factorize()[0]
    if _has(table, columns.groups):
        groups = read_groups(table, columns.groups)
    batch = replace(batch, points=None)
    return Log(batch, reader.inputs(table), granted, overridden, outcomes, person, groups)


def _periods(table: Table, name: str) -> dict[str, Ints]:
    """Months if the column has dates, and otherwise its labels."""
    codes: Ints
    if table.holds_dates(name):
        months, codes = np.unique(table.dates(name).astype("M8[M]"), return_inverse=True)
        names = ["" if np.isnat(month) else str(month) for month in months]
    else:
        codes, _, names = table.labels(name)
        if day := next(filter(_LOCAL_DATE.match, names), None):
            raise InputError(
                f"{table.source.path}, column {name!r}: in dates such as {day!r}, the day or the "
                "month could come first. Write them as 2024-12-31, or save the log as xlsx."
            )
    if len(names) > _MOST_PERIODS:
        raise InputError(
            f"{table.source.path}: the column {name!r} makes {len(names):,} periods, and the "
            f"limit is {_MOST_PERIODS}. Write dates as 2024-12-31 to get months, or give --by a "
            "coarser column."
        )
    shown = [{"": "(blank)", WHOLE: f"{WHOLE} (period)"}.get(each, each) for each in names]
    rows = dict(zip(shown, members(codes, len(names)), strict=True))
    return {period: rows[period] for period in sorted(rows, key=_in_order)}


def _added(table: Table, name: str) -> str | None:
    """One of the columns of `decide`, which gives way to an input column of the same name."""
    names = ("nashfair_" * k + name for k in range(_PREFIXES, -1, -1))
    return next((each for each in names if each in map(fold, table.cells.columns)), None)


def _has(table: Table, names: Collection[str]) -> bool:
    """Whether the log has these columns, or those that they are derived from."""
    source = table.source
    return all(map(table.has, source.origins(names) & {*map(fold, (*source.formats, *names))}))


def _signs_of_another_rule(
    rule: StoredRule, table: Table, batch: Batch, chance: Floats
) -> Iterator[Message]:
    cause = f"{table.source.path} seems to be the log of another rule"
    remedy = "Give the rule.json that made it, and monitor each rule's rows apart."
    column = _added(table, "method")
    if column and (others := sorted(set(table.labels(column).keys) - {rule.method, ""})):
        methods = f"its method is {listing(others)}, and this rule's is {rule.method}"
        raise InputError(f"{cause}: {methods}. {remedy}")
    for name, own in (("probability", batch.probability), ("grant_chance", chance)):
        if column := _added(table, name):
            # `decide` writes a point, whatever the input's mark, but a spreadsheet writes its own.
            logged = Numerals(table.column(column).str.replace(",", ".")).values(".")
            stray = np.abs(logged - own) > _ROUNDING
            said = f"{column!r} is not what this rule gives in {table.named(stray)}"
            if stray.mean() > _MOST_STRAY:
                raise InputError(f"{cause}, or its inputs have been changed: {said}. {remedy}")
            if stray.any():
                yield warning(f"The logged {said}. Were their inputs changed since?")


def _in_order(period: str) -> tuple[bool, int, str]:
    """So that week 9 comes before week 10, and the blank last."""
    return period == "(blank)", len(period) * period[-1:].isdigit(), period
