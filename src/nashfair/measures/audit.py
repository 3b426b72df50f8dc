"""How some decisions treat each group, on all rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.cases.cases import Cases
from nashfair.cases.groups import EVERYONE
from nashfair.errors import InputError
from nashfair.measures import ratios
from nashfair.measures.ratios import Counts
from nashfair.measures.sums import Ledger, Sample, Tally, by_group, fractions
from nashfair.privacy import FEWEST_ROWS
from nashfair.rules.batch import Attribute, Batch

#: A corrected p-value under this is significant.
SIGNIFICANCE = 0.05
#: New York's Local Law 144 lets an audit leave out only groups under this share of the rows.
LEAST_SHARE = 0.02
#: By whether the ratio is under four-fifths, and whether it is significantly under 1.
_FINDINGS = np.array([["none", "small but real"], ["unclear", "adverse"]], dtype=object)
#: The audit's name for each rate, its metric, and the sum that counts the cases behind it.
_RATES = (
    ("selection_rate", "selection_rate", "n"),
    ("good_refused_rate", "fnr", "good"),
    ("bad_granted_rate", "fpr", "bad"),
)
_COLUMNS = """group n granted_good granted_bad refused_good refused_bad no_outcome granted
selection_rate selection_rate_low selection_rate_high good_refused_rate good_refused_rate_low
good_refused_rate_high bad_granted_rate bad_granted_rate_low bad_granted_rate_high impact_ratio
reference_group attribute impact_ratio_low impact_ratio_high p_value p_corrected shortfall finding
adjusted_ratio adjusted_ratio_low adjusted_ratio_high scoring_rate scoring_ratio audited""".split()


class Decisions(NamedTuple):
    #: Whose they are, as the column `audited` says it.
    name: str
    #: Of all the cases: which have a decision, and which are granted.
    decided: Bools
    granted: Bools
    #: Whether outcomes are known only for grants.
    selective: bool = False


@dataclass(frozen=True, eq=False)
class Audit:
    cases: Cases
    #: A group's rate is judged if it rests on so many cases.
    least: float
    #: By attribute, the place of its reference group, if the user named one.
    named: Mapping[str, int]
    #: A number for each case's stratum, if ratios are to be adjusted.
    strata: Ints | None = None
    #: Whether each case's score is better than the median, if there is a score.
    high: Bools | None = None

    def table(self, audited: Iterable[Decisions]) -> pd.DataFrame:
        """For each set of decisions and each attribute, a row for everyone and for each group."""
        tables = []
        for decisions in audited:
            tally, by_stratum = self._counted(decisions)
            for attribute in tally.attributes:
                repeats = self._repeats(decisions.decided, attribute)
                groups = _Groups(tally, attribute, self.least, self.named, repeats, by_stratum)
                tables.append(groups.table().assign(audited=decisions.name))
        return pd.concat(tables, ignore_index=True)

    def _counted(self, decisions: Decisions) -> tuple[Tally, pd.DataFrame | None]:
        """The tally, and the sums of each intersection of groups in each stratum that it has."""
        cell, rows = self.cases.groups.codes, decisions.decided
        unscored = np.broadcast_to(0.0, len(cell))
        batch = Batch(unscored, unscored, unscored, cell)
        granted = decisions.granted[rows]
        ledger = Ledger(Sample(self.cases, batch, rows, decisions.selective), granted, lambda _: ())
        high = {} if self.high is None else {"high": self.high[rows]}
        tally = ledger.tally({"granted": granted, **high})
        if self.strata is None:
            return tally, None
        cells = len(self.cases.groups.names)
        bucket, found = pd.factorize(self.strata[rows] * cells + cell[rows])
        sums = dict(zip(ledger.names, ledger.sums([granted], bucket, len(found))[0], strict=True))
        return tally, pd.DataFrame(sums | {"stratum": found // cells, "cell": found % cells})

    def _repeats(self, rows: Bools, attribute: Attribute) -> Floats | float:
        """How many times a group's cases overstate its evidence if each person's are all alike."""
        cases, groups = self.cases, len(attribute.groups)
        if cases.person is None:
            return 1
        mass, weight = (np.ones(len(cases)) if x is None else x for x in (cases.mass, cases.weight))
        cell, cells = cases.groups.codes[rows], len(cases.groups.names)
        apart = by_group(np.bincount(cell, (mass * weight)[rows], cells), attribute)
        person, found = pd.factorize(cases.person[rows] * groups + attribute.of_cell[cell])
        together = np.bincount(found % groups, np.bincount(person, mass[rows]) ** 2, groups)
        return divide(np.r_[together.sum(), together], apart, empty=1)


def above_median(cases: Cases, score: Floats) -> Bools:
    """The cases that Local Law 144's scoring rate counts."""
    mass = None if cases.mass is None else cases.mass / cases.mass.min()
    return score > np.quantile(score, 0.5, method="inverted_cdf", weights=mass)


def under_four_fifths(own: Counts, reference: Counts) -> Bools:
    """Exact for whole numbers. The last factor is for the rounding in sums of weights."""
    return 5 * own.hits * reference.n < 4 * reference.hits * own.n * (1 - 1e-14)


