"""Reading cases from the arguments of an estimator's call."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nashfair.arrays import Bools, Floats, Ints
from nashfair.errors import InputError, listing
from nashfair.estimators import arguments
from nashfair.rules import lots
from nashfair.rules.batch import NO_STAKES, Batch
from nashfair.scores.scale import Scores
from nashfair.scores.scorer import Scorer
from nashfair.welfare.utilities import Utilities, positive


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
            group = arguments.known_group_codes(
                cases.sensitive_features, self.groups, self.group_columns
            )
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
        arguments.require_rows(rows, sensitive_features=group, standing=standing)
        if cases.case_id is not None:
            arguments.require_rows(rows, case_id=arguments.case_ids(cases.case_id))
        return Batch(*scores, group, stakes, standing, _sizes("amount", cases.amount, rows))

    def keys(self, cases: Given, batch: Batch, rows: Bools) -> lots.Keys:
        if cases.case_id is not None:
            return lots.hashed(arguments.case_ids(cases.case_id)[rows])
        cells = (batch.turned, batch.group, *batch.stakes.subject, *batch.stakes.institution)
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
    arguments.require_rows(rows, **{name: sizes})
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
