"""Running the epochs. A replicate's result depends on the seed and its index alone."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from nashfair.arrays import Floats, Ints, blocks
from nashfair.progress import reported
from nashfair.randomness import Stream, Streams
from nashfair.simulation import metrics
from nashfair.simulation.epoch import Draws, Watch, advance
from nashfair.simulation.lenders import Lender
from nashfair.simulation.population import Population
from nashfair.simulation.world import Scenario, Society, State, World

#: Replicates run in blocks of about so many people: enough to hide the cost of each NumPy
#: call, and few enough to stay in cache.
_PEOPLE_AT_ONCE = 2**17
#: The most values of one kind that are drawn ahead of the epoch that uses them.
_DRAWN_AHEAD = 2**20

#: The metrics to work out. None is all of them.
Keep = Collection[str] | None


class Trace(NamedTuple):
    #: Each metric by replicate and epoch. Epoch 0 is the start, where nothing is decided yet.
    metrics: dict[str, Floats]
    #: Counts by (weight, income), (start, end), group and bin. Empty if only some metrics are kept.
    histograms: Ints


def simulate(lender: Lender, world: World, keep: Keep = None, watch: Watch | None = None) -> Trace:
    """Run one policy. Every policy meets the same people, requests and outcome noise."""
    return simulate_each([lender], world, keep, watch)[0]


def simulate_each(
    lenders: Collection[Lender], world: World, keep: Keep = None, watch: Watch | None = None
) -> list[Trace]:
    """As `simulate` for each lender, but faster, since they share draws."""
    replicates, people = world.population.income.shape
    parts = list(blocks(replicates, max(1, _PEOPLE_AT_ONCE // people)))
    traces = [
        _simulate_block(lenders, world, rows, keep, watch)
        for rows in reported(parts, len(parts), "Blocks of replicates")
    ]
    return [_joined(own) for own in zip(*traces, strict=True)]


def _simulate_block(
    lenders: Collection[Lender], world: World, rows: slice, keep: Keep, watch: Watch | None
) -> list[Trace]:
    """Draws that are too many to hold are made again for each lender."""
    block, lottery = world.population.take(rows), any(one.draws_lots for one in lenders)
    society = Society(world.pool.take(block.people), block.sizes, block.income)
    terms = world.scenario.lending.each(lambda term: term[block.people])
    scenario = replace(world.scenario, lending=terms)
    draw = partial(draws, block, scenario.epochs, world.seed, lottery=lottery)
    ahead = list(draw()) if block.income.size * scenario.epochs <= _DRAWN_AHEAD else None
    return [_run(lender, society, scenario, ahead or draw(), keep, watch) for lender in lenders]


def _run(
    lender: Lender,
    society: Society,
    scenario: Scenario,
    epochs: Iterable[Draws],
    keep: Keep,
    watch: Watch | None,
) -> Trace:
    def measured(state: State) -> dict[str, Floats]:
        return metrics.of_state(metrics.Survey(state, society, lender.settings), keep)

    state = State.first(society, scenario)
    states, rounds = [measured(state)], []
    for drawn in reported(epochs, scenario.epochs, "Epochs"):
        state, decided = advance(state, society, drawn, lender, scenario, watch)
        states.append(measured(state))
        rounds.append(decided)

    found = {name: np.stack([each[name] for each in states], axis=1) for name in states[0]}
    for name, values in metrics.of_rounds(rounds).items():
        found[name] = np.column_stack([np.full(values.shape[1], np.nan), values.T])
    if keep is not None:
        return Trace({name: found[name] for name in keep}, np.zeros(0, dtype=int))
    start = np.log(society.first_income)
    weights = start - np.log(scenario.standing_unit), np.log(state.weights.total)
    pairs = weights, (start, start + state.growth)
    histograms = [[metrics.histogram(logs, society) for logs in pair] for pair in pairs]
    return Trace(found, np.array(histograms))


def _joined(traces: Sequence[Trace]) -> Trace:
    return Trace(
        {name: np.concatenate([t.metrics[name] for t in traces]) for name in traces[0].metrics},
        np.sum([trace.histograms for trace in traces], axis=0),
    )


def draws(population: Population, epochs: int, seed: int, *, lottery: bool) -> Iterator[Draws]:
    """Each epoch's draws, the same however many replicates or epochs are drawn at a time."""
    replicates, people = population.income.shape
    normal = Streams(Stream.EPOCHS, seed, population.replicates)
    uniform = Streams(Stream.LOTTERY, seed, population.replicates if lottery else ())
    for ahead in blocks(epochs, max(1, _DRAWN_AHEAD // population.income.size)):
        count, last = ahead.stop - ahead.start, ahead.stop == epochs
        normals = np.empty((replicates, count, 2, people))
        uniforms = np.zeros((replicates, count, people if lottery else 1))
        for rng, out in zip(normal.turns(last=last), normals, strict=True):
            rng.standard_normal(out=out)
        for rng, out in zip(uniform.turns(last=last), uniforms, strict=False):
            rng.random(out=out)
        for epoch in range(count):
            yield Draws(normals[:, epoch, 0], normals[:, epoch, 1], uniforms[:, epoch])
