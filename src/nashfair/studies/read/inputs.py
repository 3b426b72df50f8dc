"""What the classifier sees of a table: its features, or the user's own score."""

import numpy as np
import pandas as pd

from nashfair.arrays import Floats
from nashfair.errors import InputError, counted
from nashfair.studies.read.columns import Columns
from nashfair.studies.read.labels import require_few
from nashfair.tables.table import Table
from nashfair.tables.text import fold

MOST_CATEGORIES = 2_000
#: The category of a blank cell. No label folds to it, since labels are stripped.
BLANK = " "


def numeric_features(table: Table, columns: Columns) -> frozenset[str]:
    coded = {fold(name) for name in columns.categorical}
    return frozenset(
        name for name in columns.features if fold(name) not in coded and table.mostly_numbers(name)
    )


def read_inputs(table: Table, columns: Columns, numeric: frozenset[str]) -> pd.DataFrame:
    if columns.score is not None:
        return pd.DataFrame({columns.score: _score(table, columns.score, columns)})
    remedy = "If the column holds categories, list it under `categorical`."
    return pd.DataFrame(
        {
            name: table.numbers(name, remedy=remedy) if name in numeric else _category(table, name)
            for name in columns.features
        }
    )


def imputation_notes(inputs: pd.DataFrame) -> list[str]:
    notes = []
    for name, column in inputs.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            blanks, fate = int((column == BLANK).sum()), "treated as a category of their own"
        else:
            blanks, fate = int(column.isna().sum()), "imputed with the training rows' median"
        if blanks:
            notes.append(f"Feature {name!r}: {counted(blanks, 'missing value')}, {fate}.")
    return notes


def _category(table: Table, name: str) -> "pd.Categorical[str]":
    require_few(table, name, MOST_CATEGORIES, "categories", "Remove it from `features`.")
    labels, blanks = table.labels(name), table.source.blanks
    keys = [BLANK if key in blanks else key for key in labels.keys]
    return pd.Categorical(keys)[labels.codes]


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
    if columns.scale.kind == "probability":
        if (outside := (score < 0) | (score > 1)).any():
            remedy = "Correct it, or use `kind: rank` for a score on another scale."
            table.refuse(name, outside, "a probability must be from 0 to 1", remedy)
        if (cutoff := columns.scale.cutoff) is not None and not 0 < cutoff < 1:
            raise InputError(
                f"`score.cutoff` is {cutoff}; for a probability it is between 0 and 1."
            )
    return score
