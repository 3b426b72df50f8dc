"""What a study hands to its figures and its page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nashfair.messages import Message
from nashfair.report.audit import Audited
from nashfair.report.words import Words
from nashfair.rules.limits import Limit, Limits


@dataclass(frozen=True)
class Setting:
    """What any figure may need to know besides its table."""

    words: Words
    baseline: str
    #: By attribute and group, the group's name on the page.
    titles: Mapping[tuple[str, str], str]
    #: Rows by group.
    sizes: dict[str, int]
    #: For each rate, the groups too small for it to be judged.
    too_few: dict[str, list[str]]

    def titled(self, table: pd.DataFrame) -> pd.DataFrame:
        """With the groups' titles, and everyone once: by the attribute that is treated worst."""
        if "attribute" not in table:
            return table
        pairs = zip(table["attribute"], table["group"], strict=True)
        table = table.assign(group=[self.titles.get(pair, pair[1]) for pair in pairs])
        if "estimate" in table:
            fairness = table["estimate"] * np.where(table["metric"] == "impact_ratio", 1, -1)
            table = table.loc[fairness.sort_values(kind="stable").index]
        keys = table.filter(["grant_rate", "method", "policy", "epoch", "metric", "group"])
        return table[~keys.duplicated()].sort_index()


class Loss(NamedTuple):
    """A party clearly loses against the baseline."""

    #: The metric of its gain.
    metric: str
    #: The limits that cause the loss. With none, the method's own values do.
    limits: list[Limit]


class Span(NamedTuple):
    """The verdict holds while `term`, a value judgement, is from `low` to `high`."""

    term: str
    tried: list[float]
    low: float
    high: float
    #: The verdicts at the next values that were tried.
    beyond: Mapping[float, str]
    #: The values at which people clearly lose.
    worse: list[float]


@dataclass(frozen=True, eq=False)
class Findings:
    name: str
    setting: Setting
    #: The method that the report is about.
    method: str
    limits: Limits
    #: The study's keys with the defaults filled in, and the value judgements among the defaults.
    config: Mapping[str, Any]
    assumed: Sequence[str]
    #: Each by the name of its CSV file.
    tables: Mapping[str, pd.DataFrame]
    audit: Audited | None
    #: Everyone's metrics under each method, as changes from `method`.
    rivals: pd.DataFrame
    #: The weight that `reweighted` gives each input, over the splits.
    weights: pd.DataFrame
    losses: Sequence[Loss]
    spans: Sequence[Span]
    #: A sentence for each method that nears parity in a way that helps no one.
    levelling: Mapping[str, str]
    #: p_c on the first split, and whether outcomes are known only for grants.
    boundary: float
    selective: bool
    #: The ways in which a group's column reaches the decisions of `method`.
    uses_of_groups: Sequence[str]
    #: On the study, and on the cases of `apply_to`.
    messages: Sequence[Message]
    on_new_cases: Sequence[Message]
    #: Why there is no rule.json, if there is none.
    no_rule: str | None
    #: How each column was read, and each file's SHA-256.
    formats: Mapping[str, str]
    checksums: Mapping[str, str]
