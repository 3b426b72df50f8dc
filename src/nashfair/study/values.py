"""What if `gain` or `harm` is wrong? The same decisions, valued under other terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import starmap

import numpy as np
import pandas as pd

from nashfair.intervals import Interval
from nashfair.measures.record import EVERYONE
from nashfair.measures.resampling import CHANGE
from nashfair.report.findings import Span
from nashfair.rules.batch import Batch
from nashfair.study.summary import Judgement
from nashfair.study.trials import Splits, Tables, Trial
from nashfair.welfare.lending import LoanStakes, loans_of
from nashfair.welfare.stakes import Gains

#: Shares of the loan. The study's own value joins them.
_SWEPT = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)


def values_tables(splits: Splits, trials: Sequence[Trial]) -> list[pd.DataFrame]:
    """Each method's change in people's welfare, with one term changed at a time.

    The first table is for the whole range of `refused_risk`, and any others are for its ends.

    A term that differs between loans is scaled to that mean. A harm that would ruin a borrower is
    left out.
    """
    loans = loans_of(splits.valued.stakes)
    assert loans is not None
    own = {
        term: float(np.average(each, weights=splits.cases.weight) if np.ndim(each) else each)
        for term, each in {"gain": loans.terms.gain, "harm": loans.terms.harm}.items()
    }

    def varied(stakes: LoanStakes, term: str, value: float) -> LoanStakes:
        scaled = getattr(stakes.terms, term) * (value / own[term]) if own[term] else value
        return replace(stakes, terms=replace(stakes.terms, **{term: scaled}))

    points = {
        f"{term} {value}": (term, value)
        for term in own
        for value in sorted({*_SWEPT, own[term]})
        if (varied(loans, term, value).terms.harm * loans.amount < loans.income).all()
    }

    def worth(batch: Batch) -> Iterator[tuple[str, Gains]]:
        stakes = loans_of(batch.stakes)
        assert stakes is not None
        return ((name, varied(stakes, *point).subject_gains) for name, point in points.items())

    def table(tables: Tables) -> pd.DataFrame:
        [found] = tables.values()
        found = found[found["group"] == EVERYONE].drop_duplicates(["method", "metric"])
        return pd.concat(
            found[found["metric"] == name].assign(term=term, value=value, own=value == own[term])
            for name, (term, value) in points.items()
        )[["term", "value", "own", "method", *CHANGE]].reset_index(drop=True)

    whole, ends = splits.intervals_by_end([trial.granted for trial in trials], worth=worth)
    return list(map(table, (whole, *ends)))


def spans(tables: Sequence[pd.DataFrame], judgement: Judgement) -> Iterator[Span]:
    """For each term, the values around the study's own under which the verdict stays as it is."""
    values, *ends = tables
    for term, rows in values[values["method"] == judgement.method].groupby("term"):
        people = [end.loc[rows.index, CHANGE].to_numpy() for end in ends or [values]]
        verdicts = [judgement.verdict_if(starmap(Interval, each)) for each in np.stack(people, 1)]
        tried = rows["value"].tolist()
        start = stop = own = int(rows["own"].argmax())
        while start > 0 and verdicts[start - 1] == verdicts[own]:
            start -= 1
        while stop + 1 < len(tried) and verdicts[stop + 1] == verdicts[own]:
            stop += 1
        beyond = {tried[k]: verdicts[k] for k in (start - 1, stop + 1) if 0 <= k < len(tried)}
        better = rows["value"][rows["change_low"] > 0].tolist()
        worse = rows["value"][rows["change_high"] < 0].tolist()
        yield Span(str(term), tried, tried[start], tried[stop], beyond, better, worse)
