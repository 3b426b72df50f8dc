"""Reading a log: what `decide` wrote, with any groups, dates and outcomes that it has gained."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from os import PathLike, fspath
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, members
from nashfair.cases import weights
from nashfair.cases.columns import Columns, Decision
from nashfair.cases.decisions import read_decisions
from nashfair.cases.record import Cases, case_rows, read_record
from nashfair.deploy.pilot import PILOT, PROPOSED, Pilot
from nashfair.deploy.storing import StoredRule
from nashfair.errors import InputError, counted, kind_of, listing
from nashfair.measures.record import OVERRIDDEN, RECORDED
from nashfair.messages import Message, note, warning
from nashfair.rules.batch import Batch
from nashfair.rules.rule import NO_CAPACITY
from nashfair.scores.features import FALSE, TRUE
from nashfair.tables.numbers import Numerals
from nashfair.tables.reading import read_table
from nashfair.tables.table import Table
from nashfair.tables.text import fold, name_among
from nashfair.tables.writing import as_written

WHOLE = "all"
_MOST_PERIODS = 120
_LOCAL_DATE = re.compile(r"\d\d?([/.-])\d\d?\1\d\d")
#: The columns of `decide` that are read, and how often one's name can have been prefixed.
_ADDED = ("decision", "method", "reason", "probability", "grant_chance", PILOT, PROPOSED)
_PREFIXES = 3
#: A log is another rule's if more than this share of its numbers are off by more than rounding.
#: A spreadsheet may have saved them with two decimals.
_MOST_STRAY, _ROUNDING = 0.01, 0.0051


class Log(NamedTuple):
    #: Those that have a decision and that the rule can decide.
    cases: Cases
    #: The places of each period's cases.
    periods: dict[str, Ints]
    pilot: Pilot | None


def read_log(
    rule: StoredRule,
    log: "str | PathLike[str] | pd.DataFrame",
    by: str | None,
    decision: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Log:
    """`decide` writes UTF-8, whatever the study's own table was in."""
    if not isinstance(log, str | PathLike | pd.DataFrame):
        raise InputError(f"Give the log as a pandas DataFrame or a path, not a {kind_of(log)}.")
    reader, frame = rule.reader, log if isinstance(log, pd.DataFrame) else None
    path = "The log" if isinstance(log, pd.DataFrame) else fspath(log)
    source = replace(reader.source, path=path, sheet=sheet, encoding=encoding or "utf-8")
    added = ("nashfair_" * k + name for name in _ADDED for k in range(_PREFIXES + 1))
    others = filter(None, (decision, source.id, by))
    table = read_table(
        source, {*reader.wanted, *reader.columns.wanted, *added, *others}, frame, only=True
    )
    table = replace(table, cells=table.cells.apply(as_written))
    columns, messages = (
        _columns(table, reader.columns, decision),
        [note(f"{counted(len(table), 'row')} read.")],
    )
    table, left_out = case_rows(table, columns)
    messages += left_out

    # An id only seeds a lot, and those are drawn. Batches that were joined may share ids.
    anonymous = replace(reader, source=replace(reader.source, id=None))
    usable, batch, causes = replace(rule, reader=anonymous).usable(table)
    for cause, rows in causes:
        count = f"{counted(int(rows.sum()), 'row')} left out ({table.named(rows)})"
        messages.append(warning(f"{count}, which the rule can't decide: {cause}."))
    if batch is None:
        said = " ".join(message.text for message in messages)
        raise InputError(f"{path} has no case that was decided and can be checked. {said}")
    chance = rule.rule.chance(batch)
    today = reader.columns.decision if _is_pilot(table, reader.columns) else None
    messages += _signs_of_another_rule(rule, usable, batch, None if today else chance)
    messages += _repeats(usable)
    if (person := reader.columns.person) and not columns.person:
        messages.append(note(f"With no column {person!r}, each row counts as a person."))
    messages += weights.described(usable, columns)
    if columns.count:
        once, usable = usable.rows, weights.repeated(usable, columns)
        places = np.searchsorted(once, usable.rows)
        batch, chance = batch.take(places), chance[places]
    cases = read_record(usable, columns, repeated=True)
    granted, periods = cases.decisions[RECORDED], _periods(usable, by) if by else {}
    decisions = {RECORDED: granted, OVERRIDDEN: _overridden(usable, granted, chance)}
    pilot = None
    if today:
        pilot, decisions[PROPOSED] = _pilot(usable, cases, today, chance)
        decisions[OVERRIDDEN] = granted != (pilot.today | (pilot.drawn > 0))
    cases = replace(
        cases,
        decisions=decisions,
        batch=replace(batch, points=None),
        inputs=reader.inputs(usable),
        messages=(*messages, *cases.messages, *usable.messages),
    )
    return Log(cases, periods, pilot)


def _repeats(table: Table) -> Iterator[Message]:
    if (name := table.source.id) and _has(table, [name]):
        again = table.column(name).duplicated().to_numpy() & ~table.blank(name)
        if again.any():
            yield warning(
                f"An earlier row has the same id as {table.named(again)}. Each row counts as a "
                "case, so delete any that was logged twice."
            )


