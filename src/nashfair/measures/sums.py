"""What decisions come to. Every metric is a ratio of sums, so any set of rows can be pooled."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nashfair.arrays import Bools, Floats, Ints, divide
from nashfair.measures.record import EVERYONE, Record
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


def only(*metrics: str) -> Worth:
    """Of the metrics that are no rates, just these, since each costs a pass over the rows."""
    return lambda batch: (each for each in worth(batch) if each[0] in metrics) if metrics else ()


class Ledger:
    """What each row of a record counts for, and what approving it would add to each sum."""

    def __init__(self, record: Record, baseline: Bools, worth: Worth = worth) -> None:
        self._record, counted, each = record, record.counted, np.ones(len(record))
        good, bad = record.good & counted, record.bad & counted
        self._fixed = {
            "n": each,
            "counted": counted,
            "good": good,
            "bad": bad,
            "baseline": baseline,
        }
        added = {"granted": each, "granted_good": good, "granted_bad": bad}
        added["newly_granted"] = ~baseline
        if batch := record.batch:
            p = batch.probability
            result = np.where(
                record.has_outcome, good, p if record.assumed is None else record.assumed
            )
            if record.assumed is not None:
                added |= {"granted_counted": counted, "granted_failing": counted * (1 - result)}
            for name, gains in worth(batch):
                if name == _LENT:
                    added[name] = counted * gains.up
                else:
                    added[name] = counted * gains.expected(result)
                    added[f"expected_{name}"] = counted * gains.expected(p)
        self.names = [*self._fixed, *added]
        self._if_granted = added

    def sums(self, decisions: Iterable[Bools], bucket: Ints, buckets: int) -> Floats:
        """By set of decisions, name and bucket of rows. A row counts by its count and weight."""
        return self._sums(self.names, self._record.mass, decisions, bucket, buckets)

    def _sums(
        self,
        names: Collection[str],
        mass: Floats | Ints | None,
        decisions: Iterable[Bools],
        bucket: Ints,
        buckets: int,
    ) -> Floats:
        always, if_granted = (
            [_scaled(values, mass) for name, values in each.items() if name in names]
            for each in (self._fixed, self._if_granted)
        )
        fixed, sums = [np.bincount(bucket, each, buckets) for each in always], []
        for rows in map(np.flatnonzero, decisions):
            chosen = bucket[rows]
            sums.append([*fixed, *(np.bincount(chosen, v[rows], buckets) for v in if_granted)])
        return np.array(sums, dtype=float)

    def tally(self, granted: Mapping[str, Bools], by_lot: Iterable[Bools] = ()) -> "Tally":
        """`by_lot` has, for each rule in turn, the cases that it decides at random."""
        record, cell, cells = self._record, self._record.cell, self._record.cells

        def summed(names: Sequence[str], mass: Floats | Ints | None, tag: str) -> dict[str, Floats]:
            sums = self._sums(names, mass, granted.values(), cell, cells).T.swapaxes(0, 1)
            return {tag + name: each for name, each in zip(names, sums, strict=True)}

        sums = summed(self.names, record.mass, "")
        if record.weight is not None:
            sums |= summed(_COUNTS, record.count, "cases_")
        if drawn := [np.bincount(cell, _scaled(each, record.mass), cells) for each in by_lot]:
            sums["by_lot"] = np.transpose(drawn)
        return Tally(list(granted), sums, record.attributes, record.hidden.groups, record.selective)

    def counts(self) -> "Tally":
        """Just the number of cases behind each rate, which says who is compared."""
        record, sums = self._record, {}
        for name in COUNTED_BY.values():
            cases = _scaled(self._fixed[name], record.count)
            sums[name] = np.bincount(record.cell, cases, record.cells).astype(float)[:, None]
        return Tally([""], sums, record.attributes, record.hidden.groups, record.selective)


def _scaled(values: NDArray[Any], mass: Floats | Ints | None) -> NDArray[Any]:
    return values if mass is None else values * mass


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
    if "granted_failing" in sums:
        found["bad_grant_share"] = sums["granted_failing"], sums["granted_counted"]
    for name in sums:
        if name == _LENT or name.startswith("expected_") or f"expected_{name}" in sums:
            found[name] = (sums[name], sums["counted"])
    return found | {name: (n * np.nan, n) for name in ERROR_METRICS if selective}


def impact_ratios(rate: Floats, compared: Bools, unknown: Bools) -> Floats:
    """Groups run along the first axis. First the lowest of the `compared`, then each group's."""
    # Rounded, so that 0.6 over 0.75 is four-fifths and not a hair less.
    ratios = divide(rate, np.fmax.reduce(rate[compared], initial=np.nan)).round(12)
    ratios[unknown] = np.nan
    lowest = (
        np.fmin.reduce(ratios[compared], initial=np.nan)
        if compared.sum() > 1
        else ratios[0] * np.nan
    )
    return np.concatenate([lowest[None], ratios])


