"""Every method against the baseline and the limits, and the verdict on the study's own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from nashfair.cases.reader import TableReader
from nashfair.errors import InputError
from nashfair.intervals import Interval
from nashfair.measures.pairs import TAIL, widened
from nashfair.measures.record import EVERYONE
from nashfair.measures.refused import RefusedRisk
from nashfair.measures.resampling import CHANGE, LEVEL
from nashfair.measures.sums import Tally, by_group, parties_gains
from nashfair.report.findings import Doubt, Pilot
from nashfair.rules.baseline import RecordedRule
from nashfair.rules.confidence import LIKELY, chance_of, times_the_rows
from nashfair.rules.limits import Limit, Limits, Status
from nashfair.rules.methods import METHODS, YARDSTICKS
from nashfair.rules.rule import Rule
from nashfair.study.refused import Unseen
from nashfair.study.trials import Splits, Tables, Trial
from nashfair.welfare.aversion import refused_utility

Verdict = Literal["adopt", "test first", "trade-off", "no clear gain", "misses limits"]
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
    #: Whether today's decisions clearly break a limit, other than one that is set by them.
    today_breaks: bool
    #: If the method keeps its limits on the test rows, but is not likely to on new cases.
    doubt: Doubt | None
    #: If some outcomes are assumed: the range, and the same judgement at each end of it.
    refused_risk: RefusedRisk | None = None
    ends: Sequence["Judgement"] = ()
    unseen: Unseen | None = None

    @cached_property
    def summary(self) -> pd.DataFrame:
        risk, pilot = self.refused_risk, self.pilot
        numbers = {
            "refused_risk_low": risk and risk.low,
            "refused_risk_high": risk and risk.high,
            "break_even_risk": self.break_even,
            "pilot_loans": pilot and pilot.loans,
            "more_rows": self.doubt and self.doubt.more_rows,
        }
        own = pd.DataFrame(numbers, [self.method], dtype=float)
        own.insert(0, "verdict", self.verdict)
        return self.figures.join(own)

    @cached_property
    def changes(self) -> dict[str, Interval]:
        """What the study's method changes for people, and for the institution, by the metric."""
        rows = self.intervals[self.intervals["group"] == EVERYONE]
        changes = rows[rows["method"] == self.method].groupby("metric")[CHANGE].first()
        return {metric: Interval(*changes.loc[metric]) for metric in parties_gains(changes.index)}

    @property
    def earned(self) -> tuple[float, float]:
        """The middle of `refused_risk`, and the change in the institution's gain there."""
        _, institution = self.changes.values()
        return self.refused_risk.middle if self.refused_risk else 1, institution.estimate

    @cached_property
    def break_even(self) -> float:
        return self.unseen.break_even(self.earned) if self.unseen else np.nan

    @property
    def by_refused_risk(self) -> pd.DataFrame:
        """With intervals at the ends of the range. It is empty if next to nothing is assumed."""
        rows = {}
        if self.unseen and (risk := self.refused_risk):
            risks = np.geomspace(min(risk.low, 0.5), max(2 * risk.high, 10), 30).round(3)
            for each in (*risks, risk.middle, *filter(np.isfinite, [self.break_even])):
                rows[each] = Interval(self.unseen.change(each, self.earned), np.nan, np.nan)
            for each, end in zip(astuple(risk), self.ends or [self], strict=False):
                _, rows[each] = end.changes.values()
        table = [(each, *rows[each]) for each in sorted(rows)]
        return pd.DataFrame(table, columns=["refused_risk", *CHANGE], dtype=float)

    @cached_property
    def pilot(self) -> Pilot | None:
        risk = self.refused_risk
        return self.unseen.pilot(risk.middle, astuple(risk)) if risk and self.unseen else None

    @cached_property
    def verdict(self) -> Verdict:
        return self.verdict_if([each.changes["subject_welfare"] for each in self.ends or [self]])

    def verdict_if(self, people: Iterable[Interval]) -> Verdict:
        """On the study's method, if it changed people's gain by so much at each end."""
        verdicts = set(map(Judgement._verdict, self.ends or [self], people))
        if len(verdicts) == 1:
            return verdicts.pop()
        if "adopt" in verdicts:
            return "test first"
        return "misses limits" if "misses limits" in verdicts else "no clear gain"

    def _verdict(self, people: Interval) -> Verdict:
        _, lows, highs = np.transpose(list((self.changes | {"subject_welfare": people}).values()))
        if not self.figures["within_limits"][self.method]:
            return "misses limits"
        if (highs < 0).any():
            return "trade-off"
        return (
            "adopt" if ((lows > 0).any() or self.today_breaks) and self.ranks else "no clear gain"
        )


