"""What if `gain` or `harm` is wrong? The same decisions, valued under other terms."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nashfair.cases.labels import EVERYONE
from nashfair.errors import InputError
from nashfair.measures.resampling import CHANGE, bootstrap
from nashfair.measures.sums import basis
from nashfair.rules.batch import Batch
from nashfair.study.answer import best_of
from nashfair.study.split import Split
from nashfair.study.trials import Trial, decisions
from nashfair.welfare.lending import LoanStakes, loans_of
from nashfair.welfare.stakes import Gains

#: Shares of the loan. The study's own value joins them.
_SWEPT = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)


def values_table(
    splits: Callable[[], Iterable[Split]], trials: Sequence[Trial], resamples: int, seed: int
) -> pd.DataFrame:
    """Each method's change in people's welfare, with one term changed at a time.

    A term that differs between loans is scaled to that mean. A harm that would ruin a borrower is
    left out.
    """
    first = next(iter(splits()))
    cases, loans = first.cases, loans_of(first.batch.stakes)
    if loans is None:
        raise InputError(
            "Only loans have a `gain` and a `harm`. Give the study `utilities.lending`."
        )
    own = {term: float(np.mean(getattr(loans.terms, term))) for term in ("gain", "harm")}

    def varied(stakes: LoanStakes, term: str, value: float) -> LoanStakes:
        scaled = getattr(stakes.terms, term) * (value / own[term]) if own[term] else value
        return replace(stakes, terms=replace(stakes.terms, **{term: scaled}))

    points = {
        f"{term} {value}": (term, value)
        for term in own
        for value in sorted({*_SWEPT, own[term]})
        if (varied(loans, term, value).terms.harm * loans.amount < loans.income).all()
    }
    del first, loans

    def worth(batch: Batch) -> Iterator[tuple[str, Gains]]:
        stakes = loans_of(batch.stakes)
        assert stakes is not None
        return ((name, varied(stakes, *point).subject_gains) for name, point in points.items())

    found = bootstrap(
        cases, zip(splits(), decisions(trials), strict=True), resamples, seed, worth=worth
    )
    found = found[found["group"] == EVERYONE].set_index("metric")
    return pd.concat(
        found.loc[[basis(cases) + name], ["method", *CHANGE]].assign(
            term=term, value=value, own=value == own[term]
        )
        for name, (term, value) in points.items()
    )[["term", "value", "own", "method", *CHANGE]].reset_index(drop=True)


def ranges(values: pd.DataFrame, summary: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """For each term: the values tried, the span that keeps the answer, and what lies beyond.

    An answer is the method to pick, and whether it clearly gives people more than the baseline.
    `worse` has the values at which the study's pick clearly gives them less.
    """
    table = summary.set_index("method")

    def answer(change: "pd.Series[float]", low: "pd.Series[float]") -> tuple[str | None, bool]:
        pick = best_of(change, low, table)
        return pick, bool(pick and low[pick] > 0)

    headline = answer(table["welfare_change"], table["welfare_change_low"])
    for term, rows in values.groupby("term"):
        change, low = (rows.pivot(index="method", columns="value", values=k) for k in CHANGE[:2])
        tried, own = change.columns.tolist(), rows["value"][rows["own"]].iloc[0]
        found = [headline if value == own else answer(change[value], low[value]) for value in tried]
        start = stop = tried.index(own)
        while start > 0 and found[start - 1] == headline:
            start -= 1
        while stop + 1 < len(tried) and found[stop + 1] == headline:
            stop += 1
        beyond = [(tried[k], *found[k]) for k in (start - 1, stop + 1) if 0 <= k < len(tried)]
        yield {
            "term": term,
            "tried": tried,
            "low": tried[start],
            "high": tried[stop],
            "beyond": beyond,
            "worse": rows["value"][
                (rows["method"] == headline[0]) & (rows["change_high"] < 0)
            ].tolist(),
        }
