"""How far a log's columns have drifted, and what that does to the rule's approvals."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nashfair.arrays import Floats, Ints
from nashfair.cases.requirements import eligible
from nashfair.deploy.drift import MAJOR_SHIFT, SCORE, Binnable, Bins, binnable
from nashfair.deploy.log import Log
from nashfair.deploy.storing import StoredRule
from nashfair.intervals import cases_worth
from nashfair.measures.record import Record
from nashfair.rules.batch import Batch
from nashfair.scores.features import Encoding
from nashfair.tables.table import Table

#: The most often that steady inputs are said to drift, in any column and period of a log.
_FALSE_ALARMS = 0.05


class Watch:
    def __init__(self, rule: StoredRule, log: Log) -> None:
        self._rule, self._log, seen, batch = rule, log, rule.training_rows, log.cases.batch
        assert batch is not None
        score = Binnable(
            rule.reader.columns.score or "", rule.scorer.scale.oriented(batch.oriented)
        )
        inputs = binnable(log.cases.inputs, rule.scorer.encoding) if seen.inputs else ()
        columns, stored = [(SCORE, seen.score_bins, score)], seen.inputs | seen.others
        for column in (*inputs, *binnable(log.others, Encoding({}, seen.labels))):
            if bins := stored.get(column.name):
                columns.append((column.name + " (input)" * (column.name == SCORE), bins, column))
        self._batch = batch.take(log.sampled)
        #: By name: its bins, each case's bin, and the values of the sampled cases.
        self._columns = {
            name: (bins, bins.places(each.values), each._replace(values=each.values[log.sampled]))
            for name, bins, each in columns
        }

    def rows(self, record: Record) -> Iterator[dict[str, Any]]:
        """Of the log, or of one period."""
        size, rows = cases_worth(record.weight, record.person, len(record)), record.places
        alarms = _FALSE_ALARMS / len(self._columns) / (len(self._log.periods) + 1)
        for name, (bins, places, _) in self._columns.items():
            own = places if rows is None else places[rows]
            counts = np.bincount(own, record.weight, len(bins.shares))
            shift = bins.shift(
                counts * (size / counts.sum()), self._rule.training_rows.rows, alarms
            )
            row = {"check": "drift", "attribute": name, "limit": MAJOR_SHIFT, "n": len(record)}
            yield row | shift._asdict()

    @np.errstate(all="ignore")  # a case whose stakes become undefined is not approved
    def effect(self, name: str, record: Record) -> float:
        """The rule's approval rate, less what it is if this column alone is spread as it was."""
        (bins, _, column), log = self._columns[name], self._log
        some = np.arange(len(log.sampled))
        some = some if record.places is None else some[np.isin(log.sampled, record.places)]
        if not (column.name and len(some)):  # a model's score follows from its inputs
            return np.nan
        weight = log.cases.weights[log.sampled[some]]
        batch, table = self._batch.take(some), log.sample.take(some)
        changed = self._with(batch, _restored(table, bins, column, some, weight))
        change = self._rule.rule.chance(batch) - np.nan_to_num(self._rule.rule.chance(changed))
        return float(np.average(change, weights=weight))

    def _with(self, batch: Batch, table: Table) -> Batch:
        """For made-up values, of which none is an error."""
        reader, scorer = self._rule.reader, self._rule.scorer
        inputs, (stakes, standing) = reader.inputs(table), reader.utilities.supposed(table)
        return replace(
            batch,
            **scorer(inputs)._asdict(),
            points=scorer.points(inputs) if reader.blind else None,
            stakes=stakes,
            standing=standing,
            eligible=eligible(reader.requirements.evaluate(table)),
        )


def _restored(table: Table, bins: Bins, column: Binnable, rows: Ints, weight: Floats) -> Table:
    own = column._replace(values=column.values[rows])
    values = bins.restored(own, weight)
    if not column.labels:
        return table.replaced(column.name, values)
    labels = np.array([*column.labels, ""])[np.nan_to_num(values, nan=-1).astype(int)]
    return table.replaced(column.name, pd.Series(labels))
