"""The budget and the fairness limits that a rule must keep to."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import chain
from numbers import Real
from typing import Any, ClassVar, Literal

from nashfair.arrays import Floats
from nashfair.errors import InputError
from nashfair.intervals import Interval
from nashfair.rules.constraints import (
    AMOUNT,
    GOOD,
    INSTITUTION,
    ONE,
    SUBJECT,
    TERM,
    Cohort,
    Groups,
    Row,
    rates,
)

GROUP_LIMITS = ("impact_ratio", "fpr_gap", "fnr_gap", "no_group_worse_off")
#: These need outcomes on both sides of the decision.
ERROR_LIMITS = ("fpr_gap", "fnr_gap")
#: Names for the best rule under all the limits, and for the institution's own best.
ALL_LIMITS, MOST_PROFIT = "all limits", "most profit"

Status = Literal["met", "near", "broken"]
_ROUNDING = 1e-9


class ConflictError(InputError):
    """Limits that no rule can meet together."""


@dataclass(frozen=True)
class Limit:
    """One limit, at the value that was asked for."""

    value: float

    key: ClassVar[str]
    #: The metric of everyone that measures it, and whether that must be at least `edge` or at most.
    metric: ClassVar[str]
    is_floor: ClassVar[bool] = False
    #: A capacity holds every method. A limit on groups makes the best rule read the group.
    is_capacity: ClassVar[bool] = False
    on_groups: ClassVar[bool] = False
    #: Whether it needs outcomes on both sides of the decision.
    on_errors: ClassVar[bool] = False
    phrase: ClassVar[str]

    def __post_init__(self) -> None:
        if not (_is_number(self.value) and 0 <= self.value <= 1):
            meant = self.value if _is_number(self.value) and 1 < self.value <= 100 else 30
            raise InputError(
                f"The limit `{self.key}` must be a share from 0 to 1, not {self.value!r}. "
                f"Write {meant:g}% as {meant / 100:g}."
            )

    def __str__(self) -> str:
        return f"`{self.key}: {str(self.value).lower().removesuffix('.0')}`"

    @property
    def edge(self) -> float:
        return self.value

    def status(self, measured: Interval) -> Status | None:
        """Met if the estimate keeps it, broken if the whole interval misses it, and else near.

        >>> [ImpactRatio(0.8).status(Interval(x, x - 0.1, x + 0.1)) for x in (0.8, 0.75, 0.6)]
        ['met', 'near', 'broken']
        """
        if math.isnan(measured.estimate):
            return None
        estimate, *ends = (self._misses(each) for each in measured)
        return "met" if not estimate else "broken" if all(ends) else "near"

    def in_words(
        self,
        *,
        grant: str = "grant",
        granted: str = "granted",
        refused: str = "refused",
        cases: str = "cases",
        institution: str = "the institution",
    ) -> str:
        """
        >>> GrantRate(0.3).in_words(grant="approve", cases="applicants")
        'approve at most 30% of applicants'
        """
        words = {"grant": grant, "granted": granted, "refused": refused, "cases": cases}
        numbers = {"value": f"{self.value:,.10g}", "percent": f"{100 * self.value:g}"}
        return self.phrase.format(**words, **numbers, institution=institution)

    def rows(self, everyone: Cohort, groups: Groups) -> Iterator[Row]:
        raise NotImplementedError

    def _misses(self, measured: float) -> bool:
        excess = self.edge - measured if self.is_floor else measured - self.edge
        return excess > _ROUNDING * max(self.edge, 1)


class GrantRate(Limit):
    key, metric, is_capacity = "grant_rate", "selection_rate", True
    phrase = "{grant} at most {percent}% of {cases}"

    def rows(self, everyone: Cohort, groups: Groups) -> Iterator[Row]:
        yield everyone.at_most(TERM[ONE], self.value)


class AmountPerCase(Limit):
    key, metric, is_capacity = "amount_per_case", "lent_per_case", True
    phrase = "lend at most {value} on average over all {cases}, {granted} or not"

    def __post_init__(self) -> None:
        if not (_is_number(self.value) and 0 <= self.value < math.inf):
            raise InputError(f"The limit `{self.key}` must be 0 or more, not {self.value!r}.")

    def rows(self, everyone: Cohort, groups: Groups) -> Iterator[Row]:
        yield everyone.at_most(TERM[AMOUNT], self.value)


class ImpactRatio(Limit):
    key = metric = "impact_ratio"
    is_floor = on_groups = True
    phrase = "{grant} each group at no less than {percent}% of the highest group's rate"

    def rows(self, everyone: Cohort, groups: Groups) -> Iterator[Row]:
        """The groups' grant rates lie from ρ t to t."""
        for attribute, group, rate in rates(groups, TERM[ONE]):
            yield Row(group.pools, -rate, 0, give_by_t=1, attribute=attribute, on_t=self.value)
            yield Row(group.pools, rate, 0, attribute=attribute, on_t=-1)


