"""What is kept of a run: one value a replicate, by metric and by whom or when it is of."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from nashfair.arrays import Bools, Floats, divide
from nashfair.paper.bargaining.lenders import Planner
from nashfair.simulation.applications import Applications
from nashfair.simulation.lenders import Lender, Offers
from nashfair.simulation.world import State

Measures = dict[tuple[str, str], Floats]

#: Those of the simulation's metrics that the measures are made from.
METRICS = "profit welfare mean_income income_ratio income_gini rationed".split()
METRICS += ["group_welfare", "group_income"]

#: A person gains or loses if their expected log income moves by more than this.
_NOTICEABLE = 0.01
_FIFTHS = 5


class LoanBook:
    """A `Watch` that records loans. Blocks of replicates must come in order, each one whole."""

    def __init__(self, rates: Sequence[float]) -> None:
        self._limits = min(rates, default=np.nan), max(rates, default=np.nan)
        self._people: dict[str, list[Floats]] = defaultdict(list)
        self._epochs: dict[str, list[list[Floats]]] = defaultdict(list)

    def __call__(self, asked: Applications, offers: Offers, granted: Bools, after: State) -> None:
        at_limit = (offers.rate == self._limits[0]) | (offers.rate == self._limits[1])
        entries = {"loans": granted, "rates": offers.rate * granted, "at_limit": at_limit & granted}
        for name, values in entries.items():
            if asked.epoch == 1:
                self._people[name].append(np.zeros(granted.shape))
                self._epochs[name].append([])
            self._people[name][-1] += values
            self._epochs[name][-1].append(values.sum(axis=-1))
        if asked.epoch == asked.scenario.epochs:
            self._people["growth"].append(after.growth.copy())

    def by_person(self, name: str) -> Floats:
        """The number of `loans`, the sum of their `rates`, those `at_limit`, or `growth`."""
        return np.concatenate(self._people[name])

    def by_epoch(self, name: str) -> Floats:
        return np.concatenate([np.stack(block, axis=-1) for block in self._epochs[name]])


def outcomes(
    metrics: dict[str, Floats], book: LoanBook, first_income: Floats, groups: Sequence[str]
) -> Measures:
    """How things stand after the last epoch."""
    last, ratio = {name: v[:, -1] for name, v in metrics.items()}, f"{groups[-1]} over {groups[0]}"
    found = {(name, "all"): last[name] for name in ("profit", "welfare", "mean_income")}
    found["welfare", "poorer half"] = _mean(book.by_person("growth"), _rank(first_income) < 0.5)
    for place, group in enumerate(groups):
        found["welfare", group] = last["group_welfare"][:, place]
        found["mean_income", group] = last["group_income"][:, place]
    made = book.by_person("loans")
    return found | {
        ("income_ratio", ratio): last["income_ratio"],
        ("income_gini", "all"): last["income_gini"],
        ("rationed", "all"): metrics["rationed"][:, 1:].mean(axis=-1),
        ("no_loan", "all"): (made == 0).mean(axis=-1),
        ("rate_at_limit", "all"): divide(book.by_person("at_limit").sum(-1), made.sum(-1)),
    }


def loans(metrics: dict[str, Floats], book: LoanBook, first_income: Floats) -> Measures:
    """The mean rate by epoch and by fifth of first income, and the profit up to each epoch."""
    made, rates = book.by_person("loans"), book.by_person("rates")
    fifth = (_FIFTHS * _rank(first_income)).astype(int)
    by_fifth = [divide(_mean(rates, fifth == k), _mean(made, fifth == k)) for k in range(_FIFTHS)]
    series = {
        "rate_by_epoch": divide(book.by_epoch("rates"), book.by_epoch("loans")).T,
        "rate_by_fifth": np.array(by_fifth),
        "profit_by_epoch": metrics["profit"][:, 1:].T,
    }
    return {(name, str(k)): v for name, steps in series.items() for k, v in enumerate(steps, 1)}


def prospects(lender: Lender, svm: Planner, margin: Floats, first_income: Floats) -> Measures:
    """Who expects to gain or to lose against the SVM, if the budget never binds."""
    relative = first_income / first_income.mean(axis=-1, keepdims=True)
    plan = lender if isinstance(lender, Planner) else svm  # with no agreement, the SVM stays
    change = plan.expected_growth(margin, relative) - svm.expected_growth(margin, relative)
    traits = {"expected_change": change, "first_income": first_income}
    traits["svm_approves"] = 1.0 * (margin >= 0)
    found: Measures = {("threshold", "all"): np.full(len(margin), _NOTICEABLE)}
    for group, chosen in {"gainers": change > _NOTICEABLE, "losers": change < -_NOTICEABLE}.items():
        found["share", group] = chosen.mean(axis=-1)
        found |= {(name, group): _mean(values, chosen) for name, values in traits.items()}
    return found | {("first_income", "all"): first_income.mean(axis=-1)}


def _rank(income: Floats) -> Floats:
    """The share of the replicate that comes before each person, from poorest to richest."""
    return income.argsort(axis=-1, kind="stable").argsort(axis=-1) / income.shape[-1]


def _mean(values: Floats, chosen: Bools) -> Floats:
    return divide((values * chosen).sum(axis=-1), chosen.sum(axis=-1))
