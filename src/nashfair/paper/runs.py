"""Simulated runs on disk: a file a shard, read back one metric at a time."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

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
        keys = [key.split("/") for first in _opened(shards[:1]) for key in first]
        self.policies = list(dict.fromkeys(policy for policy, _ in keys))
        self.metrics = list(dict.fromkeys(name for _, name in keys if name != _HISTOGRAMS))

    def __call__(self, policy: str, metric: str) -> Floats:
        """The metric by replicate and epoch."""
        return np.concatenate([shard[f"{policy}/{metric}"] for shard in _opened(self._shards)])

    def histograms(self, policy: str) -> Ints:
        return np.asarray(sum(shard[f"{policy}/{_HISTOGRAMS}"] for shard in _opened(self._shards)))


def _opened(shards: Sequence[str | Path]) -> Iterator[Any]:
    for shard in shards:
        with np.load(shard) as stored:
            yield stored
