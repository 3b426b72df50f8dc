"""What may rightly bear on a decision, and the terms that approved cases are given."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nashfair.arrays import Floats
from nashfair.cases.groups import BLANK_NAME, require_few
from nashfair.cases.record import Cases
from nashfair.errors import InputError, counted
from nashfair.measures.controls import Control, Controls
from nashfair.measures.record import RECORDED
from nashfair.messages import caution
from nashfair.scores.codes import codes_among
from nashfair.tables.expressions import within
from nashfair.tables.table import Table
from nashfair.tables.text import Labels, fold, name_among

#: A control may have a category for every 5 cases, within these bounds.
_CASES_EACH, _CATEGORIES = 5, (20, 500)
_REMOVE = "Remove it from `controls`."


def read_controls(
    cases: Cases,
    tables: Sequence[Table],
    names: Sequence[str],
    coded: Sequence[str],
    probabilities: Sequence[str],
) -> Controls:
    """Those that are `coded` hold categories, even if they are written as numbers."""
    table, each = tables[0], list[Control]()
    grouped = table.source.origins([*cases.columns.groups, *probabilities])
    for name in names:
        with within("controls"):
            table.column(name)
        if name_among(name, [control.name for control in each]):
            raise InputError(f"`controls` names {name!r} twice. Remove one.")
        where = f"{table.source.path}: the control {name!r}"
        if shared := sorted(filter(table.has, table.source.origins([name]) & grouped)):
            raise InputError(
                f"{where} and the groups both come from the column {shared[0]!r}, so it would "
                f"hide their gap. {_REMOVE}"
            )
        numeric = not name_among(name, coded) and table.holds_numbers(name)
        control = _number(tables, name) if numeric else _category(cases, tables, name)
        values = 1.0 * control.codes if control.numbers is None else control.numbers
        if np.isnan(values).all() or values.min() == values.max():
            raise InputError(f"{where} is the same in every row. {_REMOVE}")
        if name_among(name, filter(None, (table.source.id, cases.columns.person))) or (
            numeric and _numbers_the_rows(name, values)
        ):
            raise InputError(f"{where} is an id, which can't bear on a decision. {_REMOVE}")
        if BLANK_NAME in (labels := [*control.labels, control.usual]):
            blanks = int((control.codes % len(labels) == labels.index(BLANK_NAME)).sum())
            said = f"The control {name!r} is blank in {counted(blanks, 'row')}"
            table.messages.append(caution(f"{said}, which count as a category of their own."))
        each.append(control)
    controls = Controls.of(each, cases)
    controls.require_distinct()
    return controls


def read_terms(
    cases: Cases, tables: Sequence[Table], names: Sequence[str]
) -> tuple[dict[str, Floats], set[str]]:
    """Each term's values, and the terms that are in per cent. A refusal's cell is not read."""
    approved = cases.decisions.get(RECORDED, np.ones(len(cases), dtype=bool))
    terms, per_cent, noun = {}, set(), "approved row" if cases.decisions else "row"
    for name in names:
        parts = zip(tables, np.split(approved, [len(tables[0])]), strict=False)
        terms[name] = values = np.full(len(cases), np.nan)
        with within("terms"):
            remedy = "A term is a number, such as a rate or a fee."
            read = [table.take(rows).numbers(name, remedy=remedy) for table, rows in parts]
        values[approved] = np.concatenate(read)
        if not np.fmin.reduce(values) < np.fmax.reduce(values):
            raise InputError(
                f"{cases.source.path}: the term {name!r} is blank or the same in every {noun}. "
                "Remove it from `terms`."
            )
        _warn_of_codes(tables[0], name, values)
        if blanks := int(np.isnan(values[approved]).sum()):
            said = f"The term {name!r} is blank in {counted(blanks, noun)}"
            tables[0].messages.append(caution(f"{said}, which its figures leave out."))
        if tables[0].formats[name_among(name, tables[0].formats) or name].unit == "%":
            per_cent.add(name)
    return terms, per_cent


def joined_labels(tables: Sequence[Table], name: str) -> Labels:
    found = [table.labels(name) for table in tables]
    names = {k: spelt for each in found[::-1] for k, spelt in zip(*each[1:], strict=True)}
    keys = pd.Index(sorted(names))
    codes = np.concatenate([keys.get_indexer(pd.Index(each.keys))[each.codes] for each in found])
    return Labels(codes, list(keys), [names[key] for key in keys])


def _number(tables: Sequence[Table], name: str) -> Control:
    remedy = "If the column holds categories, list it under `categorical`."
    values = np.concatenate([table.numbers(name, remedy=remedy) for table in tables])
    _warn_of_codes(tables[0], name, values)
    blank = np.isnan(values)
    return Control(name, blank.astype(np.int8) - 1, [BLANK_NAME] * bool(blank.any()), "", values)


def _warn_of_codes(table: Table, name: str, values: Floats) -> None:
    """A code such as 9999 would bend the regression."""
    for value in codes_among(values):
        table.warn(
            f"The column {name!r} has {value:.12g}, far outside its other values. If that is a "
            f"code for no value, set `missing: {{{name}: [{value:.12g}]}}`."
        )


def _category(cases: Cases, tables: Sequence[Table], name: str) -> Control:
    """The others are set against the commonest."""
    total = len(cases) if cases.count is None else cases.count.sum()
    most = int(np.clip(total // _CASES_EACH, *_CATEGORIES))
    for table in tables:
        require_few(table, name, most, "categories", f"Put it into bands, or {_REMOVE.lower()}")
    codes, keys, names = joined_labels(tables, name)
    blanks = tables[0].source.blanks_in(name)
    shown = [BLANK_NAME if key in blanks else each for key, each in zip(keys, names, strict=True)]
    merged, labels = pd.factorize(np.array(shown, dtype=object))
    codes = merged[codes]
    usual = np.bincount(codes, cases.count).argmax()
    codes = np.where(codes == usual, -1, codes - (codes > usual)).astype(np.int16)
    return Control(name, codes, list(np.delete(labels, usual)), labels[usual])


def _numbers_the_rows(name: str, values: Floats) -> bool:
    """Whole numbers that never repeat: under a name such as loan_id, or too close for chance."""
    named = re.search(r"(^|[\W_])id$", fold(name))
    if not (named or len(values) ** 2 > 40 * np.ptp(values)) or (values % 1 != 0).any():
        return False
    return bool(pd.Index(values).is_unique)
