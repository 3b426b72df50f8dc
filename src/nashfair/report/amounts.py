"""How the page writes each metric and its change."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from nashfair.display.rendering import fixed, percent
from nashfair.display.tables import Cell
from nashfair.intervals import Interval
from nashfair.report.findings import Measure, Setting

#: Counts and money are totals for so many cases.
CASES = 1000

_COUNTS = ("selection_rate", "bad_grants_per_case")
_MONEY = ("lent_per_case", "profit_per_case", "borrower_gain_per_case")


def places(value: float, digits: int = 3) -> int:
    """The decimals that leave so many significant digits. They are negative for thousands."""
    rounded = abs(float(f"{value:.{digits}g}"))
    return digits - 1 - math.floor(math.log10(rounded)) if 1e-9 < rounded < math.inf else 0


def money(value: float, currency: str | None, signed: bool = False) -> str:
    """To three digits.

    >>> money(4_389_123, "EUR"), money(-1234.5, "$"), money(12.34, None, signed=True)
    ('EUR 4,390,000', '−$1,230', '+12.3')
    """
    return in_currency(fixed(value, places(value), signed), currency)


def in_currency(number: str, currency: str | None) -> str:
    digits = number.lstrip("+−")
    unit = currency + " " * currency[-1].isalpha() if currency and digits[0].isdigit() else ""
    return number.removesuffix(digits) + unit + digits


def count(share: float, signed: bool = False) -> str:
    """Among `CASES`.

    >>> count(0.2953), count(0.0042), count(0.0)
    ('295', '4.2', '0')
    """
    return fixed(CASES * share, int(CASES * abs(share) < 9.95), signed)


def share(value: float) -> str:
    """With the digits that a small one needs.

    >>> share(0.2953), share(0.0082), share(1.0)
    ('29.5%', '0.82%', '100.0%')
    """
    return percent(value, 1 if abs(value) >= 0.1 else min(max(places(100 * value, 2), 2), 4))


def rate(level: Interval) -> Cell:
    ends = " to ".join(fixed(100 * end, 1) for end in level[1:])
    return Cell(percent(level.estimate), ends * bool(level.low < level.high))


def in_hundredths(change: Interval, unit: str, digits: int = 1) -> Cell:
    """With at least so many digits, and one decimal if it is under 10.

    >>> in_hundredths(Interval(0.217, 0.121, 0.298), "%")[:2]
    ('+22%', '+12 to +30')
    >>> in_hundredths(Interval(-0.00004, -0.004, 0.0041), " points")[:2]
    ('0 points', '−0.4 to +0.4')
    """
    largest = 100 * max(abs(change.estimate), abs(change.high - change.low) / 2)
    decimals = 0 if largest >= 9.95 else min(max(places(largest, digits), 1), 4)
    return _written(change, lambda value: fixed(100 * value, decimals, signed=True), unit)


def points(change: Interval) -> Cell:
    """The change in a share."""
    return in_hundredths(change, " points")


def gain_points(change: Interval) -> Cell:
    """The change in a gain, which is a small share of income or utility."""
    return in_hundredths(change, " points", digits=2)


def _written(change: Interval, write: Callable[[float], str], unit: str = "") -> Cell:
    if math.isnan(change.estimate):
        return Cell("–")
    if not (change.estimate or change.low < change.high):
        return Cell("none")
    ends = f"{write(change.low)} to {write(change.high)}" * bool(change.low < change.high)
    return Cell(write(change.estimate) + unit, ends, bold=change.low > 0 or change.high < 0)


def amount(metric: str, value: float, setting: Setting, signed: bool = False) -> str:
    """One of everyone's metrics: money or a count for `CASES`, or else a share."""
    if metric in _MONEY:
        return money(CASES * value, setting.currency, signed)
    return count(value, signed) if metric in _COUNTS else share(value)


def difference(metric: str, change: Interval, setting: Setting) -> Cell:
    if metric not in (*_MONEY, *_COUNTS):
        return gain_points(change)
    bare = replace(setting, currency=None)
    cell = _written(change, lambda value: amount(metric, value, bare, signed=True))
    return cell._replace(text=amount(metric, change.estimate, setting, signed=True))


class Total(NamedTuple):
    """One of everyone's metrics under some rule, beside the rule that it is compared with."""

    metric: str
    new: Measure
    old: Measure
    setting: Setting

    @property
    def before(self) -> str:
        return amount(self.metric, self.old.level.estimate, self.setting)

    @property
    def after(self) -> str:
        return amount(self.metric, self.new.level.estimate, self.setting)

    @property
    def is_relative(self) -> bool:
        """A change is in per cent only of what is clearly above nothing, and does not go below."""
        return self.old.level.low > 0 and self.new.change.estimate >= -self.old.level.estimate

    @property
    def change(self) -> Cell:
        if not self.is_relative:
            return difference(self.metric, self.new.change, self.setting)
        least = -1 if self.metric in (*_COUNTS, "lent_per_case") else -math.inf  # none is below 0
        shares = (max(x / self.old.level.estimate, least) for x in self.new.change)
        return in_hundredths(Interval(*shares), "%")

    @property
    def is_nil(self) -> bool:
        """Whether the change is too small to write."""
        return not any(digit in self.change.text for digit in "123456789")

    @property
    def size(self) -> str:
        """Of the change, without its sign."""
        return self.change.text.replace("+", "").replace("−", "")


def interval_in(row: Mapping[str, Any], column: str) -> Interval:
    """From a result table, which has its ends beside it."""
    return Interval(*(row[column + end] for end in ("", "_low", "_high")))
