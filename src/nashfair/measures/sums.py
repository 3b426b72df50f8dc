"""What decisions come to. Every metric is a ratio of sums, so any set of rows can be pooled."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.cases.cases import Cases
from nashfair.cases.groups import EVERYONE
from nashfair.privacy import FEWEST_ROWS
from nashfair.rules.batch import Attribute, Batch
from nashfair.welfare.aversion import institution_gains
from nashfair.welfare.lending import loans_of
from nashfair.welfare.stakes import Gains

#: The four-fifths rule.
FOUR_FIFTHS = 0.8
#: Needs outcomes on both sides of the decision, so is undefined if only grants have them.
ERROR_METRICS = ("accuracy", "fpr", "fnr", "combined_error")
#: The rates that are compared between groups, and the sum that counts the cases behind each.
COUNTED_BY = {"selection_rate": "n", "fpr": "bad", "fnr": "good"}
#: The metrics that tell of decisions alone, and so are shown of any group.
OF_DECISIONS = (
    "n",
    "selection_rate",
    "newly_granted",
    "newly_refused",
    "impact_ratio",
    "lot_share",
)
#: The sums that count cases, of which a tally also knows the number without weights.
_COUNTS = ("n", "good", "bad", "granted", "granted_good", "granted_bad")
_LENT = "lent_per_case"
_TOTALS = {_LENT: "amount_lent", "profit_per_case": "profit"}

#: What a grant adds to each of the metrics that are no rates, by its outcome.
Worth = Callable[[Batch], Iterable[tuple[str, Gains]]]


def worth(batch: Batch) -> Iterator[tuple[str, Gains]]:
    yield "subject_welfare", batch.stakes.subject_gains
    yield "institution_welfare", institution_gains(batch.stakes)
    yield "bad_grants_per_case", Gains(np.zeros(()), np.ones(()))
    if loans := loans_of(batch.stakes):
        amount, terms = loans.amount, loans.terms
        yield _LENT, Gains(amount, amount)
        yield "profit_per_case", Gains(terms.interest * amount, -terms.loss * amount)
        yield "borrower_gain_per_case", Gains(terms.gain * amount, -terms.harm * amount)


def parties_gains(metrics: Collection[str]) -> list[str]:
    """The metric of people's gain, and that of the institution's, which is profit if it lends."""
    lends = "profit_per_case" in metrics
    return ["subject_welfare", "profit_per_case" if lends else "institution_welfare"]


@dataclass(frozen=True, eq=False)
class Sample:
    """The `rows` of the cases on which decisions are judged."""

    cases: Cases
    #: Of all the cases.
    batch: Batch
    rows: Bools
    #: Whether outcomes are known only for grants.
    selective: bool = False
    #: From the score's probability to the one that stands in for a missing outcome, if they differ.
    recalibration: Callable[[Floats, Ints], Floats] | None = None

    @cached_property
    def judged(self) -> Batch:
        return self.batch.take(self.rows)


class Ledger:
    """What each row of a sample counts for, and what granting it would add to each sum."""

    def __init__(self, sample: Sample, baseline: Bools, worth: Worth = worth) -> None:
        self._sample, batch, cases = sample, sample.judged, sample.cases
        good, known = cases.good[sample.rows], cases.has_outcome[sample.rows]
        bad, each, p = known & ~good, np.ones(len(batch)), batch.probability
        self._fixed = {"n": each, "good": good, "bad": bad, "baseline": baseline}
        added = {"granted": each, "granted_good": good, "granted_bad": bad}
        added["newly_granted"] = ~baseline
        result = np.where(
            known, good, sample.recalibration(p, batch.group) if sample.recalibration else p
        )
        for name, gains in worth(batch):
            if name == _LENT:
                added[name] = gains.up
            else:
                added[name], added[f"expected_{name}"] = gains.expected(result), gains.expected(p)
        self.names = [*self._fixed, *added]
        self._if_granted = added

    def sums(self, decisions: Iterable[Bools], bucket: Ints, buckets: int) -> Floats:
        """By set of decisions, name and bucket of rows. A row counts by its count and weight."""
        return self._sums(self.names, self._sample.cases.mass, decisions, bucket, buckets)

    def _sums(
        self,
        names: Collection[str],
        mass: Floats | Ints | None,
        decisions: Iterable[Bools],
        bucket: Ints,
        buckets: int,
    ) -> Floats:
        always, if_granted = (
            [self._scaled(values, mass) for name, values in each.items() if name in names]
            for each in (self._fixed, self._if_granted)
        )
        fixed, found = [np.bincount(bucket, each, buckets) for each in always], []
        for rows in map(np.flatnonzero, decisions):
            own = bucket[rows]
            found.append([*fixed, *(np.bincount(own, v[rows], buckets) for v in if_granted)])
        return np.array(found, dtype=float)

    def _scaled(self, values: NDArray[Any], mass: Floats | Ints | None) -> NDArray[Any]:
        return values if mass is None else values * mass[self._sample.rows]

    def tally(self, granted: Mapping[str, Bools], by_lot: Iterable[Bools] = ()) -> "Tally":
        """`by_lot` has, for each rule in turn, the cases that it decides at random."""
        sample, group = self._sample, self._sample.judged.group
        cases, cells = sample.cases, len(sample.cases.groups.names)

        def summed(names: Sequence[str], mass: Floats | Ints | None, tag: str) -> dict[str, Floats]:
            found = self._sums(names, mass, granted.values(), group, cells).T.swapaxes(0, 1)
            return {tag + name: each for name, each in zip(names, found, strict=True)}

        sums = summed(self.names, cases.mass, "")
        if cases.mass is not None and cases.weight is not None:
            sums |= summed(_COUNTS, cases.count, "cases_")
            sums |= summed(_COUNTS, cases.weight * cases.mass, "squares_")
        if drawn := [np.bincount(group, self._scaled(each, cases.mass), cells) for each in by_lot]:
            sums["by_lot"] = np.transpose(drawn)
        people = cases.people(sample.rows)
        return Tally(list(granted), sums, people, cases.attributes, sample.selective)


def fractions(sums: Mapping[str, Floats], *, selective: bool) -> dict[str, tuple[Floats, Floats]]:
    """Each metric's top and bottom. Error rates are over the rows that have an outcome."""
    n, good, bad = sums["n"], sums["good"], sums["bad"]
    granted_good, granted_bad = sums["granted_good"], sums["granted_bad"]
    fpr, fnr, rarer = (granted_bad, bad), (good - granted_good, good), np.minimum(good, bad)
    found = {
        "accuracy": (granted_good + bad - granted_bad, good + bad),
        "selection_rate": (sums["granted"], n),
        "fpr": fpr,
        "fnr": fnr,
        "combined_error": (rarer * (divide(*fpr) + divide(*fnr)), rarer),
        "newly_granted": (sums["newly_granted"], n),
        "newly_refused": (sums["baseline"] - sums["granted"] + sums["newly_granted"], n),
        "bad_grant_share": (granted_bad, granted_good + granted_bad),
    }
    for name in sums:
        if name == _LENT or name.startswith("expected_") or f"expected_{name}" in sums:
            found[name] = (sums[name], n)
    return found | {name: (n * np.nan, n) for name in ERROR_METRICS if selective}


