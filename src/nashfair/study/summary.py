"""All that a study's report says about its splits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nashfair.cases.labels import EVERYONE
from nashfair.measures.parity import levelling
from nashfair.measures.resampling import bootstrap
from nashfair.messages import texts
from nashfair.report.words import Words
from nashfair.study.answer import Answer, answer
from nashfair.study.cautions import cautions, remarks
from nashfair.study.split import Split
from nashfair.study.trials import Trial, decisions


@dataclass(frozen=True, eq=False)
class Summary(Answer):
    baseline: str
    labels: Words
    #: Rows by group.
    sizes: dict[str, int]
    at_equal_rates: pd.DataFrame
    #: Everyone's metrics under the best method's rivals, as changes from the best method.
    rivals: pd.DataFrame
    #: A sentence for each method that nears parity in a way that helps no one.
    levelling: dict[str, str]
    #: p_c on the first split, and whether outcomes are known only for grants.
    boundary: float
    selective: bool
    #: What was counted in reading the table, and how each column was read.
    notes: Sequence[str]
    formats: dict[str, str]
    #: What can change the answer, and what else a reader should know.
    cautions: Sequence[str]
    remarks: Sequence[str]
    uses_of_groups: Sequence[str]

    def metric(self, name: str) -> str:
        """The form of a welfare or profit metric that covers every case."""
        return self.basis + name


def summarise(
    splits: Callable[[], Iterable[Split]],
    trials: Sequence[Trial],
    resamples: int,
    seed: int,
    labels: Words | None = None,
) -> Summary:
    found, least = answer(splits, trials, resamples, seed), trials[0].settings.small_group
    table, first = found.table.set_index("method"), next(iter(splits()))
    cases = first.cases

    def resampled(granted: Sequence[dict[str, np.ndarray]]) -> pd.DataFrame:
        return bootstrap(cases, zip(splits(), granted, strict=True), resamples, seed, least)

    # The strongest rival for people, and the one from which the institution's price is measured.
    best, others = table.index[table["best"]].tolist(), table[~table["best"]].iloc[1:]
    strongest = others["welfare_change"].nlargest(1).index
    compared = [*best, *strongest.union(others.index.intersection(["most_profit"]))]
    rivals = found.intervals.head(0)
    if table["best"].iloc[1:].any() and len(compared) > 1:
        rivals = resampled([{name: trial.granted[name] for name in compared} for trial in trials])
    gaps = table["error_gap"].to_dict()
    return Summary(
        **vars(found),
        baseline=first.baseline,
        labels=labels or Words(),
        sizes=dict(zip(cases.groups.names, np.bincount(cases.groups.codes).tolist(), strict=True)),
        at_equal_rates=resampled(decisions(trials, at_equal_rate=True)),
        rivals=rivals[(rivals["group"] == EVERYONE) & ~rivals["method"].isin(best)],
        levelling=dict(levelling(found.intervals, gaps, found.too_few["selection_rate"])),  # type: ignore[arg-type]
        boundary=first.scorer.scale.boundary,
        selective=first.selective,
        notes=texts(cases.messages, "note"),
        formats={name: str(form) for name, form in first.valued.formats.items()},
        cautions=cautions(first, trials[0]),
        remarks=remarks(first, trials),
        uses_of_groups=first.reader.uses_of_groups,
    )
