"""Features as a model sees them: numbers standardised, and a column for each category."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nashfair.arrays import Floats, Ints


@dataclass(frozen=True)
class Number:
    """The median stands in for a missing value."""

    median: float
    mean: float
    spread: float

    @classmethod
    def fit(cls, values: Floats) -> "Number":
        known = values[~np.isnan(values)]
        median = float(np.median(known)) if known.size else 0.0
        filled = np.nan_to_num(values, nan=median)
        return cls(median, float(filled.mean()), float(filled.std()) if np.ptp(filled) else 1.0)

    def standardised(self, values: Floats) -> Floats:
        return (np.nan_to_num(values, nan=self.median) - self.mean) / self.spread


@dataclass(frozen=True)
class Encoding:
    numbers: dict[str, Number]
    categories: dict[str, list[str]]

    @classmethod
    def fit(cls, features: pd.DataFrame) -> "Encoding":
        numeric = features.select_dtypes("number").columns
        return cls(
            {name: Number.fit(features[name].to_numpy(float)) for name in numeric},
            {name: sorted(features[name].unique()) for name in features.columns.drop(numeric)},
        )

    def entries(self, features: pd.DataFrame) -> list[tuple[Ints, Floats]]:
        """For each feature, every row's column and value. An unseen category has the value 0."""
        found, start = [], 0
        for name, number in self.numbers.items():
            values = number.standardised(features[name].to_numpy(float))
            found.append((np.full(len(features), start), values))
            start += 1
        for name, known in self.categories.items():
            codes, labels = pd.factorize(features[name])
            place = pd.Index(known).get_indexer(pd.Index(list(labels)))[codes]
            found.append((start + np.maximum(place, 0), 1.0 * (place >= 0)))
            start += len(known)
        return found

    def matrix(self, features: pd.DataFrame) -> Any:
        from scipy.sparse import csr_matrix

        columns, values = map(np.column_stack, zip(*self.entries(features), strict=True))
        starts = np.arange(0, values.size + 1, values.shape[1])
        width = len(self.numbers) + sum(map(len, self.categories.values()))
        return csr_matrix((values.ravel(), columns.ravel(), starts), (len(features), width))