def impact_ratios(rate: Floats, judged: Bools, unknown: Bools) -> Floats:
    """Groups run along the first axis. First the lowest of the `judged`, then each group's."""
    # Rounded, so that 0.6 over 0.75 is four-fifths and not a hair less.
    ratios = divide(rate, np.fmax.reduce(rate[judged], initial=np.nan)).round(12)
    ratios[unknown] = np.nan
    lowest = (
        np.fmin.reduce(ratios[judged], initial=np.nan) if judged.sum() > 1 else ratios[0] * np.nan
    )
    return np.concatenate([lowest[None], ratios])


def gap(rate: Floats, judged: Bools) -> Floats:
    """The highest of the `judged` groups' rates less the lowest."""
    return np.ptp(rate[judged], axis=0) if judged.sum() > 1 else rate[0] * np.nan


def by_group(by_cell: Floats | Ints, attribute: Attribute) -> Floats:
    """Sums for everyone and then for each group, from those of the intersections."""
    groups = np.zeros((len(attribute.groups), *by_cell.shape[1:]))
    np.add.at(groups, attribute.of_cell, by_cell)
    return np.concatenate([by_cell.sum(axis=0, keepdims=True), groups])


@dataclass(frozen=True, eq=False)
class Tally:
    """The sums of some rules' decisions on one sample, or their means over several."""

    rules: list[str]
    #: By name, each with a row for each intersection of groups and a column for each rule.
    sums: dict[str, Floats]
    #: How many different people each intersection has.
    people: Ints
    attributes: Sequence[Attribute]
    selective: bool

    @classmethod
    def pooled(cls, tallies: Sequence["Tally"]) -> "Tally":
        """Of the rules that all of them have."""
        rules = [rule for rule in tallies[0].rules if all(rule in each.rules for each in tallies)]
        places = [[each.rules.index(rule) for rule in rules] for each in tallies]
        sums = {
            name: np.mean(
                [t.sums[name][:, k] for t, k in zip(tallies, places, strict=True)], axis=0
            )
            for name in tallies[0].sums
        }
        selective = any(each.selective for each in tallies)
        return replace(tallies[0], rules=rules, sums=sums, selective=selective)

    def cases(self, name: str, attribute: Attribute) -> Floats:
        """The number of cases in a sum such as `n` or `granted`, whatever their weights.

        Like a metric, it has a row for everyone and for each group, and a column for each rule.
        """
        return by_group(self.sums.get(f"cases_{name}", self.sums[name]), attribute)

    def effective(self, name: str, attribute: Attribute) -> Floats:
        """Kish's size: how many cases of equal weight would give a rate over them as precisely."""
        total = by_group(self.sums[name], attribute)
        if (squares := self.sums.get(f"squares_{name}")) is None:
            return total
        return divide(total**2, by_group(squares, attribute), empty=0)

    def judged(self, attribute: Attribute, least: float) -> dict[str, Bools]:
        """For each rate, the groups that have `least` cases behind it, and so are compared."""
        counts = {rate: self.cases(name, attribute)[1:, 0] for rate, name in COUNTED_BY.items()}
        return {rate: (n >= least) & (n > 0) & ~attribute.unknown for rate, n in counts.items()}

    def metrics(self, attribute: Attribute, least: float) -> dict[str, Floats]:
        """Each with a row for everyone and then one for each group, and a column for each rule."""
        sums = {name: by_group(each, attribute) for name, each in self.sums.items()}
        found = {k: divide(*each) for k, each in fractions(sums, selective=self.selective).items()}
        judged = self.judged(attribute, least)["selection_rate"]
        return {
            "n": self.cases("n", attribute),
            **found,
            **{total: sums[name] for name, total in _TOTALS.items() if name in sums},
            "n_good": self.cases("good", attribute),
            "n_bad": self.cases("bad", attribute),
            "impact_ratio": impact_ratios(found["selection_rate"][1:], judged, attribute.unknown),
            "lot_share": divide(sums.get("by_lot", np.nan), sums["n"]),
        }

    def table(self, least: float) -> pd.DataFrame:
        """A row for each attribute, rule and group."""
        tables = []
        for attribute in self.attributes:
            groups, shown = (
                [EVERYONE, *attribute.groups],
                by_group(self.people, attribute) >= FEWEST_ROWS,
            )
            columns: dict[str, Any] = {"method": np.repeat(self.rules, len(groups))}
            columns["group"] = groups * len(self.rules)
            for name, values in self.metrics(attribute, least).items():
                columns[name] = np.where(shown | (name in OF_DECISIONS), values.T, np.nan).ravel()
            tables.append(pd.DataFrame(columns | {"attribute": attribute.name}))
        return pd.concat(tables, ignore_index=True)

    def overview(self, least: float) -> pd.DataFrame:
        """A row a rule: everyone's metrics, with the lowest ratio and the largest gap there is."""
        ratios, gaps = [], []
        for attribute in self.attributes:
            found, judged = self.metrics(attribute, least), self.judged(attribute, least)
            ratios.append(found["impact_ratio"][0])
            gaps += [gap(found[rate][1:], judged[rate]) for rate in ("fpr", "fnr")]
        columns = {name: values[0] for name, values in found.items()}
        columns |= {"impact_ratio": np.fmin.reduce(ratios), "gap": np.fmax.reduce(gaps)}
        return pd.DataFrame(columns, pd.Index(self.rules, name="method"))
