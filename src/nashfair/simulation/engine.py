"""Running the epochs. A replicate's result depends on the seed and its index alone."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nashfair.arrays import BLOCK, Floats, Ints, blocks
from nashfair.progress import reported
from nashfair.randomness import Stream
from nashfair.simulation import metrics
from nashfair.simulation.epoch import Draws, Scenario, Society, State, advance
from nashfair.simulation.lenders import Lender
from nashfair.simulation.population import Pool, Population

#: The most values of one kind that are drawn ahead of the epoch that uses them.
_DRAWN_AHEAD = 2**20


class Trace(NamedTuple):
    #: Each metric by replicate and epoch. Epoch 0 is the start, where nothing is decided yet.
    metrics: dict[str, Floats]
    #: Counts by (weight, income), (start, end), group and bin.
    histograms: Ints


def simulate(
    lender: Lender, population: Population, pool: Pool, scenario: Scenario, seed: int
) -> Trace:
    """Run one policy. Every policy meets the same people, requests and outcome noise."""
    replicates, people = population.income.shape
    parts = list(blocks(replicates, max(1, BLOCK // people)))
    traces = [
        _simulate_block(lender, population.take(rows), pool, scenario, seed)
        for rows in reported(parts, len(parts), "Blocks of replicates")
    ]
    return Trace(
        {name: np.concatenate([t.metrics[name] for t in traces]) for name in traces[0].metrics},
        np.sum([trace.histograms for trace in traces], axis=0),
    )


def _simulate_block(
    lender: Lender, population: Population, pool: Pool, scenario: Scenario, seed: int
) -> Trace:
    society = Society(pool.take(population.people), population.sizes, population.income)
    state = first = State.first(society, scenario)
    history = defaultdict(list)
    for name, values in metrics.of_state(state, society, lender.settings).items():
        history[name].append(values)
    epochs = draws(population, scenario.epochs, seed, lottery=lender.randomised)
    for drawn in reported(epochs, scenario.epochs, "Epochs"):
        state, decided = advance(state, society, drawn, lender, scenario)
        measured = metrics.of_state(state, society, lender.settings) | metrics.of_round(decided)
        for name, values in measured.items():
            history[name].append(values)

    undecided = [np.full(len(population.replicates), np.nan)]
    return Trace(
        {
            name: np.stack(values if len(values) > scenario.epochs else undecided + values, axis=1)
            for name, values in history.items()
        },
        np.array(
            [
                [metrics.histogram(values, society) for values in pair]
                for pair in ((first.weight, state.weight), (first.income, state.income))
            ]
        ),
    )


def draws(population: Population, epochs: int, seed: int, *, lottery: bool) -> Iterator[Draws]:
    """Each epoch's draws, the same however many replicates or epochs are drawn at a time."""
    replicates, people = population.income.shape
    normal = [Stream.EPOCHS.generator(seed, index) for index in population.replicates]
    uniform = [Stream.LOTTERY.generator(seed, index) for index in population.replicates if lottery]
    for ahead in blocks(epochs, max(1, _DRAWN_AHEAD // population.income.size)):
        count = ahead.stop - ahead.start
        normals = np.empty((replicates, count, 2, people))
        uniforms = np.zeros((replicates, count, people if lottery else 1))
        for rng, out in zip(normal, normals, strict=True):
            rng.standard_normal(out=out)
        for rng, out in zip(uniform, uniforms, strict=False):
            rng.random(out=out)
        for epoch in range(count):
            yield Draws(normals[:, epoch, 0], normals[:, epoch, 1], uniforms[:, epoch])
