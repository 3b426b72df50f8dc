"""Fitting methods on each split's training rows, and deciding its test rows."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools
from nashfair.cases.cases import Valued
from nashfair.cases.reader import TableReader
from nashfair.cases.record import Cases
from nashfair.errors import InputError
from nashfair.intervals import Interval
from nashfair.measures import sums
from nashfair.measures.ranking import gini
from nashfair.measures.record import CUTOFF
from nashfair.measures.refused import RefusedRisk
from nashfair.measures.resampling import Resamples, bootstrap, spanned
from nashfair.measures.sums import Ledger, Tally, Worth
from nashfair.messages import Message, caution
from nashfair.rules.confidence import LIKELY, Rates, rates_of
from nashfair.rules.limits import ConflictError, ImpactRatio, MaxRisk
from nashfair.rules.methods import YARDSTICKS, method
from nashfair.rules.rule import Rule
from nashfair.rules.screen import Screen
from nashfair.rules.settings import Objective, Settings
from nashfair.study.drawing import Scored
from nashfair.study.splits import Split

#: Decisions on one split's test rows, by the name of the rule.
Decisions = dict[str, Bools]
#: Tables of intervals, by the rule that their changes are from.
Tables = dict[str, pd.DataFrame]

#: Values of ε closer than this tell no cases apart.
_SAME_MARGIN = 1e-3


@dataclass(frozen=True, eq=False)
class Trial:
    """Every method on one split, the baseline first."""

    number: int
    settings: Settings
    rules: dict[str, Rule]
    #: By method, a sentence on why it is not in `rules`, or why it falls short on this split.
    shortfalls: dict[str, str]
    #: As each method decides, and at the baseline's grant rate.
    granted: Decisions
    granted_at_equal_rate: Decisions
    tally: Tally
    #: For `profit_share`: the decisions of the institution's best rule within the other limits,
    #: by the method that finds it.
    most_profitable: Decisions
    #: How many people of small groups its figures of outcomes and money leave out.
    left_out: int
    #: By method, the groups' rates on the training rows, for the chance that the limits hold.
    rates: dict[str, Sequence[Rates]]


def try_methods(split: Split, names: Sequence[str], settings: Settings, seed: int) -> Trial:
    training, testing, lot = split.training, split.testing, split.lots(seed)
    _require_possible(split, settings := split.settled(settings))
    rules, shortfalls, rates = {}, {}, {}
    for name in dict.fromkeys((split.baseline, split.named(CUTOFF), *names)):
        label = method(name).look.label
        try:
            rules[name] = split.rule(name, settings)
        except ConflictError:
            raise
        except InputError as error:
            shortfalls[name] = f"{label} can't be fitted. {error}"

    granted, level = {}, {}
    sure = replace(settings, limits=replace(settings.limits, confidence=LIKELY))
    grants = float(rules[split.baseline].chance(training.applicants) @ training.weights)
    for name, rule in rules.items():
        if shortfall := rule.shortfall(training.groups):
            shortfalls[name] = shortfall
        granted[name] = level[name] = rule.decide(testing, lot)
        chance, assurance = rule.chance(training.applicants), getattr(rule, "assurance", None)
        rates[name] = assurance.rates if assurance else rates_of(training, sure, chance)
        if abs(chance @ training.weights - grants) >= 0.5:
            use = training.weights * rule.passes(training.applicants)
            level[name] = rule.moved(training, use, grants).decide(testing, lot)
    by_lot = (rule.chance(testing) % 1 > 0 for rule in rules.values())
    tally = Ledger(split.sample, granted[split.baseline]).tally(granted, by_lot)

    most = {}
    if settings.limits.profit_share is not None:
        objective, others = Objective(institution_weight=1), settings.limits.without("profit_share")
        for name in dict.fromkeys(YARDSTICKS[each] for each in rules):
            with suppress(InputError):  # then no method can be checked against that limit
                best = split.rule(name, replace(settings, objective=objective, limits=others))
                most[name] = best.decide(testing, lot)
    if split.baseline == "svm":
        epsilon = testing.epsilon
        if (np.abs(epsilon - np.median(epsilon)) < _SAME_MARGIN).mean() > 0.5:
            shortfalls["svm"] = (
                "The SVM gives most cases the same margin, so its score cannot tell them apart."
            )
    few = split.sample.hidden.people
    return Trial(split.number, settings, rules, shortfalls, granted, level, tally, most, few, rates)


def _require_possible(split: Split, settings: Settings) -> None:
    training, batch, limits = split.training, split.training.applicants, settings.limits
    for limit in limits:
        if limit.on_errors and training.selective:
            raise InputError(
                f"The limit {limit} can't be measured on {split.cases.source.path}: it needs the "
                "outcomes of refused cases, and next to none is known. Remove it, or limit "
                "`impact_ratio` instead."
                + " If the rows with no outcome were not refused, leave them out with `where`."
                * (not split.record.decisions)
            )
    passing = {f"`require.{k}`": each[~split.test] == 1 for k, each in split.valued.met.items()}
    if limits.max_risk is not None:
        passing[str(MaxRisk(limits.max_risk))] = Screen(limits.max_risk).is_safe(
            1 - batch.probability
        )
    for attribute, groups in (
        training.bound(settings.small_group) if passing and limits.impact_ratio else ()
    ):
        left = {k: attribute.totals(training.by_cell(1.0 * rows)) for k, rows in passing.items()}
        together = attribute.totals(training.by_cell(1.0 * np.all([*passing.values()], axis=0)))
        for group in groups[together[groups] == 0] if len(groups) > 1 else ():
            causes = [name for name in left if not left[name][group]][:1] or list(left)
            raise ConflictError(
                f"No rule can meet {ImpactRatio(limits.impact_ratio or 0)}, since no case of "
                f"{attribute.groups[group]!r} passes {' and '.join(causes)}. Loosen or drop one."
            )


def shortfalls(trials: Sequence[Trial]) -> Iterator[Message]:
    """Where each method falls short, and on how many splits."""
    for name in dict.fromkeys(name for trial in trials for name in trial.shortfalls):
        splits = [number for number, trial in enumerate(trials) if name in trial.shortfalls]
        sentence = trials[splits[0]].shortfalls[name]
        if len(splits) < len(trials):
            sentence += (
                f" This happens on {len(splits)} of the {len(trials)} splits, first on split "
                f"{splits[0]}."
            )
        yield caution(sentence)


def metrics_table(trials: Iterable[Trial]) -> pd.DataFrame:
    tables = {trial.number: trial.tally.table(trial.settings.small_group) for trial in trials}
    return pd.concat(tables, names=["split"]).reset_index(level=0).reset_index(drop=True)


def weights_table(trials: Iterable[Trial]) -> pd.DataFrame:
    """The weight that a rule gives each input over the splits, the least first."""
    weights = (rule.input_weights() for trial in trials for rule in trial.rules.values())
    fits = pd.DataFrame(filter(None, weights))
    columns = {"weight": fits.mean(), "least": fits.min(), "most": fits.max()}
    table = pd.DataFrame(columns).fillna(0).assign(read=fits.notna().all())
    return table.sort_values("weight", kind="stable").reset_index(names="input")


class Point(NamedTuple):
    """A method under other settings than the study's own."""

    method: str
    settings: Settings


