"""The groups of one attribute beside their reference, and what counts as a finding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.measures.ratios import holm
from nashfair.measures.record import Record
from nashfair.measures.regression import Design, indicators, mass_of
from nashfair.measures.sums import FOUR_FIFTHS

#: A corrected p-value under this is significant.
SIGNIFICANCE = 0.05
#: By whether the ratio is under four-fifths, and whether it is significantly under 1.
_FINDINGS = np.array([["none", "small but real"], ["unclear", "adverse"]], dtype=object)


@dataclass(frozen=True, eq=False)
class Compared:
    """Every array by group has a first place for everyone, which is never judged."""

    name: str
    groups: Sequence[str]
    #: Each case's place in `groups`, or a row of its probabilities if the groups are estimated.
    member: Ints | Floats
    #: The groups that are known, and those of them that are large enough to judge.
    known: Bools
    judged: Bools
    reference: int
    #: Whether the user named the reference.
    named: bool

    @property
    def estimated(self) -> bool:
        return self.member.ndim == 2

    @cached_property
    def members(self) -> csr_array:
        if self.estimated:
            return csr_array(self.member)
        return indicators(self.member.astype(int), len(self.groups))

    @property
    def tested(self) -> Ints:
        return np.setdiff1d(np.flatnonzero(self.judged), self.reference)

    def regressors(self) -> tuple[Ints, Bools]:
        """The groups that get a column in a regression, and the cases that it is fitted on."""
        used = (self.known if self.estimated else self.judged).copy()
        used[self.reference] = True
        return np.setdiff1d(np.flatnonzero(used), self.reference), self.members @ used > 0

    def sizes(self, cases: Record, among: Bools) -> Floats:
        """Kish's effective number of people in each group."""
        members = Design(np.zeros((len(cases), 0)), self.members)
        total = members.totals(mass_of(cases, among))
        return divide(total**2, members.spread(cases, 1.0 * among).diagonal(), empty=0)

    def freedom(self, sizes: Floats) -> Floats:
        """Of a comparison with the reference: the smaller group's."""
        return np.maximum(np.minimum(sizes, sizes[self.reference]) - 1, 1)

    def corrected(self, p: Floats) -> Floats:
        """Had chance put another group on top, any other pair might have been compared."""
        tested, found = self.tested[~np.isnan(p[self.tested])], np.full(len(p), np.nan)
        pairs = len(self.tested) * (len(self.tested) + 1) // 2
        found[tested] = holm(p[tested], len(self.tested) if self.named else pairs)
        return found

    def findings(self, under: Bools, behind: Bools) -> NDArray[Any]:
        return np.where(self.judged, _FINDINGS[1 * under, 1 * behind], np.nan)

    def among_like_cases(self, ratio: Floats, p: Floats) -> dict[str, Any]:
        """A reference that was chosen for leading overall has a finding if it is clearly behind."""
        corrected = self.corrected(p)
        clear = corrected < SIGNIFICANCE
        under, behind = ratio.round(12) < FOUR_FIFTHS, clear & (ratio < 1)
        lead = 1 if self.named else ratio[clear].max(initial=1)
        under[self.reference], behind[self.reference] = 1 / lead < FOUR_FIFTHS, lead > 1
        compared = ~np.isnan(corrected)
        compared[self.reference] = compared.any()
        finding = np.where(compared, self.findings(under, behind), np.nan)
        return {"controlled_p_corrected": corrected, "controlled_finding": finding}


def leader(rate: Floats, size: Floats, among: Bools, behind: Callable[[int], int]) -> int:
    """The group with the highest rate, unless more groups are clearly `behind` a larger one.

    >>> rate, size, shown = np.array([0.86, 0.85, 0.65]), np.array([22, 1000, 400]), [0, 1, 0]
    >>> leader(rate, size, size > 0, shown.__getitem__)
    1
    """
    places = np.flatnonzero(among)
    places = places[np.argsort(-rate[places], kind="stable")]
    largest_yet = np.diff(np.maximum.accumulate(size[places]), prepend=-1) > 0
    first, *larger = places[largest_yet].tolist()
    return int(max(first, *larger, key=behind) if larger else first)


def with_ends(name: str, intervals: Floats) -> dict[str, Floats]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), intervals, strict=True))
