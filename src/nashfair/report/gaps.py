"""One group's gap in words: overall, and among like cases."""

from dataclasses import dataclass
from math import isfinite
from typing import Any, NamedTuple

from nashfair.display.rendering import percent
from nashfair.measures.compared import SIGNIFICANCE
from nashfair.measures.sums import FOUR_FIFTHS

#: A row of audit.csv, with a `name` and a `title`, and whether it is `unknown` or `crossed`.
Row = dict[str, Any]


class Ratio(NamedTuple):
    """A group's approval rate over that of the group that it is set `against`."""

    against: Row
    #: One estimate, or the two of an estimated group. The interval covers both.
    values: list[float]
    low: float
    high: float
    p: float
    finding: str

    @classmethod
    def of(cls, row: Row, against: Row, keys: list[str], tested_by: str = "") -> "Ratio | None":
        test = row[f"{tested_by}p_corrected"], row[f"{tested_by}finding"]
        if not ((keys := [key for key in keys if isfinite(row[key])]) and isfinite(test[0])):
            return None
        low, high = ([row[key + end] for key in keys] for end in ("_low", "_high"))
        return cls(against, sorted(row[key] for key in keys), min(low), max(high), *test)

    def reversed(self, against: Row, finding: str) -> "Ratio":
        return Ratio(against, [1 / self.values[0]], 1 / self.high, 1 / self.low, self.p, finding)

    @property
    def behind(self) -> bool:
        return self.p < SIGNIFICANCE and self.values[-1] < 1

    @property
    def ahead(self) -> bool:
        return self.p < SIGNIFICANCE and self.values[0] > 1

    @property
    def value(self) -> str:
        return " to ".join(map(ratio, self.values))

    def __str__(self) -> str:
        ends = f" (95% interval {ratio(self.low)} to {ratio(self.high)})"
        return self.value + ends * isfinite(self.low)

    @property
    def by_four_fifths(self) -> str:
        if self.high < FOUR_FIFTHS:
            return "clearly under four-fifths"
        if self.values[-1] < FOUR_FIFTHS:
            higher = f", though the true ratio could be as high as {ratio(self.high)}"
            return "under four-fifths" + higher * isfinite(self.high)
        if self.values[0] < FOUR_FIFTHS:
            return "on either side of four-fifths"
        lower = f", though the true ratio could be as low as {ratio(self.low)}"
        return "not under four-fifths" + lower * (self.low < FOUR_FIFTHS)

    @property
    def chance(self) -> str:
        sure = "is unlikely to be" if self.p < SIGNIFICANCE else "may be"
        return f"{sure} chance (p {'= ' * (self.p >= 0.001)}{p_value(self.p)})"


@dataclass(frozen=True, eq=False)
class Gap:
    row: Row
    overall: Ratio
    #: Among like cases. None if none were asked for, or if none could be compared.
    alike: Ratio | None
    #: Whether like cases were asked for, whether the groups are estimated, and the rows weighted.
    controlled: bool
    estimated: bool
    weighted: bool
    #: Such as "approved".
    granted: str

    @property
    def leading(self) -> Ratio:
        """The ratio that matters most."""
        if self.alike and (self.alike.behind or self.overall.finding == "none"):
            return self.alike
        return self.overall

    @property
    def rank(self) -> tuple[int, bool, float]:
        """By how sure it is, with intersections last, and then by the approvals surely lost."""
        found = self.leading
        lost = 1 - (found.high if found.behind and isfinite(found.high) else found.values[-1])
        sureness = 2 if not found.behind else 0 if found is self.alike else 1
        approvals = lost * found.against["selection_rate"] * self.row["n"]
        return sureness, self.row["crossed"], -approvals

    @property
    def headline(self) -> str:
        overall, alike = self.overall, self.alike
        first = overall if overall.behind else self.leading
        text = (
            f"the group “{self.row['name']}” is {'clearly ' * first.behind}{self.granted} less "
            f"often than “{first.against['name']}”{', but that may be chance' * (not first.behind)}"
            f". Its {'estimated ' * self.estimated}ratio is {first.value}: "
        )
        understated = self.estimated and first is overall and len(first.values) < 2
        text += "the true one is probably lower." if understated else f"{first.by_four_fifths}."
        if first is alike:
            leads = overall.values[0] >= 1
            hidden = "it is not behind" if leads else "it shows no clear gap"
            return f"Among like cases, {text} Over all cases {hidden}."
        if not alike:
            return f"T{text[1:]}" + " No like cases can be compared." * self.controlled
        left = "the gap remains" if alike.behind else "no clear gap is left"
        left = "it is clearly ahead" if alike.ahead else left
        return f"T{text[1:]} Among like cases {left}, with a ratio of {alike.value}."

    @property
    def account(self) -> str:
        row, overall = self.row, self.overall
        about, reference = "about " * self.estimated, overall.against
        text = f"{percent(row['selection_rate'])} of {about}{row['n']:,} were {self.granted}"
        if reference is row:
            return f"{text}, and it is the reference group. {self._among_like_cases}"
        text += f", against {percent(reference['selection_rate'])} of {reference['name']}. "
        if not self.estimated:
            text += f"That is a ratio of {overall}."
        elif len(overall.values) > 1:
            text += (
                f"That weighted estimate is a ratio of {ratio(row['impact_ratio'])}, and the "
                f"linear one is {ratio(row['linear_ratio'])}. Their 95% intervals together run "
                f"from {ratio(overall.low)} to {ratio(overall.high)}."
            )
        else:
            text += f"That weighted estimate, which tends to understate a gap, is {overall}."
        if short := round(row["shortfall"]):
            unit = f" of the table's {row['n']:,} cases, counted without weights," * self.weighted
            text += f" At the higher rate, about {short:,} more{unit} would have been "
            text += f"{self.granted}. The gap {overall.chance}."
        return f"{text} {self._among_like_cases}".strip()

    @property
    def _among_like_cases(self) -> str:
        if not (alike := self.alike):
            return "No like cases can be compared." * self.controlled
        other = f" to {alike.against['name']}" * (alike.against is not self.overall.against)
        verdict = f"and that gap {alike.chance}" if alike.finding != "none" else "with no clear gap"
        verdict = "so it is clearly ahead" if alike.ahead else verdict
        text = f"Among like cases the ratio{other} is {alike}, {verdict}."
        if other or not isfinite(self.row["controlled_shortfall"]):
            return text
        raw, left = round(self.row["shortfall"]), round(self.row["controlled_shortfall"])
        if left and (self.estimated or left >= raw):  # an estimated group's raw one is too low
            return f"{text} That comes to about {left:,} cases."
        if left:
            explained = f"about {raw - left:,} of the {raw:,}"
            return f"{text} The controls explain {explained}, and leave {left:,}."
        return text + " The controls explain the whole shortfall." * bool(raw)


def ratio(value: float) -> str:
    """Three decimals. What is under four-fifths is never rounded up to it.

    >>> ratio(0.97935), ratio(0.79996), ratio(0.8)
    ('0.979', '0.799', '0.800')
    """
    return f"{min(value, 0.799) if value < FOUR_FIFTHS else value:.3f}" if isfinite(value) else "–"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}" if isfinite(p) else "–"
