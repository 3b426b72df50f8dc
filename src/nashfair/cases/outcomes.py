"""How each case turned out."""

from dataclasses import replace
from typing import NoReturn

import numpy as np

from nashfair.arrays import Bools
from nashfair.cases.columns import Outcome
from nashfair.cases.groups import MOST_GROUPS
from nashfair.errors import InputError, counted, listing, suggestion
from nashfair.messages import note
from nashfair.tables import text
from nashfair.tables.table import Table
from nashfair.tables.text import Labels


def settled_outcome(table: Table, outcome: Outcome) -> Outcome:
    """Checked against a study's own file, and with the bad labels listed for later files."""
    name = outcome.column
    labels = table.labels(name)
    good = labels.among(text.spellings(*outcome.good))
    bad = labels.among(text.spellings(*outcome.bad)) & ~good
    blank = labels.among(table.source.blanks_in(name)) & ~(good | bad)
    other = ~(good | bad | blank)
    table.expect(name, outcome.good, "outcome.good")
    table.expect(name, outcome.bad, "outcome.bad")

    def refuse(problem: str, remedy: str) -> NoReturn:
        raise InputError(
            f"{table.source.path}, column {name!r}: {problem}. It has {tallied(table, labels)}. "
            f"{remedy}{table.blanked(name, blank)}"
        )

    if not good.any():
        given = listing([repr(value) for value in outcome.good])
        hint = suggestion(str(outcome.good[0]), labels.names[:MOST_GROUPS])
        refuse(f"no row has the good outcome {given}", f"Correct `outcome.good`. {hint}")
    sort = "under `outcome.good`, `outcome.bad` or, if the outcome is not known, `missing`."
    if not outcome.bad:
        if len(np.unique(labels.codes[other])) > 1:
            refuse("there are more than two outcome labels", f"List each {sort}")
        bad = other
    elif other.any():
        table.refuse(name, other, "neither a good nor a bad outcome", f"List it {sort}")
    if not bad.any():
        refuse("no row has a bad outcome", "A study needs both; check `outcome` and `where`.")
    return replace(outcome, bad=outcome.bad or tuple(names_in(labels, bad)))


def read_outcomes(table: Table, outcome: Outcome | None) -> tuple[Bools, Bools]:
    """Which rows have an outcome, and which have the good one."""
    if outcome is None:
        return np.zeros(len(table), dtype=bool), np.zeros(len(table), dtype=bool)
    name, found = outcome.column, table.labels(outcome.column)
    good, bad = (found.among(text.spellings(*each)) for each in (outcome.good, outcome.bad))
    other = ~(good | bad | found.among(table.source.blanks_in(name)))
    if not outcome.bad and len(np.unique(found.codes[other])) == 1:  # a rule of format 1
        label = found.names[found.codes[other][0]]
        table.messages.append(note(f"In the column {name!r}, {label!r} counts as a bad outcome."))
        return good | other, good
    if other.any():
        known = listing([repr(label) for label in (*outcome.good, *outcome.bad)])
        remedy = f"The study has {known}. Leave an outcome blank until it is known."
        table.refuse(name, other, "neither a good nor a bad outcome", remedy)
    return good | bad, good


def names_in(labels: Labels, rows: Bools) -> list[str]:
    return [labels.names[code] for code in np.flatnonzero(np.bincount(labels.codes[rows]))]


def tallied(table: Table, labels: Labels) -> str:
    """The labels, commonest first, with how many rows have each and where the first is."""
    _, first, counts = np.unique(labels.codes, return_index=True, return_counts=True)
    tally = [
        f"{labels.names[k]!r} ({counted(counts[k], 'row')}, first in row {table.rows[first[k]]})"
        for k in np.argsort(-counts, kind="stable")
    ]
    return listing(tally, most=12)
