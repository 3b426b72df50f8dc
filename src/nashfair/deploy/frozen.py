"""A study's policy, fitted on all rows, as it decides new cases: for `apply_to` and ever after."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike, fspath
from typing import NamedTuple

import pandas as pd

from nashfair.arrays import Floats
from nashfair.cases.inputs import imputation_notes
from nashfair.deploy import storing
from nashfair.deploy.cap import Cap
from nashfair.deploy.drift import Seen
from nashfair.deploy.required import score_for, searched
from nashfair.errors import counted
from nashfair.messages import Message, note, texts, warning
from nashfair.rules.batch import Batch
from nashfair.rules.policy import Policy
from nashfair.rules.rule import NO_CAPACITY
from nashfair.tables.table import Table
from nashfair.tables.text import fold

#: The first of the columns that are added to the input's. The rule's own follow.
_FIRST = ("decision", "method", "reason", "baseline", "overruled")


class Decided(NamedTuple):
    table: pd.DataFrame
    messages: list[Message]


@dataclass(frozen=True, eq=False)
class FrozenRule(storing.StoredRule):
    @property
    def policy(self) -> Policy[Table]:
        return Policy(self.method, self.reader, self.scorer, self.rule, self.baseline)

    def save(self, path: str | PathLike[str]) -> None:
        """Write rule.json, for `load_rule` and `nashfair decide`."""
        storing.write(self, path)

    def decide(
        self,
        cases: "str | PathLike[str] | pd.DataFrame",
        *,
        max_grants: int | None = None,
        max_amount: float | None = None,
    ) -> pd.DataFrame:
        """The cases of a file or a frame, each with its decision and the reasons for it.

        With a cap, grants are served in order of merit until it is met. Warns if the cases are
        far from the training rows.
        """
        if isinstance(cases, pd.DataFrame):
            table = self.reader.table_of(cases)
            decided = self.decided(table, Cap(max_grants, max_amount))
            added = decided.table.iloc[:, table.cells.shape[1] :].set_axis(cases.index)
            decided = decided._replace(table=pd.concat([cases, added], axis="columns"))
        else:
            decided = self.decided(self.reader.table(fspath(cases)), Cap(max_grants, max_amount))
        for text in texts(decided.messages, "warning"):
            warnings.warn(text, stacklevel=2)
        return decided.table

    def decided(self, table: Table, cap: Cap) -> Decided:
        """Every row as it was written, then the added columns."""
        policy, scale, inputs = self.policy, self.policy.scorer.scale, self.reader.inputs(table)
        batch = policy.batch(table)
        columns = policy.explain(table, batch, self.seed)
        granted = columns["decision"] == 1
        served = cap.serve(policy, table, batch, granted, self.seed)
        columns.setdefault("grant_chance", 1.0 * granted)
        columns["reason"][granted & ~served] = NO_CAPACITY
        columns |= {"decision": 1 * served, "overruled": 1 * (served != columns["baseline"])}

        notes = [
            f"{counted(len(table), 'case')} decided: {served.sum():,} granted, and "
            f"{columns['overruled'].sum():,} decided against the baseline.",
            *[f"{(granted & ~served).sum():,} {NO_CAPACITY}."] * bool((granted & ~served).any()),
            *texts([*table.messages, *imputation_notes(inputs)], "note"),
            *texts(self.scorer.encoding.clipping_notes(inputs), "note"),
        ]
        cautions = [
            *self.training_rows.cautions(scale.turned(batch.turned), granted),
            *texts(self.scorer.encoding.unseen(inputs), "warning"),
            *self._twins(table, columns["grant_chance"]),
        ]
        if "required_probability" in columns:
            score = score_for(columns["required_probability"], scale)
        else:
            score, columns["required_probability"] = searched(
                policy.rule, batch, scale, self.training_rows.scores
            )
        if self.reader.columns.score:
            columns["required_score"] = score
        taken = {fold(cell) for cell in table.cells.columns}
        columns = dict.fromkeys(_FIRST) | columns | {"method": self.method}
        added = pd.DataFrame(
            {_free(name, taken): each for name, each in columns.items()}, copy=False
        )
        both = pd.concat([table.cells.reset_index(drop=True), added], axis="columns")
        return Decided(both, [*map(note, notes), *map(warning, cautions)])

    def _twins(self, table: Table, chance: Floats) -> Iterator[str]:
        if self.reader.source.id:
            return
        if twins := int(table.cells[chance % 1 > 0].duplicated(keep=False).sum()):
            yield (
                f"{twins:,} cases that go to a lot are the same as another in every cell, so "
                "their lots follow their order. Give the study an `id`."
            )


def freeze(policy: Policy[Table], training: Batch, seed: int) -> FrozenRule:
    """`training` has the rows that the policy was fitted on, and `seed` is that of its lots."""
    score = policy.scorer.scale.turned(training.turned)
    return FrozenRule(
        **vars(policy), seed=seed, training_rows=Seen.of(score, policy.rule.chance(training))
    )


def load_rule(path: str | PathLike[str]) -> FrozenRule:
    """Open a study's rule.json. Its `decide` takes a file of new cases, or a DataFrame."""
    return FrozenRule(**vars(storing.read(path)))


def _free(column: str, taken: set[str]) -> str:
    """The name for one of our columns. The input's own keep theirs."""
    return _free(f"nashfair_{column}", taken) if column in taken else column
