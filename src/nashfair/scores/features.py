"""Features as a model sees them: numbers standardised, and a column for each category.

What is learnt here is stored in rule.json, so none of it may be the value of one row.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nashfair import arrays
from nashfair.arrays import Floats, Ints, take_any
from nashfair.errors import counted, listing
from nashfair.messages import Message, note, warning
from nashfair.privacy import FEWEST_ROWS, coarse
from nashfair.scores.codes import codes_among

#: The categories of a blank cell, and of the rare labels together. Labels are stripped, so none
#: is either of these.
BLANK, RARE = " ", " rare"
SHOWN = {BLANK: "(blank)", RARE: "(rare or new)"}
#: The spellings of a flag.
TRUE, FALSE = ("true", "t", "yes", "y", "on", "1"), ("false", "f", "no", "n", "off", "0")
#: An outlier is this many times as far from the median as nine in ten others are.
_OUTLYING = 10


@dataclass(frozen=True)
class Number:
    """The median stands in for a missing value, and outliers are clipped."""

    median: float
    lowest: float
    highest: float
    mean: float = 0
    spread: float = 1
    #: Values that stand for something else than an amount. Each is a level of its own.
    codes: tuple[float, ...] = ()

    @classmethod
    def fit(cls, values: Floats, weight: Floats | None = None) -> "Number":
        """What is a code and what an outlier goes by rows, and the rest by their weights."""
        codes = codes_among(values)
        if codes:
            amounts = ~np.isin(values, codes)
            values, weight = values[amounts], take_any(weight, amounts)
        given = ~np.isnan(values)
        number = cls(*_median_and_limits(values[given], take_any(weight, given)), codes=codes)
        filled = number.filled(values)
        mean = float(np.average(filled, weights=weight))
        spread = float(np.sqrt(np.average((filled - mean) ** 2, weights=weight)))
        return replace(number, mean=mean, spread=spread if np.ptp(filled) else 1.0)

    def filled(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), self.median, values).clip(self.lowest, self.highest)

    def coded(self, values: Floats) -> Ints:
        """Each value's place among the codes, from 1, or 0 if it is none."""
        places = np.zeros(len(values), dtype=np.intp)
        for place, code in enumerate(self.codes, start=1):
            places[values == code] = place
        return places

    def entries(self, values: Floats) -> tuple[Ints, Floats]:
        """Column 0 has the standardised value, and each later one marks a code."""
        column = self.coded(values)
        standard = (self.filled(values) - self.mean) / self.spread
        return column, np.where(column, 1, standard) if self.codes else standard


