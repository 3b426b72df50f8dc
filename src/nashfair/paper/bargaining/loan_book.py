"""A record of a run's loans, person by person and epoch by epoch."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from nashfair.arrays import Bools, Floats
from nashfair.simulation.applications import Applications
from nashfair.simulation.lenders import Offers
from nashfair.simulation.world import State


class LoanBook:
    """A `Watch`. It takes the blocks of replicates to come in order, each with all its epochs."""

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
