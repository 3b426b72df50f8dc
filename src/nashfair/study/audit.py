"""Which decisions a study audits, and what a reader must know of them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

from nashfair.cases import inputs
from nashfair.cases.comparisons import Comparisons
from nashfair.cases.record import Cases
from nashfair.config.description import Description
from nashfair.errors import counted
from nashfair.measures.audit import Audit, above_median
from nashfair.measures.hiding import left_out
from nashfair.measures.record import CUTOFF
from nashfair.messages import Message, caution
from nashfair.report.audit import Audited
from nashfair.rules.batch import Batch
from nashfair.study.splits import Split


def audited(cases: Cases, asked: Comparisons, keys: Description, fitted: Split | None) -> Audited:
    """The recorded decisions, and the score at its cut-off, which a `fitted` split can supply.

    A score that has no cut-off decides nothing. With nothing else to audit, its median stands in.
    """
    record, high = fitted.record if fitted else cases, None
    if scale := cases.columns.scale:
        score = inputs.given_model(cases.columns, cases.inputs)(cases.inputs)
        high = above_median(cases, scale.oriented(score))
        if scale.cutoff is not None and not fitted:
            decisions = {**cases.decisions, CUTOFF: scale.grants(score)}
            record = replace(
                cases, decisions=decisions, batch=Batch(*scale.read(score), cases.cell)
            )
        if not record.decisions:
            record = replace(cases, decisions={"median": high})
    audit = Audit(record, keys.small_group, asked.references, asked.strata, high)
    return Audited(
        table=audit.table(),
        words=keys.labels,
        columns=cases.columns,
        asked=keys.audit_columns,
        named=asked.references,
        unknown={
            (attribute.name, group)
            for attribute in cases.attributes
            for group in compress(attribute.groups, attribute.unknown)
        },
        least=keys.small_group,
        selective=record.selective,
    )


def messages(cases: Cases) -> Iterator[Message]:
    """For a study that is an audit alone."""
    yield from cases.messages
    if cases.has_outcome.any():
        yield from left_out(cases.hidden.people)
    if cases.has_outcome.any() and (unknown := int((~cases.has_outcome).sum())):
        yield caution(
            f"No outcome is known for {counted(unknown, 'row')} of {len(cases):,}. Error rates "
            "leave these rows out, and mislead if the outcomes are missing because of a refusal."
        )
