"""Every method tried on one split."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, divide
from nashfair.errors import InputError
from nashfair.measures.sums import Ledger, basis
from nashfair.rules.limits import ConflictError
from nashfair.rules.methods import method
from nashfair.rules.rule import Rule
from nashfair.rules.settings import Objective, Settings
from nashfair.study.split import Split

#: Values of ε closer than this tell no cases apart.
_SAME_MARGIN = 1e-3


@dataclass
class Trial:
    settings: Settings
    rules: dict[str, Rule] = field(default_factory=dict)
    #: By method, a sentence on why it is not in `rules`, or why it falls short on this split.
    setbacks: dict[str, str] = field(default_factory=dict)
    #: The decisions on the test rows: as the method makes them, and at the baseline's grant rate.
    granted: dict[str, Bools] = field(default_factory=dict)
    granted_at_equal_rate: dict[str, Bools] = field(default_factory=dict)
    metrics: list[pd.DataFrame] = field(default_factory=list)
    #: For `profit_share`: the institution's welfare under its best rule within the other limits.
    most: float = np.nan


def try_methods(split: Split, names: Sequence[str], settings: Settings, seed: int) -> Trial:
    trial, training, testing = Trial(settings), split.training, split.testing
    baseline, lot = split.baseline, split.lots(seed)
    for name in (baseline, *names):
        label = method(name).look.label
        try:
            trial.rules[name] = split.rule(name, settings)
        except ConflictError:
            raise
        except InputError as error:
            trial.setbacks[name] = f"{label} can't be fitted. {error}"

    ledger = Ledger(split, trial.rules[baseline].decide(testing, lot))
    each, grants = training.weights, trial.rules[baseline].chance(training.applicants).sum()
    for name, rule in trial.rules.items():
        if shortfall := rule.shortfall(training.groups):
            trial.setbacks[name] = shortfall
        granted = trial.granted[name] = rule.decide(testing, lot)
        equal = abs(rule.chance(training.applicants).sum() - grants) < 0.5
        level = granted if equal else rule.moved(training, each, grants).decide(testing, lot)
        trial.granted_at_equal_rate[name] = level
        table = ledger.by_group(name, granted, settings.small_group)
        drawn = np.bincount(testing.group, rule.chance(testing) % 1 > 0, len(training.groups))
        trial.metrics.append(table.assign(lot_share=divide(np.r_[drawn.sum(), drawn], table["n"])))
    if settings.limits.profit_share is not None:
        objective, others = Objective(institution_weight=1), settings.limits.without("profit_share")
        with suppress(InputError):  # then no method can be checked against that limit
            best = split.rule("nwp_optimal", replace(settings, objective=objective, limits=others))
            table = ledger.by_group("", best.decide(testing, lot), settings.small_group)
            trial.most = table[f"{basis(split.cases)}institution_welfare"].iloc[0]
    if baseline == "svm":
        epsilon = split.testing.epsilon
        if (np.abs(epsilon - np.median(epsilon)) < _SAME_MARGIN).mean() > 0.5:
            trial.setbacks[baseline] = (
                "The SVM gives most cases the same margin, so its score cannot tell them apart."
            )
    return trial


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


def decisions(trials: Sequence[Trial], *, at_equal_rate: bool = False) -> list[dict[str, Bools]]:
    """By split and method. Changes are paired, so a method counts only if every split fitted it."""
    fitted = [name for name in trials[0].rules if all(name in trial.rules for trial in trials)]
    each = (trial.granted_at_equal_rate if at_equal_rate else trial.granted for trial in trials)
    return [{name: granted[name] for name in fitted} for granted in each]
