"""Whom a rule's screen refuses, since a requirement can be the cause of a disparity."""

import numpy as np
import pandas as pd

from nashfair.arrays import divide
from nashfair.measures.record import EVERYONE
from nashfair.measures.sums import by_group, worth
from nashfair.rules.rule import Rule
from nashfair.study.splits import Split


def screen_table(split: Split, rule: Rule) -> pd.DataFrame:
    """Of all rows, by group: how many fail each `check`, and how many fail it and no other.

    A `check` is a requirement, whose words are beside it, or `max_risk`, or `affordable`.
    """
    cases, batch, p = split.record, split.batch, rule.calibrated(split.batch)
    failing = {("require", words): met != 1 for words, met in split.valued.met.items()}
    if rule.screen.max_risk is not None:
        failing["max_risk", ""] = ~rule.screen.is_safe(rule.risk(batch, p))
    if rule.screen.aversion is not None:
        eligible = True if batch.eligible is None else batch.eligible  # the others have no stakes
        failing["affordable", ""] = eligible & ~rule.screen.is_affordable(batch, p)
    failures, rows = np.sum([*failing.values()], axis=0), []
    for (check, words), fails in failing.items():
        kinds = cases.counted & np.broadcast_arrays(True, fails, fails & (failures == 1))
        weighted = kinds * cases.weights
        by_cell = np.array([np.bincount(cases.cell, k, cases.cells) for k in (*kinds, *weighted)]).T
        for attribute in cases.attributes:
            sums = by_group(by_cell, attribute)
            figures = np.c_[sums[:, :3], divide(sums[:, 4:], sums[:, [3]])]
            figures[cases.hidden.groups[attribute.name]] = np.nan
            for group, each in zip([EVERYONE, *attribute.groups], figures, strict=True):
                rows.append((check, words, attribute.name, group, *each))
    columns = "check requirement attribute group n fails fails_alone share share_alone"
    return pd.DataFrame(rows, columns=columns.split())


def losing_share(split: Split, rule: Rule) -> float:
    """Of the approvals, those on which the lender expects to lose."""
    batch = split.batch
    if (profit := dict(worth(batch)).get("profit_per_case")) is None:
        return np.nan
    approved = rule.chance(batch) * split.cases.weights
    return float(divide(approved @ (profit.expected(rule.calibrated(batch)) < 0), approved.sum()))
