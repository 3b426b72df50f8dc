"""The swap set: the cases that today and the proposed rule decide alike, and differently."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, take_any
from nashfair.measures.record import EVERYONE
from nashfair.measures.resampling import LEVEL
from nashfair.measures.sums import Ledger, Tally, only
from nashfair.privacy import FEWEST_ROWS
from nashfair.report.findings import Tightened
from nashfair.rules.baseline import BaselineRule
from nashfair.rules.batch import Batch
from nashfair.study.trials import Splits, Trial
from nashfair.welfare.lending import loans_of
from nashfair.welfare.stakes import Gains

#: Each set of cases, with whether today approves them and whether the rule does.
_SETS = {"both": (1, 1), "swap-outs": (1, 0), "swap-ins": (0, 1), "neither": (0, 0)}


def swaps_table(splits: Splits, trials: Sequence[Trial], method: str) -> pd.DataFrame:
    """Each set's `share` of the test rows, and the means of its cases if they were approved."""
    sets = [_sets(trial, method) for trial in trials]
    tally = Tally.pooled(
        [
            Ledger(split.sample, each["both"], _traits).tally(each)
            for split, each in zip(splits, sets, strict=True)
        ]
    )
    sums = pd.DataFrame({name: each.sum(axis=0) for name, each in tally.sums.items()}, tally.rules)
    table = pd.DataFrame(_SETS.values(), list(_SETS), ["today", "proposed"])
    table["share"] = sums["granted"] / sums["n"]
    table["known"] = (sums["granted_good"] + sums["granted_bad"]) / sums["cases"]

    [found] = splits.intervals(sets, worth=only("profit_per_case")).values()
    found = found[found["group"] == EVERYONE].groupby(["metric", "method"])[LEVEL].first()
    for name, metric, whole in (
        ("bad_share", "bad_grant_share", 1),
        ("profit_per_case", "profit_per_case", sums["cases"] / sums["counted"]),
    ):
        own = found.reindex([(metric, each) for each in _SETS]).set_axis(table.index)
        table[[name, f"{name}_low", f"{name}_high"]] = own.div(whole, axis="index")
    table = table.join(sums.filter(["risk", "income", "amount"]).div(sums["cases"], axis="index"))
    for name in _SETS:
        rows = _rows(splits, (each[name] for each in sets))
        if splits.cases.people(rows) < FEWEST_ROWS:
            table.loc[name, "known":] = np.nan
            # A total less another set would show it. Of the refused, only outcomes have a total.
            if name != "neither" and rows.any():
                table[table.loc[:, "bad_share":].columns.drop("income", errors="ignore")] = np.nan
            elif (rows & splits.cases.has_outcome).any():
                table.loc[:, "bad_share":"profit_per_case_high"] = np.nan
    return table.reset_index(drop=True)


def exposes(splits: Splits, trials: Sequence[Trial], method: str) -> bool:
    """Whether so few are granted by either rule, or change places, that totals expose them."""
    names = splits.scored[0].baseline, method
    before, after = ([trial.granted[name] for trial in trials] for name in names)
    changed = map(np.not_equal, before, after)
    counts = (splits.cases.people(_rows(splits, each)) for each in (before, after, changed))
    return any(0 < count < FEWEST_ROWS for count in counts)


def tightened(splits: Splits, trials: Sequence[Trial]) -> Tightened | None:
    rules = [trial.rules[splits.scored[0].baseline] for trial in trials]
    if not isinstance(rules[0], BaselineRule):
        return None
    by_budget = any(isinstance(rule, BaselineRule) and rule.bar for rule in rules)
    if not (by_budget or splits.valued.met or rules[0].screen.max_risk is not None):
        return None
    scores = (each.champion or each for each in splits.scored)
    own = [(each.scorer.scale.read(each.score[each.test])[1] >= 0) for each in scores]
    weights = (take_any(splits.cases.weight, each.test) for each in splits.scored)
    shares = [np.average(x, weights=w) for x, w in zip(own, weights, strict=True)]
    return Tightened(float(np.mean(shares)), by_budget)


def _sets(trial: Trial, method: str) -> dict[str, Bools]:
    old, new = next(iter(trial.granted.values())), trial.granted[method]
    return {name: (old == today) & (new == proposed) for name, (today, proposed) in _SETS.items()}


def _traits(batch: Batch) -> Iterator[tuple[str, Gains]]:
    traits = {"cases": np.ones(()), "risk": 1 - batch.probability}
    if loans := loans_of(batch.stakes):
        traits |= {"income": loans.income, "amount": loans.amount}
    return ((name, Gains(values, values)) for name, values in traits.items())


def _rows(splits: Splits, chosen: Iterable[Bools]) -> Bools:
    """The cases that are chosen among the test rows of any split."""
    rows = np.zeros(len(splits.cases), dtype=bool)
    for scored, each in zip(splits.scored, chosen, strict=True):
        rows[scored.test] |= each
    return rows
