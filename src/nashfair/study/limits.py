"""How each limit comes out under the study's method, and what it costs the two parties."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nashfair.measures.record import EVERYONE
from nashfair.measures.resampling import CHANGE
from nashfair.report.findings import Loss
from nashfair.rules.confidence import chance_of
from nashfair.rules.limits import Limit, Limits
from nashfair.rules.methods import METHODS
from nashfair.study.summary import Judgement
from nashfair.study.trials import Point, Splits, Trial

_COSTS = (
    "subject_welfare",
    "institution_welfare",
    "profit_per_case",
    "lent_per_case",
    "bad_grants_per_case",
)
#: What the margins for new cases cost people and the institution, and the name of the rule without.
_MARGIN_COSTS = {"margin_cost": "subject_welfare", "institution_margin_cost": "institution_welfare"}
_MARGINS = "on average"


def refitted(
    splits: Splits, trials: Sequence[Trial], method: str, limits: Mapping[str, Limits], against: str
) -> pd.DataFrame:
    """Everyone's changes from the method `against`, under `method` with each of these limits.

    It is indexed by their names and the metric. Limits that conflict on a split have no rows.
    """
    settings = trials[0].settings
    points = {name: Point(method, replace(settings, limits=each)) for name, each in limits.items()}
    pairs = zip(trials, splits.sweep(points), strict=True)
    decided = [{against: trial.granted[against], **granted} for trial, (_, granted) in pairs]
    found = splits.intervals(decided)[against]
    return found[found["group"] == EVERYONE].groupby(["method", "metric"])[CHANGE].first()


def costs(splits: Splits, trials: Sequence[Trial], method: str, batch: int) -> pd.DataFrame:
    """What dropping each limit alone would add, so the costs need not sum to that of all.

    Beside them are the chance that the limits hold on new cases, and what its margins cost. That
    chance is also given for the long run, and for one `batch` of so many cases.
    """
    limits = trials[0].settings.limits
    dropped = {each.key: limits.without(each.key) for each in METHODS[method].priced(limits)}
    sure = _assurances(trials, method)
    margins = {_MARGINS: limits.on_average} if len(sure) else {}
    found = refitted(splits, trials, method, dropped | margins, method)
    table = pd.DataFrame(index=list(dropped))
    for metric in _COSTS:
        if metric in found.loc[method].index:
            columns = [f"{metric}_cost{end}" for end in ("", "_low", "_high")]
            table[columns] = found.xs(metric, level="metric").reindex(table.index)
    for name, metric in _MARGIN_COSTS.items():
        cost = found.reindex([(_MARGINS, metric)]).iloc[0]
        sure[[name, f"{name}_low", f"{name}_high"]] = cost.tolist()
    for name, cases in {"long_run_chance": None, "batch_chance": batch}.items():
        rates = ([replace(k, cases=cases) for k in trial.rates[method]] for trial in trials)
        sure[name] = np.mean([chance_of(each) for each in rates if each]) if len(sure) else np.nan
    return table.join(sure.assign(batch=batch))


def _assurances(trials: Sequence[Trial], method: str) -> pd.DataFrame:
    """Indexed by each limit that the method gives a margin for new cases, over the splits."""
    found = (getattr(trial.rules[method], "assurance", None) for trial in trials)
    rows = [(k, a.chance, aim, a.weakest) for a in found if a for k, aim in a.aims.items()]
    table = pd.DataFrame(rows, columns=["limit", "confidence", "aimed_at", "least_certain"])
    table = table.astype({"confidence": float, "aimed_at": float, "least_certain": "str"})
    by_limit = table.sort_values("confidence", kind="stable").groupby("limit")
    return by_limit.agg({"confidence": "mean", "aimed_at": "mean", "least_certain": "first"})


def limits_table(
    limits: Sequence[Limit], judgement: Judgement, costs: pd.DataFrame
) -> pd.DataFrame:
    """A limit that only shapes the rule has a cost, and no status."""
    measured, statuses = judgement.measured[judgement.method], judgement.statuses[judgement.method]
    columns = ["limit", "value", "on_test_rows", "on_test_rows_low", "on_test_rows_high"]
    rows = [(k.key, k.value, *measured.get(k.key, [np.nan] * 3)) for k in limits]
    status = pd.Series([statuses.get(limit.key) for limit in limits], dtype="str")
    table = pd.DataFrame(rows, columns=columns).join(costs, "limit")
    return table.assign(missed=status == "broken", status=status)


def losses(splits: Splits, trials: Sequence[Trial], judgement: Judgement) -> Iterator[Loss]:
    """Each party that clearly loses against the baseline, and what causes that.

    A baseline that has the same capacities makes those no cause. If the loss goes with the other
    limits, its cause is each of them that removes it alone, or else all of them together.
    """
    losers = [metric for metric, change in judgement.changes.items() if change.high < 0]
    if not losers:
        return
    limits = trials[0].settings.limits
    priced = METHODS[judgement.method].priced(limits)
    shared = () if splits.cases.columns.decision else ("max_risk", *limits.capacities.given)
    keys = [k.key for k in priced if k.key not in shared or k.key in trials[0].settings.as_today]
    tried = {key: limits.without(key) for key in keys} | {"all": limits.without(*keys)}
    found = refitted(splits, trials, judgement.method, tried, judgement.baseline)
    for metric in losers:
        spared = found.xs(metric, level="metric").query("change_high >= 0").index
        causes = [key for key in keys if key in spared] or keys * ("all" in spared)
        yield Loss(metric, [limit for limit in priced if limit.key in causes])
