"""What each limit costs the institution and the subjects, and what it comes to on test rows."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from nashfair.cases.labels import EVERYONE
from nashfair.measures.resampling import CHANGE, LEVEL, bootstrap
from nashfair.measures.sums import basis
from nashfair.rules.limits import ALL_LIMITS, MOST_PROFIT
from nashfair.rules.settings import Settings
from nashfair.study.split import Split
from nashfair.study.sweeping import Point, sweep

_MEASURED_BY = {"grant_rate": "selection_rate", "amount_per_case": "lent_per_case"}
#: The limits that are floors, at this multiple of their value. The others are ceilings.
_AT_LEAST = {"impact_ratio": 1, "profit_share": 1, "no_group_worse_off": 0}
_COSTS = ("subject_welfare", "institution_welfare", "profit_per_case", "lent_per_case")


def limits_table(
    splits: Callable[[], Iterable[Split]],
    points: Mapping[str, Point],
    settings: Settings,
    resamples: int,
    seed: int,
) -> pd.DataFrame:
    """`points` has ALL_LIMITS first, and under each limit's key the best rule without that limit.

    A limit's cost is what dropping it alone would add, so the costs need not sum to that of all.
    """
    cases = next(iter(splits())).cases
    points = {**points, "baseline": Point("baseline", settings)}
    decided = [granted for _, granted in sweep(splits(), points, seed)]
    fitted = [name for name in points if all(name in granted for granted in decided)]
    if ALL_LIMITS not in fitted:  # for the error that says why
        for split in splits():
            split.rule(*points[ALL_LIMITS])
    paired = zip(splits(), ({name: each[name] for name in fitted} for each in decided), strict=True)
    found = bootstrap(cases, paired, resamples, seed, settings.small_group)

    def cell(method: str, metric: str, columns: list[str]) -> pd.DataFrame:
        if metric in _COSTS and metric != "lent_per_case":
            metric = basis(cases) + metric
        rows = found[(found["method"] == method) & (found["metric"] == metric)]
        return rows.set_index("group")[columns]

    def everyones(method: str, metric: str, columns: list[str]) -> list[float]:
        return cell(method, metric, columns).reindex([EVERYONE]).iloc[0].tolist()

    def came_to(key: str) -> list[float]:
        if key == "no_group_worse_off":  # the change of the group that does worst
            behind = cell("baseline", "subject_welfare", CHANGE).drop(EVERYONE)
            judged = np.bincount(cases.groups.codes) >= settings.small_group
            return (
                -behind[judged | ~judged.any()].sort_values("change").iloc[-1, [0, 2, 1]]
            ).tolist()
        if key == "profit_share":
            most = abs(everyones(MOST_PROFIT, "institution_welfare", LEVEL)[0]) or np.nan
            short, low, high = everyones(MOST_PROFIT, "institution_welfare", CHANGE)
            return [1 - each / most for each in (short, high, low)]
        return everyones(ALL_LIMITS, _MEASURED_BY.get(key, key), LEVEL)

    rows = []
    for key in settings.limits.given:
        measures = {"on_test_rows": came_to(key)} | {
            f"{metric}_cost": everyones(key, metric, CHANGE)
            for metric in _COSTS
            if (found["metric"] == metric).any()
        }
        row = {"limit": key, "value": getattr(settings.limits, key)}
        for name, values in measures.items():
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
        _, low, high = measures["on_test_rows"]
        least = _AT_LEAST.get(key)
        missed = low > row["value"] if least is None else high < least * row["value"]
        rows.append(row | {"missed": missed})
    return pd.DataFrame(rows)
