"""Reading a log: what `decide` wrote, with any groups, dates and outcomes that it has gained."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, members
from nashfair.cases import weights
from nashfair.cases.cases import kept_by
from nashfair.cases.columns import Columns, Decision
from nashfair.cases.decisions import read_decisions
from nashfair.cases.record import Cases, case_rows, read_record
from nashfair.deploy.causes import sampled
from nashfair.deploy.drift import other_columns
from nashfair.deploy.pilot import PILOT, PROPOSED, Pilot
from nashfair.deploy.storing import StoredRule
from nashfair.errors import InputError, counted, kind_of, listing
from nashfair.measures.record import OVERRIDDEN, RECORDED
from nashfair.messages import Message, note, warning
from nashfair.rules.batch import Batch
from nashfair.rules.rule import NO_CAPACITY
from nashfair.scores.features import FALSE, TRUE
from nashfair.tables.dates import Dates, readings
from nashfair.tables.expressions import mentioned
from nashfair.tables.numbers import Numerals
from nashfair.tables.reading import read_table
from nashfair.tables.source import Label, Mark, Source
from nashfair.tables.table import Table
from nashfair.tables.text import fold, name_among
from nashfair.tables.writing import as_written

Labels = Label | Sequence[Label]

WHOLE = "all"
_MOST_PERIODS = 120
#: The columns of `decide` that are read, and how often one's name can have been prefixed.
_ADDED = ("decision", "method", "reason", "probability", "grant_chance", PILOT, PROPOSED)
_PREFIXES = 3
#: A log is another rule's if more than this share of its numbers are off by more than rounding.
#: A spreadsheet may have saved them with two decimals.
_MOST_STRAY, _ROUNDING = 0.01, 0.0051


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What the user says of a log. The rest is read as the study's table was."""

    by: str | None = None
    decision: str | None = None
    sheet: str | None = None
    #: `decide` writes UTF-8, whatever the study's own table was in.
    encoding: str | None = None
    decimal: Mark | None = None
    where: str | None = None
    #: These add to the study's keys.
    dates: Mapping[str, str] | None = None
    missing: Labels | Mapping[str, Labels] | None = None
    unknown: Labels | None = None

    def source(self, study: Source, path: str) -> Source:
        by_column, everywhere = dict(study.missing_by_column), study.missing
        if isinstance(self.missing, Mapping):
            for name, labels in self.missing.items():
                by_column[name] = (*by_column.get(name, ()), *_listed(labels))
        else:
            everywhere += _listed(self.missing)
        dates = {k: each for k, each in study.dates.items() if not name_among(k, self.dates or ())}
        formats = {
            name: replace(form, decimal=form.decimal or self.decimal)
            for name, form in study.formats.items()
        }
        return replace(
            study,
            path=path,
            sheet=self.sheet,
            encoding=self.encoding or "utf-8",
            decimal=self.decimal or study.decimal,
            formats=formats,
            dates=dates | dict(self.dates or {}),
            missing=everywhere,
            missing_by_column=by_column,
        )


class Log(NamedTuple):
    #: Those that have a decision and that the rule can decide.
    cases: Cases
    #: The places of each period's cases.
    periods: dict[str, Ints]
    pilot: Pilot | None
    #: The cases that a cap refused.
    capped: Bools
    #: The further columns that are watched for drift.
    others: pd.DataFrame
    #: The places of some of the cases and their cells, on which to try other values.
    sampled: Ints
    sample: Table


def read_log(rule: StoredRule, log: "str | PathLike[str] | pd.DataFrame", said: Reading) -> Log:
    if not isinstance(log, str | PathLike | pd.DataFrame):
        raise InputError(f"Give the log as a pandas DataFrame or a path, not a {kind_of(log)}.")
    reader, frame = rule.reader, log if isinstance(log, pd.DataFrame) else None
    path = "The log" if isinstance(log, pd.DataFrame) else fspath(log)
    source, by = said.source(reader.source, path), said.by
    added = ("nashfair_" * k + name for name in _ADDED for k in range(_PREFIXES + 1))
    named = [*(said.dates or ()), *(said.missing if isinstance(said.missing, Mapping) else ())]
    others = filter(None, (said.decision, source.id, by, *named, *mentioned(said.where or 0)))
    table = read_table(
        source, {*reader.wanted, *reader.columns.wanted, *added, *others}, frame, only=True
    )
    table = replace(table, cells=table.cells.apply(as_written))
    for name in named:
        table.column(name)  # so that a misspelt one is reported
    messages = [note(f"{counted(len(table), 'row')} read.")]
    table, filtered = kept_by(table, said.where)
    columns = _columns(table, reader.columns, said)
    table, left_out = case_rows(table, columns)
    messages += filtered + left_out

    # An id only seeds a lot, and those are drawn. Batches that were joined may share ids.
    anonymous = replace(reader, source=replace(reader.source, id=None))
    usable, batch, causes = replace(rule, reader=anonymous).usable(table)
    for cause, rows in causes:
        count = f"{counted(int(rows.sum()), 'row')} left out ({table.named(rows)})"
        messages.append(warning(f"{count}, which the rule can't decide: {cause}."))
    if batch is None:
        told = " ".join(message.text for message in messages)
        raise InputError(f"{path} has no case that was decided and can be checked. {told}")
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
    pilot, capped = None, _capped(usable, granted)
    # A random draw or a cap is no override.
    decisions = {
        RECORDED: granted,
        OVERRIDDEN: np.where(granted, chance <= 0, chance >= 1) & ~capped,
    }
    if today:
        pilot, decisions[PROPOSED] = _pilot(usable, cases, today, chance)
        decisions[OVERRIDDEN] = granted != (pilot.today | (pilot.drawn > 0))
    cases = replace(
        cases,
        decisions=decisions,
        batch=batch,
        inputs=reader.inputs(usable),
        messages=(*messages, *cases.messages, *usable.messages),
    )
    seen, some = rule.training_rows, sampled(len(cases))
    watched = other_columns(usable, [k for k in seen.others if _has(usable, [k])], seen.labels)
    return Log(cases, periods, pilot, capped, watched, some, usable.take(some))


