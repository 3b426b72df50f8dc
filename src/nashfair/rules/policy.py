"""A fitted policy: all that it takes to get from a new case to its decision."""

from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from nashfair.arrays import BLOCK, Bools, blocks
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.batch import Batch
from nashfair.rules.lots import Keys, lots
from nashfair.rules.rule import Rule
from nashfair.rules.screen import FAILS_REQUIREMENT, TOO_RISKY, UNAFFORDABLE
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
            _explained(self.rule, batch.take(rows), granted[rows], baseline[rows])
            for rows in blocks(len(batch), 4 * BLOCK)
        ]
        columns = {name: np.concatenate([each.pop(name) for each in parts]) for name in [*parts[0]]}
        return {
            "probability": batch.probability,
            "epsilon": batch.epsilon,
            **columns,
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


def _explained(rule: Rule, batch: Batch, granted: Bools, baseline: Bools) -> dict[str, Any]:
    """What the screen refuses has that as its reason, unless a safest-first cut-off does too."""
    columns, passes = rule.explain(batch, granted, baseline), rule.passes(batch)
    if not passes.all():
        eligible = np.ones(len(batch), dtype=bool) if batch.eligible is None else batch.eligible
        causes = ~eligible, passes | (rule.safest_first & (rule.unscreened_chance(batch) == 0))
        risky = ~rule.screen.is_safe(rule.risk(batch, rule.calibrated(batch)))
        sentences = [FAILS_REQUIREMENT, columns["reason"], TOO_RISKY]
        columns["reason"] = np.select([*causes, risky], sentences, np.array(UNAFFORDABLE, object))
        if "required_probability" in columns:
            columns["required_probability"][~eligible] = np.nan
    return columns
