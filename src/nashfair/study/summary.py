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
from nashfair.rules.reweighted.rule import ReweightedRule
from nashfair.study.trials import Splits, Trial
from nashfair.welfare.aversion import refused_utility

Verdict = Literal["adopt", "trade-off", "no clear gain", "misses limits"]

#: The summary's paired changes from the baseline, and their metrics.
_CHANGES = {
    "profit_change": "profit_per_case",
    "institution_welfare_change": "institution_welfare",
    "welfare_change": "subject_welfare",
}
#: The names of the rules that `profit_share` is a share of, by the method that finds each.
_MOST = {"nwp_optimal": "most profitable", "reweighted": "most profitable reweighted"}


@dataclass(frozen=True, eq=False)
class Judgement:
    baseline: str
    #: The study's own method.
    method: str
    #: summary.csv, indexed by method, with the baseline first.
    summary: pd.DataFrame
    intervals: pd.DataFrame
    #: Everyone's metrics under each method, as changes from the study's own.
    rivals: pd.DataFrame
    #: By method and by the limit's key: what the limit came to on the test rows, and its status.
    measured: dict[str, dict[str, Interval]]
    statuses: dict[str, dict[str, Status | None]]

    @cached_property
    def changes(self) -> dict[str, Interval]:
        """What the study's method changes for people, and for the institution, by the metric."""
        rows = self.intervals[self.intervals["group"] == EVERYONE]
        own = rows[rows["method"] == self.method].groupby("metric")[CHANGE].first()
        return {metric: Interval(*own.loc[metric]) for metric in parties_gains(own.index)}

    def verdict(self, changes: Iterable[Interval]) -> Verdict:
        """On the study's method, if it changed the two parties' gains by so much."""
        _, lows, highs = np.transpose(list(changes))
        if not self.summary["within_limits"][self.method]:
            return "misses limits"
        if (highs < 0).any():
            return "trade-off"
        beaten = (lows > 0).any() or "broken" in self.statuses[self.baseline].values()
        return "adopt" if beaten else "no clear gain"


def judge(splits: Splits, trials: Sequence[Trial], method: str) -> Judgement:
    tally, limits = Tally.pooled([trial.tally for trial in trials]), trials[0].settings.limits
    methods, baseline = tally.rules, tally.rules[0]
    if method not in methods:
        reason = next(trial.shortfalls[method] for trial in trials if method not in trial.rules)
        raise InputError(f"`method: {method}`: {reason} Or choose another method.")
    decided = [
        trial.granted | {_MOST[name]: each for name, each in trial.most_profitable.items()}
        for trial in trials
    ]
    found = splits.intervals(decided, against=[method, *_MOST.values()])
    intervals = found[baseline][found[baseline]["method"].isin(methods)].reset_index(drop=True)
    overview = tally.overview(splits.small_group)

    everyone = intervals[intervals["group"] == EVERYONE].groupby(["metric", "method"])
    lowest, highest = (everyone[LEVEL + CHANGE].agg(how) for how in ("min", "max"))  # of attributes
    floors, ceilings = (
        dict(zip(each.index, each[LEVEL].to_numpy(), strict=True)) for each in (lowest, highest)
    )
    groups = _groups_welfare(intervals, tally, splits)

    def level(limit: Limit, name: str) -> Interval:
        if limit.metric == "least_group_gain":
            return _least_gain(groups.loc[[name]])
        if limit.metric == "profit_share":
            return _profit_share(found, name)
        return Interval(*(floors if limit.is_floor else ceilings)[limit.metric, name])

    measured = {name: {limit.key: level(limit, name) for limit in limits} for name in methods}
    one_group = all((~each.unknown).sum() < 2 for each in tally.attributes)  # nothing is unequal
    statuses = {name: _statuses(limits, measured[name], one_group=one_group) for name in methods}

    before = groups.loc[[baseline]]
    worst = before.iloc[np.nan_to_num(before["if_refused"] + before["estimate"]).argmin()]
    worst_off = groups[
        (groups["attribute"] == worst["attribute"]) & (groups["group"] == worst["group"])
    ]
    reader = splits.first.reader
    table = pd.concat(
        [
            overview.filter(["selection_rate", "lent_per_case"]),
            *(_with_ends(k, lowest.loc[m, CHANGE]) for k, m in _CHANGES.items() if m in overview),
            _with_ends("worst_off_change", worst_off[CHANGE]).assign(
                worst_off_group=splits.cases.titles[worst["attribute"], worst["group"]]
            ),
            _with_ends("impact_ratio", lowest.loc["impact_ratio", LEVEL]),
            overview[["gap", "lot_share"]].rename(columns={"gap": "error_gap"}),
        ],
        axis="columns",
    ).assign(
        uses_group=[bool(reader.uses_of_groups(trials[0].rules[name])) for name in methods],
        within_limits=[
            _within(limits, statuses[name]) and _found(name, trials) for name in methods
        ],
        breaks=[_with_status(each, "broken") for each in statuses.values()],
        unchecked=[_with_status(each, None) for each in statuses.values()],
        best=[name == method for name in methods],
        near=[_with_status(each, "near") for each in statuses.values()],
        bad_grant_share=overview["bad_grant_share"],
    )
    rivals = found[method][found[method]["group"] == EVERYONE]
    judgement = Judgement(baseline, method, table, intervals, rivals, measured, statuses)
    table["verdict"] = pd.Series({method: judgement.verdict(judgement.changes.values())})
    return judgement


def _with_ends(name: str, columns: Any) -> pd.DataFrame:
    return columns.set_axis([name, f"{name}_low", f"{name}_high"], axis="columns")


def _groups_welfare(intervals: pd.DataFrame, tally: Tally, splits: Splits) -> pd.DataFrame:
    """Indexed by method: the welfare of each group that is judged, or of all if none is."""
    cell, weight = splits.cases.groups.codes, splits.cases.weight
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
    best = _MOST.get(method, _MOST["nwp_optimal"])
    if (against_most := against.get(best)) is None:
        return Interval(np.nan, np.nan, np.nan)
    gains = against_most[against_most["metric"] == "institution_welfare"].set_index("method")
    most = max(abs(gains["estimate"][best]), 1e-9)
    return Interval(*(1 + gains.loc[method, CHANGE] / most))


def _statuses(
    limits: Limits, measured: dict[str, Interval], *, one_group: bool
) -> dict[str, Status | None]:
    """None for a limit that can't be measured."""
    return {
        limit.key: limit.status(measured[limit.key])
        or ("met" if one_group and limit.on_groups else None)
        for limit in limits
    }


def _within(limits: Limits, statuses: dict[str, Status | None]) -> bool:
    """No limit is broken, and every group limit is met."""
    return "broken" not in statuses.values() and all(
        statuses[limit.key] == "met" for limit in limits if limit.on_groups
    )


def _found(method: str, trials: Sequence[Trial]) -> bool:
    """A search that mostly missed the limits on its training rows can meet them only by luck."""
    rules = [trial.rules[method] for trial in trials]
    return 2 * sum(isinstance(rule, ReweightedRule) and bool(rule.missed) for rule in rules) <= len(
        rules
    )


def _with_status(statuses: dict[str, Status | None], status: Status | None) -> str:
    return " ".join(key for key, each in statuses.items() if each == status)
