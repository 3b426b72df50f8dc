"""How some decisions treat each group, on all rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.measures import ratios, terms
from nashfair.measures.compared import SIGNIFICANCE, Compared, leader, with_ends
from nashfair.measures.controls import Controls, Model
from nashfair.measures.estimated import Estimated, EstimatedGroups
from nashfair.measures.ratios import Counts
from nashfair.measures.record import EVERYONE, Record
from nashfair.measures.sums import Ledger, Tally, by_group, fractions, only
from nashfair.rules.batch import Attribute

#: New York's Local Law 144 lets an audit leave out only groups under this share of the rows.
LEAST_SHARE = 0.02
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
adjusted_ratio adjusted_ratio_low adjusted_ratio_high scoring_rate scoring_ratio audited
ratio_to_highest share_compared odds_ratio odds_ratio_low odds_ratio_high controlled_ratio
controlled_ratio_low controlled_ratio_high controlled_shortfall controlled_p_corrected
controlled_finding linear_rate linear_ratio linear_ratio_low linear_ratio_high""".split()
#: Strata give no ratio if under this share of a group's cases have one of the reference in theirs.
LEAST_COMPARED = 0.5


@dataclass(frozen=True, eq=False)
class Audit:
    """Controls and terms are about the record's first decisions: the real ones, if it has them."""

    record: Record
    #: A group's rate is judged if it rests on so many cases.
    least: float
    #: By attribute, the place of its reference group, if the user named one.
    named: Mapping[str, int]
    #: A number for each case's stratum, if ratios are to be adjusted.
    strata: Ints | None = None
    #: Whether each case's score is better than the median, if there is a score.
    high: Bools | None = None
    controls: Controls | None = None
    estimated: Sequence[Estimated] = ()

    def table(self) -> pd.DataFrame:
        """For each set of decisions and each attribute, a row for everyone and for each group."""
        tables, models = [], self.models
        for name, attributes in self._groups.items():
            for groups in attributes:
                columns = groups.columns()
                if model := models.get(columns["attribute"]):
                    columns |= model.columns()
                tables.append(pd.DataFrame(columns | {"audited": name}).reindex(columns=_COLUMNS))
            models = {}
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def _groups(self) -> dict[str, list["_Groups | EstimatedGroups"]]:
        found: dict[str, list[_Groups | EstimatedGroups]] = {}
        high = {} if self.high is None else {"high": self.high}
        for name, granted in self.record.decisions.items():
            tally = Ledger(self.record, granted, only()).tally({"granted": granted, **high})
            found[name] = [_Groups(self, granted, tally, k) for k in tally.attributes if k.name]
            found[name] += [
                EstimatedGroups(self.record, granted, k, self.least, self.named.get(k.name))
                for k in self.estimated
            ]
        return found

    @property
    def _first(self) -> tuple[Bools, list[Compared]]:
        name, granted = next(iter(self.record.decisions.items()))
        return granted, [groups.compared for groups in self._groups[name] if groups.compared]

    @cached_property
    def models(self) -> dict[str, Model]:
        """By attribute, if there are controls and groups to test."""
        if not self.controls:
            return {}
        granted, attributes = self._first
        self.controls.require_overlap(granted)
        tested = (each for each in attributes if len(each.tested))
        return {each.name: Model(self.record, granted, self.controls, each) for each in tested}

    def terms(self, given: Mapping[str, Floats]) -> pd.DataFrame:
        """For each term and attribute, a row for each group."""
        (granted, attributes), tables = self._first, []
        for name, values in given.items():
            shown = terms.priced(self.record, granted & ~np.isnan(values))
            for each in attributes:
                table = terms.term_table(
                    self.record, values, each, self.controls, self.least, shown
                )
                tables.append(table.assign(term=name))
        found = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
        return found.reindex(columns=terms.COLUMNS)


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

    def columns(self) -> dict[str, Any]:
        names = [EVERYONE, *self.attribute.groups]
        columns = {"group": names, "attribute": self.attribute.name} | self._rates()
        if compared := self.compared:
            columns |= {"reference_group": names[compared.reference]} | self._against(compared)
            columns |= self._adjusted(compared)
            columns["ratio_to_highest"] = self._to_highest(self._selected)
        if "high" in self.tally.rules:
            high = self._counts(rule=1)
            columns |= {"scoring_rate": high.rate, "scoring_ratio": self._to_highest(high)}
        return columns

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

    def _counts(self, rule: int) -> Counts:
        sums = self.tally.sums
        return Counts(*(by_group(sums[k][:, rule], self.attribute) for k in ("granted", "n")))

    @cached_property
    def _selected(self) -> Counts:
        return self._counts(rule=0)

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
        sums = {k: by_group(each[:, 0], self.attribute) for k, each in self.tally.sums.items()}
        found = fractions(sums, selective=self.tally.selective)
        for name, metric, counted_by in _RATES:
            counts = Counts(*found[metric])
            columns[name] = counts.rate * (1 if counted_by == "n" else masked)
            ends = ratios.clopper_pearson(counts.resized(self._effective[counted_by]))
            judged = (n(counted_by) >= self.audit.least) & ~np.isnan(columns[name])
            columns[f"{name}_low"], columns[f"{name}_high"] = np.where(judged, ends, np.nan)
        return columns

    @cached_property
    def _member(self) -> Ints:
        return self.attribute.of_cell[self.audit.record.cell] + 1

    def _beside(self, reference: int) -> Compared:
        name, groups = self.attribute.name, [EVERYONE, *self.attribute.groups]
        named = name in self.audit.named
        return Compared(name, groups, self._member, self._known, self._large, reference, named)

    @cached_property
    def compared(self) -> Compared | None:
        """If no group can be judged, the reference is the highest of those that the law counts."""
        if (place := self.audit.named.get(self.attribute.name)) is not None:
            return self._beside(place + 1)
        rate, among = self._selected.rate, self._large if self._large.any() else self._lawful

        def behind(reference: int) -> int:
            compared = self._beside(reference)
            clear = compared.corrected(self._p_values(compared)) < SIGNIFICANCE
            return int((clear & (rate < rate[reference])).sum())

        if not among.any():
            return None
        return self._beside(leader(rate, self._effective["n"], among, behind))

    @property
    def _lawful(self) -> Bools:
        """The groups that Local Law 144 does not let an audit leave out."""
        return self._known & (self._cases("n") >= LEAST_SHARE * self._cases("n")[0])

    def _to_highest(self, counts: Counts) -> Floats:
        among = self._lawful if self._lawful.any() else self._known
        return self._ratios(counts, int(np.where(among, counts.rate, -1).argmax()), among)

    def _ratios(self, counts: Counts, reference: int, among: Bools) -> Floats:
        """In everyone's place stands the lowest `among` some groups."""
        found = np.where(self._known, divide(counts.rate, counts.rate[reference]), np.nan).round(12)
        among = among | (np.arange(len(found)) == reference)
        found[0] = found[among].min() if among.sum() > 1 else np.nan
        return found

    def _p_values(self, compared: Compared) -> Floats:
        counts, p = (
            self._selected.resized(self._effective["n"]),
            np.full(len(self._known), np.nan),
        )
        for group in compared.tested:
            p[group] = ratios.fisher(counts.at(group), counts.at(compared.reference))
        return p

    def _against(self, compared: Compared) -> dict[str, Any]:
        selected, reference, tested = self._selected, compared.reference, compared.tested
        ratio = self._ratios(selected, reference, self._large)
        effective, (low, high) = (
            selected.resized(self._effective["n"]),
            np.full((2, len(ratio)), np.nan),
        )
        low[tested], high[tested] = ratios.koopman(effective.at(tested), effective.at(reference))
        corrected = compared.corrected(p := self._p_values(compared))
        under = under_four_fifths(selected, selected.at(reference))
        short = np.maximum(selected.rate[reference] - selected.rate, 0)
        return {
            **with_ends("impact_ratio", np.array([ratio, low, high])),
            "p_value": p,
            "p_corrected": corrected,
            "shortfall": np.where(self._known, short * self._cases("n"), np.nan).round(6),
            "finding": compared.findings(under, (corrected < SIGNIFICANCE) & (ratio < 1)),
        }

    def _adjusted(self, compared: Compared) -> dict[str, Any]:
        if self.audit.strata is None:
            return {}
        record, reference = self.audit.record, compared.reference
        mass = np.ones(len(record)) if record.mass is None else record.mass
        count = 1 if record.count is None else record.count
        rows = pd.DataFrame({"granted": mass * self.granted, "n": mass, "cases": count})
        sums = rows.groupby([self._member, self.audit.strata]).sum()
        shrunk = divide(self._effective["n"], self._selected.n)
        ratio, variance, p, share = np.full((4, len(shrunk)), np.nan)
        ratio[reference] = 1
        for group in compared.tested:
            both = sums.xs(group).align(sums.xs(reference), join="inner", axis=0)
            own, other = (each.to_numpy(float).T for each in both)
            share[group] = own[2].sum() / self._cases("n")[group]
            if share[group] >= LEAST_COMPARED:
                ratio[group], _ = ratios.mantel_haenszel(Counts(*own[:2]), Counts(*other[:2]))
                effective = Counts(*own[:2] * shrunk[group]), Counts(*other[:2] * shrunk[reference])
                variance[group] = ratios.mantel_haenszel(*effective)[1]
                p[group] = ratios.cochran(*effective, own[2] + other[2])
        return {
            **with_ends("adjusted_ratio", ratios.around(ratio, variance)),
            "share_compared": share,
            **compared.among_like_cases(ratio, np.where(np.isnan(ratio), np.nan, p)),
        }
