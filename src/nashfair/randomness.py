"""Independent random streams, so that no result depends on how the work is divided."""

import hashlib
from collections.abc import Iterable, Iterator
from enum import IntEnum

import numpy as np

from nashfair.arrays import Ints


class Stream(IntEnum):
    """What a stream is for. The numbers fix every seeded result: add, but never renumber."""

    POPULATION = 0
    EPOCHS = 1
    LOTTERY = 2
    TRAINING_OUTCOMES = 3
    SPLIT = 4
    METHODS = 5
    BOOTSTRAP = 6
    BARGAINING = 7
    CONFIDENCE = 17

    def generator(self, seed: int, index: int = 0) -> np.random.Generator:
        """The stream of one replicate or split."""
        return next(iter(Streams(self, seed, [index])))


class Streams:
    """One stream for each index.

    They take turns on one generator and are seeded from a hash, because making a NumPy generator
    takes as long as all of a replicate's draws. So use each before asking for the next.
    """

    def __init__(self, purpose: Stream, seed: int, indices: Iterable[int]) -> None:
        prefix = f"{seed} {purpose:d} "
        digests = [hashlib.sha256(f"{prefix}{index}".encode()).digest() for index in indices]
        self._states = [int.from_bytes(digest[:16]) for digest in digests]
        self._increments = [int.from_bytes(digest[16:]) | 1 for digest in digests]

    def __iter__(self) -> Iterator[np.random.Generator]:
        return self.turns(last=True)

    def turns(self, *, last: bool) -> Iterator[np.random.Generator]:
        """Each stream in turn. Unless this is the `last` round, the next takes up from here."""
        bits = np.random.PCG64(0)
        generator, state = np.random.Generator(bits), bits.state
        for place, increment in enumerate(self._increments):
            state["state"] = {"state": self._states[place], "inc": increment}
            bits.state = state
            yield generator
            if not last:
                self._states[place] = bits.state["state"]["state"]


def shuffled_rank(strata: Ints, rng: np.random.Generator) -> Ints:
    """Each row's place, from 0, in a random order of its stratum."""
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order].astype(np.int16), kind="stable")]
    sizes = np.bincount(strata)
    rank = np.empty(len(strata), dtype=np.intp)
    rank[order] = np.arange(len(strata)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return rank
