"""All that a study's report says about its splits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nashfair.studies.fit.split import Split
from nashfair.studies.judge.cautions import cautions, one_sided
from nashfair.studies.judge.overview import overview, too_few
from nashfair.studies.judge.parity import levelling
from nashfair.studies.judge.resampling import bootstrap
from nashfair.studies.judge.trials import Trial, metrics_table


@dataclass(frozen=True, eq=False)
class Summary:
    baseline: str
    #: Rows by group and, for each rate, the groups too small for it to be judged.
    sizes: dict[str, int]
    too_few: dict[str, list[str]]
    intervals: pd.DataFrame
    at_equal_rates: pd.DataFrame
    overview: pd.DataFrame
    #: A sentence for each method that nears parity in a way that helps no one.
    levelling: dict[str, str]
    #: Whether any outcome is missing, so that expected values must stand in for realised ones.
    incomplete: bool
    notes: Sequence[str]
    #: How each column was read, in words.
    formats: dict[str, str]
    #: What a reader must know before all else, if anything, and what they must know next.
    foremost: str | None
    cautions: Sequence[str]
    uses_of_groups: Sequence[str]

    @property
    def small(self) -> list[str]:
        return [name for name in self.sizes if any(name in few for few in self.too_few.values())]

    def metric(self, name: str) -> str:
        """The form of a welfare or profit metric that covers every case."""
        return f"expected_{name}" if self.incomplete else name


def summarise(
    splits: Callable[[], Iterable[Split]],
    trials: Sequence[Trial],
    resamples: int,
    seed: int,
) -> Summary:
    """`splits` gives the splits anew on each call, so that only one is in memory at a time."""
    first = next(iter(splits()))
    cases, warned, uses = first.cases, cautions(first, trials), first.reader.uses_of_groups
    baseline, formats, foremost = first.baseline, first.valued.formats, one_sided(first, trials[0])
    del first
    least = trials[0].settings.small_group
    # Changes are paired, so a method counts only if every split could fit it.
    fitted = [name for name in trials[0].rules if all(name in t.rules for t in trials)]
    own, equal = (
        bootstrap(cases, zip(splits(), decisions, strict=True), resamples, seed, least)
        for decisions in (
            [{name: t.granted[name] for name in fitted} for t in trials],
            [{name: t.granted_at_equal_rate[name] for name in fitted} for t in trials],
        )
    )
    metrics = metrics_table(trials)
    small, means = too_few(metrics, least), overview(metrics[metrics["method"].isin(fitted)], least)
    gaps = dict(zip(means["method"], means["gap"], strict=True))
    return Summary(
        baseline=baseline,
        sizes=dict(zip(cases.groups.names, np.bincount(cases.groups.codes).tolist(), strict=True)),
        too_few=small,
        intervals=own,
        at_equal_rates=equal,
        overview=means,
        levelling=dict(levelling(own, gaps, small["selection_rate"])),
        incomplete=not cases.labelled.all(),
        notes=cases.notes,
        formats={name: str(found) for name, found in formats.items()},
        foremost=foremost,
        cautions=warned,
        uses_of_groups=uses,
    )
