"""Reading cases from the arguments of a call: lists, arrays and pandas alike, by position."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from nashfair.arrays import BLOCK, Bools, Floats, Ints, by_name
from nashfair.errors import InputError, listing
from nashfair.rules import lots
from nashfair.rules.batch import NO_STAKES, Attribute, Batch, unseen_intersections
from nashfair.scores.scale import Scores
from nashfair.scores.scorer import Scorer
from nashfair.welfare.utilities import Utilities, positive

#: What becomes of a missing value among strings, in NumPy or in `astype(str)`.
_MISSING = ("", "nan", "NaN", "<NA>", "NaT")


class Given(NamedTuple):
    """The arguments of one call."""

    X: Any
    sensitive_features: Any
    utilities: Utilities | None = None
    standing: ArrayLike | None = None
    case_id: ArrayLike | None = None
    amount: ArrayLike | None = None
    sample_weight: ArrayLike | None = None


@dataclass(frozen=True)
class ArgumentReader:
    """What a fit was given, which later calls must match."""

    groups: list[Hashable]
    group_columns: list[Hashable]
    utilities: bool = False
    standing: bool = False

    def batch(self, cases: Given, scorer: Scorer, *, grouped: bool) -> Batch:
        scores = scorer(cases.X)
        group = np.zeros(len(scores.probability), dtype=int)
        if grouped:
            group = _known_group_codes(cases.sensitive_features, self.groups, self.group_columns)
        return self.scored(cases, scores, group)

    def scored(self, cases: Given, scores: Scores, group: Ints) -> Batch:
        rows, stakes, standing = len(scores.probability), NO_STAKES, None
        if self.utilities:
            if not isinstance(cases.utilities, Utilities):
                raise InputError("utilities must be a Utilities(subject=..., institution=...).")
            stakes = cases.utilities.stakes(rows)
        if self.standing != (cases.standing is not None):
            raise InputError("Give standing both to fit and to predict or explain, or to neither.")
        if cases.standing is not None:
            standing = positive("standing", cases.standing)
            standing = standing if standing.ndim else np.full(rows, standing)
        require_rows(rows, sensitive_features=group, standing=standing)
        if cases.case_id is not None:
            require_rows(rows, case_id=_case_ids(cases.case_id))
        return Batch(*scores, group, stakes, standing, _sizes("amount", cases.amount, rows))

    def keys(self, cases: Given, batch: Batch, rows: Bools) -> lots.Keys:
        if cases.case_id is not None:
            return lots.hashed(_case_ids(cases.case_id)[rows])
        cells = (batch.oriented, batch.group, *batch.stakes.subject, *batch.stakes.institution)
        values = (np.broadcast_to(cell, len(batch))[rows] if cell.ndim else cell for cell in cells)
        return lots.numbered(lots.joined(lots.hashed(np.atleast_1d(v) + 0.0) for v in values))


def _sizes(name: str, values: ArrayLike | None, rows: int) -> Floats | None:
    """A finite number of 0 or more for each row."""
    if values is None:
        return None
    try:
        sizes = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    sizes = sizes.reshape(-1) if sizes.ndim else np.full(rows, sizes)
    require_rows(rows, **{name: sizes})
    if (wrong := np.flatnonzero(~((sizes >= 0) & (sizes < np.inf)))).size:
        raise InputError(
            f"{name} must be finite and 0 or more, but is {sizes[wrong[0]]} at position "
            f"{listing(wrong)}."
        )
    return sizes


def sample_weights(given: Given, rows: int) -> Floats | None:
    weight = _sizes("sample_weight", given.sample_weight, rows)
    if weight is not None and not weight.any():
        raise InputError("sample_weight is 0 for every row. Give some rows a weight.")
    return weight


def floats(values: Any) -> Floats:
    """At the precision that they came in, which is the one to compare them with a cut-off in."""
    array = np.asarray(values)
    return array if array.dtype.kind == "f" else np.asarray(values, dtype=float)


def probabilities(X: Any) -> Floats:
    try:
        p = _column("X", floats(X))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"With no estimator, X must be one probability of the good outcome a row: {error}"
        ) from None
    if not p.size:
        raise InputError("X has no rows.")
    if not (p.min() >= 0 and p.max() <= 1):
        require_scores(p)
        raise InputError(
            f"A probability is outside [0, 1] at position {_positions((p < 0) | (p > 1))}. "
            "Calibrate the score first, or pass the estimator that made it."
        )
    return p


def require_scores(score: Floats) -> None:
    if (missing := np.isnan(score)).any():
        raise InputError(f"The score is NaN at position {_positions(missing)}.")


def outcomes(y: ArrayLike) -> Bools:
    values = _column("y", np.asarray(y))
    if values.dtype == object:
        values = np.where(pd.isna(values), np.nan, values)
    good = values == 1
    if not (binary := good | (values == 0)).all():
        raise InputError(
            "The outcome y must be binary, 1 for good and 0 for bad, but is "
            f"{values[~binary].tolist()[0]!r} at position {_positions(~binary)}."
        )
    return good


def group_codes(sensitive_features: Any) -> tuple[Ints, list[Hashable]]:
    """Each row's group as a number, and the groups in that order. Columns intersect as tuples."""
    if sensitive_features is None:
        raise InputError("sensitive_features is missing. Give each row's group.")
    if np.isscalar(sensitive_features):
        raise InputError(
            f"sensitive_features must hold each row's group, but is {sensitive_features!r}."
        )
    if numbers := _group_numbers(sensitive_features):
        return np.asarray(sensitive_features), numbers
    if column_names(sensitive_features):  # as arrays, or pandas would match them by index
        sensitive_features = {k: pd.Series(v).array for k, v in by_name(sensitive_features).items()}
    frame = pd.DataFrame(sensitive_features, copy=False)
    columns = [_factorized(frame.iloc[:, k]) for k in range(frame.shape[1])]
    if len(columns) == 1:
        return columns[0]
    if not columns:
        raise InputError("sensitive_features is empty. Give each row's group.")
    codes, pairs = pd.MultiIndex.from_frame(frame).factorize(sort=True)
    return codes, list(pairs)


