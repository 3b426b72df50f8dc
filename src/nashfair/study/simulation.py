"""The lending simulation on a study's own people, incomes, amounts and calibrated scores."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import ndtri

from nashfair.arrays import Floats
from nashfair.config.description import Dynamics
from nashfair.intervals import by_epoch
from nashfair.measures.record import EVERYONE
from nashfair.progress import reported
from nashfair.randomness import Stream, Streams
from nashfair.rules.batch import Attribute
from nashfair.rules.methods import METHODS
from nashfair.simulation.engine import simulate
from nashfair.simulation.lenders import Lender, NashLender, RuleLender
from nashfair.simulation.population import Pool, Population, draw_people
from nashfair.simulation.world import Scenario, World
from nashfair.study.splits import Split
from nashfair.study.trials import Trial
from nashfair.welfare.lending import LoanStakes, loans_of

_REPORTED = ("welfare", "profit", "income_gini", "mean_income", "selection_rate", "rationed")
#: Keeps a probability of 0 or 1 from becoming an infinite margin.
_EDGE = 1e-9


def simulation_table(split: Split, trial: Trial, runs: Dynamics, seed: int) -> pd.DataFrame:
    """Each policy by epoch, with the split's scores and the rules that were fitted on it."""
    loans = loans_of(split.batch.stakes)
    assert loans is not None
    chances = split.batch.probability, split.chance_at(split.valued.refused_risk.middle)
    believed, true = (runs.outcome_noise * ndtri(p.clip(_EDGE, 1 - _EDGE)) for p in chances)
    pool = Pool(
        margin=believed,
        distance=np.arctanh(split.batch.epsilon.clip(_EDGE - 1, 1 - _EDGE)),
        request=loans.amount / loans.income,
        ceiling=loans.amount,
        unseen=true - believed if split.unseen.any() else None,
    )
    population = _population(split, loans, runs, seed)
    demand = loans.amount[population.people].sum(axis=1) / population.income.sum(axis=1)
    scenario = Scenario(
        runs.epochs,
        runs.feedback,
        runs.outcome_noise,
        request_spread=0,
        request_bounds=(0, np.inf),
        lend_fraction=runs.lend_fraction or max(1, float(np.ceil(demand.max()))),
        standing_unit=float(np.average(loans.income, weights=split.cases.weight)),
        lending=loans.terms,
    )
    lenders = {name: _lender(name, trial, split, pool) for name in trial.rules}
    rows = []
    for policy, (lender, seen) in reported(lenders.items(), len(lenders), "Policies"):
        metrics = simulate(lender, World(population, seen, scenario, seed)).metrics
        rows += [
            {"policy": policy, "metric": metric, "group": group, **row, "attribute": each.name}
            for each in split.cases.attributes
            for metric, group, values in _series(metrics, population, each, split, trial)
            for row in by_epoch(values)
        ]
    return pd.DataFrame(rows)


def _population(split: Split, loans: LoanStakes, runs: Dynamics, seed: int) -> Population:
    """Of those who meet the requirements: groups in the table's proportions, and one of each."""
    group, weight = split.batch.group, split.cases.weight
    # The mean income less the groups' would give a hidden group's away, so others stand in for it.
    drawn = split.cases.counted & (True if split.batch.eligible is None else split.batch.eligible)
    members = [np.flatnonzero(drawn & (group == g)) for g in range(split.cases.cells)]
    members = [rows if len(rows) else np.flatnonzero(drawn) for rows in members]
    share = min(1, runs.population / len(group))
    sizes = tuple(max(1, round(share * size)) for size in np.bincount(group, weight).tolist())
    replicates = range(runs.replicates)
    streams = Streams(Stream.POPULATION, seed, replicates)
    people = np.array([draw_people(rng, members, sizes, weight) for rng in streams])
    return Population(replicates, sizes, people, loans.income[people])


def _lender(name: str, trial: Trial, split: Split, pool: Pool) -> tuple[Lender, Pool]:
    """With the people as it sees them. Feedback moves a rule's own score as it does any other."""
    rule, nash = trial.rules[name], trial.settings.nash
    rule, score = rule.on_one_score(split.batch)
    if score is not None:
        return RuleLender(nash, rule), pool._replace(distance=score)
    if METHODS[name].reweights and not trial.settings.limits.capacities.given:
        return NashLender(replace(nash, group_blind=not rule.uses_group)), pool
    return RuleLender(nash, rule), pool


def _series(
    metrics: Mapping[str, Floats],
    population: Population,
    attribute: Attribute,
    split: Split,
    trial: Trial,
) -> Iterator[tuple[str, str, Floats]]:
    yield from ((metric, EVERYONE, metrics[metric]) for metric in _REPORTED)
    names = attribute.groups
    members = np.eye(len(names))[attribute.of_cell] * np.array(population.sizes)[:, None]
    shares = members / members.sum(axis=0)
    income, welfare = metrics["group_income"] @ shares, metrics["group_welfare"] @ shares
    shown = ~split.cases.hidden.groups[attribute.name][1:]
    judged = trial.tally.compared(attribute, trial.settings.small_group)["selection_rate"]
    if len(compared := np.flatnonzero(shown & judged)) > 1:
        order = income[:, 0, compared].mean(axis=0).argsort(kind="stable")
        poorest, richest = compared[order[[0, -1]]]
        ends = names[poorest], names[richest]
        pair = "“{}” over “{}”" if "over" in " ".join(ends).split() else "{} over {}"
        yield "income_ratio", pair.format(*ends), income[..., poorest] / income[..., richest]
    for g, name in compress(enumerate(names), shown):
        yield "welfare", name, welfare[..., g]
        yield "mean_income", name, income[..., g]
