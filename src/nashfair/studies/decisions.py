"""Deciding new cases, with a method fitted on all labelled rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Floats, Ints
from nashfair.errors import InputError, counted, listing
from nashfair.policies.batch import Batch
from nashfair.policies.nash import NashRule
from nashfair.randomness import Stream
from nashfair.studies import inputs, labels, methods
from nashfair.studies.cases import Cases
from nashfair.studies.folds import Fold
from nashfair.studies.scoring import Scorer
from nashfair.studies.valuation import value_table
from nashfair.tables.reading import read_table
from nashfair.tables.table import Table, rows_named
from nashfair.tables.text import fold as folded

#: Added to the input's columns. A column that does not apply to the method is blank.
ADDED = (
    "decision method reason baseline overruled probability epsilon weight nwp_11 nwp_10 nwp_01 "
    "nwp_00 u_decision break_even phi grant_chance"
).split()


class Decided(NamedTuple):
    table: pd.DataFrame
    #: For the report.
    notes: list[str]


def decide_new_cases(
    path: str,
    sheet: str | None,
    whole: Fold,
    scorer: Scorer,
    method: str,
    fitting: methods.Fitting,
    seed: int,
) -> Decided:
    """Every row of the file as it was written, then its decision and the reasons for it."""
    cases, values = whole.cases, whole.valuation.values
    try:
        rule = methods.fit_method(method, whole, fitting)
    except InputError as error:
        raise InputError(
            f"`method: {method}` can't be fitted. {error} Or choose another."
        ) from None
    wanted = {*cases.columns.inputs, *cases.columns.groups, *values.wanted}
    table = read_table(replace(cases.source, path=path, sheet=sheet), wanted)

    numeric = frozenset(cases.inputs.select_dtypes("number").columns)
    seen = inputs.read_inputs(table, cases.columns, numeric)
    blind = rule is None or (isinstance(rule, NashRule) and rule.settings.group_blind)
    group = np.zeros(len(table), dtype=int) if blind else _known_groups(table, cases)
    valued = value_table(table, values)
    stakes = valued.stakes(whole.valuation.bank(whole.train))
    p, epsilon, _ = scorer(seen)
    batch = Batch(p, epsilon, group, stakes, valued.standing)

    name = cases.baseline if rule is None else method
    lottery = Stream.NEW_CASES.generator(seed).random(len(table))
    added = _explained(rule, batch, lottery).assign(method=name).reindex(columns=ADDED)
    notes = [
        f"{counted(len(table), 'case')} decided: {added['decision'].sum():,} granted, and "
        f"{added['overruled'].sum():,} decided against the classifier.",
        *table.notes,
        *inputs.imputation_notes(seen),
        *_unseen_categories(seen, cases.inputs),
    ]
    taken = {folded(cell) for cell in table.cells.columns}
    added = added.rename(columns=lambda column: _free(column, taken))
    return Decided(pd.concat([table.cells.reset_index(drop=True), added], axis="columns"), notes)


def _known_groups(table: Table, cases: Cases) -> Ints:
    found = labels.groups(table, cases.columns.groups)
    position = {key: code for code, key in enumerate(cases.groups.keys)}
    codes = np.array([position.get(key, -1) for key in found.keys])[found.codes]
    if (unseen := codes < 0).any():
        names = [repr(found.names[code]) for code in np.unique(found.codes[unseen])]
        raise InputError(
            f"{table.source.path}, column {listing([repr(c) for c in cases.columns.groups])}, "
            f"{rows_named(table.rows[unseen])}: the study has no group {listing(names)}, only "
            f"{listing([repr(name) for name in cases.groups.names])}. Correct the label, or "
            "choose `method: nwp_blind`, which needs no group."
        )
    return codes


def _explained(rule: methods.Rule, batch: Batch, lottery: Floats) -> pd.DataFrame:
    baseline, granted = batch.epsilon >= 0, methods.decide(rule, batch, lottery)
    columns: dict[str, Any] = {
        "probability": batch.probability,
        "epsilon": batch.epsilon,
        "baseline": baseline.astype(int),
        "decision": granted.astype(int),
        "overruled": (granted != baseline).astype(int),
    }
    agreed = np.ones(len(batch), dtype=bool)
    if isinstance(rule, NashRule):
        columns |= rule.explain(batch)
        agreed = (columns["u_decision"] >= 0) == baseline
        why = ("the classifier and welfare agree", "the classifier outweighs welfare")
        reasons = [*why, "welfare overrules the classifier"]
    elif rule is not None:
        columns["grant_chance"] = rule.chance(batch.probability, batch.epsilon, batch.group)
        agreed = np.isin(columns["grant_chance"].round(12), (0, 1))
        reasons = [
            "the classifier and the group's rule agree",
            "a draw kept the classifier's decision",
        ]
        reasons += ["the group's rule or its draw overrules the classifier"]
    else:
        reasons = ["the classifier alone decides"]
    columns["reason"] = np.array(reasons, dtype=object)[np.where(granted != baseline, 2, ~agreed)]
    return pd.DataFrame(columns)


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