def _repeats(table: Table) -> Iterator[Message]:
    if (name := table.source.id) and _has(table, [name]):
        again = table.column(name).duplicated().to_numpy() & ~table.blank(name)
        if again.any():
            yield warning(
                f"An earlier row has the same id as {table.named(again)}. Each row counts as a "
                "case, so delete any that was logged twice."
            )


def _listed(labels: Labels | None) -> tuple[Label, ...]:
    return (labels,) if isinstance(labels, str | float | int) else tuple(labels or ())


def _columns(table: Table, columns: Columns, said: Reading) -> Columns:
    """Those of the study's that the log has."""
    groups = tuple(name for name in columns.groups if _has(table, [name]))
    return replace(
        columns,
        outcome=columns.outcome if _has(table, columns.outcomes) else None,
        groups=groups,
        unknown=(*columns.unknown, *_listed(said.unknown)) * bool(groups),
        decision=_decision(table, said.decision, columns),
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


def _capped(table: Table, granted: Bools) -> Bools:
    reason = _added(table, "reason")
    return ~granted & ((table.column(reason) == NO_CAPACITY).to_numpy() if reason else False)


def _days(table: Table, name: str) -> Dates | None:
    """If the column holds dates. Their spelling is worked out, unless it is given."""
    if table.holds_dates(name):
        return table.dates(name)
    filled = ~table.blank(name)
    if not filled.any() or not (found := readings(table.column(name)[filled])):
        return None
    if len(found) > 1:
        place = (found[0] != found[1]).argmax()
        raise InputError(
            f"{table.source.path}, column {name!r}: {table.column(name)[filled].iloc[place]!r} "
            f"could be {found[0][place]} or {found[1][place]}. Say how dates are spelt, such as "
            f'`dates: {{{name}: "%d/%m/%Y"}}`, where %d is the day and %m the month.'
        )
    days = np.full(len(table), np.datetime64("NaT", "D"))
    days[filled] = found[0]
    if (wrong := np.isnat(days) & filled).any():
        remedy = "Correct it, or list it under `missing` if it means no value."
        table.refuse(name, wrong, "not a date like the others", remedy)
    return days


def _periods(table: Table, name: str) -> dict[str, Ints]:
    """Months if the column has dates, and otherwise its labels."""
    codes: Ints
    if (days := _days(table, name)) is not None:
        months, codes = np.unique(days.astype("M8[M]"), return_inverse=True)
        names = ["" if np.isnat(month) else str(month) for month in months]
    else:
        codes, _, names = table.labels(name)
    if len(names) > _MOST_PERIODS:
        raise InputError(
            f"{table.source.path}: the column {name!r} makes {len(names):,} periods, and the "
            f"limit is {_MOST_PERIODS}. If it holds dates, say how they are spelt with `dates`. "
            "If not, give --by a coarser column."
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
    marks = _added(table, PILOT) or PILOT
    proposed, drawn = chance >= 1, 1.0 * flags(marks)
    approved = flags(today.column, today)
    if (stray := approved & (drawn > 0)).any():
        remedy = "If that column is your own, and not what `decide --pilot` wrote, rename it."
        table.refuse(marks, stray, "today approves a pilot's loan", remedy)
    if (by_lot := (chance > 0) & ~proposed).any():
        proposed |= by_lot & flags(_added(table, PROPOSED) or PROPOSED, rows=by_lot)
    if column := _added(table, "grant_chance"):
        share = np.where(drawn, _logged(table, column), 1)
        drawn = drawn / share if (share > 0).all() else drawn
    unit = cases.person
    if unit is None and cases.columns.count:  # the cases of one row share its draw
        unit = np.unique(cases.rows, return_inverse=True)[1]
    return Pilot(approved, drawn, unit), proposed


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
