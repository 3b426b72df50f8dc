"""The budget and the fairness limits that a rule must keep to."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Real

from nashfair.errors import InputError

GROUP_LIMITS = ("impact_ratio", "fpr_gap", "fnr_gap", "no_group_worse_off")
#: These need outcomes on both sides of the decision.
ERROR_LIMITS = ("fpr_gap", "fnr_gap")
#: Names for the best rule under all the limits, and for the institution's own best.
ALL_LIMITS, MOST_PROFIT = "all limits", "most profit"


class ConflictError(InputError):
    """Limits that no rule can meet together."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each holds in expectation, on the rows of the fit. One that is not given does not apply.

    Parameters
    ----------
    grant_rate : float
        The largest share of cases that may be granted.
    amount_per_case : float
        The most that may be lent for each applicant, granted or not.
    impact_ratio : float
        The least that a group's grant rate may be, as a share of the highest group's.
    fpr_gap, fnr_gap : float
        The largest gap between groups in the share of bad cases granted, or of good ones refused.
    no_group_worse_off : bool
        Every group must gain at least what it gains under the baseline.
    profit_share : float
        The share that the institution keeps of the most that the other limits would let it gain.
    """

    grant_rate: float | None = None
    amount_per_case: float | None = None
    impact_ratio: float | None = None
    fpr_gap: float | None = None
    fnr_gap: float | None = None
    no_group_worse_off: bool = False
    profit_share: float | None = None

    def __post_init__(self) -> None:
        for key in self.given:
            value = getattr(self, key)
            number = isinstance(value, Real) and not isinstance(value, bool)
            if key == "no_group_worse_off":
                if value not in (True, False):
                    raise InputError(f"The limit `{key}` must be true or false, not {value!r}.")
            elif key == "amount_per_case":
                if not (number and 0 <= value < math.inf):
                    raise InputError(f"The limit `{key}` must be 0 or more, not {value!r}.")
            elif not (number and 0 <= value <= 1):
                meant = value if number and 1 < value <= 100 else 30
                raise InputError(
                    f"The limit `{key}` must be a share from 0 to 1, not {value!r}. "
                    f"Write {meant:g}% as {meant / 100:g}."
                )

    @property
    def given(self) -> list[str]:
        """The keys of the limits that apply."""
        keys = [field.name for field in fields(self) if getattr(self, field.name) is not None]
        return [key for key in keys if key != "no_group_worse_off" or self.no_group_worse_off]

    def any_of(self, keys: tuple[str, ...]) -> bool:
        return not set(keys).isdisjoint(self.given)

    def without(self, *keys: str) -> "Limits":
        return replace(self, **{f.name: f.default for f in fields(self) if f.name in keys})  # type: ignore[arg-type]

    @property
    def capacities(self) -> "Limits":
        return Limits(grant_rate=self.grant_rate, amount_per_case=self.amount_per_case)
