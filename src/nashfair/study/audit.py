"""Which decisions a study audits, and what a reader must know of them."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.cases import inputs
from nashfair.cases.cases import Cases
from nashfair.cases.recorded import Recorded
from nashfair.config.description import Description
from nashfair.errors import counted
from nashfair.measures.audit import Audit, Decisions, above_median
from nashfair.measures.selective import is_selective
from nashfair.messages import Message, caution
from nashfair.report.audit import Audited
from nashfair.study.splits import Split


def audited(cases: Cases, recorded: Recorded, keys: Description, fitted: Split | None) -> Audited:
    """The recorded decisions, and the score at its cut-off, which a `fitted` split can supply.

    A score that has no cut-off decides nothing. With nothing else to audit, its median stands in.
    """
    everyone, found, high = np.ones(len(cases), dtype=bool), list[Decisions](), None

    def add(name: str, decided: Bools, granted: Bools, score: Floats | None = None) -> None:
        own = granted[decided], cases.has_outcome[decided], score
        count = None if cases.count is None else cases.count[decided]
        selective = cases.has_outcome.any() and is_selective(*own, count)
        found.append(Decisions(name, decided, granted, bool(selective)))

    if recorded.decisions:
        add("decision", *recorded.decisions)
    if scale := cases.columns.scale:
        score = inputs.given_model(cases.columns, cases.inputs)(cases.inputs)
        high = above_median(cases, scale.oriented(score))
        if fitted:
            found.append(Decisions("cutoff", everyone, fitted.batch.epsilon >= 0, fitted.selective))
        elif scale.cutoff is not None:
            add("cutoff", everyone, scale.grants(score), scale.oriented(score))
        elif not found:
            add("median", everyone, high)
    audit = Audit(cases, keys.small_group, recorded.references, recorded.strata, high)
    return Audited(
        table=audit.table(found),
        words=keys.labels,
        columns=cases.columns,
        asked=keys.audit_columns,
        named=recorded.references,
        unknown={
            (attribute.name, group)
            for attribute in cases.attributes
            for group in compress(attribute.groups, attribute.unknown)
        },
        least=keys.small_group,
        selective={each.name for each in found if each.selective},
    )


def messages(cases: Cases) -> Iterator[Message]:
    """For a study that is an audit alone."""
    yield from cases.messages
    if cases.has_outcome.any() and (unknown := int((~cases.has_outcome).sum())):
        yield caution(
            f"No outcome is known for {counted(unknown, 'row')} of {len(cases):,}. Error rates "
            "leave these rows out, and mislead if the outcomes are missing because of a refusal."
        )
