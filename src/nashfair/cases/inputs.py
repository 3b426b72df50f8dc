"""What the classifier sees of a table: its features, or the user's own score."""

import numpy as np
import pandas as pd

from nashfair.arrays import Floats
from nashfair.cases.columns import Columns
from nashfair.cases.groups import require_few
from nashfair.errors import InputError, counted
from nashfair.messages import Message, note
from nashfair.scores.codes import codes_among
from nashfair.scores.features import BLANK, FALSE, TRUE
from nashfair.scores.points import GivenParts
from nashfair.scores.scorer import GivenScore, Model
from nashfair.tables.expressions import within
from nashfair.tables.numbers import FEW_LABELS
from nashfair.tables.table import Table
from nashfair.tables.text import fold, name_among

MOST_CATEGORIES = 2_000
#: A flag that is written in words shows in so many of its first cells.
_FIRST_CELLS = 1_000


def numeric_features(table: Table, columns: Columns) -> frozenset[str]:
    coded = {fold(name) for name in columns.categorical}
    return frozenset(
        name for name in columns.features if fold(name) not in coded and table.holds_numbers(name)
    )


def read_inputs(table: Table, columns: Columns, numeric: frozenset[str]) -> pd.DataFrame:
    if columns.score is not None:
        return pd.DataFrame({columns.score: _score(table, columns.score, columns)})
    if columns.parts:
        return pd.DataFrame({name: _part(table, name) for name in columns.parts})
    return pd.DataFrame(
        {
            name: _number(table, name) if name in numeric else _category(table, name, columns)
            for name in columns.features
        },
        copy=False,
    )


def given_model(columns: Columns, inputs: pd.DataFrame, weight: Floats | None = None) -> Model:
    """What makes the user's own score of its inputs. Parts are centred on these rows."""
    if not (columns.parts and columns.scale):
        return GivenScore()
    return GivenParts.fit(inputs, weight, as_probability=columns.scale.kind == "probability")


def imputation_notes(inputs: pd.DataFrame) -> list[Message]:
    notes = []
    for name, column in inputs.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            blanks, fate = int((column == BLANK).sum()), "treated as a category of their own"
        else:
            blanks, fate = int(column.isna().sum()), "imputed with the training rows' median"
        if blanks:
            notes.append(note(f"Feature {name!r}: {counted(blanks, 'missing value')}, {fate}."))
    return notes


def require_no_codes(table: Table, columns: Columns, earlier: Floats | None = None) -> None:
    """A code for "no score", such as 8888, would pass for the best score or the worst.

    A file to test on is judged together with the `earlier` scores of the study's table.
    """
    if columns.score is None or columns.scale is None or columns.scale.kind == "probability":
        return
    name, score = columns.score, table.numbers(columns.score)
    found = codes_among(score if earlier is None else np.r_[earlier, score])
    if codes := [code for code in found if code in score and code not in columns.accepted]:
        listed = f"[{', '.join(f'{code:.12g}' for code in codes)}]"
        raise InputError(
            f"{table.source.path}, column {name!r}, {table.named(np.isin(score, codes))}: the "
            f"scores {listed} repeat far outside the rest, as codes for no score do. To leave "
            "their rows out, set "
            f'`missing: {{{name}: {listed}}}` and where: "not missing(`{name}`)". '
            f"If they are real scores, add `accept: {listed}` under `score`."
        )


def require_cutoff_in_range(table: Table, columns: Columns, inputs: pd.DataFrame) -> None:
    """On the study's own table, a cut-off beyond every score is most likely in another unit."""
    if columns.scale is None or (cutoff := columns.scale.cutoff) is None:
        return
    name, score = columns.score, given_model(columns, inputs)(inputs)
    low, high = np.min(score), np.max(score)
    what = f"the column {name!r}" if name else "the score from the parts"
    found = f"{what} of {table.source.path} runs from {low:g} to {high:g}"
    if name and table.formats[name_among(name, table.formats) or name].unit == "%":
        found += ", since 5% is read as 0.05"
    if columns.scale.kind == "probability" and not 0 < cutoff < 1:
        found = f"for a probability it is between 0 and 1, and {found}"
    elif (
        low == high
        or low <= cutoff <= high
        or _ends_a_book(columns.scale.oriented(score), columns.scale.oriented(np.array(cutoff)))
    ):  # the report names that as the fault
        return
    raise InputError(f"`score.cutoff` is {cutoff}, but {found}. Give a cut-off in that range.")


def _ends_a_book(score: Floats, cutoff: Floats) -> bool:
    """A table of grants alone has its cut-off just below its worst score."""
    levels = np.unique(score)
    step = max(float((levels % 1 == 0).all()), np.ptp(levels) / 20)
    return bool(0 <= levels[0] - cutoff <= step)


def _number(table: Table, name: str) -> Floats:
    """A column of 1 and 0 may come as True and False."""
    flags, blanks = (
        dict.fromkeys(TRUE, 1.0) | dict.fromkeys(FALSE, 0.0),
        table.source.blanks_in(name),
    )
    if not name_among(name, table.source.derived):
        first, known = table.column(name).head(_FIRST_CELLS).unique(), flags.keys() | blanks
        if all(fold(k) in known for k in first) and {*map(fold, first)} - blanks - {"0", "1"}:
            labels = table.labels(name)
            if known.issuperset(labels.keys):
                table.warn(f"The feature {name!r} is a number, so yes was read as 1, no as 0.")
                values = [np.nan if key in blanks else flags[key] for key in labels.keys]
                return np.array(values)[labels.codes]
    remedy = "If the column holds categories, list it under `categorical`."
    return table.numbers(name, remedy=remedy)


def _category(table: Table, name: str, columns: Columns) -> "pd.Categorical[str]":
    if name_among(name, table.source.formats) is None:
        require_few(table, name, MOST_CATEGORIES, "categories", "Remove it from `features`.")
    labels, blanks = table.labels(name), table.source.blanks_in(name)
    with_digits = sum(any(map(str.isdigit, key)) for key in labels.keys)
    if with_digits > max(FEW_LABELS, len(labels.keys) / 2) and not name_among(
        name, columns.categorical
    ):
        table.warn(
            f"The feature {name!r} was read as {len(labels.keys):,} categories. If it holds "
            "amounts, write them as plain numbers; if not, list it under `categorical`."
        )
    keys = [BLANK if key in blanks else key for key in labels.keys]
    return pd.Categorical(keys)[labels.codes]


def _part(table: Table, name: str) -> Floats:
    remedy = "Each of `score.parts` must be a column of numbers, which add up to the log odds."
    with within("score.parts"):
        points = table.numbers(name, remedy=remedy)
        if np.isnan(points).any():
            remedy = "Write 0 where an input adds nothing, or leave these rows out with `where`."
            table.refuse(name, np.isnan(points), "the part is missing", remedy)
    return points


def _score(table: Table, name: str, columns: Columns) -> Floats:
    score = table.numbers(name)
    if np.isnan(score).any():
        table.refuse(
            name,
            np.isnan(score),
            "the score is missing",
            f'Fill it in, or leave these rows out of a study with where: "not missing(`{name}`)".',
        )
    assert columns.scale is not None
    if columns.scale.kind == "probability" and (outside := (score < 0) | (score > 1)).any():
        remedy = "Correct it, or use `kind: rank` for a score on another scale."
        table.refuse(name, outside, "a probability must be from 0 to 1", remedy)
    return score
