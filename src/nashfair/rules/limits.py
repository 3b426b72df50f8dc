"""The budget and the fairness limits that a rule must keep to."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np

from nashfair.arrays import Floats, divide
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
    Edge,
    Groups,
    Row,
    Tightening,
)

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
    #: A limit that only shapes a rule is priced, but no rule is tested against it.
    is_tested: ClassVar[bool] = True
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
        if self.keeps(measured.estimate):
            return "met"
        return "near" if self.keeps(measured.low) or self.keeps(measured.high) else "broken"

    def in_words(
        self,
        *,
        grant: str = "approve",
        granted: str = "approved",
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

    def keeps(self, measured: Any) -> Any:
        """Whether this value, or each of these, is not beyond the limit."""
        excess = self.edge - measured if self.is_floor else measured - self.edge
        return np.logical_not(excess > _ROUNDING * max(self.edge, 1))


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


class Band(Limit):
    """Within each attribute, the groups' shares granted of the `counted` cases lie in one band."""

    on_groups = True
    counted: ClassVar[Floats]

    @property
    def width(self) -> float:
        """On the scale of margins and of standard errors."""
        raise NotImplementedError

    def level(self, lowest: Any, highest: Any) -> Any:
        """What the limit measures, where these are the groups' extreme rates."""
        raise NotImplementedError

    def standard_error(self, rate: Floats, n: Floats) -> Floats:
        raise NotImplementedError

    def edges(self, margin: Any) -> tuple[Edge, Edge]:
        """The lower and the upper, each moved inward by the margin."""
        raise NotImplementedError

    def rows(self, everyone: Cohort, groups: Groups) -> Iterator[Row]:
        for attribute, cohorts in enumerate(groups):
            for group in cohorts:
                # A group with no bad case, or no good one, has no such error rate.
                if (whole := self.counted @ group.totals) > 1e-12 * group.totals[ONE]:
                    margin, shift = group.tightened.get(self.key, Tightening())
                    rate, (low, high) = self.counted / whole, self.edges(margin)
                    give = (0, math.exp(margin), 0) if self.is_floor else (1, 0, 0)
                    yield Row(group.pools, -rate, shift - low.start, give, attribute, low.slope)
                    most = high.start - shift
                    yield Row(group.pools, rate, most, attribute=attribute, on_t=-high.slope)


class ImpactRatio(Band):
    """The band is from ρ t to t, and margins are in the logarithm of a rate."""

    key = metric = "impact_ratio"
    is_floor, counted = True, TERM[ONE]
    phrase = "{grant} each group at no less than {percent}% of the highest group's rate"

    @property
    def width(self) -> float:
        return -math.log(self.value) if self.value else math.inf

    def level(self, lowest: Any, highest: Any) -> Any:
        return divide(lowest, highest, empty=1)

    def standard_error(self, rate: Floats, n: Floats) -> Floats:
        return np.sqrt(divide(1 - rate, n * rate, empty=np.inf))

    def edges(self, margin: Any) -> tuple[Edge, Edge]:
        return Edge(self.value * np.exp(margin), 0), Edge(np.exp(-margin), 0)


class Gap(Band):
    """The band is from t to t + δ."""

    on_errors = True

    @property
    def width(self) -> float:
        return self.value

    def level(self, lowest: Any, highest: Any) -> Any:
        return highest - lowest

    def standard_error(self, rate: Floats, n: Floats) -> Floats:
        return np.sqrt(divide(rate * (1 - rate), n, empty=np.inf))

    def edges(self, margin: Any) -> tuple[Edge, Edge]:
        return Edge(1, margin), Edge(1, self.value - margin)


class FprGap(Gap):
    key = metric = "fpr_gap"
    counted = TERM[ONE] - TERM[GOOD]
    phrase = "keep the groups' shares of bad cases {granted} within {percent} points of each other"


class FnrGap(Gap):
    key = metric = "fnr_gap"
    counted = TERM[GOOD]
    phrase = "keep the groups' shares of good cases {refused} within {percent} points of each other"


class Switch(Limit):
    """A limit that is on or off."""

    def __post_init__(self) -> None:
        if self.value not in (True, False):
            raise InputError(f"The limit `{self.key}` must be true or false, not {self.value!r}.")


class NoGroupWorseOff(Switch):
    key, metric = "no_group_worse_off", "least_group_gain"
    is_floor = on_groups = True
    phrase = "leave no group worse off than today"

    @property
    def edge(self) -> float:
        return 0

    def rows(self, everyone: Cohort, groups: Groups) -> Iterator[Row]:
        for group in chain(*groups):
            yield group.at_most(-TERM[SUBJECT], -group.floor)


