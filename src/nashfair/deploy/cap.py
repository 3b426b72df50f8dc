"""A hard cap on one file's grants."""

from dataclasses import dataclass

import numpy as np

from nashfair.arrays import Bools
from nashfair.errors import InputError
from nashfair.rules.batch import Batch
from nashfair.rules.lots import lots
from nashfair.rules.policy import Policy
from nashfair.tables.table import Table


@dataclass(frozen=True)
class Cap:
    grants: int | None = None
    amount: float | None = None

    def __post_init__(self) -> None:
        for name, most in (("grants", self.grants), ("amount", self.amount)):
            if most is not None and not most >= 0:
                raise InputError(f"--max-{name} must be 0 or more, not {most}.")

    def serve(
        self, policy: Policy[Table], table: Table, batch: Batch, granted: Bools, seed: int
    ) -> Bools:
        """The grants that are served, in order of merit, before one does not fit.

        Equal merits go by score and then by lot, so the order of the rows does not matter.
        """
        if self.amount is not None and batch.amount is None:
            raise InputError(
                "--max-amount needs each case's amount, and this rule's study has no "
                "`utilities.lending`. Use --max-grants."
            )
        if self.grants is None and self.amount is None:
            return granted
        rows, lot = np.flatnonzero(granted), np.zeros(len(batch))
        merit, score = policy.rule.merit(batch), batch.oriented

        def queue() -> tuple[np.ndarray, int]:
            order = rows[np.lexsort((lot[rows], -score[rows], -merit[rows]))]
            served = len(order) if self.grants is None else int(min(self.grants, len(order)))
            if self.amount is not None and batch.amount is not None:
                served = min(served, (batch.amount[order].cumsum() <= self.amount).sum())
            return order, served

        order, served = queue()
        if served < len(order):
            tied = granted & (merit == merit[order[served]]) & (score == score[order[served]])
            # With another seed than the rule's own lots, which the granted have already won.
            lot[tied] = lots(policy.reader.keys(table, batch, tied), seed + 1)
            order, served = queue()
        return np.isin(np.arange(len(batch)), order[:served], kind="table")
