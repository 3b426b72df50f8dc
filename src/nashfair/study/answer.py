"""Which method gives people the most within the limits, at what cost, and how sure that is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nashfair.cases.labels import EVERYONE
from nashfair.measures import sums as measures
from nashfair.measures.overview import overview, too_few
from nashfair.measures.resampling import CHANGE, LEVEL, bootstrap
from nashfair.rules.limits import ERROR_LIMITS, Limits
from nashfair.study.split import Split
from nashfair.study.trials import Trial, decisions, metrics_table
from nashfair.welfare.aversion import refused_utility

#: The columns of the table that are paired changes from the baseline, and their metrics.
_CHANGES = {
    "profit_change": "profit_per_case",
    "institution_welfare_change": "institution_welfare",
    "welfare_change": "subject_welfare",
}
_BETWEEN_GROUPS = ("impact_ratio", *ERROR_LIMITS)
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Answer:
    #: summary.csv: a row a method, the baseline first.
    table: pd.DataFrame
    intervals: pd.DataFrame
    #: For each rate, the groups too small for it to be judged.
    too_few: dict[str, list[str]]
    #: "expected_" if an outcome is missing, so that expected values stand in for realised ones.
    basis: str


def answer(
    splits: Callable[[], Iterable[Split]], trials: Sequence[Trial], resamples: int, seed: int
) -> Answer:
    """`splits` gives the splits anew on each call, so that only one is in memory at a time."""
    first, settings = next(iter(splits())), trials[0].settings
    cases, least, granted = first.cases, settings.small_group, decisions(trials)
    utility = np.log(np.broadcast_to(refused_utility(first.batch.stakes), len(cases)))
    if_refused = pd.Series(utility).groupby(cases.groups.codes).mean().set_axis(cases.groups.names)
    compared = (np.bincount(first.training.applicants.group) >= least).sum() > 1
    del first, utility

    intervals = bootstrap(cases, zip(splits(), granted, strict=True), resamples, seed, least)
    metrics, methods = metrics_table(trials), list(granted[0])
    small, basis = too_few(metrics, least), measures.basis(cases)
    means = overview(metrics[metrics["method"].isin(methods)], least)
    found = intervals.set_index(["metric", "group", "method"]).sort_index()

    def of(metric: str, group: str = EVERYONE) -> Any:
        return found.loc[metric].loc[group].reindex(methods)

    def with_ends(name: str, columns: pd.DataFrame) -> pd.DataFrame:
        return columns.set_axis([name, f"{name}_low", f"{name}_high"], axis="columns")

    judged = [name for name in cases.groups.names if name not in small["selection_rate"]]
    welfare = {name: of(f"{basis}subject_welfare", name) for name in judged or cases.groups.names}
    worst = min(welfare, key=lambda name: if_refused[name] + welfare[name]["estimate"].iloc[0])
    measured = set(intervals["metric"])
    parts = [
        *(
            of(k)["estimate"].rename(k)
            for k in ("selection_rate", "lent_per_case")
            if k in measured
        ),
        *(with_ends(k, of(basis + m)[CHANGE]) for k, m in _CHANGES.items() if m in measured),
        with_ends("worst_off_change", welfare[worst][CHANGE]).assign(worst_off_group=worst),
        with_ends("impact_ratio", of("impact_ratio")[LEVEL]),
        means.set_index("method")[["gap", "lot_share"]].rename(columns={"gap": "error_gap"}),
    ]
    table = pd.concat(parts, axis="columns")
    table["uses_group"] = [trials[0].rules[name].uses_group for name in methods]

    levels = {key: of(key)["estimate"] for key in _BETWEEN_GROUPS}
    changes = pd.concat([each["change"] for each in welfare.values()], axis="columns")
    levels["no_group_worse_off"] = changes.min(axis="columns")
    most = np.mean([trial.most for trial in trials])
    short = most - of(f"{basis}institution_welfare")["estimate"]
    levels["profit_share"] = 1 - short / max(abs(most), _ROUNDING)
    # With one group, nothing can be unequal.
    limits = settings.limits if compared else settings.limits.without(*_BETWEEN_GROUPS)
    slack = _slack(pd.DataFrame(levels), limits)
    table["within_limits"] = (slack >= -_ROUNDING).all(axis="columns")
    for column, marked in (("breaks", slack < -_ROUNDING), ("unchecked", slack.isna())):
        table[column] = [" ".join(marked.columns[row]) for row in marked.to_numpy(bool)]
    table["best"] = table.index == best_of(
        table["welfare_change"], table["welfare_change_low"], table
    )
    return Answer(table.rename_axis("method").reset_index(), intervals, small, basis)


def best_of(change: "pd.Series[float]", low: "pd.Series[float]", table: pd.DataFrame) -> str | None:
    """The method with the most welfare within the limits. Of equals, one that needs no group.

    The baseline, first in the `table`, stays unless it breaks a limit or is clearly beaten.
    """
    within = table[table["within_limits"]].sort_values("uses_group", kind="stable").index
    if change[within].isna().all():
        return None
    best = str(change[within].idxmax())
    return str(table.index[0] if table.index[0] in within and not low[best] > 0 else best)


def _slack(levels: pd.DataFrame, limits: Limits) -> pd.DataFrame:
    """How far each method is inside each limit, or NaN where that can't be measured.

    The best rule keeps to the limits by its fit, as every method does to a capacity. Others must
    be seen to, on the test rows.
    """
    slack = pd.DataFrame(index=levels.index)
    for key in limits.without(*limits.capacities.given).given:
        above = levels[key] - (0 if key == "no_group_worse_off" else getattr(limits, key))
        slack[key] = -above if key in ERROR_LIMITS else above
    slack.loc[slack.index == "nwp_optimal"] = 0
    return slack
