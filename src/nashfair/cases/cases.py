"""A study's cases, checked for all that a study needs, and what is at stake in each."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Floats
from nashfair.cases import inputs, weights
from nashfair.cases.columns import Columns
from nashfair.cases.decisions import read_decisions, settled_decision
from nashfair.cases.outcomes import settled_outcome
from nashfair.cases.persons import read_persons
from nashfair.cases.reader import group_names, known_groups
from nashfair.cases.record import Cases, Read, case_rows, read_record
from nashfair.cases.requirements import Requirements, eligible
from nashfair.cases.utilities import StudyUtilities, stacked
from nashfair.errors import InputError, counted
from nashfair.measures.refused import RefusedRisk
from nashfair.messages import Message, note, texts
from nashfair.scores.features import Encoding
from nashfair.tables.expressions import Evaluator
from nashfair.tables.reading import read_table
from nashfair.tables.source import Format, Source
from nashfair.tables.table import Table
from nashfair.welfare.stakes import Stakes

_FEWEST_OF_EACH_OUTCOME, _FEWEST_PEOPLE = 3, 20


class Valued(NamedTuple):
    """What is at stake in each case."""

    utilities: StudyUtilities
    stakes: Stakes
    standing: Floats | None
    #: How every column of the study was read, and what a reader must check about the utilities'.
    formats: dict[str, Format]
    messages: list[Message]
    #: With whether each case meets each of them.
    requirements: Requirements
    met: dict[str, Floats]
    refused_risk: RefusedRisk


def value_cases(
    cases: Cases,
    utilities: StudyUtilities,
    requirements: Requirements | None = None,
    refused_risk: RefusedRisk | None = None,
    read: Read = read_table,
) -> Valued:
    formats, messages, values, met = cases.source.formats, list[Message](), [], []
    required = requirements or Requirements()
    for table in cases.tables(read, utilities.wanted | required.wanted):
        terms = {f"utilities.terms.{name}": term for name, term in utilities.terms.items()}
        for key, expression in (utilities.expressions | terms).items():
            Evaluator(table).require_quoted_dates(expression, key)
        required.require_sound(table, cases.columns.outcomes)
        met.append((required.evaluate(table), len(table)))
        if (needed := eligible(met[-1][0])) is not None and cases.columns.decision:
            needed = needed | read_decisions(table, cases.columns.decision)[0]
        values.append((utilities.evaluate(table, None if needed is None else ~needed), len(table)))
        formats, messages = table.formats, messages + table.messages
    stakes = utilities.stakes(stacked(values), len(cases))
    risk = refused_risk or RefusedRisk()
    return Valued(utilities, *stakes, formats, messages, required, stacked(met), risk)


def read_cases(
    source: Source,
    columns: Columns,
    test: Source | None = None,
    repeat: bool = True,
    read: Read = read_table,
) -> Cases:
    """The cases of the table and then, read in the same way, those of the file `test`.

    To be split and fitted on, a row must `repeat` as often as its count says. Sums don't need that.
    """
    table = read(source, columns.wanted)
    table.require_names()
    _require_outcome_unseen(table, columns)
    table, columns, notes = _rows(table, columns, repeat=repeat)
    cases = read_record(table, columns, repeated=repeat)
    _require_enough(cases)
    seen = inputs.read_inputs(table, columns, inputs.numeric_features(table, columns))
    notes += inputs.imputation_notes(seen)
    if columns.features:
        encoding = Encoding.fit(seen[cases.has_outcome])
        notes += [*encoding.clipping_notes(seen), *encoding.pooling_notes(seen)]
    cases = replace(cases, inputs=seen)
    if champion := columns.champion:
        cases = replace(cases, champion_inputs=inputs.read_inputs(table, champion, frozenset()))
    inputs.require_no_codes(table, (today := cases.by_todays_score).columns)
    inputs.require_cutoff_in_range(table, today.columns, today.inputs)
    messages = dict.fromkeys([*notes, *cases.messages, *table.messages])
    source = replace(source, formats=table.formats)
    cases = replace(cases, source=source, messages=tuple(messages))
    if test:
        cases = _with_later(
            cases, table, read(replace(test, formats=source.formats), columns.wanted)
        )
    if cases.person is not None and cases.person.max() + 1 < min(_FEWEST_PEOPLE, len(cases)):
        raise InputError(
            f"In `person`: The column {columns.person!r} has only "
            f"{counted(cases.person.max() + 1, 'value')}, too few people to split and resample. "
            "Name the column that tells one person from another."
        )
    return cases


def _require_enough(cases: Cases) -> None:
    each = np.ones(len(cases)) if cases.count is None else cases.count
    path, columns = cases.source.path, cases.columns
    if cases.cells > max(20, each.sum() / 2):
        raise InputError(
            f"{path}: `groups` {list(columns.groups)} makes {cases.cells} groups of "
            f"{len(cases)} rows. Is it an identifier? Name a coarser column."
        )
    if columns.outcome and min(each @ cases.good, each @ cases.bad) < _FEWEST_OF_EACH_OUTCOME:
        raise InputError(
            f"{path}, column {columns.outcome.column!r}: a study needs at least "
            f"{_FEWEST_OF_EACH_OUTCOME} rows of each outcome. Add rows, or widen `where`."
        )


def _require_outcome_unseen(table: Table, columns: Columns) -> None:
    origins = (table.source.origins(names) for names in (columns.scored, columns.outcomes))
    if shared := sorted(filter(table.has, set.intersection(*origins))):
        raise InputError(
            f"{table.source.path}: the column {shared[0]!r} is behind both the outcome and a "
            "feature or the score, which gives the outcome away. Remove it from one."
        )


def _rows(table: Table, columns: Columns, *, repeat: bool) -> tuple[Table, Columns, list[Message]]:
    """The rows that the study is about, and its columns with the labels that those rows show."""
    notes = [note(f"{counted(len(table), 'row')} read."), *table.messages]
    for name in (*columns.outcomes, *columns.groups, *columns.scored, *columns.reasons):
        table.column(name)  # a misspelt name is reported before any cell is
    table, filtered = kept_by(table, columns.where)
    notes += filtered
    columns = replace(
        columns, decision=columns.decision and settled_decision(table, columns.decision)
    )
    table, left_out = case_rows(table, columns)
    notes += left_out + weights.described(table, columns)
    if table.source.id:
        table.ids()
    columns = replace(columns, outcome=columns.outcome and settled_outcome(table, columns.outcome))
    return weights.repeated(table, columns) if repeat else table, columns, notes


def _with_later(cases: Cases, earlier: Table, table: Table) -> Cases:
    """The cases of both files."""
    source, repeat = table.source, cases.count is None
    table, columns, notes = _rows(table, cases.columns, repeat=repeat)
    if table.cells.equals(earlier.cells):
        raise InputError(f"`test`: {source.path} has the rows of the table. Give it later cases.")
    ids = [each.identifiers(source.id, "id") for each in (table, earlier) if source.id]
    if ids and (shared := ids[0].isin(ids[1]).to_numpy()).any():
        raise InputError(
            f"{source.path}, {table.named(shared)}: the same id is in {earlier.source.path}. A "
            "rule can't be tested on a case that it was fitted on; remove it from one file."
        )
    codes = known_groups(table, columns.groups, group_names(cases.groups))
    later = read_record(table, columns, repeated=repeat, groups=cases.groups._replace(codes=codes))
    seen = inputs.read_inputs(table, columns, frozenset(cases.numeric))
    today, champion = cases.by_todays_score, None
    inputs.require_no_codes(table, today.columns, today.inputs.iloc[:, 0].to_numpy())
    if columns.champion:
        champion = inputs.read_inputs(table, columns.champion, frozenset())
        champion = pd.concat([today.inputs, champion], ignore_index=True)
    notes = [note(f"{source.path}: {text}") for _, text in (*notes, *inputs.imputation_notes(seen))]
    joined: dict[str, Any] = {
        name: np.r_[values, getattr(later, name)]
        for name in ("cell", "rows", "has_outcome", "good", "count", "weight")
        if (values := getattr(cases, name)) is not None
    }
    categories = dict.fromkeys(seen.select_dtypes("category"), "category")
    return replace(
        cases,
        **joined,
        decisions={k: np.r_[each, later.decisions[k]] for k, each in cases.decisions.items()},
        person=read_persons([earlier, table], columns.person) if columns.person else None,
        groups=cases.groups._replace(codes=joined["cell"]),
        inputs=pd.concat([cases.inputs, seen], ignore_index=True).astype(categories),
        champion_inputs=champion,
        messages=(*cases.messages, *notes),
        later=later,
    )


def kept_by(table: Table, where: str | None) -> tuple[Table, list[Message]]:
    """The rows that meet the condition, if there is one, and their count."""
    if not where:
        return table, []
    Evaluator(table).require_quoted_dates(where, "where")
    truth = np.broadcast_to(Evaluator(table)(where, "where"), len(table))
    unknown = np.isnan(truth)
    kept = ~unknown & (truth != 0)
    if not kept.any():
        problem = f"{table.source.path}: no row meets `where: {where}`. Widen it."
        hints = texts(table.messages, "warning")
        raise InputError(" ".join([problem, *hints]) + table.blanked(where, unknown))
    notes = [note(f"The filter keeps {kept.sum():,} and leaves out {(~kept).sum():,}.")]
    if unknown.any():
        notes.append(
            note(f"{unknown.sum():,} of those are left out because a cell it needs is blank.")
        )
    return table.take(kept), notes