def _columns(table: Table, columns: Columns, decision: str | None) -> Columns:
    """Those of the study's that the log has."""
    has_groups = _has(table, columns.groups)
    return replace(
        columns,
        outcome=columns.outcome if _has(table, columns.outcomes) else None,
        groups=columns.groups * has_groups,
        unknown=columns.unknown * has_groups,
        decision=_decision(table, decision, columns),
        person=columns.person if columns.person and _has(table, [columns.person]) else None,
        count=columns.count if columns.count and _has(table, [columns.count]) else None,
        weight=columns.weight if columns.weight and _has(table, [columns.weight]) else None,
    )


def _decision(table: Table, name: str | None, study: Columns) -> Decision:
    """The column of real decisions. It may have the labels of the study's recorded ones."""
    path, ours, recorded = table.source.path, _added(table, "decision"), study.decision
    is_todays = recorded and "decision" in table.source.origins([recorded.column])
    if not name and ours not in (None, "decision") and not (is_todays and _is_pilot(table, study)):
        raise InputError(
            f"{path} has both 'decision' and {ours!r}, which `decide` added. Say which of them "
            "holds what was really decided, such as --decision decision, or decision= in Python."
        )
    if not (name := name or ours):
        raise InputError(
            f"{path} has no column 'decision'. Give what `nashfair decide` wrote, or name the "
            "column of decisions with --decision."
        )
    decision, labels = Decision(name, TRUE, FALSE), table.labels(name)
    if recorded and fold(recorded.column) == fold(name) and np.any(read_decisions(table, recorded)):
        return recorded
    granted, refused = read_decisions(table, decision)
    if (other := ~(granted | refused | labels.among(table.source.blanks))).any():
        remedy = "Write 1 for an approval and 0 for a refusal, and leave any other case blank."
        table.refuse(name, other, "not a decision", remedy)
    return decision


def _overridden(table: Table, granted: Bools, chance: Floats) -> Bools:
    """A random draw or a cap is no override."""
    overridden = np.where(granted, chance <= 0, chance >= 1)
    if reason := _added(table, "reason"):
        overridden &= granted | (table.column(reason) != NO_CAPACITY).to_numpy()
    return overridden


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
    return not table.lacking(names)


def _is_pilot(table: Table, columns: Columns) -> bool:
    """A column of that name which the study read is the user's own."""
    name = _added(table, PILOT)
    return bool(name and columns.decision and not name_among(name, table.source.formats))


def _pilot(table: Table, cases: Cases, today: Decision, chance: Floats) -> tuple[Pilot, Bools]:
    """With what the rule would have decided, which the log tells where that is left to chance."""

    def flags(name: str, decision: Decision | None = None, rows: Bools | bool = True) -> Bools:
        yes, no = read_decisions(table, decision or Decision(name, TRUE, FALSE))
        if (neither := rows & ~(yes | no)).any():
            remedy = "Give only rows that `decide --pilot` wrote, and monitor any others apart."
            table.refuse(name, neither, "not as in a pilot's log", remedy)
        return yes

    for name in table.lacking([today.column]):
        raise InputError(
            f"{table.source.path} is a pilot's log, and has no column {name!r} with today's "
            "decisions. Keep every column that `decide --pilot` wrote."
        )
    proposed, drawn = chance >= 1, 1.0 * flags(_added(table, PILOT) or PILOT)
    if (by_lot := (chance > 0) & ~proposed).any():
        proposed |= by_lot & flags(_added(table, PROPOSED) or PROPOSED, rows=by_lot)
    if column := _added(table, "grant_chance"):
        share = np.where(drawn, _logged(table, column), 1)
        drawn = drawn / share if (share > 0).all() else drawn
    unit = cases.person
    if unit is None and cases.columns.count:  # the cases of one row share its draw
        unit = np.unique(cases.rows, return_inverse=True)[1]
    return Pilot(flags(today.column, today), drawn, unit), proposed


def _logged(table: Table, column: str) -> Floats:
    """`decide` writes a point, whatever the input's mark, but a spreadsheet writes its own."""
    return Numerals(table.column(column).str.replace(",", ".")).values(".")


def _signs_of_another_rule(
    rule: StoredRule, table: Table, batch: Batch, chance: Floats | None
) -> Iterator[Message]:
    cause = f"{table.source.path} seems to be the log of another rule"
    remedy = "Give the rule.json that made it, and monitor each rule's rows apart."
    column = _added(table, "method")
    if column and (others := sorted(set(table.labels(column).keys) - {rule.method, ""})):
        methods = f"its method is {listing(others)}, and this rule's is {rule.method}"
        raise InputError(f"{cause}: {methods}. {remedy}")
    for name, own in (("probability", batch.probability), ("grant_chance", chance)):
        if own is not None and (column := _added(table, name)):
            stray = np.abs(_logged(table, column) - own) > _ROUNDING
            said = f"{column!r} is not what this rule gives in {table.named(stray)}"
            if stray.mean() > _MOST_STRAY:
                raise InputError(f"{cause}, or its inputs have been changed: {said}. {remedy}")
            if stray.any():
                yield warning(f"The logged {said}. Were their inputs changed since?")


def _in_order(period: str) -> tuple[bool, int, str]:
    """So that week 9 comes before week 10, and the blank last."""
    return period == "(blank)", len(period) * period[-1:].isdigit(), period
