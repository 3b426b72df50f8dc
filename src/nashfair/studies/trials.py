"""Every method tried on one split."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from nashfair.arrays import Bools
from nashfair.errors import InputError
from nashfair.randomness import Stream
from nashfair.studies import methods
from nashfair.studies.folds import Fold
from nashfair.studies.measures import Ledger, by_group


@dataclass
class Trial:
    rules: dict[str, methods.Rule] = field(default_factory=dict)
    #: Why each method that is not in `rules` could not be fitted.
    unfitted: dict[str, str] = field(default_factory=dict)
    #: The decisions on the test rows: as the method makes them, and at the baseline's grant rate.
    granted: dict[str, Bools] = field(default_factory=dict)
    granted_at_equal_rate: dict[str, Bools] = field(default_factory=dict)
    metrics: list[pd.DataFrame] = field(default_factory=list)


def try_methods(fold: Fold, names: Sequence[str], fitting: methods.Fitting, seed: int) -> Trial:
    trial, ledger, test = Trial(), Ledger(fold), fold.split.test
    lotteries = Stream.METHODS.generator(seed, fold.split.number).random((2, len(test)))
    rate = float((fold.batch.epsilon[~test] >= 0).mean())
    for name in (fold.cases.baseline, *names):
        try:
            rule = trial.rules[name] = methods.fit_method(name, fold, fitting)
        except InputError as error:
            trial.unfitted[name] = str(error)
            continue
        granted = trial.granted[name] = methods.decide(rule, fold.testing, lotteries[0, test])
        trial.granted_at_equal_rate[name] = (
            granted
            if rule is None
            else methods.decide_at_rate(rule, fold.batch, ~test, rate, lotteries)[test]
        )
        trial.metrics.append(by_group(fold, ledger, name, granted))
    return trial


def metrics_table(trials: Iterable[Trial]) -> pd.DataFrame:
    return pd.concat([table for trial in trials for table in trial.metrics], ignore_index=True)
