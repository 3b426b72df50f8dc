"""Every method against the baseline and the limits, and the verdict on the study's own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from nashfair.errors import InputError
from nashfair.intervals import Interval
from nashfair.measures.pairs import TAIL, widened
from nashfair.measures.record import EVERYONE
from nashfair.measures.resampling import CHANGE, LEVEL
from nashfair.measures.sums import Tally, by_group, parties_gains
from nashfair.rules.limits import Limit, Limits, Status
from nashfair.rules.methods import YARDSTICKS
from nashfair.study.trials import Splits, Trial
from nashfair.welfare.aversion import refused_utility

Verdict = Literal["adopt", "trade-off", "no clear gain", "misses limits"]
#: By the limit's key. None is for a limit that can't be measured.
Statuses = dict[str, Status | None]

#: The summary's paired changes from the baseline, and their metrics.
_CHANGES = {
    "profit_change": "profit_per_case",
    "institution_welfare_change": "institution_welfare",
    "welfare_change": "subject_welfare",
}
#: The name of a method's most profitable rule.
_MOST = "most profitable {}"


@dataclass(frozen=True, eq=False)
class Judgement:
    baseline: str
    #: The study's own method.
    method: str
    #: summary.csv but for the verdict, indexed by method, with the baseline first.
    figures: pd.DataFrame
    intervals: pd.DataFrame
    #: Everyone's metrics under each method, as changes from the study's own.
    rivals: pd.DataFrame
    #: By method and by the limit's key: what the limit came to on the test rows, and its status.
    measured: dict[str, dict[str, Interval]]
    statuses: dict[str, Statuses]
    #: Whether the score clearly ranks cases better than chance.
    ranks: bool

    @cached_property
    def summary(self) -> pd.DataFrame:
        verdict = pd.Series({self.method: self.verdict(self.changes.values())})
        return self.figures.assign(verdict=verdict)

    @cached_property
    def changes(self) -> dict[str, Interval]:
        """What the study's method changes for people, and for the institution, by the metric."""
        rows = self.intervals[self.intervals["group"] == EVERYONE]
        changes = rows[rows["method"] == self.method].groupby("metric")[CHANGE].first()
        return {metric: Interval(*changes.loc[metric]) for metric in parties_gains(changes.index)}

    def verdict(self, changes: Iterable[Interval]) -> Verdict:
        """On the study's method, if it changed the two parties' gains by so much."""
        _, lows, highs = np.transpose(list(changes))
        if not self.figures["within_limits"][self.method]:
            return "misses limits"
        if (highs < 0).any():
            return "trade-off"
        beaten = (lows > 0).any() or "broken" in self.statuses[self.baseline].values()
        return "adopt" if beaten and self.ranks else "no clear gain"


def judge(splits: Splits, trials: Sequence[Trial], method: str) -> Judgement:
    tally, limits = Tally.pooled([trial.tally for trial in trials]), trials[0].settings.limits
    if method not in tally.rules:
        reason = next(trial.shortfalls[method] for trial in trials if method not in trial.rules)
        raise InputError(f"`method: {method}`: {reason} Or choose another method.")
    tested, rules, reader = _Tested(splits, trials, tally, method), tally.rules, splits.first.reader
    measured = {name: {each.key: tested.level(each, name) for each in limits} for name in rules}
    statuses = {name: {k.key: k.status(measured[name][k.key]) for k in limits} for name in rules}
    figures = tested.figures().assign(
        uses_group=[bool(reader.uses_of_groups(trials[0].rules[name])) for name in rules],
        within_limits=[_within(limits, statuses[name], name, trials) for name in rules],
        breaks=_with_status(statuses, "broken"),
        unchecked=_with_status(statuses, None),
        best=[name == method for name in rules],
        near=_with_status(statuses, "near"),
        bad_grant_share=tested.overview["bad_grant_share"],
    )
    rivals = tested.against[method][tested.against[method]["group"] == EVERYONE]
    ranks = splits.gini.low > 0
    return Judgement(rules[0], method, figures, tested.intervals, rivals, measured, statuses, ranks)


