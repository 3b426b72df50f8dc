"""A fitted policy: all that it takes to get from a new case to its decision."""

from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from nashfair.arrays import BLOCK, Bools, blocks
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.batch import Batch
from nashfair.rules.lots import Keys, lots
from nashfair.rules.rule import Rule
from nashfair.scores.scorer import Scorer

Cases = TypeVar("Cases", contravariant=True)


class Reader(Protocol[Cases]):
    """How cases and their utilities are read: from a table, or from an estimator's arguments."""

    def batch(self, cases: Cases, scorer: Scorer, *, grouped: bool) -> Batch:
        """Unless `grouped`, no group is read and all cases are in group 0."""

    def keys(self, cases: Cases, batch: Batch, rows: Bools) -> Keys:
        """What the lots of these rows follow."""


@dataclass(frozen=True, eq=False)
class Policy(Generic[Cases]):
    method: str
    reader: Reader[Cases]
    scorer: Scorer
    rule: Rule
    #: What `rule` is compared with: the classifier, held to the same capacities.
    baseline: Rule = field(default_factory=BaselineRule)

    def batch(self, cases: Cases) -> Batch:
        return self.reader.batch(cases, self.scorer, grouped=self.rule.uses_group)

    def decide(self, cases: Cases, seed: int) -> Bools:
        return self._decide(self.rule, cases, self.batch(cases), seed)

    def explain(self, cases: Cases, batch: Batch, seed: int) -> dict[str, Any]:
        """Columns with every quantity from a case's score to its decision."""
        granted, baseline = (
            self._decide(r, cases, batch, seed) for r in (self.rule, self.baseline)
        )
        # In blocks, since a rule works out many more numbers than it shows.
        parts = [
            self.rule.explain(batch.take(rows), granted[rows], baseline[rows])
            for rows in blocks(len(batch), 4 * BLOCK)
        ]
        return {
            "probability": batch.probability,
            "epsilon": batch.epsilon,
            **{name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])},
            "baseline": baseline.astype(int),
            "decision": granted.astype(int),
            "overruled": (granted != baseline).astype(int),
        }

    def _decide(self, rule: Rule, cases: Cases, batch: Batch, seed: int) -> Bools:
        chance = rule.chance(batch)
        granted = chance >= 1
        if (drawn := (chance > 0) & ~granted).any():
            lot = lots(self.reader.keys(cases, batch, drawn), seed)
            granted[drawn] = rule.decide(batch.take(np.flatnonzero(drawn)), lot)
        return granted
