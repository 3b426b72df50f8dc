"""Utilities as users of the Python API give them."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nashfair.arrays import Floats, by_name
from nashfair.errors import InputError, listing
from nashfair.welfare.stakes import Cells, GivenStakes, Stakes


@dataclass(frozen=True, eq=False)
class Utilities:
    """What each decision and outcome is worth to the subject and to the institution.

    Parameters
    ----------
    subject, institution : mapping
        The cells `granted_good`, `granted_bad`, `refused_good` and `refused_bad`, each a positive
        number or one positive value a row. Only ratios within a party matter.
    shared_by : float
        K, the number of subjects who share one institutional balance: the number of borrowers
        if the institution's cells are a bank's whole capital, and 1 if they are per case.
    """

    subject: Mapping[str, ArrayLike]
    institution: Mapping[str, ArrayLike]
    _: KW_ONLY
    shared_by: float = 1

    def __post_init__(self) -> None:
        self.stakes()

    @property
    def shape(self) -> tuple[int]:
        """With `__getitem__`, this lets scikit-learn's tools slice the utilities with the rows."""
        stakes = self.stakes()
        return (max(cell.size for cell in (*stakes.subject, *stakes.institution)),)

    def __getitem__(self, rows: Any) -> "Utilities":
        part = self.stakes().take(rows)
        subject, institution = part.subject._asdict(), part.institution._asdict()
        return Utilities(subject, institution, shared_by=self.shared_by)

    def stakes(self, rows: int | None = None) -> Stakes:
        """The checked arrays, for a table of `rows` rows."""
        if not 0 < self.shared_by < np.inf:
            raise InputError(f"shared_by must be a positive number, not {self.shared_by!r}.")
        subject = _cells("subject", self.subject)
        institution = _cells("institution", self.institution)
        lengths = sorted({len(cell) for cell in (*subject, *institution) if cell.ndim})
        if len(lengths) > 1:
            raise InputError(f"The utilities have unequal lengths: {listing(lengths)}.")
        if rows is not None and lengths not in ([], [rows]):
            raise InputError(
                f"Unequal lengths: the utilities have {lengths[0]} rows and X has {rows}. "
                "Give each cell as one number, or as one value for each row of X."
            )
        return GivenStakes(subject, institution, self.shared_by)


def positive(name: str, values: ArrayLike) -> Floats:
    """The values as floats, if they are one positive finite number or a list of them."""
    try:
        # Contiguous, because NumPy rounds the logs of a strided view differently.
        array = np.asarray(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if array.ndim > 1:
        raise InputError(f"{name} must be a number or one value a row, not shape {array.shape}.")
    if array.size and not (array.min() > 0 and array.max() < np.inf):
        wrong = np.flatnonzero(~((array > 0) & (array < np.inf)))
        place = f" at position {listing(wrong)}" if array.ndim else ""
        raise InputError(
            f"{name} must be positive and finite, but is {array.flat[wrong[0]]}{place}."
        )
    return array


def _cells(party: str, cells: Mapping[str, ArrayLike]) -> Cells:
    cells = by_name(cells)
    if set(cells) != set(Cells._fields):
        raise InputError(
            f"The {party}'s utilities need exactly the cells {listing(Cells._fields)}, "
            f"but have {listing(list(cells))}."
        )
    known, found = dict[int, Floats](), []  # two cells are often one array
    for key in Cells._fields:
        if id(cells[key]) not in known:
            known[id(cells[key])] = positive(f"The {party}'s utility {key}", cells[key])
        found.append(known[id(cells[key])])
    return Cells(*found)