def column_names(sensitive_features: Any) -> list[Hashable]:
    named = isinstance(sensitive_features, Mapping) or hasattr(sensitive_features, "columns")
    return list(by_name(sensitive_features)) if named else []


def compared(
    cells: list[Any], columns: list[Hashable], compare: str
) -> tuple[list[Hashable], list[Attribute]]:
    """The intersections that a fit can decide, and the attributes that its limits compare."""
    if compare == "intersections" or not (cells and isinstance(cells[0], tuple)):
        return cells, []
    cells = cells + unseen_intersections(cells)
    by_column = list(zip(*cells, strict=True))
    names = list(map(str, columns or range(len(by_column))))
    labels = dict(zip(names, by_column, strict=True))
    if compare == "both":
        labels[" & ".join(names)] = tuple(cells)
    attributes = []
    for name, of_cell in labels.items():
        codes, groups = pd.factorize(pd.Series(of_cell))
        attributes.append(Attribute(name, groups.tolist(), codes, np.zeros(len(groups), bool)))
    return cells, attributes


def _known_group_codes(
    sensitive_features: Any, known: Sequence[Hashable], columns: list[Hashable]
) -> Ints:
    """Each row's position in `known`, the groups that a fit found in these `columns`."""
    given = column_names(sensitive_features)
    if hasattr(sensitive_features, "columns") and set(given) == set(columns):
        sensitive_features = sensitive_features[columns]
    elif len(columns) > 1 and given not in ([], columns):
        raise InputError(
            f"sensitive_features has the columns {given}. Give those of the fit, in its order: "
            f"{columns}."
        )
    codes, names = group_codes(sensitive_features)
    position = {name: index for index, name in enumerate(known)}
    if unseen := [repr(name) for name in names if name not in position]:
        raise InputError(
            f"Unseen group {listing(unseen)}: the fit saw only {listing(list(map(repr, known)))}. "
            "Fit on rows of every group."
        )
    return codes if names == list(known) else np.array([position[name] for name in names])[codes]


def _case_ids(case_id: Any) -> NDArray[np.object_]:
    """Each id as text, so that 7, 7.0 and "7" are one case."""
    ids = pd.Series(_column("case_id", np.asarray(case_id, dtype=object)))
    text = ids.astype("str").str.strip().str.removesuffix(".0")
    if (missing := (ids.isna() | text.isin(_MISSING)).to_numpy()).any():
        raise InputError(f"case_id is missing at position {_positions(missing)}. Fill it in.")
    return text.to_numpy(object)


def require_rows(rows: int, **others: NDArray[Any] | None) -> None:
    for name, values in others.items():
        if values is not None and values.shape != (rows,):
            raise InputError(f"Unequal lengths: X has {rows} rows and {name} has {values.size}.")


def require_cutoff(cutoff: float, *, probability: bool) -> None:
    low, high = (0, 1) if probability else (-np.inf, np.inf)
    if not (isinstance(cutoff, Real) and low < cutoff < high):
        raise InputError(f"cutoff must be a number between {low} and {high}, not {cutoff!r}.")


def _group_numbers(values: Any) -> list[Hashable]:
    """The groups, if the first rows show them to be numbered from 0. That spares hashing."""
    if type(values) not in (np.ndarray, pd.Series) or values.dtype != np.intp or values.ndim != 1:
        return []
    first = np.unique(np.asarray(values)[:BLOCK]).tolist()
    return first if first and values.min() == 0 and values.max() == len(first) - 1 else []


def _factorized(column: "pd.Series[Any]") -> tuple[Ints, list[Hashable]]:
    codes, uniques = pd.factorize(column, sort=True)
    names = uniques.tolist()
    blank = [code for code, name in enumerate(names) if str(name).strip() in _MISSING]
    if blank or (codes.size and codes.min() < 0):
        raise InputError(
            f"The group is missing at position {_positions(np.isin(codes, [-1, *blank]))}. "
            "Give those rows a group of their own, such as 'unknown'."
        )
    return codes, names


def _column(name: str, values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    if values.ndim == 1 or (values.ndim == 2 and values.shape[1] == 1):
        return values.ravel()
    raise InputError(f"{name} must have one value a row, but has shape {values.shape}.")


def _positions(wrong: Bools) -> str:
    return listing(np.flatnonzero(wrong))
