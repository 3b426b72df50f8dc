"""Simulated runs on disk: a file a shard, read back one metric at a time."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashfair.arrays import Floats, Ints
from nashfair.tables.writing import atomic

_HISTOGRAMS = "histograms"


def save_runs(traces: Mapping[str, tuple[Mapping[str, Floats], Ints]], path: str | Path) -> None:
    """Store each policy's metrics and histograms."""
    arrays: dict[str, Any] = {
        f"{policy}/{name}": values
        for policy, (metrics, histograms) in traces.items()
        for name, values in {**metrics, _HISTOGRAMS: histograms}.items()
    }
    with atomic(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


class Runs:
    """All replicates of a simulation, from its shards in order."""

    def __init__(self, shards: Sequence[str | Path]) -> None:
        self._shards = shards
        keys = [key.split("/") for first in shards[:1] for key in _keys(first)]
        self.policies = list(dict.fromkeys(policy for policy, _ in keys))
        self.metrics = list(dict.fromkeys(name for _, name in keys if name != _HISTOGRAMS))

    def __call__(self, policy: str, metric: str) -> Floats:
        """The metric by replicate and epoch."""
        return np.concatenate(list(self._parts(policy, metric)))

    def histograms(self, policy: str) -> Ints:
        return np.asarray(sum(self._parts(policy, _HISTOGRAMS)))

    def _parts(self, policy: str, name: str) -> Iterable[NDArray[Any]]:
        for shard in self._shards:
            with np.load(shard) as stored:
                yield stored[f"{policy}/{name}"]


def _keys(shard: str | Path) -> list[str]:
    with np.load(shard) as stored:
        return list(stored)
