"""The lending simulation on a study's own people, incomes, amounts and calibrated scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from nashfair.arrays import Floats
from nashfair.errors import InputError
from nashfair.policies.nash import NashRule
from nashfair.progress import reported
from nashfair.randomness import Stream, Streams
from nashfair.simulation.engine import simulate
from nashfair.simulation.epoch import Scenario
from nashfair.simulation.lenders import Lender
from nashfair.simulation.population import Pool, Population, draw_people
from nashfair.simulation.summary import by_epoch
from nashfair.studies.folds import Fold
from nashfair.studies.labels import EVERYONE
from nashfair.studies.methods import Rule
from nashfair.studies.valuation import Loans
from nashfair.welfare.settings import NashSettings

_REPORTED = ("welfare", "profit", "income_gini", "mean_income", "selection_rate", "rationed")
#: Keeps a probability of 0 or 1 from becoming an infinite margin.
_EDGE = 1e-9


@dataclass(frozen=True)
class Outlook:
    population: int
    replicates: int
    epochs: int
    feedback: float
    outcome_noise: float
    #: If None, the bank can at first serve every request.
    lend_fraction: float | None = None


def outlook_table(
    fold: Fold, rules: Mapping[str, Rule], outlook: Outlook, seed: int
) -> pd.DataFrame:
    """Each policy by epoch. The scores and the comparators are the fold's."""
    loans, names = fold.valuation.loans, fold.cases.groups.names
    if loans is None:
        raise InputError(
            "Only loans can be followed over time. Give the study `utilities.lending`."
        )
    pool = Pool(
        margin=outlook.outcome_noise * ndtri(fold.batch.probability.clip(_EDGE, 1 - _EDGE)),
        distance=np.arctanh(fold.batch.epsilon.clip(_EDGE - 1, 1 - _EDGE)),
        request=loans.amount / loans.income,
        ceiling=loans.amount,
    )
    population = _population(fold, loans, outlook, seed)
    demand = loans.amount[population.people].sum(axis=1) / population.income.sum(axis=1)
    scenario = Scenario(
        outlook.epochs,
        outlook.feedback,
        outlook.outcome_noise,
        request_spread=0,
        request_bounds=(0, np.inf),
        lend_fraction=outlook.lend_fraction or max(1, float(np.ceil(demand.max()))),
        standing_unit=float(loans.income.mean()),
        lending=loans.terms,
    )
    lenders = dict(_lenders(rules))
    rows = []
    for policy, lender in reported(lenders.items(), len(lenders), "Policies"):
        metrics = simulate(lender, population, pool, scenario, seed).metrics
        rows += [
            {"policy": policy, "metric": metric, "group": group, **row}
            for metric, group, values in _series(metrics, names)
            for row in by_epoch(values)
        ]
    return pd.DataFrame(rows)


def _population(fold: Fold, loans: Loans, outlook: Outlook, seed: int) -> Population:
    """Groups in the table's proportions, and at least one person of each."""
    group = fold.batch.group
    members = [np.flatnonzero(group == g) for g in range(len(fold.cases.groups.names))]
    share = min(1, outlook.population / len(group))
    sizes = tuple(max(1, round(share * len(rows))) for rows in members)
    replicates = range(outlook.replicates)
    streams = Streams(Stream.POPULATION, seed, replicates)
    people = np.array([draw_people(rng, members, sizes) for rng in streams])
    return Population(replicates, sizes, people, loans.income[people])


def _lenders(rules: Mapping[str, Rule]) -> Iterator[tuple[str, Lender]]:
    """Balanced NWP is left out: it fixes its weights, and here τ moves them."""
    for name, rule in rules.items():
        if not isinstance(rule, NashRule):
            yield name, Lender(rule or "baseline", NashSettings())
        elif name != "nwp_balanced":
            yield name, Lender("nwp", rule.settings)


def _series(metrics: Mapping[str, Floats], names: list[str]) -> Iterator[tuple[str, str, Floats]]:
    yield from ((metric, EVERYONE, metrics[metric]) for metric in _REPORTED)
    income = metrics["group_income"]
    at_start = income[:, 0].mean(axis=0)
    poorest, richest = int(at_start.argmin()), int(at_start.argmax())
    pair = f"{names[poorest]} over {names[richest]}"
    yield "income_ratio", pair, income[..., poorest] / income[..., richest]
    for g, name in enumerate(names):
        yield "welfare", name, metrics["group_welfare"][..., g]
        yield "mean_income", name, income[..., g]