@dataclass(frozen=True, eq=False)
class Splits:
    """All the splits of a study. Each is made as it is needed, so that one is in memory."""

    cases: Cases
    valued: Valued
    scored: Sequence[Scored]
    seed: int
    resample_count: int
    small_group: float

    def __iter__(self) -> Iterator[Split]:
        return (Split(self.cases, each, self.valued) for each in self.scored)

    @property
    def first(self) -> Split:
        return next(iter(self))

    @cached_property
    def reader(self) -> TableReader:
        return self.first.reader

    @cached_property
    def resamples(self) -> Resamples:
        tests = np.array([each.test for each in self.scored]).sum(axis=0, dtype=np.int32)
        return Resamples(self.cases, tests, self.resample_count, self.seed)

    @cached_property
    def gini(self) -> Interval:
        """Of the score, on the test rows."""
        return gini(split.sample for split in self)

    def sweep(self, points: Mapping[str, Point]) -> Iterator[tuple[Split, Decisions]]:
        """Each split with the decisions of each point, but for those whose limits conflict."""
        for split in self:
            granted, lot = {}, split.lots(self.seed)
            for name, point in points.items():
                with suppress(ConflictError):
                    granted[name] = split.rule(*point).decide(split.testing, lot)
            yield split, granted

    @cached_property
    def refused_risk(self) -> RefusedRisk | None:
        """None if no case is refused today and has no outcome."""
        return self.valued.refused_risk if self.first.unseen.any() else None

    def intervals(
        self, decided: Sequence[Decisions], against: Collection[str] = (), worth: Worth = sums.worth
    ) -> Tables:
        """See `bootstrap`. They cover the whole range of `refused_risk`."""
        return self.intervals_by_end(decided, against, worth)[0]

    def intervals_by_end(
        self, decided: Sequence[Decisions], against: Collection[str] = (), worth: Worth = sums.worth
    ) -> tuple[Tables, list[Tables]]:
        """With those at each end of the range, if there is one.

        Changes are paired, so a rule counts only if every split has it.
        """
        rules = [name for name in decided[0] if all(name in each for each in decided)]
        references, risk = [name for name in against if name in rules[1:]], self.valued.refused_risk

        def at(times: float, resamples: Resamples) -> Tables:
            paired = (
                (split.sample_at(times), {name: each[name] for name in rules})
                for split, each in zip(self, decided, strict=True)
            )
            return bootstrap(resamples, paired, self.small_group, references, worth)

        if not (self.refused_risk and risk.ends):
            return at(risk.middle, self.resamples), []
        ends = [at(times, self.resamples) for times in risk.ends]
        middle = at(risk.middle, Resamples(self.cases, self.resamples.tests, 1, self.seed))
        return {k: spanned(table, [end[k] for end in ends]) for k, table in middle.items()}, ends