def _median_and_limits(values: Floats, weight: Floats | None) -> tuple[float, float, float]:
    median = float(arrays.median(values, weight)) if values.size else 0.0
    # Without the values at the median, or a feature that is mostly 0 would have no spread.
    away = np.abs(values - median)
    distance = np.sort(away[away > 0])
    if not distance.size or distance.size < FEWEST_ROWS <= values.size - distance.size:
        return median, median, median
    reach = _OUTLYING * float(distance[int(0.9 * (distance.size - 1))])
    tame = values[away <= reach]
    lowest = tame.min() if (values < median - reach).any() else median - reach
    highest = tame.max() if (values > median + reach).any() else median + reach
    if values.size - distance.size < FEWEST_ROWS:
        middle = distance[(distance.size - 1) // 2] + distance[distance.size // 2]
        median = coarse(median, float(middle / 2))
    return median, coarse(lowest, reach, np.floor), coarse(highest, reach, np.ceil)


def _common(column: "pd.Series[str]") -> list[str]:
    """The labels that get a level. The others share one, if there are enough of them for that."""
    counts = column.value_counts()
    common = sorted(counts.index[counts >= FEWEST_ROWS])
    pooled = counts[counts < FEWEST_ROWS].sum() >= FEWEST_ROWS or not common
    return common + [RARE] * int(pooled)


def _quoted(label: str) -> str:
    return SHOWN.get(label, repr(label))


def _places(known: list[str]) -> dict[str, int]:
    """Each label's level. A flag has it under all its spellings."""
    places = {label: place for place, label in enumerate(known)}
    if places.keys() <= {*TRUE, *FALSE, BLANK, RARE}:
        for spellings in TRUE, FALSE:
            if found := [places[label] for label in spellings if label in places]:
                places = dict.fromkeys(spellings, found[0]) | places
    return places


@dataclass(frozen=True)
class Encoding:
    numbers: dict[str, Number]
    categories: dict[str, list[str]]

    @classmethod
    def fit(cls, features: pd.DataFrame, weight: Floats | None = None) -> "Encoding":
        found = cls({}, {})
        for name, column in features.items():
            if pd.api.types.is_numeric_dtype(column):
                found.numbers[str(name)] = Number.fit(column.to_numpy(float), weight)
            else:
                found.categories[str(name)] = _common(column)
        return found

    @property
    def widths(self) -> dict[str, int]:
        """How many columns each feature has."""
        numbers = {name: 1 + len(number.codes) for name, number in self.numbers.items()}
        return numbers | {name: len(known) for name, known in self.categories.items()}

    def without(self, names: Collection[str]) -> "Encoding":
        numbers = {name: each for name, each in self.numbers.items() if name not in names}
        return Encoding(numbers, {k: each for k, each in self.categories.items() if k not in names})

    def levels(self, name: str, labels: "pd.Series[str]") -> Ints:
        """Each row's level. An unknown label has that of the rare ones, or -1 if there is none."""
        column, places = pd.Categorical(labels), _places(self.categories[name])
        found = [places.get(label, places.get(RARE, -1)) for label in column.categories.tolist()]
        return np.array(found, dtype=np.intp)[column.codes]

    def entries(self, features: pd.DataFrame) -> Iterator[tuple[Ints, Floats]]:
        """For each feature, every row's column and value. A label with no level has the value 0."""
        start = 0
        for name, width in self.widths.items():
            if name in self.numbers:
                column, value = self.numbers[name].entries(features[name].to_numpy(float))
            else:
                level = self.levels(name, features[name])
                column, value = np.maximum(level, 0), 1.0 * (level >= 0)
            yield start + column, value
            start += width

    def blended(self, features: pd.DataFrame) -> pd.DataFrame:
        """For a fit, with the commonest label in place of the few that have no level.

        Otherwise the other levels' weights would add up to those rows' outcomes.
        """
        features = features.copy(deep=False)
        for name, rare in self._without_level(features):
            if RARE not in self.categories[name]:
                column = features[name]
                features[name] = column.mask(column.isin(rare), column.mode()[0])
        return features

    def matrix(self, features: pd.DataFrame) -> Any:
        from scipy.sparse import csr_matrix

        columns, values = map(np.column_stack, zip(*self.entries(features), strict=True))
        starts = np.arange(0, values.size + 1, values.shape[1])
        shape = len(features), sum(self.widths.values())
        return csr_matrix((values.ravel(), columns.ravel(), starts), shape)

    def clipping_notes(self, features: pd.DataFrame) -> Iterator[Message]:
        """Of the values that are not taken as they are: codes, and outliers."""
        for name, number in self.numbers.items():
            low, high, values = number.lowest, number.highest, features[name]
            if (coded := values.isin(number.codes)).any():
                yield note(
                    f"Feature {name!r}: {counted(int(coded.sum()), 'case')} with a repeated value "
                    f"far outside the rest ({listing([f'{code:.12g}' for code in number.codes])})."
                    " Each such value is taken as a code, and is a level of its own."
                )
            if outliers := int((~coded & ((values < low) | (values > high))).sum()):
                yield note(
                    f"Feature {name!r}: {counted(outliers, 'outlier')}, clipped to the limits "
                    f"learnt from the training rows, {low:.6g} to {high:.6g}."
                )

    def pooling_notes(self, features: pd.DataFrame) -> Iterator[Message]:
        """For the study's own rows. A rare label can identify a person, so none is named."""
        for name, rare in self._without_level(features):
            yield note(
                f"Feature {name!r}: {counted(len(rare), 'case')} in a category of under "
                f"{FEWEST_ROWS} training rows. Such categories are pooled."
            )

    def unseen(self, features: pd.DataFrame) -> Iterator[Message]:
        """A caution for each feature with a category that has no level of its own."""
        for name, new in self._without_level(features):
            known = self.categories[name]
            fate = "is scored as the rare ones" if RARE in known else "adds nothing to the score"
            named = (
                listing([_quoted(label) for label in known if label != RARE]) or "only rare ones"
            )
            yield warning(
                f"Feature {name!r}: {counted(len(new), 'case')} with "
                f"{listing([_quoted(label) for label in new.unique()])}, which the study never "
                f"saw, or saw in under {FEWEST_ROWS} rows. That {fate}. The study has {named}."
            )

    def _without_level(self, features: pd.DataFrame) -> Iterator[tuple[str, "pd.Series[str]"]]:
        for name, known in self.categories.items():
            if len(labels := features[name][~features[name].isin(list(_places(known)))]):
                yield name, labels
