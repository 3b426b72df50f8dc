"""Features as a model sees them: numbers standardised, and a column for each category."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nashfair.arrays import Floats, Ints
from nashfair.errors import counted, listing
from nashfair.messages import Message, note, warning

#: A value is wild if it is this many times as far from the median as nine in ten others are.
_WILD = 10


@dataclass(frozen=True)
class Number:
    """The median stands in for a missing value, and wild values are clipped."""

    median: float
    lowest: float
    highest: float
    mean: float = 0
    spread: float = 1

    @classmethod
    def fit(cls, values: Floats) -> "Number":
        known = values[~np.isnan(values)]
        median = float(np.median(known)) if known.size else 0.0
        # Without the values at the median, or a feature that is mostly 0 would have no spread.
        distance = np.abs(known[known != median] - median)
        reach = _WILD * float(np.quantile(distance, 0.9, method="lower")) if distance.size else 0
        tame = known[np.abs(known - median) <= reach]
        lowest = float(tame.min()) if (known < median - reach).any() else median - reach
        highest = float(tame.max()) if (known > median + reach).any() else median + reach
        filled = cls(median, lowest, highest).standardised(values)
        spread = float(filled.std()) if np.ptp(filled) else 1.0
        return cls(median, lowest, highest, float(filled.mean()), spread)

    def standardised(self, values: Floats) -> Floats:
        filled = np.where(np.isnan(values), self.median, values).clip(self.lowest, self.highest)
        return (filled - self.mean) / self.spread


@dataclass(frozen=True)
class Encoding:
    numbers: dict[str, Number]
    categories: dict[str, list[str]]

    @classmethod
    def fit(cls, features: pd.DataFrame) -> "Encoding":
        found = cls({}, {})
        for name, column in features.items():
            if pd.api.types.is_numeric_dtype(column):
                found.numbers[str(name)] = Number.fit(column.to_numpy(float))
            else:
                found.categories[str(name)] = sorted(column.unique())
        return found

    def entries(self, features: pd.DataFrame) -> list[tuple[Ints, Floats]]:
        """For each feature, every row's column and value. An unseen category has the value 0."""
        found, start = [], 0
        for name, number in self.numbers.items():
            values = number.standardised(features[name].to_numpy(float))
            found.append((np.full(len(features), start), values))
            start += 1
        for name, known in self.categories.items():
            column, places = pd.Categorical(features[name]), {k: n for n, k in enumerate(known)}
            place = np.array([places.get(label, -1) for label in column.categories.tolist()])[
                column.codes
            ]
            found.append((start + np.maximum(place, 0), 1.0 * (place >= 0)))
            start += len(known)
        return found

    def clipping_notes(self, features: pd.DataFrame) -> Iterator[Message]:
        for name, number in self.numbers.items():
            low, high, values = number.lowest, number.highest, features[name]
            if wild := int(((values < low) | (values > high)).sum()):
                yield note(
                    f"Feature {name!r}: {counted(wild, 'wild value')}, clipped to the limits "
                    f"learnt from the training rows, {low:.6g} to {high:.6g}."
                )

    def unseen(self, features: pd.DataFrame) -> Iterator[Message]:
        """A warning for each feature with a category that the training rows lacked."""
        for name, known in self.categories.items():
            if len(new := features[name][~features[name].isin(known)]):
                yield warning(
                    f"Feature {name!r}: {counted(len(new), 'case')} in a category that the study "
                    f"lacks ({listing([repr(label) for label in new.unique()])}), which adds "
                    f"nothing to the score. The study has {listing([repr(k) for k in known])}."
                )

    def matrix(self, features: pd.DataFrame) -> Any:
        from scipy.sparse import csr_matrix

        columns, values = map(np.column_stack, zip(*self.entries(features), strict=True))
        starts = np.arange(0, values.size + 1, values.shape[1])
        width = len(self.numbers) + sum(map(len, self.categories.values()))
        return csr_matrix((values.ravel(), columns.ravel(), starts), (len(features), width))
