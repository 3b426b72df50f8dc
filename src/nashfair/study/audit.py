"""Which decisions a study audits, and what a reader must know of them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import pandas as pd

from nashfair.cases import inputs
from nashfair.cases.comparisons import Comparisons
from nashfair.cases.groups import seems_unknown
from nashfair.cases.record import Cases
from nashfair.config.description import Description
from nashfair.errors import InputError, counted, listing
from nashfair.measures.audit import LEAST_COMPARED, Audit, above_median
from nashfair.measures.estimated import WIDEST
from nashfair.measures.hiding import left_out
from nashfair.measures.matching import pairs_table
from nashfair.measures.record import CUTOFF
from nashfair.messages import Message, caution, warning
from nashfair.report.audit import Audited
from nashfair.rules.batch import Batch
from nashfair.study.splits import Split
from nashfair.tables.text import spellings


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
    compared = asked.references, asked.strata, high, asked.controls, asked.estimated
    audit = Audit(record, keys.small_group, *compared)
    table, pairs = audit.table(), pd.DataFrame()
    doubts = list(_doubtful_references(cases, table, keys))
    if doubts and not keys.fits:
        raise InputError(doubts[0].text)
    if asked.controls and asked.ids is not None:
        pairs = pairs_table(asked.controls, list(audit.models.values()), asked.ids)
    unknown = [(k.name, k.groups, k.unknown) for k in cases.attributes]
    unknown += [(k.name, k.groups[1:], ~k.known[1:]) for k in asked.estimated]
    return Audited(
        table=table,
        terms=audit.terms(asked.terms),
        pairs=pairs,
        coefficients={name: model.coefficients() for name, model in audit.models.items()},
        messages=[*asked.messages, *doubts, *_blanks(table, keys)],
        words=keys.labels,
        columns=cases.columns,
        asked=keys.audit_columns,
        named=asked.references,
        unknown={(name, group) for name, *groups in unknown for group in compress(*groups)},
        per_cent=asked.per_cent,
        least=keys.small_group,
        selective=record.selective,
        may_lend=bool(keys.valuation.lending) or not keys.fits,
    )


def _doubtful_references(cases: Cases, table: pd.DataFrame, keys: Description) -> Iterator[Message]:
    """A reference whose label usually means "no answer", unless the user named that label."""
    named, groups = spellings(*keys.reference.values()), cases.groups
    for each in cases.attributes:
        chosen = set(table["reference_group"][table["attribute"] == each.name])
        for cell, key in enumerate(groups.keys):
            for column, label, spelt in zip(keys.groups, key, groups.spelling, strict=True):
                bears = each.name == column or each.name not in keys.groups
                doubtful = bears and seems_unknown(label) and label not in named
                if doubtful and each.groups[each.of_cell[cell]] in chosen:
                    yield warning(
                        f"{spelt[label]!r} would be in the reference group, but it usually means "
                        f"that {column!r} is not known. If so, list it under `unknown`. If not, "
                        "name the reference group with `reference`."
                    )


def _blanks(table: pd.DataFrame, keys: Description) -> Iterator[Message]:
    """Why a group that is tested lacks a figure."""
    rows = table[table["p_value"].notna()]
    first, estimated = (
        rows["audited"] == table["audited"][0],
        rows["attribute"].isin(keys.estimated),
    )
    by_controls = first & bool(keys.controls)
    causes = {
        "ratio within strata": (
            ~by_controls & (rows["share_compared"] < LEAST_COMPARED),
            "under half of its cases share a stratum with any of the reference group. List the "
            "columns of `within` under `controls` instead, or put them into wider bands",
        ),
        "ratio among like cases": (
            ~by_controls & estimated & bool(keys.within),
            "an estimated group can't be counted `within` strata. List them under `controls`",
        ),
        "controlled ratio": (
            by_controls & rows["controlled_ratio"].isna(),
            "the controls and the groups together leave no doubt about its decisions, or can't be "
            "told apart. Read its pairs, if it has any, and try fewer `controls`",
        ),
        "linear estimate": (
            estimated & rows["linear_ratio"].isna(),
            "the probabilities tell the groups apart too poorly. Its linear rate or the "
            f"reference's lies outside 0 to 1, or has an interval wider than {WIDEST}. The "
            "weighted estimate alone may hide most of a gap",
        ),
    }
    for figure, (lacking, cause) in causes.items():
        if lacking.any():
            names = listing(list(map(repr, rows["group"][lacking].unique())))
            yield warning(f"There is no {figure} for {names}: {cause}.")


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