class ProfitShare(Limit):
    key = metric = "profit_share"
    is_floor = True
    phrase = (
        "keep at least {percent}% of the most that {institution} could gain under the other limits"
    )

    def rows(self, everyone: Cohort, groups: Groups) -> Iterator[Row]:
        yield everyone.at_most(-TERM[INSTITUTION], -everyone.floor)


class BadGrantShare(Limit):
    key = metric = "bad_grant_share"
    phrase = "keep bad outcomes to at most {percent}% of the {cases} {granted}"

    def rows(self, everyone: Cohort, groups: Groups) -> Iterator[Row]:
        bad_beyond_share = (1 - self.value) * TERM[ONE] - TERM[GOOD]
        yield Row(everyone.pools, bad_beyond_share, 0, give=(0, 0, 1))


class MaxRisk(Limit):
    key, is_tested = "max_risk", False
    phrase = "{grant} no one whose risk is above {percent}%"


class SafestFirst(Switch):
    key, is_tested = "safest_first", False
    phrase = "{grant} the safest {cases} first"


KINDS = (
    GrantRate,
    AmountPerCase,
    ImpactRatio,
    FprGap,
    FnrGap,
    NoGroupWorseOff,
    ProfitShare,
    BadGrantShare,
    MaxRisk,
    SafestFirst,
)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """A limit that is not given does not apply. Iterating gives those that are tested.

    `impact_ratio` and the two gaps hold on new cases with a `confidence`, and the rest on average.
    """

    #: The largest share of cases that any method may approve.
    grant_rate: float | None = None
    #: The most that any method may lend for each applicant, approved or not.
    amount_per_case: float | None = None
    #: The lowest group's approval rate over the highest's. Four-fifths is 0.8.
    impact_ratio: float | None = None
    #: The largest gap between groups in the share of bad cases approved.
    fpr_gap: float | None = None
    #: The same for good cases refused.
    fnr_gap: float | None = None
    #: Each group expects at least the welfare of today's rule under the same budget.
    no_group_worse_off: bool = False
    #: The share to keep of the most profit that the other limits allow.
    profit_share: float | None = None
    #: The highest expected default rate: the share of approvals with a bad outcome.
    bad_grant_share: float | None = None
    #: The highest chance of default to approve. Safest first, 0.5 by default.
    max_risk: float | None = None
    #: Approve by a cut-off on risk. With `lending`, true by default.
    safest_first: bool = False
    #: The chance that `impact_ratio` and the gaps all hold. With `null`, they hold on average.
    confidence: float | None = field(default=0.95, metadata={"if_absent": None})
    #: The size of a batch in which they must hold. By default, the whole population.
    cases: int | None = None

    def __post_init__(self) -> None:
        _ = self.priced  # each checks its own value
        confidence, cases = self.confidence, self.cases
        if confidence is not None and not (_is_number(confidence) and 0 < confidence < 1):
            meant = confidence if _is_number(confidence) and 1 < confidence < 100 else 95
            raise InputError(
                f"The limits' `confidence` must be a chance above 0 and below 1, not "
                f"{confidence!r}. Write {meant:g}% as {meant / 100:g}, or null for limits that "
                "hold on average."
            )
        if cases is not None and not (_is_number(cases) and cases >= 1 and cases % 1 == 0):
            raise InputError(
                f"The limits' `cases` must be a whole number of 1 or more, not {cases!r}. Give the "
                "size of a batch, or leave it out to ask about all future cases."
            )
        if cases is not None and confidence is None:
            raise InputError(
                "The limits' `cases` has no effect while `confidence` is null. Give a "
                "`confidence`, such as 0.95, or leave out `cases`."
            )

    def __iter__(self) -> Iterator[Limit]:
        return (limit for limit in self.priced if limit.is_tested)

    @property
    def priced(self) -> list[Limit]:
        """Those that rules are tested against, and then those that only shape them."""
        given = ((kind, getattr(self, kind.key)) for kind in KINDS)
        return [
            kind(value)
            for kind, value in given
            if value is not None and (value or not issubclass(kind, Switch))
        ]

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

    @property
    def on_average(self) -> "Limits":
        """The same limits, with no margin for new cases."""
        return replace(self, confidence=None, cases=None)

    def without(self, *keys: str) -> "Limits":
        defaults: dict[str, Any] = {f.name: f.default for f in fields(self) if f.name in keys}
        return replace(self, **defaults)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
