"""How some decisions treat each group, on all rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.measures import ratios
from nashfair.measures.ratios import Counts
from nashfair.measures.record import EVERYONE, Record
from nashfair.measures.sums import Ledger, Tally, by_group, fractions, only
from nashfair.rules.batch import Attribute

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


@dataclass(frozen=True, eq=False)
class Audit:
    record: Record
    #: A group's rate is judged if it rests on so many cases.
    least: float
    #: By attribute, the place of its reference group, if the user named one.
    named: Mapping[str, int]
    #: A number for each case's stratum, if ratios are to be adjusted.
    strata: Ints | None = None
    #: Whether each case's score is better than the median, if there is a score.
    high: Bools | None = None

    def table(self) -> pd.DataFrame:
        """For each set of decisions and each attribute, a row for everyone and for each group."""
        tables, high = [], {} if self.high is None else {"high": self.high}
        for name, granted in self.record.decisions.items():
            tally = Ledger(self.record, granted, only()).tally({"granted": granted, **high})
            for attribute in tally.attributes:
                tables.append(_Groups(self, granted, tally, attribute).table().assign(audited=name))
        return pd.concat(tables, ignore_index=True)


def above_median(cases: Record, score: Floats) -> Bools:
    """The cases that Local Law 144's scoring rate counts."""
    mass = None if cases.mass is None else cases.mass / cases.mass.min()
    return score > np.quantile(score, 0.5, method="inverted_cdf", weights=mass)


def under_four_fifths(own: Counts, reference: Counts) -> Bools:
    """Exact for whole numbers. The last factor is for the rounding in sums of weights."""
    return 5 * own.hits * reference.n < 4 * reference.hits * own.n * (1 - 1e-14)


@dataclass(frozen=True, eq=False)
class _Groups:
    """One attribute. Every array has everyone first, and then each group."""

    audit: Audit
    granted: Bools
    tally: Tally
    attribute: Attribute

    def table(self) -> pd.DataFrame:
        names = [EVERYONE, *self.attribute.groups]
        columns = {"group": names, "attribute": self.attribute.name} | self._rates()
        if (reference := self._reference(self._selected())) is not None:
            columns |= {"reference_group": names[reference]} | self._against(reference)
            columns |= self._adjusted(reference)
        if "high" in self.tally.rules:
            high = self._selected(rule=1)
            columns["scoring_rate"] = high.rate
            if (reference := self._reference(high)) is not None:
                columns["scoring_ratio"] = self._ratios(high, reference)
        return pd.DataFrame(columns).reindex(columns=_COLUMNS)

    def _cases(self, name: str) -> Floats:
        return self.tally.cases(name, self.attribute)[:, 0]

    @cached_property
    def _effective(self) -> dict[str, Floats]:
        """By the sum that counts them, how many cases the share approved is worth."""
        record = self.audit.record
        if record.weight is None and record.person is None:
            return {name: self._cases(name) for *_, name in _RATES}
        among = {"good": record.good & record.counted, "bad": record.bad & record.counted}
        return {
            name: record.effective_size(self.granted, rows, self.attribute)
            for name, rows in (among | {"n": np.ones(len(record), dtype=bool)}).items()
        }

    def _sums(self, rule: int = 0) -> dict[str, Floats]:
        return {k: by_group(each[:, rule], self.attribute) for k, each in self.tally.sums.items()}

    def _selected(self, rule: int = 0) -> Counts:
        sums = self._sums(rule)
        return Counts(sums["granted"], sums["n"])

    @cached_property
    def _known(self) -> Bools:
        return np.r_[False, ~self.attribute.unknown] & (self._cases("n") > 0)

    @cached_property
    def _large(self) -> Bools:
        return np.r_[False, self.tally.compared(self.attribute, self.audit.least)["selection_rate"]]

    def _rates(self) -> dict[str, Any]:
        """A group of a few people shows its decisions, and nothing of its outcomes."""
        n, masked = self._cases, np.where(self.tally.hidden[self.attribute.name], np.nan, 1)
        columns: dict[str, Any] = {name: n(name).astype(int) for name in ("n", "granted")}
        columns["no_outcome"] = (n("n") - n("good") - n("bad")).astype(int)
        for outcome in ("good", "bad"):
            columns[f"granted_{outcome}"] = masked * n(f"granted_{outcome}")
            columns[f"refused_{outcome}"] = masked * (n(outcome) - n(f"granted_{outcome}"))
        found = fractions(self._sums(), selective=self.tally.selective)
        for name, metric, counted_by in _RATES:
            counts = Counts(*found[metric])
            columns[name] = counts.rate * (1 if counted_by == "n" else masked)
            ends = ratios.clopper_pearson(counts.resized(self._effective[counted_by]))
            judged = (n(counted_by) >= self.audit.least) & ~np.isnan(columns[name])
            columns[f"{name}_low"], columns[f"{name}_high"] = np.where(judged, ends, np.nan)
        return columns

    def _reference(self, counts: Counts) -> int | None:
        """If every group is too small to judge, it is the highest of those that the law counts."""
        n = self._cases("n")
        if (place := self.audit.named.get(self.attribute.name)) is not None:
            return place + 1
        among = self._large if self._large.any() else self._known & (n >= LEAST_SHARE * n[0])
        return int(np.where(among, counts.rate, -1).argmax()) if among.any() else None

    def _ratios(self, counts: Counts, reference: int) -> Floats:
        """In everyone's place stands the lowest of the judged groups'."""
        found = np.where(self._known, divide(counts.rate, counts.rate[reference]), np.nan).round(12)
        among = self._large | (np.arange(len(found)) == reference)
        found[0] = found[among].min() if among.sum() > 1 else np.nan
        return found

    def _against(self, reference: int) -> dict[str, Any]:
        selected = self._selected()
        ratio, effective = self._ratios(selected, reference), selected.resized(self._effective["n"])
        tested = self._others(reference)
        low, high, p, corrected = np.full((4, len(ratio)), np.nan)
        low[tested], high[tested] = ratios.koopman(effective.at(tested), effective.at(reference))
        p[tested] = [ratios.fisher(effective.at(k), effective.at(reference)) for k in tested]
        # Had chance put another group on top, any other pair might have been compared.
        pairs = len(tested) * (len(tested) + 1) // 2
        tests = len(tested) if self.attribute.name in self.audit.named else pairs
        corrected[tested] = ratios.holm(p[tested], tests)

        under = under_four_fifths(selected, selected.at(reference))
        real = (corrected < SIGNIFICANCE) & (ratio < 1)
        short = np.maximum(selected.rate[reference] - selected.rate, 0)
        return {
            "impact_ratio": ratio,
            "impact_ratio_low": low,
            "impact_ratio_high": high,
            "p_value": p,
            "p_corrected": corrected,
            "shortfall": np.where(self._known, short * self._cases("n"), np.nan).round(6),
            "finding": np.where(self._large, _FINDINGS[1 * under, 1 * real], np.nan),
        }

    def _others(self, reference: int) -> Ints:
        """The groups that are tested against the reference."""
        return np.setdiff1d(np.flatnonzero(self._large), reference)

    def _adjusted(self, reference: int) -> dict[str, Floats]:
        if self.audit.strata is None:
            return {}
        record = self.audit.record
        mass = np.ones(len(record)) if record.mass is None else record.mass
        rows = pd.DataFrame({"granted": mass * self.granted, "n": mass})
        sums = rows.groupby([self.attribute.of_cell[record.cell] + 1, self.audit.strata]).sum()
        shrunk = divide(self._effective["n"], self._selected().n)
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