def gap(rate: Floats, compared: Bools) -> Floats:
    """The highest of the `compared` groups' rates less the lowest."""
    return np.ptp(rate[compared], axis=0) if compared.sum() > 1 else rate[0] * np.nan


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
    attributes: Sequence[Attribute]
    #: By attribute, for everyone and each group, whether only its decisions are shown.
    hidden: dict[str, Bools]
    selective: bool

    @classmethod
    def pooled(cls, tallies: Sequence["Tally"]) -> "Tally":
        """Of the rules that all of them have. What one hides stays hidden, or it could be had."""
        rules = [rule for rule in tallies[0].rules if all(rule in each.rules for each in tallies)]
        places = [[each.rules.index(rule) for rule in rules] for each in tallies]
        sums = {
            name: np.mean(
                [t.sums[name][:, k] for t, k in zip(tallies, places, strict=True)], axis=0
            )
            for name in tallies[0].sums
        }
        selective = any(each.selective for each in tallies)
        hidden = {k: np.any([t.hidden[k] for t in tallies], axis=0) for k in tallies[0].hidden}
        return replace(tallies[0], rules=rules, sums=sums, hidden=hidden, selective=selective)

    def cases(self, name: str, attribute: Attribute) -> Floats:
        """The number of cases in a sum such as `n` or `granted`, whatever their weights.

        Like a metric, it has a row for everyone and for each group, and a column for each rule.
        """
        return by_group(self.sums.get(f"cases_{name}", self.sums[name]), attribute)

    def compared(self, attribute: Attribute, least: float) -> dict[str, Bools]:
        """For each rate, the groups with `least` cases behind it. A hidden rate is not compared."""
        shown = ~self.hidden[attribute.name][1:]
        return {
            rate: attribute.compared(self.cases(name, attribute)[1:, 0], least)
            & (shown | (rate in OF_DECISIONS))
            for rate, name in COUNTED_BY.items()
        }

    def metrics(self, attribute: Attribute, least: float) -> dict[str, Floats]:
        """Each with a row for everyone and then one for each group, and a column for each rule."""
        sums = {name: by_group(each, attribute) for name, each in self.sums.items()}
        found = {k: divide(*each) for k, each in fractions(sums, selective=self.selective).items()}
        compared = self.compared(attribute, least)["selection_rate"]
        return {
            "n": self.cases("n", attribute),
            **found,
            **{total: sums[name] for name, total in _TOTALS.items() if name in sums},
            "n_good": self.cases("good", attribute),
            "n_bad": self.cases("bad", attribute),
            "impact_ratio": impact_ratios(found["selection_rate"][1:], compared, attribute.unknown),
            "lot_share": divide(sums.get("by_lot", np.nan), sums["n"]),
        }

    def table(self, least: float) -> pd.DataFrame:
        """A row for each attribute, rule and group."""
        tables = []
        for attribute in self.attributes:
            groups, shown = [EVERYONE, *attribute.groups], ~self.hidden[attribute.name]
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
            found, compared = self.metrics(attribute, least), self.compared(attribute, least)
            ratios.append(found["impact_ratio"][0])
            gaps += [gap(found[rate][1:], compared[rate]) for rate in ("fpr", "fnr")]
        columns = {name: values[0] for name, values in found.items()}
        columns |= {"impact_ratio": np.fmin.reduce(ratios), "gap": np.fmax.reduce(gaps)}
        return pd.DataFrame(columns, pd.Index(self.rules, name="method"))
