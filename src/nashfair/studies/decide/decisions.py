"""Deciding new cases, with a method fitted on all labelled rows."""

from typing import NamedTuple

import pandas as pd

from nashfair.errors import InputError, counted
from nashfair.policies.methods import BASELINES
from nashfair.policies.settings import Settings
from nashfair.studies.fit.split import Split
from nashfair.studies.read.inputs import imputation_notes
from nashfair.tables.text import fold as folded

#: Added to the input's columns. A column that does not apply to the method is blank.
ADDED = (
    "decision method reason baseline overruled probability epsilon weight nwp_11 nwp_10 nwp_01 "
    "nwp_00 u_decision break_even phi grant_chance required_probability"
).split()


class Decided(NamedTuple):
    table: pd.DataFrame
    #: For the report.
    notes: list[str]


def decide_new_cases(
    path: str, sheet: str | None, whole: Split, method: str, settings: Settings, seed: int
) -> Decided:
    """Every row of the file as it was written, then its decision and the reasons for it."""
    try:
        policy = whole.policy(whole.cases.baseline if method in BASELINES else method, settings)
    except InputError as error:
        raise InputError(
            f"`method: {method}` can't be fitted. {error} Or choose another."
        ) from None
    table = whole.reader.table(path, sheet)
    added = pd.DataFrame(policy.explain(table, seed)).assign(method=policy.method)
    seen = whole.reader.inputs(table)
    notes = [
        f"{counted(len(table), 'case')} decided: {added['decision'].sum():,} granted, and "
        f"{added['overruled'].sum():,} decided against the baseline.",
        *table.notes,
        *imputation_notes(seen),
        *_unseen_categories(seen, whole.cases.inputs),
    ]
    taken = {folded(cell) for cell in table.cells.columns}
    added = added.reindex(columns=[*ADDED, *added.columns.difference(ADDED, sort=False)])
    added = added.rename(columns=lambda column: _free(column, taken))
    return Decided(pd.concat([table.cells.reset_index(drop=True), added], axis="columns"), notes)


def _unseen_categories(new: pd.DataFrame, known: pd.DataFrame) -> list[str]:
    counts = {
        name: int((~new[name].astype(str).isin(known[name].cat.categories)).sum())
        for name in known.select_dtypes("category")
    }
    return [
        f"Feature {name!r}: {counted(count, 'case')} in a category that the study lacks, which "
        "adds nothing to the score."
        for name, count in counts.items()
        if count
    ]


def _free(column: str, taken: set[str]) -> str:
    """The name for one of our columns. The input's own keep theirs."""
    return _free(f"nashfair_{column}", taken) if column in taken else column