class Gap(Limit):
    """The groups' shares of the `counted` cases that are granted lie from t to t + δ."""

    on_groups = on_errors = True
    counted: ClassVar[Floats]

    def rows(self, everyone: Cohort, groups: Groups) -> Iterator[Row]:
        for attribute, group, rate in rates(groups, self.counted):
            yield Row(group.pools, -rate, 0, attribute=attribute, on_t=1)
            yield Row(group.pools, rate, self.value, give=1, attribute=attribute, on_t=-1)


class FprGap(Gap):
    key = metric = "fpr_gap"
    counted = TERM[ONE] - TERM[GOOD]
    phrase = "keep the groups' shares of bad cases {granted} within {percent} points of each other"


class FnrGap(Gap):
    key = metric = "fnr_gap"
    counted = TERM[GOOD]
    phrase = "keep the groups' shares of good cases {refused} within {percent} points of each other"


class NoGroupWorseOff(Limit):
    key, metric = "no_group_worse_off", "least_group_gain"
    is_floor = on_groups = True
    phrase = "leave no group worse off than under the baseline"

    def __post_init__(self) -> None:
        if self.value not in (True, False):
            raise InputError(f"The limit `{self.key}` must be true or false, not {self.value!r}.")

    @property
    def edge(self) -> float:
        return 0

    def rows(self, everyone: Cohort, groups: Groups) -> Iterator[Row]:
        for group in chain(*groups):
            yield group.at_most(-TERM[SUBJECT], -group.floor)


class ProfitShare(Limit):
    key = metric = "profit_share"
    is_floor = True
    phrase = "keep at least {percent}% of the most that {institution} could gain"

    def rows(self, everyone: Cohort, groups: Groups) -> Iterator[Row]:
        yield everyone.at_most(-TERM[INSTITUTION], -everyone.floor)


_KINDS = (GrantRate, AmountPerCase, ImpactRatio, FprGap, FnrGap, NoGroupWorseOff, ProfitShare)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each holds in expectation, on the rows of the fit. One that is not given does not apply.

    Iterating gives a `Limit` for each one that is given.
    """

    #: The largest share of cases that any method may grant.
    grant_rate: float | None = None
    #: The most that any method may lend for each applicant, granted or not.
    amount_per_case: float | None = None
    #: The least that a group's grant rate may be, as a share of the highest. Four-fifths is 0.8.
    impact_ratio: float | None = None
    #: The largest gap between groups in the share of bad cases granted.
    fpr_gap: float | None = None
    #: The largest gap between groups in the share of good cases refused.
    fnr_gap: float | None = None
    #: Every group must gain at least what it gains under the baseline.
    no_group_worse_off: bool = False
    #: The share that the institution keeps of the most that the other limits allow it.
    profit_share: float | None = None

    def __post_init__(self) -> None:
        list(self)  # each checks its own value

    def __iter__(self) -> Iterator[Limit]:
        for kind in _KINDS:
            value = getattr(self, kind.key)
            if value is not None and (value or kind is not NoGroupWorseOff):
                yield kind(value)

    @property
    def given(self) -> list[str]:
        """The keys of the limits that apply."""
        return [limit.key for limit in self]

    @property
    def on_groups(self) -> bool:
        return any(limit.on_groups for limit in self)

    @property
    def on_errors(self) -> bool:
        return any(limit.on_errors for limit in self)

    @property
    def capacities(self) -> "Limits":
        return self.without(*(limit.key for limit in self if not limit.is_capacity))

    def without(self, *keys: str) -> "Limits":
        defaults: dict[str, Any] = {f.name: f.default for f in fields(self) if f.name in keys}
        return replace(self, **defaults)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