@dataclass(frozen=True, eq=False)
class _Groups:
    """One attribute. Every array has everyone first, and then each group."""

    tally: Tally
    attribute: Attribute
    least: float
    named: Mapping[str, int]
    repeats: Floats | float
    by_stratum: pd.DataFrame | None

    def table(self) -> pd.DataFrame:
        names = [EVERYONE, *self.attribute.groups]
        columns = {"group": names, "attribute": self.attribute.name} | self._rates()
        if (reference := self._reference(self._selected())) is not None:
            columns |= {"reference_group": names[reference]} | self._compared(reference)
            columns |= self._adjusted(reference)
        if "high" in self.tally.rules:
            high = self._selected(rule=1)
            columns["scoring_rate"] = high.rate
            if (reference := self._reference(high)) is not None:
                columns["scoring_ratio"] = self._ratios(high, reference)
        return pd.DataFrame(columns).reindex(columns=_COLUMNS)

    def _cases(self, name: str) -> Floats:
        return self.tally.cases(name, self.attribute)[:, 0]

    def _effective(self, name: str) -> Floats:
        return self.tally.effective(name, self.attribute)[:, 0] / self.repeats

    def _sums(self, rule: int = 0) -> dict[str, Floats]:
        return {k: by_group(each[:, rule], self.attribute) for k, each in self.tally.sums.items()}

    def _selected(self, rule: int = 0) -> Counts:
        sums = self._sums(rule)
        return Counts(sums["granted"], sums["n"])

    @cached_property
    def _known(self) -> Bools:
        return np.r_[False, ~self.attribute.unknown] & (self._cases("n") > 0)

    @cached_property
    def _judged(self) -> Bools:
        return np.r_[False, self.tally.judged(self.attribute, self.least)["selection_rate"]]

    def _rates(self) -> dict[str, Any]:
        """A group of a few people shows its decisions, and nothing of its outcomes."""
        n, shown = self._cases, by_group(self.tally.people, self.attribute) >= FEWEST_ROWS
        masked = np.where(shown, 1, np.nan)
        columns: dict[str, Any] = {name: n(name).astype(int) for name in ("n", "granted")}
        columns["no_outcome"] = (n("n") - n("good") - n("bad")).astype(int)
        for outcome in ("good", "bad"):
            columns[f"granted_{outcome}"] = masked * n(f"granted_{outcome}")
            columns[f"refused_{outcome}"] = masked * (n(outcome) - n(f"granted_{outcome}"))
        found = fractions(self._sums(), selective=self.tally.selective)
        for name, metric, behind in _RATES:
            counts = Counts(*found[metric])
            columns[name] = counts.rate * (1 if behind == "n" else masked)
            ends = ratios.clopper_pearson(counts.resized(self._effective(behind)))
            judged = (n(behind) >= self.least) & ~np.isnan(columns[name])
            columns[f"{name}_low"], columns[f"{name}_high"] = np.where(judged, ends, np.nan)
        return columns

    def _reference(self, counts: Counts) -> int | None:
        """If every group is too small to judge, it is the highest of those that the law counts."""
        n = self._cases("n")
        if (place := self.named.get(self.attribute.name)) is not None:
            if not n[place + 1]:
                name = self.attribute.groups[place]
                raise InputError(f"`reference`: no row of {name!r} has a decision. Name another.")
            return place + 1
        among = self._judged if self._judged.any() else self._known & (n >= LEAST_SHARE * n[0])
        return int(np.where(among, counts.rate, -1).argmax()) if among.any() else None

    def _ratios(self, counts: Counts, reference: int) -> Floats:
        """In everyone's place stands the lowest of the judged groups'."""
        found = np.where(self._known, divide(counts.rate, counts.rate[reference]), np.nan).round(12)
        among = self._judged | (np.arange(len(found)) == reference)
        found[0] = found[among].min() if among.sum() > 1 else np.nan
        return found

    def _compared(self, reference: int) -> dict[str, Any]:
        selected = self._selected()
        ratio, effective = self._ratios(selected, reference), selected.resized(self._effective("n"))
        tested = self._others(reference)
        low, high, p, corrected = np.full((4, len(ratio)), np.nan)
        low[tested], high[tested] = ratios.koopman(effective.at(tested), effective.at(reference))
        p[tested] = [ratios.fisher(effective.at(k), effective.at(reference)) for k in tested]
        # Had chance put another group on top, any other pair might have been compared.
        pairs = len(tested) * (len(tested) + 1) // 2
        tests = len(tested) if self.attribute.name in self.named else pairs
        corrected[tested] = ratios.holm(p[tested], tests)

        under = under_four_fifths(selected, selected.at(reference))
        real = (corrected < SIGNIFICANCE) & (ratio < 1)
        behind = np.maximum(selected.rate[reference] - selected.rate, 0)
        return {
            "impact_ratio": ratio,
            "impact_ratio_low": low,
            "impact_ratio_high": high,
            "p_value": p,
            "p_corrected": corrected,
            "shortfall": np.where(self._known, behind * self._cases("n"), np.nan).round(6),
            "finding": np.where(self._judged, _FINDINGS[1 * under, 1 * real], np.nan),
        }

    def _others(self, reference: int) -> Ints:
        """The groups that are tested against the reference."""
        return np.setdiff1d(np.flatnonzero(self._judged), reference)

    def _adjusted(self, reference: int) -> dict[str, Floats]:
        if (table := self.by_stratum) is None:
            return {}
        table = table.assign(group=self.attribute.of_cell[table["cell"]] + 1)
        sums = table.groupby(["group", "stratum"])[["granted", "n"]].sum()
        shrunk = divide(self._effective("n"), self._selected().n)
        found = np.full((3, len(shrunk)), np.nan)
        found[0, reference] = 1
        for group in self._others(reference):
            both = sums.xs(group).align(sums.xs(reference), join="inner", axis=0)
            own, other = (each.to_numpy().T for each in both)
            ratio, _ = ratios.mantel_haenszel(Counts(*own), Counts(*other))
            effective = Counts(*own * shrunk[group]), Counts(*other * shrunk[reference])
            found[:, group] = ratio, *ratios.around(ratio, ratios.mantel_haenszel(*effective)[1])
        names = "adjusted_ratio", "adjusted_ratio_low", "adjusted_ratio_high"
        return dict(zip(names, found, strict=True))
