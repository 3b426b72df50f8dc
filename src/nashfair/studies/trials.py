"""Every method tried on one split."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from nashfair.arrays import Bools
from nashfair.errors import InputError
from nashfair.names import METHODS
from nashfair.policies.pleiss import PleissRule
from nashfair.randomness import Stream
from nashfair.studies import methods
from nashfair.studies.folds import Fold
from nashfair.studies.measures import Ledger, by_group

#: Values of ε closer than this differ by the solver's tolerance alone.
_SAME_MARGIN = 1e-3


@dataclass
class Trial:
    rules: dict[str, methods.Rule] = field(default_factory=dict)
    #: By method, a sentence on why it is not in `rules`, or why it falls short on this split.
    setbacks: dict[str, str] = field(default_factory=dict)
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
            trial.setbacks[name] = f"{METHODS[name]} can't be fitted. {error}"
            continue
        if shortfall := _shortfall(name, rule, fold):
            trial.setbacks[name] = shortfall
        granted = trial.granted[name] = methods.decide(rule, fold.testing, lotteries[0, test])
        trial.granted_at_equal_rate[name] = (
            granted
            if rule is None
            else methods.decide_at_rate(rule, fold.batch, ~test, rate, lotteries)[test]
        )
        trial.metrics.append(by_group(fold, ledger, name, granted))
    return trial


def _shortfall(name: str, rule: methods.Rule, fold: Fold) -> str | None:
    if isinstance(rule, PleissRule):
        return rule.shortfall(fold.cases.groups.names)
    if name == "svm":
        epsilon = fold.training.epsilon
        if (np.abs(epsilon - np.median(epsilon)) < _SAME_MARGIN).mean() > 0.5:
            return "The SVM gives most cases the same margin, so its score cannot tell them apart."
    return None


def setbacks(trials: Sequence[Trial]) -> Iterator[str]:
    """Each method's setback, and on how many splits it has one."""
    for name in dict.fromkeys(name for trial in trials for name in trial.setbacks):
        splits = [number for number, trial in enumerate(trials) if name in trial.setbacks]
        sentence = trials[splits[0]].setbacks[name]
        if len(splits) < len(trials):
            sentence += (
                f" This happens on {len(splits)} of the {len(trials)} splits, first on split "
                f"{splits[0]}."
            )
        yield sentence


def metrics_table(trials: Iterable[Trial]) -> pd.DataFrame:
    return pd.concat([table for trial in trials for table in trial.metrics], ignore_index=True)
