"""The paper's loan applicants: Adult's people, and the populations drawn from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nashfair.arrays import Bools, Ints
from nashfair.errors import InputError, suggestion
from nashfair.randomness import Stream, Streams
from nashfair.simulation.population import Population, draw_people


@dataclass(frozen=True)
class Incomes:
    """How a 0/1 income label becomes an income: noise is added, then the sample is rescaled."""

    noise: float
    lowest: float
    highest: float


class Eligible(NamedTuple):
    """The rows of one part of Adult that belong to the simulated groups."""

    rows: Ints
    group: Ints
    high_income: Bools

    def sample(self, settings: Mapping[str, Any], replicates: range, seed: int) -> Population:
        """A population whose people are rows of the whole of Adult."""
        size, incomes = settings["population"], Incomes(**settings["incomes"])
        drawn = sample_with_labels(self.group, self.high_income, size, incomes, replicates, seed)
        return replace(drawn, people=self.rows[drawn.people].astype(np.int32))


def high_income(adult: pd.DataFrame) -> Bools:
    """The label, which stands in for creditworthiness."""
    return (adult["income"] == ">50K").to_numpy()


def applicants(adult: pd.DataFrame, part: str, groups: Sequence[str]) -> Eligible:
    races = adult["race"].unique()
    for name in groups:
        if name not in races:
            raise InputError(
                f"`simulation.groups`: Adult has no race {name!r}. {suggestion(name, races)}"
            )
    group = pd.Index(groups).get_indexer(pd.Index(adult["race"]))
    rows = np.flatnonzero((group >= 0) & (adult["part"] == part).to_numpy())
    return Eligible(rows, group[rows], high_income(adult)[rows])


def features(adult: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    allowed = adult.columns.drop(["income", "part"])
    for name in names:
        if name not in allowed:
            raise InputError(
                f"`simulation.features`: {name!r} is not a feature of Adult. "
                f"{suggestion(name, allowed)}"
            )
    return adult[list(names)]


def sample_with_labels(
    group: Ints, high_income: Bools, size: int, incomes: Incomes, replicates: range, seed: int
) -> Population:
    """The paper's population: equal groups, with incomes made from a label and noise."""
    members = [np.flatnonzero(group == g) for g in range(group.max() + 1)]
    sizes = tuple(len(share) for share in np.array_split(np.arange(size), len(members)))
    people = np.empty((len(replicates), size), dtype=np.int32)
    raw = np.empty(people.shape)
    for row, rng in enumerate(Streams(Stream.POPULATION, seed, replicates)):
        people[row] = draw_people(rng, members, sizes)
        raw[row] = high_income[people[row]] + rng.normal(0, incomes.noise, size)
    position = (raw - raw.min(axis=1, keepdims=True)) / np.ptp(raw, axis=1, keepdims=True)
    income = incomes.lowest + position * (incomes.highest - incomes.lowest)
    return Population(replicates, sizes, people, income)