class _Tested:
    """What each method came to on the test rows, with intervals."""

    def __init__(self, splits: Splits, trials: Sequence[Trial], tally: Tally, method: str) -> None:
        most = [{_MOST.format(k): v for k, v in each.most_profitable.items()} for each in trials]
        decided = [trial.granted | each for trial, each in zip(trials, most, strict=True)]
        self.baseline, self.titles = tally.rules[0], splits.cases.titles
        #: By the rule that the changes are from.
        self.against = splits.intervals(decided, against=[method, *most[0]])
        rows = self.against[self.baseline]
        self.intervals = rows = rows[rows["method"].isin(tally.rules)].reset_index(drop=True)
        everyone = rows[rows["group"] == EVERYONE].groupby(["metric", "method"])[LEVEL + CHANGE]
        self.lowest, self.highest = everyone.min(), everyone.max()  # over the attributes
        self.groups = _groups_welfare(rows, tally, splits)
        self.overview = tally.overview(splits.small_group)

    def level(self, limit: Limit, method: str) -> Interval:
        if limit.metric == "least_group_gain":
            return _least_gain(self.groups.loc[[method]])
        if limit.metric == "profit_share":
            return _profit_share(self.against, method)
        worst = self.lowest if limit.is_floor else self.highest
        return Interval(*worst[LEVEL].to_numpy()[worst.index.get_loc((limit.metric, method))])

    def figures(self) -> pd.DataFrame:
        overview, lowest, groups = self.overview, self.lowest, self.groups
        before = groups.loc[[self.baseline]]
        worst = before.iloc[np.nan_to_num(before["if_refused"] + before["estimate"]).argmin()]
        attribute, group = worst["attribute"], worst["group"]
        worst_off = groups[(groups["attribute"] == attribute) & (groups["group"] == group)]
        columns = [
            overview.filter(["selection_rate", "lent_per_case"]),
            *(_with_ends(k, lowest.loc[m, CHANGE]) for k, m in _CHANGES.items() if m in overview),
            _with_ends("worst_off_change", worst_off[CHANGE]),
            pd.DataFrame({"worst_off_group": self.titles[attribute, group]}, worst_off.index),
            _with_ends("impact_ratio", lowest.loc["impact_ratio", LEVEL]),
            overview[["gap", "lot_share"]].rename(columns={"gap": "error_gap"}),
        ]
        return pd.concat(columns, axis="columns")


def _with_ends(name: str, columns: Any) -> pd.DataFrame:
    return columns.set_axis([name, f"{name}_low", f"{name}_high"], axis="columns")


def _groups_welfare(intervals: pd.DataFrame, tally: Tally, splits: Splits) -> pd.DataFrame:
    """Indexed by method: the welfare of each group that is judged, or of all if none is."""
    cell, weight = splits.cases.cell, splits.cases.weight
    utility = np.broadcast_to(np.log(refused_utility(splits.valued.stakes)), len(cell))
    totals, parts = (utility * (1 if weight is None else weight), weight), []
    for each in tally.attributes:
        total, size = (by_group(np.bincount(cell, values), each)[1:] for values in totals)
        judged = tally.compared(each, splits.small_group)["selection_rate"]
        columns = {"attribute": each.name, "group": each.groups, "if_refused": total / size}
        parts.append(pd.DataFrame(columns)[judged | ~judged.any()])
    welfare = intervals[intervals["metric"] == "subject_welfare"].merge(pd.concat(parts))
    return welfare.set_index("method")


def _least_gain(groups: pd.DataFrame) -> Interval:
    """Of many groups, one loses by chance, so they share the chance of error at the high end."""
    worst = Interval(*groups.sort_values("change")[CHANGE].iloc[0])
    if len(groups) <= 2:
        return worst
    highs = widened(groups[CHANGE].to_numpy(float).T, TAIL / len(groups))[2]
    return worst._replace(high=float(np.fmin.reduce(highs)))


def _profit_share(against: dict[str, pd.DataFrame], method: str) -> Interval:
    best = _MOST.format(YARDSTICKS[method])
    if (against_most := against.get(best)) is None:
        return Interval(np.nan, np.nan, np.nan)
    gains = against_most[against_most["metric"] == "institution_welfare"].set_index("method")
    most = max(abs(gains["estimate"][best]), 1e-9)
    return Interval(*(1 + gains.loc[method, CHANGE] / most))


def _within(limits: Limits, statuses: Statuses, method: str, trials: Sequence[Trial]) -> bool:
    """A search that mostly missed the limits on its training rows can meet them only by luck."""
    lucky = 2 * sum(bool(trial.rules[method].missed) for trial in trials) > len(trials)
    groups_met = all(statuses[limit.key] == "met" for limit in limits if limit.on_groups)
    return groups_met and "broken" not in statuses.values() and not lucky


def _with_status(statuses: dict[str, Statuses], status: Status | None) -> list[str]:
    return [" ".join(key for key in each if each[key] == status) for each in statuses.values()]
