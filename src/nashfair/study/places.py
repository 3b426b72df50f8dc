"""Who changes places between two rules."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, take_any
from nashfair.measures.sums import Ledger, Tally
from nashfair.privacy import FEWEST_ROWS
from nashfair.rules.batch import Batch
from nashfair.study.trials import Splits, Trial
from nashfair.welfare.lending import loans_of
from nashfair.welfare.stakes import Gains


def places_table(splits: Splits, trials: Sequence[Trial], method: str) -> pd.DataFrame:
    """The newly granted and the newly refused: their `share` of the test rows, and their means.

    `risk` is by the score, and `bad_share` is of the known outcomes. A mean of few people is blank.
    """
    moved, tallies = _moved(trials, method), []
    for split, each in zip(splits, moved, strict=True):
        tallies.append(Ledger(split.sample, each["newly_granted"], _traits).tally(each))
    tally = Tally.pooled(tallies)
    sums = pd.DataFrame({name: each.sum(axis=0) for name, each in tally.sums.items()}, tally.rules)
    table = sums.filter(["risk", "income", "amount"]).div(sums["granted"], axis="index")
    table["bad_share"] = sums["granted_bad"] / (sums["granted_good"] + sums["granted_bad"])
    for side in tally.rules:
        rows = _rows(splits, (each[side] for each in moved))
        if splits.cases.people(rows) < FEWEST_ROWS:
            table.loc[side] = np.nan
        elif splits.cases.people(rows & splits.cases.has_outcome) < FEWEST_ROWS:
            table.loc[side, "bad_share"] = np.nan
    return table.assign(share=sums["granted"] / sums["n"])


def exposes(splits: Splits, trials: Sequence[Trial], method: str) -> bool:
    """Whether so few are granted by either rule, or change places, that totals expose them."""
    names = splits.scored[0].baseline, method
    before, after = ([trial.granted[name] for trial in trials] for name in names)
    changed = map(np.not_equal, before, after)
    counts = (splits.cases.people(_rows(splits, each)) for each in (before, after, changed))
    return any(0 < count < FEWEST_ROWS for count in counts)


def tightened(splits: Splits, trials: Sequence[Trial]) -> float | None:
    """If the budget moved the baseline's cut-off, the share that it grants at its own."""
    own = [(each.scorer.scale.read(each.score[each.test])[1] >= 0) for each in splits.scored]
    within = (
        trial.granted[each.baseline] for trial, each in zip(trials, splits.scored, strict=True)
    )
    if all(map(np.array_equal, own, within)):
        return None
    weights = (take_any(splits.cases.weight, each.test) for each in splits.scored)
    return float(np.mean([np.average(x, weights=w) for x, w in zip(own, weights, strict=True)]))


def _moved(trials: Sequence[Trial], method: str) -> list[dict[str, Bools]]:
    pairs = ((next(iter(trial.granted.values())), trial.granted[method]) for trial in trials)
    return [{"newly_granted": new & ~old, "newly_refused": old & ~new} for old, new in pairs]


def _traits(batch: Batch) -> Iterator[tuple[str, Gains]]:
    traits = {"risk": 1 - batch.probability}
    if loans := loans_of(batch.stakes):
        traits |= {"income": loans.income, "amount": loans.amount}
    return ((name, Gains(values, values)) for name, values in traits.items())


def _rows(splits: Splits, chosen: Iterable[Bools]) -> Bools:
    """The cases that are chosen among the test rows of any split."""
    rows = np.zeros(len(splits.cases), dtype=bool)
    for scored, each in zip(splits.scored, chosen, strict=True):
        rows[scored.test] |= each
    return rows