def judge(splits: Splits, trials: Sequence[Trial], method: str) -> Judgement:
    tally = Tally.pooled([trial.tally for trial in trials])
    if method not in tally.rules:
        reason = next(trial.shortfalls[method] for trial in trials if method not in trial.rules)
        raise InputError(f"`method: {method}`: {reason} Or choose another method.")
    most = [{_MOST.format(k): v for k, v in each.most_profitable.items()} for each in trials]
    decided = [trial.granted | each for trial, each in zip(trials, most, strict=True)]
    whole, ends = splits.intervals_by_end(decided, against=[method, *most[0]])
    judged = partial(_judged, splits, trials, tally, method, cache(partial(_chance, trials)))
    judgement = judged(whole)
    if not splits.refused_risk:
        return judgement
    unseen = Unseen.of(splits, trials, method, list(judgement.changes)[1])
    return replace(
        judgement, refused_risk=splits.refused_risk, ends=list(map(judged, ends)), unseen=unseen
    )


def _judged(
    splits: Splits,
    trials: Sequence[Trial],
    tally: Tally,
    method: str,
    chance: Callable[[str], float],
    tables: Tables,
) -> Judgement:
    tested, rules, reader = _Tested(splits, tally, tables), tally.rules, splits.reader
    limits, as_today = trials[0].settings.limits, trials[0].settings.as_today
    measured = {name: {each.key: tested.level(each, name) for each in limits} for name in rules}
    statuses = {name: {k.key: k.status(measured[name][k.key]) for k in limits} for name in rules}
    kept = {name: _within(limits, statuses[name], name, trials) for name in rules}
    figures = tested.figures().assign(
        uses_group=pd.array([_uses_group(reader, trials[0].rules[name]) for name in rules]),
        within_limits=[kept[name] and chance(name) >= LIKELY for name in rules],
        breaks=_with_status(statuses, "broken"),
        unchecked=_with_status(statuses, None),
        best=[name == method for name in rules],
        near=_with_status(statuses, "near"),
        bad_grant_share=tested.overview["bad_grant_share"],
    )
    if not splits.cases.columns.decision:
        figures = figures.astype({"uses_group": bool})
    doubted = kept[method] and chance(method) < LIKELY
    return Judgement(
        rules[0],
        method,
        figures,
        tested.intervals,
        tables[method][tables[method]["group"] == EVERYONE],
        measured,
        statuses,
        ranks=splits.gini.low > 0,
        today_breaks=any(
            k not in as_today and v == "broken" for k, v in statuses[rules[0]].items()
        ),
        doubt=Doubt(chance(method), _more_rows(splits, trials[0], method)) if doubted else None,
    )


def _uses_group(reader: TableReader, rule: Rule) -> bool | None:
    """No one knows what the recorded decisions went by."""
    return None if isinstance(rule, RecordedRule) else bool(reader.uses_of_groups(rule))


def _chance(trials: Sequence[Trial], method: str) -> float:
    """That the limits on groups' rates all hold on new cases."""
    rates = [trial.rates[method] for trial in trials]
    return float(np.mean([chance_of(each) if each else 1 for each in rates]))


def _more_rows(splits: Splits, trial: Trial, method: str) -> int | None:
    """A fit that aims at a lower chance spends more rows on narrower margins."""
    aims = METHODS[method].weighs
    if not trial.rates[method] or (aims and (trial.settings.limits.confidence or 0) < LIKELY):
        return None
    times = times_the_rows(trial.rates[method], aims=aims)
    return None if times is None else int(float(f"{(times - 1) * len(splits.cases):.2g}"))


class _Tested:
    """What each method came to on the test rows, with intervals."""

    def __init__(self, splits: Splits, tally: Tally, against: Tables) -> None:
        self.baseline, self.titles, self.against = tally.rules[0], splits.cases.titles, against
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


def _profit_share(against: Tables, method: str) -> Interval:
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
