"""How each case was really decided."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NoReturn

from nashfair.arrays import Bools
from nashfair.cases.columns import Decision
from nashfair.cases.groups import MOST_GROUPS
from nashfair.cases.outcomes import names_in, tallied
from nashfair.errors import InputError, counted, listing, suggestion
from nashfair.messages import Message, note, warning
from nashfair.tables import text
from nashfair.tables.expressions import within
from nashfair.tables.table import Table


def settled_decision(table: Table, decision: Decision) -> Decision:
    """Checked against a study's own file, and with the label of a refusal listed."""
    name = decision.column
    with within("decision"):
        labels = table.labels(name)
    granted, refused = read_decisions(table, decision)

    def refuse(problem: str, remedy: str) -> NoReturn:
        has = tallied(table, labels)
        raise InputError(f"{table.source.path}, column {name!r}: {problem}. It has {has}. {remedy}")

    for key, rows in (("granted", granted), ("refused", refused)):
        if (given := getattr(decision, key)) and not rows.any():
            hint = suggestion(str(given[0]), labels.names[:MOST_GROUPS])
            refuse(f"no row has {_quoted(given)}", f"Correct `decision.{key}`. {hint}")
        table.expect(name, given, f"decision.{key}")
    if both := names_in(labels, granted & refused):
        refuse(f"{_quoted(both)} is listed as an approval and as a refusal", "List it once.")
    if decision.refused or not (others := names_in(labels, ~granted)):
        return decision
    if len(others) > 1 or (~granted & labels.among(table.source.blanks_in(name))).any():
        refuse(
            "there are more than two decisions" if len(others) > 1 else "some decisions are blank",
            "List the approvals under `decision.granted` and the refusals under "
            "`decision.refused`. Rows with any other label are then counted, and left out.",
        )
    table.messages.append(note(f"In the column {name!r}, {others[0]!r} counts as a refusal."))
    return replace(decision, refused=tuple(others))


def read_decisions(table: Table, decision: Decision) -> tuple[Bools, Bools]:
    """The approvals, and the refusals."""
    labels = table.labels(decision.column)
    granted, refused = (text.spellings(*each) for each in (decision.granted, decision.refused))
    return labels.among(granted), labels.among(refused)


def decided_rows(table: Table, decision: Decision | None) -> tuple[Table, list[Message]]:
    """Without the rows that were neither approved nor refused, such as withdrawn applications."""
    if decision is None:
        return table, []
    granted, refused = read_decisions(table, decision)
    if not (other := ~(granted | refused)).any():
        return table, []
    said = (
        f"Left out: {counted(int(other.sum()), 'row')} of {len(table):,} whose {decision.column!r} "
        f"is neither an approval nor a refusal: "
        f"{_quoted(names_in(table.labels(decision.column), other))} ({table.named(other)})."
    )
    return table.take(~other), [warning(said)]


def _quoted(labels: Sequence[object]) -> str:
    return listing([repr(label) for label in labels])
